/* Translates bytecode. A pass goes through the method in order, and it is done again if a jump
 * backwards brought anything new: twice for most methods with loops. */
#include "code/builder.h"
#include "code/bytecodes.h"

#define TYPES "IJFDL"
#define ELEMENT_TYPES "IJFDLBCS"

typedef struct Translator {
    Builder b;
    Reader in;
    const ClassFile *file;
} Translator;

static int32_t read_s4(Translator *x) { return (int32_t)u4_at(read_bytes(&x->in, 4)); }
static int64_t read_target(Translator *x) {
    return (int64_t)x->b.position + (int16_t)read_u2(&x->in);
}
static int64_t read_far_target(Translator *x) { return (int64_t)x->b.position + read_s4(x); }

static Instruction *unary(Builder *b, Operation operation, char from, char to) {
    Instruction *made = emit(b, operation, pop(b, from), NO_SLOT);
    push_result(b, to, made);
    return made;
}

static Instruction *binary(Builder *b, Operation operation, char left, char right, char result) {
    unsigned second = pop(b, right);
    Instruction *made = emit(b, operation, pop(b, left), second);
    push_result(b, result, made);
    return made;
}

/* ---- Constants and arithmetic ---- */

static void load_constant(Translator *x, unsigned index, bool wide) {
    Builder *b = &x->b;
    if (index >= x->file->constant_count) refuse(b, "Illegal constant pool index");
    const Constant *constant = &x->file->constants[index];
    bool is_number = constant->tag >= TAG_INTEGER && constant->tag <= TAG_DOUBLE;
    char type = 'L';
    if (is_number) type = "IFJD"[constant->tag - TAG_INTEGER];
    if (constant->tag == TAG_DYNAMIC)
        type = *member_text(b->thread, b->method->owner, constant->second).descriptor;
    if (is_wide_type(type) != wide) refuse(b, "Invalid type in ldc");
    is_number ? push_known(b, type, constant->number)
              : push_result(b, type, emit(b, OP_UNLINKED, NO_SLOT, NO_SLOT));
}

/* `which` counts in the order of ARITHMETIC_. */
static void integer_arithmetic(Builder *b, unsigned which, char type, char right) {
    Operation operation = (type == 'I' ? OP_ADD_I : OP_ADD_J) + 2 * which;
    int64_t number;
    if (pop_if_known(b, right, &number)) {
        unary(b, operation + 1, type, type)->number = number;
    } else {
        binary(b, operation, type, right, type);
    }
}

static void arithmetic(Builder *b, unsigned bytecode) {
    if (bytecode >= ISHL) {
        unsigned which = (bytecode - ISHL) / 2;
        char type = TYPES[bytecode % 2];
        bool shifts = which < 3;
        integer_arithmetic(b, 5 + which, type, TYPES[shifts ? 0 : bytecode % 2]);
        return;
    }
    unsigned which = (bytecode - IADD) / 4;
    char type = TYPES[bytecode % 4];
    Operation real = (type == 'F' ? OP_ADD_F : OP_ADD_D) + which;
    if (type == 'F' || type == 'D') {
        bytecode >= INEG ? unary(b, real, type, type) : binary(b, real, type, type, type);
    } else if (bytecode >= INEG) {
        unary(b, type == 'I' ? OP_MUL_I_K : OP_MUL_J_K, type, type)->number = -1;
    } else {
        integer_arithmetic(b, which, type, type);
    }
}

static void convert(Builder *b, unsigned bytecode) {
    static const struct {
        char from, to;
        Operation operation;
    } conversions[] = {{'I', 'J', OP_MOVE},   {'I', 'F', OP_TO_F},   {'I', 'D', OP_TO_D},
                       {'J', 'I', OP_TO_I},   {'J', 'F', OP_TO_F},   {'J', 'D', OP_TO_D},
                       {'F', 'I', OP_F_TO_I}, {'F', 'J', OP_F_TO_J}, {'F', 'D', OP_F_TO_D},
                       {'D', 'I', OP_D_TO_I}, {'D', 'J', OP_D_TO_J}, {'D', 'F', OP_D_TO_F},
                       {'I', 'I', OP_TO_B},   {'I', 'I', OP_TO_C},   {'I', 'I', OP_TO_S}};
    unsigned i = bytecode - I2L;
    unary(b, conversions[i].operation, conversions[i].from, conversions[i].to);
}

/* ---- Jumps ---- */

