/* Fork, with no call to prepare for it, whatever the other threads are doing. */
#include "support.h"

#include "cycle/heap.h"

#include <poll.h>
#include <semaphore.h>
#include <tenure/runtime.h>
#include <unistd.h>

static bool released;
static sem_t ready;

static pthread_t start_and_await(void *(*body)(void *)) {
    STORE(released, false);
    sem_init(&ready, 0, 0);
    pthread_t thread = start_thread(body, NULL);
    TN_BLOCKING(self, while (sem_wait(&ready)) continue);
    return thread;
}

static void let_finish(pthread_t thread) {
    STORE(released, true);
    join_thread(thread);
}

static void in_child(void (*body)(void)) {
    pid_t child = start_child(body);
    TN_BLOCKING(self, await_child(child));
}

/* ---- Beside threads that allocate ---- */

enum { INHERITED = 20000 };

static void *churn_until_released(void *unused) {
    self = tn_attach(heap);
    sem_post(&ready);
    for (void *list = NULL; !LOAD(released); list = NULL) {
        build_list(&list, 5000);
        tn_new_array(self, bytes_type, 300 * KIB);
        check_list(list, 5000);
    }
    return unused;
}

static void use_five_heaps(void) {
    check_list(roots[0], INHERITED);
    for (size_t done = 0; done < 5 * stats().max_heap; done += MIB) {
        roots[1] = NULL;
        build_list(&roots[1], 2000);
        for (size_t i = 0; i < 64; i++) assert_non_null(tn_new_array(self, bytes_type, 16 * KIB));
    }
    check_list(roots[0], INHERITED);
    close_heap();
}

TEST(every_child_works_though_three_threads_churn_and_marking_is_under_way) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 12 * MIB, .eager = true, .gc_threads = 1);
    build_list(&roots[0], INHERITED);
    pthread_t threads[3];
    for (size_t i = 0; i < 3; i++) threads[i] = start_and_await(churn_until_released);
    int while_marking = 0;
    for (int i = 0; i < 30 || !while_marking; i++) {
        while_marking += heap_is_marking(heap);
        in_child(use_five_heaps);
    }
    for (size_t i = 0; i < 3; i++) let_finish(threads[i]);
    check_list(roots[0], INHERITED);
}

static void *fork_until_released(void *unused) {
    self = tn_attach(heap);
    sem_post(&ready);
    while (!LOAD(released)) in_child(shake);
    return unused;
}

static tn_heap *other_heap;

static void *use_both_heaps(void *unused) {
    tn_thread *other = tn_attach(other_heap);
    self = tn_attach(heap);
    sem_post(&ready);
    while (!LOAD(released)) {
        tn_collect(other);
        tn_heap_destroy(tn_heap_create(NULL));
    }
    return unused;
}

static void shake_both_heaps(void) {
    tn_collect(tn_attach(other_heap));
    shake();
}

TEST(threads_may_fork_at_once_while_heaps_come_and_go) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    other_heap = tn_heap_create(NULL);
    pthread_t threads[] = {start_and_await(fork_until_released), start_and_await(use_both_heaps)};
    for (int i = 0; i < 30; i++) in_child(shake_both_heaps);
    for (size_t i = 0; i < 2; i++) let_finish(threads[i]);
    tn_heap_destroy(other_heap);
}

/* ---- Beside a thread that never polls ---- */

#if !SANITIZED /* ThreadSanitizer delays the signal, and neither's malloc is ready for a fork */
static void *live_in_malloc(void *unused) {
    self = tn_attach(heap);
    sem_post(&ready);
    while (!LOAD(released)) {
        void *volatile memory = malloc(4 * KIB);
        free(memory);
    }
    return unused;
}

TEST(a_thread_that_is_inside_malloc_does_not_hold_a_fork_up) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    pthread_t thread = start_and_await(live_in_malloc);
    for (int i = 0; i < 30; i++) in_child(shake);
    let_finish(thread);
}

