#include "threads/crew.h"

#include "threads/preempt.h"

/* Waking a helper takes some 50 µs, and work comes in bursts, so it looks out for about that long
 * before it sleeps. */
enum { TURNS_BEFORE_SLEEP = 300 };

static bool join_job(crew *self, unsigned worker, uint32_t *last_joined) {
    if (LOAD(self->job_number) == *last_joined || !gate_enter(&self->jobs)) return false;
    *last_joined = self->job_number;
    FETCH_ADD(self->joined, 1);
    tn_phase phase = self->job_phase;
    uint64_t started = self->after_job ? os_nanoseconds() : 0;
    self->job(self->job_context, worker);
    gate_leave(&self->jobs);
    if (self->after_job) self->after_job(self->chore_context, phase, started);
    return true;
}

static void wait_for_call(crew *self, uint32_t seen) {
    for (unsigned turns = 0; turns < TURNS_BEFORE_SLEEP; os_back_off(&turns)) {
        if (LOAD(self->calls) != seen) return;
    }
    FETCH_ADD(self->asleep, 1);
    os_wait(&self->calls, seen, 0);
    FETCH_SUB(self->asleep, 1);
}

static int holds;

void crews_hold_back(int change) { FETCH_ADD(holds, change ? change : -LOAD(holds)); }

static void *helper_main(void *argument) {
    const helper *mine = argument;
    crew *self = mine->crew;
    unsigned worker = 1 + (unsigned)(mine - self->helpers);
    preemption_defer(); /* it is always inside the library */
    checker_ignore_accesses(true);
    for (uint32_t last_joined = 0, seen; seen = LOAD(self->calls), !LOAD(self->dismissed);) {
        if (!join_job(self, worker, &last_joined) &&
            (LOAD(holds) || !self->chore(self->chore_context, worker)))
            wait_for_call(self, seen);
    }
    checker_ignore_accesses(false);
    return NULL;
}

void crew_init(crew *self, unsigned size, crew_chore chore, void *context) {
    *self = (crew){.size = size,
                   .avoided_cpu = -1,
                   .jobs = {GATE_CLOSED},
                   .chore = chore,
                   .chore_context = context};
}

void crew_start(crew *self) {
    for (unsigned i = 0; i < self->size; i++) {
        helper *next = &self->helpers[i];
        next->crew = self;
        if (!os_start_thread(&next->thread, "tenure helper", helper_main, next)) return;
        os_keep_off_cpu(next->thread, os_current_cpu());
        STORE(self->started, i + 1);
    }
}

/* The kernel may wake a thread on its waker's CPU though another is idle, above all in a virtual
 * machine. The two then take turns of some milliseconds, and each of the helper's is a stall. */
static void keep_helpers_away(crew *self) {
    int cpu = os_current_cpu();
    unsigned started = LOAD(self->started);
    if (!started || LOAD(self->avoided_cpu) == cpu || EXCHANGE(self->avoided_cpu, cpu) == cpu)
        return;
    for (unsigned i = 0; i < started; i++) os_keep_off_cpu(self->helpers[i].thread, cpu);
}

static void call_helpers(crew *self) {
    FETCH_ADD(self->calls, 1);
    if (__atomic_load_n(&self->asleep, __ATOMIC_SEQ_CST)) os_wake(&self->calls);
}

void crew_wake(crew *self) {
    if (LOAD(self->asleep)) keep_helpers_away(self);
    call_helpers(self);
}

void crew_forget_helpers(crew *self) {
    const crew before = *self;
    crew_init(self, before.size, before.chore, before.chore_context);
    self->patient = before.patient;
    self->after_job = before.after_job;
}

void crew_dismiss(crew *self) {
    STORE(self->dismissed, true);
    gate_close(&self->chores);
    call_helpers(self);
    for (unsigned i = 0; i < self->started; i++) os_join_thread(self->helpers[i].thread);
    STORE(self->started, 0);
}

void crew_run(crew *self, tn_phase phase, crew_job job, void *context) {
    self->job_phase = phase;
    self->job = job;
    self->job_context = context;
    STORE(self->joined, 0);
    STORE(self->job_number, self->job_number + 1);
    gate_open(&self->jobs);
    keep_helpers_away(self);
    call_helpers(self);
    for (unsigned turns = 0; self->patient && LOAD(self->started) && !LOAD(self->joined);)
        os_back_off(&turns);
    job(context, 0);
    gate_close(&self->jobs);
}
