/* Policy for memory outside the heap that heap objects own. Its growth is measured from the least
 * that it has been, so that what collections have freed counts, however late the destructors ran.
 */
#ifndef TENURE_EXTERNAL_H
#define TENURE_EXTERNAL_H

#include "base/base.h"

/* It may grow by this much between young collections: about 10 ms of filling it. */
#define EXTERNAL_EDEN (32 * MIB)

/* Past this much, it may grow no faster than finalizers run. */
#define EXTERNAL_BACKLOG (4 * EXTERNAL_EDEN)

/* About as long as it takes to fill that memory. */
static inline uint64_t external_help_ns(size_t bytes) { return 1 + bytes / 4; }

typedef struct external_need {
    bool young;
    enum {
        EXTERNAL_FINE,
        EXTERNAL_DUE,    /* a marking should be under way, and threads that report more help it */
        EXTERNAL_URGENT, /* they help in proportion to what they report */
    } old;
} external_need;

/* The leasts are since the last young collection, and since the last marking. It may double between
 * markings, which are no more often than growth of the heap itself would make them. What it grew
 * by during that marking is `floating`: it could not be found dead, and earns no room. */
static inline external_need external_check(size_t bytes, size_t least_in_period, size_t least,
                                           size_t floating, size_t live_bytes) {
    size_t allowed = max_size(max_size(excess(least, floating), live_bytes / 2), 2 * EXTERNAL_EDEN),
           grown = excess(bytes, least);
    return (external_need){excess(bytes, least_in_period) >= EXTERNAL_EDEN,
                           grown < allowed       ? EXTERNAL_FINE
                           : grown / 2 < allowed ? EXTERNAL_DUE
                                                 : EXTERNAL_URGENT};
}

#endif
