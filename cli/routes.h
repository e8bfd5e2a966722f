/* The shortest paths from the root, and the routes that they take.
 *
 * A route is a path's fields and types, without its indexes and its loops. So all the entries of
 * one list, tree or table share a route, and the route with the most objects is where they pile up.
 */
#ifndef TENURE_CLI_ROUTES_H
#define TENURE_CLI_ROUTES_H

#include "snapshot.h"

typedef struct route {
    uint32_t count;   /* of the objects that it leads to */
    uint32_t nearest; /* of them */
} route;

typedef struct route_map {
    uint32_t *parent, *edge; /* by node: the last step of a shortest path */

    /* To the objects of one type: the route to the nearest of all, and then the busiest first. */
    route *routes;
    size_t route_count;
} route_map;

route_map find_routes(const snapshot *heap, uint32_t type);
void route_map_free(route_map *map);

/* `repeats` edges in a row, alike in label and in their targets' type. `edge` is the last. */
typedef struct step {
    uint32_t edge, repeats;
} step;

/* The steps from the root to a node. The caller frees them. */
step *trace_path(const snapshot *heap, const route_map *map, uint32_t node, size_t *length);

#endif
