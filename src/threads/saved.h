/* Saved words: a copy of the references in a function's frame and registers.
 *
 * A function that enters a safe region, or switches stacks, goes on running for a while, and may
 * move a reference between its frame and a register at any time. So both are copied. Older frames
 * stand still, and are scanned where they are. The copy is in side memory, so making it cannot
 * fail. Whoever makes or frees one has deferred preemption. */
#ifndef TENURE_SAVED_H
#define TENURE_SAVED_H

#include "heap/space.h"

typedef struct saved_words {
    struct saved_chunk *chunks; /* kept for the next time */
    size_t count;
    void *fake_stack; /* where AddressSanitizer has the rest of the stack's frames, or NULL */
} saved_words;

/* Replaces them with those from the callee's frame up to `frame`. The caller has pushed every
 * register with __builtin_unwind_init, and does not make this its last call. */
INTERNAL void saved_capture(saved_words *saved, space *objects, const char *frame);

/* The end of the frame for which the program's __builtin_dwarf_cfa gave `frame`, or a little more.
 */
static inline const char *end_of_frame(os_stack stack, const char *frame) {
    return frame + min_size(OS_REST_OF_FRAME, (size_t)(stack.high - frame));
}

/* Called in the same way, adds those of the fake frames that the stack leads to, up to `high`. */
INTERNAL void saved_capture_fake(saved_words *saved, space *objects, const char *high);

/* Calls `take` on all that a stopped stack holds: itself, its saved words, and its fake frames. */
INTERNAL void stack_for_each_range(const char *from, const char *high, const saved_words *saved,
                                   range_taker take, void *context);

INTERNAL void saved_free(saved_words *saved, space *objects);

#endif
