/* The life of one thread's mutator, and how often it does what. */
#include "model.h"

enum { STEPS_PER_PULSE = 200, STEPS_PER_CHECK = 2000 };

static void poll_once(model *state) {
    (void)state;
    tn_poll(self);
}

static void block_briefly(model *state) {
    (void)state;
    TN_BLOCKING(self, (void)0);
}

typedef struct operation {
    void (*run)(model *state);
    size_t weight;
    unsigned needs;
} operation;

enum { GRAPH_OPERATIONS = 12 };

/* Those that collect are rare, so that most markings run their course beside the program. */
static const operation operations[] = {
    {add_object, 56000, 0},
    {change_slot, 30000, 0},
    {poll_once, 6000, 0},
    {change_notes, 2700, 0},
    {add_resized_array, 2000, 0},
    {block_briefly, 1000, 0},
    {copy_slots, 600, 0},
    {write_then_tell, 600, 0},
    {change_map, 400, 0},
    {change_root, 300, 0},
    {change_reference, 200, 0},
    {write_for_a_while, 100, 0},
    {check_graph, 1, 0},
    {trade_list, 300, USE_THREADS},
    {push_or_pop, 600, USE_THREADS},
    {host_visitor, 5, USE_THREADS},
    {spin, 4, USE_THREADS},
    {run_fiber, 100, USE_CONTROL},
    {jump, 12, USE_CONTROL},
    {disable_for_a_while, 10, USE_STEERING},
    {collect_for_a_while, 20, USE_STEERING},
    {walk_to_roots, 2, USE_STEERING},
    {run_some_finalizers, 30, USE_STEERING},
    {change_limit, 3, USE_STEERING},
    {exhaust_heap, 2, USE_STEERING},
    {use_stack, 8, USE_KIT},
    {use_class, 40, USE_KIT},
    {use_interner, 400, USE_KIT},
    {use_monitor, 60, USE_KIT},
    {use_counted, 100, USE_KIT},
    {write_snapshot_now, 1, USE_FILES},
    {write_profile_now, 1, USE_FILES},
    {signal_for_snapshot, 1, USE_FILES},
    {fork_and_go_on, 1, USE_FORK},
};

/* One of the first `count`. A fuzzer's script is short, so a byte of it can name a rare one. */
static void operate(model *state, size_t count) {
    size_t named = state->dice.left ? below(state, 256) : count;
    const operation *chosen = operations + (named < count ? named : 0);
    if (named >= count) {
        size_t total = 0;
        for (size_t i = 0; i < count; i++) total += operations[i].weight;
        for (size_t left = below(state, total); left >= chosen->weight; chosen++)
            left -= chosen->weight;
    }
    if (!(chosen->needs & ~state->round->plan.features)) chosen->run(state);
}

/* These choices are many, so they are not taken from a script, which also gets fewer. */
void change_graph(model *state, size_t most_steps) {
    size_t steps = below(state, (state->dice.script ? most_steps / 8 : most_steps) + 1);
    dice outer = state->dice;
    state->dice = (dice){.state = dice_next(&outer)};
    while (steps--) operate(state, GRAPH_OPERATIONS);
    state->dice = outer;
}

static void visit_registered(tn_visitor *visitor, void *data) {
    model *state = data;
    tn_visit_as(visitor, "registered");
    for (size_t i = 0; i < ROOTS_OF_A_KIND; i++) tn_visit(visitor, &state->registered[i]);
}

static tn_root *add_roots(model *state) {
    for (size_t i = 0; i < ROOTS_OF_A_KIND; i++) {
        state->handles[i] = tn_handle_new(self, NULL);
        state->globals[i] = tn_global_new(self, NULL);
    }
    state->queue = tn_handle_new(self, tn_queue_new(self));
    assert_non_null(TN_ADD_THREAD_ROOT(self, state->interned));
    assert_non_null(TN_ADD_THREAD_ROOT(self, state->instances));
    return below(state, 2) ? TN_ADD_ROOT(heap, state->registered)
                           : tn_add_root_callback(heap, "model", visit_registered, state);
}

static void pulse(model *state) {
    if (state->round->plan.show_life) state->round->plan.show_life();
    relieve_thrashing(state);
}

void *run_model(void *argument) {
    model *state = argument;
    state->shadow_room = 256;
    state->shadows = calloc(state->shadow_room, sizeof(shadow));
    self = state->precise ? tn_attach_precise(heap) : tn_attach(heap);
    tn_root *root = add_roots(state);

    /* Each step has a seed of its own, so one that timing changes does not change the rest. */
    dice seeds = {.state = dice_next(&state->dice)};
    while (state->step < state->round->plan.steps && !dice_ran_out(&state->dice)) {
        state->dice.state = dice_next(&seeds);
        operate(state, sizeof operations / sizeof *operations);
        if (++state->step % STEPS_PER_PULSE == 0) pulse(state);
        if (state->step % STEPS_PER_CHECK == 0) check_graph(state);
    }
    check_graph(state);

    for (size_t i = 0; i < MODEL_ROOTS; i++) root_set(state, i, NULL);
    for (size_t i = 0; i < ROOTS_OF_A_KIND; i++) tn_global_free(self, state->globals[i]);
    tn_remove_root(heap, root);
    tn_detach(self);
    for (uint32_t id = 1; id <= state->next_id; id++) free(state->shadows[id].targets);
    free(state->shadows);
    return NULL;
}
