/* Calls from C into Java, and the boxing that reflective ones need. */
#include "code/code.h"

static void pass_arguments(const Method *method, const Value *const *arguments, Value *slot) {
    if (!(method->flags & ACC_STATIC)) *slot++ = **arguments++;
    FOR_EACH_PARAMETER (each, method->descriptor) {
        *slot = **arguments++;
        slot += 1 + is_wide_type(*each);
    }
}

Value call_method(Thread *t, Method *method, const Value *const *arguments) {
    check_c_stack(t);
    translate(t, method);
    tn_frame *frame =
        tn_frame_push(t->stack, method, method->owner, method->local_count, method->operand_count);
    if (!frame) throw_stack_overflow(t);
    if (arguments) pass_arguments(method, arguments, (Value *)frame->slots);
    frame->pc = method->entry;
    return run_frame(t);
}

typedef struct Call {
    Method *method;
    const Value *const *arguments;
    Value *result;
} Call;

static void make_call(Thread *t, void *data) {
    const Call *call = data;
    *call->result = call_method(t, call->method, call->arguments);
}

bool try_method(Thread *t, Method *method, const Value *const *arguments, Value *result) {
    return attempt(t, make_call, &(Call){method, arguments, result});
}

static Method *known_method(Thread *t, const char *class, const char *name,
                            const char *descriptor) {
    Method *method = find_method(boot_class(t, class), name, descriptor);
    if (!method)
        die("%s has no method %s%s; is this the java.base of a JDK 17?", class, name, descriptor);
    return method;
}

Value call_static(Thread *t, const char *class, const char *name, const char *descriptor,
                  const Value *const *arguments) {
    return call_method(t, known_method(t, class, name, descriptor), arguments);
}

Value call_virtual(Thread *t, const char *class, const char *name, const char *descriptor,
                   const Value *const *arguments) {
    Method *method = known_method(t, class, name, descriptor);
    return call_method(t, select_method(t, (*arguments)->object->class, method), arguments);
}

Object *construct(Thread *t, const char *class, const char *descriptor,
                  const Value *const *arguments) {
    Method *constructor = known_method(t, class, "<init>", descriptor);
    const Value **all = scratch(t, constructor->argument_slots, sizeof(Value *)), **next = all;
    *next++ = keep(t, new_object(t, constructor->owner));
    FOR_EACH_PARAMETER (each, descriptor) *next++ = *arguments++;
    call_method(t, constructor, all);
    return (*all)->object;
}

/* ---- Boxing ---- */

/* In the order of widening, which boolean takes no part in, nor char as a result. */
static const char primitive_types[] = "ZBSCIJFD";
static const char *const wrappers[] = {
    "java/lang/Boolean", "java/lang/Byte", "java/lang/Short", "java/lang/Character",
    "java/lang/Integer", "java/lang/Long", "java/lang/Float", "java/lang/Double"};

static size_t rank_of(char type) {
    return (size_t)(strchr(primitive_types, type) - primitive_types);
}

Object *box(Thread *t, char type, Value value) {
    if (type == 'V' || is_reference_type(type)) return type == 'V' ? NULL : value.object;
    Class *wrapper = boot_class(t, wrappers[rank_of(type)]);
    Object *made = new_object(t, wrapper);
    store_value(t, type, (char *)made + find_field(wrapper, "value", NULL)->offset, value);
    return made;
}

bool widen(char from, char to, Value *value) {
    if (from == to) return true;
    if (from == 'Z' || to == 'C' || rank_of(to) < rank_of(from)) return false;
    if (to == 'D') *value = of_double(from == 'F' ? float_in(*value) : (double)value->integer);
    if (to == 'F') *value = of_float((float)value->integer);
    return true;
}

bool unbox(Object *wrapper, char type, Value *value) {
    for (size_t i = 0; wrapper && i < COUNT_OF(wrappers); i++) {
        if (!same_text(wrapper->class->name, wrappers[i])) continue;
        *value = load_value(primitive_types[i],
                            (char *)wrapper + find_field(wrapper->class, "value", NULL)->offset);
        return widen(primitive_types[i], type, value);
    }
    return false;
}
