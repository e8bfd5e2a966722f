/* The marker: finds the old objects that are alive, beside the program or in a pause.
 *
 * An object is white until its mark bit is set, grey while it is marked and waits on a worklist or
 * in the grey set, and black once it has been scanned. Marking starts with every block swept and
 * every mark clear. From then on, a black object refers to a white one only through a store that is
 * still in some thread's log; and whatever becomes old becomes grey, if a black object may refer to
 * it.
 *
 * The marker passes over young objects, and reads them only in a pause, as roots. So marking is
 * complete when, with the world stopped and flushed, the roots and the young objects have been
 * scanned, and nothing is grey. tests/models/marking.pml checks that. */
#ifndef TENURE_MARK_H
#define TENURE_MARK_H

#include "collect/sift.h"
#include "collect/trail.h"
#include "collect/worklist.h"
#include "threads/crew.h"
#include "threads/mutator.h"

/* Marks that a worker has yet to add to a word of a bitmap that others share. */
enum { PENDING_WORDS = 128 };

typedef struct pending_marks {
    uint64_t *word;
    uint64_t settled; /* cells that need no marking: already marked, here or there, or not live */
    uint64_t settled_before;
    size_t cell_size;
} pending_marks;

typedef struct mark_worker {
    block_map map;
    struct marker *phase;
    sifter *sifter;          /* in a bare heap, where it takes the place of the loops here */
    size_t marked_bytes;     /* not yet added to the space's */
    size_t scanned_in_order; /* not yet counted as work */
    size_t allowance;        /* the work that it may still do */
    uint64_t deadline;
    bool in_pause;
    pending_marks pending[PENDING_WORDS];
    weak_findings found;
    worklist grey;
} mark_worker;

typedef struct marker {
    world *world;
    space *space;
    crew *crew;
    mark_worker *workers;
    sifter *sifters;
    team team;
    trailer trailer;

    /* Of the cycle so far, over all workers. Work is counted in small objects. */
    size_t work;
    uint64_t busy_ns;

    bool ran_dry; /* since the last pause, there was a moment with no work for concurrent markers */

    bool alone; /* a pause is not to call the helpers */
    uint64_t job_deadline;
    bool ran_in_parallel; /* in the last mark_in_pause */
} marker;

/* Returns false if there is no memory. */
INTERNAL bool marker_init(marker *self, world *threads, crew *helpers);
INTERNAL void marker_destroy(marker *self);

/* These need the world to be stopped and flushed. The last marks until the deadline, on every
 * helper if there is enough to do, and returns true if nothing is grey. */
INTERNAL void mark_roots(marker *self);
INTERNAL void mark_from_young(marker *self);
INTERNAL void mark_from_remembered(marker *self); /* those slots of marked objects */
INTERNAL bool mark_in_pause(marker *self, uint64_t deadline);

/* For a bare heap. The first marks what `trace` reports, as if it were a root callback. The second
 * forgets all that is grey. */
INTERNAL void mark_reported(marker *self, tn_trace_fn trace, void *data);
INTERNAL void marker_abandon(marker *self);

/* The same as mark_in_pause, and then the trailer's part. Returns true if every object has its
 * fate. */
INTERNAL bool mark_to_completion(marker *self, uint64_t deadline);

/* Marks beside the program until the deadline, or about `most` work, or a pause. `worker` is a
 * helper's number, or zero for a thread of the program. Returns the work done. */
INTERNAL size_t mark_concurrently(marker *self, unsigned worker, uint64_t deadline, size_t most);

/* Whether there is work that a concurrent marker could take up; and whether, besides, none is in
 * hand. Outside a pause these are only hints. */
INTERNAL bool marker_has_spare_work(const marker *self);
INTERNAL bool marker_is_drained(const marker *self);

#endif
