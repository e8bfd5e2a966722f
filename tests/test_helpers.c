/* Helper threads: when they start, and that they do share the work. */
#include "support.h"

#include "collect/survive.h"
#include "cycle/marking.h"

#include <sched.h>
#include <unistd.h>

enum { WIDTH = 4000, LENGTH = 100 };

static void build_wide_heap(void) {
    roots[0] = tn_new_array(self, refs_type, WIDTH);
    for (size_t i = 0; i < WIDTH; i++) {
        roots[1] = NULL;
        build_list(&roots[1], LENGTH);
        tn_store(self, &((void **)roots[0])[i], roots[1]);
        tn_new_array(self, bytes_type, 100);
    }
}

static void check_wide_heap(void) {
    for (size_t i = 0; i < WIDTH; i++) check_list(((Node **)roots[0])[i], LENGTH);
}

TEST(a_small_program_starts_no_helper) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .gc_threads = 2);
    build_list(&roots[0], 1000);
    churn(50 * MIB);
    tn_collect(self);
    assert_int_equal(stats().helper_threads, 0);
}

TEST(with_no_helpers_allowed_none_start) {
    OPEN_HEAP(PRECISE | STEADY, .gc_threads = TN_NONE);
    build_wide_heap();
    shake();
    assert_true(stats().helper_threads == 0 && stats().parallel_pauses == 0);
}

TEST(the_count_follows_the_cpus_that_the_process_may_use) {
    cpu_set_t all, one;
    sched_getaffinity(0, sizeof all, &all);
    OPEN_HEAP(PRECISE | STEADY, 0);
    assert_int_equal(heap->crew.size, min_size((size_t)CPU_COUNT(&all) - 1, 7));

    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    OPEN_HEAP(PRECISE | STEADY, 0);
    sched_setaffinity(0, sizeof all, &all);
    assert_int_equal(heap->crew.size, 0);
}

static pthread_t leader;
static unsigned traced_by_helpers;

/* Gives the others time to steal, however few CPUs there are. */
static void note_thread(tn_visitor *visitor, void *object) {
    (void)visitor, (void)object;
    if (!pthread_equal(pthread_self(), leader)) FETCH_ADD(traced_by_helpers, 1);
    sched_yield();
}

static void assert_helpers_take_part(void (*collect)(tn_thread *), bool old) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .gc_threads = 2, .eager = true, .eden_size = 8 * MIB,
              .gear = TN_GEAR_COPY);
    tn_collect_young(self);
    assert_int_equal(stats().helper_threads, 2);
    tn_type noted = tn_define(
        heap,
        &(tn_layout){.name = "Noted", .size = 16, .trace = note_thread, .concurrent_trace = true});
    leader = pthread_self();
    for (int attempt = 0; attempt < 20; attempt++) {
        roots[0] = tn_new_array(self, refs_type, 20000);
        for (size_t i = 0; i < 20000; i++)
            tn_store(self, &((void **)roots[0])[i], tn_new(self, noted));
        if (old) tn_collect(self);
        STORE(traced_by_helpers, 0);
        collect(self);
        if (LOAD(traced_by_helpers) > 1000) return;
    }
    fail_msg("the helpers stole no work");
}

TEST(helpers_steal_work_in_a_scavenge) { assert_helpers_take_part(tn_collect_young, false); }
TEST(helpers_steal_work_in_a_full_collection) { assert_helpers_take_part(tn_collect, true); }

TEST(an_object_that_many_workers_reach_is_copied_once) {
    OPEN_HEAP(PRECISE | STEADY, .gc_threads = 3, .eager = true, .eden_size = 16 * MIB,
              .gear = TN_GEAR_COPY);
    enum { ROWS = 64, COLUMNS = 500 };
    for (int round = 0; round < 30; round++) {
        roots[0] = tn_new_array(self, refs_type, ROWS);
        for (size_t row = 0; row < ROWS; row++)
            tn_store(self, &((void **)roots[0])[row], tn_new_array(self, refs_type, COLUMNS));
        for (size_t column = 0; column < COLUMNS; column++) {
            void *shared = tn_new_array(self, bytes_type, 4000);
            for (size_t row = 0; row < ROWS; row++)
                tn_store(self, &((void ***)roots[0])[row][column], shared);
        }
        tn_collect_young(self);
        void ***rows = roots[0];
        for (size_t row = 1; row < ROWS; row++)
            assert_memory_equal(rows[row], rows[0], COLUMNS * sizeof(void *));
    }
    assert_true(stats().parallel_pauses >= 25);
}

