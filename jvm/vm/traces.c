/* Stack traces, and who called whom.
 *
 * A throwable's backtrace is an array: first a long[] of methods and positions, and then the
 * mirrors of the methods' classes, which keep them alive. */
#include "code/code.h"

enum { MOST_TRACED_FRAMES = 1024, NATIVE_LINE = -2 };

static bool is_reflection(const Method *method) {
    const Class *class = method->owner;
    if (class->depth >= 2 &&
        same_text(class->ancestors[2]->name, "jdk/internal/reflect/MethodAccessorImpl"))
        return true;
    if (!is_boot_class(class)) return false;
    return class->hidden ? starts_with(class->name, "java/lang/invoke/LambdaForm$")
                         : same_text(class->name, "java/lang/reflect/Method") &&
                               same_text(method->name, "invoke");
}

const Method *caller_at(const Thread *t, unsigned depth) {
    for (const tn_frame *frame = t->stack->top; frame->method; frame = frame->caller) {
        if (!is_reflection(frame->method) && !depth--) return frame->method;
    }
    return NULL;
}

NATIVE(Reflection, getCallerClass) {
    const Method *caller = caller_at(t, 2);
    return of_object(caller ? mirror_of(caller->owner) : NULL);
}

/* ---- Recording ---- */

static bool is_shown(Thread *t, const Method *method) {
    return !method->owner->hidden &&
           !has_annotation(t, method, "Ljdk/internal/vm/annotation/Hidden;");
}

static const tn_frame *skip_calls(const tn_frame *frame, const char *name, const Class *thrown) {
    for (const Method *method; (method = frame->method) && same_text(method->name, name) &&
                               is_subtype(thrown, method->owner);)
        frame = frame->caller;
    return frame;
}

/* The arrays are made first, since frames do not change meanwhile. */
static void fill_trace(Thread *t, const tn_frame *top, Value *trace) {
    int64_t depth = 0;
    for (const tn_frame *frame = top; frame->method && depth < MOST_TRACED_FRAMES;
         frame = frame->caller)
        depth += is_shown(t, frame->method);
    trace->array = new_array(t, vm.object_array, 1 + depth);
    Array *places = new_array(t, array_of(t, vm.primitives['J']), 2 * depth);
    SET_ELEMENT(t, trace->array, 0, places);
    for (int64_t i = 0; top->method && i < depth; top = top->caller) {
        const Method *method = top->method;
        if (!is_shown(t, method)) continue;
        ELEMENTS(const Method *, places)[2 * i] = method;
        ELEMENTS(int64_t, places)[2 * i + 1] = position_in(top);
        i++;
        SET_ELEMENT(t, trace->array, i, mirror_of(method->owner));
    }
}

void record_trace(Thread *t, const Value *throwable) {
    Value *trace = (Value *)tn_local_new(t->stack, NULL);
    if (!trace) return;
    const Class *thrown = throwable->object->class;
    fill_trace(t,
               skip_calls(skip_calls(t->stack->top, "fillInStackTrace", thrown), "<init>", thrown),
               trace);
    SET_FIELD(t, throwable->object, "backtrace", trace->array);
    FIELD(int32_t, throwable->object, "depth") = (int32_t)trace->array->length - 1;
}

NATIVE(Throwable, fillInStackTrace) {
    record_trace(t, &args[0]);
    return args[0];
}

/* ---- Reading ---- */

static int32_t line_at(Thread *t, const Method *method, unsigned position) {
    Reader in = find_attribute(t, &method->owner->file, method->code_attributes, "LineNumberTable");
    int32_t line = method->flags & ACC_NATIVE ? NATIVE_LINE : -1;
    for (unsigned count = in.next ? read_u2(&in) : 0, best = 0; count; count--) {
        unsigned start = read_u2(&in), number = read_u2(&in);
        if (start > position || start < best) continue;
        best = start;
        line = (int32_t)number;
    }
    return line;
}

static void describe_frame(Thread *t, const Value *element, const Method *method,
                           unsigned position) {
    const Class *class = method->owner;
    Reader source = find_attribute(t, &class->file, class->file.attributes, "SourceFile");
    SET_FIELD(t, element->object, "declaringClassObject", mirror_of(class));
    SET_FIELD(t, element->object, "declaringClass", interned_text(t, java_name(t, class)));
    SET_FIELD(t, element->object, "methodName", interned_text(t, method->name));
    if (source.next)
        SET_FIELD(t, element->object, "fileName",
                  interned_text(t, text_at(t, &class->file, read_u2(&source))));
    if (loader_object_of(class))
        SET_FIELD(t, element->object, "classLoaderName",
                  FIELD(Object *, loader_object_of(class), "name"));
    SET_FIELD(t, element->object, "moduleName",
              FIELD(Object *, FIELD(Object *, mirror_of(class), "module"), "name"));
    FIELD(int32_t, element->object, "lineNumber") = line_at(t, method, position);
}

NATIVE(StackTraceElement, initStackTraceElements) {
    for (int64_t i = 0; i < args[0].array->length; i++) {
        Scope scope = scope_open(t);
        const Array *places = *ELEMENTS(Array *, FIELD(Array *, args[1].object, "backtrace"));
        describe_frame(t, keep(t, ELEMENTS(Object *, args[0].array)[i]),
                       ELEMENTS(const Method *const, places)[2 * i],
                       (unsigned)ELEMENTS(const int64_t, places)[2 * i + 1]);
        scope_close(t, scope);
    }
    return NOTHING;
}

/* The interpreter gives one its message as it throws it. */
EMPTY_NATIVE(NullPointerException, getExtendedNPEMessage)
