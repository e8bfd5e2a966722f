/* VM stacks, local handles, and objects in frames. */
#include "runtime_support.h"

static tn_stack *stack;

/* Under maps, a frame's pc is the address of its map. */
static const tn_frame_map first_slot = {(const uint64_t[]){1}, 0}, no_slots = {NULL, 0};
static size_t frames_mapped;

static tn_frame_map map_at_pc(const tn_frame *frame) {
    __atomic_add_fetch(&frames_mapped, 1, __ATOMIC_RELAXED);
    return *(const tn_frame_map *)frame->pc;
}

static void open_stack(size_t bytes, tn_map_fn map) {
    stack = tn_stack_new(self, bytes, map);
    assert_non_null(stack);
}

/* Runs its body with a new stack that has tags, and with one that has maps. */
#define FOR_EACH_STACK(bytes)                                                                   \
    for (int mapped_ = 0; mapped_ < 2 && (open_stack(bytes, mapped_ ? map_at_pc : NULL), true); \
         tn_stack_free(stack), mapped_++)

static tn_slot reference(void *object) { return (tn_slot){.reference = object}; }
static long value_in(const tn_frame *frame) { return ((Node *)frame->slots[0].reference)->value; }

static void set_first(tn_frame *frame, void *object, bool is_reference) {
    frame->pc = is_reference ? &first_slot : &no_slots;
    frame->slots[0].reference = object;
    if (stack->tagged) tn_set(frame, 0, frame->slots[0], is_reference);
}

static tn_frame *push_empty(void) {
    tn_frame *frame = tn_frame_push(stack, NULL, NULL, 2, 2);
    if (frame) frame->pc = &no_slots;
    return frame;
}

static tn_frame *push_node(long value) {
    tn_frame *frame = push_empty();
    if (frame) set_first(frame, new_node(value), true);
    return frame;
}

static void push_nodes(long from, long to) {
    for (long depth = from; depth < to; depth++) assert_non_null(push_node(depth));
}

static void pop_nodes(long from, long to) {
    for (long depth = from - 1; depth >= to; depth--, tn_frame_pop(stack))
        assert_int_equal(value_in(stack->top), depth);
}

/* ---- Frames ---- */

TEST(a_frame_has_its_method_its_caller_and_zeroed_slots) {
    OPEN_HEAP(PRECISE, 0);
    open_stack(KIB, NULL);
    tn_frame *caller = push_empty(), *frame = tn_frame_push(stack, "method", NULL, 3, 1);
    tn_set(frame, 2, reference(new_node(1)), true);
    frame->pc = frame->return_point = "code";
    assert_ptr_equal(tn_frame_pop(stack), caller);

    frame = tn_frame_push(stack, "other", NULL, 3, 1);
    assert_ptr_equal(stack->top, frame);
    assert_ptr_equal(frame->caller, caller);
    assert_string_equal(frame->method, "other");
    assert_true(!frame->pc && !frame->return_point && !frame->slots[2].integer);
    assert_false(tn_is_reference(frame, 2) || tn_is_reference(frame, 4));
    tn_stack_free(stack);
    tn_stack_free(NULL);
}

TEST(slots_follow_their_objects_and_integers_are_left_alone) {
    enum { SLOTS = 130 };
    static uint64_t thirds[3];
    for (unsigned i = 0; i < 3 * 64; i += 3) thirds[i / 64] |= UINT64_C(1) << i % 64;
    FOR_EACH_ATTACHMENT (0)
        FOR_EACH_STACK (4 * KIB) {
            /* The map has bits past the last slot, where this leaves what `verify` would report. */
            memset(tn_frame_push(stack, NULL, NULL, 3 * 64, 0)->slots, 0xdb, 3 * 64 * WORD);
            tn_frame_pop(stack);
            tn_frame *frame = tn_frame_push(stack, NULL, NULL, SLOTS, 0);
            frame->pc = &(tn_frame_map){thirds, 0};
            memset(frame->slots, 0, SLOTS * sizeof(tn_slot));
            uintptr_t before[SLOTS];
            for (uint32_t i = 0; i < SLOTS; i++) {
                before[i] = hide(frame->slots[i].reference = new_node(i));
                if (stack->tagged) tn_set(frame, i, frame->slots[i], i % 3 == 0);
            }
            shake();
            size_t moved = 0;
            for (uint32_t i = 0; i < SLOTS; i++) {
                moved += hide(frame->slots[i].reference) != before[i];
                if (i % 3) assert_int_equal(hide(frame->slots[i].reference), before[i]);
                if (i % 3 == 0) assert_int_equal(((Node *)frame->slots[i].reference)->value, i);
            }
            assert_true(moved);
        }
}

