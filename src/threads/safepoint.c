#include "threads/safepoint.h"

#include "threads/preempt.h"

/* Follows a call that must not become a jump, which would pop the registers saved before it. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

/* Returns whether a collector was waiting for that. */
static bool set_stopped(mutator *self) {
    mutator_bar_stores(self, true);
    show_release(&self->visible.status);
    bool awaited = FETCH_OR(self->visible.status, STATUS_STOPPED) & STATUS_REQUESTED;
    if (awaited) os_wake(&self->visible.status);
    return awaited;
}

static bool try_to_run(mutator *self) {
    uint32_t *status = &self->visible.status;
    uint32_t expected = LOAD(*status) & ~(uint32_t)STATUS_REQUESTED;
    if (!__atomic_compare_exchange_n(status, &expected, expected & ~(uint32_t)STATUS_STOPPED, false,
                                     __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
        return false;
    show_acquire(status);
    mutator_bar_stores(self, false);
    return true;
}

static void wait_for_resume(void *waiting) {
    mutator *self = waiting;
    uint32_t *status = &self->visible.status, seen;
    while ((seen = LOAD(*status)) & STATUS_REQUESTED) {
        bool forking = LOAD(self->world->forking);
        os_wait(status, seen, forking ? OS_PATIENCE : 0);
        if (forking) os_call_for_rescue();
    }
}

static void note_stack_pointer(mutator *self, char *stack_pointer) {
    if (!self->precise && (stack_pointer < self->stack.low || stack_pointer > self->stack.high)) {
        FATAL("a thread reached a safepoint on a stack that is not its own, such as a fiber's; "
              "register it with tn_fiber_new, and switch with TN_SWITCH");
    }
    self->stack_pointer = stack_pointer;
    self->saved.fake_stack = checker_fake_stack();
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
        wait_for_resume(blocked);
    }
    for (mutator *each = first; each; each = each->sibling) {
        if (each->parked) FETCH_SUB(each->world->parked, 1);
        each->parked = false;
    }
}

static NOINLINE void run_below_registers(void (*action)(void *), void *argument) {
    for (mutator *each = mutators_of_this_thread(); each; each = each->sibling) {
        if (each->parked) FATAL("a trace, root or collection callback called the collector");
        if (each->safe_frame) continue;
        if (each->visible.updating) FATAL("a safepoint between tn_begin_update and tn_end_update");
        note_stack_pointer(each, __builtin_frame_address(0));
        each->parked = true;
        FETCH_ADD(each->world->parked, 1);
        set_stopped(each);
    }
    if (action) action(argument);
    unpark_all();
}

NOINLINE void run_stopped(void (*action)(void *), void *argument) {
    __builtin_unwind_init(); /* pushes every register that a callee must preserve */
    preemption_defer();
    run_below_registers(action, argument);
    preemption_allow();
    KEEP_FRAME();
}

bool pause_is_waiting(void) {
    for (const mutator *each = mutators_of_this_thread(); each; each = each->sibling) {
        if ((LOAD(each->visible.status) & (STATUS_REQUESTED | STATUS_STOPPED)) == STATUS_REQUESTED)
            return true;
    }
    return false;
}

void safepoint_poll(void) {
    if (pause_is_waiting()) run_stopped(NULL, NULL);
}

/* One that was sent just before the thread stopped would cut its sleep short. Any system call
 * delivers it. */
static void let_signal_arrive(mutator *self) {
    for (unsigned turns = 0; __atomic_load_n(&self->signalling, __ATOMIC_SEQ_CST);)
        os_back_off(&turns);
    os_wake(&self->visible.status);
}

NOINLINE void safe_region_enter(mutator *self, char *frame) {
    __builtin_unwind_init();
    if (self->visible.updating) FATAL("a safe region between tn_begin_update and tn_end_update");
    preemption_defer();
    note_stack_pointer(self, frame);
    if (!self->precise)
        saved_capture(&self->saved, mutator_space(self), end_of_frame(self->stack, frame));
    if (!self->precise && self->saved.fake_stack)
        saved_capture_fake(&self->saved, mutator_space(self), end_of_frame(self->stack, frame));
    self->safe_frame = frame;
    if (set_stopped(self)) let_signal_arrive(self);
    preemption_allow();
}

void safe_region_leave(mutator *self, const char *frame) {
    mutator_expect_own(self, "leaving a safe region");
    if (!self->safe_frame) FATAL("leaving a safe region that was never entered");
    if (frame != self->safe_frame && !self->precise) {
        FATAL("a safe region was entered in one function and left in another");
    }
    preemption_defer();
    if (!try_to_run(self)) {
        FETCH_ADD(self->world->parked, 1);
        while (!try_to_run(self)) run_stopped(wait_for_resume, self);
        FETCH_SUB(self->world->parked, 1);
    }
    self->safe_frame = NULL;
    self->saved.count = 0;
    preemption_allow();
}

void world_let_others_run(const world *threads, uint64_t deadline) {
    for (unsigned turns = 0; LOAD(threads->parked) && os_nanoseconds() < deadline;
         os_back_off(&turns))
        safepoint_poll();
}

static bool has_stopped(const mutator *each) { return LOAD(each->visible.status) & STATUS_STOPPED; }

/* A fork needs a thread at a safepoint, or on the leash. */
static bool is_out_of_the_way(const mutator *each) {
    uint32_t forking = each->world->forking;
    if (!forking) return has_stopped(each);
    return LOAD(each->leashed_for) == forking || (has_stopped(each) && !LOAD(each->preempted));
}

static void interrupt(const world *threads, mutator *each) {
    if (!threads->preempt_signal || is_out_of_the_way(each) || TN_LOAD_(each->polling)) return;
    (void)EXCHANGE(each->signalling, true);
    if (!(__atomic_load_n(&each->visible.status, __ATOMIC_SEQ_CST) & STATUS_STOPPED))
        os_interrupt(each->thread_id, threads->preempt_signal, preempt_on_signal);
    STORE(each->signalling, false);
}

/* Returns false if the deadline comes first. Most threads stop in microseconds, so it spins first.
 */
static bool wait_for_stop(mutator *each, uint64_t deadline) {
    for (unsigned turns = 0; turns < 200 && !is_out_of_the_way(each);) os_back_off(&turns);
    for (uint32_t seen; seen = LOAD(each->visible.status), !is_out_of_the_way(each);) {
        uint64_t now = os_nanoseconds();
        if (now >= deadline) return false;
        os_wait(&each->visible.status, seen, deadline - now);
    }
    return true;
}

static void request_stop(const world *threads, mutator *each) {
    FETCH_OR(each->visible.status, STATUS_REQUESTED);
    if (each->was_preempted || threads->space->bare) interrupt(threads, each);
}

static void let_go(mutator *each) {
    if (each->suspended) return;
    show_release(&each->visible.status);
    FETCH_AND(each->visible.status, ~(uint32_t)STATUS_REQUESTED);
    os_wake(&each->visible.status);
}

/* A preempted thread may hold a lock, malloc's say, that a late one is waiting for where it cannot
 * be stopped. So the preempted ones run on until the late one has stopped, or for a while. */
static void let_preempted_run(const world *threads, mutator *late, uint64_t deadline) {
    for (mutator *each = threads->mutators; each; each = each->next) {
        if (has_stopped(each) && LOAD(each->preempted)) let_go(each);
    }
    wait_for_stop(late, deadline);
    for (mutator *each = threads->mutators; each; each = each->next) {
        if (!(LOAD(each->visible.status) & STATUS_REQUESTED)) request_stop(threads, each);
    }
}

static mutator *first_running(mutator *from) {
    while (from && is_out_of_the_way(from)) from = from->next;
    return from;
}

void world_clear_the_way(world *threads) {
    /* Time alone would accuse a thread that a debugger had held. */
    enum { SIGNALS_BEFORE_BACKING_OFF = 4, SIGNALS_BEFORE_NAMING = 20 };
    for (mutator *each = threads->mutators; each; each = each->next) request_stop(threads, each);
    uint64_t started = os_nanoseconds(), deadline = started + threads->patience;
    unsigned rounds = 0;
    bool named = false;
    threads->slowest_thread = 0;
    for (mutator *late = threads->mutators; (late = first_running(late));) {
        threads->slowest_thread = late->thread_id;
        if (wait_for_stop(late, deadline)) continue;
        uint64_t waited = os_nanoseconds() - started,
                 patience = max_size(threads->patience, waited / 4);
        if (!named && waited > TN_MILLISECONDS(5000) && rounds >= SIGNALS_BEFORE_NAMING) {
            named = true;
            report("a %s has waited 5 s for thread %d, which neither polls nor takes the signal",
                   threads->forking ? "fork" : "collection", late->thread_id);
        }
        if (++rounds % SIGNALS_BEFORE_BACKING_OFF == 0) {
            let_preempted_run(threads, late, os_nanoseconds() + patience);
            late = threads->mutators;
        }
        for (mutator *each = late; each; each = each->next) interrupt(threads, each);
        deadline = os_nanoseconds() + patience;
    }
    for (mutator *each = threads->mutators; each; each = each->next)
        show_acquire(&each->visible.status);
}

unsigned world_stop(world *threads) {
    world_clear_the_way(threads);
    unsigned preempted = 0;
    for (mutator *each = threads->mutators; each; each = each->next)
        preempted += each->was_preempted = each->preempted;
    return preempted;
}

void world_resume(world *threads) {
    for (mutator *each = threads->mutators; each; each = each->next) let_go(each);
}

bool world_can_stop_unnoticed(world *threads) {
    for (mutator *each = threads->mutators; each; each = each->next) {
        if (has_stopped(each)) continue;
        if (!threads->preempt_signal || TN_LOAD_(each->polling) ||
            TN_LOAD_(each->visible.updating) ||
            !os_sleeps_lightly(each->thread_id, threads->preempt_signal, each->own_stack,
                               &each->asleep_in))
            return false;
        each->was_preempted = true; /* so the signal comes before it can have moved on */
    }
    return true;
}

void world_stop_others(mutator *self) {
    FETCH_OR(self->visible.status, STATUS_STOPPED);
    world_stop(self->world);
    FETCH_AND(self->visible.status, ~(uint32_t)(STATUS_STOPPED | STATUS_REQUESTED));
}

void mutator_set_suspended(mutator *other, bool suspended) {
    other->suspended = suspended;
    if (!suspended) {
        let_go(other);
        return;
    }
    FETCH_OR(other->visible.status, STATUS_REQUESTED);
    if (other == mutator_current(other->world)) return;
    do {
        interrupt(other->world, other);
    } while (!wait_for_stop(other, os_nanoseconds() + other->world->patience));
}
