/* Policy for the young generation: the gear, and the sizes of eden and the survivor spaces. These
 * are pure functions of measurements. */
#ifndef TENURE_YOUNG_POLICY_H
#define TENURE_YOUNG_POLICY_H

#include "base/base.h"

/* What one scavenge saw. */
typedef struct survival {
    size_t eden_bytes, eden_survived;
    size_t aged_bytes, aged_survived; /* in the from-space */
    bool to_space_filled;
    uint64_t scavenge_ns;
    uint64_t program_ns; /* since the collection before */
} survival;

typedef struct young_plan {
    size_t eden;              /* wanted; there may be room for less */
    unsigned survivor_eighths; /* each survivor space is this many eighths of eden */
    unsigned untraced;        /* collections to go before survival is sampled again */
    unsigned untraced_spell;  /* how many there were to go after the last sample */
    double survival_rate;     /* of eden, at the last sample */
} young_plan;

INTERNAL young_plan young_first_plan(void);
INTERNAL young_plan young_after_tracing(young_plan plan, const survival *seen, uint64_t pause_goal);
INTERNAL young_plan young_after_handover(young_plan plan);

static inline size_t young_survivor_size(young_plan plan, size_t eden) {
    return eden / 8 * plan.survivor_eighths;
}

/* Whether a block is marked in place rather than copied from, given the share of its cells that is
 * likely to survive, and whether old blocks have holes that its survivors could fill. */
INTERNAL bool young_stays_in_place(double density, bool holes_to_fill);

#endif
