/* The message of a NullPointerException: what could not be done, and where the null came from. */
#include "code/bytecodes.h"
#include "code/code.h"

enum { MOST_DETAIL = 5 };

typedef struct Site {
    Thread *thread;
    const Method *method;
    const Code *code;
} Site;

static const uint8_t *bytecode_of(const Site *in, size_t index) {
    return in->method->bytecode + in->code->notes[index].position;
}

/* ---- Names ---- */

static const char *abbreviated(const char *name) {
    size_t package = strlen("java.lang.");
    return starts_with(name, "java.lang.Object") || starts_with(name, "java.lang.String")
               ? name + package
               : name;
}

static const Constant *member_at(const Site *in, size_t index) {
    return &in->method->owner->file.constants[u2_at(bytecode_of(in, index) + 1)];
}

static MemberText text_of_member(const Site *in, size_t index) {
    return member_text(in->thread, in->method->owner, member_at(in, index)->second);
}

static const char *qualified_member(const Site *in, size_t index) {
    Thread *t = in->thread;
    const char *class = replaced(
        t, class_name_at(t, &in->method->owner->file, member_at(in, index)->first), '/', '.');
    bool plain = same_text(class, "java.lang.Object") || same_text(class, "java.lang.String");
    return scratch_text(t, "%s.%s", plain ? abbreviated(class) : class,
                        text_of_member(in, index).name);
}

static const char *called_method(const Site *in, size_t index) {
    Thread *t = in->thread;
    const char *parameters = "";
    FOR_EACH_PARAMETER (each, text_of_member(in, index).descriptor)
        parameters = scratch_text(t, "%s%s%s", parameters, *parameters ? ", " : "",
                                  abbreviated(type_in_words(t, each)));
    return scratch_text(t, "%s(%s)", qualified_member(in, index), parameters);
}

/* ---- Sources ---- */

/* The last instruction before this one that sets the slot; or SIZE_MAX if there is none, or a jump
 * brings another's value. */
static size_t writer_of(const Site *in, unsigned slot, size_t index) {
    size_t writer = SIZE_MAX, furthest = 0, furthest_then = 0;
    for (size_t i = 0; i < index; i = next_index(in->code, i)) {
        const Instruction *each = &in->code->instructions[i];
        size_t target = is_jump(ACQUIRE(each->operation)) ? i + (size_t)each->jump.distance : 0;
        if (target > furthest && target <= index) furthest = target;
        if (each->a != slot) continue;
        writer = i;
        furthest_then = furthest;
    }
    return slot >= in->method->max_locals && furthest_then > writer ? SIZE_MAX : writer;
}

static const char *local_name(const Site *in, unsigned slot, size_t index) {
    Thread *t = in->thread;
    const Method *method = in->method;
    Reader table =
        find_attribute(t, &method->owner->file, method->code_attributes, "LocalVariableTable");
    unsigned position = in->code->notes[index].position;
    for (unsigned count = table.next ? read_u2(&table) : 0; count; count--) {
        const uint8_t *each = read_bytes(&table, 10);
        if (u2_at(each + 8) == slot && position - u2_at(each) <= u2_at(each + 2))
            return text_at(t, &method->owner->file, u2_at(each + 4));
    }
    if (slot >= method->argument_slots || writer_of(in, slot, index) != SIZE_MAX)
        return scratch_text(t, "<local%u>", slot);
    unsigned next = !(method->flags & ACC_STATIC), number = 0;
    FOR_EACH_PARAMETER (each, method->descriptor) {
        number += next <= slot;
        next += 1U + is_wide_type(*each);
    }
    return number ? scratch_text(t, "<parameter%u>", number) : "this";
}

/* Passes over copies and casts. Returns SIZE_MAX for a local or an unknown source. */
static size_t source_of(const Site *in, unsigned *slot, size_t *index) {
    while (*slot >= in->method->max_locals) {
        size_t writer = writer_of(in, *slot, *index);
        if (writer == SIZE_MAX) break;
        const Instruction *each = &in->code->instructions[writer];
        Operation operation = ACQUIRE(each->operation);
        if (operation != OP_MOVE && operation != OP_CAST) return writer;
        *slot = each->b;
        *index = writer;
    }
    return SIZE_MAX;
}

/* NULL if it cannot be put in words. */
static const char *expression(const Site *in, unsigned slot, size_t index, bool is_reference,
                              int detail) {
    Thread *t = in->thread;
    size_t source = detail ? source_of(in, &slot, &index) : SIZE_MAX;
    if (source == SIZE_MAX)
        return detail && slot < in->method->max_locals ? local_name(in, slot, index) : NULL;
    const Instruction *made = &in->code->instructions[source];
    if (ACQUIRE(made->operation) == OP_SET)
        return is_reference ? "null" : scratch_text(t, "%ld", made->number);
    unsigned bytecode = *bytecode_of(in, source);
    if (bytecode == GETSTATIC) return qualified_member(in, source);
    if (bytecode >= INVOKEVIRTUAL && bytecode <= INVOKEINTERFACE) return called_method(in, source);
    if (bytecode != GETFIELD && bytecode != IALOAD && bytecode != AALOAD) return NULL;
    const char *holder = expression(in, made->b, source, true, detail - 1);
    if (bytecode == GETFIELD)
        return scratch_text(t, "%s%s%s", holder ? holder : "", holder ? "." : "",
                            text_of_member(in, source).name);
    const char *subscript = expression(in, made->c, source, false, detail);
    return scratch_text(t, "%s[%s]", holder ? holder : "<array>", subscript ? subscript : "...");
}

static const char *failed_action(const Site *in, size_t index) {
    static const char *const elements[] = {"int",    "long",         "float", "double",
                                           "object", "byte/boolean", "char",  "short"};
    Thread *t = in->thread;
    unsigned bytecode = *bytecode_of(in, index);
    switch (bytecode) {
    case IALOAD ... ISTORE - 1:
        return scratch_text(t, "load from %s array", elements[bytecode - IALOAD]);
    case IASTORE ... POP - 1:
        return scratch_text(t, "store to %s array", elements[bytecode - IASTORE]);
    case GETFIELD: return scratch_text(t, "read field \"%s\"", text_of_member(in, index).name);
    case PUTFIELD: return scratch_text(t, "assign field \"%s\"", text_of_member(in, index).name);
    case ARRAYLENGTH: return "read the array length";
    case ATHROW: return "throw exception";
    case MONITORENTER: return "enter synchronized block";
    case MONITOREXIT: return "exit synchronized block";
    default: return scratch_text(t, "invoke \"%s\"", called_method(in, index));
    }
}

void throw_null_operand(Thread *t) {
    const tn_frame *frame = t->stack->top;
    const Site in = {t, frame->method, ((const Method *)frame->method)->code};
    if (in.method->owner->hidden) throw_null_pointer(t);
    size_t index = index_of(in.code, frame->pc);
    const Instruction *failed = frame->pc;
    unsigned slot = has_arguments(ACQUIRE(failed->operation)) ? failed->c : failed->b;
    const char *action = failed_action(&in, index),
               *cause = expression(&in, slot, index, true, MOST_DETAIL);
    if (!cause) throw_new(t, "NullPointerException", "Cannot %s", action);
    throw_new(t, "NullPointerException", "Cannot %s because %s\"%s\" is null", action,
              cause[strlen(cause) - 1] == ')' ? "the return value of " : "", cause);
}
