/* The keeper: a thread that looks after a heap while the program leaves it alone.
 *
 * When a large heap has had no pause for a while, the keeper collects it and gives its free memory
 * back. When no thread of the program is attached, it sends the library's other threads away and
 * leaves too, so that they do not keep the process alive. It starts when one of these may come to
 * be needed; if it cannot, nothing else is lost. */
#ifndef TENURE_KEEPER_H
#define TENURE_KEEPER_H

#include "cycle/heap.h"

INTERNAL void keeper_init(tn_heap *heap);

/* Each is given the heap, and waits for the keeper to leave for good. The second also sends away
 * the helpers, and the finalizer thread unless it is stuck. */
INTERNAL void keeper_dismiss(void *heap);
INTERNAL void keeper_dismiss_all(void *heap);

#endif