TEST(a_slot_stops_being_a_root_when_it_is_reused) {
    FOR_EACH_WAY FOR_EACH_STACK (KIB) {
        tn_frame *frame = push_node(1);
        watch(frame->slots[0].reference);
        ripen();
        assert_true(watched_is_alive());
        set_first(frame, frame->slots[0].reference, false);
        collect();
        assert_false(watched_is_alive());
    }
}

TEST(an_operand_is_a_root_until_it_is_popped) {
    OPEN_HEAP(PRECISE, 0);
    open_stack(KIB, NULL);
    tn_frame *frame = push_empty();
    tn_push(frame, reference(new_node(7)), true);
    tn_push(frame, (tn_slot){.real = 0.5}, false);
    watch(frame->slots[2].reference);
    shake();
    assert_true(tn_is_reference(frame, 2) && tn_pop(frame).real == 0.5);
    assert_int_equal(((Node *)tn_pop(frame).reference)->value, 7);
    tn_collect(self);
    assert_false(watched_is_alive());
    tn_stack_free(stack);
}

TEST(a_frame_keeps_its_constants_even_if_pushing_it_collects) {
    OPEN_HEAP(PRECISE | STEADY, .stress = 1);
    open_stack(MIB, NULL);
    for (long depth = 0; depth < 40; depth++)
        assert_non_null(tn_frame_push(stack, NULL, new_node(depth), 200, 0));
    watch(stack->top->constants);
    for (long depth = 39; depth >= 0; depth--, tn_frame_pop(stack))
        assert_int_equal(((Node *)stack->top->constants)->value, depth);
    tn_collect(self);
    assert_false(watched_is_alive());
    tn_stack_free(stack);
}

TEST(an_overflow_leaves_the_stack_as_it_was_with_room_for_handles) {
    FOR_EACH_ATTACHMENT (0)
        FOR_EACH_STACK (32 * KIB) {
            assert_null(tn_frame_push(stack, NULL, NULL, UINT32_MAX, UINT32_MAX));
            long depth = 0, handles = 0;
            while (push_node(depth)) depth++;
            assert_int_equal(depth, 32 * KIB / (sizeof(tn_frame) + (4 + stack->tagged) * WORD));
            while (tn_local_new(stack, new_node(0))) handles++;
            assert_in_range(handles, 512, 530);
            assert_null(push_empty());
            shake();
            pop_nodes(depth, 10);
            push_nodes(10, depth);
            assert_null(push_empty());
            pop_nodes(depth, 0);
        }
    assert_null(tn_stack_new(self, SIZE_MAX, NULL));
}

TEST(a_thread_is_under_polling_for_as_long_as_it_has_a_stack) {
    OPEN_HEAP(PRECISE, 0);
    FOR_EACH_STACK (KIB) {
        assert_int_equal(mutator_of(self)->polling, 1);
    }
    assert_int_equal(mutator_of(self)->polling, 0);
}

TEST(a_freed_stack_keeps_nothing_and_leaves_the_threads_others_alone) {
    OPEN_HEAP(PRECISE, 0);
    open_stack(MIB, NULL);
    tn_stack *other = stack;
    push_nodes(0, 300);
    open_stack(MIB, NULL);
    watch(push_node(0)->slots[0].reference);
    push_nodes(1, 300);
    tn_collect(self);
    push_nodes(300, 600);
    tn_stack_free(stack);
    shake();
    assert_false(watched_is_alive());
    stack = other;
    pop_nodes(300, 0);
    tn_stack_free(stack);
}

