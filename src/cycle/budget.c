#include "cycle/budget.h"

#include <string.h>

/* A block takes about 50 ns to sweep, so this adds a few microseconds to a new lease. */
enum { BLOCKS_SWEPT_PER_GRANT = 64 };

/* A thread's first lease for a type. It doubles with each use, up to a hundredth of eden. */
enum { FIRST_LEASE = 256 };

enum { MANY_BINS = 128 };

occupancy budget_occupancy(const tn_heap *heap) {
    const space *objects = &heap->space;
    const pool *blocks = &objects->pool;
    return (occupancy){
        .capacity = excess(blocks->limit, LOAD(blocks->ledger.bytes)) / BLOCK_COST * BLOCK_SIZE,
        .limit_given = heap->limit_given,
        .live = heap->live_bytes,
        .old = objects->old_bytes,
        .young = objects->young_bytes,
        .allocated = heap->budgeted_since_full,
        .room = heap->sweeper.unfinished ? SIZE_MAX : pool_room(blocks),
        .swept_room = heap->swept_room,
        .holes = objects->hole_bytes,
        .eden_wanted = heap->options.eden_size ? heap->options.eden_size : heap->young.eden,
        .mostly_untraced = heap->young.streak > 1,
    };
}

void budget_renew(tn_heap *heap) {
    occupancy now = budget_occupancy(heap);
    tn_gear gear = heap->options.gear;
    uint64_t period = heap->pauses;
    bool untraced =
        gear == TN_GEAR_AUTO ? streak_skips(heap->young.streak, period) : gear == TN_GEAR_UNTRACED;
    size_t eden = min_size(old_eden_allowance(&now), untraced ? LONGEST_UNTRACED_PERIOD : SIZE_MAX);
    if (heap->options.eden_size) eden = heap->options.eden_size;
    size_t survivors = now.young + (size_t)(heap->young.survival_rate * (double)eden);
    heap->budget = (budget){
        .eden = eden,
        .start = heap->world.allocated_bytes,
        .reserve = untraced ? old_room_for_eden(&now) : min_size(survivors, eden / 8) + eden / 32,
        .period = gear == TN_GEAR_AUTO ? period : 0,
        .untraced = untraced,
    };
}

void budget_sweep(tn_heap *heap, size_t blocks) {
    if (!heap->sweeper.unfinished || !sweep_step(&heap->sweeper, &heap->space, blocks)) return;

    pool *memory = &heap->space.pool;
    heap->swept_room = pool_room(memory);
    bool tight = old_is_tight(heap->sweeper.kept_cost + LOAD(memory->ledger.bytes), memory->limit);
    heap->tight_streak = tight ? heap->tight_streak + heap->full_was_forced : 0;

    /* Memory that the next cycle will not reach goes back, once there is a good deal of it. */
    occupancy now = budget_occupancy(heap);
    size_t needed = old_target(&now) / BLOCK_SIZE * BLOCK_COST + LOAD(memory->ledger.bytes);
    if (memory->committed > 2 * needed) pool_trim(memory, needed);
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

static size_t grant_lease(tn_heap *heap, const allocation *wanted, size_t cells, bool insist) {
    space *objects = &heap->space;
    budget *plan = &heap->budget;
    tn_buffer *buffer = buffer_for(wanted);
    bin *owner = wanted->bin;
    size_t reserve = insist ? 0 : plan->reserve, bytes = 0;

    if (plan->untraced || should_spare_blocks(heap, wanted, cells)) {
        bytes = lease_holes(objects, buffer, owner, cells);
    } else if (streak_skips(owner->streak, plan->period)) {
        bytes = lease_old(objects, buffer, owner, cells, reserve);
    }
    if (!bytes) {
        plan->eden_bins += !owner->eden;
        bytes = lease_eden(objects, buffer, owner, cells, reserve);
    }
    /* With no block to be had, a collection is no use until eden has a fair amount in it. */
    if (!bytes && !heap->sweeper.unfinished && budget_spent(heap) < plan->eden / 4) {
        bytes = lease_holes(objects, buffer, owner, cells);
    }
    return bytes;
}

static size_t grant_run(tn_heap *heap, const allocation *wanted, bool insist) {
    block *head = space_new_run(&heap->space, wanted->size, insist ? 0 : heap->budget.reserve);
    if (!head) return 0;
    wanted->thread->held = head->start;
    return wanted->size;
}

/* A large object can bring the old generation's turn much nearer, all at once. */
static bool is_affordable(const tn_heap *heap, const allocation *wanted) {
    if (budget_spent(heap) >= heap->budget.eden) return false;
    if (wanted->size <= LARGE_OBJECT) return true;
    occupancy then = budget_occupancy(heap);
    then.old += wanted->size;
    return old_pressure(&then) < 1;
}

bool budget_grant(tn_heap *heap, const allocation *wanted, bool insist) {
    size_t cells = 0;
    if (wanted->bin) {
        mutator_close_lease(wanted->thread, buffer_for(wanted));
        lease_set_list(&wanted->thread->leases, buffer_for(wanted));
        cells = next_lease_cells(heap, buffer_for(wanted), wanted->bin);
    }
    if (!insist && !is_affordable(heap, wanted)) return false;

    /* Sweep in step with allocation, so that the heap does not grow while garbage waits. */
    size_t bytes, pace = BLOCKS_SWEPT_PER_GRANT * divide_up(wanted->size + 1, BLOCK_SIZE);
    do {
        budget_sweep(heap, pace);
        bytes = wanted->bin ? grant_lease(heap, wanted, cells, insist)
                            : grant_run(heap, wanted, insist);
    } while (!bytes && heap->sweeper.unfinished);
    heap->world.allocated_bytes += bytes;
    return bytes != 0;
}

void *lease_take_object(const allocation *wanted) {
    tn_buffer *buffer = buffer_for(wanted);
    if (buffer->cursor == buffer->limit) {
        size_t cells = ((size_t)TN_ZEROED_AHEAD * wanted->bin->reciprocal >> 32) + 1;
        if (!lease_advance(mutator_space(wanted->thread), buffer, cells)) return NULL;
        if (!wanted->type->uninitialized)
            memset(buffer->cursor, 0, (size_t)(buffer->limit - buffer->cursor));
    }
    char *object = buffer->cursor;
    buffer->cursor = object + buffer->cell_size;
    return object;
}
