/* The random mutator, against its shadow model. TEST_SEED picks other runs than the usual ones. */
#include "mutator/round.h"

static void run_mutators(tn_options options, unsigned threads, size_t steps) {
    const char *chosen = getenv("TEST_SEED"), *stress = getenv("TEST_STRESS");
    uint64_t first = chosen ? strtoull(chosen, NULL, 10) : 1;
    for (uint64_t seed = first; seed < first + 2; seed++) {
        options.verify = true;
        options.manual_finalizers = threads == 1 && seed % 2;
        round_begin(&(round_plan){.options = options,
                                  .features = USE_ALL,
                                  .threads = threads,
                                  .precise = seed % 2 ? 0x55 : 0xaa,
                                  .steps = steps / (stress      ? 8
                                                    : SANITIZED ? 2
                                                                : 1),
                                  .longest_list = 500});
        run_wave(&(dice){.state = seed * steps + options.eden_size + options.gear});
        assert_true(stats().young_collections > 0 && stats().full_collections > 0);
        round_end();
    }
}

TEST(the_model_agrees_under_the_default_policy) { run_mutators((tn_options){0}, 1, 100000); }

TEST(the_model_agrees_when_copying) {
    run_mutators((tn_options){.gear = TN_GEAR_COPY, .eden_size = 128 * KIB, .tenuring_age = 3}, 1,
                 50000);
}

TEST(the_model_agrees_when_marking_in_place) {
    run_mutators((tn_options){.gear = TN_GEAR_IN_PLACE, .eden_size = 128 * KIB}, 1, 50000);
}

TEST(the_model_agrees_when_untraced) {
    run_mutators((tn_options){.gear = TN_GEAR_UNTRACED, .eden_size = 128 * KIB}, 1, 50000);
}

TEST(the_model_agrees_when_always_compacting) {
    run_mutators((tn_options){.compaction = TN_COMPACT_ALWAYS, .eden_size = 256 * KIB}, 1, 50000);
}

TEST(the_model_agrees_in_a_tight_heap) {
    run_mutators((tn_options){.max_heap = 16 * MIB}, 1, 50000);
}

TEST(the_model_agrees_on_many_threads) {
    run_mutators((tn_options){.eden_size = 512 * KIB}, 5, 20000);
}

TEST(the_model_agrees_when_marking_in_slices) {
    run_mutators((tn_options){.eager = true, .gc_threads = TN_NONE, .eden_size = 64 * KIB}, 1,
                 50000);
}

TEST(the_model_agrees_with_helpers_in_every_phase) {
    for (tn_gear gear = TN_GEAR_AUTO; gear <= TN_GEAR_UNTRACED; gear++) {
        run_mutators(
            (tn_options){.eager = true, .gc_threads = 2, .gear = gear, .eden_size = 128 * KIB}, 1,
            20000);
    }
}

/* So short a goal makes scavenges give up, closing pauses overrun, and the signal come at once. */
TEST(the_model_agrees_on_many_threads_with_no_time_to_spare) {
    run_mutators((tn_options){.eager = true,
                              .gc_threads = 2,
                              .pause_goal = TN_MICROSECONDS(50),
                              .eden_size = 256 * KIB},
                 4, 20000);
}
