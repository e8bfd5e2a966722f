/* Scoped handles: a stack of roots for each thread or fiber, in chunks that never move.
 *
 * The inline paths keep only the top, so that one store changes it. Chunks are aligned, which is
 * how the top tells its chunk. Every chunk before that one is full; those after it are kept for
 * reuse. */
#ifndef TENURE_HANDLES_H
#define TENURE_HANDLES_H

#include "heap/pool.h"

enum { HANDLES_PER_CHUNK = TN_HANDLE_CHUNK / sizeof(tn_handle) - 1 };

typedef struct handle_chunk {
    struct handle_chunk *next;
    tn_handle handles[HANDLES_PER_CHUNK];
} handle_chunk;

typedef struct handle_stack {
    handle_chunk *chunks;
    tn_handle *top;
} handle_stack;

/* Moves on from a full chunk to the next. Returns false if there is no memory for it, or the
 * collector's own records already take most of the limit. */
INTERNAL bool handles_grow(handle_stack *handles, pool *memory);

/* The chunk after `chunk` (NULL for the first) that is in use, and how many handles it has. */
INTERNAL handle_chunk *handles_next(handle_stack handles, const handle_chunk *chunk, size_t *count);

/* Free the chunks that are not in use, but for one; or all from `*link` on. Not in a pause. */
INTERNAL void handles_trim(handle_stack handles, ledger *account);
INTERNAL void handles_free(handle_chunk **link, ledger *account);

#endif
