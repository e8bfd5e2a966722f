/* The memory orders by which a concurrent marker meets an object that is being born old.
 *
 * A thread takes a new block, fills in a cell and closes its lease; or it makes a run. The marker may
 * have the address at any time, since the slot that it came from was stored with no order, or is torn.
 * Checked: the marker reads no descriptor and no cell before it is ready, and the cell ends up scanned or
 * grey. */
mtype = {
    WEAK_NEW_BLOCK, /* src/heap/space.c: STORE(*state_place(&objects->pool.map, head[i].start), (uint8_t)(age | leaf)); */
    WEAK_STATE_AT,  /* src/heap/block.h: return LOAD(*state_place(map, address)); */
    WEAK_CLOSE,     /* src/heap/lease.c: STORE(head->live[word], before | born); */
    WEAK_LIVE,      /* src/collect/mark.c: marked | ~LOAD(head->live[cell / 64]); */
    WEAK_NEW_RUN,
    WEAK_FINISH,    /* src/heap/block.h: STORE(*state_place(map, head->start + i * BLOCK_SIZE), (uint8_t)state); */
    RUN_BORN_WHITE, /* src/heap/space.c: bit_set(head->mark, 0); */
};
#define STATE 0
#define DESCRIPTOR 1
#define LIVE 2
#define MARK 3
#define CELL 4
#define PLACES 5
#define VALUES 3
#define THREADS 3
#include "memory.inc"

#define OLD 1
#define LEAF 4

bool scanned_or_grey;

proctype cell_maker() {
    byte seen;
    hold(DESCRIPTOR);
    store(STATE, OLD, UNLESS(WEAK_NEW_BLOCK, RELEASE));
    hold(CELL);
    store(LIVE, true, UNLESS(WEAK_CLOSE, RELEASE));
    load(seen, MARK, ACQUIRE);
    if :: !seen -> update(seen, MARK, true, SEQ_CST) :: else fi;
    if :: !seen -> scanned_or_grey = true :: else fi
}

/* A run is born black, and is zeroed and filled in afterwards. The next pause makes it grey. */
proctype run_maker() {
    hold(DESCRIPTOR);
    store(LIVE, true, RELEASE);
    store(MARK, fault != RUN_BORN_WHITE, RELEASE);
    store(STATE, OLD | LEAF, UNLESS(WEAK_NEW_RUN, RELEASE));
    hold(CELL);
    store(STATE, OLD, UNLESS(WEAK_FINISH, RELEASE));
    hold(CELL);
    scanned_or_grey = true
}

proctype marker() {
    byte state, marked, live;
    load(state, STATE, UNLESS(WEAK_STATE_AT, ACQUIRE));
    if
    :: state & OLD ->
       read(DESCRIPTOR);
       load(marked, MARK, ACQUIRE);
       if :: !marked -> load(live, LIVE, UNLESS(WEAK_LIVE, ACQUIRE)) :: else fi;
       if :: live && !(state & LEAF) -> read(CELL); scanned_or_grey = true :: else fi;
       if :: live -> update(marked, MARK, true, SEQ_CST) :: else fi
    :: else
    fi
}

init {
    choose_fault();
    atomic { if :: run cell_maker() :: run run_maker() fi; run marker() };
    ALL_DONE -> assert(scanned_or_grey)
}
