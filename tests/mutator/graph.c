/* The operations on a mutator's own graph, each of which changes the shadow to match. */
#include "model.h"

Object *root_get(const model *state, size_t root) {
    size_t index = root / 4;
    if (root % 4 == 0) return state->registered[index];
    if (root % 4 == 3) return state->pinned[index];
    return root % 4 == 1 ? state->handles[index]->object
                         : tn_global_get(self, state->globals[index]);
}

void root_set(model *state, size_t root, Object *object) {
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

/* It keeps out of ephemerons, which may lead to finalized objects. */
Object *wander(model *state) {
    Object *object = root_get(state, below(state, MODEL_ROOTS));
    for (size_t hops = below(state, 12);
         object && hops && object_slots(object) && !shape_has_pairs(object->shape); hops--) {
        Object *next = object_get(object, below(state, object_slots(object)));
        if (next) object = next;
    }
    return object;
}

static void set_slot(model *state, Object *holder, size_t slot, Object *target, writing how) {
    object_set(holder, slot, target, how);
    state->shadows[holder->id].targets[slot] = target ? target->id : 0;
}

static void connect(model *state, Object *holder, Object *target, writing how) {
    if (!holder || !object_slots(holder) || holder->shape >= SHAPE_WEAK_MAP) return;
    size_t slot = below(state, object_slots(holder));
    if (holder->shape == SHAPE_TABLE) {
        Object *key = wander(state);
        tn_begin_update(self);
        set_slot(state, holder, slot & ~(size_t)1, key, WRITE_STORE);
        set_slot(state, holder, slot | 1, key ? target : NULL, WRITE_STORE);
        tn_end_update(self);
    } else {
        set_slot(state, holder, slot, target, how);
    }
}

/* Mostly short; now and then a whole block, a run, or a large object. */
static size_t random_length(model *state) {
    size_t odds = below(state, 2000);
    return below(state, odds == 1 ? 50000 : odds > 1992 ? 3000 : odds > 1900 ? 100 : 6);
}

static uint32_t new_id(model *state) {
    if (++state->next_id >= state->shadow_room) {
        state->shadow_room *= 2;
        shadow *grown = realloc(state->shadows, state->shadow_room * sizeof(shadow));
        assert_non_null(grown);
        state->shadows = grown;
    }
    state->shadows[state->next_id] = (shadow){0};
    return state->next_id;
}

/* Where soft references may be cleared, no more can be asked of them than of weak ones. */
static void give_shadow(model *state, const Object *object, const shadow *copied) {
    shadow *made = &state->shadows[object->id];
    made->slots = object_slots(object);
    bool at_risk = object->shape == SHAPE_SOFT_REF && memory_may_be_short(state->round);
    made->kind = at_risk ? SHAPE_WEAK_REF : object->shape;
    made->home = object->shape == SHAPE_IMMOVABLE ? hide(object) : 0;
    made->outside = object_outside(object);
    made->targets = calloc(made->slots + 1, sizeof(uint32_t));
    for (size_t i = 0; copied && i < made->slots && i < copied->slots; i++)
        made->targets[i] = copied->targets[i];
}

static Object *create_wrapper(model *state, shape kind) {
    Object *targets[] = {kind == SHAPE_WEAK_MAP ? NULL : wander(state), wander(state)};
    uint32_t ids[] = {targets[0] ? targets[0]->id : 0,
                      targets[0] && targets[1] ? targets[1]->id : 0};
    bool has_queue = kind == SHAPE_PHANTOM_REF || (!shape_has_pairs(kind) && below(state, 2));
    Object *object = object_wrap(kind, new_id(state), targets[0], targets[1],
                                 has_queue ? state->queue->object : NULL);
    give_shadow(state, object, &(shadow){.targets = ids, .slots = 2});
    state->shadows[object->id].has_queue = has_queue && ids[0];
    return object;
}

static Object *create(model *state, shape kind) {
    if (kind >= SHAPE_WEAK_MAP) return create_wrapper(state, kind);
    Object *object = object_new(kind, new_id(state), random_length(state));
    give_shadow(state, object, NULL);
    for (size_t edges = below(state, 3); edges; edges--)
        connect(state, object, wander(state), WRITE_INIT);
    return object;
}

void add_object(model *state) {
    /* Ambiguous objects pin whole blocks, so they come in spells, to let the rest move too. */
    shape kind = below(state, 2) ? SHAPE_PLAIN : (shape)below(state, SHAPES);
    if (kind == SHAPE_AMBIGUOUS && state->next_id / 4096 % 4) kind = SHAPE_ARRAY;
    Object *object = create(state, kind);
    size_t root = below(state, MODEL_ROOTS);
    if (!state->root_ids[root] || below(state, 8) == 0) {
        connect(state, object, root_get(state, root), WRITE_INIT);
        root_set(state, root, object);
    } else {
        connect(state, wander(state), object, WRITE_STORE);
    }
}

/* Resizing may make a new object, so it is done to one that nothing else refers to. */
void add_resized_array(model *state) {
    Object *array = create(state, SHAPE_ARRAY);
    shadow before = state->shadows[array->id];
    array = object_resize(array, random_length(state));
    give_shadow(state, array, &before);
    free(before.targets);
    connect(state, wander(state), array, WRITE_STORE);
}

static void on_finalize(tn_thread *thread, void *object, void *data) {
    finalized_list *list = data;
    tn_global *kept = tn_global_new(thread, object);
    size_t index = __atomic_fetch_add(&list->count, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&list->objects[index], kept, __ATOMIC_RELEASE);
}

void change_notes(model *state) {
    Object *object = wander(state);
    if (!object) return;
    shadow *known = &state->shadows[object->id];
    size_t choice = below(state, 8);
    if (choice < 3) {
        if (!known->hash) known->hash = tn_hash(self, object);
    } else if (choice == 3 || !state->finalized->room) {
        assert_int_equal(tn_cancel_finalizer(self, object), known->finalizable);
        known->finalizable = false;
    } else {
        assert_true(tn_set_finalizer(self, object, on_finalize, state->finalized));
        state->finalized->room--;
        known->finalizable = true;
    }
}

void change_slot(model *state) {
    Object *holder = wander(state), *target = below(state, 8) ? wander(state) : NULL;
    connect(state, holder, target, (writing)below(state, WRITE_INIT));
}

void change_root(model *state) {
    size_t root = below(state, MODEL_ROOTS);
    root_set(state, root, below(state, 3) ? wander(state) : NULL);
}

/* NULL if a few tries find none with slots. */
static Object *find(model *state, shape first, shape last) {
    for (int tries = 0; tries < 8; tries++) {
        Object *object = wander(state);
        if (object && object->shape >= first && object->shape <= last && object_slots(object))
            return object;
    }
    return NULL;
}

void change_map(model *state) {
    tn_scope scope = tn_scope_open(self);
    tn_handle *held = tn_handle_new(self, find(state, SHAPE_WEAK_MAP, SHAPE_WEAK_MAP));
    for (size_t puts = below(state, 16); held->object && puts; puts--) {
        Object *map = held->object, *key = below(state, 8) ? wander(state) : NULL,
               *value = key ? wander(state) : NULL;
        uint32_t *targets = state->shadows[map->id].targets, key_id = key ? key->id : 0,
                 value_id = value ? value->id : 0;
        size_t slot = object_put(map, below(state, map->length), key, value);
        targets[slot] = key_id;
        targets[slot + 1] = value_id;
    }
    tn_scope_close(self, scope);
}

static void change_ephemeron(model *state, const Object *wrapper, Object *value) {
    if (tn_ephemeron_set_value(self, (tn_ephemeron *)wrapper->words[0], value)) {
        state->shadows[wrapper->id].targets[1] = value ? value->id : 0;
    } else {
        assert_null(object_get(wrapper, 0));
    }
}

void change_reference(model *state) {
    Object *wrapper = find(state, SHAPE_SOFT_REF, SHAPE_EPHEMERON);
    if (!wrapper) return;
    if (wrapper->shape == SHAPE_EPHEMERON) {
        change_ephemeron(state, wrapper, wander(state));
        return;
    }
    tn_ref *ref = (tn_ref *)wrapper->words[0];
    const Object *target = object_get(wrapper, 0);
    if (target) assert_true(tn_ref_refers_to(self, ref, target));
    tn_ref_clear(self, ref);
    assert_true(tn_ref_refers_to(self, ref, NULL));
    state->shadows[wrapper->id].targets[0] = 0;
}

void copy_slots(model *state) {
    Object *to = find(state, SHAPE_ARRAY, SHAPE_WEAK_FIELDS);
    tn_type element = to ? shape_element(to->shape) : NULL;
    if (!element) return;
    Object *from = find(state, to->shape, to->shape);
    if (!from) from = to;
    size_t first = below(state, to->length), source = below(state, from->length),
           count = below(state, to->length - first + 1);
    uint32_t *written = state->shadows[to->id].targets + first,
             *read = state->shadows[from->id].targets + source;
    if (below(state, 4)) {
        if (count > from->length - source) count = from->length - source;
        memmove(written, read, count * sizeof *written);
        tn_copy(self, object_element(to, first), object_element(from, source), count, element);
    } else {
        for (size_t i = 0; i < count; i++) written[i] = *read;
        tn_fill(self, object_element(to, first), object_element(from, source), count, element);
    }
}

void write_then_tell(model *state) {
    Object *holder = find(state, SHAPE_PLAIN, SHAPE_TRACED_CONCURRENTLY), *target = wander(state);
    if (!holder) return;
    size_t slot = below(state, holder->length);
    tn_begin_update(self);
    set_slot(state, holder, slot, target, WRITE_RAW);
    if (holder->shape < SHAPE_TRACED && below(state, 2)) {
        tn_wrote_range(self, object_element(holder, slot), sizeof(void *));
    } else {
        tn_wrote_object(self, holder);
    }
    tn_end_update(self);
}

void write_for_a_while(model *state) {
    Object *holder = find(state, SHAPE_PLAIN, SHAPE_TRACED_CONCURRENTLY);
    if (!holder) return;
    tn_scope scope = tn_scope_open(self);
    tn_handle *held = tn_handle_new(self, holder);
    tn_begin_writing(self, holder);
    for (size_t writes = below(state, 32); writes; writes--) {
        connect(state, held->object, wander(state), WRITE_RAW);
        add_object(state);
    }
    tn_end_writing(self, held->object);
    tn_scope_close(self, scope);
}
