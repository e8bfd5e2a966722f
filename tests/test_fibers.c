/* Fibers, made with makecontext. */
#include "script.h"

#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 128 * 1024, GUARD = 4096, LIST = 40 };

typedef struct task {
    ucontext_t context, *scheduler;
    char *mapping;
    tn_fiber *fiber;
    tn_thread *(*body)(tn_thread *thread, struct task *mine);
    bool finished;
} task;

static size_t released;

static void release_task(void *data) {
    assert_int_equal(munmap(((task *)data)->mapping, STACK_BYTES + 2 * GUARD), 0);
    free(data);
    released++;
}

static void task_main(unsigned high, unsigned low) {
    task *mine = (task *)((uintptr_t)high << 32 | low);
    tn_thread *thread = mine->body(tn_fiber_resume(heap, mine->fiber), mine);
    mine->finished = true;
    tn_fiber_exit(thread);
    setcontext(mine->scheduler);
}

static task *new_task(tn_thread *(*body)(tn_thread *, task *), bool owned) {
    task *made = calloc(1, sizeof *made);
    made->body = body;
    made->mapping =
        mmap(NULL, STACK_BYTES + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *stack = made->mapping + GUARD;
    assert_int_equal(mprotect(stack, STACK_BYTES, PROT_READ | PROT_WRITE), 0);
    getcontext(&made->context);
    made->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&made->context, (void (*)(void))task_main, 2, (unsigned)((uintptr_t)made >> 32),
                (unsigned)(uintptr_t)made);
    made->fiber = owned ? tn_fiber_new_owned(self, stack, STACK_BYTES, release_task, made)
                        : tn_fiber_new(self, stack, STACK_BYTES);
    assert_non_null(made->fiber);
    return made;
}

static void drop_task(task *done) {
    tn_fiber_drop(self, done->fiber);
    release_task(done);
}

static NOINLINE void run_task(task *chosen) {
    ucontext_t scheduler;
    chosen->scheduler = &scheduler;
    TN_SWITCH(self, swapcontext(&scheduler, &chosen->context));
}

/* A fiber may wake on another thread, so its code keeps clear of the thread-local `self`. */
#define YIELD(thread, mine) TN_SWITCH(thread, swapcontext(&(mine)->context, (mine)->scheduler))

static Node *prepend(tn_thread *thread, Node *list, long value) {
    Node *node = tn_new(thread, node_type);
    *node = (Node){list, NULL, value};
    return node;
}

static tn_thread *grow_a_list(tn_thread *thread, task *mine) {
    Node *list = NULL;
    for (long i = 0; i < LIST; i++) {
        list = prepend(thread, list, i);
        if (i % 8 == 0) YIELD(thread, mine);
        if (((uintptr_t)mine / 16 + (uintptr_t)i) % 997 == 0)
            (i % 2 ? tn_collect_young : tn_compact)(thread);
    }
    check_list(list, LIST);
    return thread;
}

enum { TASKS = 1000 };
static task *tasks[TASKS];
static pthread_barrier_t round_over;

/* Each round, the two threads swap halves. */
static void *schedule(void *which) {
    self = tn_attach(heap);
    Node *own = prepend(self, NULL, 0);
    for (size_t round = 0; round <= LIST / 8; round++) {
        for (size_t i = (round + (uintptr_t)which) % 2; i < TASKS; i += 2) run_task(tasks[i]);
        (round % 2 ? tn_collect_young : tn_compact)(self);
        TN_BLOCKING(self, pthread_barrier_wait(&round_over));
    }
    check_list(own, 1);
    tn_detach(self);
    return NULL;
}

TEST(a_thousand_fibers_keep_their_lists_as_they_move_between_threads) {
    for (int eager = 0; eager < 2; eager++) {
        OPEN_HEAP(PRECISE, .eager = eager, .eden_size = 128 * KIB);
        for (size_t i = 0; i < TASKS; i++) tasks[i] = new_task(grow_a_list, false);
        pthread_barrier_init(&round_over, NULL, 2);
        pthread_t schedulers[] = {start_thread(schedule, (void *)0),
                                  start_thread(schedule, (void *)1)};
        for (int i = 0; i < 2; i++) join_thread(schedulers[i]);
        pthread_barrier_destroy(&round_over);

        tn_collect(self);
        assert_int_equal(stats().live_bytes, TASKS * sizeof(tn_fiber));
        for (size_t i = 0; i < TASKS; i++) {
            assert_true(tasks[i]->finished);
            drop_task(tasks[i]);
        }
        tn_collect(self);
        assert_int_equal(stats().live_bytes, 0);
    }
}

