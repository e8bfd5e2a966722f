/* Threads that reach no safepoint. ThreadSanitizer delays signals, so this suite is not run under
 * it. */
#include "support.h"

#include "cycle/chores.h"
#include "cycle/marking.h"
#include "threads/safepoint.h"

#include <errno.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

static sem_t ready;
static volatile bool released;
static int pipe_ends[2];

static pthread_t start_when_ready(void *(*body)(void *)) {
    sem_init(&ready, 0, 0);
    released = false;
    pthread_t thread = start_thread(body, NULL);
    TN_BLOCKING(self, while (sem_wait(&ready) != 0) continue);
    return thread;
}

static void collect_around(void *(*body)(void *)) {
    pthread_t thread = start_when_ready(body);
    shake();
    released = true;
    join_thread(thread);
}

static void *spin_on_a_reference(void *unused) {
    self = tn_attach_precise(heap);
    Node *node = new_node(3);
    sem_post(&ready);
    errno = EDOM;
    while (!released) tn_keep_alive(node);
    assert_int_equal(*(volatile int *)&errno, EDOM);
    assert_int_equal(node->value, 3);
    tn_detach(self);
    return unused;
}

static void *spin_and_then_sleep(void *unused) {
    self = tn_attach_precise(heap);
    new_node(0);
    sem_post(&ready);
    while (!released) continue;
    TN_BLOCKING(self, sem_post(&ready); while (released) usleep(1000));
    tn_detach(self);
    return unused;
}

TEST(the_cell_at_a_preempted_threads_cursor_is_kept_only_until_it_stops_by_itself) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    pthread_t thread = start_when_ready(spin_and_then_sleep);
    tn_collect(self);
    size_t while_preempted = stats().live_bytes;
    released = true;
    TN_BLOCKING(self, while (sem_wait(&ready) != 0) continue);
    tn_collect(self);
    size_t afterwards = stats().live_bytes;
    released = false;
    join_thread(thread);
    /* Its stack was scanned too, and may have held the node that it made. */
    assert_in_range(while_preempted - afterwards, sizeof(Node), 2 * sizeof(Node));
}

TEST(a_spinning_thread_is_stopped_and_scanned_even_if_it_is_precise) {
    OPEN_HEAP(PRECISE, .gear = TN_GEAR_COPY);
    collect_around(spin_on_a_reference);
    assert_true(stats().preemptions >= 4);
    assert_true(stats().time_to_safepoint.max >= TN_MILLISECONDS(1));
}

static void *block_in_read(void *unused) {
    self = tn_attach(heap);
    char *buffer = tn_new_array(self, bytes_type, 4);
    sem_post(&ready);
    assert_int_equal(read(pipe_ends[0], buffer, 4), 4);
    assert_string_equal(buffer, "abc");
    tn_detach(self);
    return unused;
}

TEST(a_thread_in_read_with_no_safe_region_holds_nothing_up) {
    OPEN_HEAP(PRECISE, .gear = TN_GEAR_COPY);
    assert_int_equal(pipe(pipe_ends), 0);
    pthread_t thread = start_when_ready(block_in_read);
    shake();
    assert_int_equal(write(pipe_ends[1], "abc", 4), 4);
    join_thread(thread);
    close(pipe_ends[0]);
    close(pipe_ends[1]);
}

static void *sleep_in_safe_region(void *unused) {
    self = tn_attach(heap);
    int result = 0;
    TN_BLOCKING(self, sem_post(&ready); while (!released) result |= usleep(2000));
    assert_int_equal(result, 0);
    tn_detach(self);
    return unused;
}

TEST(a_thread_in_a_safe_region_gets_no_signal) {
    OPEN_HEAP(PRECISE, 0);
    collect_around(sleep_in_safe_region);
    assert_int_equal(stats().preemptions, 0);
}

static volatile bool half_updated;

static void *update_slowly(void *unused) {
    self = tn_attach(heap);
    sem_post(&ready);
    while (!released) {
        tn_begin_update(self);
        half_updated = true;
        for (volatile int i = 0; i < 100000; i++) continue;
        half_updated = false;
        tn_end_update(self);
    }
    tn_detach(self);
    return unused;
}

static void note_half_update(tn_visitor *visitor, void *seen) {
    (void)visitor;
    *(bool *)seen |= half_updated;
}

