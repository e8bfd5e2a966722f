/* The scavenger: collects the young generation, with the world stopped and every lease closed.
 *
 *  1. Condemn every young block. Those that are likely to stay dense will keep their objects.
 *  2. Pin what ambiguous words point into, before anything has moved.
 *  3. Trace from the roots and the remembered set. A reached object gets its mark bit. It stays in
 *     place if its block keeps it, or if there is no room; otherwise it is copied, and its first
 *     word becomes its new address.
 *  4. Free the blocks in which nothing stayed, and age or promote the rest.
 *
 * A survivor stays young if it is below the tenuring age and the to-space is under a quarter full.
 * For a block that is kept, this is settled when its first object is reached. So the generation
 * that a slot and its target will end in is always known, and the remembered set is rebuilt on the
 * way. */
#ifndef TENURE_SCAVENGE_H
#define TENURE_SCAVENGE_H

#include "collect/worklist.h"
#include "heap/lease.h"
#include "policy/young.h"
#include "threads/mutator.h"

typedef struct scavenge_orders {
    tn_gear gear; /* AUTO chooses between copying and marking in place, block by block */
    unsigned tenuring_age;
    size_t survivor_size;
} scavenge_orders;

typedef struct scavenger {
    block_map map;
    space *space;
    lease_set leases; /* for each bin: a buffer in the old generation, and one for each age */
    size_t bins;      /* that `leases` has room for */

    /* For the scavenge in progress, and then its results. */
    scavenge_orders orders;
    size_t to_space_room;
    bool overflowed;
    bin *sampled;
    survival seen;
    size_t kept_bytes, copied_bytes;

    worklist grey;
} scavenger;

INTERNAL void scavenger_init(scavenger *self, space *objects);
INTERNAL void scavenger_destroy(scavenger *self);

/* Makes room for this many bins, outside a pause. Returns false if there is no memory. */
INTERNAL bool scavenger_reserve(scavenger *self, size_t bins);

INTERNAL void scavenge(scavenger *self, const world *threads, scavenge_orders orders);

/* The untraced gear: makes every young block old, with all that it holds. */
INTERNAL void hand_over_young(space *objects);

#endif
