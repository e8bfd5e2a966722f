/* The barrier's slow path: each thread's log of stores into old objects.
 *
 * A young value makes its slot remembered. During marking, an old value is shaded, whatever the
 * colour of the object that it went into: testing that would need a fence. The log is emptied when
 * it is full and in every pause, so no entry outlives a change of state. */
#ifndef TENURE_BARRIER_H
#define TENURE_BARRIER_H

#include "threads/mutator.h"

INTERNAL void barrier_flush(mutator *self);

/* The caller has deferred preemption. */
static inline void barrier_log(mutator *self, const void *holder, uintptr_t word) {
    self->store_log[self->logged++] = (logged_store){holder, word};
    if (UNLIKELY(self->logged == STORE_LOG_ENTRIES)) barrier_flush(self);
}

/* The same with no log, for a store that the collector makes into an old object. Returns whether
 * the slot is new to the remembered set. */
INTERNAL bool barrier_apply(world *threads, const void *holder, uintptr_t word);

/* For an object that gains a note which marking may have passed. */
INTERNAL void barrier_shade(space *objects, cell_ref cell);

/* Sets what the threads' barriers watch for. In a pause. */
INTERNAL void barrier_set_marking(world *threads, bool marking);

#endif
