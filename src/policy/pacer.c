#include "policy/pacer.h"

/* Guesses for the first cycle: objects of 32 bytes, at 12 ns each. */
#define FIRST_BYTES_PER_WORK 32
#define FIRST_NS_PER_WORK 12

/* Helpers take a while to wake, and progress is only an estimate. */
#define SLACK 0.1

mark_history pacer_first_history(void) { return (mark_history){.ns_per_moved = 60}; }

static double ratio(double part, double whole) { return part / (whole > 1 ? whole : 1); }

/* Quick to rise and slow to fall: starting early costs less than starting late. */
mark_history pacer_after_period(mark_history past, size_t grown_bytes, uint64_t program_ns) {
    double growth = ratio((double)grown_bytes, (double)program_ns);
    double weight = ratio((double)grown_bytes + (double)program_ns / 64, 4.0 * (double)MIB);
    if (weight > 0.5) weight = 0.5;
    past.growth += (growth - past.growth) * (growth > past.growth ? weight : weight / 2);
    past.lump = (grown_bytes + past.lump) / 2;
    return past;
}

mark_history pacer_after_compaction(mark_history past, size_t objects, uint64_t nanoseconds) {
    if (objects >= 1000)
        past.ns_per_moved += (ratio((double)nanoseconds, (double)objects) - past.ns_per_moved) / 2;
    if (past.ns_per_moved < 20) past.ns_per_moved = 20;
    return past;
}

/* Some of what has been promoted since the last cycle is alive; how much is what marking will tell.
 */
static size_t expected_work(const mark_history *past, size_t old_bytes) {
    if (past->live_bytes < old_bytes / 8)
        return max_size(past->work, old_bytes / FIRST_BYTES_PER_WORK / 4);
    return past->work + past->work / 8;
}

uint64_t pacer_marking_ns(const mark_history *past, size_t old_bytes) {
    double each =
        past->work > 10000 ? ratio((double)past->busy_ns, (double)past->work) : FIRST_NS_PER_WORK;
    /* One wait for a CPU can be most of a short cycle's time. */
    if (past->work < 100000 && each > FIRST_NS_PER_WORK) each = FIRST_NS_PER_WORK;
    return (uint64_t)(each * (double)expected_work(past, old_bytes));
}

size_t pacer_runway(const mark_history *past, size_t old_bytes, unsigned helpers) {
    double nanoseconds = (double)pacer_marking_ns(past, old_bytes) / (helpers ? helpers : 1);
    return (size_t)(1.1 * nanoseconds * past->growth) + past->lump;
}

size_t pacer_compaction_budget(const mark_history *past, uint64_t pause_goal) {
    return (size_t)(0.4 * (double)pause_goal / past->ns_per_moved);
}

pace pacer_start(const mark_history *past, size_t old_bytes, size_t finish_old, size_t free_bytes) {
    return (pace){old_bytes, finish_old, free_bytes, expected_work(past, old_bytes)};
}

pace_state pacer_check(const pace *plan, size_t work, size_t old_bytes, size_t free_bytes) {
    double grown = ratio((double)excess(old_bytes, plan->start_old),
                         (double)(plan->finish_old - plan->start_old));
    double filled = 1 - ratio((double)free_bytes, (double)plan->start_free);
    /* Once the work nears what was expected, the estimate is no guide: suppose that a fifth is
     * left. */
    double progress = ratio((double)work, (double)max_size(plan->expected_work, work + work / 4));
    if (filled > 0.75 + 0.22 * progress) return PACE_URGENT;
    if (filled > 0.3 + 0.55 * progress) return PACE_PRESSED;
    if (grown > 1.5) return PACE_OVERDRAWN;
    /* Aim to end with a third of the free memory to spare, so that help seldom has to be urgent. */
    double spent = grown > 1.5 * filled ? grown : 1.5 * filled;
    return spent > progress + SLACK ? PACE_BEHIND : PACE_AHEAD;
}

static uint64_t level_at(duty current, uint64_t now) {
    uint64_t ran = excess(now, current.at);
    return excess(current.level, ran + ran / 4);
}

/* A long pause, such as a requested one, is not held against the collector for long. */
duty duty_after_pause(duty before, uint64_t started, uint64_t ended, uint64_t pause_goal) {
    uint64_t level = level_at(before, started) + excess(ended, max_size(started, before.at));
    return (duty){min_size(level, 3 * pause_goal), max_size(ended, before.at),
                  min_size(ended - started, pause_goal)};
}

bool duty_allows_help(duty current, pace_state state, uint64_t now) {
    if (state == PACE_URGENT || level_at(current, now) == 0) return true;
    return state == PACE_PRESSED && now > current.at + current.last_length / 3 * 2;
}

bool duty_allows(duty current, uint64_t now, uint64_t pause_goal) {
    return level_at(current, now) <= pause_goal;
}
