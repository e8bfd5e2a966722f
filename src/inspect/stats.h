/* Statistics and the log: two listeners to the event stream. */
#ifndef TENURE_STATS_H
#define TENURE_STATS_H

#include "base/event.h"
#include "inspect/times.h"

/* Sums the events into the fields of tn_stats that tell of collections and time. */
typedef struct tally {
    listener listener;
    pthread_mutex_t lock;
    uint64_t pause_goal;
    tn_stats totals;
    histogram pauses, time_to_safepoint;
    utilisation utilisation;
} tally;

/* `self` is all zeros. */
INTERNAL void tally_init(tally *self, listener **listeners, uint64_t pause_goal);
INTERNAL void tally_destroy(tally *self);

/* `born` is the reading of the clock when the heap was made. */
INTERNAL tn_stats tally_read(tally *self, uint64_t born);

/* Defined in log.c: prints one line for each collection. */
INTERNAL void log_init(listener *self, listener **listeners);

#endif
