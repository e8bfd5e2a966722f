/* Leases: how cells are handed out, to threads and to the collector alike.
 *
 * A lease is a range of cells in one block. Its holder bumps through the holes in that range, with
 * no lock; a fresh block is one long hole. Only when the lease closes do the cells that were used
 * become `live`, so every lease is closed before a collection looks at the heap.
 *
 * Opening and closing need the space's lock. */
#ifndef TENURE_LEASE_H
#define TENURE_LEASE_H

#include "heap/space.h"

/* Buffers by number, and a list of those that may hold a lease. */
typedef struct lease_set {
    tn_buffer *buffers;
    uint32_t *listed;
    size_t listed_count;
} lease_set;

/* A buffer's `state`. One that is not open has no cells, or a spare: one cell that is already live.
 */
enum { LEASE_CLOSED, LEASE_OPEN, LEASE_SPARE };

static inline bool lease_is_open(const tn_buffer *buffer) { return buffer->state == LEASE_OPEN; }

/* The cell that a preempted thread was left with, whether or not it has taken it since. */
static inline char *spare_cell(const tn_buffer *buffer) {
    return buffer->limit - buffer->cell_size;
}

static inline block *lease_block(const space *objects, const tn_buffer *buffer) {
    return &objects->pool.map.blocks[buffer->block];
}

static inline void lease_set_list(lease_set *set, tn_buffer *buffer) {
    if (buffer->listed) return;
    buffer->listed = true;
    set->listed[set->listed_count++] = (uint32_t)(buffer - set->buffers);
}

/* Takes any buffer off the list, or returns NULL. */
static inline tn_buffer *lease_set_pop(lease_set *set) {
    if (!set->listed_count) return NULL;
    tn_buffer *buffer = &set->buffers[set->listed[--set->listed_count]];
    buffer->listed = false;
    return buffer;
}

/* Each of these opens a lease on up to `cells` cells, and returns the bytes in its holes, or zero
 * if it cannot. A new block is taken only if that leaves `reserve` bytes under the limit. */
INTERNAL size_t lease_eden(space *objects, tn_buffer *buffer, bin *owner, size_t cells,
                           size_t reserve);
INTERNAL size_t lease_holes(space *objects, tn_buffer *buffer, bin *owner, size_t cells);
INTERNAL size_t lease_old(space *objects, tn_buffer *buffer, bin *owner, size_t cells,
                          size_t reserve);

/* The same, for the whole of a new survivor block. */
INTERNAL size_t lease_survivors(space *objects, tn_buffer *buffer, bin *owner, unsigned age);

/* Returns the bytes that went unused. The cursor stays where it is, and the limit comes to meet it.
 */
INTERNAL size_t lease_close(space *objects, tn_buffer *buffer);

/* Points a used-up buffer at its lease's next hole, or at no more than `most` cells of it. Returns
 * false if there is none. */
static inline bool lease_advance(const space *objects, tn_buffer *buffer, size_t most) {
    if (!lease_is_open(buffer)) return false;
    const block *leased = lease_block(objects, buffer);
    size_t from = ((size_t)(buffer->limit - leased->start) * leased->reciprocal) >> 32;
    size_t first = bits_find(leased->live, from, buffer->end_cell, false);
    if (first == buffer->end_cell) return false;
    size_t end = bits_find(leased->live, first, min_size(first + most, buffer->end_cell), true);
    buffer->cursor = cell_address(leased, first);
    buffer->limit = cell_address(leased, end);
    return true;
}

/* The same for a holder that takes cells by the bit: gives the next holes that lie in one word of
 * the bitmap and about `bytes`, as bits that count from `*base`. They count as used. Zero if there
 * are none. */
static inline uint64_t lease_take_cells(const space *objects, tn_buffer *buffer, size_t bytes,
                                        char **base) {
    if (!lease_is_open(buffer)) return 0;
    const block *leased = lease_block(objects, buffer);
    size_t from = ((size_t)(buffer->limit - leased->start) * leased->reciprocal) >> 32;
    size_t first = bits_find(leased->live, from, buffer->end_cell, false);
    if (first == buffer->end_cell) return 0;
    size_t end =
        min_size(min_size(first + (bytes * leased->reciprocal >> 32) + 1, (first | 63) + 1),
                 buffer->end_cell);
    *base = cell_address(leased, first / 64 * 64);
    buffer->cursor = buffer->limit = cell_address(leased, end);
    return ~LOAD(leased->live[first / 64]) & range_mask(first / 64, first, end);
}

#endif
