#include "model.h"

#include "shapes.h"

/* The roots are registered ones, scoped handles and global handles, in equal numbers. */
enum { ROOTS_OF_A_KIND = 16, MODEL_ROOTS = 3 * ROOTS_OF_A_KIND, STEPS_PER_CHECK = 2000 };

typedef struct shadow {
    uint32_t *targets; /* by number; zero for none */
    size_t slots;
    const Object *seen_at; /* during a check */
} shadow;

typedef struct model {
    model_run run;
    uint64_t random;
    shadow *shadows; /* by number */
    uint32_t next_id;
    uint32_t root_ids[MODEL_ROOTS];
    Object *registered[ROOTS_OF_A_KIND];
    tn_handle *handles[ROOTS_OF_A_KIND];
    tn_global *globals[ROOTS_OF_A_KIND];
    size_t overhead; /* live bytes that are not the model's objects */
} model;

static size_t below(model *state, size_t bound) {
    state->random = state->random * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state->random >> 33) % bound;
}

static Object *root_get(const model *state, size_t root) {
    size_t index = root / 3;
    if (root % 3 == 0) return state->registered[index];
    return root % 3 == 1 ? state->handles[index]->object
                         : tn_global_get(self, state->globals[index]);
}

static void root_set(model *state, size_t root, Object *object) {
    size_t index = root / 3;
    state->root_ids[root] = object ? object->id : 0;
    if (root % 3 == 0) state->registered[index] = object;
    if (root % 3 == 1) state->handles[index]->object = object;
    if (root % 3 == 2) tn_global_set(self, state->globals[index], object);
}

/* Some reachable object, or NULL. */
static Object *wander(model *state) {
    Object *object = root_get(state, below(state, MODEL_ROOTS));
    for (size_t hops = below(state, 12); object && hops && object_slots(object); hops--) {
        Object *next = object_get(object, below(state, object_slots(object)));
        if (next) object = next;
    }
    return object;
}

static void connect(model *state, Object *holder, Object *target, bool fresh) {
    if (!holder || !object_slots(holder)) return;
    size_t slot = below(state, object_slots(holder));
    object_set(holder, slot, target, fresh);
    state->shadows[holder->id].targets[slot] = target ? target->id : 0;
}

/* Mostly short; now and then a whole block, a run, or a large object. */
static size_t random_length(model *state) {
    size_t dice = below(state, 2000);
    return below(state, dice == 0 ? 50000 : dice < 8 ? 3000 : dice < 100 ? 100 : 6);
}

static void give_shadow(model *state, const Object *object, const shadow *copied) {
    shadow *made = &state->shadows[object->id];
    made->slots = object_slots(object);
    made->targets = calloc(made->slots + 1, sizeof(uint32_t));
    for (size_t i = 0; copied && i < made->slots && i < copied->slots; i++)
        made->targets[i] = copied->targets[i];
}

static Object *create(model *state, shape kind) {
    Object *object = object_new(kind, ++state->next_id, random_length(state));
    give_shadow(state, object, NULL);
    for (size_t edges = below(state, 3); edges; edges--)
        connect(state, object, wander(state), true);
    return object;
}

static void add_object(model *state) {
    /* Ambiguous objects pin whole blocks, so they come in spells, to let the rest move too. */
    shape kind = below(state, 2) ? SHAPE_PLAIN : (shape)below(state, SHAPES);
    if (kind == SHAPE_AMBIGUOUS && state->next_id / 4096 % 4) kind = SHAPE_ARRAY;
    Object *object = create(state, kind);
    size_t root = below(state, MODEL_ROOTS);
    if (!state->root_ids[root] || below(state, 8) == 0) {
        connect(state, object, root_get(state, root), true);
        root_set(state, root, object);
    } else {
        connect(state, wander(state), object, false);
    }
}

