#include "collect/compact.h"

#include "collect/move.h"
#include "threads/roots.h"

/* Blocks are sorted by how full they are, in sixteenths. */
enum { FULLNESS_STEPS = 16 };

/* Fewer blocks than this are not worth a helper. */
enum { BLOCKS_BEFORE_HELP = 32 };

typedef struct compactor {
    const world *world;
    space *space;
    crew *crew;
    spin_lock lock; /* stands in for the space's among the workers, and guards the rest */
    block *sources;
    size_t position, moved;
} compactor;

static bool is_movable(const space *objects, const block *head) {
    return head->bin && !block_must_stay(objects, head) &&
           !(state_at(&objects->pool.map, head->start) & STATE_PINNED);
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
    visitor pin = ONLY_AMBIGUOUS(pin_old);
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

static void evacuate_job(void *context, unsigned worker) {
    (void)worker;
    compactor *self = context;
    for (size_t moved = 0;;) {
        spin_acquire(&self->lock);
        self->moved += moved;
        block *from = self->sources;
        if (from) self->sources = from->next;
        spin_release(&self->lock);
        if (!from) return;
        moved = evacuate(self->space, &self->lock, from, from->live);
    }
}

static void update_job(void *context, unsigned worker) {
    (void)worker;
    compactor *self = context;
    const pool *blocks = &self->space->pool;
    block_map map = blocks->map;
    for (;;) {
        spin_acquire(&self->lock);
        const block *head = pool_next(blocks, &self->position);
        spin_release(&self->lock);
        if (!head) return;
        if (!(state_at(&map, head->start) & (STATE_LEAF | STATE_EVACUATED)))
            scan_block(&map, head, FORWARD, &map);
    }
}

static void run_job(compactor *self, crew_job job) {
    if (self->crew->patient || self->space->old_bytes > BLOCKS_BEFORE_HELP * BLOCK_SIZE) {
        crew_run(self->crew, TN_PHASE_COMPACT, job, self);
    } else {
        job(self, 0);
    }
}

static void move_sources(compactor *self) {
    space *objects = self->space;
    if (!self->sources) return;
    run_job(self, evacuate_job);
    roots_scan_precise(self->world, FORWARD, &objects->pool.map);
    self->position = 0;
    run_job(self, update_job);
    FOR_EACH_HEAD (head, &objects->pool) {
        if (is_evacuated(objects, head)) space_free_block(objects, head);
    }
}

static void add_source(compactor *self, block *head) {
    block_change_state(&self->space->pool.map, head, 0, STATE_EVACUATED);
    head->next = self->sources;
    self->sources = head;
}

/* Sparsest first. Emptying a block uses up a block's worth of its bin's holes: its own, and those
 * that its objects go to. */
static void choose_sparse_blocks(compactor *self) {
    space *objects = self->space;
    block *by_fullness[FULLNESS_STEPS] = {0};
    offer_remaining_holes(objects);
    FOR_EACH_HEAD (head, &objects->pool) {
        size_t step = block_live_cells(head) * FULLNESS_STEPS / head->cell_count;
        if (step == FULLNESS_STEPS || !is_movable(objects, head)) continue;
        head->next = by_fullness[step];
        by_fullness[step] = head;
    }
    for (size_t step = 0; step < FULLNESS_STEPS; step++) {
        for (block *head = by_fullness[step], *next; head; head = next) {
            next = head->next;
            if (head->bin->claimed_cells + head->cell_count > head->bin->hole_cells) continue;
            head->bin->claimed_cells += head->cell_count;
            add_source(self, head);
        }
    }
    offer_remaining_holes(objects);
}

/* Pairs the highest blocks with the lowest gaps, until they meet. */
static void choose_high_blocks(compactor *self) {
    pool *blocks = &self->space->pool;
    size_t gap = pool_rewind(blocks), room = pool_room(blocks) / BLOCK_COST;
    space_forget_holes(self->space);
    for (size_t end = blocks->zones[ZONE_SMALL].high; end > gap && room; end--) {
        block *from = &blocks->map.blocks[end - 1];
        if (!is_movable(self->space, from)) continue;
        add_source(self, from);
        gap = bits_find(blocks->taken, gap + 1, end, false);
        room--;
    }
}

size_t compact_fully(const world *threads, crew *helpers) {
    space *objects = threads->space;
    compactor self = {.world = threads, .space = objects, .crew = helpers};
    pin_blocks(threads);
    choose_sparse_blocks(&self);
    move_sources(&self);
    choose_high_blocks(&self);
    move_sources(&self);

    offer_remaining_holes(objects);
    FOR_EACH_HEAD (head, &objects->pool) {
        if (head->bin) block_change_state(&objects->pool.map, head, STATE_PINNED, 0);
    }
    return self.moved;
}

bool hollow_out_sparse_blocks(space *objects, size_t least_cell) {
    size_t before = objects->pool.used;
    FOR_EACH_HEAD (head, &objects->pool) {
        if (head->bin && head->cell_size >= least_cell &&
            block_live_cells(head) <= head->cell_count / 2U)
            pool_hollow_out(&objects->pool, head);
    }
    offer_remaining_holes(objects);
    return objects->pool.used < before;
}
