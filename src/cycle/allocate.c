#include "cycle/allocate.h"

#include "cycle/aftermath.h"
#include "cycle/chores.h"
#include "cycle/inspection.h"
#include "cycle/marking.h"
#include "heap/remembered.h"
#include "threads/safepoint.h"

/* A block takes about 100 ns to sweep. Sweeping this many for each one allocated ends the sweep
 * early in the cycle, so the heap does not grow while garbage waits. */
enum { SWEPT_PER_BLOCK = 64 };

/* Finalizers may resurrect their objects and register again, for ever. */
enum { MOST_FINALIZER_ROUNDS = 16 };

/* The alternative to waiting for them is to fail an allocation, so this is generous. */
#define STALLED TN_MILLISECONDS(500)

/* One allocation's way through the slow path. */
typedef struct attempt {
    const allocation *wanted;
    size_t sweep_owed;
    bool paused;  /* it has already had a collection */
    bool starved; /* no memory, well before the budget was spent */
    bool waited, pressed;
    bool helps; /* it owes a slice of marking */
    collection_cause cause;
} attempt;

typedef enum { NEXT_GRANTED, NEXT_WAIT, NEXT_PAUSE, NEXT_LAST_RESORT, NEXT_FAIL } next_step;

static bool is_large(const allocation *wanted) { return wanted->size > LARGE_OBJECT; }

/* A large object can bring the old generation's turn much nearer, all at once. */
static bool pause_is_due(const tn_heap *heap, const attempt *now) {
    if (budget_is_spent(heap) && budget_spent(heap)) return true;
    if (marking_wants_pause(heap) && (!now->paused || now->helps)) return true;
    return !now->paused && is_large(now->wanted) && !heap->sweeper.unfinished &&
           marking_is_due(heap, now->wanted->size);
}

static next_step after_refusal(tn_heap *heap, attempt *now) {
    if (heap->sweeper.unfinished) return NEXT_WAIT;
    now->starved = budget_spent(heap) < heap->budget.eden / 8;
    bool futile =
        now->starved &&
        (now->paused || (heap_is_marking(heap) && heap->space.young_bytes < heap->budget.eden / 8));
    if (!futile) return NEXT_PAUSE;
    if (budget_grant(heap, now->wanted, GRANT_INSISTING)) return NEXT_GRANTED;
    now->cause = heap_is_marking(heap) ? CAUSE_OUTRUN : CAUSE_NO_ROOM;
    return NEXT_LAST_RESORT;
}

/* Does a step of the chores that are owed, and grants the memory if it may. Under the lock. */
static next_step decide(tn_heap *heap, attempt *now) {
    bool helped = LOAD(heap->crew.started) && !now->waited;
    size_t swept = min_size(now->sweep_owed + (helped ? 2 : SWEPT_PER_BLOCK), 4 * SWEPT_PER_BLOCK);
    chore_sweep(heap, swept);
    now->sweep_owed = heap->sweeper.unfinished ? excess(now->sweep_owed, swept) : 0;
    if (!LOAD(heap->crew.started)) chore_trim(heap);
    if (now->sweep_owed) return NEXT_WAIT;
    if (LOAD(heap->disabled)) {
        now->helps = false;
        if (budget_grant(heap, now->wanted, GRANT_INSISTING)) return NEXT_GRANTED;
        return heap->sweeper.unfinished ? NEXT_WAIT : NEXT_FAIL;
    }
    if (pause_is_due(heap, now)) return NEXT_PAUSE;

    pace_state state = marking_pace(heap);
    now->pressed = state != PACE_AHEAD && marking_progress(heap) >= PACE_PRESSED;
    bool must_wait = state >= PACE_OVERDRAWN && is_large(now->wanted);
    now->helps =
        must_wait || (state != PACE_AHEAD && duty_allows_help(heap->duty, state, os_nanoseconds()));
    if (must_wait) return NEXT_WAIT;
    return budget_grant(heap, now->wanted, GRANT_AS_PLANNED) ? NEXT_GRANTED
                                                             : after_refusal(heap, now);
}

/* Marks for one slice. With nothing to steal, as when a helper is on a long list, a thread that is
 * pressed waits the slice out, which slows allocation all the same. Returns whether it did either.
 */
