/* Each kind of root keeps its object, and lets it go again. */
#include "support.h"

static void assert_live_nodes(size_t count) {
    tn_collect(self);
    assert_int_equal(stats().live_bytes, count * sizeof(Node));
}

TEST(a_local_variable_pins_its_object) {
    OPEN_HEAP(SCANNED, .gear = TN_GEAR_COPY);
    Node *node = roots[0] = new_node(1);
    tn_store(self, &node->left, new_node(2));
    shake();
    assert_ptr_equal(roots[0], node);
    roots[0] = NULL;
    shake();
    assert_int_equal(node->value + node->left->value, 3);
}

static NOINLINE char *filled_array_plus(size_t length, size_t offset) {
    return (char *)memset(tn_new_array(self, bytes_type, length), 'x', length) + offset;
}

TEST(an_interior_or_end_pointer_on_the_stack_keeps_an_array) {
    static const size_t lengths[] = {64, 8 * KIB, 64 * KIB, MIB};
    for (size_t i = 0; i < 8; i++) {
        OPEN_HEAP(SCANNED, .gear = TN_GEAR_COPY);
        size_t length = lengths[i / 2], offset = i % 2 ? length : length / 2;
        char *volatile inside = filled_array_plus(length, offset);
        scrub_stack();
        shake();
        assert_ptr_equal(tn_type_of(self, inside - 1), bytes_type);
        assert_int_equal(inside[-1], 'x');
    }
}

static NOINLINE uintptr_t boxed_node(long value) {
    return (uintptr_t)new_node(value) | UINT64_C(0xfffc) << 48;
}

TEST(a_nan_boxed_local_pins_its_object) {
    OPEN_HEAP(SCANNED, .gear = TN_GEAR_COPY);
    volatile uintptr_t boxed = boxed_node(5);
    scrub_stack();
    shake();
    assert_int_equal(((Node *)(boxed << 16 >> 16))->value, 5);
}

TEST(an_ambiguous_word_pins_one_object_and_not_its_neighbours) {
    OPEN_HEAP(PRECISE | STEADY, .gear = TN_GEAR_COPY);
    Node *before = roots[0] = new_node(0), *pinned = new_node(1), *after = roots[1] = new_node(2);
    new_node(3);
    long *word = &pinned->value;
    tn_add_roots(heap, "word", &word, 1, tn_ambiguous_type(heap));
    tn_collect_young(self);
    assert_true(roots[0] != before && roots[1] != after && *word == 1);
    assert_int_equal(stats().object_bytes, 3 * sizeof(Node));
}

TEST(an_ambiguous_word_into_unused_eden_keeps_nothing) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    Node *beyond = new_node(0) + 1;
    tn_add_roots(heap, "word", &beyond, 1, tn_ambiguous_type(heap));
    assert_live_nodes(0);
}

TEST(a_precise_thread_has_no_roots_on_its_stack) {
    OPEN_HEAP(PRECISE, 0);
    Node *volatile node = new_node(1);
    assert_live_nodes(0);
    (void)node;
}

TEST(a_global_is_a_root_until_it_is_removed) {
    static Node *global;
    OPEN_HEAP(PRECISE, 0);
    global = NULL;
    tn_root *root = TN_ADD_ROOT(heap, global), *again = TN_ADD_ROOT(heap, global);
    global = new_node(4);
    shake();
    assert_int_equal(global->value, 4);
    tn_remove_root(heap, root);
    assert_live_nodes(1);
    tn_remove_root(heap, again);
    assert_live_nodes(0);
}

TEST(a_range_of_tagged_values_is_a_root) {
    typedef struct {
        uintptr_t word;
    } Value;
    OPEN_HEAP(PRECISE, 0);
    Value stack[3] = {{0}};
    tn_add_roots(heap, "stack", stack, 3,
                 TN_DEFINE_FIELDS(heap, Value, TN_TAGGED(Value, word, 1, TN_TAG(1))));
    stack[2].word = (uintptr_t)new_node(6) + 1;
    stack[1].word = (uintptr_t)new_node(7);
    shake();
    assert_int_equal(((Node *)(stack[2].word - 1))->value, 6);
    assert_live_nodes(1);
}

