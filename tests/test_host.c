/* What a heap asks of the process and the system around it, and what it leaves undisturbed. */
#include "support.h"

#include "cycle/heap.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* ---- Memory ---- */

static void assert_resident_under(size_t bytes) {
    if (!SANITIZED && !is_emulated()) assert_in_range(resident_bytes(), 0, bytes);
}

TEST(scattered_pinned_objects_go_back_to_the_system_with_no_new_mappings) {
    enum { COUNT = 20000 };
    static void *pinned[COUNT];
    size_t before = resident_bytes(), mappings = count_lines("/proc/self/maps");
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, 0);
    for (size_t i = 0; i < COUNT; i++)
        tn_pin(self, pinned[i] = memset(tn_new_array(self, bytes_type, 8 * KIB), 1, 8 * KIB));
    for (size_t i = 0; i < COUNT; i += 2) tn_unpin(self, pinned[i]);
    tn_compact(self);
    assert_resident_under(before + COUNT * 8 * KIB / 3 * 2);
    assert_in_range(count_lines("/proc/self/maps"), 0, mappings + 100);
    for (size_t i = 1; i < COUNT; i += 2) assert_int_equal(((char *)pinned[i])[8 * KIB - 1], 1);
    memset(pinned, 0, sizeof pinned);
}

TEST(a_spike_goes_back_on_request_with_its_side_tables) {
    size_t before = resident_bytes();
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, 0);
    build_list(&roots[0], 128 * MIB / sizeof(Node));
    for (const Node *node = roots[0]; node; node = node->left) tn_hash(self, node);
    build_list(&roots[1], 5 * MIB / sizeof(Node));
    roots[0] = NULL;
    tn_compact(self);
    assert_resident_under(before + 12 * MIB);
    check_list(roots[1], 5 * MIB / sizeof(Node));
}

#if !SANITIZED
/* The bytes of the mappings that have one of these flags, and none of those. */
static size_t mapped_with(const char *wanted, const char *unwanted) {
    char line[512];
    size_t total = 0, size = 0;
    FILE *file = fopen("/proc/self/smaps", "r");
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, "Size:", 5) == 0) size = strtoul(line + 5, NULL, 10) * KIB;
        if (strncmp(line, "VmFlags:", 8) == 0 && strstr(line, wanted) && !strstr(line, unwanted))
            total += size;
    }
    assert_int_equal(fclose(file), 0);
    return total;
}

/* What can be written is what mlockall fills, and what strict overcommit charges. */
TEST(only_what_a_heap_has_grown_to_is_writable_or_goes_into_a_core_dump) {
    if (is_emulated()) return;
    size_t writable = mapped_with(" wr", "none"), dumped = mapped_with(" mr", " dd");
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .gc_threads = TN_NONE);
    build_list(&roots[0], 32 * MIB / sizeof(Node));
    assert_in_range(mapped_with(" wr", "none") - writable, 32 * MIB, 128 * MIB);
    assert_in_range(mapped_with(" mr", " dd") - dumped, 32 * MIB, 128 * MIB);
}

static void finalize_nothing(tn_thread *thread, void *object, void *data) {
    (void)thread, (void)object, (void)data;
}

static void register_finalizers_without_end(void) {
    setrlimit(RLIMIT_AS, &(struct rlimit){256 * MIB, 256 * MIB});
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .manual_finalizers = true, .gc_threads = TN_NONE);
    build_list(&roots[0], 24 * MIB / sizeof(Node));
    begin_capture();
    Node *node = roots[0];
    while (tn_set_finalizer(self, node, finalize_nothing, NULL)) node = node->left;
    assert_contains(end_capture(), "no room for more finalizers");
    assert_true(tn_finalize_all(self) > 300000);
    tn_collect(self);
    assert_true(tn_set_finalizer(self, roots[0], finalize_nothing, NULL));
}

static void count_helpers_under_a_limit(void) {
    setrlimit(RLIMIT_AS, &(struct rlimit){100 * MIB, 100 * MIB});
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .eager = true);
    shake();
    assert_int_equal(stats().helper_threads, 0);
}

TEST(finalizers_and_helpers_keep_within_a_limit_on_addresses) {
    if (is_emulated()) return;
    await_child(start_child(register_finalizers_without_end));
    await_child(start_child(count_helpers_under_a_limit));
}
#endif

/* ---- Threads ---- */

static sem_t ready, may_leave;
static bool released;

static void prepare_threads(void) {
    sem_init(&ready, 0, 0);
    sem_init(&may_leave, 0, 0);
    released = false;
}

static void await_ready(void) { TN_BLOCKING(self, while (sem_wait(&ready)) continue); }

static void collect_beside(void *(*body)(void *), int times) {
    prepare_threads();
    pthread_t thread = start_thread(body, NULL);
    await_ready();
    for (int i = 0; i < times; i++) tn_collect(self);
    STORE(released, true);
    join_thread(thread);
}

static void *sleep_and_fail_in_safe_regions(void *unused) {
    self = tn_attach(heap);
    for (sem_post(&ready); !LOAD(released);) {
        int slept, polled;
        TN_BLOCKING(self, slept = usleep(200); polled = poll(NULL, 0, 1); close(-1));
        assert_true(slept == 0 && polled == 0 && errno == EBADF);
    }
    return unused;
}

static void *watch_errno(void *unused) {
    self = tn_attach(heap);
    errno = EDOM;
    for (sem_post(&ready); !LOAD(released);) assert_true(*(volatile int *)&errno == EDOM);
    return unused;
}

