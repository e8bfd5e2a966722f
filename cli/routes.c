#include "routes.h"

#include "progress.h"
#include "text.h"

#include <ctype.h>
#include <stdlib.h>

enum { LONGEST_LOOP = 8, FIRST_BUCKETS = 256, NODES_PER_PROGRESS = 1 << 16 };

#define ANY_INDEX UINT64_MAX

/* The last leg of a route. Leg 0 is the root's, and also ends a bucket. */
typedef struct leg {
    uint64_t label;
    uint32_t previous, type;
    uint32_t next_in_bucket;
    route found;
} leg;

/* Each distinct leg once, in the order of the search. */
typedef struct leg_table {
    leg *legs;
    uint32_t *buckets;
    size_t count, capacity; /* of both; a power of two */
} leg_table;

static uint32_t *bucket_of(const leg_table *table, const leg *key) {
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = ((key->label * golden + key->previous) * golden + key->type) * golden;
    return &table->buckets[hash >> 32 & (table->capacity - 1)];
}

static void link_leg(leg_table *table, uint32_t index) {
    uint32_t *bucket = bucket_of(table, &table->legs[index]);
    table->legs[index].next_in_bucket = *bucket;
    *bucket = index;
}

static void grow(leg_table *table) {
    table->capacity = table->capacity ? 2 * table->capacity : FIRST_BUCKETS;
    table->legs = reallocate(table->legs, table->capacity, sizeof *table->legs);
    free(table->buckets);
    table->buckets = allocate(table->capacity, sizeof *table->buckets);
    for (uint32_t i = 1; i < table->count; i++) link_leg(table, i);
}

static uint32_t intern(leg_table *table, leg key) {
    for (uint32_t i = *bucket_of(table, &key); i != 0; i = table->legs[i].next_in_bucket) {
        const leg *known = &table->legs[i];
        if (known->label == key.label && known->previous == key.previous && known->type == key.type)
            return i;
    }
    if (table->count == table->capacity) grow(table);
    uint32_t index = (uint32_t)table->count++;
    table->legs[index] = key;
    link_leg(table, index);
    return index;
}

/* V8 labels the slots of its hash tables with numbers in strings. */
static uint64_t route_label(const snapshot *heap, uint32_t edge) {
    if (edge_has(heap, edge, EDGE_INDEXED)) return ANY_INDEX;
    uint64_t label = column_get(&heap->labels, edge);
    name text = names_get(&heap->strings, label);
    return text.length > 0 && isdigit((unsigned char)text.text[0]) ? ANY_INDEX : label;
}

/* The route that `from` becomes along an edge. Meeting a type again closes a loop. */
static uint32_t extend(leg_table *table, const snapshot *heap, uint32_t from, uint32_t edge) {
    uint32_t target = edge_target(heap, edge), type = node_type(heap, target);
    if (type == ROOTS_TYPE) return intern(table, (leg){.label = target, .previous = from});
    for (uint32_t i = from, back = 0; i != 0 && back < LONGEST_LOOP; back++) {
        if (table->legs[i].type == type) return i;
        i = table->legs[i].previous;
    }
    return intern(table, (leg){.label = route_label(heap, edge), .previous = from, .type = type});
}

/* Breadth first, so that the first object on a route is its nearest. */
static void search(route_map *map, leg_table *table, const snapshot *heap) {
    struct visit {
        uint32_t node, leg;
    } *queue = allocate(heap->node_count, sizeof *queue);
    bool *seen = allocate(heap->node_count, sizeof *seen);
    seen[0] = true;
    for (uint32_t head = 0, tail = 1; head < tail; head++) {
        uint32_t node = queue[head].node, end = first_edge(heap, node + 1);
        route *found = &table->legs[queue[head].leg].found;
        if (found->count++ == 0) found->nearest = node;
        for (uint32_t edge = first_edge(heap, node); edge < end; edge++) {
            uint32_t target = edge_target(heap, edge);
            if (!edge_has(heap, edge, EDGE_RETAINS) || seen[target]) continue;
            seen[target] = true;
            map->parent[target] = node;
            map->edge[target] = edge;
            queue[tail++] = (struct visit){target, extend(table, heap, queue[head].leg, edge)};
        }
        if (head % NODES_PER_PROGRESS == 0) progress_show("Finding paths", head, heap->node_count);
    }
    progress_end();
    free(queue);
    free(seen);
}

static int busiest_first(const void *a, const void *b) {
    const route *x = a, *y = b;
    if (x->count != y->count) return x->count > y->count ? -1 : 1;
    return x->nearest < y->nearest ? -1 : 1;
}

route_map find_routes(const snapshot *heap, uint32_t type) {
    route_map map = {.parent = allocate(heap->node_count, sizeof *map.parent),
                     .edge = allocate(heap->node_count, sizeof *map.edge)};
    leg_table table = {0};
    grow(&table);
    table.legs[table.count++] = (leg){.type = node_type(heap, 0)};
    search(&map, &table, heap);

    map.routes = allocate(table.count, sizeof *map.routes);
    for (size_t i = 0; i < table.count; i++)
        if (table.legs[i].type == type) map.routes[map.route_count++] = table.legs[i].found;
    if (map.route_count > 1)
        qsort(map.routes + 1, map.route_count - 1, sizeof *map.routes, busiest_first);
    free(table.legs);
    free(table.buckets);
    return map;
}

void route_map_free(route_map *map) {
    free(map->parent);
    free(map->edge);
    free(map->routes);
}

static bool are_alike(const snapshot *heap, uint32_t a, uint32_t b) {
    uint32_t type = node_type(heap, edge_target(heap, a));
    return type != ROOTS_TYPE && type == node_type(heap, edge_target(heap, b)) &&
           column_get(&heap->labels, a) == column_get(&heap->labels, b) &&
           edge_has(heap, a, EDGE_INDEXED) == edge_has(heap, b, EDGE_INDEXED);
}

step *trace_path(const snapshot *heap, const route_map *map, uint32_t node, size_t *length) {
    step *steps = NULL;
    size_t count = 0, capacity = 0;
    for (; node != 0; node = map->parent[node]) {
        if (count > 0 && are_alike(heap, steps[count - 1].edge, map->edge[node])) {
            steps[count - 1].repeats++;
            continue;
        }
        steps = reserve(steps, &capacity, count + 1, sizeof *steps);
        steps[count++] = (step){map->edge[node], 1};
    }
    for (size_t i = 0; i < count / 2; i++) {
        step later = steps[i];
        steps[i] = steps[count - 1 - i];
        steps[count - 1 - i] = later;
    }
    *length = count;
    return steps;
}
