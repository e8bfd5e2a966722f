/* Monitors and alarms. The object that threads share is in `roots[0]`. */
#include "runtime_support.h"

enum { THREADS = 4 };

static tn_monitors *monitors;
static uint32_t stage;
static tn_alarm bell;

static void open_monitors(void) {
    monitors = tn_monitors_new(heap);
    assert_non_null(monitors);
    roots[0] = new_node(0);
    stage = 0;
    bell = (tn_alarm){0};
}

static Node *shared(void) { return roots[0]; }
static void enter(void) { assert_true(tn_monitor_enter(self, monitors, roots[0])); }
static void leave(void) { assert_true(tn_monitor_exit(self, monitors, roots[0])); }
static void notify(bool all) { assert_true(tn_monitor_notify(self, monitors, roots[0], all)); }
static bool is_held(void) { return tn_monitor_is_held(self, monitors, roots[0]); }

static tn_waking wait_for(uint64_t nanoseconds, tn_alarm *alarm) {
    return tn_monitor_wait(self, monitors, roots[0], nanoseconds, alarm);
}

static void find_it_not_held(unsigned index) {
    (void)index;
    assert_false(is_held() || tn_monitor_exit(self, monitors, roots[0]));
    assert_false(tn_monitor_notify(self, monitors, roots[0], true));
    assert_int_equal(wait_for(TN_FOREVER, NULL), TN_NOT_HELD);
}

static void find_it_taken(unsigned index) {
    find_it_not_held(index);
    assert_false(tn_monitor_try_enter(self, monitors, roots[0]));
    assert_int_equal(tn_monitor_exit_all(self, monitors), 0);
}

TEST(a_monitor_is_recursive_and_follows_its_object) {
    FOR_EACH_ATTACHMENT (0) {
        open_monitors();
        find_it_not_held(0);
        enter();
        shake();
        assert_true(tn_monitor_try_enter(self, monitors, roots[0]));
        leave();
        assert_true(is_held());
        run_threads(2, find_it_taken);
        leave();
        find_it_not_held(0);
        tn_monitors_free(monitors);
    }
    tn_monitors_free(NULL);
}

TEST(an_address_outside_the_heap_has_a_monitor_too) {
    OPEN_HEAP(PRECISE, 0);
    open_monitors();
    roots[0] = &stage;
    enter();
    shake();
    run_threads(1, find_it_taken);
    tn_monitors_free(monitors);
}

TEST(a_held_monitor_is_a_root_and_one_that_was_let_go_is_not) {
    FOR_EACH_WAY {
        open_monitors();
        enter();
        watch(roots[0]);
        ripen();
        roots[0] = NULL;
        collect();
        roots[0] = tn_ref_get(self, roots[7]);
        assert_non_null(roots[0]);
        leave();
        roots[0] = NULL;
        tn_collect(self);
        assert_false(watched_is_alive());
        tn_monitors_free(monitors);
    }
}

TEST(very_many_monitors_can_be_held) {
    const long count = scaled(100000);
    OPEN_HEAP(PRECISE | STEADY, 0);
    open_monitors();
    build_list(&roots[1], count);
    for (Node *each = roots[1]; each; each = each->left) {
        assert_true(tn_monitor_try_enter(self, monitors, each));
        assert_true(tn_monitor_try_enter(self, monitors, each));
    }
    shake();
    for (Node *each = roots[1]; each; each = each->left) {
        for (long exits = each->value % 2 + 1; exits; exits--)
            assert_true(tn_monitor_exit(self, monitors, each));
        assert_int_equal(tn_monitor_is_held(self, monitors, each), each->value % 2 == 0);
    }
    assert_int_equal(tn_monitor_exit_all(self, monitors), count / 2);
    roots[1] = NULL;
    tn_collect(self);
    assert_in_range(stats().live_bytes, 0, KIB);
    tn_monitors_free(monitors);
}

/* The object is replaced now and then, so that it is often young and moves. */
static void count_under_the_monitor(unsigned index) {
    (void)index;
    tn_scope scope = tn_scope_open(self);
    tn_handle *lock = tn_handle_new(self, NULL);
    for (long done = 0; done < scaled(5000);) {
        assert_true(tn_monitor_enter(self, monitors, lock->object = tn_load(&roots[0])));
        if (lock->object == tn_load(&roots[0])) {
            long before = ((Node *)lock->object)->value;
            Node *next = new_node(before + 1);
            ((Node *)lock->object)->value = before + 1;
            if (++done % 16 == 0) tn_exchange(self, &roots[0], next);
            if (done % 250 == 1) tn_collect_young(self);
        }
        assert_true(tn_monitor_exit(self, monitors, lock->object));
    }
    tn_scope_close(self, scope);
}

TEST(a_monitor_excludes_other_threads_while_its_object_moves) {
    OPEN_HEAP(PRECISE, .eden_size = 32 * KIB);
    open_monitors();
    run_threads(THREADS, count_under_the_monitor);
    assert_int_equal(shared()->value, THREADS * scaled(5000));
    tn_monitors_free(monitors);
}

