#include "collect/defragment.h"

#include "collect/move.h"
#include "heap/remains.h"
#include "heap/remembered.h"
#include "threads/roots.h"

/* Moving a block's worth of holes off the lists costs about as much as moving this many objects. */
enum { CELLS_PER_BLOCK = 16 };

/* Returns what is left of `budget`. */
static size_t choose_from(world *threads, block **list, size_t budget) {
    space *objects = threads->space;
    for (block *head; budget && (head = *list);) {
        size_t cells = block_live_cells(head);
        *list = head->next;
        space_count_holes(objects, head->bin, -(ptrdiff_t)(head->cell_count - cells));
        head->next_cell = head->cell_count;
        head->referrers = 0;
        head->next = threads->candidates.blocks;
        threads->candidates.blocks = head;
        block_change_state(&objects->pool.map, head, 0, STATE_CANDIDATE);
        budget = excess(budget, CELLS_PER_BLOCK + cells + cells * head->cell_size / 256);
    }
    return budget;
}

size_t defragment_choose(world *threads, size_t cells, bool sparse_only) {
    candidate_set *set = &threads->candidates;
    set->count = 0;
    set->capacity = min_size(2 * cells, MOST_RECORDED_SLOTS);
    size_t budget = cells = set->capacity / 2;
    for (int dense = 0; dense <= !sparse_only; dense++) {
        for (bin *owner = threads->space->bins_with_holes; owner && budget;
             owner = owner->next_with_holes) {
            /* A bin with under a block of holes has no block to gain. */
            if (owner->hole_cells >= owner->cell_count && !owner->type->immovable)
                budget = choose_from(threads, dense ? &owner->holes : &owner->sparse, budget);
        }
    }
    return cells - budget;
}

/* A dead object's slot may lead to a dead one, which has no new address. Objects that moved are
 * updated whole. */
static void update_recorded(void *context, cell_ref cell, size_t from, size_t to) {
    block_map *map = context;
    if ((state_at(map, cell.block->start) & STATE_EVACUATED) ||
        !bit_test(cell.block->mark, cell.index))
        return;
    scan_value(map, cell.block->type, cell_start(cell), from, to, FORWARD, map);
}

static void update_moved(block_map *map, const block *from) {
    for (size_t word = 0; !type_is_leaf(from->type) && word < cell_words(from); word++) {
        FOR_EACH_BIT (bit, from->mark[word]) {
            char *moved = (char *)load_slot(cell_address(from, word * 64 + bit));
            scan_value(map, from->type, moved, 0, from->extent, FORWARD, map);
        }
    }
}

static void update_references(world *threads) {
    enum { AHEAD = 16 };
    const candidate_set *set = &threads->candidates;
    block_map *map = &threads->space->pool.map;
    roots_scan_precise(threads, FORWARD, map);
    young_scan(threads->space, FORWARD, map);
    for (size_t i = 0; i < set->count; i++) {
        if (i + AHEAD < set->count) __builtin_prefetch(set->slots[i + AHEAD], 1);
        entry_visit(map, set->slots[i], 1, update_recorded, map);
    }
    for (const block *from = set->blocks; from; from = from->next) {
        if (is_evacuated(threads->space, from)) update_moved(map, from);
    }
}

/* Remembered slots and unfinished verdicts would have to move with their objects, and are rare in a
 * sparse block. */
static bool can_be_emptied(const space *objects, const block *from) {
    return (state_at(&objects->pool.map, from->start) & STATE_CANDIDATE) &&
           !from->listed[LIST_SLOTS] && !from->listed[LIST_WEAK] && !from->sheets[NOTE_SPARED] &&
           !block_must_stay(objects, from);
}

/* One block moves however late it is, or a slow machine would never learn what moving costs. */
size_t defragment(world *threads, uint64_t deadline) {
    space *objects = threads->space;
    const block_map *map = &objects->pool.map;
    spin_lock unshared = {0};
    size_t moved = 0;
    objects->shading = SHADE_BLACK;
    for (block *from = threads->candidates.blocks; from; from = from->next) {
        bool chosen = can_be_emptied(objects, from) && pool_room(&objects->pool) >= BLOCK_COST &&
                      (!moved || os_nanoseconds() < deadline);
        block_change_state(map, from, STATE_CANDIDATE, chosen ? STATE_EVACUATED : 0);
        if (chosen) moved += evacuate(objects, &unshared, from, from->mark);
    }
    objects->marked_bytes -= moved;
    if (moved) update_references(threads);

    for (block *from = threads->candidates.blocks, *next; from; from = next) {
        next = from->next;
        if (!is_evacuated(objects, from)) continue;
        remains_gather(objects, from);
        space_free_block(objects, from);
    }
    threads->candidates.blocks = NULL;
    return moved;
}
