/* The memory orders of the safepoint handshake, and of `signalling`.
 *
 * A thread uses the heap, and polls or blocks in a safe region, while a collector makes two pauses.
 * Checked: each sees all that the other did to the heap; no signal cuts a blocking call short; and nobody
 * sleeps for ever. */
mtype = {
    WEAK_STOP,            /* src/threads/safepoint.c: FETCH_OR(self->visible.status, STATUS_STOPPED) & STATUS_REQUESTED */
    UNORDERED_STOP,
    WEAK_HAS_STOPPED,     /* src/threads/safepoint.c: return LOAD(each->visible.status) & STATUS_STOPPED; */
    WEAK_LET_GO,          /* src/threads/safepoint.c: FETCH_AND(each->visible.status, ~(uint32_t)STATUS_REQUESTED); */
    WEAK_TRY_TO_RUN,      /* src/threads/safepoint.c: __ATOMIC_ACQ_REL, __ATOMIC_RELAXED) */
    UNORDERED_SIGNALLING, /* src/threads/safepoint.c: EXCHANGE(each->signalling, true); */
    UNORDERED_LAST_LOOK,  /* src/threads/safepoint.c: __atomic_load_n(&each->visible.status, __ATOMIC_SEQ_CST) */
    UNORDERED_WAIT,       /* src/threads/safepoint.c: __atomic_load_n(&self->signalling, __ATOMIC_SEQ_CST) */
};
#define STATUS 0
#define SIGNALLING 1
#define HEAP 2
#define PLACES 3
#define VALUES 8
#define THREADS 3
#include "memory.inc"

#define STOPPED 1
#define REQUESTED 2

bool in_blocking_call;

inline set_stopped() {
    update(seen, STATUS, seen | STOPPED, UNLESS(WEAK_STOP, SEQ_CST_UNLESS(UNORDERED_STOP)));
    if :: seen & REQUESTED -> futex_wake(STATUS) :: else fi
}

/* The compare-and-exchange must acquire too: a whole pause may come between it and the load. */
inline run_again() {
    do
    :: load(seen, STATUS, ACQUIRE);
       seen = seen & ~REQUESTED;
       compare_exchange(running, STATUS, seen, seen & ~STOPPED, UNLESS(WEAK_TRY_TO_RUN, ACQ_REL), RELAXED);
       if :: running -> break :: !running && (seen & REQUESTED) -> futex_wait(STATUS, seen) :: else fi
    od;
    skip
}

proctype thread() {
    byte seen;
    bool running;
    hold(HEAP);
    set_stopped();
    if
    :: skip /* that was a poll */
    :: if :: seen & REQUESTED -> load_until(seen, SIGNALLING, SEQ_CST_UNLESS(UNORDERED_WAIT), !seen) :: else fi;
       in_blocking_call = true;
       in_blocking_call = false
    fi;
    run_again();
    hold(HEAP);
    set_stopped() /* it leaves */
}

inline interrupt() {
    update(seen, SIGNALLING, true, SEQ_CST_UNLESS(UNORDERED_SIGNALLING));
    load(seen, STATUS, SEQ_CST_UNLESS(UNORDERED_LAST_LOOK));
    assert((seen & STOPPED) || !in_blocking_call);
    store(SIGNALLING, false, RELEASE)
}

proctype collector() {
    byte seen, pauses;
    for (pauses : 1 .. 2) {
        update(seen, STATUS, seen | REQUESTED, SEQ_CST);
        if :: !(seen & STOPPED) -> interrupt() :: skip fi;
        do
        :: load(seen, STATUS, UNLESS(WEAK_HAS_STOPPED, ACQUIRE));
           if :: seen & STOPPED -> break :: else -> futex_wait(STATUS, seen) fi
        od;
        skip;
        hold(HEAP);
        update(seen, STATUS, seen & ~REQUESTED, UNLESS(WEAK_LET_GO, SEQ_CST));
        futex_wake(STATUS)
    }
}

init { atomic { choose_fault(); run thread(); run collector() } }
