/* The trailer: the part of a marking that follows once the markers have run dry.
 *
 * It is one worker, slower than they are, because each object that it reaches wakes the ephemerons
 * that wait on it. That makes a chain of them linear. In order, it
 *
 *  1. marks the pinned objects;
 *  2. has the values of ephemerons wait on their keys, and wakes those whose keys the markers have
 *     reached;
 *  3. spares each unmarked object that has a finalizer, and all that it leads to.
 *
 * Sparing sets a note, not a mark, so an object that proves reachable after all is marked and
 * scanned as usual, and one that is written without barriers is spared again. All of this can
 * therefore run beside the program, before the closing pause, which repeats step 2 and then finds
 * every fate settled at once. Steps 1 and 3 pass each block once: whatever is pinned or gets a
 * finalizer during marking is shaded. */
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

/* An ephemeron whose key was white. The key has 1 added if the ephemeron was only spared. */
typedef struct open_pair {
    const char *key;
    void *value;
} open_pair;

/* What one marker has found and not yet shared, so that markers seldom meet at a lock. */
typedef struct weak_findings {
    size_t soft_class, soft_count; /* a run of kept soft references of one age */
    size_t pair_count;
    open_pair pairs[64];
} weak_findings;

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
    weak_findings found;
    size_t marked_bytes;

    CACHE_ALIGNED spin_lock pairs_lock;
    pile pairs;

    /* Weak slots that may need clearing lie in the space's lists, and perhaps here. */
    bool young_are_weak, roots_are_weak;
    bool keys_are_bare; /* a callback has reported an ephemeron, which has no accessor */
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

/* For any marker that meets a weak slot. It notes what the verdict will need, and returns the slot,
 * the ephemeron's value, or NULL: whichever the caller must now treat as strong. */
INTERNAL void *trail_meet_weak(trailer *self, weak_findings *found, const weak_slot *weak,
                               bool sparing);

/* Before the marker's step ends. */
INTERNAL void trail_take_findings(trailer *self, weak_findings *found);

#endif
