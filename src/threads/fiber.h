/* Fibers: stacks that threads switch between.
 *
 * A fiber is a heap object that never moves, and whose references are those on its stack and in its
 * scoped handles. So it lives and dies like any other, and needs no list. While it runs, they are
 * its thread's, and it has none. Suspending it is one big store without barriers: the next scavenge
 * scans it, and so does a marking under way. After that a parked fiber costs nothing until it runs
 * again.
 *
 * A thread's own stack is parked in the same way, but is a root. */
#ifndef TENURE_FIBER_H
#define TENURE_FIBER_H

#include "base/lock.h"
#include "threads/handles.h"
#include "threads/saved.h"

typedef enum { FIBER_FINISHED, FIBER_PARKED, FIBER_RUNNING } fiber_state;

struct tn_fiber {
    spin_lock lock; /* held to scan it beside the program, and to change its state */
    fiber_state state;
    bool bound; /* it was parked inside a call from the library, so it must stay on that thread */
    bool owned; /* it is not pinned, and dies when nothing refers to it */
    os_stack stack;
    char *stack_pointer; /* these three are set while it is parked */
    saved_words saved;
    handle_stack handles;
    void (*release)(void *data);
    void *data;
};

#define LIBRARY_CALLS "a finalizer, a walk or the exhaustion handler"

/* The caller has deferred preemption. */
static inline void fiber_set_state(tn_fiber *fiber, fiber_state state) {
    spin_acquire(&fiber->lock);
    fiber->state = state;
    spin_release(&fiber->lock);
}

struct mutator;

/* A trace callback. */
INTERNAL void fiber_trace(tn_visitor *phase, void *object);

/* These two bracket a switch, and no pause can come between them. `frame` is the top of the frame
 * of the function that switches, or NULL if the fiber will never run again. A NULL fiber is the
 * thread's own stack. */
INTERNAL tn_fiber *fiber_suspend(struct mutator *self, char *frame);
INTERNAL void fiber_resume(struct mutator *self, tn_fiber *fiber, const char *frame);

/* Frees what it holds. It is not running, and the caller has deferred preemption. */
INTERNAL void fiber_finish(tn_fiber *fiber, space *objects);

#endif
