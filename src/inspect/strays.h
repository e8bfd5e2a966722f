/* Strays: static variables that hold a reference, and were never registered as roots.
 *
 * Under `verify`, a variable is named if a collection frees or moves its object and leaves it as it
 * was. That is no fault if the program is done with it, so it is said once, and does not abort. The
 * static data is read outside the pause, since that takes a lock of the dynamic linker's. */
#ifndef TENURE_STRAYS_H
#define TENURE_STRAYS_H

#include "base/catalog.h"
#include "heap/space.h"

/* For a heap. It starts as all zeros, and any thread may use it. */
typedef struct stray_history {
    uint64_t spent_ns;
    unsigned count;
    const void *named[16];
} stray_history;

/* For one pause. */
typedef struct stray_search {
    const space *space;
    stray_history *history;
    growing found;
} stray_search;

/* These come in turn: before the pause, at its start and at its end, and after it. `age` is the
 * heap's: where there is much static data, searches are left out to keep to a share of it. */
INTERNAL void strays_gather(stray_search *search, uint64_t age);
INTERNAL void strays_keep_the_living(stray_search *search);
INTERNAL void strays_keep_the_lost(stray_search *search);
INTERNAL void strays_report(stray_search *search);

#endif
