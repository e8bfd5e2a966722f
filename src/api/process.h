/* The process's heaps, which a fork and the unloading of the library must reach. A bare heap is not
 * among them: its driver sees to those. */
#ifndef TENURE_API_PROCESS_H
#define TENURE_API_PROCESS_H

#include "cycle/heap.h"

/* Returns false if there is no memory. */
INTERNAL bool process_add_heap(tn_heap *heap);
INTERNAL void process_remove_heap(tn_heap *heap);

/* Takes a lock that a pause or a fork may be holding while it waits for the caller. */
INTERNAL void lock_giving_way(pthread_mutex_t *lock);

/* Defined in fork.c. Each is given the first heap, with the list's lock held. */
INTERNAL void fork_prepare(tn_heap *first);
INTERNAL void fork_finish(tn_heap *first, bool in_child);

#endif
