/* Walks a mutator's graph and its shadow side by side. If the check is `exact`, a full collection
 * has just run, and must have found everything. */
#include "model.h"

#include <poll.h>

typedef struct comparison {
    model *state;
    bool exact;
    const Object **stack;
    size_t depth;
} comparison;

static void fail_for(const model *state, uint32_t id, const char *fault) {
    fail_msg("step %zu: object %u %s", state->step, id, fault);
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
        /* What a spared object holds softly may be spared with it. */
        if (object->shape == SHAPE_SOFT_REF && known->reach != REACH_STRONGLY) doomed = false;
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

static bool was_destroyed(const shadow *known) {
    return known->outside && __atomic_load_n(&known->outside->destructions, __ATOMIC_RELAXED);
}

static void compare_graphs(model *state, bool exact, size_t finalized) {
    comparison now = {state, exact, malloc((state->next_id + 1) * sizeof(void *)), 0};
    tn_begin_update(self); /* addresses are about to be kept in malloc memory */
    for (size_t root = 0; root < MODEL_ROOTS; root++)
        expect(&now, root_get(state, root), state->root_ids[root]);
    for (size_t i = state->collected; i < finalized; i++) {
        const Object *object = tn_global_get(self, state->finalized->objects[i]);
        expect(&now, object, object->id);
    }
    while (now.depth) {
        const Object *object = now.stack[--now.depth];
        shadow *known = &state->shadows[object->id];
        object_check(object);
        assert_int_equal(object_slots(object), known->slots);
        if (known->hash) assert_int_equal(tn_hash(self, object), known->hash);
        if (known->home && known->home != hide(object)) fail_for(state, object->id, "has moved");
        if (was_destroyed(known)) fail_for(state, object->id, "was destroyed too soon");
        compare_slots(&now, object, known);
    }
    tn_end_update(self);
    free(now.stack);
}

static bool queue_is_readable(const model *state) {
    struct pollfd watched = {tn_queue_descriptor(self, state->queue->object), POLLIN, 0};
    assert_true(watched.fd >= 0);
    return poll(&watched, 1, 0) == 1;
}

static tn_ref *next_queued(model *state, bool exact) {
    bool readable = exact && queue_is_readable(state);
    tn_ref *ref = state->step % 3 ? tn_queue_poll(self, state->queue->object)
                                  : tn_queue_wait(self, state->queue->object, 1);
    if (exact) assert_int_equal(readable, ref != NULL);
    return ref;
}

static void check_queue(model *state, bool exact) {
    for (tn_ref *ref; (ref = next_queued(state, exact));) {
        uint32_t id = (uint32_t)(uintptr_t)tn_ref_value(self, ref);
        shadow *known = &state->shadows[id];
        if (known->queued || !known->has_queue || tn_ref_get(self, ref))
            fail_for(state, id, "is wrongly in the queue");
        if (known->targets && !shadow_slot_may_be_clear(state->shadows, known, 0))
            fail_for(state, id, "was queued too soon");
        known->queued = true;
    }
}

static void resurrect(model *state, Object *object) {
    root_set(state, below(state, MODEL_ROOTS), object);
    for (uint32_t id = 1; id <= state->next_id; id++) {
        reach found = state->shadows[id].reach;
        state->shadows[id].was_spared |=
            found == REACH_FROM_FINALIZER ||
            (found == REACH_WEAKLY && memory_may_be_short(state->round));
    }
}

/* A thread that is alone resurrects some. */
static void check_finalized(model *state, bool exact, size_t finalized) {
    for (; state->collected < finalized; state->collected++) {
        tn_global *kept = state->finalized->objects[state->collected];
        Object *object = tn_global_get(self, kept);
        shadow *known = &state->shadows[object->id];
        if (!known->finalizable || known->reach != REACH_FROM_FINALIZER)
            fail_for(state, object->id, "was wrongly finalized");
        known->finalizable = false;
        if (state->alone && below(state, 16) == 0) resurrect(state, object);
        tn_global_free(self, kept);
    }
    for (uint32_t id = 1; exact && id <= state->next_id; id++) {
        if (state->shadows[id].finalizable && state->shadows[id].reach != REACH_STRONGLY)
            fail_for(state, id, "was not finalized");
    }
}

static bool note_walked(tn_thread *thread, void *object, void *data) {
    model *state = data;
    if (!is_shape_type(tn_type_of(thread, object))) return true;
    uint32_t id = ((Object *)object)->id;
    assert_in_range(id, 1, state->next_id);
    if (state->shadows[id].walked) fail_for(state, id, "was walked twice");
    state->shadows[id].walked = true;
    return true;
}

/* The walk collects again, which must find no more than the last collection did. */
static void check_survivors(model *state) {
    size_t live_bytes = stats().live_bytes;
    for (uint32_t id = 1; id <= state->next_id; id++) {
        const shadow *known = &state->shadows[id];
        if (known->kind == SHAPE_OWNER && known->reach < REACH_FROM_FINALIZER &&
            !was_destroyed(known))
            fail_for(state, id, "was not destroyed");
    }
    assert_true(tn_walk(self, note_walked, state));
    assert_int_equal(stats().live_bytes, live_bytes);
    for (uint32_t id = 1; id <= state->next_id; id++) {
        shadow *known = &state->shadows[id];
        if (known->walked != (known->reach >= REACH_FROM_FINALIZER))
            fail_for(state, id, known->walked ? "was not collected" : "was not walked");
        known->walked = false;
    }
}

/* Returns whether that was sure to find all that is dead. */
static bool maybe_collect(model *state) {
    size_t choice = below(state, 8);
    bool may_be_short = memory_may_be_short(state->round);
    if (choice == 0) tn_collect_young(self);
    if (choice == 1) tn_collect(self);
    if (choice == 2) tn_compact(self);
    if (choice == 3) tn_reclaim(self, may_be_short);
    return choice == 3 || ((choice == 1 || choice == 2) && !may_be_short &&
                           !state->round->options.advisory_requests);
}

void check_graph(model *state) {
    bool exact = maybe_collect(state) && state->alone;
    shadows_judge(state->shadows, state->next_id, state->root_ids, MODEL_ROOTS);
    if (exact) check_survivors(state);
    check_queue(state, exact);

    while (state->alone && tn_run_finalizers(self, (tn_order)below(state, 2), SIZE_MAX)) continue;
    size_t finalized = state->collected;
    while (__atomic_load_n(&state->finalized->objects[finalized], __ATOMIC_ACQUIRE)) finalized++;
    compare_graphs(state, exact, finalized);
    check_finalized(state, exact, finalized);
}
