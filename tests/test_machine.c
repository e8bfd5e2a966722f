/* What depends on the CPU, the size of a page, or libc. .ci/ports runs these on each platform. */
#include "runtime_support.h"
#include "script.h"

#include <unistd.h>

/* ---- Stacks ---- */

/* Calls `at_bottom` from under this many bytes of stack, in steps that cannot miss a guard page. */
static NOINLINE void descend(size_t bytes,
                             void (*at_bottom)(void)) { /* NOLINT(misc-no-recursion) */
    char frame[2 * KIB] = {0};
    tn_keep_alive(frame);
    if (bytes > sizeof frame) {
        descend(bytes - sizeof frame, at_bottom);
    } else {
        at_bottom();
    }
    tn_keep_alive(frame);
}

static void keep_a_local(void) {
    Node *node = new_node(7);
    shake();
    assert_int_equal(node->value, 7);
}

TEST(the_first_stack_may_grow_after_its_thread_attaches) {
    OPEN_HEAP(SCANNED, 0);
    descend(2 * MIB, keep_a_local);
}

static uint32_t stage;

static void advance(void) { advance_stage(&stage); }

static void finalize_deeply(tn_thread *thread, void *object, void *data) {
    (void)thread, (void)object, (void)data;
    descend(MIB, advance);
}

TEST(a_callback_has_a_megabyte_of_stack_on_a_thread_of_the_library) {
    OPEN_HEAP(PRECISE, 0);
    stage = 0;
    assert_true(tn_set_finalizer(self, new_node(0), finalize_deeply, NULL));
    tn_collect(self);
    await_stage(&stage, 1);
}

/* ---- Registers. Compilers park addresses in the floating-point ones when the others run out. ----
 */

#ifdef __aarch64__
#define HOLD_AS_FLOAT(number) __asm__ volatile("" : "+w"(number))
#define PRESERVED_REGISTER "x28"
#else
#define HOLD_AS_FLOAT(number) __asm__ volatile("" : "+x"(number))
#define PRESERVED_REGISTER "r15"
#endif

typedef union disguise {
    Node *node;
    double number;
} disguise;

static NOINLINE double new_disguised_node(void) {
    double number = (disguise){new_node(7)}.number;
    churn(KIB); /* so that no integer register has it */
    return number;
}

static bool has_collected(void) { return __atomic_load_n(&stage, __ATOMIC_ACQUIRE) == 2; }

static void wait_for_collection(void) {
    while (!has_collected()) sched_yield();
}

static enum { POLLING, BLOCKING, SPINNING } manner;

static NOINLINE void hold_through_a_collection(void) {
    double number = new_disguised_node();
    scrub_stack();
    HOLD_AS_FLOAT(number);
    advance();
    if (manner == BLOCKING) TN_BLOCKING(self, wait_for_collection());
    while (!has_collected()) {
        if (manner == POLLING) tn_poll(self);
        HOLD_AS_FLOAT(number);
    }
    HOLD_AS_FLOAT(number);
    assert_int_equal((disguise){.number = number}.node->value, 7);
}

/* The odd thread's stack is scanned. */
static void collect_or_hold(unsigned index) {
    if (index) {
        hold_through_a_collection();
        return;
    }
    await_stage(&stage, 1);
    shake();
    advance();
}

TEST(a_floating_point_register_keeps_its_object_however_the_thread_stops) {
    for (manner = POLLING; manner <= (SANITIZED ? BLOCKING : SPINNING); manner++) {
        OPEN_HEAP(PRECISE | STEADY, .preempt_signal = manner == SPINNING ? 0 : TN_NONE);
        stage = 0;
        run_threads(2, collect_or_hold);
        assert_int_equal(stats().preemptions > 0, manner == SPINNING);
    }
}

TEST(a_saved_state_has_the_registers_that_a_call_preserves) {
    OPEN_HEAP(SCANNED | STEADY, 0);
    tn_state state;
    tn_thread *thread = self;
    Node *made = new_node(7);
    register Node *node __asm__(PRESERVED_REGISTER) = made;
    __asm__ volatile("" : "+r"(node));
    tn_save_state(thread, &state);
    __asm__ volatile("" : "+r"(node));
    Node *kept = node;
    assert_non_null(memmem(state.registers, sizeof state.registers, &kept, WORD));
}

/* ---- Memory ---- */

TEST(an_ambiguous_word_is_unboxed_wherever_the_heap_lies) {
    static const uintptr_t bases[] = {0x7f80000000, 0x7fff80000000, 0xffff80000000};
    static const uintptr_t boxes[] = {0, 0xfff9000000000000, 0x7ffc000000000000};
    OPEN_HEAP(PRECISE, 0);
    block_map map = heap->space.pool.map;
    for (size_t i = 0; i < COUNT_OF(bases) * COUNT_OF(boxes); i++) {
        map.base = (char *)bases[i / COUNT_OF(boxes)];
        uintptr_t address = (uintptr_t)map.base + 64;
        assert_ptr_equal(map_unbox(&map, address | boxes[i % COUNT_OF(boxes)]), address);
    }
}

TEST(discarding_zeroes_just_its_range_whatever_the_size_of_a_page) {
    enum { BYTES = 256 << 10 };
    char *start = os_reserve(BYTES, OS_PAGE);
    for (size_t from = 8, to = BYTES - OS_PAGE; from < to; from += 20 * KIB, to -= 20 * KIB) {
        memset(start, 1, BYTES);
        os_discard(start + from, to - from);
        size_t right = 0;
        for (size_t i = 0; i < BYTES; i++) right += start[i] == (i < from || i >= to);
        assert_int_equal(right, BYTES);
    }
    os_release(start, BYTES);
}

/* Each of these arrays starts a block, and ends early in a page, which is committed whole. */
TEST(the_limit_counts_the_pages_of_this_system) {
    enum { BYTES = 8200, LIMIT = 16 << 20 };
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .max_heap = LIMIT);
    size_t count = 0;
    begin_capture();
    for (void *array; (array = tn_new_array(self, bytes_type, BYTES)); count++)
        assert_non_null(tn_global_new(self, array));
    end_capture();
    size_t page = min_size((size_t)sysconf(_SC_PAGESIZE), BLOCK_SIZE);
    assert_in_range(count * round_up(BYTES, page), LIMIT / 4 * 3, LIMIT);
}

/* ---- Speed ---- */

TEST(a_cycle_compacts_on_a_machine_that_is_far_slower_than_it_expects) {
    enum { COUNT = 20000 };
    open_scripted((tn_options){0});
    build_list(&roots[0], COUNT);
    tn_collect(self);
    for (Node *node = roots[0]; node && node->left; node = node->left)
        tn_store(self, &node->left, node->left->left);
    tn_collect(self);
    heap->options.eager = true;
    start_cycle();
    heap->options.eager = false;
    heap->history.ns_per_moved = 0;
    uint64_t before = stats().compactions;
    close_cycle();
    assert_int_equal(stats().compactions, before + 1);
}
