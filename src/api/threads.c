/* Entry points for threads: attachment, safepoints and the barrier's slow path. */
#include "cycle/aftermath.h"
#include "cycle/pause.h"
#include "threads/barrier.h"
#include "threads/safepoint.h"

static tn_thread *attach_as(tn_heap *heap, bool precise) {
    if (!heap) FATAL("attaching to a NULL heap; did tn_heap_create fail?");
    mutator *self = mutator_current(&heap->world);
    if (!self) {
        preemption_defer();
        self = mutator_attach(&heap->world, precise, heap->options.stress ? STATUS_STRESSED : 0);
        preemption_allow();
        if (!self) report("no memory to attach a thread");
        return self ? &self->visible : NULL;
    }
    mutator_expect_running(self, "attaching again");
    if (self->precise && !precise) FATAL("tn_attach by a thread that is attached as precise");
    self->attachments++;
    return &self->visible;
}

tn_thread *tn_attach(tn_heap *heap) { return attach_as(heap, false); }
tn_thread *tn_attach_precise(tn_heap *heap) { return attach_as(heap, true); }

void tn_detach(tn_thread *self) {
    mutator *thread = mutators_of_this_thread();
    while (thread && &thread->visible != self) thread = thread->sibling;
    if (!thread) FATAL("tn_detach of a thread that is already detached, or is not the caller");
    if (--thread->attachments == 0) mutator_detach(thread);
}

tn_heap *tn_heap_of(const tn_thread *self) { return heap_of(mutator_of(self)); }

tn_thread *tn_current(tn_heap *heap) {
    mutator *self = heap ? mutator_current(&heap->world) : mutators_of_this_thread();
    return self ? &self->visible : NULL;
}

void tn_store_current(void *slot, const void *value) {
    mutator *each = mutators_of_this_thread();
    while (each && !map_contains(&mutator_space(each)->pool.map, slot)) each = each->sibling;
    if (each) {
        tn_store_word(&each->visible, slot, (uintptr_t)value);
    } else {
        *(tn_word *)slot = (uintptr_t)value;
    }
}

void tn_poll_slow(tn_thread *self) {
    mutator *thread = mutator_of(self);
    mutator_expect_running(thread, "tn_poll");
    preemption_defer();
    if (heap_of(thread)->options.stress) pause_under_stress(thread);
    safepoint_poll();
    preemption_allow();
}

void tn_begin_polling(tn_thread *self) {
    mutator *thread = mutator_of(self);
    mutator_expect_own(thread, "tn_begin_polling");
    TN_SET_(thread->polling, thread->polling + 1);
    TN_IN_ORDER_();
}

void tn_end_polling(tn_thread *self) {
    mutator *thread = mutator_of(self);
    mutator_expect_own(thread, "tn_end_polling");
    if (!thread->polling) FATAL("tn_end_polling with no tn_begin_polling to match");
    TN_IN_ORDER_();
    TN_SET_(thread->polling, thread->polling - 1);
}

uint64_t tn_wait(tn_thread *self, uint32_t *word, uint32_t seen, uint64_t nanoseconds) {
    uint64_t started = os_nanoseconds();
    if (nanoseconds)
        wait_safely(mutator_of(self), word, seen, nanoseconds == TN_FOREVER ? 0 : nanoseconds);
    return nanoseconds == TN_FOREVER ? TN_FOREVER : excess(nanoseconds, os_nanoseconds() - started);
}

void tn_wake(uint32_t *word, unsigned most_threads) { os_wake_some(word, most_threads); }

void tn_begin_update_slow(tn_thread *self) {
    (void)self;
    leash_hold();
}

void tn_end_update_slow(tn_thread *self) {
    if (self->updating) return;
    TN_SET_(self->interrupted, false);
    leash_hold();
    preempt_this_thread();
}

/* With no buffers, an allocation inside the region leaves the inline path, and is refused. */
static NOINLINE void give_up_buffers(mutator *self) {
    heap_lock(heap_of(self));
    mutator_flush(self);
    heap_unlock(heap_of(self));
}

void tn_enter_safe_region_at(tn_thread *self, void *frame) {
    mutator *thread = mutator_of(self);
    mutator_expect_running(thread, "entering a safe region");
    if (UNLIKELY(heap_of(thread)->options.verify)) give_up_buffers(thread);
    safe_region_enter(thread, frame);
}

void tn_leave_safe_region_at(tn_thread *self, void *frame) {
    safe_region_leave(mutator_of(self), frame);
}

void tn_log_store(tn_thread *self, const void *holder, uintptr_t word) {
    mutator *thread = mutator_of(self);
    preemption_defer();
    mutator_expect_running(thread, "a reference was stored");
    barrier_log(thread, holder, word);
    preemption_allow();
}

bool tn_grow_handles(tn_thread *self) {
    mutator_expect_running(mutator_of(self), "tn_handle_new");
    preemption_defer();
    bool grown = mutator_grow_handles(mutator_of(self));
    preemption_allow();
    return grown;
}
