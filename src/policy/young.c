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

#define LEAST_NS_PER_WORK 8.0

/* Some 200 µs: four times what it takes to wake a helper. */
enum { WORK_WORTH_HELP = 16384 };

young_plan young_first_plan(uint64_t pause_goal) {
    /* Until it is measured, suppose that a scavenge of cold memory takes 4 ns a byte. */
    size_t eden = max_size(min_size(pause_goal / 4, CACHED_EDEN), SMALLEST_EDEN);
    return (young_plan){.eden = eden, .survivor_eighths = 1, .ns_per_work = 2 * LEAST_NS_PER_WORK};
}

static double share(size_t part, size_t whole) { return whole ? (double)part / (double)whole : 0; }

streak streak_after_sample(streak before, size_t survived, size_t sampled, bool cut_short) {
    if (share(survived, sampled) < NEARLY_TOTAL || (cut_short && !before)) return 0;
    return (streak)min_size(before + 1U, LONGEST_STREAK);
}

/* The largest period whose scavenge would take half of the goal.
 *
 * Survivors are of two kinds. The elder half of eden shows the share that lasts, which grows with
 * eden. The rest is data in flight, which a smaller eden would only copy more often; so it shrinks
 * eden only if it does not fit in the goal at all. */
static size_t affordable_period(const survival *seen, uint64_t pause_goal) {
    double time = share(seen->scavenge_ns - seen->roots_ns + 1, pause_goal), room = 0.5;
    size_t survived = seen->eden_survived + seen->aged_survived;
    size_t in_flight = excess(seen->eden_survived, 2 * seen->elder_survived);
    double fixed =
        time * share(in_flight, survived + seen->born_old_bytes / 4 + seen->eden_bytes / 64);
    if (fixed < 1 && !seen->gave_up) {
        room = room - fixed > 0.2 ? room - fixed : 0.2;
        time -= fixed;
    }
    double period = (double)seen->period_bytes * room / time;
    return period < (double)LARGEST_EDEN ? (size_t)period : LARGEST_EDEN;
}

static size_t next_eden(size_t eden, const survival *seen, size_t most) {
    size_t period = seen->period_bytes;
    if (most < period) return max_size(max_size(most, min_size(eden, period) / 2), SMALLEST_EDEN);

    double cost = share(seen->scavenge_ns, seen->scavenge_ns + seen->program_ns);
    if (cost > COSTLY || eden < CACHED_EDEN) return max_size(eden, min_size(2 * period, most));
    return cost < CHEAP ? max_size(eden - eden / 16, CACHED_EDEN) : eden;
}

/* A larger to-space pays when objects die in it, and wastes a copy when they do not. */
static unsigned next_survivor_eighths(unsigned eighths, const survival *seen) {
    double again = share(seen->aged_survived, seen->aged_bytes);
    if (seen->aged_bytes && again < 0.5 && seen->to_space_filled && eighths < 32)
        return 2 * eighths;
    return again > NEARLY_TOTAL && eighths > 1 ? eighths / 2 : eighths;
}

/* Quick to rise, since that is what overruns, but not so quick that one descheduling halves eden.
 */
static double next_rate(double rate, const survival *seen) {
    if (seen->work < 4096 || seen->gave_up) return rate;
    double measured = share(seen->scavenge_ns - seen->roots_ns, seen->work);
    if (measured > 2 * rate) measured = 2 * rate;
    rate += (measured - rate) / (measured > rate ? 2 : 8);
    return rate > LEAST_NS_PER_WORK ? rate : LEAST_NS_PER_WORK;
}

young_plan young_after_tracing(young_plan plan, const survival *seen, uint64_t pause_goal) {
    plan.ns_per_work = next_rate(plan.ns_per_work, seen);
    plan.helpers_paid = seen->helpers_share >= 0.25 && seen->work > 4 * WORK_WORTH_HELP;
    plan.usual_scan =
        seen->scavenge_ns - seen->roots_ns < pause_goal ? seen->scanned : plan.usual_scan / 2;
    if (plan.solo_turns) plan.solo_turns--;
    if (seen->helpers_share > 0 && seen->helpers_share < 0.1) plan.solo_turns = 4;

    /* A collection that came early, on request say, tells little about a full eden. */
    if (seen->period_bytes < min_size(plan.eden, SMALLEST_EDEN) / 2) return plan;
    /* One slow scavenge may be a fluke, unless it was far over. */
    size_t most = affordable_period(seen, pause_goal);
    bool fluke = most < seen->period_bytes && !plan.overran &&
                 seen->scavenge_ns - seen->roots_ns < pause_goal;
    plan.overran = most < seen->period_bytes;
    if (fluke) return plan;
    plan.eden = next_eden(plan.eden, seen, most);
    if (seen->gave_up) return plan;
    bool full_size =
        min_size(plan.eden, seen->largest_eden) <= seen->period_bytes + seen->period_bytes / 4 ||
        seen->work_was_limit;
    plan.trust =
        full_size || plan.trust > 1 ? (streak)min_size(plan.trust + 1U, LONGEST_STREAK + 1) : 0;
    plan.survivor_eighths = next_survivor_eighths(plan.survivor_eighths, seen);
    plan.streak = streak_after_sample(plan.streak, seen->eden_survived + seen->born_old_bytes,
                                      seen->eden_bytes + seen->born_old_bytes, seen->cut_short);
    if (!seen->cut_short) plan.survival_rate = share(seen->eden_survived, seen->eden_bytes);
    return plan;
}

uint64_t young_time_to_trace(uint64_t owed_ns, uint64_t pause_goal) {
    return max_size(excess(pause_goal - pause_goal / 10, owed_ns), pause_goal / 2);
}

size_t young_work_before_help(young_plan plan) {
    if (plan.solo_turns) return SIZE_MAX;
    return plan.helpers_paid ? WORK_WORTH_HELP / 16 : WORK_WORTH_HELP;
}

bool young_stays_in_place(double density, bool holes_to_fill) {
    return density > DENSE && !holes_to_fill;
}
