/* Finalizers and destructors. */
#include "script.h"

#include <poll.h>

enum { PRIZE = 77 };

static long order_run[64];
static size_t runs;

static void record_run(tn_thread *thread, void *object, void *data) {
    (void)thread, (void)data;
    order_run[runs++ % 64] = ((Node *)object)->value;
}

static void count_run(tn_thread *thread, void *object, void *counter) {
    (void)thread, (void)object;
    FETCH_ADD(*(size_t *)counter, 1);
}

static size_t drain(void) { return tn_run_finalizers(self, TN_ANY_ORDER, SIZE_MAX); }

static Node *finalizable(long value, tn_finalizer_fn function, void *data) {
    Node *node = new_node(value);
    assert_true(tn_set_finalizer(self, node, function, data));
    return node;
}

static void check_and_resurrect(tn_thread *thread, void *object, void *data) {
    (void)data;
    roots[1] = object;
    tn_collect(thread);
    check_list(((Node *)roots[1])->left, 500);
}

TEST(a_finalizer_runs_once_with_all_that_it_reaches_and_may_resurrect) {
    FOR_EACH_WAY {
        build_list(&roots[0], 500);
        Node *node = finalizable(PRIZE, check_and_resurrect, NULL);
        tn_init(&node->left, roots[0]);
        roots[0] = node;
        ripen();
        collect();
        assert_int_equal(drain(), 0);

        roots[0] = NULL;
        collect();
        assert_int_equal(stats().ready_finalizers, 1);
        shake(); /* it is kept, and moves, while it waits */
        assert_int_equal(drain(), 1);
        shake();
        check_list(((Node *)roots[1])->left, 500);
        roots[1] = NULL;
        shake();
        assert_int_equal(drain(), 0);
        assert_int_equal(stats().live_bytes, 0);
    }
}

TEST(a_ring_is_finalized) {
    FOR_EACH_WAY {
        Node *first = roots[0] = finalizable(1, record_run, NULL),
             *second = finalizable(2, record_run, NULL);
        tn_store(self, &first->left, second);
        tn_store(self, &second->left, first);
        ripen();
        roots[0] = NULL;
        collect();
        assert_int_equal(drain(), 2);
    }
}

static void cancel_left(tn_thread *thread, void *object, void *cancelled) {
    *(bool *)cancelled = tn_cancel_finalizer(thread, ((Node *)object)->left);
}

TEST(a_finalizer_is_cancelled_or_replaced_even_when_it_is_ready) {
    open_scripted((tn_options){0});
    size_t count = 0;
    bool cancelled = false;
    Node *plain = finalizable(0, record_run, NULL), *replaced = finalizable(0, record_run, NULL);
    assert_true(tn_cancel_finalizer(self, plain));
    assert_false(tn_cancel_finalizer(self, plain));
    assert_true(tn_set_finalizer(self, replaced, count_run, &count));
    roots[0] = finalizable(0, record_run, NULL);
    Node *owner = finalizable(0, cancel_left, &cancelled);
    tn_init(&owner->left, roots[0]);
    roots[0] = NULL;
    runs = 0;
    tn_collect(self);
    assert_int_equal(tn_run_finalizers(self, TN_NEWEST_FIRST, SIZE_MAX), 2);
    assert_true(cancelled && count == 1 && runs == 0);
}

static void register_again(tn_thread *thread, void *object, void *data) {
    if (--((Node *)object)->value)
        assert_true(tn_set_finalizer(thread, object, register_again, data));
}

TEST(a_finalizer_is_registered_again) {
    FOR_EACH_WAY {
        roots[0] = finalizable(3, register_again, NULL);
        ripen();
        roots[0] = NULL;
        for (int round = 0; round < 4; round++) {
            collect();
            assert_int_equal(drain(), round < 3);
        }
    }
}

TEST(finalizers_are_drained_newest_first_and_all_run_at_shutdown) {
    open_scripted((tn_options){0});
    roots[0] = tn_new_array(self, refs_type, 60);
    for (size_t i = 0; i < 60; i++) tn_store(self, &((Node **)roots[0])[i], new_node(0));
    for (long i = 0; i < 60; i++) {
        Node *node = ((Node **)roots[0])[i * 37 % 60];
        node->value = i;
        assert_true(tn_set_finalizer(self, node, record_run, NULL));
    }
    for (long i = 20; i < 60; i++) {
        tn_store(self, &((Node **)roots[0])[i * 37 % 60], NULL);
        if (i % 7 == 0) tn_collect(self);
    }
    tn_compact(self);
    runs = 0;
    assert_int_equal(tn_run_finalizers(self, TN_NEWEST_FIRST, 15), 15);
    assert_int_equal(tn_run_finalizers(self, TN_NEWEST_FIRST, 15), 15);
    assert_int_equal(tn_finalize_all(self), 30);
    for (long i = 0; i < 60; i++) assert_int_equal(order_run[i], 59 - i);
    assert_int_equal(tn_finalize_all(self), 0);
}

