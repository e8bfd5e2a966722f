/* Memory that reorders accesses as AArch64 may, unless their C11 orders forbid it.
 *
 * Each place keeps every value that it has had, and each thread a view: the oldest of them that it may
 * still read. A load takes any value from there on, so stores pass stores, loads pass loads, and loads
 * pass stores. A release leaves the thread's view with its value, and an acquire of that value catches up
 * with it. A sequentially consistent load also reads nothing older than the last such write.
 *
 * No store passes an earlier load, and the stores to one place take effect in the order that they run.
 * For plain data, races stand in for both: an access fails unless the write before it is in the thread's
 * view, and `hold` is a read or a write that the next access must have in view.
 *
 * A model defines THREADS (with init), PLACES and VALUES (the most that one place has). A comment that
 * gives a file and a line of code ties the model to it: check_models.sh fails if that code changes. */
#include "fault.inc"

#define RELAXED 0
#define ACQUIRE 1
#define RELEASE 2
#define ACQ_REL 3
#define ORDERED 4
#define SEQ_CST 7

/* src/base/base.h: #define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE) */
/* src/base/base.h: #define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE) */
/* src/base/base.h: #define EXCHANGE(place, value) __atomic_exchange_n(&(place), value, __ATOMIC_SEQ_CST) */
/* src/base/base.h: #define FETCH_ADD(place, value) __atomic_fetch_add(&(place), value, __ATOMIC_SEQ_CST) */
/* src/base/base.h: #define FETCH_SUB(place, value) __atomic_fetch_sub(&(place), value, __ATOMIC_SEQ_CST) */
/* src/base/base.h: #define FETCH_OR(place, value) __atomic_fetch_or(&(place), value, __ATOMIC_SEQ_CST) */
/* src/base/base.h: #define FETCH_AND(place, value) __atomic_fetch_and(&(place), value, __ATOMIC_SEQ_CST) */

/* An order that a fault makes relaxed; and SEQ_CST, which a fault makes only acquire and release. */
#define UNLESS(planted, order) (fault == planted -> RELAXED : order)
#define SEQ_CST_UNLESS(planted) (fault == planted -> ACQ_REL : SEQ_CST)

typedef View { byte oldest[PLACES] };
typedef Value { byte is; View released };
typedef History { byte last, last_ordered; Value values[VALUES] };

History memory[PLACES];
View views[THREADS];
byte asleep_on[THREADS]; /* one more than the place */
byte chosen;
hidden byte each;

#define LATEST(place) memory[place].values[memory[place].last].is
#define OLDEST(place) views[_pid].oldest[place]

inline catch_up(view, other) {
    for (each : 0 .. PLACES - 1) {
        view.oldest[each] = (view.oldest[each] > other.oldest[each] -> view.oldest[each] : other.oldest[each])
    }
}

inline choose(place, order) {
    chosen = ((order & ORDERED) && memory[place].last_ordered > OLDEST(place) -> memory[place].last_ordered : OLDEST(place));
    do :: chosen < memory[place].last -> chosen++ :: break od;
    skip
}

inline take_chosen(result, place, order) {
    result = memory[place].values[chosen].is;
    OLDEST(place) = chosen;
    if :: order & ACQUIRE -> catch_up(views[_pid], memory[place].values[chosen].released) :: else fi;
    chosen = 0
}

inline append(place, written, order) {
    memory[place].values[memory[place].last + 1].is = written;
    memory[place].last++;
    OLDEST(place) = memory[place].last;
    if :: order & RELEASE -> catch_up(memory[place].values[memory[place].last].released, views[_pid]) :: else fi;
    memory[place].last_ordered = (order & ORDERED -> memory[place].last : memory[place].last_ordered)
}

/* A read-modify-write takes the latest value, and passes on whatever was released with it. */
inline modify(before, place, after, order) {
    chosen = memory[place].last;
    catch_up(memory[place].values[chosen + 1].released, memory[place].values[chosen].released);
    take_chosen(before, place, order);
    append(place, after, order)
}

/* ---- Atomic accesses ---- */

inline load(result, place, order) { atomic { choose(place, order); d_step { take_chosen(result, place, order) } } }
inline store(place, written, order) { d_step { append(place, written, order) } }
inline update(before, place, after, order) { d_step { modify(before, place, after, order) } }

inline compare_exchange(stored, place, expected, desired, order, failure_order) {
    atomic {
        choose(place, failure_order);
        d_step {
            chosen = (memory[place].values[chosen].is == expected -> memory[place].last : chosen);
            stored = memory[place].values[chosen].is == expected;
            if
            :: stored -> modify(expected, place, desired, order)
            :: else -> take_chosen(expected, place, failure_order)
            fi
        }
    }
}

inline load_until(result, place, order, condition) {
    do :: load(result, place, order); if :: condition -> break :: else fi od;
    skip
}

/* ---- Plain accesses ---- */

inline read(place) { assert(OLDEST(place) == memory[place].last) }
inline write(place, written) { d_step { read(place); append(place, written, RELAXED) } }
inline hold(place) { write(place, LATEST(place)) }

/* ---- Futexes, which are not relied on to order any other place ---- */

inline futex_wait(place, seen) {
    d_step { OLDEST(place) = memory[place].last; asleep_on[_pid] = (LATEST(place) == seen -> place + 1 : 0) };
    !asleep_on[_pid]
}

inline futex_wake(place) {
    d_step {
        for (each : 0 .. THREADS - 1) { asleep_on[each] = (asleep_on[each] == place + 1 -> 0 : asleep_on[each]) };
        skip
    }
}

/* Waits for the threads that init has run. */
#define ALL_DONE (_nr_pr == 1)