static void *await_first_cell(void *object) {
    cell_ref cell = cell_around(&heap->space.pool.map, object);
    return await_claim(&heap->scavenger.workers[0], cell.block, cell.index);
}

/* The test plays a worker that has claimed an object, and is slow to copy it. */
TEST(a_worker_that_loses_a_claim_waits_for_the_new_address) {
    OPEN_HEAP(PRECISE | STEADY, .gc_threads = 1);
    Node *object = new_node(1), *copy = new_node(1);
    STORE(heap->scavenger.workers[1].claiming, (char *)object);
    pthread_t loser = start_thread(await_first_cell, object);
    usleep(20000);
    object->left = copy;
    STORE(heap->scavenger.workers[1].claiming, NULL);
    assert_ptr_equal(join_thread(loser), copy);
}

TEST(a_parallel_compaction_packs_the_heap) {
    OPEN_HEAP(PRECISE | STEADY, .gc_threads = 3, .eager = true, .gear = TN_GEAR_UNTRACED);
    build_wide_heap();
    build_wide_heap();
    tn_compact(self);
    check_wide_heap();
    assert_true(stats().compacted_bytes > MIB);
    assert_in_range(heap->space.pool.used, 0, WIDTH * LENGTH * sizeof(Node) / 100 * 107);
}

TEST(helpers_mark_and_sweep_while_the_program_does_nothing) {
    OPEN_HEAP(PRECISE | STEADY, .gc_threads = 1, .max_heap = 256 * MIB);
    build_wide_heap();
    build_wide_heap();
    tn_collect(self);
    for (bool sweeping = true; sweeping; usleep(1000)) {
        heap_lock(heap);
        sweeping = heap->sweeper.unfinished;
        heap_unlock(heap);
    }

    uint64_t assisted = stats().phase_ns[TN_PHASE_ASSIST];
    pause_run(mutator_of(self), (pause_request){.kind = COLLECT_MARKING, .cause = CAUSE_REQUEST});
    while (!LOAD(heap->marker.ran_dry)) usleep(1000);
    assert_true(LOAD(heap->marker.work) >= WIDTH * LENGTH);
    assert_true(stats().phase_ns[TN_PHASE_BACKGROUND] > 0 &&
                stats().phase_ns[TN_PHASE_ASSIST] == assisted);
    check_wide_heap();
}

static bool doing_chore;

/* Plays a helper that is slow to leave. Gives whether the pause began without it. */
static void *linger_over_a_chore(void *unused) {
    (void)unused;
    assert_true(gate_enter(&heap->crew.chores));
    STORE(doing_chore, true);
    while (!gate_is_closed(&heap->crew.chores) && !LOAD(heap->pauses)) sched_yield();
    usleep(50000);
    bool began = LOAD(heap->pauses);
    gate_leave(&heap->crew.chores);
    return began ? heap : NULL;
}

TEST(a_pause_waits_for_a_helper_to_leave_its_chore) {
    OPEN_HEAP(PRECISE | STEADY, .gc_threads = TN_NONE);
    pthread_t lingerer = start_thread(linger_over_a_chore, NULL);
    while (!LOAD(doing_chore)) sched_yield();
    tn_collect_young(self);
    assert_null(join_thread(lingerer));
}

#ifdef CAN_SINGLE_STEP
static block contested;
static long steps, rival_step;
static int winners;

static void claim_contested(void) { FETCH_ADD(winners, set_reached(&contested, 0, true)); }

static void let_rival_claim(const char *next) {
    (void)next;
    if (steps++ == rival_step) claim_contested();
}

TEST(one_worker_wins_a_claim_wherever_another_comes_between_its_instructions) {
    for (rival_step = 0; rival_step == 0 || rival_step < steps; rival_step++) {
        contested.mark[0] = 0;
        steps = winners = 0;
        single_step(claim_contested, let_rival_claim);
        assert_int_equal(winners, 1);
    }
}
#endif
