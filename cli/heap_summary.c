/* tenure heap SNAPSHOT: the types and the objects that retain the most. */
#include "heap.h"

#include "text.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct ranked {
    int64_t retained;
    uint32_t index; /* of a type or a node */
} ranked;

/* The largest `top` of all that were offered. It sorts and trims itself when it has twice that. */
typedef struct ranking {
    ranked *rows;
    size_t top, count, capacity, offered;
} ranking;

static int largest_first(const void *a, const void *b) {
    const ranked *x = a, *y = b;
    if (x->retained != y->retained) return x->retained > y->retained ? -1 : 1;
    return x->index < y->index ? -1 : 1;
}

static void trim(ranking *list) {
    if (list->count > 0) qsort(list->rows, list->count, sizeof *list->rows, largest_first);
    if (list->count > list->top) list->count = list->top;
}

static void offer(ranking *list, ranked row) {
    bool was_trimmed = list->offered++ > list->count;
    if (was_trimmed && largest_first(&row, &list->rows[list->top - 1]) > 0) return;
    list->rows = reserve(list->rows, &list->capacity, list->count + 1, sizeof row);
    list->rows[list->count++] = row;
    if (list->count / 2 >= list->top) trim(list);
}

static ranking rank_types(const snapshot *heap, const census *counts, view_options options) {
    ranking list = {.top = options.top};
    for (uint32_t type = ROOTS_TYPE + 1; type < names_count(&heap->type_names); type++)
        if (counts->types[type].count) offer(&list, (ranked){counts->types[type].retained, type});
    trim(&list);
    return list;
}

/* The head of a list or tree stands for the rest, which would otherwise fill the table. */
static ranking rank_objects(const snapshot *heap, const census *counts, view_options options) {
    const dominator_tree *tree = &counts->tree;
    ranking list = {.top = options.top};
    for (uint32_t v = ROOT_VERTEX; v <= tree->last; v++) {
        uint32_t node = tree->node[v], type = node_type(heap, node);
        bool inner = v != ROOT_VERTEX && type == node_type(heap, tree->node[tree->dominator[v]]);
        if (type != ROOTS_TYPE && (options.all || !inner))
            offer(&list, (ranked){counts->retained[v], node});
    }
    trim(&list);
    return list;
}

static void print_sizes(const census *counts, int64_t retained, int64_t size) {
    double total = (double)counts->reachable.size;
    printf("%10s %5.1f%% %10s", format_size((double)retained).text,
           total > 0 ? 100 * (double)retained / total : 0, format_size((double)size).text);
}

static void print_text(const snapshot *heap, const census *counts, const ranking *types,
                       const ranking *objects, view_options options) {
    tally live = counts->reachable, dead = counts->unreachable;
    printf("%s in %s object%s", format_size((double)live.size).text, format_count(live.count).text,
           plural(live.count));
    if (dead.count)
        printf(", and %s in %s that nothing keeps alive", format_size((double)dead.size).text,
               format_count(dead.count).text);
    puts(".");
    if (live.count == 0) return;

    printf("\n%10s %6s %10s %11s  %s\n", "Retained", "Share", "Own size", "Count", "Type");
    for (size_t i = 0; i < types->count; i++) {
        tally total = counts->types[types->rows[i].index];
        print_sizes(counts, total.retained, total.size);
        printf(" %11s  ", format_count(total.count).text);
        print_name(names_get(&heap->type_names, types->rows[i].index));
        putchar('\n');
    }
    print_rows_left(types->offered, options, "type");

    printf("\n%10s %6s %10s  %s\n", "Retained", "Share", "Own size", "Object");
    for (size_t i = 0; i < objects->count; i++) {
        ranked row = objects->rows[i];
        print_sizes(counts, row.retained, (int64_t)column_get(&heap->sizes, row.index));
        printf("  ");
        print_node(heap, row.index);
        putchar('\n');
    }
}

static void print_json(const snapshot *heap, const census *counts, const ranking *types,
                       const ranking *objects) {
    printf("{\"count\":%" PRId64 ",\"size\":%" PRId64 ",\"unreachable\":{\"count\":%" PRId64
           ",\"size\":%" PRId64 "},\n\"types\":[",
           counts->reachable.count, counts->reachable.size, counts->unreachable.count,
           counts->unreachable.size);
    for (size_t i = 0; i < types->count; i++) {
        start_json_row(i);
        print_json_name("type", names_get(&heap->type_names, types->rows[i].index));
        putchar(',');
        print_json_tally(counts->types[types->rows[i].index]);
        putchar('}');
    }
    printf("],\n\"objects\":[");
    for (size_t i = 0; i < objects->count; i++) {
        ranked row = objects->rows[i];
        start_json_row(i);
        print_json_node(heap, row.index);
        printf(",\"size\":%" PRIu64 ",\"retained\":%" PRId64 "}",
               column_get(&heap->sizes, row.index), row.retained);
    }
    puts("]}");
}

void show_summary(const char *path, view_options options) {
    snapshot heap = snapshot_load(path);
    census counts = take_census(&heap);
    ranking types = rank_types(&heap, &counts, options);
    ranking objects = rank_objects(&heap, &counts, options);
    if (options.json)
        print_json(&heap, &counts, &types, &objects);
    else
        print_text(&heap, &counts, &types, &objects, options);
    free(types.rows);
    free(objects.rows);
    census_free(&counts);
    snapshot_free(&heap);
}
