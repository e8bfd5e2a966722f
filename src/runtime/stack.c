#include "runtime/stack.h"

/* Beyond the last frame that fits: room for the local handles that reporting an overflow needs. */
enum { RESERVE_BYTES = 512 * sizeof(tn_handle) };

typedef struct stack_span {
    struct stack_span *below;
    const vm_stack *stack; /* NULL once it has been opened again */
    tn_frame *highest;
    char *floor, *end;
} stack_span;

/* ---- Scanning ---- */

static tn_handle *first_local(tn_frame *frame) {
    return (tn_handle *)(frame->slots + frame->slot_count + frame->tag_words);
}

static void trace_frame(tn_visitor *visitor, const vm_stack *stack, tn_frame *frame,
                        const char *end) {
    const uint64_t *map = stack->map ? stack->map(frame).references
                                     : (const uint64_t *)(frame->slots + frame->slot_count);
    tn_visit(visitor, &frame->constants);
    for (size_t first = 0; map && first < frame->slot_count; first += 64) {
        FOR_EACH_SET (bit, map[first / 64]) {
            if (first + bit < frame->slot_count)
                visit_slot(visitor, stack, &frame->slots[first + bit]);
        }
    }
    for (tn_handle *local = first_local(frame); (char *)local < end; local++)
        visit_slot(visitor, stack, local);
}

static void trace_frames(tn_visitor *visitor, const vm_stack *stack, tn_frame *frame,
                         const char *floor, const char *end) {
    for (; frame && (char *)frame >= floor; end = (char *)frame, frame = frame->caller)
        trace_frame(visitor, stack, frame, end);
}

static void trace_span(tn_visitor *visitor, void *object) {
    stack_span *span = object;
    tn_visit(visitor, &span->below);
    if (span->stack) trace_frames(visitor, span->stack, span->highest, span->floor, span->end);
}

static void trace_stack(tn_visitor *visitor, void *data) {
    vm_stack *stack = data;
    tn_visit(visitor, &stack->sealed);
    trace_frames(visitor, stack, stack->visible.top, stack->floor, stack->visible.free);
    trace_frame_objects(visitor, stack);
}

/* ---- Sealing ---- */

static void set_limit(vm_stack *stack, char *from, ptrdiff_t room) {
    char *last = stack->end - RESERVE_BYTES;
    stack->visible.limit = last - from > room ? from + room : last;
}

static void set_floor(vm_stack *stack, char *floor) {
    stack->floor = floor;
    set_limit(stack, floor, WINDOW_BYTES);
    stack_set_watch(stack);
}

/* The lowest frame within half a window of `end`, or else the highest; NULL if that is the floor.
 */
static tn_frame *where_to_split(tn_frame *highest, const char *floor, const char *end) {
    tn_frame *lowest = highest;
    while (lowest && (char *)lowest > floor && end - (char *)lowest->caller <= WINDOW_BYTES / 2)
        lowest = lowest->caller;
    return (char *)lowest == floor ? NULL : lowest;
}

static tn_frame *where_to_seal(const vm_stack *stack) {
    return where_to_split(stack->visible.top, stack->floor, stack->visible.free);
}

/* If the heap is exhausted, the frames stay open, and it is a long way to the next try. */
static void seal_lower_frames(vm_stack *stack, void **constants) {
    tn_scope scope = tn_scope_open(stack->thread);
    tn_handle *held = tn_handle_new(stack->thread, *constants);
    stack_span *span = held ? tn_new(stack->thread, stack->span_type) : NULL;
    if (held) *constants = held->object;
    tn_scope_close(stack->thread, scope);
    tn_frame *lowest = where_to_seal(stack); /* the exhaustion handler may have used the stack */
    if (!span) set_limit(stack, stack->visible.free, 64 * (ptrdiff_t)WINDOW_BYTES);
    if (!span || !lowest) return;
    *span = (stack_span){stack->sealed, stack, lowest->caller, stack->floor, (char *)lowest};
    stack->sealed = span;
    set_floor(stack, span->end);
}

