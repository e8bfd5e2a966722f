/* Copying, filling, atomic operations, and barriers after the fact. */
#include "support.h"

static Node **old_array(size_t length) {
    roots[0] = tn_new_array(self, refs_type, length);
    tn_collect(self);
    return roots[0];
}

static void number_with_young_nodes(size_t length) {
    for (size_t i = 0; i < length; i++) tn_store(self, &((Node **)roots[0])[i], new_node((long)i));
}

TEST(a_copy_may_overlap_in_either_direction) {
    enum { LENGTH = 5000, SHIFT = 1700 };
    for (int up = 0; up <= 1; up++) {
        OPEN_HEAP(PRECISE, 0);
        old_array(LENGTH + SHIFT);
        number_with_young_nodes(LENGTH + SHIFT);
        Node **array = roots[0];
        tn_copy(self, array + (up ? SHIFT : 0), array + (up ? 0 : SHIFT), LENGTH,
                tn_reference_type(heap));
        shake();
        for (long i = 0; i < LENGTH; i++)
            assert_int_equal(array[i + (up ? SHIFT : 0)]->value, i + (up ? 0 : SHIFT));
    }
}

TEST(structs_are_copied_and_filled_with_barriers) {
    OPEN_HEAP(PRECISE, 0);
    roots[0] = tn_new_array(self, tn_define_array(heap, node_type), 1000);
    tn_collect(self);
    Node value = {NULL, new_node(5), 6}, *array = roots[0];
    tn_fill(self, array + 1, &value, 998, node_type);
    tn_copy(self, array, array + 500, 1, node_type);
    shake();
    for (size_t i = 0; i < 999; i++) assert_true(array[i].right->value == 5 && array[i].value == 6);
    assert_null(array[999].right);
}

static int by_value_descending(const void *a, const void *b) {
    return (int)((*(Node *const *)b)->value - (*(Node *const *)a)->value);
}

TEST(a_range_barrier_follows_qsort) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    old_array(200);
    number_with_young_nodes(200);
    tn_collect(self);
    number_with_young_nodes(100);
    tn_begin_update(self);
    qsort(roots[0], 200, sizeof(Node *), by_value_descending);
    tn_wrote_range(self, roots[0], 200 * sizeof(Node *));
    tn_end_update(self);
    shake();
    for (long i = 0; i < 200; i++) assert_int_equal(((Node **)roots[0])[i]->value, 199 - i);
}

TEST(a_failed_compare_exchange_stores_nothing_and_tells_what_it_found) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    Node **array = old_array(1), *first = new_node(1), *expected = NULL;
    assert_null(tn_exchange(self, array, first));
    assert_false(tn_compare_exchange(self, array, &expected, new_node(2)));
    assert_true(expected == first && tn_load(array) == first);
    shake();
    assert_int_equal(((Node **)roots[0])[0]->value, 1);
}

enum { PUSHERS = 4, PUSHES = 20000 };

/* Pushes two nodes for each that it pops. The collector keeps a popped node from being reused while
 * another thread holds it, so there is no ABA problem. */
static void *push_and_pop(void *sum) {
    self = tn_attach(heap);
    Node **top = roots[0];
    for (long i = 1; i <= PUSHES; i++) {
        Node *node = new_node(i), *below = tn_load(top);
        do {
            tn_store(self, &node->left, below);
        } while (!tn_compare_exchange(self, top, &below, node));
        if (i % 2) continue;
        for (node = tn_load(top); !tn_compare_exchange(self, top, &node, tn_load(&node->left));)
            continue;
        *(long *)sum += node->value;
    }
    tn_detach(self);
    return NULL;
}

TEST(threads_share_a_lock_free_stack_through_every_kind_of_collection) {
    OPEN_HEAP(PRECISE | STEADY, .eager = true, .gc_threads = 2, .eden_size = 32 * KIB);
    old_array(1);
    pthread_t threads[PUSHERS];
    long sums[PUSHERS] = {0}, total = 0;
    for (int i = 0; i < PUSHERS; i++) threads[i] = start_thread(push_and_pop, &sums[i]);
    for (int i = 0; i < PUSHERS; i++) join_thread(threads[i]);
    for (int i = 0; i < PUSHERS; i++) total += sums[i];
    for (const Node *node = *(Node **)roots[0]; node; node = node->left) total += node->value;
    assert_int_equal(total, (long)PUSHERS * PUSHES * (PUSHES + 1) / 2);
}

static void copy_past_the_end(void) {
    OPEN_HEAP(PRECISE, 0);
    tn_copy(self, old_array(4), roots, 5, tn_reference_type(heap));
}

static void allocate_while_updating(void) {
    OPEN_HEAP(PRECISE, 0);
    tn_begin_update(self);
    new_node(1);
}

TEST(misuse_is_named) {
    assert_aborts(copy_past_the_end, "tn_copy of 40 bytes runs past the end of a reference[]");
    assert_aborts(allocate_while_updating, "allocation between tn_begin_update and tn_end_update");
}
