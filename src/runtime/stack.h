/* VM stacks.
 *
 * The frames from `floor` up are open: they are roots, and every pause scans them. When they come
 * to more than a window's worth, the lower half is sealed into a span, which is a heap object whose
 * trace callback scans those frames. The collector then treats them as it would any object that is
 * not being written: a scavenge skips them once all that they refer to is old, and a marking scans
 * them once. Returning into a span opens it again.
 *
 * A frame's local handles lie between its end and the next frame. Objects in frames have a small
 * arena of their own, which is always scanned, since a callee may write to one in any frame. */
#ifndef TENURE_STACK_H
#define TENURE_STACK_H

#include "runtime/kit.h"

/* About 30 us of scanning each. */
enum { WINDOW_BYTES = 8 << 10, ARENA_BYTES = 16 << 10 };

/* Lies in the arena, just before its object. */
typedef struct frame_object {
    const tn_frame *frame;
    struct frame_object *previous;
    uint64_t references; /* a bit for each word; zero once it is known to be dead */
    uint32_t site, size;
} frame_object;

typedef struct vm_stack {
    tn_stack visible;
    tn_thread *thread;
    tn_map_fn map;
    tn_root *root, *forbidden;
    tn_type span_type;
    struct stack_span *sealed; /* the highest */
    char *floor, *end;
    frame_object *newest;
    _Alignas(16) char arena[ARENA_BYTES];
    char frames[];
} vm_stack;

static inline vm_stack *stack_of(tn_stack *stack) { return (vm_stack *)stack; }

static inline void stack_set_watch(vm_stack *stack) {
    char *owner = stack->newest ? (char *)(uintptr_t)stack->newest->frame : NULL;
    stack->visible.watched = (uintptr_t)owner > (uintptr_t)stack->floor ? owner : stack->floor;
}

/* ---- frame_objects.c ---- */

/* tn_visit, for a slot that may hold an object in a frame. */
INTERNAL void visit_slot(tn_visitor *visitor, const vm_stack *stack, void *slot);
INTERNAL void trace_frame_objects(tn_visitor *visitor, const vm_stack *stack);

#endif