TEST(no_collection_sees_the_inside_of_an_update) {
    OPEN_HEAP(PRECISE | STEADY, .pause_goal = TN_MICROSECONDS(200));
    bool seen = false;
    tn_add_root_callback(heap, "watch", note_half_update, &seen);
    for (int i = 0; i < 5; i++) collect_around(update_slowly);
    assert_true(!seen && stats().preemptions >= 20);
}

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;

/* Takes a lock in turn with another thread: as malloc does, or inside an update if `updating`. */
static void *take_turns_with_a_lock(void *updating) {
    self = tn_attach(heap);
    while (!released) {
        if (updating) tn_begin_update(self);
        pthread_mutex_lock(&shared_lock);
        for (volatile int i = 0; i < 20000; i++) continue;
        pthread_mutex_unlock(&shared_lock);
        if (updating) tn_end_update(self);
        for (volatile int i = 0; i < 10000; i++) continue;
    }
    tn_detach(self);
    return NULL;
}

TEST(a_preempted_thread_that_holds_a_lock_does_not_deadlock_a_pause) {
    OPEN_HEAP(PRECISE | STEADY, .pause_goal = TN_MILLISECONDS(1));
    released = false;
    pthread_t holder = start_thread(take_turns_with_a_lock, NULL);
    pthread_t waiter = start_thread(take_turns_with_a_lock, &holder);
    while (stats().preemptions < 300) tn_collect_young(self);
    released = true;
    join_thread(holder);
    join_thread(waiter);
    assert_true(stats().young_collections >= 150);
}

static volatile sig_atomic_t program_signals;

static void count_signal(int number) {
    (void)number;
    program_signals++;
}

TEST(the_programs_own_handler_gets_its_signals_and_no_others) {
    static const int numbers[] = {SIGURG, SIGUSR2};
    for (size_t i = 0; i < 2; i++) {
        OPEN_HEAP(PRECISE, .preempt_signal = i ? SIGUSR2 : 0);
        program_signals = 0;
        /* The second time, the program's handler replaces the collector's. */
        for (int round = 1; round <= 2; round++) {
            sigaction(numbers[i], &(struct sigaction){.sa_handler = count_signal}, NULL);
            collect_around(spin_on_a_reference);
            assert_int_equal(raise(numbers[i]), 0);
            assert_int_equal(program_signals, round);
        }
    }
}

static struct sigaction handler_before;

static void count_and_chain(int number, siginfo_t *info, void *context) {
    program_signals += 10;
    handler_before.sa_sigaction(number, info, context);
}

TEST(handlers_that_chain_or_are_put_back_keep_working) {
    OPEN_HEAP(PRECISE, .preempt_signal = SIGUSR1);
    program_signals = 0;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
    collect_around(spin_on_a_reference);
    assert_true(signal(SIGUSR1, signal(SIGUSR1, SIG_IGN)) == SIG_IGN);
    collect_around(spin_on_a_reference);
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = count_and_chain, .sa_flags = SA_SIGINFO},
              &handler_before);
    collect_around(spin_on_a_reference);
    assert_int_equal(raise(SIGUSR1), 0);
    assert_int_equal(program_signals, 11);
}

static void *allocate_with_signals_blocked(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    self = tn_attach(heap);
    sem_post(&ready);
    while (!released) new_node(0);
    tn_detach(self);
    return unused;
}

TEST(a_thread_that_blocks_signals_stops_as_it_allocates) {
    OPEN_HEAP(PRECISE, 0);
    collect_around(allocate_with_signals_blocked);
    assert_true(stats().full_collections >= 2);
}

static tn_heap *second_heap;

static void *poll_only_the_other_heap(void *unused) {
    self = tn_attach(heap);
    tn_thread *other = tn_attach(second_heap);
    sem_post(&ready);
    while (!released) tn_poll(other);
    return unused;
}

TEST(a_thread_that_is_busy_with_another_heap_holds_nothing_up) {
    OPEN_HEAP(PRECISE, 0);
    second_heap = tn_heap_create(NULL);
    collect_around(poll_only_the_other_heap);
    assert_true(stats().preemptions > 0);
    tn_heap_destroy(second_heap);
}

static void *copy_a_huge_array(void *unused) {
    enum { LENGTH = 8 << 20 };
    self = tn_attach(heap);
    void **array = tn_new_array(self, refs_type, LENGTH), *value = new_node(1);
    sem_post(&ready);
    tn_fill(self, array, &value, LENGTH, tn_reference_type(heap));
    while (!released) tn_copy(self, array + 1, array, LENGTH - 1, tn_reference_type(heap));
    assert_int_equal(((Node *)array[LENGTH - 1])->value, 1);
    tn_detach(self);
    return unused;
}