/* `which` counts in the order of IFEQ to IFLE. */
static void compare_and_jump(Translator *x, unsigned which, char type, bool with_zero) {
    Builder *b = &x->b;
    int64_t target = read_target(x), number = 0;
    Operation operation = OP_IF_EQ + 2 * which;
    if (target <= b->position) emit(b, OP_POLL, NO_SLOT, NO_SLOT);
    if (with_zero && b->producer && b->producer->operation == OP_COMPARE_J) {
        Instruction compared = b->instructions[--b->length];
        drop(b, 1);
        emit_jump(b, operation, compared.b, compared.c, target);
    } else if (with_zero || pop_if_known(b, type, &number)) {
        emit_jump(b, operation + 1, pop(b, type), NO_SLOT, target)->jump.constant = (int32_t)number;
    } else {
        unsigned second = pop(b, type);
        emit_jump(b, operation, pop(b, type), second, target);
    }
}

static void jump(Builder *b, int64_t target) {
    emit_jump(b, target <= b->position ? OP_LOOP : OP_GOTO, NO_SLOT, NO_SLOT, target);
    b->reachable = false;
}

static void branch_by_key(Translator *x, bool table) {
    Builder *b = &x->b;
    read_bytes(&x->in, 3 - b->position % 4);
    int64_t otherwise = read_far_target(x), key = table ? read_s4(x) : 0,
            count = table ? read_s4(x) - key + 1 : read_s4(x);
    if (count < 0 || count >= UINT16_MAX) refuse(b, "Bad switch");
    unsigned operand = pop(b, 'I');
    settle_stack(b);
    emit(b, table ? OP_TABLE_SWITCH : OP_LOOKUP_SWITCH, operand, (unsigned)count)->number = key;
    emit_jump(b, OP_CASE, NO_SLOT, NO_SLOT, otherwise);
    for (; count; count--) {
        key = table ? 0 : read_s4(x);
        emit_jump(b, OP_CASE, NO_SLOT, NO_SLOT, read_far_target(x))->jump.constant = (int32_t)key;
    }
    b->reachable = false;
}

static void leave(Builder *b, char type) {
    char declared = *return_type_of(b->method->descriptor);
    if (is_reference_type(type) != is_reference_type(declared) ||
        (type == 'V') != (declared == 'V'))
        refuse(b, "Wrong return type in function");
    if (b->method->flags & ACC_SYNCHRONIZED) emit(b, OP_EXIT, b->local_count - 1, NO_SLOT);
    type == 'V' ? emit(b, OP_RETURN_VOID, NO_SLOT, NO_SLOT)
                : emit(b, OP_RETURN, pop(b, type), NO_SLOT);
    b->reachable = false;
}

/* ---- Objects ---- */

static void access_array(Builder *b, unsigned bytecode) {
    static const Operation loads[] = {OP_LOAD_I, OP_LOAD_J, OP_LOAD_I, OP_LOAD_J,
                                      OP_LOAD_J, OP_LOAD_B, OP_LOAD_C, OP_LOAD_S},
                           stores[] = {OP_STORE_I, OP_STORE_J, OP_STORE_I, OP_STORE_J,
                                       OP_STORE_A, OP_STORE_B, OP_STORE_S, OP_STORE_S};
    if (bytecode < IASTORE) {
        binary(b, loads[bytecode - IALOAD], 'L', 'I', ELEMENT_TYPES[bytecode - IALOAD]);
        return;
    }
    unsigned value = pop(b, ELEMENT_TYPES[bytecode - IASTORE]);
    binary(b, stores[bytecode - IASTORE], 'L', 'I', 'V')->number = value;
}

static void access_field(Translator *x, unsigned bytecode) {
    Builder *b = &x->b;
    const Constant *field = constant_at(b->thread, x->file, read_u2(&x->in), TAG_FIELD);
    char type = *member_text(b->thread, b->method->owner, field->second).descriptor;
    bool puts = bytecode == PUTSTATIC || bytecode == PUTFIELD;
    unsigned value = puts ? pop(b, type) : NO_SLOT;
    Instruction *access = emit(b, OP_UNLINKED, bytecode >= GETFIELD ? pop(b, 'L') : NO_SLOT, value);
    if (!puts) push_result(b, type, access);
}

static void call(Translator *x, unsigned bytecode) {
    Builder *b = &x->b;
    unsigned index = read_u2(&x->in);
    bool of_interface = bytecode == INVOKEINTERFACE ||
                        (bytecode != INVOKEVIRTUAL && index < x->file->constant_count &&
                         x->file->constants[index].tag == TAG_INTERFACE_METHOD);
    const Constant *callee = constant_at(b->thread, x->file, index,
                                         bytecode == INVOKEDYNAMIC ? TAG_CALL_SITE
                                         : of_interface            ? TAG_INTERFACE_METHOD
                                                                   : TAG_METHOD);
    if (bytecode >= INVOKEINTERFACE) read_u2(&x->in);
    const char *descriptor = member_text(b->thread, b->method->owner, callee->second).descriptor;
    char types[UINT8_MAX + 1] = "L";
    size_t count = bytecode != INVOKESTATIC && bytecode != INVOKEDYNAMIC;
    FOR_EACH_PARAMETER (each, descriptor) {
        types[count++] = is_reference_type(*each) ? 'L' : 'I';
        if (is_wide_type(*each)) types[count++] = 'I';
    }
    push_result(b, *return_type_of(descriptor),
                emit_with_arguments(b, OP_UNLINKED_CALL, types, count));
}

