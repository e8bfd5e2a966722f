/* When traces, snapshots and profiles are written: on request, on a signal, on the first
 * exhaustion, and at the end. */
#ifndef TENURE_INSPECTION_H
#define TENURE_INSPECTION_H

#include "cycle/heap.h"

/* Bracket the heap's life. The second is called with no thread attached. */
INTERNAL void inspection_begin(tn_heap *heap);
INTERNAL void inspection_end(tn_heap *heap);

/* In the child. */
INTERNAL void inspection_after_fork(void);

/* These are safepoints, for a thread that holds no lock. `file` may be NULL. */
INTERNAL bool write_snapshot(tn_heap *heap, const char *file);
INTERNAL bool write_profile(tn_heap *heap, const char *file);
INTERNAL void snapshot_if_signalled(tn_heap *heap);
INTERNAL void snapshot_if_first_exhaustion(tn_heap *heap);

#endif
