/* A mutator is one thread's attachment to one heap, and the world is all of a heap's mutators.
 *
 * A mutator's fields belong to its thread while it runs, and to the collector once it is stopped.
 * The list of mutators changes only under the world's lock, which a pause holds throughout. */
#ifndef TENURE_MUTATOR_H
#define TENURE_MUTATOR_H

#include "base/gate.h"
#include "heap/candidates.h"
#include "heap/lease.h"
#include "threads/fiber.h"

/* 4 KiB of entries: the log is emptied once in 256 recorded stores. */
enum { STORE_LOG_ENTRIES = 256 };

typedef struct logged_store {
    const void *holder;
    uintptr_t word;
} logged_store;

/* Bits of tn_thread.status. */
enum {
    STATUS_STOPPED = 1,   /* set by the thread: it will not touch the heap */
    STATUS_REQUESTED = 2, /* set by the collector: stop, and stay stopped */
    STATUS_STRESSED = 4,  /* every poll takes the slow path */
};

typedef struct world {
    space *space;
    pthread_mutex_t lock;
    struct mutator *mutators;
    struct mutator
        *spare; /* the last to detach, so that a use of it is named; the next reuses it */
    struct tn_root *roots;  /* under the space's lock */
    size_t allocated_bytes; /* by all threads, ever; under the space's lock */
    unsigned allocating;    /* threads that did so in the last period */
    unsigned parked;        /* threads that are stopped, and waiting to go on */
    candidate_set candidates;
    int preempt_signal;                         /* or zero */
    void (*on_detach)(struct mutator *leaving); /* called under the lock, if it is set */
    gate clearing;      /* open while weak slots may hold doomed objects: see collect/clear.h */
    int slowest_thread; /* in the last stop */
    uint64_t patience;  /* how long a pause waits for a thread before it sends the signal */
    uint32_t forking;   /* the number of the fork that the threads are being stopped for, or zero */
    bool stores_lost;   /* since the last pause, a fork has left stores without their barriers */
    bool stranded;      /* in the child of a fork that could not hold the heap still */
} world;

static inline bool world_is_clearing(const world *threads) {
    return !gate_is_closed(&threads->clearing);
}

static inline uint8_t watched_states(const world *threads) {
    return threads->space->shading ? STATE_YOUNG | STATE_OLD : STATE_YOUNG;
}

typedef enum { ROLE_PROGRAM, ROLE_FINALIZER, ROLE_KEEPER } thread_role;

typedef struct mutator {
    world *world;
    void *owner;                  /* its thread's mark; NULL once that has detached */
    struct mutator *next, **link; /* in the world */
    struct mutator *sibling;      /* this thread's attachment to another heap */
    unsigned attachments;
    int thread_id;
    unsigned polling; /* while not zero, the signal is not for it */
    bool precise;
    thread_role role;
    bool preempted;            /* stopped by the signal, not at a safepoint */
    bool signalling;           /* a collector is deciding whether to send it, or sending it */
    bool was_preempted;        /* in the last pause, so not worth waiting for */
    const unsigned *deferrals; /* its thread's count: see preempt.h */
    os_stack own_stack;
    os_call asleep_in;    /* when the keeper last looked */
    uint32_t leashed_for; /* a fork's number: see preempt.h */
    int disabling;        /* how much more often it has disabled collection than enabled it */
    bool in_destructor;
    bool parked; /* stopped by run_stopped, as against a safe region */

    /* While stopped, the thread's references are in `stack_pointer` to `stack.high`, and `saved`.
     */
    os_stack stack;
    char *stack_pointer;
    char *safe_frame; /* the frame that is in a safe region, or NULL */
    saved_words saved;

    tn_fiber *fiber; /* whose stack that is, or NULL */
    tn_fiber home;   /* its own stack, while it is on another */
    bool switching;

    bool suspended; /* it stays stopped after a pause */
    void *guest;    /* for whoever drives a bare heap, and reports its stack */

    /* The stacks on which the library is calling the program, or NULL. Each may switch away, but
     * must come back on this thread. */
    tn_fiber *finalizing, *walking, *in_exhaustion_handler;
    finalizer_list batch;
    uint64_t calls_at_last_wait; /* of the finalizer thread */

    void *held; /* a root: a new object on its way to the caller, or a queue that it waits on */
    void *newest_run; /* until the next safepoint, it may be written without barriers */
    handle_chunk *handle_chunks;
    struct tn_root *own_roots;

    int64_t bytes_to_sample; /* these three are the allocation profile's */
    bool is_sampled;
    uint64_t random;

    size_t logged;
    logged_store store_log[STORE_LOG_ENTRIES];

    lease_set leases;
    tn_thread visible; /* what the inline paths see; followed by `leases.listed` */
} mutator;

