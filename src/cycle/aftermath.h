/* What the program's threads do about the dead, after a collection: run destructors, and wait for
 * the finalizer thread. The caller is running, and holds no lock. */
#ifndef TENURE_AFTERMATH_H
#define TENURE_AFTERMATH_H

#include "cycle/heap.h"

static inline bool destructors_are_waiting(const tn_heap *heap) {
    return !pile_is_empty(&heap->space.remains);
}

/* Runs destructors until there are none, or the deadline has passed. `self` is NULL for a thread
 * that is not attached. A safepoint. */
INTERNAL void run_destructors(tn_heap *heap, mutator *self, uint64_t deadline);

/* The same for a part of the pause goal, which counts as a pause. */
INTERNAL void destroy_for_a_slice(mutator *self);

/* Ends the sweep, a few blocks at a time, and runs the destructors that it finds. A safepoint. */
INTERNAL void finish_sweep_and_destroy(mutator *self);

/* Waits for those that other threads have taken. Safepoint. */
INTERNAL void await_destructors(mutator *self);

/* Returns an object that the collector is about to hand to the program, once that is safe: see
 * collect/clear.h. No safepoint, though the thread may stop as if it had been preempted. */
INTERNAL void *once_cleared(mutator *self, void *object);

/* Sleeps in a safe region, as os_wait does. */
INTERNAL void wait_safely(mutator *self, uint32_t *word, uint32_t seen, uint64_t nanoseconds);

/* Whether the finalizer thread has work that this thread could wait for. */
INTERNAL bool finalizers_are_working(const mutator *self);

/* Waits until the finalizer thread has retired what is ready now, or has finished none for
 * `patience`, as when it needs a lock that this thread holds. A safepoint. */
INTERNAL void await_finalizers(mutator *self, uint64_t patience);

#endif
