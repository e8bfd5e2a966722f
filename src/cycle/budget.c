#include "cycle/budget.h"

#include <string.h>

/* A thread's first lease for a type. It doubles with each use, up to a hundredth of eden. */
enum { FIRST_LEASE = 256 };

enum { MANY_BINS = 128 };

/* Verifying takes as long whatever eden's size, and far longer than any goal, so it calls for a
 * large one. */
static size_t eden_wanted(const tn_heap *heap) {
    if (heap->options.eden_size) return heap->options.eden_size;
    return heap->options.verify ? max_size(heap->young.eden, heap->space.old_bytes / 2)
                                : heap->young.eden;
}

occupancy budget_occupancy(const tn_heap *heap) {
    const space *objects = &heap->space;
    const pool *blocks = &objects->pool;
    return (occupancy){
        .capacity = excess(blocks->limit, LOAD(blocks->ledger.bytes)) / BLOCK_COST * BLOCK_SIZE,
        .limit_given = heap->limit_given,
        .live = heap->live_bytes,
        .spared = heap->spared_bytes,
        .floating = heap->floating_bytes,
        .old = objects->old_bytes,
        .young = objects->young_bytes,
        .allocated = heap->budgeted_since_full,
        .room = heap->sweeper.unfinished ? SIZE_MAX : pool_room(blocks),
        .swept_room = heap->swept_room,
        .holes = objects->hole_bytes,
        .eden_wanted = eden_wanted(heap),
        .runway = pacer_runway(&heap->history, objects->old_bytes, heap->crew.size) /
                  (heap_is_crowded(heap) ? 8 : 1),
        .crowded = heap_is_crowded(heap),
        .hurried = (heap->options.pause_goal < SHORT_GOAL),
        .mostly_untraced = heap->young.streak > 1 && heap->young.trust > 2,
    };
}

void budget_renew(tn_heap *heap) {
    occupancy now = budget_occupancy(heap);
    tn_gear gear = heap->options.gear;
    uint64_t period = heap->pauses;
    bool untraced = gear == TN_GEAR_AUTO ? young_skips(heap->young, heap->young.streak, period)
                                         : gear == TN_GEAR_UNTRACED;
    size_t eden = min_size(old_eden_allowance(&now),
                           untraced && !heap->options.verify ? LONGEST_UNTRACED_PERIOD : SIZE_MAX);
    if (heap->options.eden_size) eden = heap->options.eden_size;
    size_t survivors = now.young + (size_t)(heap->young.survival_rate * (double)eden);
    size_t sample_room = heap_is_marking(heap) ? 0 : old_room_for_eden(&now);
    heap->budget = (budget){
        .eden = eden,
        .start = heap->world.allocated_bytes,
        .start_old = now.old,
        .owed_ns = young_ns_to_give_up(now.young / 32, now.young, true),
        .most_owed_ns = heap->options.eden_size || heap->options.verify
                            ? SIZE_MAX
                            : young_most_owed_ns(heap->options.pause_goal, now.hurried) +
                                  heap->space.written_ns / 8,
        .reserve = untraced ? sample_room : min_size(survivors, eden / 4) + eden / 32,
        .period = gear == TN_GEAR_AUTO ? period : 0,
        .untraced = untraced,
    };
    heap->budget.start_owed_ns = budget_owed_ns(heap);
}

bool budget_is_spent(const tn_heap *heap) {
    if (budget_spent(heap) >= heap->budget.eden) return true;
    /* What the last pause left owing is no reason for another at once. An untraced period owes only
     * the clearing of its remembered set. */
    uint64_t owed = budget_owed_ns(heap), added = excess(owed, heap->budget.start_owed_ns);
    size_t discount = heap->budget.untraced ? 4 : 1;
    return owed / discount >= heap->budget.most_owed_ns &&
           added / discount >= heap->budget.most_owed_ns / 2;
}

static tn_buffer *buffer_for(const allocation *wanted) {
    return &wanted->thread->visible.buffers[wanted->bin->number];
}

static size_t next_lease_cells(const tn_heap *heap, tn_buffer *buffer, const bin *owner) {
    if (heap->options.stress) return 1;
    size_t most = min_size(max_size(heap->budget.eden / 100, FIRST_LEASE), BLOCK_SIZE);
    size_t bytes = min_size(max_size(buffer->next_grant, FIRST_LEASE), most);
    buffer->next_grant = (uint16_t)min_size(2 * bytes, BLOCK_SIZE);
    return divide_up(bytes, owner->cell_size);
}

/* With hundreds of types in use, giving each an eden block could leave none for those that have no
 * holes to fall back on. So when blocks are scarce, a type that is seldom used goes to its holes.
 */
