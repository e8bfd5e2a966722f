/* Policy for the young generation: the gear, and the sizes of eden and the survivor spaces. These
 * are pure functions of measurements. A period is the time from one collection to the next. */
#ifndef TENURE_YOUNG_POLICY_H
#define TENURE_YOUNG_POLICY_H

#include "base/base.h"

/* A scavenge's work is counted in small objects reached. A remembered slot counts as one too. */
enum { WORK_PER_BLOCK = 16 };
static inline size_t young_work(size_t objects, size_t bytes) { return objects + bytes / 128; }

/* Nanoseconds to give up on tracing these bytes: a pass over the objects with references. */
static inline uint64_t young_ns_to_give_up(size_t objects, size_t bytes, bool have_references) {
    return (have_references ? 2 * objects + bytes / 12 : 0) + bytes / 64;
}

/* The same, to settle their weak slots, and to set them aside for destructors. */
static inline uint64_t young_ns_for_verdicts(size_t objects, bool weak, bool destructible) {
    return objects * ((weak ? 15U : 0) + (destructible ? 8U : 0));
}

/* What one scavenge saw. */
typedef struct survival {
    size_t eden_bytes, eden_survived;
    size_t elder_survived;            /* in the half of eden that was allocated first */
    size_t aged_bytes, aged_survived; /* in the from-space */
    size_t born_old_bytes;
    size_t largest_eden; /* that the heap has room for, holes aside */
    size_t period_bytes; /* all that threads were granted, whether or not they used it */
    bool to_space_filled;
    bool cut_short;      /* for want of room, say */
    bool work_was_limit; /* the period ended on its budget of work, not of bytes */
    bool parallel, gave_up;
    double helpers_share; /* of the work */
    size_t work;
    size_t scanned; /* the part of that which workers count as they go */
    uint64_t scavenge_ns;
    uint64_t roots_ns;   /* the part of that which no choice of eden would change */
    uint64_t program_ns; /* in the period before it */
} survival;

/* How many samples in a row have found nearly everything alive, in one bin or in all of eden. With
 * a streak of n, only one period in 2^n is sampled. The periods are aligned, so that now and then
 * all bins are sampled together, and dead old objects cannot keep each other's streaks going. */
typedef uint8_t streak;

/* A sample that was cut short may carry a streak on, but not start one. */
INTERNAL streak streak_after_sample(streak before, size_t survived, size_t sampled, bool cut_short);

typedef struct young_plan {
    size_t eden;               /* wanted; there may be room for less */
    unsigned survivor_eighths; /* each survivor space is this many eighths of eden */
    streak streak;             /* the periods that it skips are untraced */
    streak trust;              /* caps every streak: see young_skips */
    double survival_rate;      /* of eden, when it was last traced */
    double ns_per_work;
    size_t usual_scan;   /* of the last scavenge, if it kept to the goal */
    unsigned solo_turns; /* scavenges to go without helpers, who did not pay last time */
    bool helpers_paid;
    bool overran; /* the last scavenge called for a smaller eden */
} young_plan;

/* Whether a streak lets this period go unsampled. Everything survives an eden that is smaller than
 * the data in flight, so streaks count only once eden has been tried at the largest size that it
 * can have. */
static inline bool young_skips(young_plan plan, streak length, uint64_t period) {
    return period & ((UINT64_C(1) << min_size(length, excess(plan.trust, 1))) - 1);
}

INTERNAL young_plan young_first_plan(uint64_t pause_goal);
INTERNAL young_plan young_after_tracing(young_plan plan, const survival *seen, uint64_t pause_goal);

/* A period ends when the least that its scavenge must do would take all of the goal, or half of a
 * short one: the remembered set, and giving up on eden. A scavenge always gets half of the goal to
 * trace in. */
static inline uint64_t young_most_owed_ns(uint64_t pause_goal, bool hurried) {
    return hurried ? pause_goal / 2 : pause_goal;
}
INTERNAL uint64_t young_time_to_trace(uint64_t owed_ns, uint64_t pause_goal);

/* What new objects add to that. A bin with a streak is only being sampled, and is expected to
 * survive. */
static inline uint64_t young_owed_ns(young_plan plan, streak length, size_t objects, size_t bytes,
                                     bool have_references) {
    if (length && plan.trust > 1)
        return (uint64_t)((double)young_work(objects, 4 * bytes) * plan.ns_per_work);
    return young_ns_to_give_up(objects, bytes, have_references);
}

/* How much of a scavenge is done alone before helpers are called. */
INTERNAL size_t young_work_before_help(young_plan plan);

/* An untraced period costs the same at any length. Short ones bring the next sample sooner. */
#define LONGEST_UNTRACED_PERIOD (4 * MIB)

static inline size_t young_survivor_size(young_plan plan, size_t eden) {
    return eden / 8 * plan.survivor_eighths;
}

/* Whether a block is marked in place rather than copied from, given the share of its cells that is
 * likely to survive, and whether old blocks have holes that its survivors could fill. */
INTERNAL bool young_stays_in_place(double density, bool holes_to_fill);

#endif
