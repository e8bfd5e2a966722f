#include "cycle/marking.h"

#include "collect/clear.h"
#include "collect/defragment.h"
#include "cycle/chores.h"
#include "heap/remembered.h"
#include "inspect/verify.h"
#include "policy/soft.h"
#include "threads/barrier.h"

/* A marking that takes under 300 µs is over before a helper could have started on it. And a small
 * heap that is marked beside the program grows to several times its size meanwhile. */
static uint64_t not_worth_sharing(uint64_t pause_goal) {
    return max_size(min_size(pause_goal / 8, TN_MILLISECONDS(2)), TN_MICROSECONDS(300));
}

/* What the old generation can grow into. Holes serve only their own bin, so about half of them can
 * be counted on; and eden must keep some blocks. */
static size_t free_bytes(const tn_heap *heap) {
    const space *objects = &heap->space;
    size_t blocks = pool_room(&objects->pool) + objects->young_bytes;
    return excess(blocks, heap->eden_floor / 2) + objects->hole_bytes / 2;
}

bool marking_is_due(const tn_heap *heap, size_t extra) {
    occupancy now = budget_occupancy(heap);
    now.old += extra;
    return !heap_is_marking(heap) && (heap->options.eager || old_pressure(&now) >= 1);
}

pace_state marking_progress(const tn_heap *heap) {
    return pacer_check(&heap->pace, LOAD(heap->marker.work), heap->space.old_bytes,
                       free_bytes(heap));
}

pace_state marking_pace(const tn_heap *heap) {
    if (!heap_is_marking(heap)) return PACE_AHEAD;
    pace_state state = marking_progress(heap);
    if (heap_is_crowded(heap)) return PACE_URGENT;
    /* With no limit near, nothing else would stop the heap growing while a helper waits for a CPU.
     */
    if (state == PACE_OVERDRAWN && !heap->limit_given && heap->options.pause_goal >= SHORT_GOAL)
        return PACE_URGENT;
    if (state == PACE_BEHIND && !LOAD(heap->crew.started)) return PACE_PRESSED;
    return state == PACE_AHEAD && (heap->options.eager || heap->options.stress) ? PACE_BEHIND
                                                                                : state;
}

static bool may_pause_for_marking(const tn_heap *heap) {
    return duty_allows(heap->duty, os_nanoseconds(), heap->options.pause_goal) ||
           marking_pace(heap) >= PACE_PRESSED;
}

/* The barrier keeps adding a little to the grey set, so running dry once is enough. */
bool marking_wants_pause(const tn_heap *heap) {
    return heap_is_marking(heap) && LOAD(heap->marker.ran_dry) && may_pause_for_marking(heap);
}

/* It may run trace callbacks, which must not use the thread, and which race with the program by
 * design. */
size_t marking_assist(mutator *self, uint64_t deadline, size_t most) {
    preemption_defer();
    mutator_bar_stores(self, true);
    checker_ignore_accesses(true);
    size_t done = mark_concurrently(&heap_of(self)->marker, 0, deadline, most);
    checker_ignore_accesses(false);
    mutator_bar_stores(self, false);
    preemption_allow();
    return done;
}

static void add_time(pause_state *now, tn_phase phase, uint64_t started) {
    now->event.phase_ns[phase] += os_nanoseconds() - started;
}

static void choose_soft_cutoff(const pause_state *now, const occupancy *before) {
    reference_state *soft = &now->heap->space.references;
    double share = soft_share_to_clear(&now->heap->soft, soft, before->live - before->spared,
                                       before->old - before->spared, before->capacity);
    soft->soft_cutoff = soft_next_cutoff(soft, now->soft_share > 0 ? now->soft_share : share);
    soft->soft_made = 0;
    soft->soft_start = soft->soft_clock;
    memset(soft->soft_kept, 0, sizeof soft->soft_kept);
}

void marking_start(pause_state *now, bool may_compact) {
    tn_heap *heap = now->heap;
    uint64_t started = os_nanoseconds();
    ASSERT(!heap->sweeper.unfinished);
    occupancy before = budget_occupancy(heap);
    heap->eden_floor = old_eden_floor(&before);
    heap->pace =
        pacer_start(&heap->history, before.old, old_finish_line(&before), free_bytes(heap));
    heap->candidate_cells = 0;
    heap->handing_over = HANDING_OVER_NONE;
    bool fragmented =
        heap->options.eager || now->request.empties_blocks || old_is_fragmented(&before);
    if (may_compact && (fragmented || old_wants_blocks(&before))) {
        size_t cells = pacer_compaction_budget(&heap->history, heap->options.pause_goal);
        heap->candidate_cells = defragment_choose(&heap->world, cells, !fragmented);
    }
    heap->space.marked_bytes = heap->marker.work = heap->marker.busy_ns = 0;
    heap->full_was_forced = now->request.wanted && now->soft_share <= 0;
    choose_soft_cutoff(now, &before);
    heap->external.at_start = LOAD(heap->external.bytes);
    trail_start(&heap->marker.trailer);
    barrier_set_marking(&heap->world, true);
    mark_roots(&heap->marker);
    add_time(now, TN_PHASE_MARK, started);
}

/* Much of what is handed over dies before the cycle ends. So it stays white, unless a marked object
 * refers to it and finding those is quick. Once the marker has run dry, it turns grey instead, or
 * the marker might never catch up. */
