#include "threads/fiber.h"

#include "heap/remembered.h"
#include "heap/scan.h"
#include "threads/mutator.h"
#include "threads/preempt.h"

static void scan_fiber_range(void *context, const void *start, const void *end) {
    const tn_visitor *phase = context;
    scan_ambiguous_range(phase->map, start, end, phase->holder, phase->visit, phase->context);
}

void fiber_trace(tn_visitor *phase, void *object) {
    tn_fiber *fiber = object;
    spin_acquire(&fiber->lock);
    if (fiber->state == FIBER_PARKED) {
        stack_for_each_range(fiber->stack_pointer, fiber->stack.high, &fiber->saved,
                             scan_fiber_range, phase);
        size_t count;
        for (handle_chunk *chunk = NULL; (chunk = handles_next(fiber->handles, chunk, &count));) {
            for (size_t i = 0; i < count; i++)
                scan_held(&chunk->handles[i], fiber, phase->visit, phase->context);
        }
    }
    spin_release(&fiber->lock);
}

void fiber_finish(tn_fiber *fiber, space *objects) {
    fiber_set_state(fiber, FIBER_FINISHED);
    saved_free(&fiber->saved, objects);
    handles_free(&fiber->handles.chunks, &objects->pool.ledger);
}

/* Scanning the stack is part of what the next scavenge owes. */
static void remember_fiber(space *objects, tn_fiber *fiber) {
    const block_map *map = &objects->pool.map;
    const char *object = (const char *)fiber;
    if (!(state_at(map, fiber) & STATE_OLD)) return;
    if (LOAD(block_at(map, fiber)->unbarriered) && cards_cover(objects, object, object)) return;
    remember_object(objects, fiber);
    FETCH_ADD(objects->carded_bytes, (size_t)(fiber->stack.high - fiber->stack_pointer));
}

NOINLINE tn_fiber *fiber_suspend(mutator *self, char *frame) {
    __builtin_unwind_init();
    space *objects = mutator_space(self);
    tn_fiber *running = self->fiber, *left = mutator_stack(self);
    if (frame && (frame < self->stack.low || frame > self->stack.high))
        FATAL("a switch from a stack that the thread has not resumed");
    left->bound = mutator_is_calling_on(self, left);
    if (left->bound && !frame) FATAL("tn_fiber_exit inside " LIBRARY_CALLS);
    tn_begin_update(&self->visible);
    self->switching = true;
    self->fiber = NULL;

    bool scanned = frame && !self->precise;
    left->stack = self->stack;
    left->stack_pointer = scanned ? frame : self->stack.high;
    left->saved.count = 0;
    if (scanned) saved_capture(&left->saved, objects, end_of_frame(self->stack, frame));
    /* A fiber may outlast the thread whose fake stack its frames are on. */
    left->saved.fake_stack = running ? NULL : checker_fake_stack();
    if (scanned && checker_fake_stack())
        saved_capture_fake(&left->saved, objects,
                           running ? self->stack.high : end_of_frame(self->stack, frame));
    left->handles = handles_of(self);
    self->handle_chunks = NULL;
    self->visible.handles.top = NULL;
    if (!frame) {
        fiber_finish(left, objects);
        return running;
    }
    if (running) remember_fiber(objects, running);
    fiber_set_state(left, FIBER_PARKED);
    return running;
}

void fiber_resume(mutator *self, tn_fiber *fiber, const char *frame) {
    tn_fiber *entered = fiber ? fiber : &self->home;
    if (!self->switching) FATAL("tn_fiber_resume on a thread that has not suspended a stack");
    if (frame < entered->stack.low || frame > entered->stack.high)
        FATAL("tn_fiber_resume on another stack than the fiber's");
    spin_acquire(&entered->lock);
    if (entered->state != FIBER_PARKED)
        FATAL("tn_fiber_resume of a fiber that is %s", entered->state ? "running" : "finished");
    if (entered->bound && !mutator_is_calling_on(self, entered))
        FATAL("a fiber moved to another thread inside " LIBRARY_CALLS);
    entered->state = FIBER_RUNNING;
    spin_release(&entered->lock);

    self->fiber = fiber;
    self->stack = entered->stack;
    self->handle_chunks = entered->handles.chunks;
    self->visible.handles.top = entered->handles.top;
    entered->handles = (handle_stack){0};
    self->switching = false;
    tn_end_update(&self->visible);
}
