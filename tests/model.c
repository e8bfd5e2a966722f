#include "model.h"

#include "shadow.h"

/* The roots are registered ones, scoped handles, global handles and pins, in equal numbers. */
enum { ROOTS_OF_A_KIND = 12, MODEL_ROOTS = 4 * ROOTS_OF_A_KIND, STEPS_PER_CHECK = 2000 };

typedef struct model {
    model_run *run;
    uint64_t random;
    shadow *shadows; /* by number */
    uint32_t next_id;
    uint32_t root_ids[MODEL_ROOTS];
    Object *registered[ROOTS_OF_A_KIND];
    tn_handle *handles[ROOTS_OF_A_KIND];
    tn_global *globals[ROOTS_OF_A_KIND];
    Object *pinned[ROOTS_OF_A_KIND];
    tn_handle *queue;
    size_t collected; /* from the run's finalized objects */
    size_t overhead;  /* live bytes that are not the model's objects */
} model;

static size_t below(model *state, size_t bound) {
    state->random = state->random * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state->random >> 33) % bound;
}

static Object *root_get(const model *state, size_t root) {
    size_t index = root / 4;
    if (root % 4 == 0) return state->registered[index];
    if (root % 4 == 3) return state->pinned[index];
    return root % 4 == 1 ? state->handles[index]->object
                         : tn_global_get(self, state->globals[index]);
}

static void root_set(model *state, size_t root, Object *object) {
    size_t index = root / 4;
    state->root_ids[root] = object ? object->id : 0;
    if (root % 4 == 0) state->registered[index] = object;
    if (root % 4 == 1) state->handles[index]->object = object;
    if (root % 4 == 2) tn_global_set(self, state->globals[index], object);
    if (root % 4 != 3) return;
    tn_pin(self, object);
    tn_unpin(self, state->pinned[index]);
    state->pinned[index] = object;
}

/* Some reachable object, or NULL. It keeps out of ephemerons, which may lead to finalized objects.
 */
static Object *wander(model *state) {
    Object *object = root_get(state, below(state, MODEL_ROOTS));
    for (size_t hops = below(state, 12);
         object && hops && object_slots(object) && !shape_has_pairs(object->shape); hops--) {
        Object *next = object_get(object, below(state, object_slots(object)));
        if (next) object = next;
    }
    return object;
}

static void set_slot(model *state, Object *holder, size_t slot, Object *target, bool fresh) {
    object_set(holder, slot, target, fresh);
    state->shadows[holder->id].targets[slot] = target ? target->id : 0;
}

static void connect(model *state, Object *holder, Object *target, bool fresh) {
    if (!holder || !object_slots(holder) || holder->shape >= SHAPE_SOFT_REF) return;
    size_t slot = below(state, object_slots(holder));
    if (holder->shape == SHAPE_TABLE) {
        Object *key = wander(state);
        tn_begin_update(self);
        set_slot(state, holder, slot & ~(size_t)1, key, false);
        set_slot(state, holder, slot | 1, key ? target : NULL, false);
        tn_end_update(self);
    } else {
        set_slot(state, holder, slot, target, fresh);
    }
}

/* Mostly short; now and then a whole block, a run, or a large object. */
static size_t random_length(model *state) {
    size_t dice = below(state, 2000);
    return below(state, dice == 0 ? 50000 : dice < 8 ? 3000 : dice < 100 ? 100 : 6);
}

static void give_shadow(model *state, const Object *object, const shadow *copied) {
    shadow *made = &state->shadows[object->id];
    made->slots = object_slots(object);
    made->kind = object->shape;
    made->bytes = object_cell_size(object);
    made->targets = calloc(made->slots + 1, sizeof(uint32_t));
    for (size_t i = 0; copied && i < made->slots && i < copied->slots; i++)
        made->targets[i] = copied->targets[i];
}

