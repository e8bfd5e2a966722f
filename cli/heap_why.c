/* tenure heap --why TYPE: the paths that keep a type's objects alive. */
#include "heap.h"

#include "routes.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>

/* A terminal gets this many steps from each end of a path. */
enum { STEPS_AT_EACH_END = 15 };

static uint32_t find_type(const snapshot *heap, const char *path, const char *typed) {
    name guess = {0};
    size_t nearest = SIZE_MAX;
    for (uint32_t type = ROOTS_TYPE + 1; type < names_count(&heap->type_names); type++)
        if (name_is(names_get(&heap->type_names, type), typed)) return type;
    for (uint32_t type = ROOTS_TYPE + 1; type < names_count(&heap->type_names); type++) {
        name candidate = names_get(&heap->type_names, type);
        size_t distance = name_distance(name_from(typed), candidate);
        if (distance >= nearest) continue;
        nearest = distance;
        guess = candidate;
    }
    if (!guess.text) fail("%s has no objects of type '%s'", path, typed);
    fail("%s has no objects of type '%s'. Did you mean '%.*s'?", path, typed, (int)guess.length,
         guess.text);
}

/* A root is shown by its name, a field as .name, and an element as [index]. */
static void print_step(const snapshot *heap, const route_map *map, step each) {
    uint32_t target = edge_target(heap, each.edge);
    uint64_t label = column_get(&heap->labels, each.edge);
    if (node_type(heap, target) == ROOTS_TYPE) {
        printf("  ");
    } else if (edge_has(heap, each.edge, EDGE_INDEXED)) {
        printf("    [%" PRIu64 "] -> ", label);
    } else {
        printf("    %s", node_type(heap, map->parent[target]) == ROOTS_TYPE ? "" : ".");
        print_name(names_get(&heap->strings, label));
        printf(" -> ");
    }
    print_node(heap, target);
    if (each.repeats > 1) printf("  (%s times)", format_count(each.repeats).text);
    putchar('\n');
}

static void print_route(const snapshot *heap, const route_map *map, size_t index) {
    route found = map->routes[index];
    printf("\n%s %s reached this way%s:\n", format_count(found.count).text,
           found.count == 1 ? "is" : "are", index == 0 ? ", which is the shortest" : "");
    size_t length;
    step *steps = trace_path(heap, map, found.nearest, &length);
    for (size_t i = 0; i < length; i++) {
        if (i == STEPS_AT_EACH_END && length > 2 * STEPS_AT_EACH_END + 1) {
            i = length - STEPS_AT_EACH_END;
            printf("    ... %s more steps, which --json lists\n",
                   format_count((int64_t)i - STEPS_AT_EACH_END).text);
        }
        print_step(heap, map, steps[i]);
    }
    free(steps);
}

static void print_text(const snapshot *heap, const route_map *map, uint32_t type, tally total,
                       view_options options) {
    print_name(names_get(&heap->type_names, type));
    if (total.count == 0) {
        puts(": nothing keeps these objects alive.");
        return;
    }
    printf(": %s object%s, retaining %s.\n", format_count(total.count).text, plural(total.count),
           format_size((double)total.retained).text);
    for (size_t i = 0; i < rows_shown(map->route_count, options); i++) print_route(heap, map, i);
    if (map->route_count > options.top) putchar('\n');
    print_rows_left(map->route_count, options, "path");
}

static void print_json_route(const snapshot *heap, const route_map *map, route found) {
    printf("\"count\":%" PRIu32 ",\"steps\":[", found.count);
    size_t length;
    step *steps = trace_path(heap, map, found.nearest, &length);
    for (size_t i = 0; i < length; i++) {
        uint64_t label = column_get(&heap->labels, steps[i].edge);
        start_json_row(i);
        if (edge_has(heap, steps[i].edge, EDGE_INDEXED))
            printf("\"edge\":%" PRIu64, label);
        else
            print_json_name("edge", names_get(&heap->strings, label));
        printf(",\"repeats\":%" PRIu32 ",", steps[i].repeats);
        print_json_node(heap, edge_target(heap, steps[i].edge));
        putchar('}');
    }
    printf("]}");
    free(steps);
}

static void print_json(const snapshot *heap, const route_map *map, uint32_t type, tally total,
                       view_options options) {
    putchar('{');
    print_json_name("type", names_get(&heap->type_names, type));
    putchar(',');
    print_json_tally(total);
    printf(",\"paths\":[");
    for (size_t i = 0; i < rows_shown(map->route_count, options); i++) {
        start_json_row(i);
        print_json_route(heap, map, map->routes[i]);
    }
    puts("]}");
}

void show_why(const char *path, const char *type_name, view_options options) {
    snapshot heap = snapshot_load(path);
    uint32_t type = find_type(&heap, path, type_name);
    census counts = take_census(&heap);
    tally total = counts.types[type];
    census_free(&counts);

    route_map map = find_routes(&heap, type);
    (options.json ? print_json : print_text)(&heap, &map, type, total, options);
    route_map_free(&map);
    snapshot_free(&heap);
}
