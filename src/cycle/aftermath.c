#include "cycle/aftermath.h"

#include "collect/clear.h"
#include "cycle/chores.h"
#include "cycle/pause.h"
#include "heap/remains.h"
#include "threads/safepoint.h"

void run_destructors(tn_heap *heap, mutator *self, uint64_t deadline) {
    remains_batch batch;
    do {
        heap_lock(heap);
        remains_take(&heap->space, &batch);
        if (batch.count) FETCH_ADD(heap->destroying, 1);
        heap_unlock(heap);
        if (self) self->in_destructor = true;
        for (size_t i = 0; i < batch.count; i++) batch.each[i].destroy(heap, batch.each[i].copy);
        if (self) self->in_destructor = false;
        if (batch.count) FETCH_SUB(heap->destroying, 1);
        safepoint_poll();
    } while (batch.count && (deadline == NO_DEADLINE || os_nanoseconds() < deadline));
}

void destroy_for_a_slice(mutator *self) {
    tn_heap *heap = heap_of(self);
    uint64_t started = os_nanoseconds();
    run_destructors(heap, self, started + pacer_slice_ns(heap->options.pause_goal));
    record_assist(heap, started);
}

void finish_sweep_and_destroy(mutator *self) {
    tn_heap *heap = heap_of(self);
    heap_lock(heap);
    /* Another thread may be beginning one sweep after another. */
    for (uint8_t epoch = heap->space.epoch;
         heap->sweeper.unfinished && heap->space.epoch == epoch;) {
        chore_sweep(heap, SWEEP_STEP);
        heap_unlock(heap);
        run_destructors(heap, self, NO_DEADLINE);
        heap_lock(heap);
    }
    heap_unlock(heap);
    run_destructors(heap, self, NO_DEADLINE);
}

void await_destructors(mutator *self) {
    while (LOAD(heap_of(self)->destroying))
        wait_safely(self, &(uint32_t){0}, 0, TN_MICROSECONDS(50));
}

void *once_cleared(mutator *self, void *object) {
    if (LIKELY(!world_is_clearing(self->world))) return object;
    tn_heap *heap = heap_of(self);
    preemption_defer();
    bool waits = clearing_concerns(self->world, object);
    preemption_allow();
    uint64_t started = waits ? os_nanoseconds() : 0;
    while (waits && world_is_clearing(self->world)) {
        heap_lock(heap);
        chore_sweep(heap, 1);
        heap_unlock(heap);
        if (pause_is_waiting()) preempt_this_thread();
    }
    if (waits) record_assist(heap, started);
    return object;
}

void wait_safely(mutator *self, uint32_t *word, uint32_t seen, uint64_t nanoseconds) {
    TN_BLOCKING(&self->visible, os_wait(word, seen, nanoseconds));
}

bool finalizers_are_working(const mutator *self) {
    const tn_heap *heap = heap_of(self);
    return LOAD(heap->space.finalizers.backlog) && LOAD(heap->finalizer_thread.started) &&
           !self->finalizing;
}

void await_finalizers(mutator *self, uint64_t patience) {
    const finalizer_set *set = &mutator_space(self)->finalizers;
    uint64_t enough = LOAD(set->retired) + LOAD(set->backlog), seen = 0, deadline = 0;
    while (finalizers_are_working(self) && LOAD(set->retired) < enough) {
        uint64_t progress = LOAD(heap_of(self)->finalizer_thread.calls) + 1, now = os_nanoseconds();
        if (progress == seen && now > deadline) return;
        if (progress != seen) deadline = now + patience;
        seen = progress;
        wait_safely(self, &(uint32_t){0}, 0, TN_MICROSECONDS(100));
    }
}
