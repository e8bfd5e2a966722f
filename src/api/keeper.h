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

/* Waits for it to leave for good. */
INTERNAL void keeper_dismiss(tn_heap *heap);

/* At exit, when the program's callbacks may cease to be safe: it begins nothing more. Valgrind
 * would report a thread that is left, and ThreadSanitizer one that was not joined. */
INTERNAL void keeper_stand_down(tn_heap *heap, bool may_wait);

#endif