/* ---- Deep stacks ---- */

enum { DEEP = 20000, FEW = 250 };

static size_t frames_scanned_by(void (*collection)(tn_thread *)) {
    frames_mapped = 0;
    collection(self);
    return frames_mapped;
}

static void promote_everything(void) {
    for (int age = 0; age < 3; age++) tn_collect_young(self);
}

static tn_frame *open_deep_stack(void) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .pause_goal = TN_MILLISECONDS(1000));
    open_stack(4 * MIB, map_at_pc);
    tn_frame *bottom = push_node(0);
    push_nodes(1, DEEP);
    promote_everything();
    return bottom;
}

TEST(a_young_collection_does_not_scan_untouched_frames_again) {
    open_deep_stack();
    assert_in_range(frames_scanned_by(tn_collect_young), 1, FEW);
    pop_nodes(DEEP, DEEP / 2);
    assert_in_range(frames_scanned_by(tn_collect_young), 1, FEW);
    push_nodes(DEEP / 2, DEEP / 2 + 1000);
    assert_in_range(frames_scanned_by(tn_collect_young), 1000, 2 * (1000 + FEW));
    assert_true(frames_scanned_by(tn_collect) >= DEEP / 2 + 1000);
    pop_nodes(DEEP / 2 + 1000, 0);
    tn_stack_free(stack);
}

TEST(returning_is_still_cheap_after_the_bottom_frame_was_reopened) {
    tn_frame *bottom = open_deep_stack();
    tn_frame_reopen(stack, bottom);
    push_nodes(DEEP, DEEP + 1);
    promote_everything();
    pop_nodes(DEEP + 1, DEEP - 1000);
    assert_in_range(frames_scanned_by(tn_collect_young), 1, FEW);
    pop_nodes(DEEP - 1000, 0);
    tn_stack_free(stack);
}

TEST(calls_at_one_depth_allocate_nothing) {
    open_deep_stack();
    for (long depth = DEEP; depth < DEEP + FEW; depth++) {
        push_empty();
        for (int call = 0; call < 1000; call++) push_empty(), tn_frame_pop(stack);
    }
    uint64_t before = stats().allocated_bytes;
    for (long depth = 0; depth < FEW; depth++) {
        tn_frame_pop(stack);
        for (int call = 0; call < 1000; call++) push_empty(), tn_frame_pop(stack);
    }
    assert_in_range(stats().allocated_bytes - before, 0, 4 * KIB);
    tn_stack_free(stack);
}

TEST(a_frame_that_is_returned_to_can_take_young_objects) {
    FOR_EACH_ATTACHMENT (0)
        FOR_EACH_STACK (MIB) {
            push_nodes(0, 200);
            tn_collect(self);
            for (long depth = 199; depth >= 0; depth--, tn_frame_pop(stack)) {
                assert_int_equal(value_in(stack->top), depth);
                set_first(stack->top, new_node(-depth), true);
                tn_collect_young(self);
                assert_int_equal(value_in(stack->top), -depth);
            }
        }
}

TEST(a_reopened_frame_can_take_young_objects) {
    FOR_EACH_ATTACHMENT (0)
        FOR_EACH_STACK (MIB) {
            tn_frame *bottom = push_node(0);
            push_nodes(1, 500);
            tn_collect(self);
            tn_frame_reopen(stack, bottom);
            set_first(bottom, new_node(77), true);
            tn_collect_young(self);
            push_nodes(500, 600);
            shake();
            pop_nodes(600, 1);
            assert_int_equal(value_in(bottom), 77);
        }
}

TEST(frames_larger_than_the_window_are_scanned_too) {
    OPEN_HEAP(PRECISE, 0);
    open_stack(MIB, NULL);
    for (long depth = 0; depth < 20; depth++) {
        tn_frame *frame = tn_frame_push(stack, NULL, NULL, depth % 3 ? 3000 : 1, 0);
        set_first(frame, new_node(depth), true);
    }
    for (long depth = 20; depth; depth--) {
        shake();
        pop_nodes(depth, depth - 1);
    }
    tn_stack_free(stack);
}

