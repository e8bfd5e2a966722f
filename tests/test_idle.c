/* A heap that the program leaves alone: its memory goes back, and its threads leave. */
#include "support.h"

#include "cycle/heap.h"

#include <poll.h>
#include <unistd.h>

/* The sanitizers' shadow memory stays. */
static bool has_shrunk(size_t before) {
    return stats().committed_bytes < 8 * MIB && (SANITIZED || resident_bytes() < before + 12 * MIB);
}

/* Keeps one node in fifty, so that every block has some. */
static void spike(void) {
    build_list(&roots[0], 96 * MIB / sizeof(Node));
    roots[1] = memset(tn_new_array(self, bytes_type, 32 * MIB), 1, 32 * MIB);
    tn_collect(self);
    roots[1] = NULL;
    for (Node *node = roots[0]; node; node = node->left) {
        for (int i = 0; i < 49 && node->left; i++) tn_store(self, &node->left, node->left->left);
    }
}

static void check_remnant(void) {
    long expected = 96 * MIB / sizeof(Node) - 1;
    for (const Node *node = roots[0]; node; node = node->left, expected -= 50)
        assert_int_equal(node->value, expected);
    assert_true(expected < 0);
}

static int destroyed;

static void count_destroyed(tn_heap *owner, void *object) {
    (void)owner, (void)object;
    destroyed++;
}

TEST(memory_goes_back_after_a_spike_while_the_program_sleeps_and_no_destructor_runs_meanwhile) {
    size_t before = resident_bytes();
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .max_heap = 1024 * MIB);
    spike();
    tn_new(self, tn_with_destructor(heap, node_type, count_destroyed));
    TN_BLOCKING(self, while (!has_shrunk(before)) assert_int_equal(usleep(20000), 0));
    check_remnant();
    assert_true(stats().last_resorts == 0 && destroyed == 0);
    new_node(0);
    assert_int_equal(destroyed, 1);
}

#if !SANITIZED /* which call handlers when they like, or keep time off the stack */
TEST(so_it_does_outside_a_safe_region_and_on_one_cpu) {
    size_t before = resident_bytes();
    mock_system("put proc/self/cgroup 0::/; put sys/fs/cgroup/cpu.max '50000 100000'");
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, 0);
    mock_system(NULL);
    spike();
    while (!has_shrunk(before)) assert_int_equal(usleep(20000), 0);
    check_remnant();
    assert_int_equal(stats().helper_threads, 0);
}
#endif

TEST(so_it_does_if_no_pause_has_seen_the_heap_large) {
    size_t before = resident_bytes();
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .eden_size = 512 * MIB, .max_heap = 1024 * MIB);
    for (int i = 0; i < 200; i++) memset(tn_new_array(self, bytes_type, 200 * KIB), 1, 200 * KIB);
    assert_int_equal(LOAD(heap->pauses), 0);
    TN_BLOCKING(self, while (!has_shrunk(before)) usleep(20000));
}

/* Brings the keeper's next release forward to now, and gives it time for that. */
static void hurry_keeper(void (*meanwhile)(void)) {
    pthread_mutex_lock(&heap->world.lock);
    STORE(heap->last_pause_ended, 1);
    pthread_mutex_unlock(&heap->world.lock);
    for (int i = 0; i < 2; i++) {
        meanwhile();
        FETCH_ADD(heap->keeper.signal, 1);
        os_wake(&heap->keeper.signal);
    }
    meanwhile();
}

static void sleep_undisturbed(void) { assert_int_equal(usleep(150000), 0); }

static void compute(void) {
    for (uint64_t end = os_cpu_nanoseconds() + TN_MILLISECONDS(100); os_cpu_nanoseconds() < end;)
        continue;
}

static void open_large_heap(tn_options options) {
    open_heap(options, PRECISE | STEADY | UNVERIFIED);
    roots[0] = memset(tn_new_array(self, bytes_type, 32 * MIB), 1, 32 * MIB);
    tn_collect(self);
}

