/* What an optimiser must not make of the inline paths. Each function here reaches one word by two
 * routes that the compiler cannot tell are the same, so a path that used the wrong type would let
 * strict aliasing reorder them. .ci/ports runs these under each compiler, with -flto too. */
#include "support.h"

typedef struct Numbers {
    double first, second;
    float third[2];
} Numbers;

/* The same address, as far as the compiler knows of no object in particular. */
static inline void *opaque(const void *address) {
    __asm__ volatile("" : "+r"(address));
    return (void *)(uintptr_t)address;
}

static Node *open_with_a_pair(void) {
    OPEN_HEAP(SCANNED | STEADY, 0);
    Node *node = new_node(1);
    tn_store(self, &node->right, new_node(2));
    return node;
}

/* Checks that `store` puts `value` in `slot`, between typed accesses to the same word. */
#define EXPECT_STORE(store)                                    \
    do {                                                       \
        Node *node = open_with_a_pair(), *value = node->right; \
        Node **slot = opaque(&node->left);                     \
        tn_thread *thread = self;                              \
        node->left = node;                                     \
        store;                                                 \
        assert_ptr_equal(node->left, value);                   \
    } while (0)

TEST(a_typed_load_sees_each_kind_of_store) {
    EXPECT_STORE(tn_store(thread, slot, value));
    EXPECT_STORE(tn_store_word(thread, slot, (uintptr_t)value));
    EXPECT_STORE(((void)thread, tn_store_current(slot, value)));
    EXPECT_STORE(assert_ptr_equal(tn_exchange(thread, slot, value), node));
    EXPECT_STORE(assert_true(tn_compare_exchange(thread, slot, &(Node *){node}, value)));
}

TEST(an_atomic_load_sees_a_typed_store) {
    Node *node = open_with_a_pair(), *found = NULL;
    Node **slot = opaque(&node->left), **expected = opaque(&found);
    tn_init(&node->left, node);
    void *loaded = tn_load(slot);
    tn_init(&node->left, node->right);
    found = node;
    bool stored = tn_compare_exchange(self, slot, expected, NULL);
    assert_ptr_equal(found, node->right);
    assert_ptr_equal(loaded, node);
    assert_false(stored);
}

TEST(zeroing_comes_between_the_typed_accesses_around_it) {
    Numbers cell = {0}, *same = opaque(&cell);
    char *start = opaque(&cell);
    same->first = 1;
    same->third[1] = 2;
    tn_zero_ends(start, start + sizeof cell);
    assert_true(same->first == 0 && same->third[1] == 0);
}

TEST(a_new_object_reads_as_zero_whatever_its_cell_last_held) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .eden_size = 64 * KIB);
    tn_type numbers_type = TN_DEFINE(heap, Numbers);
    tn_thread *thread = self;
    double sum = 0;
    for (int i = 0; i < 20000; i++) {
        Numbers *numbers = tn_new(thread, numbers_type);
        sum += numbers->first + numbers->second + numbers->third[1];
        *numbers = (Numbers){1, 2, {3, 4}};
    }
    assert_true(sum == 0 && stats().young_collections > 2);
}

/* The collector rewrites slots as words, and with -flto the compiler can see it do so. */
TEST(typed_slots_are_read_again_after_a_collection) {
    static Node *root;
    OPEN_HEAP(PRECISE | STEADY, .gear = TN_GEAR_COPY);
    TN_ADD_ROOT(heap, root);
    root = new_node(1);
    tn_scope scope = tn_scope_open(self);
    tn_handle *handle = tn_handle_new(self, new_node(2));
    tn_store(self, &root->left, handle->object);
    uintptr_t before[] = {hide(root), hide(root->left)};
    tn_collect_young(self);
    assert_true(hide(root) != before[0] && hide(root->left) != before[1]);
    assert_ptr_equal(root->left, handle->object);
    assert_int_equal(root->left->value, 2);
    tn_scope_close(self, scope);
}

/* clang would keep only addresses that run on past the arrays' ends, but for -disable-lsr. */
static NOINLINE long sum_around(unsigned long count) {
    enum { LENGTH = 7 };
    tn_type longs = tn_define_array(heap, TN_DEFINE(heap, long));
    long *a = tn_new_array(self, longs, LENGTH), *b = tn_new_array(self, longs, LENGTH), total = 0;
    scrub_stack();
    for (unsigned long i = 0; i < count; i++) {
        tn_poll(self);
        total += a[i % LENGTH] + b[i % LENGTH];
    }
    return total;
}

TEST(a_loop_that_wraps_around_keeps_its_arrays) {
    OPEN_HEAP(SCANNED | STEADY, .stress = 1);
    volatile unsigned long count = 50;
    assert_int_equal(sum_around(count), 0);
}
