#include "collect/mark.h"

#include "threads/roots.h"

/* Grey objects wait this many turns between their prefetch and their scan. A turn takes about
 * 6 ns, and a miss to memory about 100. */
enum { PREFETCH_DISTANCE = 16 };

void marker_init(marker *self, space *objects) {
    self->map = objects->pool.map;
    self->space = objects;
    worklist_init(&self->grey);
}

ALWAYS_INLINE void shade_cell(marker *self, block *head, size_t cell, char *object, unsigned state) {
    if (bit_test(head->mark, cell)) return;
    bit_set(head->mark, cell);
    self->marked_bytes += head->cell_size;
    if (!(state & STATE_LEAF) && !worklist_push(&self->grey, object)) {
        cards_add_object(self->space, CARDS_GREY, object);
    }
}

ALWAYS_INLINE void *shade(void *context, void *object, const void *holder) {
    (void)holder;
    marker *self = context;
    if (!map_contains(&self->map, object)) return object;
    unsigned state = state_at(&self->map, object);
    block *head = block_at(&self->map, object);
    if (state & STATE_OLD) shade_cell(self, head, cell_index(head, object), object, state);
    return object;
}

static void shade_ambiguous(void *context, const void *word, const void *holder) {
    (void)holder;
    marker *self = context;
    if (!state_has(&self->map, word, STATE_OLD)) return;
    cell_ref cell = space_find_object(self->space, word);
    if (cell.block) shade_cell(self, cell.block, cell.index, cell_start(cell), state_at(&self->map, word));
}

#define SHADE ((visitor){shade, shade_ambiguous})

void mark_roots(marker *self, const world *threads) {
    ASSERT(!self->space->young);
    self->marked_bytes = 0;
    roots_scan_ambiguous(threads, SHADE, self);
    roots_scan_precise(threads, SHADE, self);
}

static NOINLINE void mark_part(void *context, cell_ref cell, size_t from, size_t to) {
    const marker *self = context;
    scan_value(&self->map, cell.block->type, cell_start(cell), from, to, SHADE, context);
}

/* A card covers white objects too, which must stay unscanned. */
static void mark_carded(void *context, cell_ref cell, size_t from, size_t to) {
    if (bit_test(cell.block->mark, cell.index)) mark_part(context, cell, from, to);
}

ALWAYS_INLINE void blacken(marker *self, char *entry) {
    uint64_t refs = block_at(&self->map, entry)->plain_refs;
    if (LIKELY(refs)) {
        scan_plain(refs, entry, SHADE, self);
    } else {
        worklist_scan_entry(&self->grey, &self->map, entry, mark_part, self);
    }
}

/* Returns what is left of the budget. */
static size_t drain_grey(marker *self, size_t budget) {
    char *queue[PREFETCH_DISTANCE];
    size_t entered = 0, left = 0;
    for (;;) {
        while (entered - left < PREFETCH_DISTANCE && entered < budget && !worklist_is_empty(&self->grey)) {
            char *entry = worklist_pop(&self->grey);
            __builtin_prefetch(entry);
            queue[entered++ % PREFETCH_DISTANCE] = entry;
        }
        if (left == entered) return budget - entered;
        blacken(self, queue[left++ % PREFETCH_DISTANCE]);
    }
}

bool mark_step(marker *self, size_t budget) {
    while ((budget = drain_grey(self, budget))) {
        if (!cards_visit_next(self->space, CARDS_GREY, mark_carded, self)) return true;
        budget--;
    }
    return false;
}