static void expect_no_collection(tn_options options, void (*meanwhile)(void)) {
    open_large_heap(options);
    uint64_t pauses = LOAD(heap->pauses);
    hurry_keeper(meanwhile);
    assert_int_equal(LOAD(heap->pauses), pauses);
    assert_int_equal(LOAD(self->status), 0);
}

TEST(a_program_that_is_busy_or_wants_no_threads_is_left_alone) {
    expect_no_collection((tn_options){0}, compute);
    expect_no_collection((tn_options){.gc_threads = TN_NONE}, sleep_undisturbed);
}

/* An emulator's system calls are its own. */
#if !SANITIZED
static int pipe_ends[2];

static void *end_the_wait_after_a_release(void *unused) {
    uint64_t before = stats().full_collections;
    hurry_keeper(sleep_undisturbed);
    while (stats().full_collections == before) usleep(20000);
    assert_int_equal(write(pipe_ends[1], "", 1), 1);
    return unused;
}

TEST(a_wait_outside_a_safe_region_goes_on_through_an_idle_collection) {
    if (is_emulated()) return;
    assert_int_equal(pipe(pipe_ends), 0);
    for (int kind = 0; kind < 2; kind++) {
        open_large_heap((tn_options){0});
        pthread_t other = start_thread(end_the_wait_after_a_release, NULL);
        if (kind == 0) assert_int_equal(poll(&(struct pollfd){pipe_ends[0], POLLIN, 0}, 1, -1), 1);
        if (kind == 1) assert_int_equal(sleep(2), 0);
        join_thread(other);
        assert_true(stats().preemptions > 0);
    }
}

static void *drain_pipe_late(void *unused) {
    static char sink[MIB];
    hurry_keeper(sleep_undisturbed);
    for (ssize_t left = sizeof sink; left > 0;) left -= read(pipe_ends[0], sink, (size_t)left);
    return unused;
}

static void sleep_with_the_signal_blocked(void) {
    sigset_t blocked, before;
    sigfillset(&blocked);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    sleep_undisturbed();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

TEST(there_is_none_while_a_thread_is_in_a_call_that_the_signal_would_cut_short) {
    static char data[MIB];
    open_large_heap((tn_options){0});
    assert_int_equal(pipe(pipe_ends), 0);
    pthread_t other = start_thread(drain_pipe_late, NULL);
    assert_int_equal(write(pipe_ends[1], data, sizeof data), sizeof data);
    assert_int_equal(stats().preemptions, 0);
    join_thread(other);
    expect_no_collection((tn_options){0}, sleep_with_the_signal_blocked);
}
#endif

TEST(no_collection_is_begun_for_a_sleeper_that_the_signal_cannot_stop) {
    expect_no_collection((tn_options){.preempt_signal = TN_NONE}, sleep_undisturbed);
}

#ifndef __SANITIZE_THREAD__ /* which has a thread of its own */
static void count_finalized(tn_thread *thread, void *object, void *data) {
    (void)thread, (void)object;
    FETCH_ADD(*(int *)data, 1);
}

static void use_every_thread(int *finalized) {
    tn_set_finalizer(self, new_node(0), count_finalized, finalized);
    shake();
    assert_int_equal(stats().helper_threads, 2);
}

static void end_the_main_thread(void) {
    static int finalized;
    OPEN_HEAP(PRECISE | STEADY, .gc_threads = 2, .eager = true);
    use_every_thread(&finalized);
    pthread_exit(NULL);
}

TEST(the_process_ends_with_the_programs_last_thread) {
    await_child(start_child(end_the_main_thread));
}

TEST(the_librarys_threads_leave_when_the_programs_have_and_come_back_with_them) {
    size_t threads = count_in_folder("/proc/self/task");
    OPEN_HEAP(PRECISE | STEADY, .gc_threads = 2, .eager = true);
    int finalized = 0;
    for (int round = 1; round <= 2; round++) {
        use_every_thread(&finalized);
        tn_detach(self);
        while (count_in_folder("/proc/self/task") > threads) usleep(20000);
        assert_int_equal(LOAD(finalized), round);
        self = tn_attach_precise(heap);
    }
}
#endif