static void take_turns(unsigned index) {
    for (long round = 0; round < scaled(500); round++) {
        enter();
        enter();
        while (shared()->value % THREADS != index)
            assert_int_equal(wait_for(TN_FOREVER, NULL), TN_NOTIFIED);
        churn(KIB);
        leave();
        shared()->value++;
        notify(true);
        leave();
        assert_false(is_held());
    }
}

TEST(waiting_lets_go_of_every_level_and_takes_them_back) {
    OPEN_HEAP(PRECISE, .eden_size = 64 * KIB);
    open_monitors();
    run_threads(THREADS, take_turns);
    assert_int_equal(shared()->value, THREADS * scaled(500));
    tn_monitors_free(monitors);
}

/* The others begin to wait in the order of their indices. */
static void notify_or_wait(unsigned index) {
    await_stage(&stage, index);
    enter();
    if (index < THREADS - 1) {
        advance_stage(&stage);
        assert_int_equal(wait_for(TN_FOREVER, NULL), TN_NOTIFIED);
        assert_int_equal(shared()->value, index + 1);
        advance_stage(&stage);
    }
    for (unsigned woken = 1; index == THREADS - 1 && woken < THREADS; woken++) {
        shake();
        shared()->value = woken;
        notify(false);
        leave();
        await_stage(&stage, index + woken);
        enter();
    }
    leave();
}

TEST(notifying_one_wakes_the_thread_that_has_waited_longest) {
    OPEN_HEAP(PRECISE, 0);
    open_monitors();
    run_threads(THREADS, notify_or_wait);
    tn_monitors_free(monitors);
}

TEST(a_wait_times_out_and_no_earlier_notice_counts) {
    OPEN_HEAP(PRECISE, 0);
    open_monitors();
    enter();
    notify(true);
    assert_int_equal(wait_for(0, NULL), TN_TIMED_OUT);
    notify(false);
    assert_int_equal(wait_for(TN_MILLISECONDS(1), &bell), TN_TIMED_OUT);
    leave();
    tn_monitors_free(monitors);
}

/* The second of three waiters is alarmed, and then the notices must reach the other two. */
static void alarm_or_wait(unsigned index) {
    await_stage(&stage, index);
    enter();
    if (index < 3) {
        advance_stage(&stage);
        assert_int_equal(wait_for(TN_FOREVER, index == 1 ? &bell : NULL),
                         index == 1 ? TN_ALARMED : TN_NOTIFIED);
        advance_stage(&stage);
    } else {
        tn_alarm_raise(&bell);
        leave();
        await_stage(&stage, 4);
        enter();
        notify(false);
        notify(false);
    }
    leave();
}

TEST(an_alarm_ends_one_wait_and_takes_no_notice_from_the_others) {
    OPEN_HEAP(PRECISE, 0);
    open_monitors();
    run_threads(4, alarm_or_wait);
    enter();
    assert_int_equal(wait_for(TN_FOREVER, &bell), TN_ALARMED);
    tn_monitors_free(monitors);
}

static void abandon_or_inherit(unsigned index) {
    await_stage(&stage, index);
    enter();
    enter();
    advance_stage(&stage);
    shake();
    assert_int_equal(tn_monitor_exit_all(self, monitors), 1);
}

TEST(letting_go_of_all_monitors_admits_other_threads) {
    OPEN_HEAP(PRECISE, 0);
    open_monitors();
    run_threads(3, abandon_or_inherit);
    tn_monitors_free(monitors);
}

TEST(monitors_work_while_the_heap_is_exhausted) {
    open_small_heap();
    open_monitors();
    fill_heap();
    enter();
    assert_int_equal(wait_for(0, NULL), TN_TIMED_OUT);
    leave();
    tn_monitors_free(monitors);
}

TEST(an_alarm_stays_raised_until_it_is_cleared) {
    OPEN_HEAP(PRECISE, 0);
    tn_alarm alarm = {0};
    assert_false(tn_alarm_wait(self, &alarm, TN_MICROSECONDS(100)) || tn_alarm_clear(&alarm));
    tn_alarm_raise(&alarm);
    assert_true(tn_alarm_wait(self, &alarm, TN_FOREVER) && tn_alarm_wait(self, &alarm, 0));
    assert_true(tn_alarm_clear(&alarm));
    assert_false(tn_alarm_wait(self, &alarm, 0));
}

static void raise_in_turn(unsigned index) {
    static tn_alarm alarms[2];
    for (long round = 0; round < scaled(2000); round++) {
        if (index) tn_alarm_raise(&alarms[0]);
        assert_true(tn_alarm_wait(self, &alarms[index], TN_FOREVER));
        assert_true(tn_alarm_clear(&alarms[index]));
        if (round % 100 == 0) tn_collect_young(self);
        if (!index) tn_alarm_raise(&alarms[1]);
    }
}

TEST(no_raising_of_an_alarm_is_lost) {
    OPEN_HEAP(PRECISE, 0);
    run_threads(2, raise_in_turn);
}

static void enter_null(void) {
    OPEN_HEAP(PRECISE, 0);
    tn_monitor_enter(self, tn_monitors_new(heap), NULL);
}

TEST(entering_null_is_named) { assert_aborts(enter_null, "NULL has no monitor"); }