TEST(deep_frames_survive_every_way_of_collecting) {
    FOR_EACH_WAY FOR_EACH_STACK (MIB) {
        for (long depth = 0; depth < 3000; depth++) {
            build_list(&roots[0], 3); /* leaves holes, for compaction */
            push_node(depth);
        }
        ripen();
        roots[0] = NULL;
        collect();
        collect();
        churn(64 * KIB);
        pop_nodes(3000, 0);
    }
}

TEST(an_object_that_moves_between_frames_during_marking_survives) {
    for (size_t work = 0; work <= 4000; work += 1000) {
        open_scripted((tn_options){.eager = true});
        open_stack(MIB, NULL);
        push_nodes(0, 1000);
        build_list(&roots[0], 1000);
        tn_collect(self);
        start_cycle();
        mark_a_little(work);
        pop_nodes(1000, 500);
        Node *last_but_one = roots[0];
        while (last_but_one->left->left) last_but_one = last_but_one->left;
        tn_handle *only = tn_local_new(stack, last_but_one->left);
        last_but_one->left = NULL;
        watch(only->object);
        push_nodes(500, 1500);
        close_cycle();
        assert_true(watched_is_alive());
        shake();
        pop_nodes(1500, 0);
        tn_stack_free(stack);
    }
}

TEST(frames_that_are_popped_during_marking_are_not_scanned) {
    open_scripted((tn_options){0});
    open_stack(MIB, map_at_pc);
    push_nodes(0, 1000);
    tn_collect(self);
    start_cycle();
    pop_nodes(1000, 0);
    frames_mapped = 0;
    close_cycle();
    assert_int_equal(frames_mapped, 0);
    tn_stack_free(stack);
}

static void wander_up_and_down(unsigned index) {
    tn_stack *mine = tn_stack_new(self, MIB, NULL);
    long depth = 0;
    for (long round = 0; round < scaled(200); round++) {
        for (long target = (round * 7919 + index * 101L) % 700; depth != target; tn_poll(self)) {
            if (depth < target) {
                tn_frame *frame = tn_frame_push(mine, NULL, NULL, 1, 0);
                tn_set(frame, 0, reference(new_node(depth++)), true);
            } else {
                assert_int_equal(value_in(mine->top), --depth);
                tn_frame_pop(mine);
            }
        }
    }
    tn_stack_free(mine);
}

TEST(threads_call_and_return_beside_marking_and_compaction) {
    OPEN_HEAP(PRECISE, .eager = true, .eden_size = 64 * KIB, .gc_threads = 1);
    run_threads(3, wander_up_and_down);
    assert_true(stats().young_collections);
}

TEST(frames_can_be_pushed_while_the_heap_is_exhausted) {
    open_small_heap();
    open_stack(4 * MIB, NULL);
    roots[0] = new_node(5);
    fill_heap();
    uint64_t before = stats().exhaustions;
    for (long depth = 0; depth < DEEP; depth++) {
        tn_frame *frame = push_empty();
        set_first(frame, roots[0], true);
    }
    assert_in_range(stats().exhaustions - before, 1, 10);
    memset(roots, 0, sizeof roots);
    shake();
    for (long depth = 0; depth < DEEP; depth++) pop_nodes(6, 5);
    tn_stack_free(stack);
}

/* ---- Local handles ---- */

TEST(local_handles_last_until_their_frame_is_popped) {
    FOR_EACH_WAY FOR_EACH_STACK (MIB) {
        push_empty();
        tn_handle *outer = tn_local_new(stack, new_node(1));
        push_nodes(0, 300);
        tn_handle *inner = tn_local_new(stack, new_node(2));
        watch(inner->object);
        ripen();
        assert_int_equal(((Node *)inner->object)->value, 2);
        tn_frame_pop(stack);
        collect();
        assert_false(watched_is_alive());
        shake();
        assert_int_equal(((Node *)outer->object)->value, 1);
    }
}

