/* Operations on the runtime kit. */
#include "model.h"
#include "runtime_support.h"

#include <stdio.h>

static void *on_board(const model *state, size_t slot) { return state->round->board[slot]; }

/* ---- Classes ---- */

static void check_instance(const model *state, const Thing *thing) {
    char name[32];
    size_t length = (size_t)snprintf(name, sizeof name, "class %ld", thing->number);
    tn_class *class = thing->class;
    assert_ptr_equal(tn_loader_find(self, class->loader, name), class);
    assert_ptr_equal(tn_loader_find(self, class->loader, "base"), class->super);
    assert_int_equal(checked_length(thing->field), 3);
    assert_int_equal(checked_length(class->statics[1]), 5);
    assert_int_equal(checked_length(tn_loader_object(class->loader)), 3);
    assert_int_equal(*(long *)((Node *)class->constants[0])->value, thing->number);
    assert_ptr_equal(*(void **)((Node *)class->constants[1])->value, thing->field);
    assert_ptr_equal(tn_symbol_new(self, on_board(state, BOARD_AREA), name, length), class->name);
}

/* Only an instance keeps each class, and only a class its loader. */
void use_class(model *state) {
    void **kept = &state->instances[below(state, KEPT)];
    if (*kept) check_instance(state, *kept);
    long number = (long)below(state, 50);
    char name[32];
    (void)snprintf(name, sizeof name, "class %ld", number);

    tn_scope scope = tn_scope_open(self);
    tn_handle *list = tn_handle_new(self, NULL), *longer = tn_handle_new(self, NULL);
    build_list(&list->object, 3);
    build_list(&longer->object, 5);
    tn_loader *loader = tn_loader_new(self, on_board(state, BOARD_AREA), list->object, false);
    assert_non_null(loader);
    tn_handle_new(self, loader);
    tn_class *class = define_class(loader, name, define_class(loader, "base", NULL));
    long *memory = tn_class_allocate(self, class, sizeof number + below(state, 2000));
    *memory = number;
    tn_store(self, &class->constants[0], new_node((long)memory));
    tn_store(self, &class->statics[1], longer->object);
    void **added = tn_class_add_constant(self, class);
    tn_store(self, added, list->object);
    tn_store(self, &class->constants[1], new_node((long)added));
    *kept = tn_instance_new(self, class);
    assert_non_null(*kept);
    if (*kept) *(Thing *)*kept = (Thing){class, list->object, number};
    tn_scope_close(self, scope);
}

/* ---- Stacks ---- */

enum { OBJECT_SLOT, ID_SLOT, TEMPORARY_SLOT, LOCALS };

static tn_frame_map map_frame(const tn_frame *frame) {
    static const uint64_t references[] = {1U << OBJECT_SLOT | 1U << TEMPORARY_SLOT};
    (void)frame;
    return (tn_frame_map){.references = references};
}

static void set_local(tn_frame *frame, uint32_t index, tn_slot value) {
    if (frame->tag_words) tn_set(frame, index, value, index != ID_SLOT);
    frame->slots[index] = value;
}

static void fill_frame(tn_frame *frame, Object *object) {
    set_local(frame, OBJECT_SLOT, (tn_slot){.reference = object});
    set_local(frame, ID_SLOT, (tn_slot){.integer = object ? object->id : 0});
    set_local(frame, TEMPORARY_SLOT, (tn_slot){.reference = NULL});
    frame->pc = NULL;
    if (!frame->tag_words) return;
    if (frame->operand_count) tn_pop(frame);
    tn_push(frame, frame->slots[OBJECT_SLOT], true);
}

static void change_lower_frame(model *state, tn_stack *stack) {
    tn_frame *frame = stack->top;
    for (size_t depth = below(state, 200); depth && frame; depth--) frame = frame->caller;
    if (!frame) return;
    tn_frame_reopen(stack, frame);
    fill_frame(frame, wander(state));
}

/* Some frames also have the object in a local handle, and in an instance of their own. */
static bool push_frame(model *state, tn_stack *stack) {
    tn_class *class = state->instances[0] ? ((Thing *)state->instances[0])->class : NULL;
    tn_frame *frame = tn_frame_push(stack, NULL, class, LOCALS, 1 + (uint32_t)below(state, 40));
    if (!frame) return false;
    Object *object = wander(state);
    fill_frame(frame, object);
    if (!class || below(state, 4)) return true;
    frame->pc = tn_local_new(stack, object);
    Thing *temporary = tn_frame_instance_new(stack, class, 0);
    tn_store(self, &temporary->field, frame->slots[OBJECT_SLOT].reference);
    set_local(frame, TEMPORARY_SLOT, (tn_slot){.reference = temporary});
    return true;
}

