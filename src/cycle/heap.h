/* A heap: the space, its threads, the phases' state and the current plan, in one place. */
#ifndef TENURE_HEAP_H
#define TENURE_HEAP_H

#include "collect/mark.h"
#include "collect/scavenge.h"
#include "collect/sweep.h"
#include "inspect/stats.h"
#include "policy/old.h"

/* What may be allocated before the next collection, and where. Each pause makes a new one. */
typedef struct budget {
    size_t eden;
    size_t start;     /* the world's allocated_bytes when it was made */
    size_t reserve;   /* memory to leave free: for survivors, or if untraced, for the next sample */
    size_t eden_bins; /* how many bins have asked for an eden block */
    uint64_t period;  /* for the bins' streaks; zero samples them all */
    bool untraced;    /* the next collection will hand eden over, so allocate in old holes first */
} budget;

struct tn_heap {
    world world; /* first: a mutator's world is its heap */
    space space;
    tn_options options; /* fixed, with defaults filled in */
    uint64_t born;      /* on the system's clock */

    /* Under the space's lock. */
    young_plan young;
    budget budget;
    sweeper sweeper;
    bool limit_given;
    size_t swept_room;
    size_t live_bytes;          /* at the last full collection */
    size_t budgeted_since_full; /* a period that starved for blocks counts for much more */
    bool full_was_forced;       /* by allocation, not by request or stress */
    unsigned tight_streak;
    tn_exhaustion_handler on_exhaustion;
    void *exhaustion_data;
    void *handle_pages, *free_handle; /* see api/globals.c */

    /* Under the world's lock. `pauses` may also be read by a running thread. */
    uint64_t pauses, last_pause_ended;
    listener *listeners;
    listener log;
    tally tally;
    scavenger scavenger;
    marker marker;

    uint64_t stress_chances;
    tn_type reference_type, ambiguous_type, handle_page_type;
};

static inline tn_heap *heap_of(const mutator *self) { return (tn_heap *)self->world; }
static inline uint64_t heap_age(const tn_heap *heap) { return os_nanoseconds() - heap->born; }

static inline void heap_lock(tn_heap *heap) { pthread_mutex_lock(&heap->space.lock); }
static inline void heap_unlock(tn_heap *heap) { pthread_mutex_unlock(&heap->space.lock); }

#endif
