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

enum { LONGEST_UNTRACED_SPELL = 32 };

young_plan young_first_plan(void) { return (young_plan){.eden = CACHED_EDEN, .survivor_eighths = 1}; }

static double share(size_t part, size_t whole) { return whole ? (double)part / (double)whole : 0; }

static size_t next_eden(young_plan plan, const survival *seen, uint64_t pause_goal) {
    double cost = share(seen->scavenge_ns, seen->scavenge_ns + seen->program_ns);
    double eden = (double)plan.eden;
    if (cost > COSTLY) {
        eden = (double)max_size(plan.eden, 2 * seen->eden_bytes);
    } else if (plan.eden < CACHED_EDEN) {
        eden *= 2;
    } else if (cost < CHEAP) {
        eden = (double)max_size(plan.eden - plan.eden / 16, CACHED_EDEN);
    }

    /* Aim below the goal, supposing that the time grows in step with eden. One slow scavenge may be
     * a fluke, so shrink by half at most. */
    double affordable = 0.8 * (double)seen->eden_bytes * share(pause_goal, seen->scavenge_ns + 1);
    if (affordable < (double)plan.eden / 2) affordable = (double)plan.eden / 2;
    if (eden > affordable) eden = affordable;
    return min_size(max_size((size_t)eden, SMALLEST_EDEN), LARGEST_EDEN);
}

/* A larger to-space pays when objects die in it, and wastes a copy when they do not. */
static unsigned next_survivor_eighths(unsigned eighths, const survival *seen) {
    double again = share(seen->aged_survived, seen->aged_bytes);
    if (seen->aged_bytes && again < 0.5 && seen->to_space_filled && eighths < 8) return 2 * eighths;
    return again > NEARLY_TOTAL && eighths > 1 ? eighths / 2 : eighths;
}

young_plan young_after_tracing(young_plan plan, const survival *seen, uint64_t pause_goal) {
    /* A collection that came early, on request say, tells little about a full eden. */
    if (seen->eden_bytes < min_size(plan.eden, CACHED_EDEN) / 4) return plan;

    plan.survival_rate = share(seen->eden_survived, seen->eden_bytes);
    plan.survivor_eighths = next_survivor_eighths(plan.survivor_eighths, seen);
    plan.eden = next_eden(plan, seen, pause_goal);
    if (plan.survival_rate < NEARLY_TOTAL) {
        plan.untraced_spell = 0;
    } else {
        plan.untraced_spell = (unsigned)min_size(2 * (size_t)plan.untraced_spell + 1, LONGEST_UNTRACED_SPELL);
    }
    plan.untraced = plan.untraced_spell;
    return plan;
}

young_plan young_after_handover(young_plan plan) {
    if (plan.untraced) plan.untraced--;
    return plan;
}

bool young_stays_in_place(double density, bool holes_to_fill) {
    return density > DENSE && !holes_to_fill;
}
