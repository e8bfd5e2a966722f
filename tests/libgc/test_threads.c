/* Threads, signals, fibers and fork. */
#include "client.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#ifndef sigev_notify_thread_id /* glibc has the field, but not its documented name */
#define sigev_notify_thread_id _sigev_un._tid
#endif

static _Atomic bool done;
static _Atomic size_t progress;

static void *churn_and_check(void *unused) {
    for (Node *list = new_list(300); !done; progress++) {
        churn(8 * KIB);
        check_list(list, 300);
    }
    return unused;
}

TEST(a_child_of_fork_allocates_and_collects_whatever_the_other_threads_were_doing) {
    not_under_stress();
    Node *inherited = new_list(50000);
    pthread_t threads[3];
    for (size_t i = 0; i < 3; i++) threads[i] = start_client_thread(churn_and_check, NULL);
    for (int i = 0; i < 30; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            churn(3 * GC_get_heap_size());
            done = true;
            join(start_client_thread(churn_and_check, NULL));
            check_list(inherited, 50000);
            _exit(0);
        }
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
    done = true;
    for (size_t i = 0; i < 3; i++) join(threads[i]);
    check_list(inherited, 50000);
}

static void *make_list(void *count) { return new_list((long)count); }

static void *sleep_until_done(void *unused) {
    for (progress++; !done;) {
        assert_int_equal(poll(NULL, 0, progress++ % 8 == 0), 0);
        GC_call_with_gc_active(make_list, (void *)3000);
    }
    return unused;
}

static void *sleep_blocked(void *unused) {
    Node *list = new_list(300);
    GC_do_blocking(sleep_until_done, NULL);
    check_list(list, 300);
    return unused;
}

static void *watch_errno(void *unused) {
    volatile int *place = &errno;
    for (*place = ENOTTY, progress++; !done;) {
        if (*place != ENOTTY) abort();
    }
    return unused;
}

static void collect_beside(void *(*body)(void *), int collections) {
    pthread_t thread = start_client_thread(body, NULL);
    while (!progress) continue;
    for (int i = 0; i < collections; i++) {
        collect();
        churn(32 * KIB);
    }
    done = true;
    join(thread);
}

TEST(a_blocked_thread_is_not_interrupted_and_keeps_its_roots) {
    only_on_tenure(); /* libgc's signal can arrive late */
    collect_beside(sleep_blocked, 500);
}

TEST(errno_survives_a_stop) { collect_beside(watch_errno, 200); }

static void *churn_behind_the_wrapper(void *unused) {
    sigset_t all, now;
    sigfillset(&all);
    GC_pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_sigmask(SIG_BLOCK, NULL, &now);
    assert_true(sigismember(&now, SIGUSR1) && !sigismember(&now, GC_get_suspend_signal()));
    return churn_and_check(unused);
}

TEST(the_wrapper_never_blocks_the_suspend_signal) { collect_beside(churn_behind_the_wrapper, 50); }

static void *churn_masked(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    return churn_and_check(unused);
}

static void *recycle_masked(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (; !done; progress++) GC_free(GC_malloc(16));
    return unused;
}

TEST(a_thread_that_blocks_every_signal_stops_as_it_allocates) {
    only_on_tenure();
    collect_beside(churn_masked, 50);
    done = false;
    progress = 0;
    collect_beside(recycle_masked, 50);
}

static void *sleep_masked_until_named(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (progress++; lseek(STDERR_FILENO, 0, SEEK_END) == 0;) usleep(20000);
    return unused;
}

TEST(a_thread_that_neither_allocates_nor_takes_the_signal_is_named) {
    only_on_tenure();
    not_under_stress();
    const char *options = getenv("TENURE_OPTIONS");
    if (options && strstr(options, "eager")) return; /* once is enough: it takes 5 s */
    begin_capture();
    pthread_t thread = start_client_thread(sleep_masked_until_named, NULL);
    while (!progress) usleep(1000);
    GC_gcollect();
    join(thread);
    assert_contains(end_capture(), "which neither polls nor takes the signal");
}

enum { SHORT_THREADS = 2000 };
static Node **results;
static _Atomic size_t finalized;

static void count_finalized(void *object, void *data) {
    (void)data;
    check_list(object, 4);
    finalized++;
}

static void *store_and_leave(void *number) {
    results[(size_t)number] = new_list(4);
    GC_register_finalizer(new_list(4), count_finalized, NULL, NULL, NULL);
    if ((size_t)number % 2) GC_pthread_exit(new_list(7));
    return new_list(7);
}

