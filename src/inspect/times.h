/* Summaries of pauses, in fixed memory: percentiles, and the worst share of any window. */
#ifndef TENURE_TIMES_H
#define TENURE_TIMES_H

#include "base/base.h"

/* Buckets are 32 to each doubling, from a nanosecond to over an hour. */
enum { TIME_BUCKETS = 32 * 39 };

typedef struct histogram {
    uint64_t count, total, max;
    uint64_t buckets[TIME_BUCKETS];
} histogram;

INTERNAL void histogram_add(histogram *times, uint64_t nanoseconds);
INTERNAL tn_times histogram_summary(const histogram *times);

/* Windows of 1, 10 and 100 ms. Pauses that crowd closer than 50 µs on average for the longest of
 * them overflow the ring, and what falls out then counts as paused. */
enum { WINDOWS = 3, RECENT_PAUSES = 2048 };

typedef struct utilisation {
    struct recent_pause {
        uint64_t started, paused_before;
    } recent[RECENT_PAUSES];
    uint64_t count, last_ended;
    uint64_t paused; /* in all; pauses that overlap count once */
    uint64_t oldest[WINDOWS], most_paused[WINDOWS];
} utilisation;

INTERNAL void utilisation_add(utilisation *self, uint64_t started, uint64_t ended);
INTERNAL double utilisation_least(const utilisation *self, unsigned window);

#endif
