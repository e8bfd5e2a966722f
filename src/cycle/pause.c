#include "cycle/pause.h"

#include "collect/compact.h"
#include "inspect/verify.h"
#include "threads/safepoint.h"

/* Under stress, one collection in 8 is full, one in 16 compacts, and that one ends the quarantine.
 */
enum { STRESS_FULL_EVERY = 8, STRESS_PACK_EVERY = 16 };

typedef struct pause {
    tn_heap *heap;
    pause_request request;
    uint64_t pauses_before;
    size_t granted; /* in the period that is ending */
    collection_event event;
    pause_outcome outcome;
} pause_state;

static size_t object_bytes(const space *objects) {
    return objects->young_bytes + objects->old_bytes;
}

static void scavenge_and_learn(pause_state *now) {
    tn_heap *heap = now->heap;
    scavenger *phase = &heap->scavenger;
    uint64_t started = heap_age(heap);
    scavenge(phase, &heap->world,
             (scavenge_orders){
                 .gear = heap->options.gear,
                 .tenuring_age = heap->options.tenuring_age,
                 .survivor_size = young_survivor_size(heap->young, heap->budget.eden),
             });
    phase->seen.scavenge_ns = heap_age(heap) - started;
    phase->seen.period_bytes = now->granted;
    phase->seen.born_old_bytes = excess(budget_spent(heap), phase->seen.eden_bytes);
    phase->seen.program_ns = now->event.started - heap->last_pause_ended;
    /* Verifying costs the same whatever eden's size, so it calls for a large one. */
    if (heap->options.verify) phase->seen.program_ns = 0;
    heap->young = young_after_tracing(heap->young, &phase->seen, heap->options.pause_goal);

    bool in_place = heap->options.gear == TN_GEAR_AUTO
                        ? phase->kept_bytes > phase->copied_bytes + BLOCK_SIZE
                        : heap->options.gear == TN_GEAR_IN_PLACE;
    now->event.gear = in_place ? TN_GEAR_IN_PLACE : TN_GEAR_COPY;
    now->event.copied_bytes = phase->copied_bytes;
}

static void collect_young(pause_state *now) {
    tn_heap *heap = now->heap;
    size_t old_before = heap->space.old_bytes;
    /* Someone who asks for a collection wants garbage found, whatever the odds. */
    bool by_choice =
        now->request.cause == CAUSE_ALLOCATION || heap->options.gear == TN_GEAR_UNTRACED;
    if (heap->budget.untraced && by_choice) {
        hand_over_young(&heap->space);
        now->event.gear = TN_GEAR_UNTRACED;
    } else {
        scavenge_and_learn(now);
    }
    now->event.promoted_bytes = heap->space.old_bytes - old_before;
}

static void note_compaction(pause_state *now, size_t moved) {
    now->event.compacted = true;
    now->event.compacted_bytes += moved;
}

static void collect_old(pause_state *now) {
    tn_heap *heap = now->heap;
    space *objects = &heap->space;
    budget_sweep(heap, SIZE_MAX);
    occupancy before = budget_occupancy(heap);
    now->event.promoted_bytes += objects->young_bytes;
    hand_over_young(objects);

    mark_roots(&heap->marker, &heap->world);
    mark_step(&heap->marker, SIZE_MAX);
    heap->live_bytes = heap->marker.marked_bytes;
    heap->budgeted_since_full = 0;
    heap->full_was_forced = now->request.cause == CAUSE_ALLOCATION;
    sweep_begin(&heap->sweeper, objects, heap->live_bytes);
    now->event.kind = COLLECT_FULL;

    /* Poison must be in place before the program can look. */
    if (objects->poison) budget_sweep(heap, SIZE_MAX);
    if (now->request.kind != COLLECT_PACK && old_is_fragmented(&before)) {
        budget_sweep(heap, SIZE_MAX);
        size_t moved = compact_sparse(&heap->world);
        if (moved) note_compaction(now, moved);
    }
}

static void pack(pause_state *now) {
    budget_sweep(now->heap, SIZE_MAX);
    note_compaction(now, compact_fully(&now->heap->world));
    now->event.kind = COLLECT_PACK;
    if (now->request.cause == CAUSE_REQUEST) pool_trim(&now->heap->space.pool, 0);
}

static bool full_is_due(const pause_state *now) {
    const allocation *wanted = now->request.wanted;
    occupancy heap = budget_occupancy(now->heap);
    if (wanted && wanted->size > LARGE_OBJECT) heap.old += wanted->size;
    return old_pressure(&heap) >= 1;
}

static bool is_thrashing(pause_state *now) {
    tn_heap *heap = now->heap;
    if (now->event.kind == COLLECT_YOUNG || heap->tight_streak < THRASHING_STREAK - 1) return false;
    budget_sweep(heap, SIZE_MAX);
    return heap->tight_streak >= THRASHING_STREAK;
}