TEST(a_finalizer_that_is_registered_after_marking_has_passed_its_block_is_kept) {
    open_scripted((tn_options){0});
    roots[2] = finalizable(0, record_run, NULL);
    roots[0] = new_node(PRIZE);
    roots[1] = tn_ref_new(self, TN_WEAK, roots[0], NULL);
    tn_collect(self);
    roots[0] = NULL;
    start_cycle();
    mark_a_little(SIZE_MAX);
    assert_true(tn_set_finalizer(self, tn_ref_get(self, roots[1]), record_run, NULL));
    close_cycle();
    tn_collect(self);
    runs = 0;
    assert_int_equal(drain(), 1);
    assert_int_equal(order_run[0], PRIZE);
}

TEST(a_finalizable_object_that_is_handed_over_late_in_marking_is_kept) {
    open_scripted((tn_options){.gear = TN_GEAR_UNTRACED});
    roots[2] = finalizable(0, record_run, NULL);
    tn_collect(self);
    start_cycle();
    mark_a_little(SIZE_MAX);
    assert_true(
        tn_set_finalizer(self, tn_new(self, tn_immovable(heap, node_type)), record_run, NULL));
    close_cycle();
    tn_collect(self);
    assert_int_equal(drain(), 1);
}

static void refer_to_self(tn_thread *thread, void *object, void *data) {
    (void)data;
    roots[3] = object;
    assert_non_null(tn_ref_get(thread, tn_ref_new(thread, TN_WEAK, object, NULL)));
}

TEST(no_finalizer_starts_until_weak_slots_are_cleared) {
    open_scripted((tn_options){0});
    finalizable(0, refer_to_self, NULL);
    tn_collect(self);
    start_cycle();
    end_marking();
    assert_true(world_is_clearing(&heap->world));
    assert_int_equal(drain(), 1);
}

TEST(bad_finalizers_are_refused) {
    OPEN_HEAP(SCANNED, 0);
    Node *node = new_node(0);
    begin_capture();
    assert_false(tn_set_finalizer(self, &runs, record_run, NULL));
    assert_false(tn_set_finalizer(self, node, record_run, node));
    assert_false(tn_set_finalizer(self, node, NULL, NULL));
    const char *said = end_capture();
    assert_contains(said, "not in this heap");
    assert_contains(said, "its data is a heap object");
    assert_contains(said, "tn_cancel_finalizer");
    assert_true(tn_set_finalizer(self, node, record_run, tn_global_new(self, NULL)));
    assert_true(tn_cancel_finalizer(self, node));
}

/* ---- The finalizer thread ---- */

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_t allocating_thread;

static void allocate_collect_and_lock(tn_thread *thread, void *object, void *counter) {
    assert_false(pthread_equal(pthread_self(), allocating_thread));
    assert_non_null(tn_new(thread, node_type));
    tn_collect(thread);
#ifdef __SANITIZE_THREAD__
    TN_BLOCKING(thread, pthread_mutex_lock(&shared_lock));
#else
    pthread_mutex_lock(&shared_lock);
#endif
    assert_int_equal(((Node *)object)->value, PRIZE);
    FETCH_ADD(*(size_t *)counter, 1);
    pthread_mutex_unlock(&shared_lock);
}

TEST(a_finalizer_allocates_collects_and_takes_the_allocating_threads_lock) {
    OPEN_HEAP(PRECISE, .max_heap = 16 * MIB);
    size_t count = 0;
    allocating_thread = pthread_self();
    pthread_mutex_lock(&shared_lock);
    for (int i = 0; i < 10; i++) finalizable(PRIZE, allocate_collect_and_lock, &count);
    tn_collect(self);
    churn(getenv("TEST_STRESS") ? 64 * KIB : 64 * MIB);
    assert_null(
        tn_new_array(self, bytes_type, 15 * MIB + 512 * KIB)); /* and does not wait for ever */
    assert_int_equal(LOAD(count), 0);
    pthread_mutex_unlock(&shared_lock);
    while (LOAD(count) < 10) TN_BLOCKING(self, poll(NULL, 0, 1));
}

