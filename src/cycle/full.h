/* Full collections that stop the program throughout: those asked for, and the last resort. */
#ifndef TENURE_FULL_H
#define TENURE_FULL_H

#include "cycle/pause.h"

/* Follows the young collection. For an allocation, it goes from finishing the cycle under way, to a
 * new one, to a full compaction, until the thread is served; that happens inside the pause, before
 * other threads can use what was freed. Sets the pause's outcome. */
INTERNAL void collect_fully(pause_state *now);

/* Returns false if the heap does not fit under `limit`. Needs the space's lock. */
INTERNAL bool adopt_limit(tn_heap *heap, size_t limit);

#endif