static bool help_to_mark(mutator *self, bool pressed) {
    tn_heap *heap = heap_of(self);
    marker *phase = &heap->marker;
    bool in_crumbs = heap->options.eager || heap->options.stress, waited = false;
    uint64_t deadline = os_nanoseconds() + pacer_slice_ns(heap->options.pause_goal);
    for (unsigned turns = 0; !marker_has_spare_work(phase); os_back_off(&turns), waited = true) {
        bool hopeless = !pressed || marker_is_drained(phase) || gate_is_closed(&heap->crew.chores);
        if (hopeless || os_nanoseconds() >= deadline) return waited;
    }
    size_t done = marking_assist(self, deadline, in_crumbs ? 16 : SIZE_MAX);
    if (marker_has_spare_work(phase)) crew_wake(&heap->crew);
    return done || waited;
}

/* Loops until the memory is granted, or a pause is needed. All the time spent counts as one pause.
 */
static next_step work_for_memory(tn_heap *heap, attempt *now) {
    for (uint64_t started = 0;;) {
        safepoint_poll();
        heap_lock(heap);
        size_t committed = heap->space.pool.committed;
        next_step next = decide(heap, now);
        bool grew = heap->space.pool.committed != committed && faults_are_coming(heap);
        if (grew) want_helpers(heap);
        heap_unlock(heap);
        if (grew) crew_wake(&heap->crew);

        bool helps = now->helps && next <= NEXT_WAIT, waits = next == NEXT_WAIT;
        uint64_t before = helps || waits ? os_nanoseconds() : 0;
        if (((helps && help_to_mark(now->wanted->thread, now->pressed)) || waits) && !started)
            started = before;
        now->waited |= waits;
        if (waits) continue;
        if (started) record_assist(heap, started);
        return next;
    }
}

/* Commits and zeroes a run with a safepoint after each block, so that no pause waits for a huge
 * one. */
static void prepare_run(mutator *self, const type *of) {
    tn_heap *heap = heap_of(self);
    block *head = block_at(&heap->space.pool.map, self->held);
    for (size_t i = 0, committed = POOL_STEP; i < block_span(head); i++) {
        if (i == committed) {
            heap_lock(heap);
            committed += space_extend_run(&heap->space, head, i);
            heap_unlock(heap);
        }
        if (!of->uninitialized) space_zero_run_block(head + i);
        safepoint_poll();
    }
    space_finish_run(&heap->space, head, of);
    self->newest_run = head->start;
}

/* The caller may fill a new object in without barriers, even if it was born old, or was promoted
 * by a pause that came while it was held. */
static void *take_held(const allocation *wanted) {
    mutator *self = wanted->thread;
    if (!wanted->bin) prepare_run(self, wanted->type);
    void *object = self->held;
    self->held = NULL;
    remember_object(mutator_space(self), object);
    return object;
}

static bool could_ever_fit(tn_heap *heap, size_t size) {
    heap_lock(heap);
    size_t limit = heap->space.pool.limit;
    heap_unlock(heap);
    return size <= limit && pool_cost(size) <= limit;
}

/* NULL if the heap is exhausted. */
static void *obtain(const allocation *wanted) {
    mutator *self = wanted->thread;
    tn_heap *heap = heap_of(self);
    if (!wanted->bin && !could_ever_fit(heap, wanted->size)) return NULL;
    attempt now = {.wanted = wanted, .sweep_owed = SWEPT_PER_BLOCK * (wanted->size / BLOCK_SIZE)};
    for (;; now.paused = true) {
        now.starved = now.helps = false;
        now.cause = CAUSE_ALLOCATION;
        next_step next = work_for_memory(heap, &now);
        if (next == NEXT_GRANTED)
            return wanted->bin ? lease_take_object(wanted) : take_held(wanted);

        if (next == NEXT_FAIL) return NULL;
        collection_kind kind = next == NEXT_LAST_RESORT ? COLLECT_FULL : COLLECT_YOUNG;
        pause_outcome outcome = pause_run(
            self, (pause_request){
                      .kind = kind, .cause = now.cause, .wanted = wanted, .starved = now.starved});
        if (outcome == PAUSE_SERVED) return take_held(wanted);
        if (outcome == PAUSE_FAILED) return NULL;
    }
}

