/* The allocation profile.
 *
 * The inline path is left alone. A thread counts the bytes of the leases that it is granted, and
 * when those pass a random point, the allocation that asked for the last one is a sample, which
 * stands for them all. A sampled object has a note, which tells whether it is still live. */
#ifndef TENURE_PROFILE_H
#define TENURE_PROFILE_H

#include "base/output.h"
#include "inspect/census.h"

typedef struct profiler {
    pthread_mutex_t lock; /* whoever holds it has deferred preemption */
    size_t interval;      /* zero if it is off */
    bool adapts;
    uint64_t last_sampled;
    catalog stacks,
        names; /* a stack is words, innermost first: return addresses, or the numbers of names */
    growing totals; /* for each stack */
} profiler;

/* `self` is all zeros. With no interval, it keeps its cost to about a two-hundredth of the time. */
INTERNAL void profile_begin(profiler *self, size_t interval);
INTERNAL void profile_free(profiler *self);

/* From half of `length` up to all of it. */
INTERNAL size_t profile_vary(mutator *thread, size_t length);

static inline bool sample_is_due(const profiler *self, const mutator *thread) {
    return TN_LOAD_(self->interval) && thread->bytes_to_sample <= 0;
}

/* Frames of the library are left out, up to `caller`. Preemption is deferred. */
INTERNAL void profile_sample(profiler *self, mutator *thread, cell_ref cell, const void *caller,
                             const tn_names *names);

/* The first needs the world to be stopped and flushed, and the second needs it not to be. Both
 * return false if there is no memory. */
INTERNAL bool profile_count_live(profiler *self, const world *threads);
INTERNAL bool profile_write(profiler *self, output *to);

#endif
