/* Checks a file's tables, and gives them their meaning: which edges retain, and what type each node
 * has. Both follow Chrome DevTools. */
#include "snapshot.h"

#include "snapshot_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* So that differences of sums fit in an int64_t. */
#define MOST_BYTES (UINT64_C(1) << 62)

static column take(column *numbers) {
    column taken = *numbers;
    *numbers = (column){0};
    return taken;
}

static void check_index(const snapshot_file *file, const char *owner, uint32_t row,
                        const char *what, uint64_t index, size_t count) {
    if (index >= count)
        fail_damaged(file, "%s %" PRIu32 " refers to %s %" PRIu64 ", but there are only %zu", owner,
                     row, what, index, count);
}

/* ---- Nodes ---------------------------------------------------------------------------------- */

static void check_nodes(snapshot *heap, const snapshot_file *file) {
    const column *columns = file->nodes.columns;
    if (heap->node_count == 0) fail_damaged(file, "it has no nodes, not even a root");
    uint64_t bytes = 0, edges = 0;
    column_push(&heap->first_edges, 0);
    for (uint32_t node = 0; node < heap->node_count; node++) {
        check_index(file, "node", node, "type", column_get(&columns[NODE_KIND], node),
                    names_count(&file->nodes.kinds));
        check_index(file, "node", node, "string", column_get(&heap->names, node),
                    names_count(&heap->strings));
        /* A number is below 10^19, so neither sum can wrap before it is caught. */
        bytes += column_get(&heap->sizes, node);
        if (bytes >= MOST_BYTES) fail_damaged(file, "its sizes add up to more than any memory");
        edges += column_get(&columns[NODE_EDGES], node);
        if (edges > file->edges.rows) break;
        column_push(&heap->first_edges, edges);
    }
    if (edges != file->edges.rows)
        fail_damaged(file, "its nodes claim %s than its %" PRIu64 " edges",
                     edges > file->edges.rows ? "more" : "fewer", file->edges.rows);
}

/* ---- Edges ---------------------------------------------------------------------------------- */

typedef enum edge_rule { STRONG, ELEMENT, WEAK, SHORTCUT, INTERNAL } edge_rule;

static edge_rule rule_for(name kind) {
    if (name_is(kind, "element") || name_is(kind, "hidden")) return ELEMENT;
    if (name_is(kind, "weak")) return WEAK;
    if (name_is(kind, "shortcut")) return SHORTCUT;
    return name_is(kind, "internal") ? INTERNAL : STRONG;
}

/* V8 gives a WeakMap's value an edge from the key and one from the table. The key's is what counts.
 */
static bool is_from_weak_table(const snapshot *heap, uint32_t node, name label) {
    if (label.length == 0 || label.text[label.length - 1] != ')') return false;
    char ending[64];
    size_t length = (size_t)snprintf(ending, sizeof ending, "pair in WeakMap (table @%" PRIu64 ")",
                                     column_get(&heap->ids, node));
    return label.length >= length &&
           memcmp(label.text + label.length - length, ending, length) == 0;
}

static unsigned flags_for(const snapshot *heap, uint32_t node, edge_rule rule, uint64_t label) {
    switch (rule) {
    case ELEMENT: return EDGE_RETAINS | EDGE_INDEXED;
    case WEAK: return 0;
    /* A shortcut repeats a longer path, except from the root, where it marks a global object. */
    case SHORTCUT: return node == 0 ? EDGE_RETAINS : 0;
    case INTERNAL:
        return is_from_weak_table(heap, node, names_get(&heap->strings, label)) ? 0 : EDGE_RETAINS;
    default: return EDGE_RETAINS;
    }
}

/* The file gives a target as the place of its first number among the nodes'. */
static void resolve_target(snapshot *heap, const snapshot_file *file, uint32_t edge) {
    uint64_t place = column_get(&heap->targets, edge), target = place / file->nodes.width;
    if (place % file->nodes.width != 0)
        fail_damaged(file, "edge %" PRIu32 " leads into the middle of a node", edge);
    check_index(file, "edge", edge, "node", target, heap->node_count);
    column_set(&heap->targets, edge, target);
}

static void resolve_edges(snapshot *heap, const snapshot_file *file) {
    size_t kind_count = names_count(&file->edges.kinds);
    edge_rule *rules = allocate(kind_count, sizeof *rules);
    for (size_t i = 0; i < kind_count; i++) rules[i] = rule_for(names_get(&file->edges.kinds, i));

    for (uint32_t node = 0, edge = 0; node < heap->node_count; node++) {
        for (uint32_t end = first_edge(heap, node + 1); edge < end; edge++) {
            uint64_t kind = column_get(&file->edges.columns[EDGE_KIND], edge);
            uint64_t label = column_get(&heap->labels, edge);
            check_index(file, "edge", edge, "type", kind, kind_count);
            if (rules[kind] != ELEMENT)
                check_index(file, "edge", edge, "string", label, names_count(&heap->strings));
            column_push(&heap->flags, flags_for(heap, node, rules[kind], label));
            resolve_target(heap, file, edge);
        }
    }
    free(rules);
}

