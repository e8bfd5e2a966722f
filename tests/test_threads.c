/* Threads, safepoints and several heaps. A deadlock here is caught by the suite's time limit. */
#include "support.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static sem_t ready, go;
static atomic_bool flag;

static void reset_signals(void) {
    sem_init(&ready, 0, 0);
    sem_init(&go, 0, 0);
    flag = false;
}

static void *build_and_check(void *unused) {
    self = tn_attach(heap);
    for (int round = 0; round < 20; round++) {
        void *list = NULL;
        build_list(&list, 500);
        churn(100 * KIB);
        check_list(list, 500);
    }
    tn_detach(self);
    return unused;
}

TEST(threads_allocate_side_by_side) {
    OPEN_HEAP(PRECISE, .eden_size = 256 * KIB);
    pthread_t threads[6];
    for (int i = 0; i < 6; i++) threads[i] = start_thread(build_and_check, NULL);
    for (int i = 0; i < 6; i++) join_thread(threads[i]);
    assert_true(stats().young_collections > 20);
}

static void *poll_until_flagged(void *unused) {
    self = tn_attach(heap);
    Node *node = new_node(3);
    sem_post(&ready);
    while (!flag) tn_poll(self);
    assert_int_equal(node->value, 3);
    tn_detach(self);
    return unused;
}

TEST(a_polling_thread_lets_collections_through) {
    OPEN_HEAP(PRECISE, 0);
    reset_signals();
    pthread_t thread = start_thread(poll_until_flagged, NULL);
    TN_BLOCKING(self, sem_wait(&ready));
    shake();
    flag = true;
    join_thread(thread);
}

/* With this many, some are in registers and some in the frame. */
static void *sleep_on_references(void *unused) {
    self = tn_attach(heap);
    Node *a = new_node(1), *b = new_node(2), *c = new_node(3), *d = new_node(4);
    Node *e = new_node(5), *f = new_node(6), *g = new_node(7), *h = new_node(8);
    scrub_stack();
    TN_BLOCKING(self, sem_post(&ready); sem_wait(&go));
    assert_int_equal(
        a->value + b->value + c->value + d->value + e->value + f->value + g->value + h->value, 36);
    tn_detach(self);
    return unused;
}

static void shake_while_it_sleeps(void *(*sleeper)(void *)) {
    OPEN_HEAP(PRECISE, .gear = TN_GEAR_COPY);
    reset_signals();
    pthread_t thread = start_thread(sleeper, NULL);
    TN_BLOCKING(self, sem_wait(&ready));
    shake();
    sem_post(&go);
    join_thread(thread);
}

TEST(a_thread_in_a_safe_region_keeps_its_references) { shake_while_it_sleeps(sleep_on_references); }

/* Stands in for a compiler that loads a reference into a register and reuses its stack slot. */
static void *move_reference_out_of_frame(void *unused) {
    self = tn_attach(heap);
    Node *volatile slot = new_node(1);
    scrub_stack();
    tn_enter_safe_region(self);
    volatile uintptr_t elsewhere = hide(slot);
    slot = NULL;
    sem_post(&ready);
    sem_wait(&go);
    tn_leave_safe_region(self);
    assert_int_equal(((Node *)~elsewhere)->value, 1);
    tn_detach(self);
    return unused;
}

TEST(a_reference_cannot_slip_out_of_a_safe_regions_frame) {
    shake_while_it_sleeps(move_reference_out_of_frame);
}

static void *leave_when_told(void *unused) {
    self = tn_attach(heap);
    TN_BLOCKING(self, sem_post(&ready); sem_wait(&go));
    flag = true;
    tn_detach(self);
    return unused;
}

static void tempt_during_pause(tn_visitor *visitor, void *escaped) {
    (void)visitor;
    sem_post(&go);
    usleep(20000);
    *(bool *)escaped |= flag;
}

TEST(leaving_a_safe_region_waits_for_the_pause_to_end) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    reset_signals();
    pthread_t thread = start_thread(leave_when_told, NULL);
    TN_BLOCKING(self, sem_wait(&ready));
    bool escaped = false;
    tn_add_root_callback(heap, "tempt", tempt_during_pause, &escaped);
    tn_collect_young(self);
    join_thread(thread);
    assert_true(flag && !escaped);
}

TEST(attachments_nest) {
    OPEN_HEAP(SCANNED, 0);
    assert_ptr_equal(tn_attach(heap), self);
    tn_detach(self);
    assert_ptr_equal(tn_heap_of(self), heap);
    assert_int_equal(new_node(2)->value, 2);
}

enum { MANY_TYPES = 1000 };
static tn_type many_types[MANY_TYPES];

static void *allocate_every_type(void *unused) {
    self = tn_attach(heap);
    void **kept = tn_new_array(self, refs_type, MANY_TYPES);
    for (int i = 0; i < 200 * MANY_TYPES; i++) {
        Node *node = tn_new(self, many_types[i % MANY_TYPES]);
        assert_non_null(node);
        if (i % 7 == 0) tn_store(self, &kept[i % MANY_TYPES], node);
    }
    tn_detach(self);
    return unused;
}

TEST(a_thousand_types_on_sixteen_threads_fit_a_small_heap) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .max_heap = 64 * MIB,
              .pause_goal = TN_MILLISECONDS(1000));
    tn_field field = TN_REF(Node, left);
    for (int i = 0; i < MANY_TYPES; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "T%d", i);
        many_types[i] = tn_define(
            heap,
            &(tn_layout){.name = name, .size = sizeof(Node), .fields = &field, .field_count = 1});
    }
    pthread_t threads[16];
    for (int i = 0; i < 16; i++) threads[i] = start_thread(allocate_every_type, NULL);
    for (int i = 0; i < 16; i++) join_thread(threads[i]);
    assert_in_range(stats().young_collections, 1, 400);
    assert_in_range(stats().full_collections, 0, 10);
}

