/* The memory orders of a block list, as the grey set, the cards and the remembered set use it.
 *
 * Two threads each set a bit in a word of one block and list the block, while a third takes it and its
 * bits, twice. Checked: a bit is taken or its block is left on the list, the block's link has one user at
 * a time, and whoever takes a bit sees the object that it stands for. */
mtype = {
    UNORDERED_BIT,       /* src/heap/grey.c: FETCH_OR(head->grey[word], bits); */
    UNORDERED_LISTED,    /* src/heap/list.h: __atomic_load_n(&added->listed[kind], __ATOMIC_SEQ_CST) */
    UNORDERED_UNLISTING, /* src/heap/list.h: EXCHANGE(taken->listed[kind], false); */
    UNORDERED_TAKE_BITS, /* src/heap/list.h: __atomic_load_n(word, __ATOMIC_SEQ_CST) ? EXCHANGE(*word, 0) : 0; */
    WEAK_BIT,
    WEAK_PUSH,           /* src/heap/list.h: &first, added, true, __ATOMIC_ACQ_REL, */
    WEAK_FIRST,          /* src/heap/list.h: block *taken = LOAD(list->first); */
};
/* src/heap/cards.c: FETCH_OR(carded->cards, cards); */
#define BITS 0   /* two words */
#define OBJECT 2 /* one for each word */
#define LISTED 4
#define FIRST 5
#define LINK 6
#define PLACES 7
#define VALUES 5
#define THREADS 4
#include "memory.inc"

#define BLOCK 1

proctype adder(byte word) {
    byte seen;
    bool done;
    hold(OBJECT + word);
    update(seen, BITS + word, true, UNLESS(WEAK_BIT, SEQ_CST_UNLESS(UNORDERED_BIT)));
    load(seen, LISTED, SEQ_CST_UNLESS(UNORDERED_LISTED));
    if :: !seen -> update(seen, LISTED, true, SEQ_CST) :: else fi;
    if
    :: !seen ->
       load(seen, FIRST, ACQUIRE);
       hold(LINK);
       compare_exchange(done, FIRST, seen, BLOCK, UNLESS(WEAK_PUSH, ACQ_REL), ACQUIRE);
       assert(done) /* there is no other block */
    :: else
    fi
}

inline take_bits(word) {
    load(seen, BITS + word, SEQ_CST_UNLESS(UNORDERED_TAKE_BITS));
    if :: seen -> update(seen, BITS + word, 0, SEQ_CST); read(OBJECT + word) :: else fi
}

proctype taker() {
    byte seen, turns;
    bool done;
    for (turns : 1 .. 2) {
        load(seen, FIRST, UNLESS(WEAK_FIRST, ACQUIRE));
        if
        :: seen ->
           hold(LINK);
           compare_exchange(done, FIRST, seen, 0, ACQ_REL, ACQUIRE);
           assert(done);
           update(seen, LISTED, false, SEQ_CST_UNLESS(UNORDERED_UNLISTING));
           take_bits(0);
           take_bits(1)
        :: else
        fi
    }
}

init {
    choose_fault();
    atomic { run adder(0); run adder(1); run taker() };
    ALL_DONE -> assert((!LATEST(BITS) && !LATEST(BITS + 1)) || LATEST(FIRST) == BLOCK)
}
