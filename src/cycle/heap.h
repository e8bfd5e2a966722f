/* A heap: the space, its threads, the phases' state and the current plans, in one place. */
#ifndef TENURE_HEAP_H
#define TENURE_HEAP_H

#include "collect/mark.h"
#include "collect/scavenge.h"
#include "collect/sweep.h"
#include "inspect/profile.h"
#include "inspect/stats.h"
#include "inspect/strays.h"
#include "inspect/trace.h"
#include "policy/old.h"
#include "policy/pacer.h"
#include "policy/soft.h"
#include "threads/preempt.h"

/* Under this, pauses come before speed. The first touch of a huge page has been seen to take half
 * of it. */
#define SHORT_GOAL TN_MILLISECONDS(5)

/* What may be allocated before the next collection, and where. Each pause makes a new one. */
typedef struct budget {
    size_t eden;
    size_t start;     /* the world's allocated_bytes when it was made */
    size_t start_old; /* the old generation's size then */
    uint64_t start_owed_ns;
    uint64_t owed_ns, most_owed_ns; /* for a scavenge that has to give up */
    size_t reserve;   /* memory to leave free: for survivors, or if untraced, for the next sample */
    size_t eden_bins; /* how many bins have asked for an eden block */
    uint64_t period;  /* for the bins' streaks; zero samples them all */
    bool untraced;    /* the next collection will hand eden over, so allocate in old holes first */
} budget;

/* Each least is how low `bytes` has been since some point; threads race on them, harmlessly. */
typedef struct external_memory {
    size_t bytes;
    size_t least_in_period,
        least;                 /* since the last traced scavenge, and the end of the last marking */
    size_t at_start, floating; /* when that marking began, and its growth from then to the end */
    bool sweeping;             /* after that marking, perhaps */
} external_memory;

typedef struct finalizer_thread {
    spin_lock starting;
    bool started, dismissed;
    bool wanted; /* it has been started before, so objects may have finalizers */
    pthread_t thread;
    listener restarter;
    CACHE_ALIGNED uint64_t calls; /* that it has finished */
} finalizer_thread;

/* See api/keeper.c. */
typedef struct keeper {
    listener waker;
    enum { KEEPER_NONE, KEEPER_RUNNING, KEEPER_RETIRED } state; /* under the world's lock */
    pthread_t thread;
    bool dismissed;
    bool watching;                           /* it will look again soon, without being called */
    void (*after_allocation)(tn_heap *heap); /* of the slow kind */
    uint32_t signal;                         /* it sleeps on this */
} keeper;

typedef struct builtin_types {
    tn_type reference, weak, ambiguous;
    tn_type handle_page, fiber;
    tn_type refs[TN_PHANTOM + 1], queue, ephemeron;
    tn_type weak_map, map_entry, buckets;
} builtin_types;

/* See inspection.h. */
typedef struct inspection {
    /* Runs `work` with the threads stopped and flushed. A bare heap's driver has its own way. */
    void (*while_stopped)(tn_heap *heap, void (*work)(void *data), void *data);
    tn_names names;
    tn_heap *next;
    int process;
    unsigned number; /* for its files' names */
    uint32_t signals_seen;
    bool was_exhausted;
    profiler profile;
    tracer trace;
} inspection;

struct tn_heap {
    world world; /* first: a mutator's world is its heap */
    space space;
    tn_options options; /* fixed, with defaults filled in */
    unsigned cpus;
    uint64_t born; /* on the system's clock */