static volatile bool half_updated;

static void *update_without_polling(void *unused) {
    self = tn_attach(heap);
    sem_post(&ready);
    while (!LOAD(released)) {
        tn_begin_update(self);
        half_updated = true;
        for (volatile int i = 0; i < 100000; i++) continue;
        half_updated = false;
        tn_end_update(self);
        for (volatile int i = 0; i < 2000; i++) continue;
    }
    return unused;
}

static void expect_whole_update(void) { assert_false(half_updated); }

TEST(no_child_sees_the_inside_of_an_update) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    pthread_t thread = start_and_await(update_without_polling);
    for (int i = 0; i < 30; i++) in_child(expect_whole_update);
    let_finish(thread);
}

static void *stop_short_of_the_barrier(void *unused) {
    self = tn_attach(heap);
    Node *young = new_node(7), *old = roots[0];
    STORE(old->right, young);
    sem_post(&ready);
    while (!LOAD(released)) continue;
    tn_barrier(self, &old->right, (uintptr_t)young);
    return unused;
}

static void expect_stored_node(void) {
    shake();
    assert_int_equal(((Node *)roots[0])->right->value, 7);
}

TEST(a_store_whose_barrier_the_fork_cut_off_is_not_lost) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    roots[0] = new_node(0);
    tn_collect(self);
    pthread_t thread = start_and_await(stop_short_of_the_barrier);
    in_child(expect_stored_node);
    let_finish(thread);
}
#endif

/* ---- What the other threads leave behind ---- */

static tn_monitors *monitors;
static tn_alarm waking;

static void *hold_things_and_wait(void *unused) {
    self = tn_attach(heap);
    void *local = new_node(1);
    tn_root *root = TN_ADD_ROOT(heap, local);
    tn_disable_collection(self);
    tn_monitor_enter(self, monitors, roots[0]);
    sem_post(&ready);
    tn_monitor_wait(self, monitors, roots[0], TN_FOREVER, &waking);
    tn_monitor_exit(self, monitors, roots[0]);
    tn_enable_collection(self);
    tn_remove_root(heap, root);
    return unused;
}

static void expect_nothing_held(void) {
    assert_true(tn_monitor_enter(self, monitors, roots[0]));
    tn_alarm before = waking;
    assert_true(tn_monitor_notify(self, monitors, roots[0], true));
    assert_int_equal(waking.word, before.word);
    tn_collect(self);
    assert_int_equal(stats().live_bytes, sizeof(Node));
}

TEST(a_lost_thread_keeps_no_root_on_its_stack_no_place_in_a_queue_and_no_ban_on_collection) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    roots[0] = new_node(0);
    monitors = tn_monitors_new(heap);
    pthread_t thread = start_and_await(hold_things_and_wait);
    tn_monitor_enter(self, monitors, roots[0]);
    tn_monitor_exit(self, monitors, roots[0]);
    in_child(expect_nothing_held);
    tn_alarm_raise(&waking);
    let_finish(thread);
    tn_monitors_free(monitors);
}

static tn_interner *interner;
static _Thread_local int comparisons;

/* The second comparison is made under the interner's lock. */
static bool never_equal_but_slow(const void *one, const void *other) {
    (void)one, (void)other;
    if (++comparisons == 2)
        TN_BLOCKING(self, sem_post(&ready); while (!LOAD(released)) usleep(500));
    return false;
}

static void *intern_slowly(void *unused) {
    self = tn_attach(heap);
    tn_intern(self, interner, new_node(1), 5, never_equal_but_slow);
    return unused;
}

static void intern_another(void) {
    assert_non_null(tn_intern(self, interner, new_node(2), 6, never_equal_but_slow));
}

