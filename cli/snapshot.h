/* A heap snapshot, as a graph whose root is node 0.
 *
 * Once it is loaded, every index in it is in range, and its sizes add up to less than 2^62. The
 * edges of node n are first_edges[n] up to first_edges[n + 1]. */
#ifndef TENURE_CLI_SNAPSHOT_H
#define TENURE_CLI_SNAPSHOT_H

#include "names.h"

/* Flags of an edge. */
enum {
    EDGE_RETAINS = 1, /* it keeps its target alive */
    EDGE_INDEXED = 2, /* its label is a number, not an index into `strings` */
};

/* The type of a node that is no object, but stands for some roots. */
enum { ROOTS_TYPE = 0 };

typedef struct snapshot {
    uint32_t node_count;
    column names, ids, sizes, types, first_edges; /* by node */
    column labels, targets, flags;                /* by edge */
    name_list strings;
    name_list type_names; /* after ROOTS_TYPE's, distinct and in order */
} snapshot;

/* Fails, naming the cause, unless the file is a whole and consistent snapshot. */
snapshot snapshot_load(const char *path);
void snapshot_free(snapshot *heap);

static inline uint32_t first_edge(const snapshot *heap, uint32_t node) {
    return (uint32_t)column_get(&heap->first_edges, node);
}

static inline uint32_t edge_target(const snapshot *heap, uint32_t edge) {
    return (uint32_t)column_get(&heap->targets, edge);
}

static inline bool edge_has(const snapshot *heap, uint32_t edge, unsigned flag) {
    return column_get(&heap->flags, edge) & flag;
}

static inline uint32_t node_type(const snapshot *heap, uint32_t node) {
    return (uint32_t)column_get(&heap->types, node);
}

static inline name node_name(const snapshot *heap, uint32_t node) {
    return names_get(&heap->strings, column_get(&heap->names, node));
}

/* A node of roots goes by its own name. */
static inline name node_type_name(const snapshot *heap, uint32_t node) {
    uint32_t type = node_type(heap, node);
    return type == ROOTS_TYPE ? node_name(heap, node) : names_get(&heap->type_names, type);
}

#endif
