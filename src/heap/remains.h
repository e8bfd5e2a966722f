/* Remains: copies of dead objects whose types have destructors.
 *
 * Objects are found dead in pauses, and under the space's lock, where a destructor could not even
 * call free. So the object's bytes are set aside, its cell is freed at once, and the destructor is
 * later given the copy. */
#ifndef TENURE_REMAINS_H
#define TENURE_REMAINS_H

#include "heap/space.h"

/* A trace is over for this block: sets aside its unmarked objects, and forgets their notes. Needs
 * the space's lock. */
INTERNAL void remains_gather(space *objects, block *head);

/* A few of them, in one thread's hands. */
typedef struct remains_batch {
    size_t count;
    struct {
        tn_destructor_fn destroy;
        void *copy;
    } each[32];
    _Alignas(64) char copies[MAX_CELL];
} remains_batch;

/* Needs the space's lock. The batch is empty if none are waiting. */
INTERNAL void remains_take(space *objects, remains_batch *batch);

/* For a heap that is being destroyed: runs the destructor of every object that is still in it. */
INTERNAL void remains_destroy_rest(const space *objects, tn_heap *heap);

#endif
