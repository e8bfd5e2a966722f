/* Chores: the work between pauses. Helpers do it if there are any, and otherwise threads do it as
 * they allocate. Each chore comes in steps of some microseconds, so that no pause waits for one. */
#ifndef TENURE_CHORES_H
#define TENURE_CHORES_H

#include "cycle/heap.h"

/* These need the space's lock. */

/* Blocks for a step of a few microseconds. */
enum { SWEEP_STEP = 64 };

/* Clears, and then sweeps, for as long as sweeping `blocks` blocks would take. Takes stock if that
 * ends the sweep. */
INTERNAL void chore_sweep(tn_heap *heap, size_t blocks);

/* Returns a little memory to the system, if that is due. */
INTERNAL void chore_trim(tn_heap *heap);

/* Whether the heap is growing, and a helper could take its page faults for it. */
INTERNAL bool faults_are_coming(const tn_heap *heap);

INTERNAL bool chores_are_waiting(const tn_heap *heap);

/* A helper's next step: a crew_chore. */
INTERNAL bool helper_chore(void *heap, unsigned worker);

/* Starts the helpers, if they are wanted and not yet started. Not in a pause, and with no lock. */
INTERNAL void start_helpers_if_wanted(tn_heap *heap);

/* The helpers have been dismissed, or lost by a fork. They start again when they are next wanted.
 * Needs the space's lock. */
INTERNAL void forget_helpers(tn_heap *heap);

/* There is enough work to pay for helpers. A small heap does without all the same: its pauses are
 * short anyway, and on a busy machine it would only wait for them. Needs the space's lock. */
static inline void want_helpers(tn_heap *heap) {
    if (heap->helpers == HELPERS_UNNEEDED && heap->crew.size &&
        (heap->space.pool.committed > 12 * MIB || heap->options.eager))
        STORE(heap->helpers, HELPERS_WANTED);
}

/* Tells the listeners of what a helper has done since `started`. */
INTERNAL void record_chore(tn_heap *heap, uint64_t started, bool marking);

#endif
