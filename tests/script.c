#include "script.h"

void open_scripted(tn_options options) {
    if (!options.gc_threads) options.gc_threads = TN_NONE;
    options.pause_goal = TN_MILLISECONDS(1000);
    options.max_heap = 256 * MIB;
    options.manual_finalizers = true;
    open_heap(options, PRECISE | STEADY);
}

bool is_marked(const void *object) {
    cell_ref cell = cell_around(&heap->space.pool.map, object);
    return bit_test(cell.block->mark, cell.index);
}

void finish_sweep(void) {
    heap_lock(heap);
    chore_sweep(heap, SIZE_MAX);
    heap_unlock(heap);
}

void start_cycle(void) {
    finish_sweep();
    pause_run(mutator_of(self), (pause_request){.kind = COLLECT_MARKING, .cause = CAUSE_REQUEST});
    assert_true(heap_is_marking(heap));
}

void mark_a_little(size_t work) { mark_concurrently(&heap->marker, 0, NO_DEADLINE, work); }

void end_marking(void) {
    while (heap_is_marking(heap)) {
        mark_a_little(SIZE_MAX);
        tn_collect_young(self);
    }
}

void close_cycle(void) {
    end_marking();
    finish_sweep();
}

static way current_way;

bool open_for_way(way chosen) {
    if (chosen == WAYS) return false;
    current_way = chosen;
    open_scripted((tn_options){.gear = chosen == WAY_IN_PLACE ? TN_GEAR_IN_PLACE : TN_GEAR_COPY,
                               .eden_size = 128 * MIB,
                               .tenuring_age = 4,
                               .gc_threads = chosen == WAY_PARALLEL ? 2 : 0});
    if (chosen == WAY_PARALLEL) {
        heap_lock(heap);
        want_helpers(heap);
        heap_unlock(heap);
        start_helpers_if_wanted(heap);
        heap->crew.patient = heap->options.eager = true;
    }
    return true;
}

bool way_is_young(void) { return current_way <= WAY_PARALLEL; }

void ripen(void) {
    if (!way_is_young()) tn_collect(self);
}

/* Whatever the policy thinks of them, every block with holes becomes a candidate. */
static void choose_every_candidate(void) {
    for (bin *owner = heap->space.bins_with_holes; owner; owner = owner->next_with_holes)
        owner->hole_cells += owner->cell_count;
    heap->options.eager = true;
}

void collect(void) {
    if (way_is_young()) tn_collect_young(self);
    if (current_way == WAY_FULL) tn_collect(self);
    if (current_way == WAY_COMPACTING) tn_compact(self);
    if (current_way < WAY_CONCURRENT) return;
    finish_sweep();
    if (current_way == WAY_DEFRAGMENTING) choose_every_candidate();
    start_cycle();
    heap->options.eager = false;
    heap->history.ns_per_moved = 1e6; /* so that the pause has time for every candidate */
    close_cycle();
    tn_collect_young(self); /* for the destructors */
}