static void *register_by_hand(void *number) {
    struct GC_stack_base base;
    assert_int_equal(GC_get_stack_base(&base), GC_SUCCESS);
    assert_int_equal(GC_register_my_thread(&base), GC_SUCCESS);
    assert_int_equal(GC_register_my_thread(&base), GC_DUPLICATE);
    store_and_leave(number);
    assert_int_equal(GC_unregister_my_thread(), GC_SUCCESS);
    assert_false(GC_thread_is_registered());
    return NULL;
}

TEST(short_threads_lose_nothing_and_leave_nothing_behind) {
    only_on_tenure(); /* libgc loses the results of some threads that end before they are joined */
    results = GC_malloc(SHORT_THREADS * sizeof *results);
    GC_allow_register_threads();
    for (size_t i = 0; i < SHORT_THREADS; i++) {
        void *result = NULL;
        if (i % 4 == 0) {
            pthread_join(start_thread(register_by_hand, (void *)i), NULL);
            continue;
        }
        pthread_t thread = start_client_thread(store_and_leave, (void *)i);
        if (i % 101 == 0) {
            poll(NULL, 0, 2);
            collect();
            churn(64 * KIB);
        }
        GC_pthread_join(thread, &result);
        check_list(result, 7);
    }
    collect();
    for (size_t i = 0; i < SHORT_THREADS; i++) check_list(results[i], 4);
    assert_in_range(finalized, SHORT_THREADS - 20, SHORT_THREADS);
    assert_in_range(resident_bytes(), 0, 32 * MIB);
}

TEST(a_suspended_thread_stands_still_through_collections) {
    pthread_t thread = start_client_thread(churn_and_check, NULL);
    for (int i = 0; i < 20; i++) {
        GC_suspend_thread(thread);
        size_t before = progress;
        collect();
        poll(NULL, 0, 1);
        assert_true(GC_is_thread_suspended(thread) && progress == before);
        GC_resume_thread(thread);
        while (progress == before) continue;
    }
    done = true;
    join(thread);
}

/* ---- Fibers, in Crystal's way ---- */

enum { FIBERS = 1000, STACK_BYTES = 64 * 1024, GUARD = 4096, TURNS = 4 };

typedef struct fiber {
    ucontext_t context, *scheduler;
    char *stack, *parked_at; /* the second is NULL while it runs, and once it has finished */
} fiber;

static fiber *fibers;
static _Thread_local fiber *running;
static char *scheduler_parked_at, *scheduler_bottom;
static GC_push_other_roots_proc push_stacks;

static void push_fibers(void) {
    for (fiber *each = fibers; each < fibers + FIBERS; each++) {
        if (!each->parked_at) continue;
        GC_push_all_eager(each->parked_at, each->stack + STACK_BYTES);
        GC_push_all_eager(&each->context, &each->context + 1);
    }
    if (scheduler_parked_at) GC_push_all_eager(scheduler_parked_at, scheduler_bottom);
    push_stacks();
}

static void fiber_main(void) {
    fiber *mine = running;
    Node *list = mine - fibers < MANY ? watched(new_list(20)) : new_list(20);
    for (int turn = 1; turn < TURNS; turn++) {
        if ((mine - fibers) % 250 == 0) GC_gcollect();
        mine->parked_at = (char *)__builtin_frame_address(0) - 256;
        swapcontext(&mine->context, mine->scheduler);
        churn(KIB);
        check_list(list, 20);
    }
}

static void *give_each_a_turn(void *unused) {
    struct GC_stack_base own;
    GC_get_my_stackbottom(&own);
    ucontext_t scheduler;
    scheduler_bottom = own.mem_base;
    for (running = fibers; running < fibers + FIBERS; running++) {
        running->scheduler = &scheduler;
        running->parked_at = NULL;
        scheduler_parked_at = (char *)((uintptr_t)&scheduler - 256);
        GC_set_stackbottom(NULL, &(struct GC_stack_base){running->stack + STACK_BYTES});
        swapcontext(&scheduler, &running->context);
        GC_set_stackbottom(NULL, &own);
        scheduler_parked_at = NULL;
    }
    collect();
    return unused;
}

static ucontext_t finished;

static void run_fiber(void) {
    fiber *mine = running;
    fiber_main();
    swapcontext(&finished, mine->scheduler);
}

