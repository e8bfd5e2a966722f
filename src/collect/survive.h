/* What a scavenge does with one object that it reaches. The serial and the parallel form are the
 * same source: `shared` is a constant in each loop. */
#ifndef TENURE_SURVIVE_H
#define TENURE_SURVIVE_H

#include "collect/scavenge.h"
#include "heap/remembered.h"

/* The number of a worker's buffer. Age zero stands for the old generation. */
static inline uint32_t destination_for(const bin *owner, unsigned age) {
    return owner->number * MAX_TENURING_AGE + age;
}

static inline unsigned age_after(const scavenger *phase, const block *from) {
    return from->age + 1U < phase->orders.tenuring_age ? from->age + 1U : 0;
}

/* The slow paths, in survive.c. */

/* A buffer with room for one of this block's objects, or NULL. */
INTERNAL tn_buffer *find_room(scavenge_worker *self, block *from);
INTERNAL void close_destinations(scavenge_worker *self);

/* Makes a block keep the cells in `cells`, or none. Its `grey` bitmap, which a young block has no
 * other use for, remembers which cells held objects. */
INTERNAL void start_keeping(const block_map *map, block *from, const uint64_t *cells);

/* Decides the generation of a block that turns out to be kept. */
INTERNAL void settle(scavenger *phase, const block *kept);

/* For an object that has its mark bit, and nowhere to go. */
INTERNAL void keep_for_want_of_room(scavenge_worker *self, block *from, size_t cell);

/* Moves half of a full stack to the cards. */
INTERNAL void make_room_on_stack(scavenge_worker *self);

/* Waits for the worker that claimed an object, and returns the object's address from now on. */
INTERNAL char *await_claim(const scavenge_worker *self, const block *from, size_t cell);

ALWAYS_INLINE void push_survivor(scavenge_worker *self, char *object, unsigned state) {
    if (state & STATE_LEAF) return;
    while (!worklist_push(&self->grey, object)) make_room_on_stack(self);
}

/* Returns whether this worker is the one that set the mark. */
ALWAYS_INLINE bool set_reached(block *from, size_t cell, bool shared) {
    if (shared) return bit_set_shared(from->mark, cell);
    if (bit_test(from->mark, cell)) return false;
    bit_set(from->mark, cell);
    return true;
}

ALWAYS_INLINE void keep(scavenge_worker *self, block *from, size_t cell, char *object,
                        unsigned state, bool shared) {
    if (UNLIKELY(!(state & (STATE_YOUNG | STATE_OLD)))) settle(self->phase, from);
    if (set_reached(from, cell, shared)) push_survivor(self, object, state);
}

/* Most cells take two or four overlapping moves, and no call. */
ALWAYS_INLINE void copy_cell(char *to, const char *from, size_t size) {
    if (size <= 32) {
        memcpy(to, from, 16);
        memcpy(to + size - 16, from + size - 16, 16);
    } else if (size <= 64) {
        memcpy(to, from, 32);
        memcpy(to + size - 32, from + size - 32, 32);
    } else {
        memcpy(to, from, size);
    }
}

ALWAYS_INLINE char *copy_out(scavenge_worker *self, block *from, size_t cell, char *object,
                             unsigned state) {
    tn_buffer *buffer = &self->leases.buffers[LOAD(from->destination)];
    if (UNLIKELY(buffer->cursor == buffer->limit) && !(buffer = find_room(self, from))) {
        keep_for_want_of_room(self, from, cell);
        return object;
    }
    size_t size = from->cell_size;
    char *copy = buffer->cursor;
    buffer->cursor = copy + size;
    /* Holes in old blocks are cold. And an object's neighbours tend to be reached soon after it,
     * and may be in another core's cache. */
    tn_prefetch_to_write(copy + 512);
    tn_prefetch_to_write(object - 384);
    tn_prefetch_to_write(object + 384);
    copy_cell(copy, object, size);
    *(tn_word *)object = (uintptr_t)copy;
    push_survivor(self, copy, state);
    return copy;
}

/* Returns the address that a condemned object has after this scavenge.
 *
 * Setting the mark claims the object, but its first word is the new address only once it is copied.
 * So a worker names the object in `claiming` from before the one until after the other, and a
 * worker that finds the mark set waits until nobody names it. That takes one atomic operation, not
 * two. */
ALWAYS_INLINE char *survive(scavenge_worker *self, char *object, unsigned state, bool shared) {
    block *from = block_at(&self->map, object);
    size_t cell = cell_index(from, object);
    if ((state & STATE_KEEPS) && bit_test(from->live, cell)) {
        keep(self, from, cell, object, state, shared);
        return object;
    }
    if (shared) STORE(self->claiming, object);
    char *moved =
        set_reached(from, cell, shared) ? copy_out(self, from, cell, object, state) : NULL;
    if (shared) STORE(self->claiming, NULL);
    if (moved) return moved;
    return shared ? await_claim(self, from, cell) : (char *)load_slot(object);
}

ALWAYS_INLINE void remember_if_needed(scavenge_worker *self, const void *target,
                                      const void *holder) {
    if ((state_at(&self->map, target) & STATE_YOUNG) && state_has(&self->map, holder, STATE_OLD)) {
        self->remembered += remember_slot(self->phase->space, holder);
    }
}

#endif
