/* Saved words: a copy of the references in a function's frame and registers.
 *
 * A function that enters a safe region, or switches stacks, goes on running for a while, and may
 * move a reference between its frame and a register at any time. So both are copied. Older frames
 * stand still, and are scanned where they are. */
#ifndef TENURE_SAVED_H
#define TENURE_SAVED_H

#include "heap/pool.h"

typedef struct saved_words {
    uintptr_t *words;
    size_t count, capacity;
} saved_words;

/* Replaces them with those from the callee's frame up to `frame`. The caller has pushed every
 * register with __builtin_unwind_init, and does not make this its last call. */
INTERNAL void saved_capture(saved_words *saved, pool *blocks, const char *frame);

/* The end of the frame for which the program's __builtin_dwarf_cfa gave `frame`, or a little more.
 */
static inline const char *end_of_frame(os_stack stack, const char *frame) {
    return frame + min_size(OS_REST_OF_FRAME, (size_t)(stack.high - frame));
}

INTERNAL void saved_free(saved_words *saved, pool *blocks);

#endif