static void use_class(Translator *x, unsigned bytecode) {
    Builder *b = &x->b;
    if (bytecode == NEWARRAY && read_u1(&x->in) - 4U >= strlen(NEW_ARRAY_TYPES))
        refuse(b, "Illegal primitive array type");
    const char *name =
        bytecode == NEWARRAY ? "" : class_name_at(b->thread, x->file, read_u2(&x->in));
    if (bytecode == NEW) {
        push_result(b, 'L',
                    emit(b, OP_UNLINKED, NO_SLOT, b->sites < MOST_SITES ? b->sites++ : NO_SLOT));
    } else if (bytecode == MULTIANEWARRAY) {
        char types[UINT8_MAX];
        size_t count = read_u1(&x->in);
        if (!count || count > strspn(name, "["))
            refuse(b, "Illegal dimension in multianewarray instruction");
        push_result(b, 'L',
                    emit_with_arguments(b, OP_UNLINKED_CALL, memset(types, 'I', count), count));
    } else {
        unary(b, OP_UNLINKED, bytecode >= CHECKCAST ? 'L' : 'I',
              bytecode == INSTANCEOF ? 'I' : 'L');
    }
}

/* ---- One bytecode ---- */

static void use_local(Translator *x, unsigned bytecode, bool wide) {
    Builder *b = &x->b;
    unsigned local = wide ? read_u2(&x->in) : read_u1(&x->in);
    if (bytecode == IINC) {
        increment_local(b, local, wide ? (int16_t)read_u2(&x->in) : (int8_t)read_u1(&x->in));
    } else if (bytecode - ILOAD < strlen(TYPES)) {
        push_local(b, TYPES[bytecode - ILOAD], local);
    } else if (bytecode - ISTORE < strlen(TYPES)) {
        store_local(b, TYPES[bytecode - ISTORE], local);
    } else {
        refuse(b, "Bad wide instruction");
    }
}

/* The bytecodes come in two halves: those up to the comparisons only move and compute values. */
static void translate_computation(Translator *x, unsigned bytecode) {
    Builder *b = &x->b;
    switch (bytecode) {
    case ACONST_NULL: push_known(b, 'L', 0); break;
    case ICONST_M1 ... LCONST_0 - 1: push_known(b, 'I', (int)bytecode - ICONST_M1 - 1); break;
    case LCONST_0 ... FCONST_0 - 1: push_known(b, 'J', bytecode - LCONST_0); break;
    case FCONST_0 ... DCONST_0 - 1:
        push_known(b, 'F', of_float((float)(bytecode - FCONST_0)).integer);
        break;
    case DCONST_0 ... BIPUSH - 1: push_known(b, 'D', of_double(bytecode - DCONST_0).integer); break;
    case BIPUSH: push_known(b, 'I', (int8_t)read_u1(&x->in)); break;
    case SIPUSH: push_known(b, 'I', (int16_t)read_u2(&x->in)); break;
    case LDC: load_constant(x, read_u1(&x->in), false); break;
    case LDC_W ... LDC2_W: load_constant(x, read_u2(&x->in), bytecode == LDC2_W); break;
    case ILOAD ... ILOAD_0 - 1:
    case ISTORE ... ISTORE_0 - 1:
    case IINC: use_local(x, bytecode, false); break;
    case ILOAD_0 ... IALOAD - 1:
        push_local(b, TYPES[(bytecode - ILOAD_0) / 4], (bytecode - ILOAD_0) % 4);
        break;
    case ISTORE_0 ... IASTORE - 1:
        store_local(b, TYPES[(bytecode - ISTORE_0) / 4], (bytecode - ISTORE_0) % 4);
        break;
    case IALOAD ... ISTORE - 1:
    case IASTORE ... POP - 1: access_array(b, bytecode); break;
    case POP ... POP2: drop(b, 1 + bytecode - POP); break;
    case DUP ... DUP2_X2: duplicate(b, 1 + (bytecode - DUP) / 3, (bytecode - DUP) % 3); break;
    case SWAP:
        duplicate(b, 1, 1);
        drop(b, 1);
        break;
    case IADD ... IINC - 1: arithmetic(b, bytecode); break;
    case I2L ... LCMP - 1: convert(b, bytecode); break;
    case LCMP: binary(b, OP_COMPARE_J, 'J', 'J', 'I'); break;
    case FCMPL ... FCMPG:
        binary(b, OP_COMPARE_F, 'F', 'F', 'I')->number = bytecode == FCMPG ? 1 : -1;
        break;
    case DCMPL ... DCMPG:
        binary(b, OP_COMPARE_D, 'D', 'D', 'I')->number = bytecode == DCMPG ? 1 : -1;
        break;
    default: break;
    }
}