/* The test's thread is scanned only while a fiber runs, so that nothing stale keeps anything. */
static void run_scanned(task *chosen) {
    mutator_of(self)->precise = false;
    run_task(chosen);
    mutator_of(self)->precise = true;
}

/* Takes what is in roots[1], and puts it back when it next runs. */
static tn_thread *borrow_a_root(tn_thread *thread, task *mine) {
    for (;;) {
        void *borrowed = roots[1];
        roots[1] = NULL;
        YIELD(thread, mine);
        roots[1] = borrowed;
        YIELD(thread, mine);
    }
    return thread;
}

TEST(an_owned_fiber_dies_with_its_owner_and_takes_its_data_along) {
    FOR_EACH_WAY {
        released = 0;
        task *borrower = new_task(borrow_a_root, true);
        roots[0] = tn_new_array(self, refs_type, 1);
        tn_init((void **)roots[0], borrower->fiber);
        build_list(&roots[1], LIST);
        roots[2] = tn_ref_new(self, TN_WEAK, roots[1], NULL);
        run_scanned(borrower);
        ripen();
        collect();
        check_list(tn_ref_get(self, roots[2]), LIST);
        assert_int_equal(released, 0);
        roots[0] = NULL;
        collect();
        assert_null(tn_ref_get(self, roots[2]));
        assert_true(released == 1 && stats().external_bytes == 0);
    }
}

TEST(dropped_fibers_are_collected_before_their_stacks_pile_up) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    released = 0;
    for (size_t made = 0; made < 5000; made++) {
        new_task(borrow_a_root, true);
        assert_true(made - released < 1000);
    }
}

TEST(a_black_fiber_that_runs_during_marking_is_scanned_again) {
    open_scripted((tn_options){0});
    task *borrower = new_task(borrow_a_root, false);
    build_list(&roots[0], LIST);
    roots[2] = tn_ref_new(self, TN_WEAK, roots[0], NULL);
    tn_collect(self);
    roots[0] = NULL;
    start_cycle();
    mark_a_little(SIZE_MAX);
    roots[1] = tn_ref_get(self, roots[2]);
    assert_true(is_marked(borrower->fiber) && !is_marked(roots[1]));
    run_scanned(borrower);
    close_cycle();
    check_list(tn_ref_get(self, roots[2]), LIST);
    drop_task(borrower);
}

static tn_thread *keep_a_handle(tn_thread *thread, task *mine) {
    tn_scope scope = tn_scope_open(thread);
    tn_handle *list = tn_handle_new(thread, NULL);
    for (long i = 0; i < LIST; i++) {
        Node *node = prepend(thread, NULL, i);
        tn_init(&node->left, list->object);
        list->object = node;
        YIELD(thread, mine);
        tn_collect_young(thread);
    }
    check_list(list->object, LIST);
    tn_scope_close(thread, scope);
    return thread;
}

TEST(each_fiber_of_a_precise_thread_has_its_own_handles) {
    OPEN_HEAP(PRECISE, 0);
    task *first = new_task(keep_a_handle, false), *second = new_task(keep_a_handle, false);
    tn_handle *own = tn_handle_new(self, NULL);
    build_list(&own->object, LIST);
    while (!second->finished) {
        run_task(first);
        run_task(second);
        tn_compact(self);
    }
    check_list(own->object, LIST);
    drop_task(first);
    drop_task(second);
}

static bool spinning;

static tn_thread *spin_with_a_list(tn_thread *thread, task *mine) {
    (void)mine;
    Node *list = prepend(thread, NULL, 0);
    STORE(spinning, true);
    while (LOAD(spinning)) continue;
    check_list(list, 1);
    return thread;
}

static void *run_spinner(void *spinner) {
    self = tn_attach(heap);
    run_task(spinner);
    tn_detach(self);
    return NULL;
}

TEST(a_thread_is_preempted_on_a_fiber) {
    OPEN_HEAP(PRECISE, 0);
    task *spinner = new_task(spin_with_a_list, false);
    pthread_t runner = start_thread(run_spinner, spinner);
    while (!LOAD(spinning)) tn_poll(self);
    shake();
    STORE(spinning, false);
    join_thread(runner);
    assert_true(stats().preemptions > 0);
    drop_task(spinner);
}

