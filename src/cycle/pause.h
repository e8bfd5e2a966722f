/* The driver: stops the world, and runs the phases in order.
 *
 *  1. Call the helpers off their chores, stop every thread, and flush what it holds.
 *  2. Scavenge; or hand the young generation over untraced, if nearly all of it survives or there
 *     is no time to trace it.
 *  3. If a marking cycle is due, start one: choose candidates for compaction, turn the barrier on,
 *     and shade the roots. Helpers and allocating threads mark while the program runs (marking.c).
 *  4. If they have run dry, try to close the cycle: mark what is grey, shade from the survivors and
 *     the roots, and mark what that adds. If time runs out first, the program resumes and marking
 *     goes on. Otherwise compact the candidates, and begin the clearing of weak slots and the
 *     sweep, which are chores (chores.c).
 *  5. Make a new budget, resume the threads, and tell the listeners.
 *
 * A full collection that is asked for, or is the last resort of an allocation, does 3 and 4 with no
 * deadline (full.c). */
#ifndef TENURE_PAUSE_H
#define TENURE_PAUSE_H

#include "cycle/budget.h"

typedef enum {
    COLLECT_YOUNG,   /* and whatever marking is due */
    COLLECT_MARKING, /* the same, and a cycle is due */
    COLLECT_FULL,
    COLLECT_PACK, /* a full collection and a full compaction */
} collection_kind;

typedef struct pause_request {
    collection_kind kind;
    collection_cause cause;
    const allocation *wanted; /* a full collection leaves it in its thread's `held` */
    bool starved;             /* there was no memory for it, well before the budget was spent */
    uint64_t goal;            /* if it is not zero, and less than the heap's */
    bool then_disable, clears_soft;
    bool empties_blocks; /* a cycle that it starts is to compact, though eden has room */
    size_t new_limit;    /* to be set if the heap then fits; zero for none */
} pause_request;

typedef enum {
    PAUSE_DONE,
    PAUSE_OVERTAKEN, /* another thread collected first, so the allocation may succeed by now; or
                        collection is disabled */
    PAUSE_SERVED,
    PAUSE_FAILED, /* the allocation or the new limit cannot be had */
} pause_outcome;

/* The caller is running, and holds no lock. */
INTERNAL pause_outcome pause_run(mutator *self, pause_request request);

/* With no lock. */
INTERNAL bool collection_is_half_due(tn_heap *heap, collection_kind kind);

/* Counts the time since `started` as a pause of this thread alone. With no lock. */
INTERNAL void record_assist(tn_heap *heap, uint64_t started);

/* Counts one chance to collect under `stress`, and collects at every Nth. */
INTERNAL void pause_under_stress(mutator *self);

/* A pause in progress, for the files that make up the driver. */
typedef struct pause_state {
    tn_heap *heap;
    pause_request request;
    uint64_t pauses_before;
    uint64_t goal;
    uint64_t began;    /* as far as deadlines go */
    uint64_t deadline; /* for work that can wait */
    size_t granted;    /* in the period that is ending */
    double soft_share; /* of the soft references, that a last resort gives up; zero leaves it to the
                          policy */
    stray_search strays;
    collection_event event;
    pause_outcome outcome;
} pause_state;

#endif
