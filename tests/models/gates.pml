/* The memory orders of a gate, in its two uses: the crew's jobs, and the clearing of weak slots.
 *
 * A leader runs two jobs, which a helper may join. Checked: the helper sees the job that it joins, and
 * the leader sees what the helper did. A pause keeps helpers off their chores in the same way.
 *
 * The program reads a doomed weak slot, or stores to it, while a helper clears it, closes the gate and
 * sweeps. Checked: the program never gets the doomed object, its store is not lost, and the marks that
 * it judges by are not swept meanwhile. */
mtype = {
    WEAK_OPEN,         /* src/base/gate.h: FETCH_AND(door->word, ~GATE_CLOSED); */
    WEAK_LOOK,         /* src/base/gate.h: uint32_t seen = LOAD(door->word); */
    WEAK_ENTER,        /* src/base/gate.h: &seen, seen + 1, true, __ATOMIC_SEQ_CST, */
    WEAK_FAILED_ENTER, /* src/base/gate.h: __ATOMIC_ACQUIRE)) { */
    WEAK_LEAVE,        /* src/base/gate.h: FETCH_SUB(door->word, 1); */
    WEAK_SHUT,         /* src/base/gate.h: FETCH_OR(door->word, GATE_CLOSED); */
    WEAK_CLOSE,        /* src/base/gate.h: LOAD(door->word) != GATE_CLOSED; */
    CLEAR_BY_STORE,    /* src/collect/weak.c: __atomic_compare_exchange_n((tn_word *)weak->slot, &seen, 0, */
};
#define GATE 0
#define GUARDED 1 /* the job and its results, or the marks */
#define SLOT 2
#define PLACES 3
#define VALUES 9
#define THREADS 3
#include "memory.inc"

#define CLOSED 128
#define DOOMED 1
#define ALIVE 2

inline gate_enter() {
    inside = false;
    load(seen, GATE, UNLESS(WEAK_LOOK, ACQUIRE));
    do
    :: inside || (seen & CLOSED) -> break
    :: else -> compare_exchange(inside, GATE, seen, seen + 1, UNLESS(WEAK_ENTER, SEQ_CST), UNLESS(WEAK_FAILED_ENTER, ACQUIRE))
    od;
    skip
}

inline gate_leave() { update(seen, GATE, seen - 1, UNLESS(WEAK_LEAVE, SEQ_CST)) }

inline gate_close() {
    update(seen, GATE, seen | CLOSED, UNLESS(WEAK_SHUT, SEQ_CST));
    load_until(seen, GATE, UNLESS(WEAK_CLOSE, ACQUIRE), seen == CLOSED)
}

proctype leader() {
    byte seen, jobs;
    for (jobs : 1 .. 2) {
        hold(GUARDED);
        update(seen, GATE, seen & ~CLOSED, UNLESS(WEAK_OPEN, SEQ_CST));
        gate_close()
    };
    skip;
    hold(GUARDED)
}

proctype helper() {
    byte seen, tries;
    bool inside;
    for (tries : 1 .. 2) {
        gate_enter();
        if :: inside -> hold(GUARDED); gate_leave() :: else fi
    }
}

bool has_stored;

proctype program() {
    byte seen, object;
    bool inside;
    if :: store(SLOT, ALIVE, RELAXED); has_stored = true :: skip fi;
    gate_enter();
    load(object, SLOT, ACQUIRE);
    if :: inside -> hold(GUARDED); gate_leave() :: else -> assert(object != DOOMED) fi
}

proctype clearer() {
    byte seen;
    bool cleared;
    load(seen, SLOT, ACQUIRE);
    if
    :: seen != DOOMED
    :: seen == DOOMED && fault == CLEAR_BY_STORE -> store(SLOT, 0, RELEASE)
    :: else -> compare_exchange(cleared, SLOT, seen, 0, ACQ_REL, RELAXED)
    fi;
    gate_close();
    hold(GUARDED)
}

init {
    choose_fault();
    if
    :: atomic { LATEST(GATE) = CLOSED; run leader(); run helper() }
    :: atomic { LATEST(SLOT) = DOOMED; run program(); run clearer() };
       ALL_DONE -> assert(!has_stored || LATEST(SLOT) == ALIVE)
    fi
}
