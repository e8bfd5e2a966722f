/* Fork: brings every heap to a state that one thread can go on from.
 *
 *  1. Take each world's lock, so that no pause is under way or can begin.
 *  2. Call the helpers off, and have each other thread stop or take the leash (threads/preempt.h).
 *  3. Take the locks that threads which are not attached may use.
 *  4. Fork. The parent undoes all that. The child also drops the threads that it lacks, and starts
 *     the library's own again when it needs them, so one that only execs pays nothing for those. */
#include "api/builtin.h"
#include "api/finalizers.h"
#include "api/process.h"
#include "cycle/chores.h"
#include "threads/safepoint.h"

/* Counting as parked gives this thread a turn between one pause and the next. */
static void keep_pauses_out(world *threads) {
    FETCH_ADD(threads->parked, 1);
    lock_giving_way(&threads->lock);
    FETCH_SUB(threads->parked, 1);
}

static void quieten(tn_heap *heap, uint32_t fork_number) {
    mutator *self = mutator_current(&heap->world);
    if (self) STORE(self->leashed_for, fork_number);
    heap->world.forking = fork_number;
    gate_shut(&heap->crew.chores);
    world_stop_by(&heap->world, NO_DEADLINE);
    gate_close(&heap->crew.chores);
}

void fork_prepare(tn_heap *first) {
    for (tn_heap *heap = first; heap; heap = heap->next) keep_pauses_out(&heap->world);
    preemption_defer();
    uint32_t fork_number = leashes_begin();
    for (tn_heap *heap = first; heap; heap = heap->next) quieten(heap, fork_number);
    for (tn_heap *heap = first; heap; heap = heap->next) {
        space_lock(&heap->space);
        pthread_mutex_lock(&heap->tally.lock);
    }
}

/* What the threads that are gone had disabled, they will never enable. */
static unsigned disabled_without_others(const tn_heap *heap, const mutator *self) {
    int theirs = 0;
    for (const mutator *each = heap->world.mutators; each; each = each->next)
        theirs += each == self ? 0 : each->disabling;
    return theirs > 0 ? (unsigned)excess(heap->disabled, (size_t)theirs) : heap->disabled;
}

static void carry_on_alone(tn_heap *heap) {
    mutator *self = mutator_current(&heap->world);
    heap->disabled = disabled_without_others(heap, self);
    heap->destroying = self && self->in_destructor;
    heap->space.lock_waiters = 0;
    forget_helpers(heap);
    finalizer_thread_forget(heap);
    heap->keeper.state = KEEPER_NONE;
    heap->keeper.dismissed = true; /* as the threads are dropped */
    world_forget_others(&heap->world);
    heap->keeper.dismissed = false;
    queues_after_fork(heap);
}

void fork_finish(tn_heap *first, bool in_child) {
    leashes_end();
    for (tn_heap *heap = first; heap; heap = heap->next) {
        pthread_mutex_unlock(&heap->tally.lock);
        space_unlock(&heap->space);
        if (in_child) carry_on_alone(heap);
        heap->world.forking = 0;
        world_resume(&heap->world);
        gate_open(&heap->crew.chores);
        crew_wake(&heap->crew);
        pthread_mutex_unlock(&heap->world.lock);
    }
    preemption_allow();
}
