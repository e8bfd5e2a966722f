/* The objects behind tn_ref, tn_queue and tn_ephemeron, as the collector knows them, and the state
 * that they share. */
#ifndef TENURE_REFERENCES_H
#define TENURE_REFERENCES_H

#include "base/lock.h"

struct tn_ref {
    void *referent;
    void *link; /* its queue, until it is cleared; then the next in that queue */
    void *value;
};

typedef struct soft_ref {
    tn_ref ref;
    uint64_t last_used; /* a reading of the soft clock */
} soft_ref;

struct tn_queue {
    tn_ref *first, *last;
    int descriptor; /* an event counter that is set while the queue is not empty */
    bool has_descriptor;
};

struct tn_ephemeron {
    void *key, *value;
};

/* Ages, on the soft clock, fall in four classes to each doubling. */
enum { SOFT_AGE_CLASSES = 4 * 64 };

static inline size_t soft_age_class(uint64_t age) {
    size_t shift = (size_t)(61 - __builtin_clzll(age | 4));
    return 4 * shift + (age >> shift);
}

/* The least age in a class. */
static inline uint64_t soft_class_age(size_t age_class) {
    size_t shift = excess(age_class / 4, 1);
    return (uint64_t)(age_class - 4 * shift) << shift;
}

typedef struct reference_state {
    CACHE_ALIGNED spin_lock queues; /* guards the contents of every queue */
    bool unannounced; /* a queue has ceased to be empty, and waiters have not been woken */
    bool any_descriptors;
    uint32_t signal; /* they sleep on this */
    CACHE_ALIGNED uint64_t
        soft_clock;   /* counts uses; threads race on it, so it may slip back a little */
    size_t soft_made; /* roughly, since the last marking began */

    /* Of the marking under way, or else the last. */
    CACHE_ALIGNED uint64_t soft_start;  /* the clock when it began */
    uint64_t soft_cutoff;               /* references last used before this are as good as weak */
    size_t soft_kept[SOFT_AGE_CLASSES]; /* how many others it has met, by their age at its start */
} reference_state;

#endif
