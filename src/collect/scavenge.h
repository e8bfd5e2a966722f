/* The scavenger: collects the young generation, with the world stopped and every lease closed.
 *
 *  1. Condemn every young block. Those that are likely to stay dense will keep their objects.
 *  2. Pin what ambiguous words point into, before anything has moved.
 *  3. Trace from the roots and the remembered set, alone at first, and with the helpers if that
 *     proves long. A reached object gets its mark bit. It stays in place if its block keeps it, or
 *     if there is no room; otherwise it is copied, and its first word becomes its new address.
 *  4. Trace from ephemerons and from finalizable objects, and settle the weak slots.
 *  5. Free the blocks in which nothing stayed, and age or promote the rest.
 *
 * A survivor stays young if it is below the tenuring age and the to-space is under a quarter full.
 * For a block that is kept, this is settled when its first object is reached. So the generation
 * that a slot and its target will end in is always known, and the remembered set is rebuilt on the
 * way. The scavenger knows nothing of marking: what it promotes is shaded by becoming old.
 *
 * If the trace outlasts its deadline, the scavenger gives up on finding garbage. Every object that
 * it has not reached is promoted where it is, and one quick pass over them updates references to
 * those that had moved. That bounds the pause when survival jumps, so eden need not be sized for
 * the worst.
 *
 * Steps 1 and 5 are in from_space.c, 2 in pin.c, 4 in scavenge_weak.c, and what happens to one
 * object in survive.h.
 */
#ifndef TENURE_SCAVENGE_H
#define TENURE_SCAVENGE_H

#include "collect/worklist.h"
#include "heap/lease.h"
#include "policy/young.h"
#include "threads/crew.h"
#include "threads/mutator.h"

#define LONGEST_GRACE TN_MILLISECONDS(2)

typedef struct scavenge_orders {
    tn_gear gear; /* AUTO chooses between copying and marking in place, block by block */
    unsigned tenuring_age;
    size_t survivor_size;
    uint64_t fault_deadline; /* after this, survivors stay in place rather than fault pages in */
    /* It gives up after the deadline, once it has also scanned this much. Being late with no more
     * work than usual means that the machine stalled, and the end is nearer than giving up would
     * be. But that work may be slower than usual too, so the grace has an end. */
    uint64_t deadline;
    size_t least_scan;
    bool cut_short;
    size_t work_before_help;
} scavenge_orders;

typedef struct scavenge_worker {
    block_map map;
    struct scavenger *phase;
    lease_set leases; /* for each bin: a buffer in the old generation, and one for each age */
    size_t bins;      /* that `leases` has room for */
    bool shared;      /* other workers are running */
    bool watchful;    /* in step 4 */
    size_t work, remembered;
    pile passed; /* entries, as in the remembered set, for the weak slots that it has passed over */
    const void *last_passed;
    CACHE_ALIGNED const char *claiming; /* the object that it may be copying just now */
    CACHE_ALIGNED worklist grey;
} scavenge_worker;

typedef struct scavenger {
    world *world;
    space *space;
    crew *crew;
    scavenge_worker *workers;
    team team;

    /* For the scavenge in progress. The lock stands in for the space's among the workers. */
    scavenge_orders orders;
    bool late;
    block *condemned;
    block_list remembered; /* as it was at the start */
    CACHE_ALIGNED spin_lock lock;
    size_t to_space_room;
    bin *sampled;
    size_t eden_passed;
    bool roots_are_weak;
    bool sparing; /* what is reached from now on is only spared */
    pile woken;   /* values of ephemerons whose keys have been reached */

    /* Its results. */
    survival seen;
    size_t kept_bytes, copied_bytes;
} scavenger;

/* Returns false if there is no memory. */
INTERNAL bool scavenger_init(scavenger *self, world *threads, crew *helpers);
INTERNAL void scavenger_destroy(scavenger *self);

/* Makes room for every bin in this many workers, outside a pause. Returns false if there is no
 * memory. */
INTERNAL bool scavenger_reserve(scavenger *self, unsigned workers);

INTERNAL void scavenge(scavenger *self, scavenge_orders orders);

/* The untraced gear: makes every young block old, with all that it holds. The remembered set is
 * then the caller's to clear. */
INTERNAL void hand_over_young(space *objects);

INTERNAL void condemn_young(scavenger *self);
INTERNAL void pin_young(scavenger *self);
INTERNAL void keep_all_young(scavenger *self);
INTERNAL void finish_young(scavenger *self);

/* Returns false if the slot is to be traced like a strong one. */
INTERNAL bool pass_over_weak(scavenge_worker *self, const weak_slot *weak);

/* Step 4 calls the first two, which trace, and they call the third on each object that they are
 * about to reach. Those that return false do so if time runs out. */
INTERNAL void reach_watchfully(scavenger *self, void *object);
INTERNAL bool trace_watchfully(scavenger *self);
INTERNAL void watch_reached(scavenge_worker *self, cell_ref cell);
INTERNAL bool trace_weakly_held(scavenger *self);
INTERNAL void settle_young(scavenger *self);

#endif