static void pop_frame(tn_stack *stack) {
    tn_frame *frame = stack->top;
    const Object *object = frame->slots[OBJECT_SLOT].reference;
    const Thing *temporary = frame->slots[TEMPORARY_SLOT].reference;
    assert_int_equal(object ? object->id : 0, frame->slots[ID_SLOT].integer);
    if (object) object_check(object);
    if (temporary) assert_ptr_equal(temporary->field, object);
    if (frame->pc) assert_ptr_equal(((const tn_handle *)frame->pc)->object, object);
    if (frame->tag_words) assert_ptr_equal(tn_pop(frame).reference, object);
    if (temporary) tn_locals_free(stack, NULL);
    tn_frame_pop(stack);
}

void use_stack(model *state) {
    tn_stack *stack = tn_stack_new(self, 64 * KIB, below(state, 2) ? map_frame : NULL);
    assert_non_null(stack);
    for (size_t swings = below(state, 4); swings; swings--) {
        for (size_t left = below(state, 250); left && push_frame(state, stack); left--) continue;
        change_graph(state, 100);
        change_lower_frame(state, stack);
        change_graph(state, 100);
        for (size_t left = below(state, 150); left && stack->top; left--) pop_frame(stack);
    }
    while (stack->top) pop_frame(stack);
    tn_stack_free(stack);
}

/* ---- Interning ---- */

static bool same_value(const void *node, const void *other) {
    return ((const Node *)node)->value == ((const Node *)other)->value;
}

void use_interner(model *state) {
    Node **kept = (Node **)&state->interned[below(state, KEPT)];
    tn_interner *set = on_board(state, BOARD_INTERNER);
    Node key = {.value = *kept && below(state, 2) ? (*kept)->value : (long)below(state, 500)};
    uint32_t hash = tn_hash_bytes(&key.value, sizeof key.value);
    Node *found = tn_intern(self, set, new_node(key.value), hash, same_value);
    assert_true(found && same_value(found, &key));
    assert_ptr_equal(tn_interned(self, set, &key, hash, same_value), found);
    if (*kept && same_value(*kept, &key)) assert_ptr_equal(found, *kept);
    *kept = found;
}

/* ---- Monitors ---- */

/* An increment that is not atomic, of an object that may move meanwhile. */
void use_monitor(model *state) {
    tn_monitors *monitors = state->round->monitors;
    assert_true(tn_monitor_enter(self, monitors, on_board(state, BOARD_COUNTER)));
    assert_true(tn_monitor_try_enter(self, monitors, on_board(state, BOARD_COUNTER)));
    if (!below(state, 8)) {
        assert_in_range(tn_monitor_wait(self, monitors, on_board(state, BOARD_COUNTER),
                                        TN_MICROSECONDS(20), NULL),
                        TN_NOTIFIED, TN_TIMED_OUT);
    }
    long value = ((Node *)on_board(state, BOARD_COUNTER))->value;
    change_graph(state, 20);
    Node *counter = on_board(state, BOARD_COUNTER);
    counter->value = value + 1;
    assert_int_equal(COUNT(state->round->increments, 1), counter->value);
    assert_true(tn_monitor_notify(self, monitors, counter, below(state, 2)));
    assert_true(tn_monitor_exit(self, monitors, counter));
    assert_true(below(state, 8) ? tn_monitor_exit(self, monitors, counter)
                                : tn_monitor_exit_all(self, monitors) == 1);
    assert_false(tn_monitor_is_held(self, monitors, counter));
}

/* ---- Counted objects ---- */

static void close_link(tn_thread *thread, void *object) {
    Link *link = object;
    assert_false(link->closed);
    link->closed = true;
    COUNT(this_round.unclosed, -1);
    tn_release(thread, link->next);
}

/* A chain is either released, which closes all of it at once, or left to the finalizers. */
void use_counted(model *state) {
    tn_scope scope = tn_scope_open(self);
    tn_handle *head = tn_handle_new(self, NULL);
    for (size_t links = 1 + below(state, 8); links; links--) {
        COUNT(state->round->unclosed, 1);
        Link *link = tn_counted_new(self, state->round->counted_type, close_link);
        assert_non_null(link);
        tn_store(self, &link->next, head->object);
        head->object = link;
    }
    tn_release(self, tn_retain(head->object));
    change_graph(state, 10);
    bool released = below(state, 2);
    if (released) tn_release(self, head->object);
    for (Link *link = head->object; link; link = link->next)
        assert_int_equal(link->closed, released);
    if (released) assert_null(tn_retain(head->object));
    tn_scope_close(self, scope);
}