TEST(ten_million_finalizable_objects_fit_in_64_mib) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .max_heap = 64 * MIB);
    size_t count = 0, total = SANITIZED ? 1000000 : 10000000;
    for (size_t i = 0; i < total; i++) {
        finalizable(0, count_run, &count);
        if (i % 100000 == 0) assert_true(stats().committed_bytes <= 68 * MIB);
    }
    tn_collect(self);
    drain();
    assert_int_equal(LOAD(count), total);
    tn_compact(self);
    assert_true(stats().used_bytes < 2 * MIB);
}

TEST(short_lived_finalizable_objects_do_not_make_a_heap_grow) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .manual_finalizers = true, .gc_threads = TN_NONE);
    size_t count = 0;
    for (size_t i = 0; i < (SANITIZED ? 1000000 : 8000000); i++) {
        finalizable(0, count_run, &count);
        if (i % 1000) continue;
        drain();
        assert_true(heap->space.old_bytes < 40 * MIB);
    }
}

static void count_slowly(tn_thread *thread, void *object, void *counter) {
    TN_BLOCKING(thread, poll(NULL, 0, 2));
    count_run(thread, object, counter);
}

TEST(an_allocation_waits_for_slow_finalizers_rather_than_fail) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 16 * MIB);
    size_t count = 0;
    for (int i = 0; i < 100; i++) {
        void *buffer = tn_new_array(self, bytes_type, MIB);
        assert_non_null(buffer);
        assert_true(tn_set_finalizer(self, buffer, count_slowly, &count));
    }
    tn_collect(self);
    drain();
    assert_int_equal(LOAD(count), 100);
}

static size_t exited_runs;

static void *register_and_exit(void *unused) {
    self = tn_attach(heap);
    for (int i = 0; i < 10; i++) finalizable(0, count_run, &exited_runs);
    return unused;
}

TEST(finalizers_outlive_the_threads_that_registered_them) {
    OPEN_HEAP(PRECISE, 0);
    exited_runs = 0;
    for (int i = 0; i < 200; i++) join_thread(start_thread(register_and_exit, NULL));
    tn_collect(self);
    drain();
    assert_int_equal(LOAD(exited_runs), 2000);
}

/* ---- Destructors ---- */

typedef struct Wrapper {
    _Alignas(32) char *buffer;
    size_t bytes;
} Wrapper;

static size_t destroyed, outstanding, most_outstanding;

static void free_buffer(tn_heap *owner, void *object) {
    const Wrapper *wrapper = object;
    assert_int_equal((uintptr_t)object % 32, 0);
    if (!wrapper->buffer) return;
    free(wrapper->buffer);
    destroyed++;
    outstanding -= wrapper->bytes;
    tn_external_freed(owner, wrapper->bytes);
}

static tn_type define_wrapper(void) {
    destroyed = outstanding = most_outstanding = 0;
    return tn_with_destructor(heap, TN_DEFINE(heap, Wrapper), free_buffer);
}

static Wrapper *new_wrapper(tn_type type, size_t bytes) {
    tn_external_allocated(self, bytes);
    Wrapper *wrapper = tn_new(self, type);
    *wrapper = (Wrapper){malloc(bytes), bytes};
    outstanding += bytes;
    most_outstanding = max_size(most_outstanding, outstanding);
    return wrapper;
}

TEST(a_destructor_runs_once_when_its_object_dies_or_its_heap_does) {
    FOR_EACH_WAY {
        tn_type type = define_wrapper();
        roots[0] = tn_new_array(self, refs_type, 3000);
        for (size_t i = 0; i < 3000; i++)
            tn_store(self, &((Wrapper **)roots[0])[i], new_wrapper(type, 8));
        tn_pin(self, ((Wrapper **)roots[0])[0]); /* so that one block keeps only some */
        ripen();
        for (size_t round = 1; round <= 2; round++) {
            for (size_t i = round; i < 3000; i += 3)
                tn_store(self, &((Wrapper **)roots[0])[i], NULL);
            collect();
            assert_int_equal(destroyed, 1000 * round);
        }
        new_wrapper(type, 8);
        close_heap();
        assert_int_equal(destroyed, 3001);
    }
}

TEST(a_destructor_runs_after_the_finalizer) {
    FOR_EACH_WAY {
        size_t count = 0;
        roots[0] = new_wrapper(define_wrapper(), 8);
        assert_true(tn_set_finalizer(self, roots[0], count_run, &count));
        ripen();
        roots[0] = NULL;
        collect();
        assert_true(drain() == 1 && destroyed == 0);
        collect();
        assert_int_equal(destroyed, 1);
    }
}

