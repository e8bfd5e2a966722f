/* Statistics and the log: two listeners to the event stream. */
#ifndef TENURE_STATS_H
#define TENURE_STATS_H

#include "base/event.h"

#include <pthread.h>

/* Sums the events into the fields of tn_stats that count collections. */
typedef struct tally {
    listener listener;
    pthread_mutex_t lock;
    tn_stats totals;
} tally;

INTERNAL void tally_init(tally *self, listener **listeners);
INTERNAL void tally_destroy(tally *self);
INTERNAL tn_stats tally_read(tally *self);

/* Defined in log.c: prints one line for each event. */
INTERNAL void log_init(listener *self, listener **listeners);

#endif
