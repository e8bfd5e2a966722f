/* The memory orders of parallel copying: `survive` in src/collect/survive.h.
 *
 * Two workers reach one object. The one that claims it copies it, or finds no room and keeps it in
 * place; and either may first have had to keep a neighbour, which changes what `live` means. Checked:
 * they agree on the object's address, and read its first word only once that is the address. */
mtype = {
    WEAK_MARK,          /* src/base/bits.h: !(FETCH_OR(bits[index / 64], mask) & mask); */
    WEAK_BIT_TEST,      /* src/base/bits.h: return (LOAD(bits[index / 64]) >> (index % 64)) & 1; */
    WEAK_END_OF_CLAIM,  /* src/collect/survive.h: STORE(self->claiming, NULL); */
    WEAK_AWAIT,         /* src/collect/survive.c: LOAD(phase->workers[i].claiming) == object */
    CLAIM_AFTER_MARK,   /* src/collect/survive.h: STORE(self->claiming, object); */
    WEAK_KEEPS,         /* src/heap/block.h: STORE(*state_place(map, head->start + i * BLOCK_SIZE), (uint8_t)state); */
    WEAK_STATE_AT,      /* src/heap/block.h: return LOAD(*state_place(map, address)); */
    WEAK_SPIN_ACQUIRE,  /* src/base/lock.h: __atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE) */
    WEAK_SPIN_RELEASE,  /* src/base/lock.h: STORE(lock->held, false); */
};
#define CLAIMING 0 /* one for each worker */
#define MARK 2
#define LIVE 3
#define KEEPS 4
#define LOCK 5
#define FIRST_WORD 6
#define PLACES 7
#define VALUES 7
#define THREADS 3
#include "memory.inc"

#define OBJECT 1
#define COPY 2

byte address[2];

inline keep_for_want_of_room(cell) {
    atomic { !LATEST(LOCK) -> update(seen, LOCK, true, UNLESS(WEAK_SPIN_ACQUIRE, ACQUIRE)) };
    load(seen, KEEPS, UNLESS(WEAK_STATE_AT, ACQUIRE));
    if :: !seen -> store(LIVE, false, RELEASE); store(KEEPS, true, UNLESS(WEAK_KEEPS, RELEASE)) :: else fi;
    if :: cell == OBJECT -> store(LIVE, true, RELEASE) :: else fi;
    store(LOCK, false, UNLESS(WEAK_SPIN_RELEASE, RELEASE))
}

inline stays() {
    load(seen, KEEPS, UNLESS(WEAK_STATE_AT, ACQUIRE));
    if :: seen -> load(seen, LIVE, UNLESS(WEAK_BIT_TEST, ACQUIRE)) :: else fi
}

inline claim() {
    if :: fault != CLAIM_AFTER_MARK -> store(CLAIMING + me, OBJECT, RELEASE) :: else fi;
    load(seen, MARK, UNLESS(WEAK_BIT_TEST, ACQUIRE));
    if :: !seen -> update(seen, MARK, true, UNLESS(WEAK_MARK, SEQ_CST)) :: else fi;
    if :: fault == CLAIM_AFTER_MARK -> store(CLAIMING + me, OBJECT, RELEASE) :: else fi
}

inline await_claim() {
    load_until(seen, CLAIMING + 1 - me, UNLESS(WEAK_AWAIT, ACQUIRE), !seen);
    stays();
    if :: seen -> address[me] = OBJECT :: else -> read(FIRST_WORD); address[me] = LATEST(FIRST_WORD) fi
}

proctype worker(byte me) {
    byte seen;
    if :: me -> keep_for_want_of_room(0) :: skip fi;
    stays();
    if
    :: seen -> address[me] = OBJECT
    :: else ->
       claim();
       if
       :: !seen -> write(FIRST_WORD, COPY); address[me] = COPY
       :: !seen -> keep_for_want_of_room(OBJECT); address[me] = OBJECT
       :: else
       fi;
       store(CLAIMING + me, 0, UNLESS(WEAK_END_OF_CLAIM, RELEASE));
       if :: !address[me] -> await_claim() :: else fi
    fi;
    seen = 0
}

init {
    choose_fault();
    atomic { LATEST(LIVE) = true; run worker(0); run worker(1) };
    ALL_DONE -> assert(address[0] == address[1] && (address[0] == COPY || (LATEST(KEEPS) && LATEST(LIVE))))
}
