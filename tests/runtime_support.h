/* What the tests of the runtime kit share. */
#ifndef TEST_RUNTIME_SUPPORT_H
#define TEST_RUNTIME_SUPPORT_H

#include "script.h"

#include <tenure/runtime.h>

/* Runs its body in a new heap with a precise thread, and in another with a scanned one. */
#define FOR_EACH_ATTACHMENT(...)         \
    for (unsigned attachment_ = PRECISE; \
         attachment_ <= SCANNED && (OPEN_HEAP(attachment_, __VA_ARGS__), true); attachment_++)

/* A tenth of the count where each step is slow: under stress, or a sanitizer. */
long scaled(long count);

/* Runs `body` on this many new threads, precise and scanned in turn, and waits for them. */
void run_threads(unsigned count, void (*body)(unsigned index));

/* Waits, at a safepoint, until another thread has advanced the stage this far. */
void await_stage(uint32_t *stage, uint32_t wanted);
void advance_stage(uint32_t *stage);

/* The last of `roots` holds a weak reference to the object. */
void watch(void *object);
bool watched_is_alive(void);

/* Fills a new heap of 2 MiB, and then empties it a block at a time until `attempt` succeeds, so
 * that each of its allocations fails in turn. It must fail at first. Uses `roots[6]`. */
void open_small_heap(void);
void retry_from_exhaustion(bool (*attempt)(void));
void fill_heap(void);

typedef struct Thing {
    tn_class *class;
    void *field;
    long number;
} Thing;

/* A class of Things, with two statics and two constants, that the loader knows. */
tn_class *define_class(tn_loader *loader, const char *name, tn_class *super);

#endif