/* So many stacks are too many to map, so each is the bottom of one frame, and none is ever run. */
TEST(a_hundred_thousand_parked_fibers_add_nothing_to_a_young_pause) {
    enum { PARKED = 100000 };
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, 0);
    void **stacks = calloc(PARKED, 2 * sizeof(void *));
    for (size_t i = 0; i < PARKED; i++) {
        tn_fiber *fiber = tn_fiber_new(self, &stacks[2 * i], 2 * sizeof(void *));
        stacks[2 * i] = new_node((long)i);
        fiber->stack_pointer = fiber->stack.low;
        tn_wrote_object(self, fiber);
    }
    tn_collect(self);
    tn_new_array(self, bytes_type, 100); /* nodes may be born old by now, which counts as work */
    tn_collect_young(self);
    assert_true(heap->scavenger.seen.work < 200);
    shake();
    for (size_t i = 0; i < PARKED; i++) assert_int_equal(((Node *)stacks[2 * i])->value, i);
    close_heap();
    free(stacks);
}

static void resume_on_the_wrong_stack(void) {
    OPEN_HEAP(SCANNED, 0);
    tn_fiber *fiber = new_task(borrow_a_root, false)->fiber;
    tn_fiber_suspend_at(self, __builtin_dwarf_cfa());
    tn_fiber_resume(heap, fiber);
}

static void allocate_while_switching(void) {
    OPEN_HEAP(SCANNED, 0);
    TN_SWITCH(self, new_node(0));
}

TEST(misuse_of_fibers_is_named) {
    assert_aborts(resume_on_the_wrong_stack, "on another stack than the fiber's");
    assert_aborts(allocate_while_switching, "before tn_fiber_resume");
}

static size_t finalized;

static void yield_once(tn_thread *thread, void *object, void *mine) {
    (void)object;
    if (!finalized++) YIELD(thread, (task *)mine);
}

static tn_thread *drain_finalizers(tn_thread *thread, task *mine) {
    (void)mine;
    assert_int_equal(tn_run_finalizers(thread, TN_ANY_ORDER, SIZE_MAX), 3);
    return thread;
}

static task *prepare_to_drain(void) {
    open_scripted((tn_options){0});
    task *drainer = new_task(drain_finalizers, false);
    finalized = 0;
    for (long i = 0; i < 3; i++) tn_set_finalizer(self, new_node(i), yield_once, drainer);
    tn_collect(self);
    return drainer;
}

TEST(a_jump_on_one_stack_does_not_end_a_finalizer_that_is_parked_on_another) {
    task *drainer = prepare_to_drain();
    tn_state state;
    tn_save_state(self, &state);
    run_task(drainer);
    tn_restore_state(self, &state);
    assert_int_equal(tn_run_finalizers(self, TN_ANY_ORDER, SIZE_MAX), 0);
    run_task(drainer);
    assert_true(drainer->finished);
    assert_int_equal(finalized, 3);
    drop_task(drainer);
}

static void *run_elsewhere(void *chosen) {
    self = tn_attach(heap);
    run_task(chosen);
    return NULL;
}

static void move_a_finalizer_to_another_thread(void) {
    task *drainer = prepare_to_drain();
    run_task(drainer);
    join_thread(start_thread(run_elsewhere, drainer));
}

TEST(a_fiber_cannot_change_threads_inside_a_finalizer) {
    assert_aborts(move_a_finalizer_to_another_thread, "moved to another thread inside a finalizer");
}

static tn_thread *collect_in_every_way(tn_thread *thread, task *mine) {
    (void)mine;
    shake();
    assert_int_equal(released, 0);
    return thread;
}

TEST(an_owned_fiber_that_nothing_refers_to_lives_while_it_runs) {
    OPEN_HEAP(PRECISE, 0);
    released = 0;
    run_task(new_task(collect_in_every_way, true));
    tn_collect(self);
    assert_int_equal(released, 1);
}

TEST(a_threads_own_handles_are_roots_while_it_is_on_a_fiber) {
    OPEN_HEAP(PRECISE, .gear = TN_GEAR_COPY);
    released = 0;
    task *collector = new_task(collect_in_every_way, false);
    tn_handle *own = tn_handle_new(self, NULL);
    build_list(&own->object, LIST);
    run_task(collector);
    check_list(own->object, LIST);
    drop_task(collector);
}
