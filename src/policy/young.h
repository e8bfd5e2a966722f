/* Policy for the young generation: the gear, and the sizes of eden and the survivor spaces. These
 * are pure functions of measurements. A period is the time from one collection to the next. */
#ifndef TENURE_YOUNG_POLICY_H
#define TENURE_YOUNG_POLICY_H

#include "base/base.h"

/* What one scavenge saw. */
typedef struct survival {
    size_t eden_bytes, eden_survived;
    size_t aged_bytes, aged_survived; /* in the from-space */
    size_t born_old_bytes;
    size_t period_bytes; /* all that threads were granted, whether or not they used it */
    bool to_space_filled;
    uint64_t scavenge_ns;
    uint64_t program_ns; /* in the period before it */
} survival;

/* How many samples in a row have found nearly everything alive, in one bin or in all of eden. With
 * a streak of n, only one period in 2^n is sampled. The periods are aligned, so that now and then
 * all bins are sampled together, and dead old objects cannot keep each other's streaks going. */
typedef uint8_t streak;

INTERNAL streak streak_after_sample(streak before, size_t survived, size_t sampled);

static inline bool streak_skips(streak length, uint64_t period) {
    return period & ((UINT64_C(1) << length) - 1);
}

typedef struct young_plan {
    size_t eden;               /* wanted; there may be room for less */
    unsigned survivor_eighths; /* each survivor space is this many eighths of eden */
    streak streak;             /* the periods that it skips are untraced */
    double survival_rate;      /* of eden, when it was last traced */
} young_plan;

INTERNAL young_plan young_first_plan(void);
INTERNAL young_plan young_after_tracing(young_plan plan, const survival *seen, uint64_t pause_goal);

/* An untraced period costs the same at any length. Short ones bring the next sample sooner. */
#define LONGEST_UNTRACED_PERIOD (4 * MIB)

static inline size_t young_survivor_size(young_plan plan, size_t eden) {
    return eden / 8 * plan.survivor_eighths;
}

/* Whether a block is marked in place rather than copied from, given the share of its cells that is
 * likely to survive, and whether old blocks have holes that its survivors could fill. */
INTERNAL bool young_stays_in_place(double density, bool holes_to_fill);

#endif