TEST(local_handles_can_be_freed_early) {
    OPEN_HEAP(PRECISE, 0);
    FOR_EACH_STACK (KIB) {
        push_node(0);
        tn_handle *first = tn_local_new(stack, new_node(1)),
                  *second = tn_local_new(stack, new_node(2));
        watch(tn_local_new(stack, new_node(3))->object);
        tn_locals_free(stack, second);
        shake();
        assert_false(watched_is_alive());
        assert_int_equal(((Node *)first->object)->value, 1);
        watch(first->object);
        tn_locals_free(stack, NULL);
        tn_collect(self);
        assert_false(watched_is_alive());
        assert_ptr_equal(tn_local_new(stack, NULL), first);
        pop_nodes(1, 0);
    }
}

/* ---- Objects in frames ---- */

static tn_class *open_class(void) {
    roots[0] = tn_area_new(self, 0);
    roots[1] = tn_loader_new(self, roots[0], NULL, false);
    return define_class(roots[1], "Thing", NULL);
}

TEST(objects_in_a_frame_take_nothing_from_the_heap) {
    OPEN_HEAP(PRECISE, 0);
    tn_class *class = open_class();
    open_stack(KIB, NULL);
    push_empty();
    uint64_t before = stats().allocated_bytes;
    Thing *kept = tn_frame_instance_new(stack, class, 63);
    kept->number = 5;
    for (int i = 0; i < 100000; i++) {
        if (i % 2) push_empty();
        Thing *thing = tn_frame_instance_new(stack, class, i % 2 ? 63 : 0);
        assert_true(thing->class == class && !thing->field && !thing->number);
        *thing = (Thing){class, kept, 1};
        if (i % 2) tn_frame_pop(stack);
    }
    assert_int_equal(kept->number, 5);
    assert_int_equal(stats().allocated_bytes, before);
    tn_stack_free(stack);
}

TEST(a_callee_can_store_into_an_object_in_a_deep_frame) {
    FOR_EACH_ATTACHMENT (0)
        FOR_EACH_STACK (MIB) {
            tn_class *class = open_class();
            tn_frame *bottom = push_empty();
            Thing *thing = tn_frame_instance_new(stack, class, 0);
            set_first(bottom, thing, true);
            push_nodes(0, 500);
            tn_local_new(stack, thing);
            tn_collect(self);
            tn_store(self, &thing->field, new_node(9));
            shake();
            assert_int_equal(((Node *)thing->field)->value, 9);
            pop_nodes(500, 0);
        }
}

TEST(an_object_in_a_frame_keeps_its_class_and_fields_until_the_frame_is_popped) {
    OPEN_HEAP(PRECISE, 0);
    FOR_EACH_STACK (MIB) {
        tn_class *class = open_class();
        push_nodes(0, 3);
        Thing *thing = tn_frame_instance_new(stack, class, 0);
        tn_store(self, &thing->field, new_node(1));
        watch(thing->field);
        roots[1] = NULL;
        shake();
        assert_true(watched_is_alive() && !tn_area_stats_of(roots[0]).classes_unloaded);
        tn_frame_pop(stack);
        tn_collect(self);
        assert_true(!watched_is_alive() && tn_area_stats_of(roots[0]).classes_unloaded);
    }
}

TEST(an_object_at_a_dead_site_keeps_nothing) {
    OPEN_HEAP(PRECISE, 0);
    tn_class *class = open_class();
    open_stack(KIB, map_at_pc);
    tn_frame *frame = push_empty();
    Thing *dead = tn_frame_instance_new(stack, class, 5),
          *living = tn_frame_instance_new(stack, class, 6);
    tn_store(self, &dead->field, new_node(1));
    tn_store(self, &living->field, new_node(2));
    watch(dead->field);
    frame->pc = &(tn_frame_map){NULL, 1 << 5};
    shake();
    assert_false(watched_is_alive());
    frame->pc = &no_slots;
    shake();
    assert_int_equal(((Node *)living->field)->value, 2);
    tn_stack_free(stack);
}

static tn_class *class_of_size(size_t size) {
    return roots[2] = tn_class_new(self, roots[1],
                                   &(tn_class_layout){.name = "Large",
                                                      .instance_size = size,
                                                      .references = (size_t[]){size - WORD},
                                                      .reference_count = 1});
}

