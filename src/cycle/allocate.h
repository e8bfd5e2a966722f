/* The slow path of allocation: from the next hole in a lease, to a new lease, to a collection, to
 * the exhaustion handler. */
#ifndef TENURE_ALLOCATE_H
#define TENURE_ALLOCATE_H

#include "cycle/heap.h"

/* A new object of `size` bytes (SIZE_MAX if that overflowed), or NULL. A safepoint. */
INTERNAL void *allocate(mutator *self, const type *of, size_t size);

#endif