static inline mutator *mutator_of(const tn_thread *self) {
    return (mutator *)((uintptr_t)self - offsetof(mutator, visible));
}

static inline space *mutator_space(const mutator *self) { return self->world->space; }

static inline tn_fiber *mutator_stack(mutator *self) {
    return self->fiber ? self->fiber : &self->home;
}

static inline bool mutator_is_calling_on(const mutator *self, const tn_fiber *stack) {
    return self->finalizing == stack || self->walking == stack ||
           self->in_exhaustion_handler == stack;
}

/* Says why the caller may not do this with this mutator, and aborts. */
INTERNAL _Noreturn void mutator_refuse(const mutator *self, const char *action);

/* Aborts, naming `action`, unless it is the calling thread's. */
static inline void mutator_expect_own(const mutator *self, const char *action) {
    if (UNLIKELY(TN_LOAD_(self->owner) != os_thread_mark())) mutator_refuse(self, action);
}

/* The same, and also if the thread is in a safe region or a collector's callback. */
static inline void mutator_expect_running(const mutator *self, const char *action) {
    if (UNLIKELY(TN_LOAD_(self->owner) != os_thread_mark() || !self->visible.block_mask))
        mutator_refuse(self, action);
}

/* Where a thread may not store references, the barrier gets a table in which every block is both
 * old and young. So each store leaves the inline path, and is refused. */
static inline void mutator_bar_stores(mutator *self, bool barred) {
    static const uint8_t every_state = UINT8_MAX;
    TN_SET_(self->visible.block_mask, 0);
    TN_SET_(self->visible.block_states,
            barred ? &every_state : mutator_space(self)->pool.map.states);
    if (!barred) TN_SET_(self->visible.block_mask, mutator_space(self)->pool.map.state_mask);
}

/* The same, and also where it must not reach a safepoint. */
static inline void mutator_expect_free_to_collect(const mutator *self, const char *action) {
    mutator_expect_running(self, action);
    if (self->switching) FATAL("%s after a switch of stacks, and before tn_fiber_resume", action);
    if (self->visible.updating) FATAL("%s between tn_begin_update and tn_end_update", action);
    if (self->in_destructor) FATAL("%s inside a destructor", action);
    if (self->world->stranded)
        FATAL("%s in a child that was forked while the heap was half changed, and so may only exec "
              "or exit",
              action);
}

static inline handle_stack handles_of(const mutator *self) {
    return (handle_stack){self->handle_chunks, self->visible.handles.top};
}

/* The calling thread's attachments, linked by `sibling`. */
INTERNAL mutator *mutators_of_this_thread(void);

/* The calling thread's attachment to this world, or NULL. */
INTERNAL mutator *mutator_current(const world *threads);

/* A thread of the library's says which it is, before it attaches. */
INTERNAL void take_role(thread_role role);

/* NULL if there is no memory. */
INTERNAL mutator *mutator_attach(world *threads, bool precise, uint32_t status);
INTERNAL void mutator_detach(mutator *self);

INTERNAL void world_release_spare(world *threads);

/* In the child of a fork, which was made with the world's lock held and the space's free: drops the
 * other threads, and any root that lies in their stacks, since new threads will be given those. */
INTERNAL void world_forget_others(world *threads);

/* As handles_grow. */
INTERNAL bool mutator_grow_handles(mutator *self);

/* Retires the finalizers that it has run, and gives back the rest of its batch. */
INTERNAL void mutator_end_batch(mutator *self);

/* These need the space's lock. The flush leaves nothing in a thread that the collector needs to
 * know of, except its roots. */
INTERNAL void mutator_close_lease(mutator *self, tn_buffer *buffer);
INTERNAL void mutator_flush(mutator *self);
INTERNAL void world_flush(world *threads);

/* Ends a pause's work: remembers the objects that preempted threads may still be filling in. */
INTERNAL void world_remember_unfinished(world *threads);

#endif
