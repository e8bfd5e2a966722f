#ifndef TENURE_API_HEAP_H
#define TENURE_API_HEAP_H

#include "cycle/heap.h"

/* As tn_heap_create. A bare heap is for a program that has no barrier: see `bare` in heap/space.h.
 * It has none of the library's own types, and whoever makes it allocates and collects by its own
 * driver. */
INTERNAL tn_heap *heap_create(const tn_options *options, bool bare);

#endif
