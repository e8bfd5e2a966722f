/* The pacer: when marking starts, whether it is keeping up, and how much of the time pauses may
 * take. These are pure functions of measurements. Marking's work is counted in small objects. */
#ifndef TENURE_PACER_H
#define TENURE_PACER_H

#include "base/base.h"

typedef struct mark_history {
    size_t work, live_bytes; /* of the last cycle; zero before the first */
    uint64_t busy_ns;        /* the same, summed over its workers */
    double growth; /* of the old generation, in bytes for each nanosecond that the program runs */
    size_t lump;   /* the growth in one period, since it comes all at once */
    double ns_per_moved; /* compaction's cost for each object, with its referrers */
} mark_history;

INTERNAL mark_history pacer_first_history(void);
INTERNAL mark_history pacer_after_period(mark_history past, size_t grown_bytes,
                                         uint64_t program_ns);
INTERNAL mark_history pacer_after_compaction(mark_history past, size_t objects,
                                             uint64_t nanoseconds);

/* How long one thread would take to mark an old generation of this size. */
INTERNAL uint64_t pacer_marking_ns(const mark_history *past, size_t old_bytes);

/* How much the old generation will grow meanwhile, if the helpers do it all; or with none, if the
 * program marks for half of its time. */
INTERNAL size_t pacer_runway(const mark_history *past, size_t old_bytes, unsigned helpers);

/* How many objects the closing pause can move in two fifths of the goal. */
INTERNAL size_t pacer_compaction_budget(const mark_history *past, uint64_t pause_goal);

/* A cycle's plan, made when it starts. */
typedef struct pace {
    size_t start_old, finish_old; /* the old generation's size */
    size_t start_free;            /* what could still be allocated under the limit */
    size_t expected_work;
} pace;

typedef enum {
    PACE_AHEAD,
    PACE_BEHIND,    /* threads that allocate help, as far as the duty allows */
    PACE_OVERDRAWN, /* the same, and large objects wait for the cycle to end */
    PACE_PRESSED,   /* the same, and they give up to three fifths of their time */
    PACE_URGENT,    /* memory is running out, so they help whatever the duty says */
} pace_state;

INTERNAL pace pacer_start(const mark_history *past, size_t old_bytes, size_t finish_old,
                          size_t free_bytes);
INTERNAL pace_state pacer_check(const pace *plan, size_t work, size_t old_bytes, size_t free_bytes);

/* How long a thread helps at a time. */
static inline uint64_t pacer_slice_ns(uint64_t pause_goal) {
    return min_size(pause_goal / 10, TN_MICROSECONDS(500));
}

/* A leaky bucket of pause time: pauses fill it, and it drains 1.25 times as fast while the program
 * runs. Work that can wait does so while it holds over one goal. Any window of ten goals then has
 * at most two goals of pause plus 1.25 times the rest, which leaves the program 35% of it. */
typedef struct duty {
    uint64_t level, at;
    uint64_t last_length;
} duty;

INTERNAL duty duty_after_pause(duty before, uint64_t started, uint64_t ended, uint64_t pause_goal);

/* Help waits for the bucket to empty, so that slices do not run together into one long stall. */
INTERNAL bool duty_allows_help(duty current, pace_state state, uint64_t now);
INTERNAL bool duty_allows(duty current, uint64_t now, uint64_t pause_goal);

#endif
