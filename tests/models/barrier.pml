/* The barrier's store and filter, which have no fence between them.
 *
 * A thread stores a white object while the marker marks and scans the holder. Checked: the marker sees
 * the store, or it is logged. That is why the filter may not ask for the holder's colour.
 *
 * A thread makes an object in a new young block, and hands it to another, which stores it in an old slot.
 * Checked: that thread's filter sees the block as young. It does if they use tn_exchange and tn_load, or
 * a lock, and may not if they race with tn_store. The JVM puts a fence before its stores, and its loads
 * are ordered by the address that they give. */
mtype = {
    FILTER_BY_COLOUR,
    HANDED_BY_TN_STORE, /* include/tenure/inline.h: __atomic_exchange_n((tn_word *)slot, (uintptr_t)value, __ATOMIC_SEQ_CST); */
    WEAK_TN_LOAD,       /* include/tenure/inline.h: __atomic_load_n((const tn_word *)slot, __ATOMIC_SEQ_CST); */
    NO_FENCE_IN_JVM,    /* jvm/vm/vm.h: __atomic_thread_fence(__ATOMIC_RELEASE); */
};
#define SLOT 0
#define HOLDER_MARK 1
#define STATE 2
#define PLACES 3
#define VALUES 2
#define THREADS 3
#include "memory.inc"

#define OBJECT 1

bool logged, shaded;

/* The fault has the strongest store and load short of a fence, and is still found. */
proctype storer() {
    bool holder_marked = true;
    store(SLOT, OBJECT, (fault == FILTER_BY_COLOUR -> RELEASE : RELAXED));
    if :: fault == FILTER_BY_COLOUR -> load(holder_marked, HOLDER_MARK, ACQUIRE) :: else fi;
    logged = holder_marked
}

proctype marker() {
    byte seen;
    update(seen, HOLDER_MARK, true, SEQ_CST);
    load(seen, SLOT, ACQUIRE);
    shaded = seen == OBJECT
}

proctype giver() {
    byte seen;
    store(STATE, true, RELEASE);
    if
    :: update(seen, SLOT, OBJECT, UNLESS(HANDED_BY_TN_STORE, SEQ_CST))
    :: store(SLOT, OBJECT, UNLESS(NO_FENCE_IN_JVM, RELEASE))
    fi
}

proctype taker() {
    byte seen;
    load_until(seen, SLOT, UNLESS(WEAK_TN_LOAD, SEQ_CST), seen == OBJECT);
    load(logged, STATE, RELAXED)
}

init {
    choose_fault();
    atomic { if :: run storer(); run marker() :: run giver(); run taker() fi };
    ALL_DONE -> assert(logged || shaded)
}
