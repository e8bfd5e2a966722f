/* What each object and each type retains. An object retains itself and all that it dominates. A
 * type retains what any of its objects does, with nothing counted twice. */
#ifndef TENURE_CLI_CENSUS_H
#define TENURE_CLI_CENSUS_H

#include "dominators.h"

typedef struct tally {
    int64_t count, size, retained;
} tally;

typedef struct census {
    dominator_tree tree;
    int64_t *retained; /* by vertex */
    tally *types;
    tally reachable, unreachable; /* objects; only the first are in `types` */
} census;

census take_census(const snapshot *heap);
void census_free(census *counts);

#endif
