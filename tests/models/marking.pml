/* Concurrent marking with the barrier, and its termination: src/collect/mark.h and src/cycle/marking.c.
 *
 * A program with two registers rewires a few objects with one slot each, and makes new young ones. A
 * marker works beside it. Pauses come at any time, even between a store and its barrier, and may promote
 * and may try to close the cycle. Checked: when a cycle closes, every old object that can be reached is
 * marked; and once the program rests, the cycle does close.
 *
 * Each of these must break it: -DNO_BARRIER, -DNO_FLUSH, -DNO_RESCAN_OF_ROOTS, -DNO_SCAN_OF_YOUNG,
 * -DPROMOTE_WHITE, -DNO_SCAN_OF_REMEMBERED, -DNO_KEEP_ALIVE. */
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
#ifndef NO_BARRIER
           logged[in_barrier] = in_barrier != 0;
#endif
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
        slot[1] = 2; slot[2] = 3; reg[0] = 1;
        if :: reg[1] = 2 :: skip fi;
        shade(reg[0]); shade(reg[1]);
        run program(); run marker()
    };
    do
    :: atomic {
           !marker_busy ->
#ifndef NO_FLUSH
           for (i : 1 .. OBJECTS) { if :: logged[i] -> shade(i); logged[i] = false :: else fi };
#endif
           if
           :: young[OBJECTS] -> young[OBJECTS] = false;
#ifndef PROMOTE_WHITE
              shade(OBJECTS)
#endif
           :: young[OBJECTS] -> young[OBJECTS] = false; /* handed over white */
#ifndef NO_SCAN_OF_REMEMBERED
              for (i : 1 .. OBJECTS) { if :: marked[i] && slot[i] == OBJECTS -> shade(OBJECTS) :: else fi }
#endif
           :: skip
           fi;
#ifndef NO_SCAN_OF_YOUNG
           if :: young[OBJECTS] -> at = slot[OBJECTS]; shade(at) :: else fi;
#endif
#ifndef NO_RESCAN_OF_ROOTS
           shade(reg[0]); shade(reg[1]);
#endif
#ifndef NO_KEEP_ALIVE
           shade(in_barrier);
#endif
           closed = !anything_grey;
           if :: closed -> check_from(reg[0]); check_from(reg[1]) :: else fi;
           i = 0; at = 0
       };
       if :: closed -> break :: else fi
    od
}

ltl closes { <> closed }