static void open_span(vm_stack *stack) {
    stack_span *span = stack->sealed;
    stack->sealed = span->below;
    span->stack = NULL;
    set_floor(stack, span->floor);
}

/* A span that was sealed after tn_frame_reopen, or after exhaustion, may be of any length. Opening
 * all of it would have young collections scan it again after every few returns. */
static void return_into_span(vm_stack *stack) {
    stack_span *span = stack->sealed;
    tn_frame *lowest = span->end - span->floor > WINDOW_BYTES
                           ? where_to_split(span->highest, span->floor, span->end)
                           : NULL;
    if (!lowest) {
        open_span(stack);
        return;
    }
    span->highest = lowest->caller;
    span->end = (char *)lowest;
    set_floor(stack, span->end);
}

bool tn_stack_make_room(tn_stack *visible, size_t bytes, void **constants) {
    vm_stack *stack = stack_of(visible);
    if (stack->end - visible->free < RESERVE_BYTES ||
        bytes > (size_t)(stack->end - visible->free) - RESERVE_BYTES)
        return false;
    if (where_to_seal(stack)) seal_lower_frames(stack, constants);
    return true;
}

void tn_stack_leave_watched(tn_stack *visible) {
    vm_stack *stack = stack_of(visible);
    if (!visible->top) tn_frame_misused("a stack has no frame to pop");
    while (stack->newest && stack->newest->frame == visible->top)
        stack->newest = stack->newest->previous;
    if ((char *)visible->top == stack->floor && stack->sealed) return_into_span(stack);
    stack_set_watch(stack);
}

void tn_frame_reopen(tn_stack *visible, const tn_frame *frame) {
    vm_stack *stack = stack_of(visible);
    while (stack->sealed && (const char *)frame < stack->floor) open_span(stack);
}

void tn_frame_misused(const char *how) { MISUSE("%s", how); }

/* ---- Local handles ---- */

tn_handle *tn_local_new(tn_stack *visible, void *object) {
    if (!visible->top) tn_frame_misused("a local handle needs a frame");
    if (visible->free == stack_of(visible)->end) return NULL;
    tn_handle *local = (tn_handle *)(void *)visible->free;
    local->object = object;
    visible->free = (char *)(local + 1);
    return local;
}

void tn_locals_free(tn_stack *visible, tn_handle *first) {
    if (!visible->top ||
        (first && (first < first_local(visible->top) || (char *)first > visible->free)))
        tn_frame_misused("a local handle was freed that is not the top frame's");
    visible->free = (char *)(first ? first : first_local(visible->top));
}

/* ---- A stack's life ---- */

tn_stack *tn_stack_new(tn_thread *self, size_t bytes, tn_map_fn map) {
    tn_heap *heap = tn_heap_of(self);
    size_t room = bytes / sizeof(tn_slot) * sizeof(tn_slot) + RESERVE_BYTES;
    vm_stack *stack = bytes < PTRDIFF_MAX / 2 ? malloc(sizeof *stack + room) : NULL;
    if (!stack) return NULL;
    memset(stack, 0, offsetof(vm_stack, arena));
    stack->visible = (tn_stack){.free = stack->frames, .tagged = !map};
    stack->thread = self;
    stack->map = map;
    stack->end = stack->frames + room;
    set_floor(stack, stack->frames);

    tn_begin_polling(self);
    stack->span_type = TN_DEFINE_TRACED(heap, stack_span, trace_span);
    stack->root = tn_add_root_callback(heap, "a VM stack", trace_stack, stack);
    stack->forbidden =
        tn_add_forbidden_range(heap, "an object in a frame", stack->arena, ARENA_BYTES);
    if (stack->span_type && stack->root && stack->forbidden) return &stack->visible;
    tn_stack_free(&stack->visible);
    return NULL;
}

void tn_stack_free(tn_stack *visible) {
    if (!visible) return;
    vm_stack *stack = stack_of(visible);
    while (stack->sealed) open_span(stack);
    tn_remove_root(tn_heap_of(stack->thread), stack->root);
    tn_remove_root(tn_heap_of(stack->thread), stack->forbidden);
    tn_end_polling(stack->thread);
    free(stack);
}
