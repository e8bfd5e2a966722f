/* Policy for soft references: which to let go of, as pure functions of what marking saw. */
#ifndef TENURE_SOFT_H
#define TENURE_SOFT_H

#include "heap/references.h"

/* The share of the soft references that the next marking should let go of. */
INTERNAL double soft_share_to_clear(size_t live, size_t capacity);

/* The cutoff that lets go of at least that share of those that the last marking kept. */
INTERNAL uint64_t soft_next_cutoff(const reference_state *last, double share);

INTERNAL bool soft_any_kept(const reference_state *last);

#endif
