/* The memory orders of the crew's sleep and wake.
 *
 * A thread calls a helper twice, the second time to dismiss it, and makes the system call only if the
 * helper may be asleep. Checked: the helper does not sleep through its dismissal. News of a job or a
 * chore travels in the same way. */
mtype = {
    WEAK_CALL,        /* src/threads/crew.c: FETCH_ADD(self->calls, 1); */
    WEAK_SEEN,        /* src/threads/crew.c: seen = LOAD(self->calls), !LOAD(self->dismissed); */
    UNORDERED_ASLEEP, /* src/threads/crew.c: __atomic_load_n(&self->asleep, __ATOMIC_SEQ_CST) */
};
/* src/threads/crew.c: FETCH_ADD(self->asleep, 1); */
#define CALLS 0
#define ASLEEP 1
#define DISMISSED 2
#define PLACES 3
#define VALUES 9
#define THREADS 3
#include "memory.inc"

inline call_helpers() {
    update(seen, CALLS, seen + 1, UNLESS(WEAK_CALL, SEQ_CST));
    load(seen, ASLEEP, SEQ_CST_UNLESS(UNORDERED_ASLEEP));
    if :: seen -> futex_wake(CALLS) :: else fi
}

proctype caller() {
    byte seen;
    call_helpers();
    store(DISMISSED, true, RELEASE);
    call_helpers()
}

proctype helper() {
    byte seen, other;
    do
    :: load(seen, CALLS, UNLESS(WEAK_SEEN, ACQUIRE));
       load(other, DISMISSED, ACQUIRE);
       if :: other -> break :: else fi;
       update(other, ASLEEP, other + 1, SEQ_CST);
       futex_wait(CALLS, seen);
       update(other, ASLEEP, other - 1, SEQ_CST)
    od
}

init { atomic { choose_fault(); run caller(); run helper() } }
