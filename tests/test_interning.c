/* Interners. Nodes are equal if their values are, and the set is in `roots[0]`. */
#include "runtime_support.h"

static bool same_value(const void *object, const void *key) {
    return ((const Node *)object)->value == ((const Node *)key)->value;
}

static bool has_value(const void *object, const void *key) {
    return ((const Node *)object)->value == *(const long *)key;
}

/* Four values share each hash. */
static uint32_t hash_of(long value) { return tn_hash_bytes(&(long){value / 4}, sizeof value); }

static Node *intern(long value) {
    Node *made = new_node(value);
    return tn_intern(self, roots[0], made, hash_of(value), same_value);
}

static Node *interned(long value) {
    return tn_interned(self, roots[0], &value, hash_of(value), has_value);
}

static Node **kept(void) { return roots[1]; }

static void open_set(long count) {
    roots[0] = tn_interner_new(self);
    roots[1] = tn_new_array(self, refs_type, (size_t)count);
    for (long i = 0; i < count; i++) tn_store(self, &kept()[i], intern(i));
}

TEST(equal_objects_give_the_first_wherever_it_moves) {
    FOR_EACH_ATTACHMENT (0) {
        open_set(0);
        assert_null(interned(0));
        open_set(500);
        shake();
        for (long i = 0; i < 500; i++) {
            Node *found = intern(i);
            assert_true(found == kept()[i] && found == interned(i) && found->value == i);
        }
        assert_null(interned(500));
    }
}

TEST(unused_objects_are_dropped_and_hide_no_others) {
    FOR_EACH_WAY {
        open_set(1000);
        ripen();
        for (long i = 0; i < 1000; i += 2) kept()[i] = NULL;
        collect();
        for (long i = 0; i < 1000; i++) assert_ptr_equal(interned(i), kept()[i]);
        for (long i = 0; i < 1000; i++) {
            Node *found = intern(i);
            assert_true(found->value == i && (i % 2 == 0 || found == kept()[i]));
        }
    }
}

static void resurrect(tn_thread *thread, void *object, void *data) {
    (void)thread, (void)data;
    roots[2] = object;
}

TEST(an_object_that_is_resurrected_stays_canonical) {
    FOR_EACH_WAY {
        open_set(1);
        roots[2] = new_node(-1);
        tn_store(self, &((Node *)roots[2])->left, kept()[0]);
        tn_set_finalizer(self, roots[2], resurrect, NULL);
        ripen();
        roots[1] = roots[2] = NULL;
        collect();
        roots[3] = intern(0);
        assert_int_equal(tn_run_finalizers(self, TN_ANY_ORDER, SIZE_MAX), 1);
        assert_ptr_equal(((Node *)roots[2])->left, roots[3]);
        roots[2] = roots[3] = NULL;
        tn_collect(self);
        assert_null(interned(0));
    }
}

TEST(an_object_is_kept_if_it_is_found_before_marking_ends_and_not_found_after) {
    open_scripted((tn_options){0});
    open_set(2);
    tn_collect(self);
    roots[1] = NULL;
    start_cycle();
    mark_a_little(SIZE_MAX);
    roots[2] = interned(0);
    end_marking();
    assert_null(interned(1));
    roots[3] = intern(1);
    finish_sweep();
    shake();
    assert_true(interned(0) == roots[2] && interned(1) == roots[3]);
}

TEST(a_stream_of_unused_objects_fits_in_a_small_heap) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .max_heap = 8 * MIB, .eden_size = 256 * KIB);
    open_set(100);
    for (long i = 100; i < scaled(500000); i++) assert_non_null(intern(i));
    for (long i = 0; i < 100; i++) assert_ptr_equal(interned(i), kept()[i]);
}

TEST(a_set_shrinks_after_most_of_its_objects_have_died) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    open_set(20000);
    roots[1] = NULL;
    tn_collect(self);
    for (long i = 0; i < 500; i++) intern(i);
    tn_collect(self);
    assert_in_range(stats().live_bytes, 0, 64 * KIB);
}

enum { THREADS = 4, VALUES = 2000 };

/* The first thread to get a value's object publishes it, and the others must get the same. Odd
 * values are never kept, so places die and are used again all the while. */
static void intern_and_compare(unsigned index) {
    for (long step = 0; step < scaled(10 * VALUES); step++) {
        long value = (step * (index % 2 ? 7 : 1)) % scaled(VALUES);
        Node *found = intern(value % 2 ? VALUES + step : value), *first = NULL;
        if (value % 2) continue;
        if (!tn_compare_exchange(self, &kept()[value], &first, found))
            assert_ptr_equal(found, first);
        assert_ptr_equal(interned(value), found);
    }
}

TEST(threads_agree_on_each_object_while_others_are_dropped) {
    for (int eager = 0; eager < 2; eager++) {
        OPEN_HEAP(PRECISE, .eden_size = 128 * KIB, .eager = eager);
        roots[0] = tn_interner_new(self);
        roots[1] = tn_new_array(self, refs_type, VALUES);
        run_threads(THREADS, intern_and_compare);
    }
}

static bool try_set(void) { return (roots[0] = tn_interner_new(self)); }
static bool try_interning(void) { return tn_intern(self, roots[0], roots[2], 0, same_value); }

TEST(interning_recovers_from_exhaustion) {
    open_small_heap();
    roots[2] = new_node(0);
    retry_from_exhaustion(try_set);
    retry_from_exhaustion(try_interning);
    assert_ptr_equal(tn_interned(self, roots[0], roots[2], 0, same_value), roots[2]);
}

static bool intern_in_handler(tn_thread *thread, size_t bytes, void *data) {
    (void)thread, (void)bytes, (void)data;
    roots[6] = NULL;
    roots[2] = intern(384);
    return true;
}

TEST(the_exhaustion_handler_may_intern_while_the_set_grows) {
    open_small_heap();
    open_set(384); /* which fills it */
    fill_heap();
    tn_on_exhaustion(heap, intern_in_handler, NULL);
    Node *found = intern(384);
    assert_ptr_equal(found, roots[2]);
}

TEST(a_hash_depends_on_every_byte_and_on_the_length) {
    char bytes[20] = {0};
    for (size_t i = 0; i < sizeof bytes; i++) {
        uint32_t before = tn_hash_bytes(bytes, sizeof bytes);
        assert_int_not_equal(tn_hash_bytes(bytes, i), tn_hash_bytes(bytes, i + 1));
        bytes[i] = 1;
        assert_int_not_equal(tn_hash_bytes(bytes, sizeof bytes), before);
    }
}

static void intern_null(void) {
    OPEN_HEAP(PRECISE, 0);
    tn_intern(self, tn_interner_new(self), NULL, 0, same_value);
}

TEST(interning_null_is_named) { assert_aborts(intern_null, "tn_intern of NULL"); }
