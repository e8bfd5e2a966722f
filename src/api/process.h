/* The process's heaps, which a fork and the unloading of the library must reach. A bare heap is not
 * among them: its driver sees to those. */
#ifndef TENURE_API_PROCESS_H
#define TENURE_API_PROCESS_H

#include "cycle/heap.h"

typedef struct heap_list {
    pthread_mutex_t lock;
    tn_heap *first;
} heap_list;

INTERNAL heap_list *process_heaps(void);

#define FOR_EACH_HEAP(heap) for (tn_heap *heap = process_heaps()->first; heap; heap = heap->next)

/* Returns false if there is no memory. */
INTERNAL bool process_add_heap(tn_heap *heap);
INTERNAL void process_remove_heap(tn_heap *heap);

/* Takes a lock that a pause or a fork may be holding while it waits for the caller. */
INTERNAL void lock_giving_way(pthread_mutex_t *lock);

/* Not inside the library or an update, or on a stack that is not known, as a signal handler may be.
 */
INTERNAL bool may_wait_for_pauses(void);

/* Defined in fork.c. Returns false if there is no memory. Needs the list's lock. */
INTERNAL bool watch_forks(void);

#endif