static bool should_spare_blocks(const tn_heap *heap, const allocation *wanted, size_t cells) {
    const pool *memory = &heap->space.pool;
    return cells * wanted->bin->cell_size <= OS_PAGE && !wanted->bin->eden &&
           heap->budget.eden_bins > MANY_BINS && pool_room(memory) < memory->limit / 4;
}

/* One survivor keeps a block of these for good, so a fresh block for each period would leave ever
 * more holes. Those with destructors are left to die young. */
static bool fills_holes_first(const type *of) { return of->immovable && !of->destroy; }

static size_t reserve_for(const tn_heap *heap, const mutator *thread, urgency need) {
    const space *objects = &heap->space;
    bool for_finalizers =
        !thread->finalizing &&
        (need == GRANT_LAST_RESORT ? LOAD(objects->finalizers.backlog) != 0
                                   : LOAD(objects->notes.sheets[NOTE_FINALIZER]) != NULL);
    size_t kept = for_finalizers ? old_room_for_finalizers(heap->live_bytes - heap->spared_bytes,
                                                           objects->pool.limit)
                                 : 0;
    return need == GRANT_AS_PLANNED ? max_size(kept, heap->budget.reserve) : kept;
}

static size_t grant_lease(tn_heap *heap, const allocation *wanted, size_t cells, urgency need) {
    space *objects = &heap->space;
    budget *plan = &heap->budget;
    tn_buffer *buffer = buffer_for(wanted);
    bin *owner = wanted->bin;
    size_t reserve = reserve_for(heap, wanted->thread, need), bytes = 0;

    if (plan->untraced || should_spare_blocks(heap, wanted, cells) ||
        (owner->hole_cells && fills_holes_first(wanted->type))) {
        bytes = lease_holes(objects, buffer, owner, cells);
    } else if (young_skips(heap->young, owner->streak, plan->period)) {
        bytes = lease_old(objects, buffer, owner, cells, reserve);
    }
    if (!bytes) {
        plan->eden_bins += !owner->eden;
        bytes = lease_eden(objects, buffer, owner, cells, reserve);
        if (!plan->untraced)
            plan->owed_ns += young_owed_ns(heap->young, owner->streak, bytes / owner->cell_size,
                                           bytes, !type_is_leaf(owner->type)) +
                             young_ns_for_verdicts(bytes / owner->cell_size, owner->type->has_weak,
                                                   owner->type->destroy != NULL);
    }
    /* With no block to be had, a collection is no use until eden has a fair amount in it. */
    if (!bytes && !heap->sweeper.unfinished &&
        (need != GRANT_AS_PLANNED || budget_spent(heap) < plan->eden / 4)) {
        bytes = lease_holes(objects, buffer, owner, cells);
    }
    return bytes;
}

static size_t grant_run(tn_heap *heap, const allocation *wanted, urgency need) {
    block *head =
        space_new_run(&heap->space, wanted->size, reserve_for(heap, wanted->thread, need));
    if (!head) return 0;
    wanted->thread->held = head->start;
    if (wanted->size <= LARGE_OBJECT)
        heap->budget.owed_ns += young_ns_to_give_up(1, wanted->size, !type_is_leaf(wanted->type));
    return wanted->size;
}

bool budget_grant(tn_heap *heap, const allocation *wanted, urgency need) {
    size_t bytes;
    if (wanted->bin) {
        tn_buffer *buffer = buffer_for(wanted);
        mutator_close_lease(wanted->thread, buffer);
        lease_set_list(&wanted->thread->leases, buffer);
        bytes = grant_lease(heap, wanted, next_lease_cells(heap, buffer, wanted->bin), need);
    } else {
        bytes = grant_run(heap, wanted, need);
    }
    heap->world.allocated_bytes += bytes;
    wanted->thread->bytes_to_sample -= (int64_t)bytes;
    return bytes != 0;
}

void *lease_take_object(const allocation *wanted) {
    tn_buffer *buffer = buffer_for(wanted);
    const bin *owner = wanted->bin;
    if (buffer->cursor == buffer->limit) {
        bool zeroes = owner->cell_size > TN_ZEROED_INLINE && !wanted->type->uninitialized;
        size_t cells =
            zeroes ? ((size_t)TN_ZEROED_AHEAD * owner->reciprocal >> 32) + 1 : owner->cell_count;
        if (!lease_advance(mutator_space(wanted->thread), buffer, cells)) return NULL;
        if (zeroes) memset(buffer->cursor, 0, (size_t)(buffer->limit - buffer->cursor));
    }
    char *object = buffer->cursor;
    buffer->cursor = object + buffer->cell_size;
    tn_zero_ends(object, buffer->cursor);
    return object;
}