TEST(a_site_can_make_objects_of_several_sizes) {
    OPEN_HEAP(PRECISE, 0);
    tn_class *class = open_class();
    open_stack(KIB, NULL);
    push_empty();
    Thing *small = tn_frame_instance_new(stack, class, 0),
          *neighbour = tn_frame_instance_new(stack, class, 1);
    neighbour->number = 3;
    tn_store(self, &small->field, new_node(1));
    watch(small->field);
    void **large = tn_frame_instance_new(stack, class_of_size(512), 0);
    assert_null(tn_type_of(self, large));
    tn_store(self, &large[63], new_node(2));
    shake();
    assert_false(watched_is_alive());
    assert_int_equal(((Node *)large[63])->value + neighbour->number, 5);
    tn_stack_free(stack);
}

TEST(an_object_that_does_not_fit_in_a_frame_is_made_on_the_heap) {
    open_small_heap();
    tn_class *class = open_class();
    open_stack(MIB, NULL);
    push_empty();
    assert_non_null(tn_type_of(self, tn_frame_instance_new(stack, class_of_size(520), 0)));
    Thing *thing;
    while (!tn_type_of(self, thing = tn_frame_instance_new(stack, class, 0))) push_empty();
    assert_ptr_equal(thing->class, class);
    fill_heap();
    assert_null(tn_frame_instance_new(stack, roots[2], 1));
    tn_frame_pop(stack);
    tn_frame_pop(stack);
    assert_null(tn_type_of(self, tn_frame_instance_new(stack, class, 1)));
    tn_stack_free(stack);
}

/* ---- Misuse ---- */

static void open_one_frame(void) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    open_stack(KIB, NULL);
    push_empty();
}

static Thing *thing_in_a_callee(void) {
    open_one_frame();
    push_empty();
    return tn_frame_instance_new(stack, open_class(), 0);
}

static void escape_to_the_heap(void) {
    Thing *thing = thing_in_a_callee();
    roots[2] = new_node(0);
    tn_store(self, &((Node *)roots[2])->right, (void *)thing);
    tn_collect_young(self);
}

static void escape_to_a_root(void) {
    roots[2] = thing_in_a_callee();
    tn_collect_young(self);
}

static void escape_to_the_caller(void) {
    Thing *thing = thing_in_a_callee();
    set_first(tn_frame_pop(stack), thing, true);
    tn_collect_young(self);
}

TEST(verify_catches_an_object_that_got_out_of_its_frame) {
    assert_aborts(escape_to_the_heap, "is an object in a frame");
    assert_aborts(escape_to_a_root, "is an object in a frame");
    assert_aborts(escape_to_the_caller, "an object whose frame has been popped");
}

static void pop_no_frame(void) { open_one_frame(), tn_frame_pop(stack), tn_frame_pop(stack); }
static void pop_no_operand(void) { open_one_frame(), tn_pop(stack->top); }
static void set_no_slot(void) { open_one_frame(), tn_set(stack->top, 4, reference(NULL), true); }
static void use_no_site(void) { open_one_frame(), tn_frame_instance_new(stack, open_class(), 64); }

static void set_no_tag(void) {
    OPEN_HEAP(PRECISE, 0);
    open_stack(KIB, map_at_pc);
    tn_set(push_empty(), 0, reference(NULL), true);
}

static void make_a_handle_in_no_frame(void) {
    open_one_frame();
    tn_frame_pop(stack);
    tn_local_new(stack, NULL);
}

static void free_the_callers_handle(void) {
    open_one_frame();
    tn_handle *handle = tn_local_new(stack, NULL);
    push_empty();
    tn_locals_free(stack, handle);
}

TEST(misuse_of_a_stack_is_named) {
    assert_aborts(pop_no_frame, "no frame to pop");
    assert_aborts(pop_no_operand, "no operand to pop");
    assert_aborts(set_no_slot, "past the end of a frame");
    assert_aborts(set_no_tag, "has no tag");
    assert_aborts(use_no_site, "a site under 64");
    assert_aborts(make_a_handle_in_no_frame, "a local handle needs a frame");
    assert_aborts(free_the_callers_handle, "not the top frame's");
}