TEST(a_long_copy_stops_between_slices_without_a_signal) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .preempt_signal = TN_NONE);
    collect_around(copy_a_huge_array);
    assert_true(stats().preemptions >= 4);
}

static void *take_signal_in_library(void *unused) {
    self = tn_attach(heap);
    preemption_defer();
    half_updated = true;
    sem_post(&ready);
    while (!pause_is_waiting()) sched_yield();
    preempt_this_thread();
    half_updated = false;
    preemption_allow();
    tn_detach(self);
    return unused;
}

TEST(a_signal_inside_the_library_stops_the_thread_on_its_way_out) {
    OPEN_HEAP(PRECISE | STEADY, .preempt_signal = TN_NONE);
    bool seen = false;
    tn_add_root_callback(heap, "watch", note_half_update, &seen);
    collect_around(take_signal_in_library);
    assert_true(!seen && stats().preemptions > 0);
}

static size_t unfinished_length;

static void *finish_array_after_a_pause(void *unused) {
    self = tn_attach(heap);
    void **array = tn_new_array(self, refs_type, unfinished_length);
    sem_post(&ready);
    while (!LOAD(roots[1])) tn_keep_alive(array);
    tn_init(&array[unfinished_length - 1], roots[1]);
    roots[0] = array;
    tn_detach(self);
    return unused;
}

TEST(a_preempted_thread_may_go_on_filling_in_an_object_that_is_now_old) {
    for (unfinished_length = 4; unfinished_length <= 40000; unfinished_length *= 100) {
        OPEN_HEAP(PRECISE | STEADY, .gear = TN_GEAR_COPY);
        pthread_t thread = start_when_ready(finish_array_after_a_pause);
        tn_collect(self);
        STORE(roots[1], (void *)new_node(1));
        join_thread(thread);
        assert_true(tn_is_old(self, roots[0]) && !tn_is_old(self, roots[1]));
        tn_collect_young(self);
        assert_ptr_equal(((void **)roots[0])[unfinished_length - 1], roots[1]);
    }
}

#ifdef CAN_SINGLE_STEP
/* The trap flag interrupts after every instruction. At the chosen one, the thread is preempted for
 * a few collections, which another thread asks for. */
extern const char __start_stepped[], __stop_stepped[];
static long instructions, chosen_instruction;
static const collection_kind *script;
static sem_t asked;
static volatile bool collected;

static void *collect_when_asked(void *unused) {
    self = tn_attach_precise(heap);
    for (;;) {
        TN_BLOCKING(self, sem_wait(&asked));
        if (released) return unused;
        for (int i = 0; i < 3; i++) {
            mark_concurrently(&heap->marker, 0, NO_DEADLINE, i == 2 ? SIZE_MAX : 1);
            pause_run(mutator_of(self), (pause_request){.kind = script[i], .cause = CAUSE_REQUEST});
            churn(2 * KIB);
        }
        TN_BLOCKING(self, collected = true);
    }
}

static void between_instructions(const char *next) {
    (void)next;
    if (self->updating || instructions++ != chosen_instruction) return;
    collected = false;
    sem_post(&asked);
    for (; !collected; sched_yield()) preempt_this_thread();
}

static void between_inline_instructions(const char *next) {
    if (next >= __start_stepped && next < __stop_stepped) between_instructions(next);
}

/* No reference is used across an allocation, so this is right for a precise thread. */
__attribute__((section("stepped"))) static NOINLINE void use_every_inline_path(void) {
    tn_scope scope = tn_scope_open(self);
    Node *leaf = tn_new(self, node_type);
    leaf->value = 1;
    tn_handle *handle = tn_handle_new(self, leaf);
    Node **array = tn_new_array(self, refs_type, 2);
    tn_init(&array[0], handle->object);
    tn_scope_close(self, scope);
    tn_store(self, &((void **)roots[0])[0], array);

    Node *other = tn_new(self, node_type);
    other->value = 2;
    tn_init(&other->left, (Node *)tn_exchange(self, &((void **)roots[0])[1], NULL));
    tn_store(self, &((void **)roots[0])[2], other);
}

