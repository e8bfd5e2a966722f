/* The calls of the core that a runtime builds on: polling, waiting, reclaiming, forbidden ranges.
 */
#include "runtime_support.h"

static uint32_t stage;
static bool collected;

static uint32_t current_stage(void) { return __atomic_load_n(&stage, __ATOMIC_ACQUIRE); }

static void await_request(void) {
    while (!__atomic_load_n(&self->status, __ATOMIC_RELAXED)) sched_yield();
}

static void collect_twice(void) {
    await_stage(&stage, 1);
    tn_collect(self);
    __atomic_store_n(&collected, true, __ATOMIC_RELEASE);
    await_stage(&stage, 2);
    tn_collect(self);
    advance_stage(&stage);
}

static void poll_late_or_collect(unsigned index) {
    if (index) {
        collect_twice();
        return;
    }
    tn_begin_polling(self);
    tn_begin_polling(self);
    tn_end_polling(self);
    advance_stage(&stage);
    await_request();
    for (uint64_t until = os_nanoseconds() + TN_MILLISECONDS(50); os_nanoseconds() < until;)
        assert_false(__atomic_load_n(&collected, __ATOMIC_ACQUIRE));
    while (!__atomic_load_n(&collected, __ATOMIC_ACQUIRE)) tn_poll(self);
    tn_end_polling(self);
    advance_stage(&stage);
    while (current_stage() < 3) {
        if (SANITIZED) tn_poll(self);
    }
}

TEST(a_thread_is_not_preempted_until_it_ends_polling) {
    OPEN_HEAP(PRECISE | STEADY, .pause_goal = TN_MILLISECONDS(1));
    stage = 0;
    run_threads(2, poll_late_or_collect);
    assert_true(SANITIZED || stats().preemptions);
}

static void end_polling_twice(void) {
    OPEN_HEAP(PRECISE, 0);
    tn_begin_polling(self);
    tn_end_polling(self);
    tn_end_polling(self);
}

TEST(ending_polling_too_often_is_named) {
    assert_aborts(end_polling_twice, "no tn_begin_polling to match");
}

TEST(a_wait_gives_the_time_that_is_left) {
    OPEN_HEAP(PRECISE, 0);
    uint32_t word = 1;
    assert_int_equal(tn_wait(self, &word, 0, TN_FOREVER), TN_FOREVER);
    assert_in_range(tn_wait(self, &word, 0, TN_FOREVER - 1), TN_FOREVER / 2, TN_FOREVER - 1);
    assert_int_equal(tn_wait(self, &word, 1, 0), 0);
    for (uint64_t left = TN_MILLISECONDS(1); left;) left = tn_wait(self, &word, 1, left);
}

static void sleep_or_collect(unsigned index) {
    if (index) {
        advance_stage(&stage);
        await_stage(&stage, 4);
        return;
    }
    await_stage(&stage, 3);
    shake();
    advance_stage(&stage);
}

TEST(collections_go_on_while_threads_wait_to_be_woken) {
    OPEN_HEAP(PRECISE, .preempt_signal = TN_NONE);
    stage = 0;
    run_threads(4, sleep_or_collect);
}

static int destroyed;

static void count_destruction(tn_heap *owner, void *object) {
    (void)owner, (void)object;
    destroyed++;
}

TEST(reclaiming_is_never_advisory_and_can_clear_soft_references) {
    OPEN_HEAP(PRECISE, .advisory_requests = true);
    roots[0] = tn_ref_new(self, TN_SOFT, new_node(1), NULL);
    tn_new(self, tn_with_destructor(heap, node_type, count_destruction));
    tn_reclaim(self, false);
    assert_int_equal(destroyed, 1);
    assert_non_null(tn_ref_get(self, roots[0]));
    tn_reclaim(self, true);
    assert_null(tn_ref_get(self, roots[0]));

    roots[0] = tn_ref_new(self, TN_SOFT, new_node(1), NULL);
    tn_reclaim(self, false);
    assert_non_null(tn_ref_get(self, roots[0]));
}

