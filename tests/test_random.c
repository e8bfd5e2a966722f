/* The random mutator, against its shadow model. TEST_SEED picks other runs than the usual ones. */
#include "model.h"
#include "shapes.h"

static void run_mutators(tn_options options, int threads, long steps) {
    const char *chosen = getenv("TEST_SEED");
    uint64_t first = chosen ? strtoull(chosen, NULL, 10) : 1;
    if (getenv("TEST_STRESS")) steps /= 8;
    for (uint64_t seed = first; seed < first + 2; seed++) {
        options.manual_finalizers = threads == 1 && seed % 2;
        open_heap(options, PRECISE);
        define_shapes();
        pthread_t running[8];
        model_run runs[8];
        for (int i = 0; i < threads; i++) {
            bool precise = (seed + (uint64_t)i) % 2;
            runs[i] = (model_run){seed * 100 + (uint64_t)i,
                                  steps,
                                  precise,
                                  precise && threads == 1,
                                  calloc((size_t)steps, sizeof(tn_global *)),
                                  0};
            running[i] = start_thread(run_model, &runs[i]);
        }
        for (int i = 0; i < threads; i++) join_thread(running[i]);
        assert_true(stats().young_collections > 0 && stats().full_collections > 0);
        close_heap();
        free_outside_slots();
        for (int i = 0; i < threads; i++) free(runs[i].finalized);
    }
}

TEST(the_model_agrees_under_the_default_policy) { run_mutators((tn_options){0}, 1, 200000); }

TEST(the_model_agrees_when_copying) {
    run_mutators((tn_options){.gear = TN_GEAR_COPY, .eden_size = 128 * KIB, .tenuring_age = 3}, 1,
                 100000);
}

TEST(the_model_agrees_when_marking_in_place) {
    run_mutators((tn_options){.gear = TN_GEAR_IN_PLACE, .eden_size = 128 * KIB}, 1, 100000);
}

TEST(the_model_agrees_when_untraced) {
    run_mutators((tn_options){.gear = TN_GEAR_UNTRACED, .eden_size = 128 * KIB}, 1, 100000);
}

TEST(the_model_agrees_when_always_compacting) {
    run_mutators((tn_options){.compaction = TN_COMPACT_ALWAYS, .eden_size = 256 * KIB}, 1, 100000);
}

TEST(the_model_agrees_in_a_tight_heap) {
    run_mutators((tn_options){.max_heap = 16 * MIB}, 1, 100000);
}

TEST(the_model_agrees_on_many_threads) {
    run_mutators((tn_options){.eden_size = 512 * KIB}, 5, 40000);
}

TEST(the_model_agrees_when_marking_in_slices) {
    run_mutators((tn_options){.eager = true, .gc_threads = TN_NONE, .eden_size = 64 * KIB}, 1,
                 100000);
}

TEST(the_model_agrees_with_helpers_in_every_phase) {
    for (tn_gear gear = TN_GEAR_AUTO; gear <= TN_GEAR_UNTRACED; gear++) {
        run_mutators(
            (tn_options){.eager = true, .gc_threads = 2, .gear = gear, .eden_size = 128 * KIB}, 1,
            40000);
    }
}

/* So short a goal makes scavenges give up, closing pauses overrun, and the signal come at once. */
TEST(the_model_agrees_on_many_threads_with_no_time_to_spare) {
    run_mutators((tn_options){.eager = true,
                              .gc_threads = 2,
                              .pause_goal = TN_MICROSECONDS(50),
                              .eden_size = 256 * KIB},
                 4, 40000);
}
