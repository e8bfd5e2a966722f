/* The format has all the nodes, each with its count of edges, then all the edges, then the strings.
 * So the objects are gone through once for each part, and all that is kept of one is its count. */
#include "inspect/snapshot.h"

#include <stdio.h>

enum { NODE_STRING = 2, NODE_OBJECT = 3, NODE_SYNTHETIC = 9, NODE_FIELDS = 7 };
enum { EDGE_ELEMENT = 1, EDGE_PROPERTY = 2, EDGE_WEAK = 6 };

/* The first node and `(GC roots)`, which the kinds of root follow. */
enum { TOP_NODES = 2, MOST_CONTENTS = 256, CACHED_NAMES = 256 };

static const char snapshot_header[] =
    "{\"snapshot\":{\"meta\":{"
    "\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\",\"trace_node_id\","
    "\"detachedness\"],"
    "\"node_types\":[[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\",\"regexp\","
    "\"number\",\"native\",\"synthetic\",\"concatenated string\",\"sliced "
    "string\",\"symbol\",\"bigint\",\"object "
    "shape\"],\"string\",\"number\",\"number\",\"number\",\"number\",\"number\"],"
    "\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"
    "\"edge_types\":[[\"context\",\"element\",\"property\",\"internal\",\"hidden\",\"shortcut\","
    "\"weak\"],\"string_or_number\",\"node\"],"
    "\"trace_function_info_fields\":[\"function_id\",\"name\",\"script_name\",\"script_id\","
    "\"line\",\"column\"],"
    "\"trace_node_fields\":[\"id\",\"function_info_index\",\"count\",\"size\",\"children\"],"
    "\"sample_fields\":[\"timestamp_us\",\"last_assigned_id\"],"
    "\"location_fields\":[\"object_index\",\"script_id\",\"line\",\"column\"]},\"node_count\":";

typedef struct snapshot {
    walker walker;
    census census;
    output *to;
    const tn_names *names;
    bool contents, starved;

    /* Objects' contents are the first strings, so that they need not be kept. */
    catalog strings, kinds;
    size_t content_count, contents_written;
    struct {
        const char *letters;
        uint32_t number;
    } cached[CACHED_NAMES];

    growing edge_counts; /* for each kind of root, and then for each object */
    size_t nodes, edges;
    cell_ref holder;
    uint32_t left; /* of the holder's edges */
} snapshot;

/* ---- Names ---- */

static size_t string_for(snapshot *self, const char *letters) {
    uint32_t number = catalog_add(&self->strings, letters, strlen(letters));
    self->starved |= number == NOT_CATALOGED;
    return self->content_count + number;
}

/* For a text that does not change. */
static size_t fixed_string_for(snapshot *self, const char *letters) {
    size_t at = (uintptr_t)letters * UINT64_C(0x9e3779b97f4a7c15) >> 56;
    if (self->cached[at].letters != letters) {
        self->cached[at].letters = letters;
        self->cached[at].number = (uint32_t)(string_for(self, letters) - self->content_count);
    }
    return self->content_count + self->cached[at].number;
}

static bool shows_contents(const snapshot *self, cell_ref cell) {
    return self->contents && type_is_leaf(cell.block->type);
}

static size_t object_name(snapshot *self, cell_ref cell) {
    if (shows_contents(self, cell)) return self->contents_written++;
    const type *of = cell.block->type;
    const char *name = self->names->object
                           ? self->names->object(cell_start(cell), &of->info, self->names->data)
                           : NULL;
    return name ? string_for(self, name) : fixed_string_for(self, of->name);
}

static const field *field_at(const type *of, size_t offset) {
    for (const field *each = of->fields; each != fields_end(of); each++) {
        size_t distance = offset - each->offset;
        if (!distance || (offset > each->offset && each->count != 1 &&
                          distance % each->stride == 0 && distance / each->stride < each->count))
            return each;
    }
    return NULL;
}

