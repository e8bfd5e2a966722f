/* Scoped handles: a stack of roots for each thread, in chunks that never move.
 *
 * The inline paths keep the top and the limit of the current chunk. Every chunk before that one is
 * full; those after it are kept for reuse. */
#ifndef TENURE_HANDLES_H
#define TENURE_HANDLES_H

#include "threads/mutator.h"

enum { HANDLES_PER_CHUNK = 511 }; /* with the link, 4 KiB */

typedef struct handle_chunk {
    tn_handle handles[HANDLES_PER_CHUNK];
    struct handle_chunk *next;
} handle_chunk;

/* Moves on from a full chunk to the next. Returns false if there is no memory for it. */
INTERNAL bool handles_grow(mutator *self);

/* The chunk after `chunk` (NULL for the first) that is in use, and how many handles it has. */
INTERNAL handle_chunk *handles_next(const mutator *self, const handle_chunk *chunk, size_t *count);

INTERNAL void handles_destroy(mutator *self);

#endif
