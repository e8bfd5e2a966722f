#include "collect/mark.h"

#include "threads/roots.h"

/* Grey objects wait this many turns between their prefetch and their scan. A turn takes about 7 ns,
 * and a miss to memory about 120. */
enum { PREFETCH_DISTANCE = 16 };

void marker_init(marker *self, space *objects) {
    self->map = objects->pool.map;
    self->space = objects;
    worklist_init(&self->grey);
}

static NOINLINE void spill(marker *self, block *head, size_t cell) {
    bit_set(head->grey, cell);
    if (head->has_grey) return;
    head->has_grey = true;
    head->next_grey = self->spilled;
    self->spilled = head;
}

/* Moves one block's spilled objects to the empty worklist. Returns false if there are none. */
static bool unspill(marker *self) {
    block *head = self->spilled;
    if (!head) return false;
    self->spilled = head->next_grey;
    head->has_grey = false;
    for (size_t word = 0; word < cell_words(head); word++) {
        FOR_EACH_BIT (bit, head->grey[word])
            worklist_push(&self->grey, cell_address(head, word * 64 + bit));
        head->grey[word] = 0;
    }
    return true;
}

ALWAYS_INLINE void shade_cell(marker *self, block *head, size_t cell, char *object,
                              unsigned state) {
    if (bit_test(head->mark, cell)) return;
    bit_set(head->mark, cell);
    self->marked_bytes += head->cell_size;
    if (!(state & STATE_LEAF) && !worklist_push(&self->grey, object)) spill(self, head, cell);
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
    if (cell.block)
        shade_cell(self, cell.block, cell.index, cell_start(cell), state_at(&self->map, word));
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

/* Returns what is left of the budget, which is zero unless the stack is empty. */
static NOINLINE size_t drain_grey(marker *self, size_t budget) {
    char *queue[PREFETCH_DISTANCE];
    size_t entered = 0, left = 0;
    for (;;) {
        while (entered - left < PREFETCH_DISTANCE && entered < budget &&
               !worklist_is_empty(&self->grey)) {
            char *entry = worklist_pop(&self->grey);
            __builtin_prefetch(entry);
            __builtin_prefetch(entry + 3 * WORD); /* a small cell often spans two lines */
            queue[entered++ % PREFETCH_DISTANCE] = entry;
        }
        if (left == entered) return budget - entered;
        worklist_scan(&self->grey, &self->map, queue[left++ % PREFETCH_DISTANCE], SHADE, mark_part,
                      self);
    }
}

bool mark_step(marker *self, size_t budget) {
    while ((budget = drain_grey(self, budget))) {
        if (!unspill(self)) return true;
    }
    return false;
}
