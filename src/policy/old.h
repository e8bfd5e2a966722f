/* Policy for the heap as a whole: how far it may grow, when to collect all of it, when to compact,
 * and when to give up. These are pure functions of measurements. */
#ifndef TENURE_OLD_POLICY_H
#define TENURE_OLD_POLICY_H

#include "base/base.h"

/* Sizes are of objects, without side tables. */
typedef struct occupancy {
    size_t capacity;  /* what fits under the limit */
    bool limit_given; /* by the user, who therefore has that memory to spend */
    size_t live;      /* at the last full collection */
    size_t spared;    /* the part of that which was kept only for finalizers */
    size_t floating;  /* and the part that was promoted meanwhile, and so could not be judged */
    size_t old;       /* that, and everything promoted since */
    size_t young;
    size_t allocated;  /* since the last full collection */
    size_t room;       /* in free blocks; SIZE_MAX while the sweep has yet to tell */
    size_t swept_room; /* the same, when the last sweep ended */
    size_t holes;      /* in old blocks */
    size_t eden_wanted;
    size_t runway;        /* what the old generation is likely to grow by while it is marked */
    bool crowded;         /* with threads, whose data in flight needs a large eden */
    bool hurried;         /* by a short pause goal */
    bool mostly_untraced; /* so eden is needed only for samples */
} occupancy;

/* What the heap may grow to before the next full collection. */
INTERNAL size_t old_target(const occupancy *heap);

/* Eden takes whatever the old generation has not, down to this. */
INTERNAL size_t old_eden_floor(const occupancy *heap);

/* How near the next marking is: 0 just after one, and 1 or more when it is due. */
INTERNAL double old_pressure(const occupancy *heap);

/* How long after a marking idle time is worth another, for whatever the program has dropped since.
 * `quiet_cycles` is how many in a row have had no allocation before them. */
static inline uint64_t old_idle_interval(uint64_t marking_ns, unsigned quiet_cycles) {
    return (TN_MILLISECONDS(1000) + 100 * marking_ns) << min_size(quiet_cycles, 12);
}

/* The size of the old generation by which a marking that starts now should be over. */
INTERNAL size_t old_finish_line(const occupancy *heap);

/* The free blocks that the old generation should not grow into. */
INTERNAL size_t old_room_for_eden(const occupancy *heap);

/* What only finalizers may allocate. Their objects can fill the heap, and go only once they have
 * run. */
static inline size_t old_room_for_finalizers(size_t lasting, size_t limit) {
    return lasting < limit / 4 * 3 ? min_size(limit / 16, 8 * MIB) : 0;
}

/* How much of the eden that is wanted there is room for. */
INTERNAL size_t old_eden_allowance(const occupancy *heap);

/* For the marking that is about to start: whether it should compact the sparse blocks, and whether
 * any others too. */
INTERNAL bool old_wants_blocks(const occupancy *heap);
INTERNAL bool old_is_fragmented(const occupancy *heap);

/* A heap is thrashing after this many full collections in a row have left it tight. */
enum { THRASHING_STREAK = 5 };

INTERNAL bool old_is_tight(size_t kept_bytes, size_t limit);

#endif