void marking_hand_over(pause_state *now) {
    tn_heap *heap = now->heap;
    space *objects = &heap->space;
    bool white =
        heap_is_marking(heap) && heap->handing_over != HANDING_OVER_GREY &&
        !trail_has_begun(&heap->marker.trailer) &&
        budget_remembered_ns(heap) < min_size(heap->options.pause_goal / 8, TN_MICROSECONDS(250));
    if (white) objects->shading = SHADE_NOTHING;
    hand_over_young(objects);
    if (white) {
        objects->shading = SHADE_GREY;
        heap->handing_over = HANDING_OVER_WHITE;
        mark_from_remembered(&heap->marker);
    }
    remembered_clear(objects);
}

static bool drain_in_pause(pause_state *now, bool (*drain)(marker *, uint64_t), uint64_t deadline) {
    bool drained = drain(&now->heap->marker, deadline);
    now->event.parallel |= now->heap->marker.ran_in_parallel;
    return drained;
}

/* Moving takes about a third of the time, and the updates that must follow it the rest. */
static void compact_candidates(pause_state *now, uint64_t allowed_ns) {
    tn_heap *heap = now->heap;
    uint64_t started = os_nanoseconds();
    size_t moved =
        defragment(&heap->world, heap->options.eager ? NO_DEADLINE : started + allowed_ns / 2);
    if (!moved) return;
    now->event.compacted = true;
    now->event.compacted_bytes += moved;
    add_time(now, TN_PHASE_COMPACT, started);
    heap->history =
        pacer_after_compaction(heap->history, heap->candidate_cells, os_nanoseconds() - started);
}

static void end_cycle(pause_state *now) {
    tn_heap *heap = now->heap;
    barrier_set_marking(&heap->world, false);
    heap->history.live_bytes = heap->space.marked_bytes;
    STORE(heap->live_bytes, heap->space.marked_bytes);
    STORE(heap->external.least, LOAD(heap->external.bytes));
    STORE(heap->external.floating, excess(LOAD(heap->external.bytes), heap->external.at_start));
    STORE(heap->external.sweeping, true);
    heap->floating_bytes = excess(heap->space.old_bytes, heap->pace.start_old);
    heap->history.work = heap->marker.work;
    heap->history.busy_ns = heap->marker.busy_ns;
    heap->quiet_cycles = heap->budgeted_since_full ? 0 : heap->quiet_cycles + 1;
    heap->last_cycle_ended = os_nanoseconds();
    heap->budgeted_since_full = 0;
    sweep_begin(&heap->sweeper, &heap->space);
    /* Poison must be in place before the program can look. A checker's waits for the sweep if the
     * pause has a goal to keep. */
    if (heap->space.overwrites || (heap->space.poison && now->request.kind >= COLLECT_FULL))
        chore_sweep(heap, SIZE_MAX);
    now->event.kind = EVENT_FULL;
}

bool marking_try_to_close(pause_state *now, uint64_t deadline) {
    tn_heap *heap = now->heap;
    uint64_t started = os_nanoseconds(), goal = now->goal;
    uint64_t compaction_ns = (uint64_t)((double)heap->candidate_cells * heap->history.ns_per_moved);
    if (deadline != NO_DEADLINE)
        deadline += heap->space.written_ns - min_size(compaction_ns, goal / 2);

    bool complete = drain_in_pause(now, mark_in_pause, deadline);
    if (complete) {
        mark_from_young(&heap->marker);
        uint64_t roots_started = os_nanoseconds();
        mark_roots(&heap->marker);
        /* The roots are outside the goal. Without that, a program with many could never close. */
        complete = drain_in_pause(
            now, mark_to_completion,
            deadline == NO_DEADLINE ? deadline : deadline + (os_nanoseconds() - roots_started));
    }
    size_t spared_bytes = complete ? mark_spared(&heap->space) : 0;
    add_time(now, TN_PHASE_MARK, started);
    if (!complete) return false;
    if (heap->options.verify) verify_marks(&heap->world);
    started = os_nanoseconds();
    candidates_drop_repeats(&heap->world.candidates, &heap->space.pool.map);
    clear_in_pause(&heap->marker.trailer);
    add_time(now, TN_PHASE_MARK, started);
    remembered_drop_dead(&heap->space);
    compact_candidates(now, min_size(compaction_ns, goal / 2));
    heap->spared_bytes = spared_bytes;
    end_cycle(now);
    return true;
}

void marking_in_pause(pause_state *now) {
    tn_heap *heap = now->heap;
    const allocation *wanted = now->request.wanted;
    /* Not subject to the duty, which a thread that has been waiting for this very pause has used
     * up. */
    bool closing = heap_is_marking(heap) && LOAD(heap->marker.ran_dry);
    bool due =
        marking_is_due(heap, wanted && wanted->size > LARGE_OBJECT ? wanted->size : 0) ||
        (!heap_is_marking(heap) && (now->request.kind == COLLECT_MARKING || now->request.starved));

    if (due && !heap->sweeper.unfinished) {
        marking_start(now, true);
        uint64_t expected = pacer_marking_ns(&heap->history, heap->space.old_bytes);
        closing = expected < not_worth_sharing(now->goal) &&
                  now->request.cause == CAUSE_ALLOCATION && !heap->options.eager;
    }
    if (closing && heap->handing_over == HANDING_OVER_WHITE) {
        mark_roots(&heap->marker);
    } else if (closing) {
        marking_try_to_close(now, now->deadline);
    }
    if (closing) heap->handing_over = HANDING_OVER_GREY;
    if (!heap_is_marking(heap)) return;
    want_helpers(heap);
    /* Without helpers, nothing may look at the grey set again until the program falls behind. */
    STORE(heap->marker.ran_dry, marker_is_drained(&heap->marker));
}
