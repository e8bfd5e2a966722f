#include "census.h"

#include "text.h"

#include <stdlib.h>

static void count_node(tally *total, const snapshot *heap, uint32_t node, int sign) {
    total->count += sign * (node_type(heap, node) != ROOTS_TYPE);
    total->size += sign * (int64_t)column_get(&heap->sizes, node);
}

static void count_objects(census *counts, const snapshot *heap) {
    const dominator_tree *tree = &counts->tree;
    for (uint32_t node = 0; node < heap->node_count; node++)
        count_node(&counts->unreachable, heap, node, 1);
    for (uint32_t v = tree->last; v >= ROOT_VERTEX; v--) {
        uint32_t node = tree->node[v];
        count_node(&counts->unreachable, heap, node, -1);
        count_node(&counts->reachable, heap, node, 1);
        count_node(&counts->types[node_type(heap, node)], heap, node, 1);
        counts->retained[v] += (int64_t)column_get(&heap->sizes, node);
        counts->retained[tree->dominator[v]] += counts->retained[v];
    }
}

/* Walks the tree, and credits a type with each of its objects that has none of them above it. */
static void credit_types(census *counts, const snapshot *heap) {
    const dominator_tree *tree = &counts->tree;
    uint32_t *child = allocate((size_t)tree->last + 1, sizeof *child);
    uint32_t *sibling = allocate((size_t)tree->last + 1, sizeof *sibling);
    uint32_t *above = allocate(names_count(&heap->type_names), sizeof *above);
    for (uint32_t v = tree->last; v >= ROOT_VERTEX; v--) {
        sibling[v] = child[tree->dominator[v]];
        child[tree->dominator[v]] = v;
    }
    for (uint32_t v = 0; v != 0 || child[v] != 0;) {
        uint32_t next = child[v];
        if (next == 0) {
            above[node_type(heap, tree->node[v])]--;
            v = tree->dominator[v];
            continue;
        }
        child[v] = sibling[next];
        v = next;
        uint32_t type = node_type(heap, tree->node[v]);
        if (above[type]++ == 0) counts->types[type].retained += counts->retained[v];
    }
    free(child);
    free(sibling);
    free(above);
}

census take_census(const snapshot *heap) {
    census counts = {.tree = find_dominators(heap)};
    counts.retained = allocate((size_t)counts.tree.last + 1, sizeof *counts.retained);
    counts.types = allocate(names_count(&heap->type_names), sizeof *counts.types);
    count_objects(&counts, heap);
    credit_types(&counts, heap);
    return counts;
}

void census_free(census *counts) {
    dominator_tree_free(&counts->tree);
    free(counts->retained);
    free(counts->types);
}
