/* A round's heap, its waves of threads, and what must hold after each. */
#include "model.h"

#include <unistd.h>

round_state this_round;

static void count_pause(tn_heap *its_heap, const tn_collection *collection, void *data) {
    (void)its_heap, (void)data;
    if (!collection->ended) COUNT(this_round.pauses_begun, 1);
    if (collection->ended)
        assert_true(COUNT(this_round.pauses_ended, 1) <= READ(this_round.pauses_begun));
}

void round_begin(const round_plan *plan) {
    this_round = (round_state){
        .plan = *plan, .options = plan->options, .walking = PTHREAD_RWLOCK_INITIALIZER};
    prepare_files();
    open_heap(this_round.options, plan->options.verify ? PRECISE : UNVERIFIED);
    tn_on_collection(heap, count_pause, NULL);
    tn_on_exhaustion(heap, on_exhaustion, NULL);
    set_names();
    define_shapes();
    assert_non_null(TN_ADD_ROOT(heap, this_round.board));
    this_round.counted_type = TN_DEFINE(heap, Link, next);
    this_round.monitors = tn_monitors_new(heap);
}

void round_end(void) {
    tn_monitors_free(this_round.monitors);
    tn_stats totals = stats();
    assert_int_equal(totals.young_collections + totals.full_collections,
                     READ(this_round.pauses_ended));
    close_heap();
    free_outside_slots();
    assert_int_equal(this_round.fibers, 0);
    check_and_remove_files();
}

static void put_on_board(size_t slot, void *object) {
    assert_non_null(object);
    tn_store(self, &this_round.board[slot], object);
}

static bool count_object(tn_thread *thread, void *object, void *count) {
    (void)thread, (void)object;
    ++*(size_t *)count;
    return true;
}

static size_t objects_left(void) {
    size_t count = 0;
    assert_true(tn_walk(self, count_object, &count));
    return count;
}

static size_t classes_left(void) {
    tn_area_stats classes = tn_area_stats_of(roots[0]);
    return classes.classes_made - classes.classes_unloaded;
}

/* The finalizer thread's stack may keep things until it goes back to sleep. */
static void await_none(size_t (*left)(void), const char *what) {
    for (unsigned tries = 0; tn_reclaim(self, true), left(); tries++) {
        if (tries == 200) fail_msg("%zu %s outlive their wave", left(), what);
        TN_BLOCKING(self, usleep(100 * tries));
    }
}

/* With `scan_statics`, a stray word may keep anything until the heap is destroyed. */
static void expect_all_to_die(void) {
    clear_lists();
    assert_int_equal(READ(this_round.unclosed), 0);
    roots[0] = this_round.board[BOARD_AREA];
    this_round.board = NULL;
    this_round.increments = 0;
    if (this_round.options.scan_statics) return;
    await_none(classes_left, "classes");
    assert_int_equal(tn_area_stats_of(roots[0]).used_bytes, 0);
    roots[0] = NULL;
    await_none(objects_left, "objects");
    tn_reclaim(self, true); /* waits for destructors on other threads */
    assert_int_equal(READ(this_round.fibers), 0);
    assert_int_equal(stats().external_bytes, 0);
    free_outside_slots();
}

static void prepare_model(model *state, unsigned index, dice *choices) {
    const round_plan *plan = &this_round.plan;
    size_t room = plan->steps / 8 + 64;
    *state = (model){.round = &this_round,
                     .dice = dice_share(choices, plan->threads - index),
                     .precise = plan->precise >> index & 1,
                     .finalized = calloc(1, sizeof(finalized_list) + (room + 1) * sizeof(void *))};
    state->finalized->room = room;
    state->alone = plan->threads == 1 && state->precise && plan->options.manual_finalizers &&
                   !plan->options.scan_statics;
}

static void run_models(model *models, unsigned count) {
    pthread_t running[MOST_MUTATORS];
    for (unsigned i = 0; i < count; i++) running[i] = start_thread(run_model, &models[i]);
    for (unsigned i = 0; i < count; i++) assert_int_equal(pthread_join(running[i], NULL), 0);
}

void run_wave(dice *choices) {
    this_round.board = tn_new_array(self, refs_type, BOARD_SLOTS);
    put_on_board(BOARD_COUNTER, new_node(0));
    put_on_board(BOARD_INTERNER, tn_interner_new(self));
    put_on_board(BOARD_AREA, tn_area_new(self, 0));

    unsigned threads = this_round.plan.threads;
    model *models = calloc(threads, sizeof *models);
    for (unsigned i = 0; i < threads; i++) prepare_model(&models[i], i, choices);
    /* In a safe region from the start: if it were preempted, this thread would keep cells of its
     * own, and no mutator could be sure of being alone. */
    TN_BLOCKING(self, run_models(models, threads));

    tn_finalize_all(self);
    for (model *state = models; state < models + threads; state++) {
        while (state->collected < READ(state->finalized->count))
            tn_global_free(self, state->finalized->objects[state->collected++]);
        free(state->finalized);
    }
    free(models);
    expect_all_to_die();
}
