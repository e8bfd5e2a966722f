/* The marker: finds the old objects that are alive.
 *
 * An object is white until its mark bit is set, grey while it is marked and waits on the worklist
 * or in its block's `grey` bitmap, and black once it has been scanned. No black object refers to a
 * white one. Marking starts with every block swept and every mark clear. */
#ifndef TENURE_MARK_H
#define TENURE_MARK_H

#include "collect/worklist.h"
#include "threads/mutator.h"

typedef struct marker {
    block_map map;
    space *space;
    size_t marked_bytes;
    block *spilled; /* the blocks that have `grey` bits */
    worklist grey;
} marker;

INTERNAL void marker_init(marker *self, space *objects);

/* Shades what the roots refer to. The world is stopped, and there are no young objects. */
INTERNAL void mark_roots(marker *self, const world *threads);

/* Scans about `budget` grey objects. Returns true if there are none left. */
INTERNAL bool mark_step(marker *self, size_t budget);

#endif
