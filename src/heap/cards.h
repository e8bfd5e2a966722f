/* Cards: 512-byte stretches whose objects the next scavenge is to scan.
 *
 * The set is a word in each block's descriptor, and a list of the blocks whose word is not zero. So
 * adding to it takes no memory, and cannot fail. In a small block, a card stands for the objects
 * that start in it; in a run, for its own bytes. Any thread may add; only a pause takes. */
#ifndef TENURE_CARDS_H
#define TENURE_CARDS_H

#include "heap/space.h"

enum { CARD_SIZE = BLOCK_SIZE / 64 };

/* Adds the objects that start in a range of a small block, or that range of a run. */
INTERNAL void cards_add(space *objects, const char *start, size_t bytes);
INTERNAL void cards_add_object(space *objects, const char *object);

/* Whether scanning the set would visit this slot of this object. */
INTERNAL bool cards_cover(const space *objects, const char *object, const void *slot);

/* Is given a live object, and the range of offsets in it to scan. */
typedef void (*part_visitor)(void *context, cell_ref cell, size_t from, size_t to);

/* The first stretch of `cards` from card number `*at` on, as offsets into the block. Moves `*at`
 * past it. Returns false if there is none. */
INTERNAL bool cards_next_stretch(uint64_t cards, size_t *at, size_t *from, size_t *to);

INTERNAL void cards_visit(const space *objects, const block *carded, uint64_t cards,
                          part_visitor visit, void *context);

INTERNAL void cards_clear(space *objects);

#endif
