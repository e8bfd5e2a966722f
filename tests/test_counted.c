/* Counted objects. */
#include "runtime_support.h"

typedef struct Resource {
    tn_counted counted;
    struct Resource *owned[2];
    tn_ref *owner; /* weak */
    long closings;
} Resource;

static long closed;
static bool closing_collects;
static _Thread_local bool is_closing;

static void close_resource(tn_thread *thread, void *object) {
    assert_false(is_closing);
    is_closing = true;
    assert_int_equal(((Resource *)object)->closings++, 0);
    assert_null(tn_retain(object));
    tn_scope scope = tn_scope_open(thread);
    tn_handle *held = tn_handle_new(thread, object);
    for (int i = 0; i < 2; i++) {
        Resource **slot = &((Resource *)held->object)->owned[i], *owned = *slot;
        tn_store(thread, slot, NULL);
        tn_release(thread, owned);
    }
    tn_scope_close(thread, scope);
    if (closing_collects) tn_compact(thread);
    __atomic_add_fetch(&closed, 1, __ATOMIC_RELAXED);
    is_closing = false;
}

static Resource *new_resource(void) {
    return tn_counted_new(self, TN_DEFINE(heap, Resource, owned, owner), close_resource);
}

static Resource *at(int root) { return roots[root]; }
static size_t run_finalizers(void) { return tn_run_finalizers(self, TN_ANY_ORDER, SIZE_MAX); }

static void assert_closed(long count) {
    assert_int_equal(__atomic_exchange_n(&closed, 0, __ATOMIC_RELAXED), count);
}

static void build_chain(long length) {
    for (long i = 0; i < length; i++) {
        Resource *link = new_resource();
        tn_store(self, &link->owned[0], at(0));
        roots[0] = link;
    }
}

TEST(an_object_is_closed_once_when_its_count_reaches_zero) {
    FOR_EACH_ATTACHMENT (.manual_finalizers = true) {
        roots[0] = new_resource();
        assert_ptr_equal(tn_retain(roots[0]), roots[0]);
        shake();
        tn_release(self, roots[0]);
        assert_closed(0);
        tn_release(self, roots[0]);
        assert_closed(1);
        assert_null(tn_retain(roots[0]));
        assert_int_equal(tn_finalize_all(self), 0);
    }
    assert_null(tn_retain(NULL));
    tn_release(self, NULL);
}

TEST(a_closed_object_is_freed_by_the_next_collection) {
    FOR_EACH_WAY {
        roots[0] = new_resource();
        roots[1] = tn_ephemeron_new(self, roots[0], NULL);
        ripen();
        tn_release(self, roots[0]);
        roots[0] = NULL;
        collect();
        assert_null(tn_ephemeron_key(self, roots[1]));
        assert_closed(1);
    }
}

TEST(a_long_chain_is_closed_without_recursion) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    build_chain(scaled(200000));
    tn_release(self, roots[0]);
    assert_closed(scaled(200000));
}

TEST(objects_that_wait_to_be_closed_survive_collections) {
    FOR_EACH_ATTACHMENT (.manual_finalizers = true) {
        build_chain(10);
        roots[1] = roots[0];
        for (; roots[1]; roots[1] = at(1)->owned[0])
            tn_store(self, &at(1)->owned[1], new_resource());
        closing_collects = true;
        tn_release(self, roots[0]);
        closing_collects = false;
        assert_closed(20);
        assert_int_equal(run_finalizers(), 0);
    }
}

TEST(a_weak_reference_breaks_a_cycle) {
    FOR_EACH_ATTACHMENT (.manual_finalizers = true) {
        build_chain(2);
        roots[1] = tn_retain(at(0)->owned[0]);
        tn_store(self, &at(1)->owner, tn_ref_new(self, TN_WEAK, roots[0], NULL));
        shake();
        assert_ptr_equal(tn_retain(tn_ref_get(self, at(1)->owner)), roots[0]);
        tn_release(self, roots[0]);
        tn_release(self, roots[0]);
        assert_closed(1);
        assert_null(tn_retain(tn_ref_get(self, at(1)->owner)));
        tn_release(self, roots[1]);
        assert_closed(1);
    }
}

/* The ring also owns the object in `roots[2]`. */
static void build_ring(long length) {
    roots[0] = roots[1] = new_resource();
    roots[2] = new_resource();
    build_chain(length - 1);
    tn_store(self, &at(1)->owned[0], tn_retain(roots[0]));
    tn_store(self, &at(1)->owned[1], tn_retain(roots[2]));
    tn_release(self, roots[0]);
    roots[1] = NULL;
}

TEST(a_cycle_that_is_left_unbroken_is_found_by_tracing) {
    for (long length = 1; length <= 1000; length *= 1000) {
        FOR_EACH_WAY {
            build_ring(length);
            ripen();
            assert_closed(0);
            roots[0] = NULL;
            collect();
            run_finalizers();
            assert_closed(length);
            tn_release(self, roots[2]);
            assert_closed(1);
        }
    }
}

TEST(the_finalizer_thread_and_the_program_close_a_cycle_together) {
    OPEN_HEAP(PRECISE, 0);
    build_ring(scaled(5000));
    roots[0] = NULL;
    tn_collect(self);
    run_finalizers();
    assert_closed(scaled(5000));
}

enum { THREADS = 4 };
static uint32_t stage;

/* Each thread owns one count of each object, and goes on trying for more after giving it up. */
static void retain_and_release(unsigned index) {
    (void)index;
    advance_stage(&stage);
    await_stage(&stage, THREADS);
    for (long i = 0; i < scaled(2000); i++) {
        for (int turn = 0; turn < 20; turn++) {
            Resource *retained = tn_retain(((void **)roots[1])[i]);
            assert_true(retained ? !retained->closings : turn > 10);
            tn_release(self, retained);
            if (turn == 10) tn_release(self, ((void **)roots[1])[i]);
        }
        churn(100);
    }
}

TEST(threads_that_share_objects_close_each_once) {
    OPEN_HEAP(PRECISE, .eden_size = 64 * KIB);
    roots[1] = tn_new_array(self, refs_type, (size_t)scaled(2000));
    for (long i = 0; i < scaled(2000); i++) {
        roots[0] = NULL;
        build_chain(2);
        for (int owners = 1; owners < THREADS; owners++) tn_retain(roots[0]);
        tn_store(self, (void **)roots[1] + i, roots[0]);
    }
    run_threads(THREADS, retain_and_release);
    assert_closed(2 * scaled(2000));
}

static bool try_resource(void) { return (roots[0] = new_resource()); }

TEST(counted_objects_recover_from_exhaustion_and_close_during_it) {
    open_small_heap();
    retry_from_exhaustion(try_resource);
    build_chain(100);
    fill_heap();
    tn_release(self, roots[0]);
    assert_closed(101);
}

static void release_twice(void) {
    OPEN_HEAP(PRECISE, .manual_finalizers = true);
    roots[0] = new_resource();
    tn_release(self, roots[0]);
    tn_release(self, roots[0]);
}

TEST(misuse_of_a_counted_object_is_named) {
    OPEN_HEAP(PRECISE, 0);
    begin_capture();
    bool made = tn_counted_new(self, TN_DEFINE(heap, long), close_resource) ||
                tn_counted_new(self, NULL, close_resource) || tn_counted_new(self, node_type, NULL);
    assert_contains(end_capture(), "a type that starts with a tn_counted");
    assert_false(made);
    assert_aborts(release_twice, "a Resource was released more often than it was retained");
}