TEST(fibers_keep_their_lists_as_they_move_between_threads) {
    GC_init();
    fibers = calloc(FIBERS, sizeof *fibers);
    for (fiber *each = fibers; each < fibers + FIBERS; each++) {
        each->stack = (char *)mmap(NULL, STACK_BYTES + 2 * GUARD, PROT_NONE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
                      GUARD;
        assert_int_equal(mprotect(each->stack, STACK_BYTES, PROT_READ | PROT_WRITE), 0);
        getcontext(&each->context);
        each->context.uc_stack = (stack_t){.ss_sp = each->stack, .ss_size = STACK_BYTES};
        makecontext(&each->context, run_fiber, 0);
    }
    push_stacks = GC_get_push_other_roots();
    GC_set_push_other_roots(push_fibers);
    for (int turn = 0; turn < TURNS; turn++) {
        turn % 2 ? join(start_client_thread(give_each_a_turn, NULL)) : (void)give_each_a_turn(NULL);
        if (turn < TURNS - 1) assert_int_equal(deaths(), 0);
    }
    assert_true(deaths() >= NEARLY_ALL);
}

/* ---- Jumps out of a handler, as w3m makes ---- */

static sigjmp_buf restart;

static void jump_back(int number) {
    (void)number;
    siglongjmp(restart, 1);
}

TEST(a_jump_out_of_a_signal_handler_may_cut_any_allocation_short) {
    only_on_tenure();
    enum { KEPT = 64, JUMPS = 5000 };
    static Node *lists[KEPT];
    for (size_t i = 0; i < KEPT; i++) lists[i] = new_list(50);
    assert_ptr_not_equal(signal(SIGPROF, jump_back), SIG_ERR);
    timer_t timer;
    assert_int_equal(
        timer_create(CLOCK_MONOTONIC,
                     &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF},
                     &timer),
        0);
    sigsetjmp(restart, 1);
    if (++progress < JUMPS) {
        timer_settime(timer, 0,
                      &(struct itimerspec){.it_value.tv_nsec = 10000 + (long)progress * 37 % 90000},
                      NULL);
        for (size_t i = progress;; i++) {
            check_list(lists[i % KEPT], 50);
            lists[i % KEPT] = new_list(50);
            GC_free(GC_realloc(GC_malloc_atomic(i % 300), i % 50 ? 400 + i % 300 : 40000));
        }
    }
    pthread_t other = start_client_thread(make_list, (void *)100000);
    collect();
    join(other);
    for (size_t i = 0; i < KEPT; i++) check_list(lists[i], 50);
}

static _Atomic bool is_marking;
static _Atomic size_t handled_in_marking;

static void follow_marking(GC_EventType event) {
    if (event == GC_EVENT_MARK_START || event == GC_EVENT_MARK_END)
        is_marking = event == GC_EVENT_MARK_START;
    if (event == GC_EVENT_MARK_START) poll(NULL, 0, 1);
}

static void note_handler(int number) {
    (void)number;
    handled_in_marking += is_marking;
}

static void *allocate_under_a_timer(void *unused) {
    timer_t timer;
    struct sigevent to_me = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = SIGUSR1,
                             .sigev_notify_thread_id = gettid()};
    assert_int_equal(timer_create(CLOCK_MONOTONIC, &to_me, &timer), 0);
    timer_settime(timer, 0, &(struct itimerspec){{0, 300000}, {0, 300000}}, NULL);
    for (; !done; progress++) GC_free(GC_malloc(16));
    timer_delete(timer);
    return unused;
}

TEST(no_handler_runs_on_a_thread_that_was_stopped_inside_an_allocation) {
    assert_ptr_not_equal(signal(SIGUSR1, note_handler), SIG_ERR);
    GC_set_on_collection_event(follow_marking);
    collect_beside(allocate_under_a_timer, 100);
    assert_int_equal(handled_in_marking, 0);
}

TEST(threads_stop_when_no_more_signals_may_be_queued) {
    setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0});
    collect_beside(watch_errno, 20);
}

static void *resize_large(void *unused) {
    for (void *object = NULL; !done; progress++)
        object = GC_realloc(object, progress % 2 ? 20 * KIB : 90 * KIB);
    return unused;
}

TEST(an_object_that_is_being_freed_is_not_collected_as_well) { collect_beside(resize_large, 800); }

#ifdef CAN_SINGLE_STEP
/* At the chosen instruction of a call, another thread collects and takes every free cell. Only the
 * call's argument refers to the object. */
enum { RIVAL_NODES = 3000 };
static long instructions, chosen_instruction;
static sem_t asked, answered;
static char *_Atomic subject;
static Node *rival_list, *outcome;

