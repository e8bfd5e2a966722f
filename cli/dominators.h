/* The dominator tree of what the root retains: d dominates n if every path to n goes through d.
 *
 * Its vertices are numbered from 1, the root, in the order of a depth-first search, so a vertex
 * comes after its dominator. 0 is no vertex. */
#ifndef TENURE_CLI_DOMINATORS_H
#define TENURE_CLI_DOMINATORS_H

#include "snapshot.h"

enum { ROOT_VERTEX = 1 };

typedef struct dominator_tree {
    uint32_t last;       /* vertex */
    uint32_t *node;      /* by vertex */
    uint32_t *dominator; /* by vertex: the nearest one, or 0 for the root */
} dominator_tree;

dominator_tree find_dominators(const snapshot *heap);
void dominator_tree_free(dominator_tree *tree);

#endif