static tn_heap *two_heaps[2];

static void *collect_one_while_attached_to_both(void *argument) {
    long which = (long)argument;
    tn_thread *mine = tn_attach(two_heaps[which]), *other = tn_attach(two_heaps[!which]);
    Node *elsewhere = tn_new(other, TN_DEFINE(two_heaps[!which], Node, left, right));
    elsewhere->value = which;
    tn_type node = TN_DEFINE(two_heaps[which], Node, left, right);
    for (int i = 0; i < 2000000; i++) tn_new(mine, node);
    assert_int_equal(elsewhere->value, which);
    return NULL;
}

TEST(threads_attached_to_two_heaps_do_not_wait_for_each_other) {
    OPEN_HEAP(PRECISE, 0);
    pthread_t threads[4];
    for (int i = 0; i < 2; i++)
        two_heaps[i] = tn_heap_create(&(tn_options){.eden_size = 64 * KIB, .verify = true});
    for (long i = 0; i < 4; i++)
        threads[i] = start_thread(collect_one_while_attached_to_both, (void *)(i % 2));
    for (int i = 0; i < 4; i++) join_thread(threads[i]);
    for (int i = 0; i < 2; i++) {
        assert_true(tn_heap_stats(two_heaps[i]).young_collections > 100);
        tn_heap_destroy(two_heaps[i]);
    }
}

TEST(heaps_are_independent) {
    OPEN_HEAP(PRECISE, 0);
    tn_heap *other = tn_heap_create(NULL);
    Node *foreign = tn_new(tn_attach_precise(other), TN_DEFINE(other, Node, left, right));
    roots[0] = foreign;
    shake();
    assert_ptr_equal(roots[0], foreign);
    assert_int_equal(tn_heap_stats(other).young_collections, 0);
    tn_heap_destroy(other);
    roots[0] = NULL;
}

#ifndef __SANITIZE_THREAD__ /* whose shadow memory has mappings of its own */
static size_t mapping_count(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    size_t lines = 0;
    for (int letter; (letter = getc(maps)) != EOF;) lines += letter == '\n';
    assert_int_equal(fclose(maps), 0);
    return lines;
}

/* What it takes from malloc is checked by LeakSanitizer, in the sanitized build. */
TEST(destroying_a_heap_frees_everything) {
    size_t mappings = 0;
    for (int i = 0; i < 40; i++) {
        OPEN_HEAP(PRECISE | STEADY, 0);
        build_list(&roots[0], 100000);
        tn_global_new(self, tn_new_array(self, bytes_type, 5 * MIB));
        tn_handle_new(self, roots[0]);
        close_heap();
        if (i == 9) mappings = mapping_count();
    }
    assert_in_range(mapping_count(), 0, mappings + 20);
}
#endif

static void *allocate_once(void *unused) {
    self = tn_attach(heap);
    churn(MIB);
    tn_detach(self);
    flag = true;
    return unused;
}

TEST(one_collection_after_another_does_not_starve_other_threads) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, 0);
    reset_signals();
    build_list(&roots[0], 100000);
    pthread_t thread = start_thread(allocate_once, NULL);
    do {
        tn_collect(self);
    } while (!flag);
    join_thread(thread);
    assert_in_range(stats().full_collections, 1, 1000);
}

static uintptr_t hidden[12];

static NOINLINE void make_hidden_nodes(void) {
    for (long i = 0; i < 12; i++) hidden[i] = hide(new_node(i));
}

static NOINLINE void wait_in_safe_region(void) {
    TN_BLOCKING(self, sem_post(&ready); sem_wait(&go));
}

static NOINLINE void wait_by_polling(void) {
    tn_begin_polling(self);
    sem_post(&ready);
    while (sem_trywait(&go) != 0) tn_poll(self);
    tn_end_polling(self);
}

#define REVEAL(i)                                   \
    const Node *node##i = (const Node *)~hidden[i]; \
    tn_keep_alive(node##i);                         \
    hidden[i] = 0;
#define CHECK_REVEALED(i) assert_int_equal(node##i->value, i);
#define TWELVE(step)                                                                         \
    step(0) step(1) step(2) step(3) step(4) step(5) step(6) step(7) step(8) step(9) step(10) \
        step(11)

/* Every register that a callee must preserve holds the only copy of a reference. */
static NOINLINE void fill_registers_and(void (*wait)(void)) {
    TWELVE(REVEAL)
    wait();
    TWELVE(CHECK_REVEALED)
    assert_int_equal(stats().live_bytes, 12 * sizeof(Node));
}

static void (*volatile chosen_wait)(void);

static void *wait_with_full_registers(void *unused) {
    self = tn_attach(heap);
    tn_disable_collection(self);
    make_hidden_nodes();
    tn_enable_collection(self);
    scrub_stack();
    fill_registers_and(chosen_wait);
    tn_detach(self);
    return unused;
}

TEST(a_safe_region_keeps_what_is_only_in_registers) {
    chosen_wait = wait_in_safe_region;
    shake_while_it_sleeps(wait_with_full_registers);
}

TEST(a_poll_keeps_what_is_only_in_registers) {
    chosen_wait = wait_by_polling;
    shake_while_it_sleeps(wait_with_full_registers);
}
