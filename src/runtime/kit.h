/* What the parts of the kit share. Any of them may be called by a precise thread, so whatever can
 * move is in a handle across a safepoint. */
#ifndef TENURE_KIT_H
#define TENURE_KIT_H

#include "os/races.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenure/runtime.h>

#ifndef INTERNAL
#define INTERNAL
#endif

#define KIT_COMPLAIN(format, ...) ((void)fprintf(stderr, "tenure: " format "\n", __VA_ARGS__))
#define MISUSE(format, ...) (KIT_COMPLAIN(format, __VA_ARGS__), abort())

#define ACQUIRED(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define RELEASE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define ADD_TO(place, amount) __atomic_add_fetch(&(place), amount, __ATOMIC_ACQ_REL)

/* Runs the statement after it with `index` at each set bit of a word. */
#define FOR_EACH_SET(index, word)            \
    for (uint64_t rest_ = (word), index = 0; \
         rest_ && (index = (uint64_t)__builtin_ctzll(rest_), true); rest_ &= rest_ - 1)

static inline tn_type immovable(tn_heap *heap, tn_type type) {
    return type ? tn_immovable(heap, type) : NULL;
}

/* The same as tn_store, but a thread that loads the reference also sees what it leads to. */
static inline void publish(tn_thread *self, void *slot, const void *value) {
    (void)tn_exchange(self, slot, value);
}

/* ---- waiting.c ---- */

/* How many forks lie between the first process and this one. The threads of earlier ones are gone.
 */
INTERNAL uint32_t forks_so_far(void);

/* A lock whose holder may reach safepoints. Taking it is one. The child of a fork finds it free. */
INTERNAL void sleeping_lock_take(tn_thread *self, uint32_t *lock);
INTERNAL void sleeping_lock_give(uint32_t *lock);

/* Waits until the alarm is raised, or `*done` is set and the alarm nudged. Returns false if the
 * time runs out. */
INTERNAL bool alarm_wait_or(tn_thread *self, tn_alarm *alarm, const bool *done,
                            uint64_t nanoseconds);
INTERNAL void alarm_nudge(tn_alarm *alarm);

#endif
