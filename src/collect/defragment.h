/* Compaction within the pause goal: each marking cycle empties a few sparse blocks, the candidates
 * of heap/candidates.h. Both functions run in a pause. */
#ifndef TENURE_DEFRAGMENT_H
#define TENURE_DEFRAGMENT_H

#include "threads/mutator.h"

/* The most slots that a cycle records: 2 MiB of them, and some 5 ms of updating. */
enum { MOST_RECORDED_SLOTS = 1 << 18 };

/* Before marking: takes blocks off the lists of holes, the sparse ones first, until they
 * hold about `cells` objects. Returns how many they hold. */
INTERNAL size_t defragment_choose(world *threads, size_t cells, bool sparse_only);

/* When marking is complete, before the sweep begins: empties and frees the candidates that remain,
 * giving up on any whose turn comes after the deadline. Returns the bytes moved. */
INTERNAL size_t defragment(world *threads, uint64_t deadline);

#endif
