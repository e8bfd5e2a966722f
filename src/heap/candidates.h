/* Candidates: the few sparse blocks that a marking cycle will compact when it ends.
 *
 * They are chosen before marking starts, and nothing is allocated in them. While it runs, the
 * marker and the barrier record every slot that refers into one, so that the closing pause can
 * update those slots without searching for them. Objects that become old meanwhile are grey, so the
 * marker sees theirs too. Young ones may move first, so they are scanned instead. A candidate is
 * dropped if it is too popular, or an ambiguous word points into it. */
#ifndef TENURE_CANDIDATES_H
#define TENURE_CANDIDATES_H

#include "heap/space.h"

typedef struct candidate_set {
    block *blocks;      /* linked by `next`; a dropped one has lost its state bit */
    const void **slots; /* entries, as in the remembered set; each lies in an old cell, but may be
                           repeated */
    size_t count, capacity;
} candidate_set;

/* Any thread may call these. `target` lies in a candidate; `holder` is a slot or a root. */
INTERNAL void candidate_record(candidate_set *set, const block_map *map, const void *target,
                               const void *holder);
INTERNAL void candidate_drop(const block_map *map, const void *target);

/* Once nothing is grey: leaves one entry for each object that is scanned whole, however many of its
 * slots were recorded. */
INTERNAL void candidates_drop_repeats(candidate_set *set, const block_map *map);

#endif
