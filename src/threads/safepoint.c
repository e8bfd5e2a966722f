#include "threads/safepoint.h"

/* Follows a call that must not become a jump, which would pop the registers saved before it. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static void set_stopped(mutator *self) {
    uint32_t *status = &self->visible.status;
    if (__atomic_fetch_or(status, STATUS_STOPPED, __ATOMIC_ACQ_REL) & STATUS_REQUESTED)
        os_wake(status);
}

static bool try_to_run(mutator *self) {
    uint32_t *status = &self->visible.status;
    uint32_t expected = LOAD(*status) & ~(uint32_t)STATUS_REQUESTED;
    return __atomic_compare_exchange_n(status, &expected, expected & ~(uint32_t)STATUS_STOPPED,
                                       false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

static void wait_for_status(mutator *watched, uint32_t bit, uint32_t value) {
    uint32_t *status = &watched->visible.status, seen;
    while (((seen = __atomic_load_n(status, __ATOMIC_ACQUIRE)) & bit) != value)
        os_wait(status, seen);
}

static void note_stack_pointer(mutator *self, char *stack_pointer) {
    if (!self->precise && (stack_pointer < self->stack.low || stack_pointer > self->stack.high)) {
        FATAL("a thread reached a safepoint on a stack that is not its own, such as a fiber's; "
              "only a precise thread may do that");
    }
    self->stack_pointer = stack_pointer;
}

/* All or none: a thread that ran in one heap while it waited for another could close a cycle. */
static void unpark_all(void) {
    mutator *first = mutators_of_this_thread();
    for (;;) {
        mutator *blocked = first;
        while (blocked && (!blocked->parked || try_to_run(blocked))) blocked = blocked->sibling;
        if (!blocked) break;
        for (mutator *each = first; each != blocked; each = each->sibling) {
            if (each->parked) set_stopped(each);
        }
        wait_for_status(blocked, STATUS_REQUESTED, 0);
    }
    for (mutator *each = first; each; each = each->sibling) each->parked = false;
}

static NOINLINE void run_below_registers(void (*action)(void *), void *argument) {
    for (mutator *each = mutators_of_this_thread(); each; each = each->sibling) {
        if (each->parked) FATAL("a trace or root callback called the collector");
        if (each->safe_frame) continue;
        note_stack_pointer(each, __builtin_frame_address(0));
        each->parked = true;
        set_stopped(each);
    }
    if (action) action(argument);
    unpark_all();
}

NOINLINE void run_stopped(void (*action)(void *), void *argument) {
    __builtin_unwind_init(); /* pushes every register that a callee must preserve */
    run_below_registers(action, argument);
    KEEP_FRAME();
}

void safepoint_poll(void) {
    for (const mutator *each = mutators_of_this_thread(); each; each = each->sibling) {
        if ((LOAD(each->visible.status) & (STATUS_REQUESTED | STATUS_STOPPED)) ==
            STATUS_REQUESTED) {
            run_stopped(NULL, NULL);
            return;
        }
    }
}

static void save_word(mutator *self, uintptr_t word) {
    if (self->saved_count == self->saved_capacity) {
        size_t capacity = max_size(2 * self->saved_capacity, 64);
        uintptr_t *grown = realloc(self->saved, capacity * sizeof *grown);
        if (!grown) FATAL("no memory to enter a safe region");
        ledger_charge(&mutator_space(self)->pool.ledger, (capacity - self->saved_capacity) * WORD);
        self->saved = grown;
        self->saved_capacity = capacity;
    }
    self->saved[self->saved_count++] = word;
}

/* The function that enters a safe region goes on running, and may move a reference between its
 * frame and a register at any time. So both are copied now. Older frames stand still. */
static NOINLINE UNSANITIZED void save_frame(mutator *self, const char *frame) {
    const block_map *map = &mutator_space(self)->pool.map;
    const volatile tn_word *slot = __builtin_frame_address(0);
    for (; slot < (const tn_word *)frame; slot++) {
        uintptr_t word = *slot;
        if (word - (uintptr_t)map->base <= map->span) save_word(self, word);
    }
}

NOINLINE void safe_region_enter(mutator *self, char *frame) {
    __builtin_unwind_init();
    mutator_expect_running(self, "entering a safe region");
    note_stack_pointer(self, frame);
    if (!self->precise) save_frame(self, frame);
    self->safe_frame = frame;
    set_stopped(self);
}

static void wait_for_pause(void *self) { wait_for_status(self, STATUS_REQUESTED, 0); }

void safe_region_leave(mutator *self, const char *frame) {
    if (!self->safe_frame) FATAL("leaving a safe region that was never entered");
    if (frame != self->safe_frame && !self->precise) {
        FATAL("a safe region was entered in one function and left in another");
    }
    while (!try_to_run(self)) run_stopped(wait_for_pause, self);
    self->safe_frame = NULL;
    self->saved_count = 0;
}

void world_stop(world *threads) {
    for (mutator *each = threads->mutators; each; each = each->next) {
        __atomic_fetch_or(&each->visible.status, STATUS_REQUESTED, __ATOMIC_ACQ_REL);
    }
    for (mutator *each = threads->mutators; each; each = each->next) {
        wait_for_status(each, STATUS_STOPPED, STATUS_STOPPED);
    }
}

void world_resume(world *threads) {
    for (mutator *each = threads->mutators; each; each = each->next) {
        __atomic_fetch_and(&each->visible.status, ~(uint32_t)STATUS_REQUESTED, __ATOMIC_ACQ_REL);
        os_wake(&each->visible.status);
    }
}