TEST(allocation_alone_runs_destructors) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 8 * MIB);
    tn_type type = define_wrapper();
    for (int i = 0; i < 1000000; i++) new_wrapper(type, 1);
    assert_true(most_outstanding < 8 * MIB / sizeof(Wrapper));
}

TEST(a_type_that_cannot_have_a_destructor_is_refused) {
    OPEN_HEAP(PRECISE, 0);
    begin_capture();
    assert_null(tn_with_destructor(heap, bytes_type, free_buffer));
    assert_null(tn_define_array(heap, define_wrapper()));
    const char *said = end_capture();
    assert_contains(said, "use a finalizer");
    assert_contains(said, "only whole objects may have");
}

static void allocate_in_destructor(tn_heap *owner, void *object) {
    (void)object;
    tn_new_array(tn_current(owner), bytes_type, MIB);
}

static void destroy_badly(void) {
    OPEN_HEAP(PRECISE, 0);
    tn_new(self, tn_with_destructor(heap, node_type, allocate_in_destructor));
    tn_collect(self);
}

TEST(allocation_in_a_destructor_is_named) {
    assert_aborts(destroy_badly, "allocation inside a destructor");
}

/* ---- External memory ---- */

TEST(young_collections_free_external_memory_beside_old_data) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, 0);
    build_list(&roots[0], (long)(100 * MIB / sizeof(Node)));
    tn_type type = define_wrapper();
    uint64_t full_before = stats().full_collections;
    for (int i = 0; i < 20000; i++) new_wrapper(type, MIB);
    assert_true(most_outstanding < 256 * MIB);
    assert_true(stats().full_collections - full_before <= 3);
    assert_int_equal(stats().external_bytes, outstanding);
}

TEST(marking_frees_external_memory_whose_owners_grow_old) {
    for (unsigned helpers = 0; helpers < 2; helpers++) {
        OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .gc_threads = helpers ? 1 : TN_NONE);
        build_list(&roots[1], 200000);
        tn_type type = define_wrapper();
        roots[0] = tn_new_array(self, refs_type, 100);
        for (int i = 0; i < 20000; i++)
            tn_store(self, &((Wrapper **)roots[0])[i % 100], new_wrapper(type, MIB));
        assert_true(most_outstanding < 1000 * MIB);
        assert_true(stats().full_collections < 400 && stats().last_resorts == 0);
        close_heap();
    }
}

TEST(what_is_written_into_a_spared_object_without_a_barrier_is_spared_too) {
    open_scripted((tn_options){0});
    roots[0] = finalizable(0, check_and_resurrect, NULL);
    build_list(&roots[1], 500);
    for (int i = 0; i < 2; i++) roots[2 + i] = tn_ref_new(self, TN_WEAK, roots[i], NULL);
    tn_collect(self);
    roots[0] = roots[1] = NULL;
    start_cycle();
    mark_a_little(SIZE_MAX);

    Node *spared = tn_ref_get(self, roots[2]);
    tn_begin_writing(self, spared);
    spared->left = tn_ref_get(self, roots[3]);
    close_cycle();
    churn(64 * KIB);
    assert_int_equal(drain(), 1);
}

static void allocate_a_little(tn_thread *thread, void *object, void *counter) {
    (void)object;
    if (tn_new_array(thread, bytes_type, 20 * KIB)) FETCH_ADD(*(size_t *)counter, 1);
}

TEST(finalizers_can_allocate_in_a_heap_that_their_objects_have_filled) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .max_heap = 16 * MIB, .manual_finalizers = true);
    size_t made = 0, served = 0;
    for (void *object; (object = tn_new_array(self, bytes_type, 4 * KIB)); made++)
        tn_set_finalizer(self, object, allocate_a_little, &served);
    assert_in_range(made, 3000, 4096);
    assert_int_equal(drain(), made);
    assert_int_equal(served, made);
}

static void give_back_slowly(tn_thread *thread, void *object, void *data) {
    (void)object, (void)data;
    TN_BLOCKING(thread, poll(NULL, 0, 1));
    tn_external_freed(heap, MIB);
}

TEST(external_memory_grows_no_faster_than_finalizers_give_it_back) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, 0);
    for (int i = 0; i < 1000; i++) {
        finalizable(0, give_back_slowly, NULL);
        tn_external_allocated(self, MIB);
        assert_in_range(stats().external_bytes, 0, 500 * MIB);
    }
}
