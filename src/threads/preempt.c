#include "threads/preempt.h"

#include "threads/safepoint.h"

/* Read by the signal handler, so it must be reached without a call into the dynamic linker. */
static OS_THREAD_LOCAL struct {
    unsigned depth;
    bool pending;
    uint32_t leashed_for; /* a fork's number, or zero */
} deferral;

static uint32_t fork_under_way;

uint32_t leashes_begin(void) {
    static uint32_t forks;
    forks = forks % UINT32_MAX + 1;
    STORE(fork_under_way, forks);
    return forks;
}

void leashes_end(void) {
    STORE(fork_under_way, 0);
    os_wake(&fork_under_way);
}

NOINLINE void leash_hold(void) {
    uint32_t awaited = TN_LOAD_(deferral.leashed_for);
    while (awaited && LOAD(fork_under_way) == awaited) {
        os_wait(&fork_under_way, awaited, OS_PATIENCE);
        os_call_for_rescue();
    }
    /* The signal may have leashed it anew meanwhile. */
    __atomic_compare_exchange_n(&deferral.leashed_for, &awaited, 0, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

static void take_leash(uint32_t fork_number) {
    TN_SET_(deferral.leashed_for, fork_number);
    for (mutator *each = mutators_of_this_thread(); each; each = each->sibling) {
        TN_SET_(each->visible.interrupted, true);
        STORE(each->leashed_for, fork_number);
        os_wake(&each->visible.status);
    }
}

void preemption_defer(void) {
    TN_SET_(deferral.depth, deferral.depth + 1);
    TN_IN_ORDER_();
    if (UNLIKELY(TN_LOAD_(deferral.leashed_for))) leash_hold();
}

void preemption_allow(void) {
    TN_IN_ORDER_();
    TN_SET_(deferral.depth, deferral.depth - 1);
    TN_IN_ORDER_();
    if (UNLIKELY(TN_LOAD_(deferral.pending))) preempt_this_thread();
}

bool preemption_is_deferred(void) { return TN_LOAD_(deferral.depth); }

const unsigned *preemption_deferrals(void) { return &deferral.depth; }

void preemption_block(void) {
    TN_SET_(deferral.depth, 1);
    TN_IN_ORDER_();
}

bool preemption_lift(void) {
    TN_IN_ORDER_();
    TN_SET_(deferral.depth, 0);
    TN_IN_ORDER_();
    return TN_LOAD_(deferral.pending);
}

void preemption_unblock(void) {
    if (UNLIKELY(preemption_lift())) preempt_this_thread();
}

/* An update is asked to stop when it ends. On a stack that is not registered, the collector would
 * not know what to scan. */
static bool can_be_preempted(const char *stack_pointer) {
    for (mutator *each = mutators_of_this_thread(); each; each = each->sibling) {
        if (each->visible.updating) TN_SET_(each->visible.interrupted, true);
        if (each->visible.updating || TN_LOAD_(each->polling) || stack_pointer < each->stack.low ||
            stack_pointer > each->stack.high)
            return false;
    }
    return true;
}

void preempt_this_thread(void) {
    TN_SET_(deferral.pending, deferral.depth != 0);
    if (deferral.depth || !pause_is_waiting() || !can_be_preempted(__builtin_frame_address(0)))
        return;
    uint32_t fork_number = LOAD(fork_under_way);
    if (fork_number) {
        take_leash(fork_number);
        return;
    }
    /* While the thread counts as stopped, none of the program's handlers may run on it. */
    os_signal_mask signals;
    os_block_signals(&signals);
    preemption_defer();
    for (mutator *each = mutators_of_this_thread(); each; each = each->sibling) {
        if (!each->safe_frame) STORE(each->preempted, true);
    }
    run_stopped(NULL, NULL);
    for (mutator *each = mutators_of_this_thread(); each; each = each->sibling) {
        if (!each->safe_frame) STORE(each->preempted, false);
    }
    /* A signal that came just now is lost, and the collector will send another. */
    TN_SET_(deferral.pending, false);
    preemption_allow();
    os_restore_signals(&signals);
}

void preemption_give_way(void) {
    if (can_be_preempted(__builtin_frame_address(0))) {
        preempt_this_thread();
    } else if (!preemption_is_deferred()) {
        safepoint_poll();
    }
}

void preempt_on_signal(void *context) {
    preempt_this_thread();
    if (preemption_is_deferred()) return; /* the list may be changing */
    for (const mutator *each = mutators_of_this_thread(); each; each = each->sibling)
        os_resume_call(context, each->world->preempt_signal, &each->asleep_in);
}