/* ---- Nodes ---- */

static void put_node(snapshot *self, unsigned kind, size_t name, size_t size, size_t edges) {
    output_number(self->to, self->nodes ? ',' : '[', kind);
    output_number(self->to, ',', name);
    output_number(self->to, ',', 2 * self->nodes++ + 1);
    output_number(self->to, ',', size);
    output_number(self->to, ',', edges);
    output_text(self->to, ",0,0\n");
    self->edges += edges;
}

static void count_edge(walker *base, cell_ref target, const void *slot, bool weak) {
    (void)slot, (void)weak;
    snapshot *self = (snapshot *)base;
    self->left += census_has(&self->census, target);
}

static uint32_t *edge_count_of(const snapshot *self, size_t node) {
    return &GROWING(uint32_t, self->edge_counts)[node - TOP_NODES];
}

static void put_object(void *context, cell_ref cell) {
    snapshot *self = context;
    self->left = 0;
    walk_references(&self->walker, cell);
    *edge_count_of(self, self->nodes) = self->left;
    put_node(self, shows_contents(self, cell) ? NODE_STRING : NODE_OBJECT, object_name(self, cell),
             cell.block->cell_size, self->left);
}

#define FOR_EACH_ROOT(each, self)                                                    \
    for (const counted_root *each = GROWING(counted_root, (self)->census.roots),     \
                            *end_ = each + (self)->census.roots.used / sizeof *each; \
         each != end_; each++)

static uint32_t kind_of_root(snapshot *self, const counted_root *root) {
    uint32_t kind = catalog_add(&self->kinds, root->kind, strlen(root->kind));
    self->starved |= kind == NOT_CATALOGED;
    return kind;
}

static void put_nodes(snapshot *self) {
    put_node(self, NODE_SYNTHETIC, string_for(self, ""), 0, 1);
    put_node(self, NODE_SYNTHETIC, string_for(self, "(GC roots)"), 0, self->kinds.count);
    FOR_EACH_ROOT (each, self) ++*edge_count_of(self, TOP_NODES + kind_of_root(self, each));
    for (uint32_t kind = 0; kind < self->kinds.count; kind++) {
        size_t length;
        const char *letters = catalog_get(&self->kinds, kind, &length);
        char name[256];
        (void)snprintf(name, sizeof name, "(%.*s)", (int)min_size(length, 250), letters);
        put_node(self, NODE_SYNTHETIC, string_for(self, name), 0,
                 *edge_count_of(self, self->nodes));
    }
    self->walker.take = count_edge;
    census_for_each(&self->census, put_object, self);
}

/* ---- Edges ---- */

static void put_edge(snapshot *self, unsigned kind, size_t name, size_t node) {
    output_number(self->to, ',', kind);
    output_number(self->to, ',', name);
    output_number(self->to, ',', node * NODE_FIELDS);
    output_text(self->to, "\n");
}

static size_t node_of(const snapshot *self, cell_ref cell) {
    return TOP_NODES + self->kinds.count + census_rank(&self->census, cell);
}

/* Under a trace callback, `slot` is the object itself. */
static void put_reference(walker *base, cell_ref target, const void *slot, bool weak) {
    snapshot *self = (snapshot *)base;
    if (!self->left || !census_has(&self->census, target)) return;
    self->left--;
    const char *object = cell_start(self->holder);
    const type *of = self->holder.block->type;
    size_t offset = (size_t)((const char *)slot - object);
    const field *in = of->trace && !offset ? NULL : field_at(of, offset);
    const char *given = in && self->names->field
                            ? self->names->field(object, &of->info, offset, self->names->data)
                            : NULL;
    if (!given && !weak && in && in->count == TO_THE_END && !strchr(in->name + in->index_at, '.')) {
        put_edge(self, EDGE_ELEMENT, (offset - in->offset) / in->stride, node_of(self, target));
        return;
    }
    size_t name = given ? string_for(self, given)
                        : fixed_string_for(self, in            ? in->name
                                                 : base->label ? base->label
                                                               : "(traced)");
    put_edge(self, weak ? EDGE_WEAK : EDGE_PROPERTY, name, node_of(self, target));
}