static void translate_bytecode(Translator *x, unsigned bytecode) {
    Builder *b = &x->b;
    switch (bytecode) {
    case NOP ... DCMPG: translate_computation(x, bytecode); break;
    case WIDE: use_local(x, read_u1(&x->in), true); break;
    case IFEQ ... IF_ICMPEQ - 1: compare_and_jump(x, bytecode - IFEQ, 'I', true); break;
    case IF_ICMPEQ ... IF_ACMPEQ - 1: compare_and_jump(x, bytecode - IF_ICMPEQ, 'I', false); break;
    case IF_ACMPEQ ... GOTO - 1: compare_and_jump(x, bytecode - IF_ACMPEQ, 'L', false); break;
    case IFNULL ... IFNONNULL: compare_and_jump(x, bytecode - IFNULL, 'L', true); break;
    case GOTO: jump(b, read_target(x)); break;
    case GOTO_W: jump(b, read_far_target(x)); break;
    case TABLESWITCH ... LOOKUPSWITCH: branch_by_key(x, bytecode == TABLESWITCH); break;
    case IRETURN ... RETURN: leave(b, (TYPES "V")[bytecode - IRETURN]); break;
    case GETSTATIC ... PUTFIELD: access_field(x, bytecode); break;
    case INVOKEVIRTUAL ... INVOKEDYNAMIC: call(x, bytecode); break;
    case NEW ... ANEWARRAY:
    case CHECKCAST ... INSTANCEOF:
    case MULTIANEWARRAY: use_class(x, bytecode); break;
    case ARRAYLENGTH: unary(b, OP_LENGTH, 'L', 'I'); break;
    case MONITORENTER ... MONITOREXIT:
        unary(b, bytecode == MONITORENTER ? OP_ENTER : OP_EXIT, 'L', 'V');
        break;
    case ATHROW:
        unary(b, OP_THROW, 'L', 'V');
        b->reachable = false;
        break;
    case JSR:
    case JSR_W:
    case RET: refuse(b, "A subroutine, which no class file since Java 7 may have,");
    default: refuse(b, "Bad instruction");
    }
}

/* ---- A method ---- */

static void translate_pass(Translator *x) {
    Builder *b = &x->b;
    const Method *method = b->method;
    x->in.end = method->bytecode + method->bytecode_length;
    for (x->in.next = method->bytecode; x->in.next < x->in.end;) {
        b->position = (unsigned)(x->in.next - method->bytecode);
        arrive(b);
        unsigned bytecode = read_u1(&x->in);
        if (!b->reachable) continue;
        reach_handlers(b);
        translate_bytecode(x, bytecode);
        end_bytecode(b);
    }
    if (b->reachable) refuse(b, "Control flow falls through code end");
}

static void wrap_native(Builder *b) {
    Thread *t = b->thread;
    const Method *method = b->method;
    if (method->polymorphism == POLYMORPHIC &&
        same_text(method->owner->name, "java/lang/invoke/MethodHandle"))
        throw_new(t, "UnsupportedOperationException",
                  "MethodHandle.%s cannot be invoked reflectively", method->name);
    NativeFunction function = find_native(method);
    if (!function)
        throw_new(t, "UnsatisfiedLinkError", "'%s'",
                  method_in_words(t, method->owner, method->name, method->descriptor));
    char type = *return_type_of(method->descriptor);
    Instruction *run = emit(b, OP_RUN_NATIVE, NO_SLOT, NO_SLOT);
    run->number = (int64_t)(uintptr_t)function;
    run->a = (uint16_t)b->local_count;
    push_result(b, type, run);
    leave(b, type);
}

void translate_slowly(Thread *t, Method *method) {
    if (method->flags & ACC_ABSTRACT)
        throw_new(t, "AbstractMethodError", "'%s'",
                  method_in_words(t, method->owner, method->name, method->descriptor));
    Scope scope = scope_open(t);
    keep(t, method->owner);
    Translator x = {.in = {t, method->owner->name}, .file = &method->owner->file};
    begin_method(&x.b, t, method);
    do {
        begin_pass(&x.b);
        method->bytecode ? translate_pass(&x) : wrap_native(&x.b);
    } while (x.b.unsettled);
    finish_method(&x.b);
    scope_close(t, scope);
}