static void *collect_when_asked(void *unused) {
    for (;; sem_post(&answered)) {
        while (sem_wait(&asked)) continue;
        if (done) return unused;
        collect();
        rival_list = new_list(RIVAL_NODES);
    }
}

/* The wait is short, since the thread may be where it cannot be stopped. */
static void between_instructions(const char *next) {
    (void)next;
    if (instructions++ != chosen_instruction) return;
    sem_post(&asked);
    for (int turns = 0; turns < 3 && !rival_list; turns++) poll(NULL, 0, 1);
}

static NOINLINE void make_subject(void) { subject = (char *)new_node(-1, NULL); }
static char *take_subject(void) { return atomic_exchange(&subject, NULL); }

static void free_subject(void) { GC_free(take_subject()); }
static void find_subject(void) { outcome = GC_base(take_subject() + 8); }
static void move_subject(void) { outcome = GC_realloc(take_subject(), 100); }

TEST(a_collection_may_come_between_any_two_instructions) {
    not_under_stress();
    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    pthread_t rival = start_client_thread(collect_when_asked, NULL);
    void (*const calls[])(void) = {free_subject, find_subject, move_subject};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        for (chosen_instruction = -1; chosen_instruction < instructions; chosen_instruction++) {
            rival_list = outcome = NULL;
            instructions = 0;
            collect();
            assert_non_null(GC_malloc(100)); /* so that the call needs no lock */
            make_subject();
            single_step(calls[i], between_instructions);
            if (chosen_instruction < 0 || chosen_instruction >= instructions) continue;
            while (sem_wait(&answered)) continue;
            new_list(2);
            check_list(rival_list, RIVAL_NODES);
            assert_true(calls[i] == free_subject || (outcome && outcome->value == -1));
        }
        assert_true(instructions > 20);
    }
    done = true;
    sem_post(&asked);
    join(rival);
}
#endif

static void *collect_and_spawn(void *unused) {
    for (;; progress++) {
        pthread_t spinner = start_client_thread(make_list, (void *)20000);
        GC_gcollect();
        join(spinner);
    }
    return unused;
}

/* Streams are flushed after every library's destructors have run. */
static ssize_t linger(void *unused, const char *bytes, size_t count) {
    (void)unused, (void)bytes;
    for (size_t seen = progress; progress < seen + 5;) poll(NULL, 0, 1);
    return (ssize_t)count;
}

TEST(threads_may_start_and_collect_while_the_program_exits) {
    start_client_thread(collect_and_spawn, NULL);
    assert_int_equal(fputc('.', fopencookie(NULL, "w", (cookie_io_functions_t){.write = linger})),
                     '.');
    exit(0);
}

static void *free_what_is_sent(void *channel) {
    for (void *object; read(*(int *)channel, &object, sizeof object) > 0;) GC_free(object);
    return NULL;
}

TEST(what_one_thread_frees_another_can_use_with_no_collection) {
    not_under_stress();
    GC_disable();
    int channel[2];
    assert_int_equal(pipe(channel), 0);
    pthread_t consumer = start_client_thread(free_what_is_sent, channel);
    for (size_t i = 0; i < 200000; i++) {
        void *object = GC_malloc(500);
        assert_int_equal(write(channel[1], &object, sizeof object), sizeof object);
    }
    close(channel[1]);
    join(consumer);
    assert_in_range(GC_get_heap_size(), 0, 16 * MIB);
}

static void *start_together(void *barrier) {
    pthread_barrier_wait(barrier);
    check_list(new_list(100), 100);
    return NULL;
}

TEST(threads_may_race_to_make_the_first_call) {
    only_on_tenure();
    for (int round = 0; round < 200; round++) {
        pid_t child = fork();
        if (child == 0) {
            pthread_barrier_t barrier;
            pthread_barrier_init(&barrier, NULL, 2);
            pthread_t other = start_thread(start_together, &barrier);
            pthread_barrier_wait(&barrier);
            for (volatile int i = 0; i < round * 1000; i++) continue;
            check_list(new_list(100), 100);
            _exit(pthread_join(other, NULL));
        }
        int status = -1;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
    }
}

TEST(the_process_ends_with_its_last_thread) {
    GC_start_mark_threads();
    pthread_exit(new_list(100000));
}

static void *churn_while_blocked(void *unused) {
    churn(KIB);
    return GC_do_blocking(churn_and_check, unused);
}

TEST(a_thread_that_allocates_while_it_is_blocked_loses_nothing) {
    only_on_tenure();
    collect_beside(churn_while_blocked, 100);
}
