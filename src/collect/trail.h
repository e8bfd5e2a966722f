/* The trailer: the part of a marking that follows once the markers have run dry.
 *
 * It is one worker, slower than they are, because each object that it reaches wakes the ephemerons
 * that wait on it. That makes a chain of them linear. In order, it
 *
 *  1. marks the pinned objects;
 *  2. wakes the waiters of keys that the markers have reached;
 *  3. spares each unmarked object that has a finalizer, and all that it leads to.
 *
 * Sparing sets a note, not a mark, so an object that proves reachable after all is marked and
 * scanned as usual. All of this can therefore run beside the program, before the closing pause,
 * which repeats step 2 and then finds every fate settled at once. Steps 1 and 3 pass each block
 * once: whatever is pinned or gets a finalizer during marking is shaded. */
#ifndef TENURE_TRAIL_H
#define TENURE_TRAIL_H

#include "heap/scan.h"
#include "threads/mutator.h"

typedef enum {
    TRAIL_UNSTARTED,
    TRAIL_PINS,
    TRAIL_WAITERS,
    TRAIL_FINALIZERS,
    TRAIL_DONE
} trail_stage;

typedef struct trailer {
    world *world;
    space *space;
    bool owned;
    trail_stage stage;
    bool finalizers_passed;
    sheet *cursor; /* the next to look at in this stage: an old block's, or NULL */

    /* Objects to scan, or the rest of a run, plus 1 if only spared. The second waits for a pause.
     */
    pile grey, grey_in_pauses;
    bool in_pause, sparing;
    size_t marked_bytes;

    /* Weak slots that may need clearing lie in the space's lists, and perhaps here. */
    bool young_are_weak, roots_are_weak;
} trailer;

INTERNAL void trail_start(trailer *self);

/* Whether it has anything to do outside a pause; and whether it has passed over any objects. */
INTERNAL bool trail_has_work(const trailer *self);
static inline bool trail_has_begun(const trailer *self) {
    return LOAD(self->stage) != TRAIL_UNSTARTED;
}

/* The markers have done more: has it repeat step 2. In a pause, when it has no work left. */
INTERNAL void trail_look_again(trailer *self);

/* Does about `budget` work, if no other thread is at it. Returns how much: zero if it found none.
 */
INTERNAL size_t trail_step(trailer *self, bool in_pause, size_t budget);

/* For any marker that meets a weak slot. It notes what the verdict will need, and says which of the
 * slot's object and an ephemeron's value the caller must now reach. */
typedef enum {
    REACH_NEITHER,
    REACH_OBJECT,
    REACH_VALUE,
    REACH_SPARED_VALUE, /* sparing it is enough */
} weak_reach;

INTERNAL weak_reach trail_meet_weak(trailer *self, const weak_slot *weak, bool sparing);

#endif
