#include "cycle/chores.h"

#include "collect/clear.h"
#include "cycle/budget.h"

/* About 50 µs of unmapping. */
#define TRIM_STEP (512 * KIB)

/* A small heap grows by itself. A larger one has helpers keep this much ready. */
#define FAULTED_AHEAD (12 * MIB)

/* How long a helper marks before it looks for other chores. */
#define HELPER_STEP TN_MICROSECONDS(200)

enum { BLOCKS_PER_HELPER_SWEEP = 8 };

static size_t needed_bytes(const tn_heap *heap) {
    occupancy now = budget_occupancy(heap);
    return old_target(&now) / BLOCK_SIZE * BLOCK_COST + LOAD(heap->space.pool.ledger.bytes);
}

void chore_sweep(tn_heap *heap, size_t blocks) {
    for (; blocks && world_is_clearing(&heap->world); blocks = excess(blocks, SWEEP_STEP))
        clear_some(&heap->world);
    if (!heap->sweeper.unfinished || !sweep_step(&heap->sweeper, &heap->space, blocks)) return;

    pool *memory = &heap->space.pool;
    heap->swept_room = pool_room(memory);
    bool tight = old_is_tight(heap->sweeper.kept_cost + LOAD(memory->ledger.bytes), memory->limit);
    heap->tight_streak = tight ? heap->tight_streak + heap->full_was_forced : 0;

    /* Memory that the next cycle will not reach goes back, once there is a good deal of it. */
    size_t needed = needed_bytes(heap);
    heap->trim_target = memory->committed > 2 * needed ? needed : 0;
}

void chore_trim(tn_heap *heap) {
    if (!heap->trim_target) return;
    pool *memory = &heap->space.pool;
    size_t before = memory->committed;
    pool_trim(memory,
              max_size(heap->trim_target, excess(before + LOAD(memory->ledger.bytes), TRIM_STEP)));
    if (memory->committed == before) heap->trim_target = 0;
}

bool faults_are_coming(const tn_heap *heap) {
    const pool *memory = &heap->space.pool;
    size_t small = memory->zones[ZONE_SMALL].high * BLOCK_COST;
    return small >= FAULTED_AHEAD / 2 && memory->committed - memory->used < FAULTED_AHEAD &&
           small <= memory->committed + OS_HUGE_PAGE &&
           memory->committed + 2 * POOL_STEP * BLOCK_COST < needed_bytes(heap);
}

bool chores_are_waiting(const tn_heap *heap) {
    for (unsigned worker = 1; worker <= heap->crew.size; worker++) {
        if (heap->faulted_in[worker]) return true;
    }
    return heap_is_marking(heap) || heap->sweeper.unfinished || heap->trim_target ||
           faults_are_coming(heap);
}

/* A pause holds the space's lock for long, and may want the helper meanwhile. So a helper takes
 * that lock only inside the gate, which a pause closes first. */
static bool enter_with_lock(tn_heap *heap) {
    /* The program's threads come first. */
    for (unsigned turns = 0; LOAD(heap->space.lock_waiters) && turns < 1000;) os_back_off(&turns);
    if (!gate_enter(&heap->crew.chores)) return false;
    space_lock(&heap->space);
    return true;
}

static void leave_with_lock(tn_heap *heap) {
    space_unlock(&heap->space);
    gate_leave(&heap->crew.chores);
}

static bool do_chore(tn_heap *heap, unsigned worker, bool *marked) {
    if (!enter_with_lock(heap)) return false;
    bool tidying = heap->sweeper.unfinished || heap->trim_target;
    bool marking = *marked = heap_is_marking(heap) && marker_has_spare_work(&heap->marker);
    for (unsigned i = 0;
         i < 16 && !LOAD(heap->space.lock_waiters) && !gate_is_closed(&heap->crew.chores); i++)
        chore_sweep(heap, BLOCKS_PER_HELPER_SWEEP);
    chore_trim(heap);
    block **ahead = &heap->faulted_in[worker];
    if (*ahead) pool_add_idle(&heap->space.pool, *ahead);
    *ahead =
        !marking && !tidying && faults_are_coming(heap) ? pool_set_aside(&heap->space.pool) : NULL;
    leave_with_lock(heap);

    /* Outside the gate, since a fault on a huge page can outlast a pause. */
    if (*ahead) pool_fault_in(&heap->space.pool, *ahead);
    if (marking && gate_enter(&heap->crew.chores)) {
        /* A pause may have ended the cycle in between, and then there is nothing grey. */
        mark_concurrently(&heap->marker, worker, os_nanoseconds() + HELPER_STEP, SIZE_MAX);
        gate_leave(&heap->crew.chores);
    }
    return tidying || marking || *ahead;
}

void record_chore(tn_heap *heap, uint64_t started, bool marking) {
    collection_event event = {.kind = EVENT_BACKGROUND,
                              .marking = marking,
                              .started = started,
                              .ended = os_nanoseconds()};
    event.phase_ns[TN_PHASE_BACKGROUND] = event.ended - event.started;
    heap_publish(heap, event);
}

bool helper_chore(void *heap, unsigned worker) {
    uint64_t started = os_nanoseconds();
    bool marked = false, worked = do_chore(heap, worker, &marked);
    if (worked) record_chore(heap, started, marked);
    return worked;
}

static size_t cost_of_helpers(const tn_heap *heap) {
    return heap->crew.size * (sizeof(mark_worker) + sizeof(scavenge_worker));
}

void forget_helpers(tn_heap *heap) {
    for (block **ahead = heap->faulted_in; ahead <= heap->faulted_in + heap->crew.size; ahead++) {
        if (*ahead) pool_add_idle(&heap->space.pool, *ahead);
        *ahead = NULL;
    }
    if (heap->helpers == HELPERS_STARTED)
        ledger_refund(&heap->space.pool.ledger, cost_of_helpers(heap));
    crew_forget_helpers(&heap->crew);
    STORE(heap->helpers, HELPERS_UNNEEDED);
}

void start_helpers_if_wanted(tn_heap *heap) {
    if (LIKELY(LOAD(heap->helpers) != HELPERS_WANTED)) return;
    heap_lock(heap);
    pool *memory = &heap->space.pool;
    size_t cost = cost_of_helpers(heap);
    /* Their worklists count towards the limit, so a heap with no room for them goes on alone. */
    bool mine = heap->helpers == HELPERS_WANTED &&
                cost < min_size(pool_room(memory) / 2, memory->limit / 16) &&
                scavenger_reserve(&heap->scavenger, 1 + heap->crew.size);
    if (mine) {
        ledger_charge(&memory->ledger, cost);
        pool_trim(memory, memory->limit);
    }
    if (heap->helpers == HELPERS_WANTED)
        STORE(heap->helpers, mine ? HELPERS_STARTED : HELPERS_UNNEEDED);
    preemption_defer();
    heap_unlock(heap);
    if (mine) crew_start(&heap->crew);
    preemption_allow();
}
