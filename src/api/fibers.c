/* Entry points for fibers. */
#include "api/builtin.h"
#include "cycle/idle.h"

static size_t stack_bytes(const tn_fiber *fiber) {
    return (size_t)(fiber->stack.high - fiber->stack.low);
}

static void destroy_fiber(tn_heap *heap, void *object) {
    tn_fiber *fiber = object;
    preemption_defer();
    fiber_finish(fiber, &heap->space);
    preemption_allow();
    if (!fiber->owned) return;
    external_shrink(heap, stack_bytes(fiber));
    if (fiber->release) fiber->release(fiber->data);
}

bool fibers_init(tn_heap *heap) {
    tn_layout layout = {
        .name = "fiber", .size = sizeof(tn_fiber), .trace = fiber_trace, .concurrent_trace = true};
    type *made = type_from_layout(&heap->space.types, &layout);
    if (!made) return false;
    made->has_ambiguous = made->immovable = true;
    made->destroy = destroy_fiber;
    heap->types.fiber = adopt_type(heap, made);
    return heap->types.fiber != NULL;
}

tn_fiber *tn_fiber_new(tn_thread *self, void *stack, size_t bytes) {
    tn_heap *heap = tn_heap_of(self);
    const char *fault = !stack || bytes < 2 * WORD || bytes > UINTPTR_MAX - (uintptr_t)stack
                            ? "is NULL, or has no sensible size"
                        : map_contains(&heap->space.pool.map, stack) ? "lies inside the heap"
                                                                     : NULL;
    if (fault) {
        report("cannot make a fiber: its stack %s", fault);
        return NULL;
    }
    tn_fiber *fiber = tn_new(self, heap->types.fiber);
    if (!fiber) return NULL;
    preemption_defer();
    fiber->stack = (os_stack){stack, (char *)stack + bytes - ((uintptr_t)stack + bytes) % WORD};
    fiber->stack_pointer = fiber->stack.high;
    fiber_set_state(fiber, FIBER_PARKED);
    tn_pin(self, fiber);
    preemption_allow();
    return fiber;
}

/* An owned stack counts as external memory, so that dropped fibers are collected before their
 * stacks pile up. */
tn_fiber *tn_fiber_new_owned(tn_thread *self, void *stack, size_t bytes, void (*release)(void *),
                             void *data) {
    tn_fiber *fiber = tn_fiber_new(self, stack, bytes);
    if (!fiber) return NULL;
    external_grow(mutator_of(self), stack_bytes(fiber));
    fiber->owned = true;
    fiber->release = release;
    fiber->data = data;
    tn_unpin(self, fiber);
    return fiber;
}

void tn_fiber_drop(tn_thread *self, tn_fiber *fiber) {
    if (!fiber) return;
    tn_heap *heap = tn_heap_of(self);
    expect_type(self, "tn_fiber_drop", fiber, heap->types.fiber);
    if (LOAD(fiber->state) == FIBER_RUNNING) FATAL("tn_fiber_drop of a fiber that is running");
    if (fiber->bound) FATAL("tn_fiber_drop of a fiber that is inside " LIBRARY_CALLS);
    if (!fiber->stack.low) FATAL("tn_fiber_drop of a fiber that has been dropped");
    preemption_defer();
    fiber_finish(fiber, &heap->space);
    if (fiber->owned) {
        external_shrink(heap, stack_bytes(fiber));
    } else {
        tn_unpin(self, fiber);
    }
    fiber->owned = false;
    fiber->stack.low = NULL;
    preemption_allow();
}

tn_fiber *tn_fiber_suspend_at(tn_thread *self, void *frame) {
    mutator *thread = mutator_of(self);
    mutator_expect_running(thread, "a switch of stacks");
    if (thread->switching)
        FATAL("a switch of stacks, when the last was not followed by tn_fiber_resume");
    if (self->updating) FATAL("a switch of stacks between tn_begin_update and tn_end_update");
    if (!frame && !thread->fiber) FATAL("tn_fiber_exit on a thread's own stack");
    return fiber_suspend(thread, frame);
}

void tn_fiber_exit(tn_thread *self) { tn_fiber_suspend_at(self, NULL); }

tn_thread *tn_fiber_resume(tn_heap *heap, tn_fiber *fiber) {
    mutator *thread = mutator_current(&heap->world);
    if (!thread) FATAL("tn_fiber_resume on a thread that is not attached");
    fiber_resume(thread, fiber, __builtin_frame_address(0));
    return &thread->visible;
}
