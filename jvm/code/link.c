/* Links instructions, each as it first runs. */
#include "code/bytecodes.h"
#include "code/code.h"

typedef struct Linkage {
    Operation operation;
    void *operand;
    Class *to_initialize;
} Linkage;

static void expect_static(Thread *t, bool wanted, unsigned flags, const char *kind,
                          const Class *owner, const char *name) {
    if (wanted != !!(flags & ACC_STATIC))
        throw_new(t, "IncompatibleClassChangeError", "Expected %s %s %s.%s",
                  wanted ? "static" : "non-static", kind, java_name(t, owner), name);
}

static Operation field_operation(unsigned bytecode, char type) {
    size_t size = size_of_type(type);
    bool is_reference = is_reference_type(type);
    switch (bytecode) {
    case GETSTATIC:
        return size == 8 ? OP_GET_STATIC_J : size == 4 ? OP_GET_STATIC_I : OP_GET_SLOWLY;
    case PUTSTATIC:
        return is_reference ? OP_PUT_STATIC_A
               : size == 8  ? OP_PUT_STATIC_J
               : size == 4  ? OP_PUT_STATIC_I
                            : OP_PUT_SLOWLY;
    case GETFIELD:
        return size == 8     ? OP_GET_J
               : size == 4   ? OP_GET_I
               : size == 1   ? OP_GET_B
               : type == 'C' ? OP_GET_C
                             : OP_GET_S;
    default:
        return is_reference ? OP_PUT_A
               : size == 8  ? OP_PUT_J
               : size == 4  ? OP_PUT_I
               : size == 2  ? OP_PUT_S
                            : OP_PUT_B;
    }
}

static Linkage link_field(Thread *t, Field *field, unsigned bytecode) {
    expect_static(t, bytecode < GETFIELD, field->flags, "field", field->owner, field->name);
    Operation operation = field_operation(bytecode, *field->descriptor);
    if ((field->flags & ACC_VOLATILE) || field->is_referent)
        operation = operation <= OP_GET_SLOWLY ? OP_GET_SLOWLY : OP_PUT_SLOWLY;
    bool slowly = operation == OP_GET_SLOWLY || operation == OP_PUT_SLOWLY;
    return (Linkage){operation, slowly ? field : (void *)field->offset,
                     bytecode < GETFIELD ? field->owner : NULL};
}

/* Object's constructor, and those that only call such a one, as Record's does. */
static bool is_empty_constructor(const Method *method) {
    if (method->owner == vm.object || !same_text(method->name, "<init>"))
        return *method->name == '<';
    const uint8_t *bytes = method->bytecode;
    if (method->bytecode_length != 5 || bytes[1] != INVOKESPECIAL ||
        !same_text(method->descriptor, "()V"))
        return false;
    const Method *inner = declared_method(super_of(method->owner), "<init>", "()V");
    return is_boot_class(method->owner) && inner && is_empty_constructor(inner);
}

/* What `super.method()` runs. A static method of the same name on the way up does not count. */
static Method *inherited_by(const Class *class, Method *method) {
    do {
        method = find_method(super_of(class), method->name, method->descriptor);
        class = method->owner;
    } while (method->flags & ACC_STATIC);
    return method;
}

static Linkage link_call(Thread *t, Class *from, unsigned index, unsigned bytecode) {
    Method *method = resolve_method(t, from, index);
    expect_static(t, bytecode == INVOKESTATIC, method->flags, "method", method->owner,
                  method->name);
    if (method->polymorphism)
        return (Linkage){OP_CALL_LINKED,
                         link_polymorphic_call(
                             t, from, method,
                             member_text(t, from, from->file.constants[index].second).descriptor),
                         NULL};
    if (bytecode == INVOKESTATIC) return (Linkage){OP_CALL_STATIC, method, method->owner};
    if (is_empty_constructor(method)) return (Linkage){OP_CONSTRUCT_OBJECT, method, NULL};
    const Class *named = resolve_class(t, from, from->file.constants[index].first);
    if (bytecode == INVOKESPECIAL && !is_bound_statically(method) && !is_interface(named) &&
        named != from && is_subtype(from, named))
        method = inherited_by(from, method);
    bool direct = bytecode == INVOKESPECIAL || is_bound_statically(method);
    return (Linkage){direct                        ? OP_CALL_DIRECT
                     : is_interface(method->owner) ? OP_CALL_INTERFACE
                                                   : OP_CALL_VIRTUAL,
                     method, NULL};
}

static Linkage link_new(Thread *t, Class *class, const Instruction *pc) {
    if (class->file.flags & (ACC_ABSTRACT | ACC_INTERFACE))
        throw_new(t, "InstantiationError", "%s", java_name(t, class));
    bool may_stay_in_frame = pc->c != NO_SLOT && !vm.settings.no_escape_analysis &&
                             !class->has_finalizer && !is_subtype(class, vm.reference);
    return (Linkage){may_stay_in_frame ? OP_NEW_COUNTING : OP_NEW, class, class};
}

static Linkage link_constant(Thread *t, Class *from, unsigned index) {
    void **slot = resolve_object(t, from, index);
    const Constant *constant = &from->file.constants[index];
    const char *type =
        constant->tag == TAG_DYNAMIC ? member_text(t, from, constant->second).descriptor : "L";
    Value number;
    return !is_reference_type(*type) && unbox(*slot, *type, &number)
               ? (Linkage){OP_SET, number.object, NULL}
               : (Linkage){OP_CONSTANT, slot, NULL};
}

static Linkage link_bytecode(Thread *t, Class *from, const uint8_t *bytes, const Instruction *pc) {
    unsigned index = *bytes == LDC || *bytes == NEWARRAY ? bytes[1] : u2_at(bytes + 1);
    switch (*bytes) {
    case LDC ... LDC2_W: return link_constant(t, from, index);
    case GETSTATIC ... PUTFIELD: return link_field(t, resolve_field(t, from, index), *bytes);
    case INVOKEVIRTUAL ... INVOKEINTERFACE: return link_call(t, from, index, *bytes);
    case INVOKEDYNAMIC: return (Linkage){OP_CALL_LINKED, link_call_site(t, from, index), NULL};
    case NEW: return link_new(t, resolve_class(t, from, index), pc);
    case NEWARRAY:
        return (Linkage){OP_NEW_ARRAY, array_of(t, vm.primitives[(int)NEW_ARRAY_TYPES[index - 4]]),
                         NULL};
    case ANEWARRAY:
        return (Linkage){OP_NEW_ARRAY, array_of(t, resolve_class(t, from, index)), NULL};
    case MULTIANEWARRAY: return (Linkage){OP_NEW_ARRAYS, resolve_class(t, from, index), NULL};
    default:
        return (Linkage){*bytes == CHECKCAST ? OP_CAST : OP_INSTANCE_OF,
                         resolve_class(t, from, index), NULL};
    }
}

/* Threads that race come to the same operand, but for a call site, where the first one's stands. */
Operation link_instruction(Thread *t, Instruction *pc) {
    const Method *method = t->stack->top->method;
    Scope scope = scope_open(t);
    Linkage found =
        link_bytecode(t, method->owner, method->bytecode + position_in(t->stack->top), pc);
    bool settled = !found.to_initialize || is_initialized(initialized(t, found.to_initialize));
    scope_close(t, scope);
    __atomic_compare_exchange_n(&pc->pointer, &(void *){NULL}, found.operand, false,
                                __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    if (settled) RELEASE(pc->operation, (uint16_t)found.operation);
    return found.operation;
}
