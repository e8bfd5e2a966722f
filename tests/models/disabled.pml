/* The memory orders of `disabled` against `pausing`.
 *
 * One thread tries for two pauses while another disables collection. Checked: once that call has
 * returned, no pause is under way and none begins. */
mtype = {
    UNORDERED_PAUSING,       /* src/cycle/pause.c: EXCHANGE(heap->pausing, true); */
    UNORDERED_DISABLED_LOAD, /* src/cycle/pause.c: __atomic_load_n(&heap->disabled, __ATOMIC_SEQ_CST) */
    UNORDERED_DISABLING,     /* src/api/collections.c: FETCH_ADD(heap->disabled, 1); */
    UNORDERED_PAUSING_LOAD,  /* src/api/collections.c: __atomic_load_n(&heap->pausing, __ATOMIC_SEQ_CST) */
    WEAK_END_OF_PAUSE,       /* src/cycle/pause.c: STORE(heap->pausing, false); */
};
#define PAUSING 0
#define DISABLED 1
#define HEAP 2
#define PLACES 3
#define VALUES 5
#define THREADS 3
#include "memory.inc"

proctype collector() {
    byte seen, pauses;
    for (pauses : 1 .. 2) {
        update(seen, PAUSING, true, SEQ_CST_UNLESS(UNORDERED_PAUSING));
        load(seen, DISABLED, SEQ_CST_UNLESS(UNORDERED_DISABLED_LOAD));
        if :: !seen -> hold(HEAP) :: else fi;
        store(PAUSING, false, UNLESS(WEAK_END_OF_PAUSE, RELEASE))
    }
}

proctype thread() {
    byte seen;
    update(seen, DISABLED, seen + 1, SEQ_CST_UNLESS(UNORDERED_DISABLING));
    load_until(seen, PAUSING, SEQ_CST_UNLESS(UNORDERED_PAUSING_LOAD), !seen);
    hold(HEAP)
}

init { atomic { choose_fault(); run collector(); run thread() } }
