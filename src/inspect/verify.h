/* The verifier: checks the heap with a trace of its own.
 *
 * It shares no marks, worklist or scanning loop with the collector, so that it does not share the
 * collector's mistakes. Every reference that it can reach must be the start of a live object, and
 * every one from an old object to a young one must be remembered. It also recounts the bytes and
 * blocks that the space keeps totals of. */
#ifndef TENURE_VERIFY_H
#define TENURE_VERIFY_H

#include "threads/mutator.h"

/* The world is stopped and flushed. On a fault, names it and aborts. `when` is for the message. */
INTERNAL void verify_heap(const world *threads, const char *when);

/* The same, when marking is complete: this second, stop-the-world trace must reach no white object.
 */
INTERNAL void verify_marks(const world *threads);

/* Only the recount, for a bare heap, in which no word can be known to be wrong. */
INTERNAL void verify_totals(const world *threads, const char *when);

#endif