/* An allocation that fails inside the handler simply fails. */
static bool handler_wants_retry(mutator *self, size_t size) {
    tn_heap *heap = heap_of(self);
    heap_lock(heap);
    tn_exhaustion_handler handler = heap->on_exhaustion;
    void *data = heap->exhaustion_data;
    heap_unlock(heap);
    if (!handler || self->in_exhaustion_handler) return false;

    self->in_exhaustion_handler = mutator_stack(self);
    preemption_allow();
    bool retry = handler(&self->visible, size, data);
    preemption_defer();
    self->in_exhaustion_handler = NULL;
    return retry;
}

/* After a failure: the dead take memory until their destructors and finalizers have run. `retired`
 * is the count of finalizers from before the attempt. */
static bool more_may_be_free(const allocation *wanted, uint64_t retired) {
    mutator *self = wanted->thread;
    tn_heap *heap = heap_of(self);
    if (LOAD(heap->disabled) || !could_ever_fit(heap, wanted->size)) return false;
    bool had_remains = destructors_are_waiting(heap);
    preemption_allow();
    run_destructors(heap, self, NO_DEADLINE);
    await_finalizers(self, STALLED);
    preemption_defer();
    return had_remains || LOAD(heap->space.finalizers.retired) != retired;
}

static NOINLINE void *allocate_afresh(const allocation *wanted) {
    mutator *self = wanted->thread;
    tn_heap *heap = heap_of(self);
    mutator_expect_free_to_collect(self, "allocation");
    if (wanted->type->table != &heap->space.types) {
        FATAL("allocation of %s, a type that was defined for another heap", wanted->type->name);
    }
    self->newest_run = NULL;
    handles_trim(handles_of(self), &heap->space.pool.ledger);
    if (destructors_are_waiting(heap)) {
        preemption_allow(); /* they are the program's code, and may block */
        destroy_for_a_slice(self);
        preemption_defer();
    }
    start_helpers_if_wanted(heap);
    if (heap->options.stress) pause_under_stress(self);
    if (heap->options.snapshot_signal) snapshot_if_signalled(heap);

    for (unsigned rounds = 0;; rounds++) {
        uint64_t retired = LOAD(heap->space.finalizers.retired);
        void *object = obtain(wanted);
        if (object) return object;
        if (rounds < MOST_FINALIZER_ROUNDS && more_may_be_free(wanted, retired)) continue;
        FETCH_ADD(heap->exhaustions, 1);
        snapshot_if_first_exhaustion(heap);
        if (!handler_wants_retry(self, wanted->size)) return NULL;
    }
}

/* A loop with two allocations might always have the same one come to the end of a lease. Wasting a
 * few cells after each sample puts it out of step. */
static NOINLINE void sample_allocation(const allocation *wanted, void *object, const void *caller) {
    mutator *self = wanted->thread;
    inspection *watching = &heap_of(self)->inspection;
    profile_sample(&watching->profile, self, cell_of(&mutator_space(self)->pool.map, object),
                   caller, &watching->names);
    if (!wanted->bin || wanted->type->destroy) return;
    size_t most = min_size(divide_up(KIB, wanted->bin->cell_size), 23);
    for (size_t left = profile_vary(self, 2 * most) - most; left && lease_take_object(wanted);)
        left--;
}

void *allocate(mutator *self, const type *of, size_t size) {
    allocation wanted = {.thread = self, .type = of, .size = size, .bin = type_bin(of, size)};
    mutator_expect_running(self, "allocation");
    preemption_defer();
    void *object = wanted.bin && !LOAD(self->visible.status) ? lease_take_object(&wanted) : NULL;
    if (!object) {
        object = allocate_afresh(&wanted);
        heap_of(self)->keeper.after_allocation(heap_of(self));
    }
    if (UNLIKELY(sample_is_due(&heap_of(self)->inspection.profile, self)) && object)
        sample_allocation(&wanted, object, __builtin_return_address(0));
    preemption_allow();
    return object;
}