static bool serve(pause_state *now) {
    const allocation *wanted = now->request.wanted;
    budget_renew(now->heap);
    if (!wanted) return true;
    if (is_thrashing(now) || !budget_grant(now->heap, wanted, true)) return false;
    if (wanted->bin) wanted->thread->held = lease_take_object(wanted);
    return true;
}

static void verify_if_asked(const tn_heap *heap, const char *when) {
    if (heap->options.verify) verify_heap(&heap->world, when);
}

/* Tries each kind of collection in turn, from the one asked for, until the waiting thread is
 * served. */
static bool collect_until_served(pause_state *now) {
    tn_heap *heap = now->heap;
    collection_kind goal = now->request.kind;
    collect_young(now);
    if (goal == COLLECT_YOUNG && full_is_due(now)) goal = COLLECT_FULL;

    for (;; goal++) {
        if (goal == COLLECT_FULL && heap->options.compaction == TN_COMPACT_ALWAYS)
            goal = COLLECT_PACK;
        if (goal >= COLLECT_FULL && now->event.kind == COLLECT_YOUNG) collect_old(now);
        if (goal == COLLECT_PACK) pack(now);
        verify_if_asked(heap, "after a collection");
        if (serve(now)) return true;
        if (goal == COLLECT_PACK) break;
    }
    heap->tight_streak = 0;
    now->event.exhausted = true;
    return false;
}

static bool adopt_limit(tn_heap *heap, size_t limit) {
    pool *blocks = &heap->space.pool;
    if (pool_in_use(blocks) > limit) return false;
    blocks->limit = limit;
    heap->limit_given = true;
    heap->tight_streak = 0;
    pool_trim(blocks, limit);
    budget_renew(heap);
    return true;
}

static void run_phases(pause_state *now) {
    tn_heap *heap = now->heap;
    space *objects = &heap->space;
    now->granted = budget_spent(heap);
    bool starved =
        now->request.wanted && now->request.wanted->bin && now->granted < heap->budget.eden / 8;
    heap->budgeted_since_full += starved ? objects->pool.limit / 16 : now->granted;
    world_flush(&heap->world);
    verify_if_asked(heap, "before a collection");

    now->event.bytes_before = object_bytes(objects);
    bool done = collect_until_served(now);
    if (now->request.new_limit) done = adopt_limit(heap, now->request.new_limit);
    now->outcome = done ? PAUSE_DONE : PAUSE_FAILED;
    now->event.bytes_after = object_bytes(objects);
    now->event.committed_bytes = objects->pool.committed + LOAD(objects->pool.ledger.bytes);
}

static void run_pause(void *argument) {
    pause_state *now = argument;
    tn_heap *heap = now->heap;
    pthread_mutex_lock(&heap->world.lock);
    if (!now->request.wanted || heap->pauses == now->pauses_before) {
        now->event.started = heap_age(heap);
        world_stop(&heap->world);
        heap_lock(heap);
        STORE(heap->pauses, heap->pauses + 1);
        run_phases(now);
        heap_unlock(heap);
        now->event.ended = heap->last_pause_ended = heap_age(heap);
        world_resume(&heap->world);
        event_publish(heap->listeners, &now->event);
    }
    pthread_mutex_unlock(&heap->world.lock);
}

pause_outcome pause_run(mutator *self, pause_request request) {
    tn_heap *heap = heap_of(self);
    pause_state now = {
        .heap = heap,
        .request = request,
        .pauses_before = LOAD(heap->pauses),
        .event.cause = request.cause,
        .outcome = PAUSE_OVERTAKEN,
    };
    run_stopped(run_pause, &now);
    return now.outcome;
}

bool pause_set_limit(mutator *self, size_t limit) {
    tn_heap *heap = heap_of(self);
    heap_lock(heap);
    bool fits = adopt_limit(heap, limit);
    heap_unlock(heap);
    pause_request request = {.kind = COLLECT_PACK, .cause = CAUSE_LIMIT, .new_limit = limit};
    return fits || pause_run(self, request) == PAUSE_DONE;
}

void pause_under_stress(mutator *self) {
    tn_heap *heap = heap_of(self);
    uint64_t chance = __atomic_add_fetch(&heap->stress_chances, 1, __ATOMIC_RELAXED);
    if (chance % heap->options.stress) return;
    uint64_t turn = chance / heap->options.stress;
    collection_kind kind = turn % STRESS_PACK_EVERY == 0   ? COLLECT_PACK
                           : turn % STRESS_FULL_EVERY == 0 ? COLLECT_FULL
                                                           : COLLECT_YOUNG;
    pause_run(self, (pause_request){.kind = kind, .cause = CAUSE_STRESS});
}
