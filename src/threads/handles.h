/* Scoped handles: a stack of roots for each thread, in chunks that never move.
 *
 * The inline paths keep only the top, so that one store changes it. Chunks are aligned, which is
 * how the top tells its chunk. Every chunk before that one is full; those after it are kept for
 * reuse. */
#ifndef TENURE_HANDLES_H
#define TENURE_HANDLES_H

#include "threads/mutator.h"

enum { HANDLES_PER_CHUNK = TN_HANDLE_CHUNK / sizeof(tn_handle) - 1 };

typedef struct handle_chunk {
    struct handle_chunk *next;
    tn_handle handles[HANDLES_PER_CHUNK];
} handle_chunk;

/* Moves on from a full chunk to the next. Returns false if there is no memory for it, or the
 * collector's own records already take most of the limit. */
INTERNAL bool handles_grow(mutator *self);

/* The chunk after `chunk` (NULL for the first) that is in use, and how many handles it has. */
INTERNAL handle_chunk *handles_next(const mutator *self, const handle_chunk *chunk, size_t *count);

/* Frees the chunks that are not in use, but for one. Not in a pause. */
INTERNAL void handles_trim(mutator *self);
INTERNAL void handles_destroy(mutator *self);

#endif
