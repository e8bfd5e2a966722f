/* The pacer and the pause statistics, as simulations. */
#include "support.h"

#include "inspect/times.h"
#include "policy/old.h"
#include "policy/pacer.h"

#define GOAL TN_MILLISECONDS(1)

/* A program that promotes `growth` bytes a nanosecond into a heap of four times its live data.
 * Marking takes 10 ns for each 32 bytes. The helper runs at `helper_speed` of that. */
typedef struct simulation {
    double growth, helper_speed;
    size_t live;

    uint64_t now, assisted;
    size_t peak;
    unsigned cycles;
    mark_history history;
    duty duty;
    utilisation shares;
} simulation;

enum { STEP_NS = 10000, NS_PER_WORK = 10, BYTES_PER_WORK = 32 };

static size_t run_program(simulation *run) {
    size_t grown = (size_t)(run->growth * STEP_NS);
    run->now += STEP_NS;
    run->history = pacer_after_period(run->history, grown, STEP_NS);
    return grown;
}

static size_t assist(simulation *run, pace_state state) {
    if (state == PACE_AHEAD || !duty_allows_help(run->duty, state, run->now)) return 0;
    uint64_t slice = pacer_slice_ns(GOAL);
    run->duty = duty_after_pause(run->duty, run->now, run->now + slice, GOAL);
    utilisation_add(&run->shares, run->now, run->now + slice);
    run->now += slice;
    run->assisted += slice;
    return slice / NS_PER_WORK;
}

static void run_cycle(simulation *run, occupancy *sizes) {
    while (old_pressure(sizes) < 1) {
        sizes->old += run_program(run);
        sizes->runway = pacer_runway(&run->history, sizes->old, run->helper_speed > 0);
    }
    size_t start = sizes->old, work = 0;
    pace plan =
        pacer_start(&run->history, start, old_finish_line(sizes), excess(sizes->capacity, start));
    /* What is promoted meanwhile must be scanned too, at half the cost. */
    while (work < (run->live + (sizes->old - start) / 2) / BYTES_PER_WORK) {
        size_t grown = run_program(run);
        sizes->old += grown;
        work += (size_t)(run->helper_speed * STEP_NS / NS_PER_WORK);
        for (size_t leases = divide_up(grown, 32 * KIB); leases; leases--) {
            work += assist(
                run, pacer_check(&plan, work, sizes->old, excess(sizes->capacity, sizes->old)));
        }
    }
    run->peak = max_size(run->peak, sizes->old);
    sizes->old = sizes->live = run->history.live_bytes = run->live + (sizes->old - start);
    run->history.work = work;
    run->history.busy_ns = work * NS_PER_WORK;
    run->cycles++;
}

/* The first cycles, which know nothing yet, are left out of the time spent helping. */
static void simulate(simulation *run, double later_growth) {
    occupancy sizes = {.capacity = 4 * run->live,
                       .limit_given = true,
                       .live = run->live,
                       .old = run->live,
                       .room = SIZE_MAX,
                       .eden_wanted = MIB};
    run->history = pacer_first_history();
    while (run->cycles < 12) {
        if (run->cycles == 4) run->assisted = 0;
        if (run->cycles == 8) run->growth = later_growth;
        run_cycle(run, &sizes);
    }
    assert_true(run->peak < sizes.capacity);
}

TEST(a_helper_that_keeps_up_needs_no_help_at_any_size) {
    for (size_t live = 16 * MIB; live <= 1024 * MIB; live *= 8) {
        static simulation run;
        run = (simulation){.growth = 0.5, .helper_speed = 1, .live = live};
        simulate(&run, 0.5);
        assert_int_equal(run.assisted, 0);
    }
}

TEST(with_a_slow_helper_or_none_the_program_helps_and_keeps_its_share) {
    for (int quarters = 0; quarters <= 1; quarters++) {
        static simulation run;
        run = (simulation){.growth = 1, .helper_speed = quarters / 4.0, .live = 64 * MIB};
        simulate(&run, 1);
        assert_true(run.assisted > 0 && utilisation_least(&run.shares, 1) > 0.35);
    }
}

TEST(a_sudden_jump_in_growth_still_ends_before_the_heap_fills) {
    static simulation run = {.growth = 0.1, .helper_speed = 1, .live = 64 * MIB};
    simulate(&run, 8);
    assert_true(run.assisted > 0);
}

TEST(the_duty_leaves_the_program_a_third_of_any_ten_goals) {
    static utilisation shares;
    duty bucket = {0};
    for (uint64_t now = 0; now < TN_MILLISECONDS(500); now += 1000) {
        if (!duty_allows(bucket, now, GOAL)) continue;
        bucket = duty_after_pause(bucket, now, now + GOAL, GOAL);
        utilisation_add(&shares, now, now + GOAL);
        now += GOAL;
    }
    assert_in_range(1000 * utilisation_least(&shares, 1), 330, 450);
}

TEST(a_wait_counts_whole_though_pauses_inside_it_were_told_first) {
    static utilisation shares;
    utilisation_add(&shares, TN_MILLISECONDS(1), TN_MILLISECONDS(2));
    utilisation_add(&shares, TN_MILLISECONDS(24), TN_MILLISECONDS(25));
    utilisation_add(&shares, TN_MILLISECONDS(26), TN_MILLISECONDS(27));
    utilisation_add(&shares, TN_MILLISECONDS(20), TN_MILLISECONDS(28));
    assert_int_equal(shares.paused, TN_MILLISECONDS(9));
    assert_int_equal(shares.most_paused[1], TN_MILLISECONDS(8));
}

TEST(compaction_is_sized_from_its_measured_rate) {
    mark_history past = pacer_first_history();
    for (int i = 0; i < 20; i++) past = pacer_after_compaction(past, 10000, 10000 * 200);
    assert_in_range(pacer_compaction_budget(&past, GOAL), 1990, 2010);
}

TEST(percentiles_are_within_three_percent) {
    static histogram times;
    assert_int_equal(histogram_summary(&times).p99, 0);
    for (uint64_t i = 1; i <= 10000; i++) histogram_add(&times, i * 1000);
    tn_times summary = histogram_summary(&times);
    assert_in_range(summary.p50, 5000000, 5000000 / 32 * 33);
    assert_in_range(summary.p90, 9000000, 9000000 / 32 * 33);
    assert_in_range(summary.p99, 9900000, 10000000);
    assert_true(summary.max == 10000000 && summary.count == 10000);
}

TEST(the_least_share_agrees_with_a_count_of_every_window) {
    enum { MICROSECONDS = 300000 };
    static bool paused[MICROSECONDS];
    static utilisation shares;
    uint64_t random = 1;
    for (uint64_t start = 0; start < MICROSECONDS - 5000;) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        uint64_t length = 1 + (random >> 40) % 700;
        utilisation_add(&shares, start * 1000, (start + length) * 1000);
        memset(paused + start, true, length);
        start += length / 2 + (random >> 20) % 1500; /* some overlap, as threads' slices may */
    }
    for (unsigned window = 0, width = 1000; window < WINDOWS; window++, width *= 10) {
        size_t inside = 0, most = 0;
        for (size_t end = 0; end < MICROSECONDS; end++) {
            inside += paused[end];
            inside -= end >= width && paused[end - width];
            most = max_size(most, inside);
        }
        assert_int_equal((size_t)((1 - utilisation_least(&shares, window)) * width + 0.5), most);
    }
}