static void destroy_slowly(tn_heap *owner, void *object) {
    (void)owner, (void)object;
    __atomic_store_n(&stage, 1, __ATOMIC_RELEASE);
    for (uint64_t until = os_nanoseconds() + TN_MILLISECONDS(100); os_nanoseconds() < until;) {
    }
    __atomic_store_n(&stage, 2, __ATOMIC_RELEASE);
}

static void *reclaim_meanwhile(void *unused) {
    self = tn_attach_precise(heap);
    while (!current_stage()) tn_poll(self);
    tn_reclaim(self, false);
    assert_int_equal(current_stage(), 2);
    return unused;
}

TEST(reclaiming_waits_for_a_destructor_that_another_thread_is_running) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    stage = 0;
    tn_new(self, tn_with_destructor(heap, node_type, destroy_slowly));
    pthread_t other = start_thread(reclaim_meanwhile, NULL);
    tn_collect(self);
    join_thread(other);
}

TEST(reclaiming_clears_soft_references_during_a_cycle_but_not_while_disabled) {
    open_scripted((tn_options){0});
    roots[0] = tn_ref_new(self, TN_SOFT, new_node(1), NULL);
    tn_disable_collection(self);
    tn_reclaim(self, true);
    tn_enable_collection(self);
    assert_non_null(tn_ref_get(self, roots[0]));
    tn_collect(self);
    start_cycle();
    mark_a_little(SIZE_MAX);
    tn_reclaim(self, true);
    assert_null(tn_ref_get(self, roots[0]));
}

TEST(a_reference_of_any_strength_tells_what_it_refers_to) {
    for (tn_strength strength = TN_SOFT; strength <= TN_PHANTOM; strength++) {
        FOR_EACH_WAY {
            roots[0] = tn_queue_new(self);
            roots[1] = new_node(1);
            roots[2] = tn_ref_new(self, strength, roots[1], roots[0]);
            ripen();
            assert_true(tn_ref_refers_to(self, roots[2], roots[1]));
            assert_false(tn_ref_refers_to(self, roots[2], roots[0]));
            assert_false(tn_ref_refers_to(self, roots[2], NULL));
            roots[1] = NULL;
            collect();
            assert_int_equal(tn_ref_refers_to(self, roots[2], NULL), strength != TN_SOFT);
        }
    }
}

TEST(asking_what_a_soft_reference_refers_to_is_not_a_use) {
    OPEN_HEAP(PRECISE, 0);
    roots[0] = tn_ref_new(self, TN_SOFT, new_node(1), NULL);
    roots[1] = tn_ref_new(self, TN_SOFT, new_node(2), NULL);
    uint64_t clock = heap->space.references.soft_clock;
    assert_false(tn_ref_refers_to(self, roots[0], NULL));
    assert_int_equal(heap->space.references.soft_clock, clock);
}

static char scratch[64];

static tn_root *forbid_the_middle(void) {
    OPEN_HEAP(PRECISE, 0);
    return tn_add_forbidden_range(heap, "scratch memory", scratch + 16, 32);
}

static void refer_to_the_last_byte(void) {
    forbid_the_middle();
    roots[0] = scratch + 47;
    tn_collect(self);
}

TEST(verify_reports_a_reference_into_a_forbidden_range_until_it_is_removed) {
    assert_aborts(refer_to_the_last_byte, "is scratch memory");
    tn_root *range = forbid_the_middle();
    roots[0] = scratch + 15;
    roots[1] = scratch + 48;
    shake();
    tn_remove_root(heap, range);
    roots[0] = scratch + 16;
    shake();
}

TEST(a_forbidden_range_is_no_root) {
    static void *slot;
    OPEN_HEAP(PRECISE, 0);
    tn_add_forbidden_range(heap, "a slot", &slot, sizeof slot);
    watch(slot = new_node(1));
    shake();
    assert_false(watched_is_alive());
}