TEST(an_interner_that_a_lost_thread_was_adding_to_still_works) {
    OPEN_HEAP(SCANNED | STEADY, 0);
    roots[0] = interner = tn_interner_new(self);
    roots[1] = tn_intern(self, interner, new_node(0), 5, never_equal_but_slow);
    pthread_t thread = start_and_await(intern_slowly);
    in_child(intern_another);
    let_finish(thread);
    interner = NULL;
}

#ifndef __SANITIZE_THREAD__ /* which allows such a child no threads */
static int finalized;

static void finalize_slowly(tn_thread *thread, void *object, void *data) {
    (void)object, (void)data;
    if (FETCH_ADD(finalized, 1)) return;
    TN_BLOCKING(thread, sem_post(&ready); while (!LOAD(released)) usleep(500));
}

static void await_ten_finalizers(void) {
    tn_collect(self);
    TN_BLOCKING(self, while (LOAD(finalized) < 10) usleep(500));
    assert_int_equal(tn_finalize_all(self), 0);
    assert_int_equal(finalized, 10);
}

TEST(a_child_runs_the_finalizers_that_had_not_started_on_a_thread_of_its_own) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    STORE(released, false);
    sem_init(&ready, 0, 0);
    for (int i = 0; i < 10; i++) tn_set_finalizer(self, new_node(i), finalize_slowly, NULL);
    tn_collect(self);
    TN_BLOCKING(self, sem_wait(&ready));
    in_child(await_ten_finalizers);
    STORE(released, true);
    await_ten_finalizers();
}

static void expect_helpers_again(void) {
    assert_int_equal(stats().helper_threads, 0);
    shake();
    assert_int_equal(stats().helper_threads, 2);
}

TEST(a_child_starts_helpers_when_it_needs_them) {
    OPEN_HEAP(PRECISE | STEADY, .gc_threads = 2, .eager = true);
    shake();
    in_child(expect_helpers_again);
}
#endif

static bool queue_is_readable(void) {
    struct pollfd watched = {tn_queue_descriptor(self, roots[0]), POLLIN, 0};
    return poll(&watched, 1, 0) == 1;
}

static void empty_the_queue(void) {
    assert_true(queue_is_readable());
    assert_non_null(tn_queue_poll(self, roots[0]));
    assert_false(queue_is_readable());
}

TEST(a_child_that_empties_a_queue_does_not_silence_the_parents_descriptor) {
    OPEN_HEAP(PRECISE, 0);
    roots[0] = tn_queue_new(self);
    roots[1] = new_node(0);
    roots[1] = tn_ref_new(self, TN_WEAK, roots[1], roots[0]);
    assert_false(queue_is_readable());
    tn_collect(self);
    in_child(empty_the_queue);
    empty_the_queue();
}

/* ---- From where ---- */

static bool handlers_shake;

static void shake_if_told(void) {
    if (handlers_shake) shake();
}

TEST(the_programs_own_fork_handlers_may_use_the_heap) {
    pthread_atfork(shake_if_told, shake_if_told, shake_if_told);
    OPEN_HEAP(PRECISE | STEADY, 0);
    uint64_t before = stats().full_collections;
    handlers_shake = true;
    in_child(shake);
    handlers_shake = false;
    assert_int_equal(stats().full_collections - before, 4);
}

static void do_nothing(void) {}

static void fork_and_exit(tn_heap *unused, const tn_collection *collection, void *forks) {
    (void)unused, (void)collection;
    await_child(start_child(do_nothing));
    ++*(int *)forks;
}

static void fork_inside_an_update_and_collect(void) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    tn_begin_update(self);
    pid_t child = fork();
    tn_end_update(self);
    if (child == 0) tn_collect(self);
    await_child(child);
}

TEST(a_fork_inside_the_collector_does_not_hang_and_its_child_may_not_use_the_heap) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    int forks = 0;
    tn_on_collection(heap, fork_and_exit, &forks);
    tn_collect(self);
    assert_int_equal(forks, 2);
    assert_aborts(fork_inside_an_update_and_collect, "so may only exec or exit");
}
