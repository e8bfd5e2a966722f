/* Exceptions among interpreted frames, and what the collector is told of those frames. */
#include "code/code.h"

tn_frame_map map_of_frame(const tn_frame *frame) {
    if (!frame->method) return (tn_frame_map){NULL, 0};
    const Code *code = ((const Method *)frame->method)->code;
    size_t index = index_of(code, frame->pc);
    const uint32_t *dead_sites = ACQUIRE(code->dead_sites);
    return (tn_frame_map){map_at(code, index), dead_sites ? dead_sites[index] : 0};
}

typedef struct CatchType {
    Class *from;
    unsigned index;
    const Class *resolved;
} CatchType;

static void resolve_catch_type(Thread *t, void *data) {
    CatchType *type = data;
    type->resolved = resolve_class(t, type->from, type->index);
}

/* Names nearly always settle it, which matters when there is no stack or memory to load a class
 * with. */
static bool catches(Thread *t, Class *from, unsigned index) {
    if (!index) return true;
    const char *name = class_name_at(t, &from->file, index);
    const Class *thrown = t->exception->class;
    while (thrown && !same_text(thrown->name, name)) thrown = super_of(thrown);
    if (!thrown || thrown->loader == from->loader || starts_with(name, "java/")) return thrown;

    Scope scope = scope_open(t);
    const Value *exception = keep(t, take_exception(t));
    CatchType type = {from, index, NULL};
    attempt(t, resolve_catch_type, &type);
    t->exception = exception->object;
    scope_close(t, scope);
    return type.resolved == thrown;
}

static bool enter_handler(Thread *t, tn_frame *frame) {
    const Method *method = frame->method;
    unsigned position = position_in(frame);
    for (size_t i = 0; i < method->handler_count; i++) {
        const uint8_t *handler = method->handlers + 8 * i;
        if (position < u2_at(handler) || position >= u2_at(handler + 2) ||
            !catches(t, method->owner, u2_at(handler + 6)))
            continue;
        frame->slots[frame->local_count].reference = take_exception(t);
        frame->pc = method->code->instructions + method->code->handlers[i];
        return true;
    }
    return false;
}

/* Returns false once it has popped the frame that C called. */
static bool unwind(Thread *t) {
    for (tn_frame *frame = t->stack->top;;) {
        const Method *method = frame->method;
        bool synchronized = method->flags & ACC_SYNCHRONIZED,
             begun = !synchronized || index_of(method->code, frame->pc) >= LOCKING_INSTRUCTIONS;
        tn_locals_free(t->stack, NULL);
        if (begun && enter_handler(t, frame)) return true;
        if (begun && synchronized)
            tn_monitor_exit(t->gc, vm.monitors, frame->slots[frame->local_count - 1].reference);
        bool last = !frame->return_point;
        frame = tn_frame_pop(t->stack);
        if (last) return false;
    }
}

static void run(Thread *t, void *result) { *(Value *)result = interpret(t); }

Value run_frame(Thread *t) {
    Value result;
    for (tn_poll(t->gc); !attempt(t, run, &result); tn_poll(t->gc)) {
        if (!unwind(t)) throw_object(t, t->exception);
    }
    return result;
}
