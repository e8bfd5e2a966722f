/* Concurrent marking with the barrier, and its termination: src/collect/mark.h and src/cycle/marking.c.
 *
 * A program with two registers rewires a few objects with one slot each, and makes new young ones. A
 * marker works beside it. Pauses come at any time, even between a store and its barrier, and may promote
 * and may try to close the cycle. Checked: when a cycle closes, every old object that can be reached is
 * marked; and once the program rests, the cycle does close. Memory is sequentially consistent here;
 * barrier.pml, newborn.pml and list.pml have the orders. */
mtype = {
    NO_BARRIER,
    NO_FLUSH,
    NO_RESCAN_OF_ROOTS,
    NO_SCAN_OF_YOUNG,
    PROMOTE_WHITE,
    NO_SCAN_OF_REMEMBERED,
    NO_KEEP_ALIVE,
};
#include "fault.inc"

#define OBJECTS 4 /* object 0 is null, and the last starts out unallocated */
#define STEPS 4

byte slot[OBJECTS + 1];
bool young[OBJECTS + 1], marked[OBJECTS + 1], grey[OBJECTS + 1], logged[OBJECTS + 1];
byte reg[2];
byte in_barrier; /* the value of a store whose barrier has not run */
bool allocated, marker_busy, closed;

#define anything_grey (grey[1] || grey[2] || grey[3] || grey[4])

inline shade(object) {
    if :: object && !young[object] && !marked[object] -> marked[object] = true; grey[object] = true :: else fi
}

inline either(variable) { if :: variable = 0 :: variable = 1 fi }

proctype program() {
    byte steps, a, b;
end: do
    :: atomic {
           steps < STEPS && !closed -> steps++; either(a); either(b);
           if
           :: reg[b] -> reg[a] = slot[reg[b]]
           :: reg[a] = 0
           :: !allocated -> allocated = true; young[OBJECTS] = true; reg[a] = OBJECTS
           :: reg[a] -> slot[reg[a]] = 0
           :: reg[a] && reg[b] -> slot[reg[a]] = reg[b];
              if :: young[reg[a]] :: else -> in_barrier = reg[b] fi;
              if :: reg[b] = 0 :: skip fi /* the value's last use may be this store */
           fi;
           a = 0; b = 0
       };
       atomic {
           logged[in_barrier] = in_barrier && fault != NO_BARRIER;
           in_barrier = 0
       }
    od
}

proctype marker() {
    byte object, target;
end: do
    :: atomic {
           anything_grey && !closed -> marker_busy = true;
           if :: grey[1] -> object = 1 :: grey[2] -> object = 2 :: grey[3] -> object = 3 :: grey[4] -> object = 4 fi;
           grey[object] = false
       };
       target = slot[object];
       atomic { shade(target); marker_busy = false; object = 0; target = 0 }
    od
}

inline check_from(root) {
    at = root;
    for (i : 0 .. OBJECTS) { assert(!at || young[at] || marked[at]); at = slot[at] }
}

active proctype collector() {
    byte i, at;
    atomic {
        choose_fault();
        slot[1] = 2; slot[2] = 3; reg[0] = 1;
        if :: reg[1] = 2 :: skip fi;
        shade(reg[0]); shade(reg[1]);
        run program(); run marker()
    };
    do
    :: atomic {
           !marker_busy ->
           for (i : 1 .. OBJECTS) { if :: logged[i] && fault != NO_FLUSH -> shade(i); logged[i] = false :: else fi };
           if
           :: young[OBJECTS] -> young[OBJECTS] = false;
              if :: fault != PROMOTE_WHITE -> shade(OBJECTS) :: else fi
           :: young[OBJECTS] -> young[OBJECTS] = false; /* handed over white */
              for (i : 1 .. OBJECTS) {
                  if :: marked[i] && slot[i] == OBJECTS && fault != NO_SCAN_OF_REMEMBERED -> shade(OBJECTS) :: else fi
              }
           :: skip
           fi;
           if :: young[OBJECTS] && fault != NO_SCAN_OF_YOUNG -> at = slot[OBJECTS]; shade(at) :: else fi;
           if :: fault != NO_RESCAN_OF_ROOTS -> shade(reg[0]); shade(reg[1]) :: else fi;
           if :: fault != NO_KEEP_ALIVE -> shade(in_barrier) :: else fi;
           closed = !anything_grey;
           if :: closed -> check_from(reg[0]); check_from(reg[1]) :: else fi;
           i = 0; at = 0
       };
       if :: closed -> break :: else fi
    od
}

ltl closes { <> closed }
