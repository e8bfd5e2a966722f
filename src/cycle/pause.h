/* The driver: stops the world, and runs the phases in order.
 *
 *  1. Stop every thread, and flush what it holds.
 *  2. Scavenge, or hand the young generation over untraced.
 *  3. If a full collection is due or asked for: finish the last sweep, make the survivors old,
 * mark, and start a new sweep, which allocation will carry on. If the heap is fragmented, finish
 * that sweep at once, and compact.
 *  4. Make a new budget. If a thread is waiting for memory, serve it now, before other threads can
 *     use what was freed. If that fails, go back to 3; and if that fails too, compact fully.
 *  5. Resume the threads, and tell the listeners. */
#ifndef TENURE_PAUSE_H
#define TENURE_PAUSE_H

#include "cycle/budget.h"

typedef struct pause_request {
    collection_kind kind; /* at least */
    collection_cause cause;
    const allocation *wanted; /* to be left in its thread's `held` */
    size_t new_limit;         /* to be set if the heap then fits; zero for none */
} pause_request;

typedef enum {
    PAUSE_DONE,
    PAUSE_OVERTAKEN, /* another thread collected first, so the allocation may succeed by now */
    PAUSE_FAILED,    /* the allocation or the new limit cannot be had */
} pause_outcome;

/* The caller is running, and holds no lock. */
INTERNAL pause_outcome pause_run(mutator *self, pause_request request);

/* Returns false if the heap does not fit under `limit`, even after a full compaction. */
INTERNAL bool pause_set_limit(mutator *self, size_t limit);

/* Counts one chance to collect under `stress`, and collects at every Nth. */
INTERNAL void pause_under_stress(mutator *self);

#endif