static void *keep_in_thread_local(void *unused) {
    static _Thread_local Node *mine;
    self = tn_attach_precise(heap);
    TN_ADD_THREAD_ROOT(self, mine);
    mine = new_node(8);
    shake();
    assert_int_equal(mine->value, 8);
    tn_detach(self);
    return unused;
}

TEST(a_thread_local_is_a_root_until_its_thread_detaches) {
    OPEN_HEAP(PRECISE, 0);
    join_thread(start_thread(keep_in_thread_local, NULL));
    assert_live_nodes(0);
}

static void visit_encoded(tn_visitor *visitor, void *data) {
    void *object = (void *)~*(uintptr_t *)data;
    tn_visit(visitor, &object);
    *(uintptr_t *)data = hide(object);
}

TEST(a_root_callback_may_decode_its_references) {
    OPEN_HEAP(PRECISE, 0);
    uintptr_t encoded = hide(new_node(9));
    tn_root *root = tn_add_root_callback(heap, "encoded", visit_encoded, &encoded);
    shake();
    assert_int_equal(((Node *)~encoded)->value, 9);
    tn_remove_root(heap, root);
    assert_live_nodes(0);
}

TEST(scoped_handles_last_until_their_scope_closes) {
    OPEN_HEAP(PRECISE, 0);
    enum { COUNT = 1500 };
    static tn_handle *handles[COUNT];
    for (int round = 0; round < 2; round++) {
        tn_scope outer = tn_scope_open(self), inner = outer;
        for (long i = 0; i < COUNT; i++) {
            if (i == 700) inner = tn_scope_open(self);
            handles[i] = tn_handle_new(self, new_node(i));
        }
        shake();
        for (long i = 0; i < COUNT; i++) assert_int_equal(((Node *)handles[i]->object)->value, i);
        tn_scope_close(self, inner);
        assert_live_nodes(700);
        tn_scope_close(self, outer);
        assert_live_nodes(0);
    }
}

TEST(global_handles_last_until_they_are_freed) {
    OPEN_HEAP(PRECISE, 0);
    enum { COUNT = 5000 };
    static tn_global *globals[COUNT];
    for (long i = 0; i < COUNT; i++) globals[i] = tn_global_new(self, new_node(i));
    shake();
    tn_global_set(self, globals[7], new_node(7));
    shake();
    for (long i = 0; i < COUNT; i++)
        assert_int_equal(((Node *)tn_global_get(self, globals[i]))->value, i);

    tn_collect(self);
    size_t pages = stats().live_bytes - COUNT * sizeof(Node);
    for (long i = 0; i < COUNT; i++) tn_global_free(self, globals[i]);
    for (long i = 0; i < COUNT; i++) globals[i] = tn_global_new(self, NULL);
    tn_collect(self);
    assert_int_equal(stats().live_bytes, pages);
}

TEST(an_unfit_root_is_refused_by_name) {
    OPEN_HEAP(PRECISE, 0);
    begin_capture();
    assert_null(tn_add_roots(heap, "inner", new_node(0), 1, tn_reference_type(heap)));
    assert_null(tn_add_roots(heap, "whole", roots, 8, refs_type));
    const char *messages = end_capture();
    assert_contains(messages, "\"inner\": it lies inside the heap");
    assert_contains(messages, "\"whole\": its type must be that of one element");
}

/* gcc would keep only addresses before the arrays' starts, were it not told otherwise by the
 * header. */
static NOINLINE long sum_from(long first, long count) {
    tn_type longs = tn_define_array(heap, TN_DEFINE(heap, long));
    long *a = tn_new_array(self, longs, (size_t)count),
         *b = tn_new_array(self, longs, (size_t)count);
    long *c = tn_new_array(self, longs, (size_t)count), total = 0;
    scrub_stack();
    for (long i = first; i < first + count; i++) {
        tn_poll(self);
        total += a[i - first] + b[i - first] + c[i - first] + (i & 0x10000000);
    }
    return total;
}

TEST(an_optimised_loop_keeps_its_arrays) {
    OPEN_HEAP(SCANNED | STEADY, .stress = 1);
    volatile long first = 100000, count = 50;
    assert_int_equal(sum_from(first, count), 0);
}
