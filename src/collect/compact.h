/* The compactor: frees blocks by moving old objects, with the world stopped, just after a sweep.
 *
 * Objects go from a bin's sparsest blocks into the holes of its other blocks, so compaction needs
 * no free memory. A block that an ambiguous word points into is never emptied. Each moved object
 * leaves its new address in its first word, and one pass over the roots and the heap then updates
 * every reference. Runs never move. */
#ifndef TENURE_COMPACT_H
#define TENURE_COMPACT_H

#include "threads/mutator.h"

/* Empties sparse blocks, if there are enough to be worth a pass. Returns the bytes moved. */
INTERNAL size_t compact_sparse(const world *threads);

/* Empties every block that it can, and then moves blocks down to close the gaps between them. */
INTERNAL size_t compact_fully(const world *threads);

#endif
