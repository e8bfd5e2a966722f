/* Collections as scripts: with no helpers, the test itself takes the marker's turns. */
#ifndef TEST_SCRIPT_H
#define TEST_SCRIPT_H

#include "support.h"

#include "cycle/chores.h"
#include "cycle/marking.h"

void open_scripted(tn_options options);
bool is_marked(const void *object);
void start_cycle(void);
void mark_a_little(size_t work);

/* The first stops at the closing pause. The second also clears and sweeps. */
void end_marking(void);
void close_cycle(void);
void finish_sweep(void);

/* Each of the ways in which an object can be found dead. */
typedef enum {
    WAY_COPYING,
    WAY_IN_PLACE,
    WAY_PARALLEL, /* a scavenge with helpers */
    WAY_FULL,
    WAY_COMPACTING,
    WAY_CONCURRENT,
    WAY_DEFRAGMENTING, /* a concurrent cycle that compacts */
    WAYS,
} way;

/* Runs its body once for each, in a new heap with manual finalizers. The body builds a graph that
 * is all reachable, calls `ripen`, drops part of it, and calls `collect`. Nothing moves before
 * `ripen`. */
#define FOR_EACH_WAY for (way each_ = 0; open_for_way(each_); each_++)

bool open_for_way(way chosen);
bool way_is_young(void);
void ripen(void);
void collect(void);

#endif
