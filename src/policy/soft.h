/* Policy for soft references: which to let go of, from what marking saw. */
#ifndef TENURE_SOFT_H
#define TENURE_SOFT_H

#include "heap/references.h"

typedef struct soft_history {
    double lasting_share; /* of the old generation's growth, in the last cycle that cleared none */
    size_t live_before, old_before; /* when the last marking began */
} soft_history;

/* A marking begins. Returns the share of the soft references that it should let go of. */
INTERNAL double soft_share_to_clear(soft_history *past, const reference_state *last, size_t live,
                                    size_t old, size_t capacity);

/* The cutoff that lets go of at least that share of those that the last marking kept. */
INTERNAL uint64_t soft_next_cutoff(const reference_state *last, double share);

INTERNAL bool soft_any_kept(const reference_state *last);

#endif
