/* Collection that allocation does not drive: in the program's idle time, and for memory outside the
 * heap. The caller is running, and holds no lock. These are safepoints. */
#ifndef TENURE_IDLE_H
#define TENURE_IDLE_H

#include "cycle/heap.h"

/* Does what is due or half due, as far as it fits. Returns whether there is more. */
INTERNAL bool collect_until(mutator *self, uint64_t deadline);

/* For the library's own thread, when the program has gone quiet: collects and compacts, within the
 * pause goal, and gives all free memory back. It runs no destructor, and stops early if the program
 * wakes, or `*called_off` is set. */
INTERNAL void release_idle_memory(mutator *self, const bool *called_off);

/* The program has taken this much more memory that heap objects own. */
INTERNAL void external_grow(mutator *self, size_t bytes);

/* Any thread may call this one, a destructor too. */
INTERNAL void external_shrink(tn_heap *heap, size_t bytes);

#endif
