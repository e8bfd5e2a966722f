/* The crew: a heap's helper threads.
 *
 * A helper does two kinds of work. In a pause it may join a job, which the collecting thread leads
 * and could finish alone. Between pauses it does chores. Each kind is behind a gate, and closing a
 * gate waits only for helpers that are inside it, never for one that has yet to wake. */
#ifndef TENURE_CREW_H
#define TENURE_CREW_H

#include "base/gate.h"
#include "base/options.h"

/* `worker` is 0 for the thread that leads a job, and from 1 up for helpers. */
typedef void (*crew_job)(void *context, unsigned worker);

/* Does a little work, entering `chores` for whatever a pause must not overlap. Returns false if
 * there was none. */
typedef bool (*crew_chore)(void *context, unsigned worker);

typedef struct helper {
    struct crew *crew;
    pthread_t thread;
} helper;

typedef struct crew {
    unsigned size; /* that it may grow to */
    unsigned started;
    bool dismissed;
    bool patient;   /* a job waits for a helper to join: for tests */
    uint32_t calls; /* helpers sleep on this */
    uint32_t asleep;
    int avoided_cpu;

    gate jobs, chores;
    crew_job job;
    void *job_context;
    tn_phase job_phase;
    void (*after_job)(void *chore_context, tn_phase phase,
                      uint64_t started); /* on a helper; may be NULL */
    uint32_t job_number, joined;
    crew_chore chore;
    void *chore_context;
    helper helpers[MAX_HELPERS];
} crew;

INTERNAL void crew_init(crew *self, unsigned size, crew_chore chore, void *context);

/* Starts as many of the helpers as it can, once. Not in a pause. */
INTERNAL void crew_start(crew *self);
INTERNAL void crew_dismiss(crew *self);

/* In the child of a fork, which has none. They can be started again. */
INTERNAL void crew_forget_helpers(crew *self);

/* While the sum of these is not zero, no helper in the process begins a chore. Zero resets it. */
INTERNAL void crews_hold_back(int change);

/* There may be chores to do. */
INTERNAL void crew_wake(crew *self);

/* Runs a job on this thread, and on each helper that wakes before this thread has finished it. */
INTERNAL void crew_run(crew *self, tn_phase phase, crew_job job, void *context);

#endif
