/* Copying with barriers, in slices between which a pause can begin. */
#ifndef TENURE_BULK_H
#define TENURE_BULK_H

#include "threads/mutator.h"

/* Copies `count` values of `size` bytes, which may overlap. With a `from_stride` of zero rather
 * than `size`, every one is a copy of the first. */
INTERNAL void bulk_copy(mutator *self, char *to, const char *from, size_t count, size_t size,
                        size_t from_stride);

#endif