TEST(sleeps_and_errno_survive_two_hundred_collections) {
    OPEN_HEAP(PRECISE | STEADY, .pause_goal = TN_MILLISECONDS(1));
    collect_beside(sleep_and_fail_in_safe_regions, 200);
    collect_beside(watch_errno, 200);
}

#ifndef __SANITIZE_THREAD__
static void *spin_with_signals_blocked(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    self = tn_attach(heap);
    sem_post(&ready);
    while (lseek(STDERR_FILENO, 0, SEEK_END) == 0) usleep(20000);
    tn_detach(self);
    return unused;
}

TEST(a_thread_that_neither_polls_nor_takes_the_signal_is_named) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    begin_capture();
    collect_beside(spin_with_signals_blocked, 1);
    assert_contains(end_capture(), "which neither polls nor takes the signal");
}
#endif

static void *make_huge_arrays(void *unused) {
    self = tn_attach(heap);
    for (sem_post(&ready); !LOAD(released);) tn_new_array(self, refs_type, 64 * MIB / WORD);
    return unused;
}

static void note_half_made_array(tn_visitor *visitor, void *seen) {
    (void)visitor;
    for (const mutator *each = heap->world.mutators; each; each = each->next)
        STORE(*(bool *)seen, LOAD(*(bool *)seen) || each->held);
}

TEST(a_pause_does_not_wait_for_a_huge_array_to_be_zeroed) {
    OPEN_HEAP(PRECISE | STEADY, .preempt_signal = TN_NONE, .max_heap = 256 * MIB);
    bool seen = false;
    tn_add_root_callback(heap, "watch", note_half_made_array, &seen);
    while (!LOAD(seen)) collect_beside(make_huge_arrays, 20);
}

static void *allocate_once_and_idle(void *unused) {
    self = tn_attach(heap);
    Node *own = new_node(5);
    tn_new_array(self, refs_type, 3);
    TN_BLOCKING(self, sem_post(&ready); while (sem_wait(&may_leave)) continue);
    assert_int_equal(own->value, 5);
    return unused;
}

TEST(hundreds_of_idle_threads_do_not_make_collections_frequent) {
    enum { THREADS = 256 };
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .max_heap = 64 * MIB,
              .pause_goal = TN_MILLISECONDS(1000));
    prepare_threads();
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) threads[i] = start_thread(allocate_once_and_idle, NULL);
    for (size_t i = 0; i < THREADS; i++) await_ready();
    churn(64 * MIB);
    assert_in_range(stats().young_collections + stats().full_collections, 1, 140);
    for (size_t i = 0; i < THREADS; i++) sem_post(&may_leave);
    for (size_t i = 0; i < THREADS; i++) join_thread(threads[i]);
}

enum { SHORT_THREADS = 2000 };
static uint8_t times_finalized[SHORT_THREADS];

static void count_finalized(tn_thread *thread, void *object, void *data) {
    (void)thread, (void)data;
    times_finalized[((Node *)object)->value]++;
}

static void *store_and_go(void *argument) {
    long index = (long)argument;
    self = tn_attach(heap);
    Node *node = new_node(index);
    tn_store(self, &((Node **)roots[0])[index], node);
    tn_set_finalizer(self, node, count_finalized, NULL);
    if (index % 4 == 0) tn_detach(self);
    if (index % 4 == 1) pthread_exit(NULL);
    if (index % 4 == 2) TN_BLOCKING(self, pthread_cancel(pthread_self()); pthread_testcancel());
    return NULL;
}

TEST(threads_that_detach_exit_return_or_are_cancelled_lose_nothing_and_leave_nothing) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    roots[0] = tn_new_array(self, refs_type, SHORT_THREADS);
    tn_collect(self);
    size_t resident = 0;
    for (long i = 0; i < SHORT_THREADS; i++) {
        join_thread(start_thread(store_and_go, (void *)i));
        if (i == 100) resident = resident_bytes();
    }
    assert_resident_under(resident + MIB);
    shake();
    for (long i = 0; i < SHORT_THREADS; i++)
        assert_true(((Node **)roots[0])[i]->value == i && !times_finalized[i]);
    assert_in_range(stats().used_bytes, 0, MIB);
    roots[0] = NULL;
    tn_collect(self);
    tn_run_finalizers(self, TN_ANY_ORDER, SIZE_MAX);
    for (long i = 0; i < SHORT_THREADS; i++) assert_int_equal(times_finalized[i], 1);
}

static void *use_a_heap_while_cancelled(void *finished) {
    pthread_cancel(pthread_self());
    OPEN_HEAP(PRECISE | STEADY, .eager = true, .gc_threads = 1);
    tn_set_finalizer(self, new_node(0), count_finalized, NULL);
    shake();
    close_heap();
    *(bool *)finished = true;
    return NULL;
}

TEST(no_call_is_a_cancellation_point) {
    bool finished = false;
    pthread_join(start_thread(use_a_heap_while_cancelled, &finished), NULL);
    assert_true(finished);
}

static void *come_collect_and_go(void *unused) {
    for (sem_post(&ready); (self = tn_attach(heap)); tn_detach(self)) tn_collect_young(self);
    return unused;
}

static void linger(void) { usleep(20000); }

static void exit_amid_collections(void) {
    assert_int_equal(atexit(linger), 0);
    OPEN_HEAP(PRECISE | STEADY, .eager = true, .preempt_signal = SIGUSR1);
    prepare_threads();
    for (int i = 0; i < 2; i++, await_ready()) start_thread(come_collect_and_go, NULL);
    exit(0);
}

TEST(a_program_may_exit_while_other_threads_collect) {
    assert_int_equal(fflush(NULL), 0);
    for (int i = 0; i < 5; i++) await_child(start_child(exit_amid_collections));
}
