/* Full compaction: packs the whole old generation, with the world stopped, just after a sweep.
 *
 * Objects go from a bin's sparsest blocks into the holes of its other blocks, so it needs no free
 * memory; then the highest blocks move down into the gaps. A block that an ambiguous word points
 * into is never emptied, and runs never move. After each of the two moves, one pass over the roots
 * and the heap updates every reference. Helpers share the moves and the passes, a block at a time.
 */
#ifndef TENURE_COMPACT_H
#define TENURE_COMPACT_H

#include "threads/crew.h"
#include "threads/mutator.h"

/* Returns the bytes moved. */
INTERNAL size_t compact_fully(const world *threads, crew *helpers);

/* What is left to try after that: returns the empty pages of the sparse blocks that could not be
 * emptied, if their cells are at least this large. Returns whether there were any. */
INTERNAL bool hollow_out_sparse_blocks(space *objects, size_t least_cell);

#endif