/* ---- Types ---------------------------------------------------------------------------------- */

#define OWN_NAME (SIZE_MAX - 1)
#define OWN_NAME_OR_ROOTS SIZE_MAX

/* The string that names the type of all nodes of this kind, if they do not go by their own. */
static size_t add_kind_name(name_list *strings, name kind) {
    if (name_is(kind, "object") || name_is(kind, "native")) return OWN_NAME;
    if (name_is(kind, "synthetic")) return OWN_NAME_OR_ROOTS;
    if (name_is(kind, "hidden")) kind = name_from("system");
    if (name_is(kind, "code")) kind = name_from("compiled code");
    char text[64];
    (void)snprintf(text, sizeof text, "(%.*s)", kind.length < 60 ? (int)kind.length : 60,
                   kind.text);
    names_add(strings, name_from(text));
    return names_count(strings) - 1;
}

/* One more than the string that names the node's type, or 0 for a node of roots. Node's own C++
 * objects are synthetic too, but have a size. */
static size_t type_key(const snapshot *heap, const snapshot_file *file, const size_t *kind_names,
                       uint32_t node) {
    size_t string = kind_names[column_get(&file->nodes.columns[NODE_KIND], node)];
    if (string == OWN_NAME_OR_ROOTS && column_get(&heap->sizes, node) == 0) return 0;
    return 1 + (string >= OWN_NAME ? column_get(&heap->names, node) : string);
}

static int by_text(const void *a, const void *b, void *strings) {
    return name_compare(names_get(strings, *(const size_t *)a - 1),
                        names_get(strings, *(const size_t *)b - 1));
}

/* Replaces each mark in `types`, which is by key, with a type. Equal strings share one. */
static void number_types(snapshot *heap, uint32_t *types) {
    size_t *keys = allocate(names_count(&heap->strings), sizeof *keys), count = 0;
    for (size_t key = 1; key <= names_count(&heap->strings); key++)
        if (types[key]) keys[count++] = key;
    qsort_r(keys, count, sizeof *keys, by_text, &heap->strings);

    types[0] = ROOTS_TYPE;
    names_add(&heap->type_names, name_from(""));
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || by_text(&keys[i - 1], &keys[i], &heap->strings) != 0)
            names_add(&heap->type_names, names_get(&heap->strings, keys[i] - 1));
        types[keys[i]] = (uint32_t)names_count(&heap->type_names) - 1;
    }
    free(keys);
}

static void assign_types(snapshot *heap, const snapshot_file *file) {
    const name_list *kinds = &file->nodes.kinds;
    size_t *kind_names = allocate(names_count(kinds), sizeof *kind_names);
    for (size_t i = 0; i < names_count(kinds); i++)
        kind_names[i] = add_kind_name(&heap->strings, names_get(kinds, i));

    uint32_t *types = allocate(names_count(&heap->strings) + 1, sizeof *types);
    for (uint32_t node = 0; node < heap->node_count; node++)
        types[type_key(heap, file, kind_names, node)] = true;
    number_types(heap, types);
    for (uint32_t node = 0; node < heap->node_count; node++)
        column_push(&heap->types, types[type_key(heap, file, kind_names, node)]);
    free(types);
    free(kind_names);
}

snapshot snapshot_load(const char *path) {
    snapshot_file file = snapshot_file_read(path);
    snapshot heap = {
        .node_count = (uint32_t)file.nodes.rows,
        .names = take(&file.nodes.columns[NODE_NAME]),
        .ids = take(&file.nodes.columns[NODE_ID]),
        .sizes = take(&file.nodes.columns[NODE_SIZE]),
        .labels = take(&file.edges.columns[EDGE_LABEL]),
        .targets = take(&file.edges.columns[EDGE_TARGET]),
        .strings = file.strings,
    };
    file.strings = (name_list){0};
    check_nodes(&heap, &file);
    resolve_edges(&heap, &file);
    assign_types(&heap, &file);
    snapshot_file_free(&file);
    return heap;
}

void snapshot_free(snapshot *heap) {
    column *columns[] = {&heap->names,       &heap->ids,    &heap->sizes,   &heap->types,
                         &heap->first_edges, &heap->labels, &heap->targets, &heap->flags};
    for (size_t i = 0; i < sizeof columns / sizeof *columns; i++) column_free(columns[i]);
    names_free(&heap->strings);
    names_free(&heap->type_names);
}