static void run_interrupted(void) {
    roots[0] = tn_new_array(self, refs_type, 3);
    tn_store(self, &((void **)roots[0])[1], new_node(3));
    tn_collect(self);
    /* Fills the buffers, so that the inline paths are taken. */
    tn_scope scope = tn_scope_open(self);
    tn_handle_new(self, tn_new_array(self, refs_type, 2));
    new_node(0);

    instructions = 0;
    single_step(use_every_inline_path, between_inline_instructions);
    tn_scope_close(self, scope);
    tn_collect_young(self);
    churn(2 * KIB);

    void **holder = roots[0];
    const Node *other = holder[2];
    assert_true(((Node **)holder[0])[0]->value == 1 && other->value == 2 &&
                other->left->value == 3);
}

static tn_type type_found;
static size_t size_found;

static void ask_about_an_object(void) {
    type_found = tn_type_of(self, ((void **)roots[0])[0]);
    size_found = tn_size_of(self, ((void **)roots[0])[1]);
}

static NOINLINE void make_objects_to_ask_about(void) {
    roots[0] = tn_new_array(self, refs_type, 2);
    for (size_t i = 0; i < 2; i++) {
        Node *node = new_node(0);
        tn_store(self, &((void **)roots[0])[i], node);
    }
}

static void ask_interrupted(void) {
    make_objects_to_ask_about();
    instructions = 0;
    single_step(ask_about_an_object, between_instructions);
    assert_true(type_found == node_type && size_found == sizeof(Node));
}

static void interrupt_at_each_instruction(void (*run)(void), size_t gears) {
    static const collection_kind scripts[][3] = {
        {COLLECT_YOUNG, COLLECT_YOUNG, COLLECT_YOUNG},
        {COLLECT_PACK, COLLECT_YOUNG, COLLECT_MARKING},
        {COLLECT_MARKING, COLLECT_YOUNG, COLLECT_YOUNG},
    };
    for (size_t variant = 0; variant < gears * COUNT_OF(scripts); variant++) {
        OPEN_HEAP(PRECISE | STEADY, .preempt_signal = TN_NONE, .gc_threads = TN_NONE,
                  .gear = (tn_gear)(TN_GEAR_COPY + variant % gears), .tenuring_age = 4);
        heap->space.poison = true;
        script = scripts[variant / gears];
        released = false;
        sem_init(&asked, 0, 0);
        pthread_t collector = start_thread(collect_when_asked, NULL);
        for (chosen_instruction = 0; chosen_instruction == 0 || chosen_instruction < instructions;
             chosen_instruction++)
            run();
        assert_true(chosen_instruction > 50 && stats().preemptions >= 3 * 50);
        released = true;
        sem_post(&asked);
        join_thread(collector);
    }
}

typedef struct {
    uintptr_t word;
    uint8_t is_reference;
} Pair;

/* A large holder, which is not scanned again just for being in a register. */
__attribute__((section("stepped"))) static NOINLINE void store_into_large_objects(void) {
    for (size_t i = 1; i < 3; i++) tn_store(self, &((void **)roots[0])[i], roots[2]);
    Pair *pair = roots[1];
    tn_store_pair(self, &pair->word, roots[2], &pair->is_reference, 1);
}

static void store_interrupted(void) {
    roots[0] = tn_new_array(self, refs_type, 40000);
    roots[1] =
        tn_new(self, TN_DEFINE_FIELDS(heap, Pair, TN_PAIR(Pair, word, is_reference, 1, 1, 1)));
    ((Pair *)roots[1])->word =
        (uintptr_t)roots[0] + 1; /* a number that `verify` would not accept */
    tn_collect(self);
    roots[2] = new_node(1);
    instructions = 0;
    single_step(store_into_large_objects, between_inline_instructions);
    tn_collect_young(self);
    void **holder = roots[0];
    assert_true(holder[1] == roots[2] && holder[2] == roots[2]);
    assert_ptr_equal(((Pair *)roots[1])->word, roots[2]);
}

TEST(a_store_is_whole_wherever_a_collection_comes) {
    interrupt_at_each_instruction(store_interrupted, 1);
}

TEST(a_collection_may_come_between_any_two_instructions) {
    interrupt_at_each_instruction(run_interrupted, 3);
}

TEST(an_object_answers_for_itself_wherever_a_collection_comes) {
    interrupt_at_each_instruction(ask_interrupted, 1);
}
#endif
