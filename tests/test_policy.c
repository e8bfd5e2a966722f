/* The policy, as simulations: no heap, only the numbers that a program would produce. */
#include "support.h"

#include "policy/old.h"
#include "policy/young.h"

#define GOAL TN_MILLISECONDS(10)

/* A program that allocates a byte a nanosecond, with `in_flight` bytes and a share `lasting` of the
 * rest alive at any scavenge. Copying takes a nanosecond a byte too. */
static young_plan settle_on(young_plan plan, size_t in_flight, double lasting, uint64_t goal) {
    for (int i = 0; i < 200; i++) {
        size_t survived = min_size(plan.eden, in_flight + (size_t)(lasting * (double)plan.eden));
        survival seen = {.largest_eden = SIZE_MAX,
                         .elder_survived =
                             min_size(plan.eden / 2, excess(in_flight, plan.eden / 2) +
                                                         (size_t)(lasting * (double)plan.eden / 2)),
                         .period_bytes = plan.eden,
                         .eden_bytes = plan.eden,
                         .eden_survived = survived,
                         .scavenge_ns = 5000 + survived,
                         .program_ns = plan.eden};
        plan = young_after_tracing(plan, &seen, goal);
    }
    return plan;
}

TEST(eden_grows_past_the_data_in_flight_and_shrinks_when_that_is_gone) {
    young_plan plan = settle_on(young_first_plan(GOAL), 4 * MIB, 0, GOAL);
    assert_in_range(plan.eden, 64 * MIB, 512 * MIB);
    assert_int_equal(plan.streak, 0);
    assert_in_range(settle_on(plan, 0, 0, GOAL).eden, MIB, 4 * MIB);
}

TEST(eden_settles_where_scavenges_meet_the_goal) {
    for (uint64_t goal = TN_MILLISECONDS(1); goal <= TN_MILLISECONDS(100); goal *= 10) {
        assert_in_range(settle_on(young_first_plan(GOAL), 0, 0.5, goal).eden / 2, goal / 4, goal);
    }
}

TEST(sampling_backs_off_while_everything_survives_and_resumes_at_once) {
    young_plan plan = settle_on(young_first_plan(GOAL), 0, 0.99, GOAL);
    unsigned sampled = 0;
    for (uint64_t period = 0; period < 320; period++)
        sampled += !young_skips(plan, plan.streak, period);
    assert_int_equal(sampled, 10);
    assert_int_equal(streak_after_sample(plan.streak, 50, 100, false), 0);
}

TEST(the_survivor_spaces_grow_only_if_objects_die_in_them) {
    survival seen = {
        .period_bytes = 2 * MIB, .aged_bytes = 1000, .aged_survived = 100, .to_space_filled = true};
    young_plan plan = young_first_plan(GOAL);
    assert_int_equal(young_survivor_size(plan, 8 * MIB), MIB);
    plan = young_after_tracing(plan, &seen, GOAL);
    assert_int_equal(young_survivor_size(plan, 8 * MIB), 2 * MIB);
    seen.aged_survived = 990;
    assert_int_equal(young_survivor_size(young_after_tracing(plan, &seen, GOAL), 8 * MIB), MIB);
}

TEST(without_a_limit_the_heap_stays_in_proportion_to_live_data) {
    for (size_t live = MIB; live < 16 * GIB; live *= 4) {
        occupancy now = {
            .capacity = SIZE_MAX, .live = live, .old = live, .room = SIZE_MAX, .eden_wanted = GIB};
        size_t peak = 0;
        for (; old_pressure(&now) < 1; now.old += live / 64)
            peak = max_size(peak, now.old + old_eden_allowance(&now));
        assert_in_range(peak, 2 * live, 2 * live + live / 2 + 16 * MIB);
    }
}

TEST(a_shortage_of_blocks_brings_a_full_collection_but_not_one_after_another) {
    occupancy now = {.capacity = 100 * MIB,
                     .limit_given = true,
                     .live = 50 * MIB,
                     .old = 50 * MIB,
                     .room = MIB,
                     .swept_room = MIB,
                     .eden_wanted = 16 * MIB};
    assert_true(old_pressure(&now) < 1);
    now.allocated = 30 * MIB;
    assert_true(old_pressure(&now) >= 1 && old_wants_blocks(&now));
}