/* A thread in a system call may have changed the object since its edges were counted. */
static void put_references(void *context, cell_ref cell) {
    snapshot *self = context;
    self->holder = cell;
    self->left = *edge_count_of(self, self->nodes++);
    if (self->left) walk_references(&self->walker, cell);
    for (; self->left; self->left--)
        put_edge(self, EDGE_WEAK, fixed_string_for(self, "(changed)"), self->nodes - 1);
}

static void put_edges(snapshot *self) {
    output_format(self->to, "[%d,1,%d\n", EDGE_ELEMENT, NODE_FIELDS);
    for (uint32_t kind = 0; kind < self->kinds.count; kind++)
        put_edge(self, EDGE_ELEMENT, 1 + kind, TOP_NODES + kind);
    for (uint32_t kind = 0; kind < self->kinds.count; kind++) {
        FOR_EACH_ROOT (each, self) {
            if (kind_of_root(self, each) == kind)
                put_edge(self, EDGE_PROPERTY, fixed_string_for(self, each->name),
                         node_of(self, each->target));
        }
    }
    self->nodes = TOP_NODES + self->kinds.count;
    self->walker.take = put_reference;
    census_for_each(&self->census, put_references, self);
}

/* ---- Strings ---- */

static void count_contents(void *context, cell_ref cell) {
    snapshot *self = context;
    self->content_count += shows_contents(self, cell);
}

static void put_contents(void *context, cell_ref cell) {
    snapshot *self = context;
    if (!shows_contents(self, cell)) return;
    const char *bytes = cell_start(cell);
    size_t count = min_size(cell.block->extent, MOST_CONTENTS);
    while (count && !bytes[count - 1]) count--;
    output_string(self->to, bytes, count);
    output_text(self->to, ",\n");
}

static void put_strings(snapshot *self) {
    if (self->contents) census_for_each(&self->census, put_contents, self);
    for (uint32_t i = 0; i < self->strings.count; i++) {
        size_t length;
        const char *letters = catalog_get(&self->strings, i, &length);
        output_string(self->to, letters, length);
        output_text(self->to, i + 1 < self->strings.count ? ",\n" : "");
    }
}

/* ---- The whole ---- */

static bool put_snapshot(snapshot *self) {
    FOR_EACH_ROOT (each, self) kind_of_root(self, each);
    if (self->starved || !growing_add(&self->edge_counts,
                                      (self->kinds.count + self->census.count) * sizeof(uint32_t)))
        return false;
    if (self->contents) census_for_each(&self->census, count_contents, self);

    char counts[64];
    output_text(self->to, snapshot_header);
    output_format(self->to, "%*s,\"trace_function_count\":0},\n\"nodes\":", (int)sizeof counts, "");
    put_nodes(self);
    (void)snprintf(counts, sizeof counts, "%zu,\"edge_count\":%zu", self->nodes, self->edges);
    output_patch(self->to, strlen(snapshot_header), counts);
    output_text(self->to, "],\n\"edges\":");
    put_edges(self);
    output_text(self->to, "],\n\"trace_function_infos\":[],\n\"trace_tree\":[],\n\"samples\":[],"
                          "\n\"locations\":[],\n\"strings\":[");
    put_strings(self);
    output_text(self->to, "]}\n");
    return !self->starved;
}

bool snapshot_write(const world *threads, output *to, const tn_names *names, bool contents) {
    snapshot self = {
        .walker.space = threads->space, .to = to, .names = names, .contents = contents};
    bool whole = census_take(&self.census, threads) && put_snapshot(&self);
    census_free(&self.census);
    catalog_free(&self.strings);
    catalog_free(&self.kinds);
    growing_free(&self.edge_counts);
    return whole;
}
