/* The event stream: what each pause did, told once to whoever listens. Listeners are called
 * outside it, perhaps by several threads at once. */
#ifndef TENURE_EVENT_H
#define TENURE_EVENT_H

#include "base/base.h"

typedef enum {
    EVENT_YOUNG,
    EVENT_FULL,       /* a pause that finished a marking */
    EVENT_ASSIST,     /* one thread paused, to help or to wait */
    EVENT_BACKGROUND, /* a helper worked, and nothing paused */
    EVENT_SHARE,      /* a helper did its part of a pause; told only while there is a trace */
    EVENT_START,      /* a pause of all threads is about to begin; only the cause is known */
} event_kind;

/* The last three are the causes of a last resort. */
typedef enum {
    CAUSE_ALLOCATION,
    CAUSE_REQUEST,
    CAUSE_STRESS,
    CAUSE_LIMIT,
    CAUSE_IDLE,
    CAUSE_EXTERNAL,
    CAUSE_OUTRUN,
    CAUSE_NO_ROOM,
    CAUSE_THRASHING,
} collection_cause;

static inline bool keeps_to_goal(collection_cause cause) {
    return cause == CAUSE_ALLOCATION || cause == CAUSE_IDLE || cause == CAUSE_EXTERNAL;
}

static inline bool is_last_resort(collection_cause cause) { return cause >= CAUSE_OUTRUN; }

static inline const char *cause_name(collection_cause cause) {
    static const char *const names[] = {"allocation",
                                        "request",
                                        "stress",
                                        "new limit",
                                        "idle",
                                        "external memory",
                                        "last resort: allocation outran marking",
                                        "last resort: no room",
                                        "last resort: thrashing"};
    return names[cause];
}

/* A bare heap has no gear. */
static inline const char *gear_name(tn_gear gear) {
    static const char *const names[] = {"mark and sweep", "copy", "in place", "untraced"};
    return names[gear];
}

static inline const char *phase_name(tn_phase phase) {
    static const char *const names[TN_PHASES] = {"time to safepoint", "scavenge", "mark",
                                                 "compact"};
    return names[phase];
}

/* These add up to the memory that is committed. */
typedef struct space_sizes {
    size_t eden, survivors, old, free, tables;
} space_sizes;

typedef struct collection_event {
    event_kind kind;
    collection_cause cause;
    tn_gear gear;
    bool marking;             /* is under way after it */
    bool begun_in_background; /* in a bare heap, where that is not the rule */
    bool gave_up, parallel, compacted, exhausted;
    unsigned preempted;
    int slowest_thread; /* the last that was waited for */
    tn_phase share_of;
    uint64_t started, ended; /* in nanoseconds since the heap was made */
    uint64_t phase_ns[TN_PHASES];
    size_t bytes_before, bytes_after, committed_bytes;
    size_t allocated_bytes, live_bytes, max_heap, born_old_bytes;
    space_sizes spaces_before, spaces_after;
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
