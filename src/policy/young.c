#include "policy/young.h"

/* Large enough to spread a scavenge's fixed cost, and small enough to stay in the cache. */
#define CACHED_EDEN (2 * MIB)
#define SMALLEST_EDEN (128 * KIB)
#define LARGEST_EDEN (1024 * MIB)

/* Eden doubles while scavenging takes more than this share of the time, and shrinks back towards
 * the cache when it takes less than the second. */
#define COSTLY 0.03
#define CHEAP 0.005

/* Above this, tracing finds too little garbage to pay for itself. */
#define NEARLY_TOTAL 0.85

/* Above this, copying out of a block frees too little of it. */
#define DENSE 0.7

enum { LONGEST_STREAK = 5 };

young_plan young_first_plan(void) {
    return (young_plan){.eden = CACHED_EDEN, .survivor_eighths = 1};
}

static double share(size_t part, size_t whole) { return whole ? (double)part / (double)whole : 0; }

streak streak_after_sample(streak before, size_t survived, size_t sampled) {
    if (share(survived, sampled) < NEARLY_TOTAL) return 0;
    return (streak)min_size(before + 1U, LONGEST_STREAK);
}

static size_t next_eden(size_t eden, const survival *seen, uint64_t pause_goal) {
    /* What fits in four fifths of the goal, if the time grows in step with eden. */
    size_t period = seen->period_bytes;
    double affordable = 0.8 * (double)period * share(pause_goal, seen->scavenge_ns + 1);
    size_t most = affordable < (double)LARGEST_EDEN ? (size_t)affordable : LARGEST_EDEN;

    /* One slow scavenge may be a fluke, so shrink by half at most. */
    if (most < period) return max_size(max_size(most, min_size(eden, period) / 2), SMALLEST_EDEN);

    double cost = share(seen->scavenge_ns, seen->scavenge_ns + seen->program_ns);
    if (cost > COSTLY || eden < CACHED_EDEN) return max_size(eden, min_size(2 * period, most));
    return cost < CHEAP ? max_size(eden - eden / 16, CACHED_EDEN) : eden;
}

/* A larger to-space pays when objects die in it, and wastes a copy when they do not. */
static unsigned next_survivor_eighths(unsigned eighths, const survival *seen) {
    double again = share(seen->aged_survived, seen->aged_bytes);
    if (seen->aged_bytes && again < 0.5 && seen->to_space_filled && eighths < 8) return 2 * eighths;
    return again > NEARLY_TOTAL && eighths > 1 ? eighths / 2 : eighths;
}

young_plan young_after_tracing(young_plan plan, const survival *seen, uint64_t pause_goal) {
    /* A collection that came early, on request say, tells little about a full eden. */
    if (seen->period_bytes < min_size(plan.eden, CACHED_EDEN) / 4) return plan;
    return (young_plan){
        .eden = next_eden(plan.eden, seen, pause_goal),
        .survivor_eighths = next_survivor_eighths(plan.survivor_eighths, seen),
        .streak = streak_after_sample(plan.streak, seen->eden_survived + seen->born_old_bytes,
                                      seen->eden_bytes + seen->born_old_bytes),
        .survival_rate = share(seen->eden_survived, seen->eden_bytes),
    };
}

bool young_stays_in_place(double density, bool holes_to_fill) {
    return density > DENSE && !holes_to_fill;
}
