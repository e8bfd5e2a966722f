#include "cycle/idle.h"

#include "cycle/aftermath.h"
#include "cycle/chores.h"
#include "cycle/marking.h"
#include "policy/external.h"
#include "policy/idle.h"
#include "threads/safepoint.h"

typedef enum {
    TASK_NONE,
    TASK_DESTROY,
    TASK_TIDY, /* a step of clearing, sweeping or trimming, which has now been done */
    TASK_MARK,
    TASK_CLOSE,
} cycle_task;

/* What comes next in the cycle under way. */
static cycle_task next_task(const mutator *self) {
    tn_heap *heap = heap_of(self);
    if (destructors_are_waiting(heap) && self->role != ROLE_KEEPER) return TASK_DESTROY;
    heap_lock(heap);
    cycle_task task = heap->sweeper.unfinished || heap->trim_target ? TASK_TIDY : TASK_NONE;
    chore_sweep(heap, SWEEP_STEP);
    chore_trim(heap);
    if (heap_is_marking(heap)) task = LOAD(heap->marker.ran_dry) ? TASK_CLOSE : TASK_MARK;
    heap_unlock(heap);
    return task;
}

/* What a pause is likely to take now, if it has nothing to do but scavenge. */
static uint64_t shortest_pause_ns(tn_heap *heap) {
    heap_lock(heap);
    const survival *last = &heap->scavenger.seen;
    double share =
        (double)budget_spent(heap) / (double)max_size(last->period_bytes, budget_spent(heap) + 1);
    uint64_t tracing = (uint64_t)(share * (double)(last->scavenge_ns - last->roots_ns));
    uint64_t total = max_size(budget_owed_ns(heap), tracing) + last->roots_ns + TN_MICROSECONDS(50);
    heap_unlock(heap);
    return total;
}

typedef struct stop_check {
    world *threads;
    bool is_harmless;
} stop_check;

static void check_sleepers(void *argument) {
    stop_check *check = argument;
    os_lock(&check->threads->lock);
    check->is_harmless = world_can_stop_unnoticed(check->threads);
    pthread_mutex_unlock(&check->threads->lock);
}

/* Nobody is waiting for the keeper's pauses. A thread that the last one woke needs a moment to fall
 * asleep again. */
static bool await_harmless_moment(mutator *self) {
    stop_check check = {self->world, false};
    for (unsigned tries = 0;
         tries < 20 && (run_stopped(check_sleepers, &check), !check.is_harmless); tries++)
        wait_safely(self, &(uint32_t){0}, 0, TN_MILLISECONDS(2));
    return check.is_harmless;
}

/* Returns false if there is no time for it, or collection is disabled, or it would be noticed. */
static bool pause_within(mutator *self, pause_request request, uint64_t deadline) {
    tn_heap *heap = heap_of(self);
    if (self->role == ROLE_KEEPER && !await_harmless_moment(self)) return false;
    request.goal = excess(deadline, os_nanoseconds());
    if (request.cause == CAUSE_IDLE && request.goal < shortest_pause_ns(heap)) return false;
    return pause_run(self, request) == PAUSE_DONE;
}

/* Returns whether the cycle is over, its destructors included. Only the program's own idle time
 * ends at the deadline come what may. */
static bool advance_cycle(mutator *self, collection_cause cause, uint64_t deadline) {
    tn_heap *heap = heap_of(self);
    bool strict = cause == CAUSE_IDLE && self->role != ROLE_KEEPER;
    for (unsigned turns = 0; os_nanoseconds() < deadline; safepoint_poll()) {
        cycle_task task = next_task(self);
        if (task == TASK_NONE) return true;
        if (task == TASK_DESTROY) run_destructors(heap, self, deadline);
        if (task == TASK_CLOSE &&
            !pause_within(self, (pause_request){.cause = cause}, strict ? deadline : NO_DEADLINE))
            break;
        if (task != TASK_MARK) continue;
        if (!marking_assist(self, deadline, SIZE_MAX)) os_back_off(&turns);
    }
    return false;
}

static bool marking_is_stale(tn_heap *heap) {
    heap_lock(heap);
    uint64_t marking_ns = pacer_marking_ns(&heap->history, heap->space.old_bytes);
    bool stale = os_nanoseconds() - heap->last_cycle_ended >
                 old_idle_interval(marking_ns, heap->quiet_cycles);
    heap_unlock(heap);
    return stale;
}

bool collect_until(mutator *self, uint64_t deadline) {
    tn_heap *heap = heap_of(self);
    while (advance_cycle(self, CAUSE_IDLE, deadline)) {
        bool old = collection_is_half_due(heap, COLLECT_FULL) || marking_is_stale(heap);
        if (!old && !collection_is_half_due(heap, COLLECT_YOUNG)) return false;
        pause_request request = {.kind = old ? COLLECT_MARKING : COLLECT_YOUNG,
                                 .cause = CAUSE_IDLE};
        if (!pause_within(self, request, deadline)) break;
        /* In a tight heap, the next cycle is half due as soon as one ends. */
        if (old) return !advance_cycle(self, CAUSE_IDLE, deadline) && !LOAD(heap->disabled);
    }
    return !LOAD(heap->disabled);
}

/* ---- When the program is quiet ---- */

typedef struct idle_spell {
    mutator *self;
    const bool *called_off;
    size_t allocated; /* when it began */
} idle_spell;

