/* Lengauer and Tarjan's algorithm with path compression: O(edges * log nodes) on any graph, which
 * semi-NCA is not. Nothing recurses, since a list is as deep as it is long. */
#include "dominators.h"

#include "progress.h"
#include "text.h"

#include <stdlib.h>

enum { STEPS_PER_PROGRESS = 1 << 16 };

/* The arrays are by vertex. */
typedef struct solver {
    const snapshot *heap;
    dominator_tree tree;
    uint32_t *ancestor; /* the parent in the search, until compression moves it up */
    uint32_t *semi;     /* the semidominator, or the best candidate so far */
    uint32_t *best;     /* the vertex of least `semi` from this one up to, but not, its ancestor */

    /* The later vertices that lead to v are sources[first_source[v]] up to v + 1's first. */
    uint32_t *first_source, *sources;
} solver;

static uint32_t *new_vertex_array(uint32_t last) {
    return allocate((size_t)last + 2, sizeof(uint32_t));
}

static void show_progress(const char *activity, uint32_t done, uint32_t total) {
    if (done % STEPS_PER_PROGRESS == 0) progress_show(activity, done, total);
}

/* Numbers the vertices, and returns the vertex of each node. */
static uint32_t *search(solver *work) {
    const snapshot *heap = work->heap;
    uint32_t *vertex_of = new_vertex_array(heap->node_count);
    uint32_t *next_edge = new_vertex_array(heap->node_count);
    uint32_t last = ROOT_VERTEX;
    vertex_of[0] = ROOT_VERTEX;
    for (uint32_t v = ROOT_VERTEX; v != 0;) {
        if (next_edge[v] == first_edge(heap, work->tree.node[v] + 1)) {
            v = work->ancestor[v];
            continue;
        }
        uint32_t edge = next_edge[v]++, target = edge_target(heap, edge);
        if (!edge_has(heap, edge, EDGE_RETAINS) || vertex_of[target]) continue;
        vertex_of[target] = ++last;
        work->tree.node[last] = target;
        work->ancestor[last] = work->semi[last] = v;
        next_edge[last] = first_edge(heap, target);
        v = last;
        show_progress("Following references", last, heap->node_count);
    }
    work->tree.last = last;
    free(next_edge);
    return vertex_of;
}

/* An edge from an earlier vertex is itself a candidate for `semi`, so only the others are listed.
 * The first pass counts them, and the second fills each list from its end. */
static void reverse_edges(solver *work, const uint32_t *vertex_of, bool counting) {
    const snapshot *heap = work->heap;
    for (uint32_t v = ROOT_VERTEX; v <= work->tree.last; v++) {
        uint32_t node = work->tree.node[v], end = first_edge(heap, node + 1);
        for (uint32_t edge = first_edge(heap, node); edge < end; edge++) {
            if (!edge_has(heap, edge, EDGE_RETAINS)) continue;
            uint32_t w = vertex_of[edge_target(heap, edge)];
            if (v <= w)
                work->semi[w] = v < work->semi[w] ? v : work->semi[w];
            else if (counting)
                work->first_source[w]++;
            else
                work->sources[--work->first_source[w]] = v;
        }
        show_progress(counting ? "Counting referrers" : "Listing referrers", v, work->tree.last);
    }
}

static void list_sources(solver *work, const uint32_t *vertex_of) {
    uint32_t last = work->tree.last;
    work->first_source = new_vertex_array(last);
    reverse_edges(work, vertex_of, true);
    for (size_t v = 0; v <= last; v++) work->first_source[v + 1] += work->first_source[v];
    work->sources = allocate(work->first_source[last], sizeof *work->sources);
    reverse_edges(work, vertex_of, false);
}

/* The vertex of least `semi` among v and its ancestors after `current`. The way up is remembered by
 * reversing its links, and the way down points them all at the top. */
static uint32_t evaluate(solver *work, uint32_t v, uint32_t current) {
    uint32_t *ancestor = work->ancestor, *best = work->best, below = 0;
    while (ancestor[v] > current) {
        uint32_t above = ancestor[v];
        ancestor[v] = below;
        below = v;
        v = above;
    }
    while (below != 0) {
        uint32_t next = ancestor[below];
        ancestor[below] = ancestor[v];
        if (work->semi[best[v]] < work->semi[best[below]]) best[below] = best[v];
        v = below;
        below = next;
    }
    return best[v];
}

/* A vertex's entry in `link` serves three ends in turn: the head of the list of vertices whose
 * semidominator it is; its place in such a list; and its dominator, or a vertex with the same. */
static void solve(solver *work) {
    uint32_t *link = work->tree.dominator, *semi = work->semi, last = work->tree.last;
    for (uint32_t w = last; w >= ROOT_VERTEX; w--) {
        for (uint32_t v = link[w], next; v != 0; v = next) {
            next = link[v];
            uint32_t u = evaluate(work, v, w);
            link[v] = semi[u] < semi[v] ? u : w;
        }
        for (uint32_t i = work->first_source[w]; i < work->first_source[w + 1]; i++) {
            uint32_t u = evaluate(work, work->sources[i], w);
            if (semi[u] < semi[w]) semi[w] = semi[u];
        }
        work->best[w] = w;
        link[w] = link[semi[w]];
        link[semi[w]] = w;
        show_progress("Finding dominators", last - w, last);
    }
    link[ROOT_VERTEX] = 0;
    for (uint32_t w = ROOT_VERTEX + 1; w <= last; w++)
        if (link[w] != semi[w]) link[w] = link[link[w]];
}

dominator_tree find_dominators(const snapshot *heap) {
    solver work = {.heap = heap,
                   .tree.node = new_vertex_array(heap->node_count),
                   .ancestor = new_vertex_array(heap->node_count),
                   .semi = new_vertex_array(heap->node_count)};
    uint32_t *vertex_of = search(&work);
    list_sources(&work, vertex_of);
    free(vertex_of);

    work.best = new_vertex_array(work.tree.last);
    work.tree.dominator = new_vertex_array(work.tree.last);
    solve(&work);
    free(work.ancestor);
    free(work.semi);
    free(work.best);
    free(work.first_source);
    free(work.sources);
    progress_end();
    return work.tree;
}

void dominator_tree_free(dominator_tree *tree) {
    free(tree->node);
    free(tree->dominator);
}
