/* The event stream: what each collection did, told once to whoever listens. Listeners are called
 * one at a time, after the pause has ended. */
#ifndef TENURE_EVENT_H
#define TENURE_EVENT_H

#include "base/base.h"

/* Each does what the one before it does, and more. */
typedef enum { COLLECT_YOUNG, COLLECT_FULL, COLLECT_PACK } collection_kind;

typedef enum { CAUSE_ALLOCATION, CAUSE_REQUEST, CAUSE_STRESS, CAUSE_LIMIT } collection_cause;

typedef struct collection_event {
    collection_kind kind;
    collection_cause cause;
    tn_gear gear;
    bool compacted, exhausted;
    uint64_t started, ended; /* in nanoseconds since the heap was made */
    size_t bytes_before, bytes_after, committed_bytes;
    size_t copied_bytes, promoted_bytes, compacted_bytes;
} collection_event;

typedef struct listener {
    void (*notify)(struct listener *self, const collection_event *event);
    struct listener *next;
} listener;

static inline void event_subscribe(listener **listeners, listener *added) {
    added->next = *listeners;
    *listeners = added;
}

static inline void event_publish(listener *listeners, const collection_event *event) {
    for (listener *each = listeners; each; each = each->next) each->notify(each, event);
}

#endif