static bool release_may_go_on(const idle_spell *now) {
    const tn_heap *heap = heap_of(now->self);
    return !LOAD(*now->called_off) && !LOAD(heap->disabled) &&
           racy_size(&heap->world.allocated_bytes) < now->allocated + MIB;
}

/* In slices, so that it can be called off. */
static bool finish_cycle(const idle_spell *now) {
    while (release_may_go_on(now)) {
        if (advance_cycle(now->self, CAUSE_IDLE, os_nanoseconds() + TN_MILLISECONDS(5)))
            return true;
        if (LOAD(heap_of(now->self)->marker.ran_dry) && !await_harmless_moment(now->self)) break;
    }
    return false;
}

static size_t bytes_in_blocks(tn_heap *heap) {
    heap_lock(heap);
    size_t used = heap->space.pool.used;
    heap_unlock(heap);
    return used;
}

static bool give_back_free_memory(const idle_spell *now) {
    tn_heap *heap = heap_of(now->self);
    heap_lock(heap);
    heap->trim_target = 1;
    notes_lock(&heap->space.notes);
    side_trim(&heap->space.notes.side);
    notes_unlock(&heap->space.notes);
    heap_unlock(heap);
    return finish_cycle(now);
}

/* The first cycle keeps what young objects lead to, and cannot yet know which blocks are sparse. */
void release_idle_memory(mutator *self, const bool *called_off) {
    tn_heap *heap = heap_of(self);
    idle_spell now = {self, called_off, racy_size(&heap->world.allocated_bytes)};
    pause_request request = {.kind = COLLECT_MARKING, .cause = CAUSE_IDLE, .empties_blocks = true};
    bool again = finish_cycle(&now);
    for (unsigned cycles = 1; give_back_free_memory(&now) && again; cycles++) {
        size_t before = bytes_in_blocks(heap);
        if (!pause_within(self, request, NO_DEADLINE) || !finish_cycle(&now)) return;
        size_t gain = excess(before, bytes_in_blocks(heap));
        if (cycles == 1) gain = max_size(gain, racy_size(&heap->space.hole_bytes));
        again = idle_cycle_pays(gain, LOAD(heap->live_bytes));
    }
}

/* ---- External memory ---- */

void external_shrink(tn_heap *heap, size_t bytes) {
    external_memory *outside = &heap->external;
    size_t before = FETCH_SUB(outside->bytes, bytes);
    if (before < bytes)
        FATAL("tn_external_freed of %zu bytes, when %zu were reported", bytes, before);
    if (before - bytes < LOAD(outside->least)) STORE(outside->least, before - bytes);
    if (before - bytes < LOAD(outside->least_in_period))
        STORE(outside->least_in_period, before - bytes);
}

static external_need what_external_needs(tn_heap *heap) {
    const external_memory *outside = &heap->external;
    return external_check(LOAD(outside->bytes), LOAD(outside->least_in_period),
                          LOAD(outside->least), LOAD(outside->floating), LOAD(heap->live_bytes));
}

static bool may_help(tn_heap *heap) {
    heap_lock(heap);
    bool allowed = duty_allows_help(heap->duty, PACE_BEHIND, os_nanoseconds());
    heap_unlock(heap);
    return allowed;
}

/* Such a program may allocate too little to move a cycle on by that. */
static void drive_cycle(mutator *self, uint64_t owed_ns) {
    tn_heap *heap = heap_of(self);
    if (!owed_ns && !may_help(heap)) return;
    uint64_t started = os_nanoseconds();
    bool over =
        advance_cycle(self, CAUSE_EXTERNAL,
                      started + max_size(owed_ns, pacer_slice_ns(heap->options.pause_goal)));
    record_assist(heap, started);
    if (over && what_external_needs(heap).old != EXTERNAL_FINE)
        pause_run(self, (pause_request){.kind = COLLECT_MARKING, .cause = CAUSE_EXTERNAL});
}

/* Finding more of the dead is no use while those found before still hold their memory. */
static void keep_pace_with_finalizers(mutator *self) {
    tn_heap *heap = heap_of(self);
    if (LOAD(heap->external.bytes) < EXTERNAL_BACKLOG || !finalizers_are_working(self)) return;
    uint64_t started = os_nanoseconds();
    await_finalizers(self, TN_MILLISECONDS(20));
    record_assist(heap, started);
}

void external_grow(mutator *self, size_t bytes) {
    tn_heap *heap = heap_of(self);
    FETCH_ADD(heap->external.bytes, bytes);
    if (what_external_needs(heap).young) {
        keep_pace_with_finalizers(self);
        pause_run(self, (pause_request){.kind = COLLECT_YOUNG, .cause = CAUSE_EXTERNAL});
    }
    if (destructors_are_waiting(heap)) destroy_for_a_slice(self);
    if (LOAD(heap->disabled)) return;

    external_need need = what_external_needs(heap);
    if (need.old != EXTERNAL_FINE) {
        drive_cycle(self, need.old == EXTERNAL_URGENT ? external_help_ns(bytes) : 0);
    } else if (LOAD(heap->external.sweeping)) {
        heap_lock(heap);
        chore_sweep(heap, 4 * SWEEP_STEP);
        STORE(heap->external.sweeping, heap->sweeper.unfinished);
        heap_unlock(heap);
    }
}