    /* Under the space's lock. */
    young_plan young;
    budget budget;
    mark_history history;
    pace pace;
    duty duty;
    sweeper sweeper;
    bool limit_given;
    size_t swept_room;
    size_t live_bytes, spared_bytes, floating_bytes; /* at the last full collection */
    size_t budgeted_since_full; /* a period that starved for blocks counts for much more */
    uint64_t last_cycle_ended;
    unsigned quiet_cycles; /* in a row, with no allocation before them */
    soft_history soft;
    size_t eden_floor, candidate_cells; /* in the cycle under way */
    /* Of the cycle under way: see marking_hand_over. */
    enum { HANDING_OVER_NONE, HANDING_OVER_WHITE, HANDING_OVER_GREY } handing_over;
    size_t trim_target;                 /* while not zero, memory is going back to the system */
    block *faulted_in[1 + MAX_HELPERS]; /* by each helper, and not yet back in the pool */
    bool full_was_forced;               /* by allocation, not by request or stress */
    unsigned tight_streak;
    enum { HELPERS_UNNEEDED, HELPERS_WANTED, HELPERS_STARTED } helpers;
    tn_exhaustion_handler on_exhaustion;
    tn_collection_fn on_collection;
    void *exhaustion_data, *collection_data;
    void *handle_pages, *free_handle; /* see api/globals.c */

    /* Under the world's lock. `pauses` may also be read by a running thread. */
    uint64_t pauses, last_pause_ended;
    size_t survivor_bytes;
    scavenger scavenger;

    /* Each of these says how it is shared. */
    marker marker;
    crew crew;
    listener *listeners;
    listener log, watcher;
    tally tally;
    stray_history strays;

    uint64_t stress_chances, exhaustions;
    unsigned destroying; /* threads that are running a batch of destructors */
    unsigned disabled;
    bool pausing;
    external_memory external;
    finalizer_thread finalizer_thread;
    keeper keeper;
    builtin_types types;
    tn_heap *next; /* in the process: see api/process.h */

    /* Most of these are buffers, which are never touched unless a file is written. */
    inspection inspection;
    option_paths paths;
};

static inline tn_heap *heap_of(const mutator *self) { return (tn_heap *)self->world; }
#define HEAP_AROUND(address, member) \
    ((tn_heap *)(void *)((char *)(address)-offsetof(tn_heap, member)))

static inline bool heap_is_marking(const tn_heap *heap) {
    return heap->space.shading != SHADE_NOTHING;
}

/* With threads of the program on every CPU, marking beside them gains nothing, and each moment that
 * it lasts makes more garbage outlive it. So it starts late, and they all help. */
static inline bool heap_is_crowded(const tn_heap *heap) {
    return heap->world.allocating > 1 && heap->world.allocating >= heap->cpus;
}

/* A thread that holds the lock must not be stopped by the signal. */
static inline void heap_lock(tn_heap *heap) {
    preemption_defer();
    space_lock(&heap->space);
}

static inline void heap_unlock(tn_heap *heap) {
    space_unlock(&heap->space);
    preemption_allow();
}

/* Bracket a pause, under the world's lock. The first returns how many threads the signal stopped.
 */
INTERNAL unsigned heap_stop(tn_heap *heap);
INTERNAL void heap_resume(tn_heap *heap);

/* In a pause. `survivors` is the part of the young generation that the last one left. */
static inline space_sizes heap_spaces(const tn_heap *heap, size_t survivors) {
    const space *objects = &heap->space;
    size_t young = objects->young_bytes, tables = LOAD(objects->pool.ledger.bytes);
    return (space_sizes){excess(young, survivors), min_size(young, survivors), objects->old_bytes,
                         excess(objects->pool.committed, young + objects->old_bytes), tables};
}

/* What a collection leaves. */
static inline void heap_describe(const tn_heap *heap, collection_event *event) {
    const space *objects = &heap->space;
    event->spaces_after = heap_spaces(heap, objects->young_bytes);
    event->bytes_after = objects->young_bytes + objects->old_bytes;
    event->committed_bytes = objects->pool.committed + event->spaces_after.tables;
    event->allocated_bytes = heap->world.allocated_bytes;
    event->live_bytes = heap->live_bytes;
    event->max_heap = objects->pool.limit;
    event->slowest_thread = heap->world.slowest_thread;
}

/* `event`'s times are on the system's clock. */
static inline void heap_publish(const tn_heap *heap, collection_event event) {
    event.started -= heap->born;
    event.ended -= heap->born;
    event_publish(heap->listeners, &event);
}

#endif
