/* The sweeper: turns a finished marking into free blocks and holes, a few blocks at a time.
 *
 * It reads only bitmaps, never objects. Until a block's turn comes, its marks say what is alive and
 * nothing is allocated in it. A sweep ends before the next marking starts. It runs under the
 * space's lock, in a pause or not. */
#ifndef TENURE_SWEEP_H
#define TENURE_SWEEP_H

#include "heap/space.h"

typedef struct sweeper {
    bool unfinished;
    size_t position;
    size_t kept_cost; /* what the live objects so far would cost if they were packed */
} sweeper;

/* Marking has just ended. */
INTERNAL void sweep_begin(sweeper *self, space *objects);

/* Looks at up to `budget` blocks. Returns true if the sweep is over. */
INTERNAL bool sweep_step(sweeper *self, space *objects, size_t budget);

#endif
