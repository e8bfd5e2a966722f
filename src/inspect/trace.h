/* The trace: a listener that writes the event stream to a file, as docs/formats.md describes. The
 * file is brought up to date after each collection, and always ends with a whole event. */
#ifndef TENURE_TRACE_H
#define TENURE_TRACE_H

#include "base/event.h"
#include "base/output.h"

typedef struct tracer {
    listener listener;
    pthread_mutex_t lock; /* whoever holds it has deferred preemption, or is a helper */
    const tn_options *options;
    bool bare;
    size_t max_heap;
    unsigned helpers;
    int process;
    uint64_t serial; /* tells it from every other trace of this process */
    output out;
} tracer;

/* The fields from `options` to `helpers` have been set, and the rest are zeros. */
INTERNAL void trace_begin(tracer *self, listener **listeners, unsigned number);

/* Later events are dropped. Of `last`, the time and the sizes count. */
INTERNAL void trace_end(tracer *self, const collection_event *last);

#endif