static Object *create_wrapper(model *state, shape kind) {
    Object *targets[] = {wander(state), wander(state)};
    uint32_t ids[] = {targets[0] ? targets[0]->id : 0,
                      targets[0] && targets[1] ? targets[1]->id : 0};
    bool has_queue = kind == SHAPE_PHANTOM_REF || (kind != SHAPE_EPHEMERON && below(state, 2));
    Object *object = object_wrap(kind, ++state->next_id, targets[0], targets[1],
                                 has_queue ? state->queue->object : NULL);
    give_shadow(state, object, &(shadow){.targets = ids, .slots = 2});
    state->shadows[object->id].has_queue = has_queue && ids[0];
    return object;
}

static Object *create(model *state, shape kind) {
    if (kind >= SHAPE_SOFT_REF) return create_wrapper(state, kind);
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

static void on_finalize(tn_thread *thread, void *object, void *data) {
    model_run *run = data;
    tn_global *kept = tn_global_new(thread, object);
    size_t index = __atomic_fetch_add(&run->finalized_count, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&run->finalized[index], kept, __ATOMIC_RELEASE);
}

static void change_notes(model *state, Object *object) {
    if (!object) return;
    shadow *known = &state->shadows[object->id];
    size_t dice = below(state, 8);
    if (dice < 3) {
        if (!known->hash) known->hash = tn_hash(self, object);
    } else if (dice == 3) {
        assert_int_equal(tn_cancel_finalizer(self, object), known->finalizable);
        known->finalizable = false;
    } else {
        assert_true(tn_set_finalizer(self, object, on_finalize, state->run));
        known->finalizable = true;
    }
}

/* ---- Checking. If it is `exact`, a full collection has just run, and must have found everything.
 * ---- */

typedef struct comparison {
    model *state;
    bool exact;
    const Object **stack;
    size_t depth;
} comparison;

static void fail_for(const model *state, uint32_t id, const char *fault) {
    fail_msg("seed %ju: object %u %s", (uintmax_t)state->run->seed, id, fault);
}

static void expect(comparison *now, const Object *object, uint32_t id) {
    if (!object && !id) return;
    if (!object || object->id != id) fail_for(now->state, id, "is not where it should be");
    shadow *known = &now->state->shadows[id];
    if (known->seen_at && known->seen_at != object) fail_for(now->state, id, "exists twice");
    if (!known->seen_at) now->stack[now->depth++] = object;
    known->seen_at = object;
}

static void compare_slots(comparison *now, const Object *object, shadow *known) {
    for (size_t i = 0; i < known->slots; i++) {
        const Object *target = object_get(object, i);
        bool is_value = shape_has_pairs(known->kind) && i % 2;
        bool doomed =
            !is_value && known->targets[i] && shadow_slot_is_doomed(now->state->shadows, known, i);
        if (doomed && now->exact && (target || (known->has_queue && !known->queued)))
            fail_for(now->state, object->id, "was not cleared and queued");
        if (known->kind == SHAPE_PHANTOM_REF) {
            assert_null(target);
            continue;
        }
        if (!target && !is_value && known->targets[i] &&
            shadow_slot_may_be_clear(now->state->shadows, known, i))
            known->targets[i] = known->targets[i + shape_has_pairs(known->kind)] = 0;
        expect(now, target, known->targets[i]);
    }
}

static void compare_graphs(model *state, bool exact, size_t finalized) {
    comparison now = {state, exact, malloc((state->next_id + 1) * sizeof(void *)), 0};
    tn_begin_update(self); /* addresses are about to be kept in malloc memory */
    for (size_t root = 0; root < MODEL_ROOTS; root++)
        expect(&now, root_get(state, root), state->root_ids[root]);
    for (size_t i = state->collected; i < finalized; i++) {
        const Object *object = tn_global_get(self, state->run->finalized[i]);
        expect(&now, object, object->id);
    }
    while (now.depth) {
        const Object *object = now.stack[--now.depth];
        shadow *known = &state->shadows[object->id];
        object_check(object);
        assert_int_equal(object_slots(object), known->slots);
        if (known->hash) assert_int_equal(tn_hash(self, object), known->hash);
        compare_slots(&now, object, known);
    }
    tn_end_update(self);
    free(now.stack);
}

/* Returns the bytes of the references that only the queue was keeping. */
static size_t check_queue(model *state) {
    size_t bytes = 0;
    for (tn_ref *ref; (ref = tn_queue_poll(self, state->queue->object));) {
        uint32_t id = (uint32_t)(uintptr_t)tn_ref_value(self, ref);
        shadow *known = &state->shadows[id];
        if (known->queued || !known->has_queue || tn_ref_get(self, ref))
            fail_for(state, id, "is wrongly in the queue");
        if (known->targets && !shadow_slot_may_be_clear(state->shadows, known, 0))
            fail_for(state, id, "was queued too soon");
        known->queued = true;
        if (known->reach < REACH_FROM_FINALIZER) bytes += tn_size_of(self, ref);
    }
    return bytes;
}

static void resurrect(model *state, Object *object) {
    root_set(state, below(state, MODEL_ROOTS), object);
    for (uint32_t id = 1; id <= state->next_id; id++)
        state->shadows[id].was_spared |= state->shadows[id].reach == REACH_FROM_FINALIZER;
}

/* A thread that is alone resurrects some. */
static void check_finalized(model *state, bool exact, size_t finalized) {
    for (; state->collected < finalized; state->collected++) {
        tn_global *kept = state->run->finalized[state->collected];
        Object *object = tn_global_get(self, kept);
        shadow *known = &state->shadows[object->id];
        if (!known->finalizable || known->reach != REACH_FROM_FINALIZER)
            fail_for(state, object->id, "was wrongly finalized");
        known->finalizable = false;
        if (state->run->alone && below(state, 16) == 0) resurrect(state, object);
        tn_global_free(self, kept);
    }
    for (uint32_t id = 1; exact && id <= state->next_id; id++) {
        if (state->shadows[id].finalizable && state->shadows[id].reach != REACH_STRONGLY)
            fail_for(state, id, "was not finalized");
    }
}

static void check(model *state) {
    size_t dice = below(state, 8), live_bytes = 0;
    if (dice == 0) tn_collect_young(self);
    if (dice == 1) tn_collect(self);
    if (dice == 2) tn_compact(self);
    bool exact = state->run->alone && (dice == 1 || dice == 2);
    shadows_judge(state->shadows, state->next_id, state->root_ids, MODEL_ROOTS);
    for (uint32_t id = 1; id <= state->next_id; id++)
        live_bytes +=
            state->shadows[id].reach >= REACH_FROM_FINALIZER ? state->shadows[id].bytes : 0;
    live_bytes += check_queue(state);
    size_t found_live = stats().live_bytes;

    while (state->run->alone && tn_run_finalizers(self, TN_ANY_ORDER, SIZE_MAX)) continue;
    size_t finalized = state->collected;
    while (__atomic_load_n(&state->run->finalized[finalized], __ATOMIC_ACQUIRE)) finalized++;
    compare_graphs(state, exact, finalized);
    check_finalized(state, exact, finalized);
    if (exact) assert_int_equal(found_live, state->overhead + live_bytes);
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
    } else if (dice < 930) {
        change_notes(state, wander(state));
    } else if (dice < 990) {
        tn_poll(self);
    } else {
        TN_BLOCKING(self, (void)0);
    }
}

void *run_model(void *run) {
    model *state = calloc(1, sizeof *state);
    state->run = run;
    state->random = state->run->seed;
    state->shadows = calloc((size_t)state->run->steps + 1, sizeof(shadow));

    self = state->run->precise ? tn_attach_precise(heap) : tn_attach(heap);
    tn_root *root = TN_ADD_ROOT(heap, state->registered);
    for (size_t i = 0; i < ROOTS_OF_A_KIND; i++) {
        state->handles[i] = tn_handle_new(self, NULL);
        state->globals[i] = tn_global_new(self, NULL);
    }
    state->queue = tn_handle_new(self, tn_queue_new(self));
    tn_collect(self);
    state->overhead = stats().live_bytes;

    for (long i = 1; i <= state->run->steps; i++) {
        step(state);
        if (i % STEPS_PER_CHECK == 0) check(state);
    }
    for (size_t i = 0; i < MODEL_ROOTS; i++) root_set(state, i, NULL);
    for (uint32_t id = 1; id <= state->next_id; id++) free(state->shadows[id].targets);
    tn_remove_root(heap, root);
    tn_detach(self);
    free(state->shadows);
    free(state);
    return NULL;
}
