/* The grey set: marked objects that wait to be scanned, and are on no marker's worklist.
 *
 * It is a bit for each cell, and a list of the blocks that have any. So any thread can make an
 * object grey, with no lock and no memory, and that cannot fail. The barrier does, and so does
 * whatever makes an object old during marking, and a worklist that overflows. */
#ifndef TENURE_GREY_H
#define TENURE_GREY_H

#include "heap/space.h"

static inline bool type_needs_pause(const type *of) { return of->trace && !of->concurrent_trace; }

/* Adds marked cells: `bits` is word number `word` of a bitmap. */
INTERNAL void grey_add(space *objects, block *head, size_t word, uint64_t bits);

/* Marks those cells, and makes grey the ones that were white and can hold references. */
INTERNAL void shade_cells(space *objects, block *head, size_t word, uint64_t bits);

/* Has black and spared objects scanned again if they may have been written without barriers. In a
 * pause. */
INTERNAL void grey_add_unbarriered(space *objects);

#endif