/* Resizing may make a new object, so it is done to one that nothing else refers to. */
static void add_resized_array(model *state) {
    Object *array = create(state, SHAPE_ARRAY);
    shadow before = state->shadows[array->id];
    array = object_resize(array, random_length(state));
    give_shadow(state, array, &before);
    free(before.targets);
    connect(state, wander(state), array, false);
}

static void expect(model *state, const Object *object, uint32_t id, const Object **stack,
                   size_t *depth) {
    if (!object && !id) return;
    if (!object || object->id != id)
        fail_msg("seed %ju: object %u is not where it should be", (uintmax_t)state->run.seed, id);
    shadow *known = &state->shadows[id];
    if (known->seen_at && known->seen_at != object) fail_msg("object %u exists twice", id);
    if (!known->seen_at) stack[(*depth)++] = object;
    known->seen_at = object;
}

/* Returns the bytes of the reachable objects' cells. Drops the shadows of the rest. */
static size_t compare_graphs(model *state) {
    const Object **stack = malloc((state->next_id + 1) * sizeof(void *));
    size_t depth = 0, bytes = 0;
    tn_begin_update(self); /* addresses are about to be kept in malloc memory */
    for (size_t root = 0; root < MODEL_ROOTS; root++)
        expect(state, root_get(state, root), state->root_ids[root], stack, &depth);
    while (depth) {
        const Object *object = stack[--depth];
        const shadow *known = &state->shadows[object->id];
        object_check(object);
        assert_int_equal(object_slots(object), known->slots);
        for (size_t i = 0; i < known->slots; i++)
            expect(state, object_get(object, i), known->targets[i], stack, &depth);
        bytes += object_cell_size(object);
    }
    for (uint32_t id = 1; id <= state->next_id; id++) {
        shadow *known = &state->shadows[id];
        if (!known->seen_at) {
            free(known->targets);
            known->targets = NULL;
        }
        known->seen_at = NULL;
    }
    tn_end_update(self);
    free(stack);
    return bytes;
}

static void check(model *state) {
    size_t dice = below(state, 8);
    if (dice == 0) tn_collect_young(self);
    if (dice == 1) tn_collect(self);
    if (dice == 2) tn_compact(self);
    size_t bytes = compare_graphs(state);
    if (state->run.alone && (dice == 1 || dice == 2))
        assert_int_equal(stats().live_bytes, state->overhead + bytes);
}

static void step(model *state) {
    size_t dice = below(state, 1000);
    if (dice < 560) {
        add_object(state);
    } else if (dice < 580) {
        add_resized_array(state);
    } else if (dice < 900) {
        Object *holder = wander(state);
        connect(state, holder, dice < 860 ? wander(state) : NULL, false);
    } else if (dice < 903) {
        size_t root = below(state, MODEL_ROOTS);
        root_set(state, root, dice < 902 ? wander(state) : NULL);
    } else if (dice < 990) {
        tn_poll(self);
    } else {
        TN_BLOCKING(self, (void)0);
    }
}

void *run_model(void *run) {
    model *state = calloc(1, sizeof *state);
    state->run = *(model_run *)run;
    state->random = state->run.seed;
    state->shadows = calloc((size_t)state->run.steps + 1, sizeof(shadow));

    self = state->run.precise ? tn_attach_precise(heap) : tn_attach(heap);
    tn_root *root = TN_ADD_ROOT(heap, state->registered);
    for (size_t i = 0; i < ROOTS_OF_A_KIND; i++) {
        state->handles[i] = tn_handle_new(self, NULL);
        state->globals[i] = tn_global_new(self, NULL);
    }
    tn_collect(self);
    state->overhead = stats().live_bytes;

    for (long i = 1; i <= state->run.steps; i++) {
        step(state);
        if (i % STEPS_PER_CHECK == 0) check(state);
    }
    for (size_t i = 0; i < MODEL_ROOTS; i++) root_set(state, i, NULL);
    compare_graphs(state);
    tn_remove_root(heap, root);
    tn_detach(self);
    free(state->shadows);
    free(state);
    return NULL;
}
