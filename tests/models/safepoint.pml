/* The safepoint handshake of src/threads/safepoint.c, with the futex calls spelled out.
 *
 * Two threads touch the heap, poll, block in safe regions and ask for pauses, in any order. A signal may
 * stop one between any two steps, unless it is in the library. Checked: nobody touches the heap during a
 * pause, and nobody sleeps for ever. Memory is sequentially consistent here; handshake.pml has the orders. */
mtype = {
    NO_WAKE_ON_STOP,
    NO_WAKE_ON_RESUME,
    RESUME_WITHOUT_CAS,
    NO_DEFERRAL,
};
#include "fault.inc"

#define THREADS 2
#define STOPPED 1
#define REQUESTED 2

byte status[THREADS];
bool thread_asleep[THREADS], collector_asleep[THREADS], signalled[THREADS];
bool world_locked, pausing;
byte half_done; /* threads in the middle of a change to the heap's own state */

/* A futex sleeps only if the word is as it was seen. */
inline futex_wait(i, asleep) {
    atomic { asleep = (status[i] == seen) };
    !asleep
}

inline futex_wake(i) { atomic { thread_asleep[i] = false; collector_asleep[i] = false } }

inline set_stopped() {
    atomic { seen = status[me]; status[me] = seen | STOPPED };
    if :: (seen & REQUESTED) && fault != NO_WAKE_ON_STOP -> futex_wake(me) :: else fi
}

inline run_again() {
    do
    :: fault == RESUME_WITHOUT_CAS && !(status[me] & REQUESTED) -> status[me] = status[me] & ~STOPPED; break
    :: atomic { status[me] == STOPPED -> status[me] = 0 }; break
    :: atomic { status[me] & REQUESTED -> seen = status[me] }; futex_wait(me, thread_asleep[me])
    od
}

inline poll() { if :: status[me] & REQUESTED -> set_stopped(); run_again() :: else fi }

inline take_signal() { if :: signalled[me] -> signalled[me] = false; poll() :: skip fi }

inline pause() {
    set_stopped();
    atomic { !world_locked -> world_locked = true };
    for (other : 0 .. THREADS - 1) { status[other] = status[other] | REQUESTED };
    for (other : 0 .. THREADS - 1) {
        do
        :: status[other] & STOPPED -> break
        :: atomic { !(status[other] & STOPPED) -> seen = status[other] };
           if :: signalled[other] = true :: skip fi;
           futex_wait(other, collector_asleep[other])
        od
    };
    pausing = true;
    assert(half_done == 0);
    pausing = false;
    for (other : 0 .. THREADS - 1) {
        status[other] = status[other] & ~REQUESTED;
        atomic { if :: fault != NO_WAKE_ON_RESUME -> futex_wake(other) :: else fi }
    };
    world_locked = false;
    run_again()
}

proctype thread(byte me) {
    byte seen, other, turns;
    do
    :: turns < 3 -> turns++;
       if
       :: assert(!pausing); take_signal(); assert(!pausing)
       :: half_done++;
          if :: fault == NO_DEFERRAL -> take_signal() :: else fi;
          assert(!pausing); half_done--; take_signal()
       :: poll()
       :: set_stopped(); run_again()
       :: pause()
       fi
    :: break
    od;
    set_stopped() /* it leaves */
}

init { atomic { choose_fault(); run thread(0); run thread(1) } }
