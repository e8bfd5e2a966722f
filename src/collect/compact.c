#include "collect/compact.h"

#include "threads/roots.h"

/* Blocks are sorted by how full they are, in sixteenths. */
enum { FULLNESS_STEPS = 16, SPARSE_STEPS = 12 };

static bool is_movable(const space *objects, const block *head) {
    return head->bin && !(state_at(&objects->pool.map, head->start) & STATE_PINNED);
}

static bool is_evacuated(const space *objects, const block *head) {
    return state_at(&objects->pool.map, head->start) & STATE_EVACUATED;
}

static void pin_old(void *context, const void *word, const void *holder) {
    (void)holder;
    const space *objects = context;
    cell_ref cell = space_find_object(objects, word);
    if (cell.block && cell.block->bin)
        block_change_state(&objects->pool.map, cell.block, 0, STATE_PINNED);
}

static void pin_blocks(const world *threads) {
    space *objects = threads->space;
    visitor pin = {ignore_reference, pin_old};
    roots_scan_ambiguous(threads, pin, objects);
    FOR_EACH_HEAD (head, &objects->pool) {
        if (block_has_ambiguous(head)) scan_block(&objects->pool.map, head, pin, objects);
    }
}

/* Lists the holes of every block that is not being emptied. */
static void offer_remaining_holes(space *objects) {
    space_forget_holes(objects);
    FOR_EACH_HEAD (head, &objects->pool) {
        if (head->bin && !is_evacuated(objects, head))
            space_offer_holes(objects, head, block_live_cells(head));
    }
}

/* The caller has made sure that there is room. Returns the bytes moved. */
static size_t evacuate(space *objects, const block *from) {
    tn_buffer to = {0};
    size_t moved = 0;
    for (size_t cell = 0;
         (cell = bits_find(from->live, cell, from->cell_count, true)) < from->cell_count; cell++) {
        while (to.cursor == to.limit && !lease_advance(objects, &to, from->cell_count)) {
            lease_close(objects, &to);
            if (!lease_old(objects, &to, from->bin, from->cell_count, 0))
                FATAL("compaction ran out of room");
        }
        char *object = cell_address(from, cell);
        memcpy(to.cursor, object, from->cell_size);
        *(tn_word *)object = (uintptr_t)to.cursor;
        to.cursor += from->cell_size;
        moved += from->cell_size;
    }
    lease_close(objects, &to);
    objects->old_bytes -= moved;
    return moved;
}

ALWAYS_INLINE void *forward(void *context, void *object, const void *holder) {
    (void)holder;
    return state_has(context, object, STATE_EVACUATED) ? (void *)load_slot(object) : object;
}

#define FORWARD ((visitor){forward, ignore_ambiguous})

static void update_block(block_map map, const block *head) {
    if (!head->plain_refs) {
        scan_block(&map, head, FORWARD, &map);
        return;
    }
    for (size_t word = 0; word < cell_words(head); word++) {
        FOR_EACH_BIT (bit, head->live[word]) {
            scan_plain(head->plain_refs, cell_address(head, word * 64 + bit), FORWARD, &map);
        }
    }
}

static void update_and_free(const world *threads) {
    space *objects = threads->space;
    block_map *map = &objects->pool.map;
    roots_scan_precise(threads, FORWARD, map);
    FOR_EACH_HEAD (head, &objects->pool) {
        if (!(state_at(map, head->start) & (STATE_LEAF | STATE_EVACUATED)))
            update_block(*map, head);
    }
    FOR_EACH_HEAD (head, &objects->pool) {
        if (is_evacuated(objects, head)) space_free_block(objects, head);
    }
}

/* Chooses blocks to empty among those under `steps` sixteenths full, sparsest first. Emptying one
 * uses up a block's worth of its bin's holes: its own, and those that its objects go to. */
static block *choose_sources(space *objects, size_t steps, size_t *count) {
    block *by_fullness[FULLNESS_STEPS] = {0}, *sources = NULL;
    FOR_EACH_HEAD (head, &objects->pool) {
        size_t step = block_live_cells(head) * FULLNESS_STEPS / head->cell_count;
        if (step >= steps || !is_movable(objects, head)) continue;
        head->next = by_fullness[step];
        by_fullness[step] = head;
    }
    for (size_t step = 0; step < steps; step++) {
        for (block *head = by_fullness[step], *next; head; head = next) {
            next = head->next;
            if (head->bin->claimed_cells + head->cell_count > head->bin->hole_cells) continue;
            head->bin->claimed_cells += head->cell_count;
            head->next = sources;
            sources = head;
            ++*count;
        }
    }
    return sources;
}

static size_t fill_holes(const world *threads, size_t steps, size_t least_blocks) {
    space *objects = threads->space;
    size_t count = 0, moved = 0;
    offer_remaining_holes(objects);
    block *sources = choose_sources(objects, steps, &count);
    if (count < least_blocks) return 0;

    for (const block *from = sources; from; from = from->next) {
        block_change_state(&objects->pool.map, from, 0, STATE_EVACUATED);
    }
    offer_remaining_holes(objects);
    for (const block *from = sources; from; from = from->next) moved += evacuate(objects, from);
    update_and_free(threads);
    return moved;
}

/* Moves the highest blocks into the lowest gaps, until they meet. */
static size_t close_gaps(const world *threads) {
    space *objects = threads->space;
    pool *blocks = &objects->pool;
    size_t moved = 0;
    space_forget_holes(objects);
    for (size_t end = blocks->zones[ZONE_SMALL].high; end > pool_rewind(blocks); end--) {
        const block *from = &blocks->map.blocks[end - 1];
        if (!is_movable(objects, from)) continue;
        if (pool_room(blocks) < BLOCK_COST) break;
        block_change_state(&blocks->map, from, 0, STATE_EVACUATED);
        moved += evacuate(objects, from);
    }
    if (moved) update_and_free(threads);
    return moved;
}

static void finish_compaction(space *objects) {
    offer_remaining_holes(objects);
    FOR_EACH_HEAD (head, &objects->pool)
        block_change_state(&objects->pool.map, head, STATE_PINNED, 0);
}

size_t compact_sparse(const world *threads) {
    pin_blocks(threads);
    size_t moved =
        fill_holes(threads, SPARSE_STEPS, 1 + threads->space->old_bytes / BLOCK_SIZE / 32);
    finish_compaction(threads->space);
    return moved;
}

size_t compact_fully(const world *threads) {
    pin_blocks(threads);
    size_t moved = fill_holes(threads, FULLNESS_STEPS, 1);
    moved += close_gaps(threads);
    finish_compaction(threads->space);
    return moved;
}
