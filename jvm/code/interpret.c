/* The interpreter. Each operation ends by jumping to the next one's code.
 *
 * Whatever may reach a safepoint or throw first saves the pc, which selects the frame's map, and
 * reads its operands from their slots again afterwards. */

/* Or gcc merges the jumps into one, which a CPU cannot predict. */
#ifndef __clang__
#pragma GCC optimize("no-crossjumping", "no-gcse", "no-tree-vectorize")
#endif

#include "code/code.h"

#include <math.h>

/* A method is analysed when it has made this many objects, so that most of its calls are linked. */
enum { ALLOCATIONS_BEFORE_ANALYSIS = 64 };

#define A slots[pc->a]
#define B slots[pc->b]
#define C slots[pc->c]
#define FRAME ((tn_frame *)slots - 1)
#define SAVE() (FRAME->pc = pc)
#define GO(to)                              \
    do {                                    \
        pc = (to);                          \
        goto *code[ACQUIRE(pc->operation)]; \
    } while (0)
#define NEXT() GO(pc + 1)
#define POLL()                            \
    if (UNLIKELY(TN_LOAD_(gc->status))) { \
        SAVE();                           \
        tn_poll_slow(gc);                 \
    }
#define CHECK_NULL(object) \
    if (UNLIKELY(!(object))) goto null_pointer

#define COMPUTE(name, value) \
    name:                    \
    A = (value);             \
    NEXT();

/* `x` and `y` are unsigned, so that they wrap, and `sx` and `sy` signed. */
#define INTEGER_WITH(name, type, right, check, value)  \
    name : {                                           \
        type sx = (type)B.integer, sy = (type)(right); \
        u##type x = (u##type)sx, y = (u##type)sy;      \
        (void)x, (void)y;                              \
        if (UNLIKELY(!(check))) goto division_by_zero; \
        A.integer = (type)(value);                     \
        NEXT();                                        \
    }
#define INTEGER_OPERATION(name, type, check, value)   \
    INTEGER_WITH(name, type, C.integer, check, value) \
    INTEGER_WITH(name##_K, type, pc->number, check, value)
#define INTEGER_ARITHMETIC(T, type, shift_mask)                        \
    INTEGER_OPERATION(ADD_##T, type, true, x + y)                      \
    INTEGER_OPERATION(SUB_##T, type, true, x - y)                      \
    INTEGER_OPERATION(MUL_##T, type, true, (x) * (y))                  \
    INTEGER_OPERATION(DIV_##T, type, y, sy == -1 ? (type)-x : sx / sy) \
    INTEGER_OPERATION(REM_##T, type, y, sy == -1 ? 0 : sx % sy)        \
    INTEGER_OPERATION(SHL_##T, type, true, x << (y & (shift_mask)))    \
    INTEGER_OPERATION(SHR_##T, type, true, sx >> (y & (shift_mask)))   \
    INTEGER_OPERATION(USHR_##T, type, true, x >> (y & (shift_mask)))   \
    INTEGER_OPERATION(AND_##T, type, true, (x) & (y))                  \
    INTEGER_OPERATION(OR_##T, type, true, x | y)                       \
    INTEGER_OPERATION(XOR_##T, type, true, x ^ y)

#define REAL_ARITHMETIC(T, in, of, remainder)             \
    COMPUTE(ADD_##T, of(in(B) + in(C)))                   \
    COMPUTE(SUB_##T, of(in(B)-in(C)))                     \
    COMPUTE(MUL_##T, of(in(B)*in(C)))                     \
    COMPUTE(DIV_##T, of(in(B) / in(C)))                   \
    COMPUTE(REM_##T, of(remainder(in(B), in(C))))         \
    COMPUTE(NEG_##T, of(-in(B)))                          \
    COMPUTE(COMPARE_##T, of_integer(in(B) > in(C)    ? 1  \
                                    : in(B) < in(C)  ? -1 \
                                    : in(B) == in(C) ? 0  \
                                                     : pc->number))

#define JUMP_IF(name, relation)                                                      \
    name:                                                                            \
    if (B.integer relation C.integer) GO(pc + pc->jump.distance);                    \
    NEXT();                                                                          \
    name##_K : if (B.integer relation pc->jump.constant) GO(pc + pc->jump.distance); \
    NEXT();

#define CHECK_INDEX()    \
    CHECK_NULL(B.array); \
    if (UNLIKELY((uint64_t)C.integer >= (uint64_t)B.array->length)) goto bad_index
#define LOAD(name, type)                                     \
    name:                                                    \
    CHECK_INDEX();                                           \
    A.integer = (int64_t)ELEMENTS(type, B.array)[C.integer]; \
    NEXT();
#define STORE(name, type)                                                      \
    name:                                                                      \
    CHECK_INDEX();                                                             \
    ELEMENTS(type, B.array)[C.integer] = (type)slots[stored_slot(pc)].integer; \
    NEXT();

#define IN_OBJECT(type) (*(type *)(void *)((char *)B.object + pc->number))
#define GET(name, type)                   \
    name:                                 \
    CHECK_NULL(B.object);                 \
    A.integer = (int64_t)IN_OBJECT(type); \
    NEXT();
#define PUT(name, type)                \
    name:                              \
    CHECK_NULL(B.object);              \
    IN_OBJECT(type) = (type)C.integer; \
    NEXT();

static inline double double_in(Value value) { return value.real; }

static inline int64_t saturated(double real, int64_t least, int64_t most) {
    return isnan(real)             ? 0
           : real <= (double)least ? least
           : real >= (double)most  ? most
                                   : (int64_t)real;
}

static inline const Instruction *case_for(const Instruction *pc, int64_t key) {
    const Instruction *low = pc + 2, *high = low + pc->c;
    while (low < high) {
        const Instruction *middle = low + (high - low) / 2;
        if (middle->jump.constant == key) return middle;
        *(middle->jump.constant < key ? &low : &high) = middle + (middle->jump.constant < key);
    }
    return pc + 1;
}

static inline Method *known_implementation(const Class *class, const Method *method) {
    for (uint32_t i = 0; i < class->implemented_count; i++) {
        if (class->implemented[i].interface == method->owner)
            return ACQUIRE(class->implemented[i].methods[method->index]);
    }
    return NULL;
}

/* Follows java.lang.invoke's intrinsics to a real method. Each linkTo uses up the last argument. */
static inline Method *through_intrinsics(Thread *t, Method *target, const Value *slots,
                                         const Instruction *call, unsigned *count) {
    while (target->polymorphism) {
        Object *first = slots[call->c].object;
        if (target->polymorphism == INVOKE_BASIC) {
            target = handle_target(non_null(t, first));
            continue;
        }
        Method *member = member_target(slots[arguments_of(call)[--*count]].object);
        if (!(member->flags & ACC_STATIC)) non_null(t, first);
        target = target->polymorphism == LINK_TO_OVERRIDE ? select_method(t, first->class, member)
                                                          : member;
    }
    return target;
}

static NOINLINE Array *new_arrays(Thread *t, const Value *slots, const Instruction *pc) {
    int64_t lengths[UINT8_MAX];
    for (unsigned i = 0; i < pc->b; i++) lengths[i] = slots[arguments_of(pc)[i]].integer;
    return new_multi_array(t, pc->pointer, lengths, pc->b);
}

static NOINLINE void count_allocation(Thread *t, Instruction *pc) {
    Method *method = (Method *)(uintptr_t)t->stack->top->method;
    if (ACQUIRE(method->code->analyzed)) {
        __atomic_compare_exchange_n(&pc->operation, &(uint16_t){OP_NEW_COUNTING}, OP_NEW, false,
                                    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    } else if (__atomic_add_fetch(&method->code->allocations, 1, __ATOMIC_RELAXED) ==
               ALLOCATIONS_BEFORE_ANALYSIS) {
        analyze_escapes(t, method);
    }
}

/* NOLINTNEXTLINE(readability-function-size,readability-function-cognitive-complexity) */
NOINLINE Value interpret(Thread *t) {
#define AS_LABEL(name) &&name,
    static const void *const code[] = {OPERATIONS(AS_LABEL)};
    tn_thread *const gc = t->gc;
    tn_stack *const stack = t->stack;
    Value *slots = (Value *)stack->top->slots, result;
    const Instruction *pc;
    Method *target;
    GO(stack->top->pc);

UNLINKED:
UNLINKED_CALL:
    SAVE();
    goto *code[link_instruction(t, (Instruction *)(uintptr_t)pc)];

    COMPUTE(MOVE, B)
    COMPUTE(SET, of_integer(pc->number))
    COMPUTE(CONSTANT, of_object(*(Object **)pc->pointer))
POLL:
    POLL()
    NEXT();

    /* ---- Arithmetic ---- */

    INTEGER_ARITHMETIC(I, int32_t, 31)
    INTEGER_ARITHMETIC(J, int64_t, 63)
    COMPUTE(COMPARE_J, of_integer((B.integer > C.integer) - (B.integer < C.integer)))
    REAL_ARITHMETIC(F, float_in, of_float, fmodf)
    REAL_ARITHMETIC(D, double_in, of_double, fmod)
    COMPUTE(TO_B, of_integer((int8_t)B.integer))
    COMPUTE(TO_C, of_integer((uint16_t)B.integer))
    COMPUTE(TO_S, of_integer((int16_t)B.integer))
    COMPUTE(TO_I, of_integer((int32_t)B.integer))
    COMPUTE(TO_F, of_float((float)B.integer))
    COMPUTE(TO_D, of_double((double)B.integer))
    COMPUTE(F_TO_I, of_integer(saturated(float_in(B), INT32_MIN, INT32_MAX)))
    COMPUTE(F_TO_J, of_integer(saturated(float_in(B), INT64_MIN, INT64_MAX)))
    COMPUTE(F_TO_D, of_double(float_in(B)))
    COMPUTE(D_TO_I, of_integer(saturated(B.real, INT32_MIN, INT32_MAX)))
    COMPUTE(D_TO_J, of_integer(saturated(B.real, INT64_MIN, INT64_MAX)))
    COMPUTE(D_TO_F, of_float((float)B.real))

    /* ---- Jumps ---- */

    JUMP_IF(IF_EQ, ==)
    JUMP_IF(IF_NE, !=)
    JUMP_IF(IF_LT, <)
    JUMP_IF(IF_GE, >=)
    JUMP_IF(IF_GT, >)
    JUMP_IF(IF_LE, <=)
LOOP:
    POLL()
CASE:
GOTO:
    GO(pc + pc->jump.distance);
TABLE_SWITCH:
    POLL()
    pc += (uint64_t)(B.integer - pc->number) < pc->c ? 2 + B.integer - pc->number : 1;
    GO(pc + pc->jump.distance);
LOOKUP_SWITCH:
    POLL()
    pc = case_for(pc, B.integer);
    GO(pc + pc->jump.distance);

    /* ---- Arrays and fields ---- */

    LOAD(LOAD_B, int8_t)
    LOAD(LOAD_C, uint16_t)
    LOAD(LOAD_S, int16_t)
    LOAD(LOAD_I, int32_t)
    LOAD(LOAD_J, int64_t)
    STORE(STORE_B, int8_t)
    STORE(STORE_S, int16_t)
    STORE(STORE_I, int32_t)
    STORE(STORE_J, int64_t)
STORE_A:
    CHECK_INDEX();
    result = slots[stored_slot(pc)];
    if (result.object && UNLIKELY(!is_subtype(result.object->class, B.array->class->element))) {
        SAVE();
        throw_new(t, "ArrayStoreException", "%s", java_name(t, result.object->class));
    }
    tn_store(gc, &ELEMENTS(Object *, B.array)[C.integer], released(result.object));
    NEXT();
LENGTH:
    CHECK_NULL(B.array);
    A.integer = B.array->length;
    NEXT();

    GET(GET_B, int8_t)
    GET(GET_C, uint16_t)
    GET(GET_S, int16_t)
    GET(GET_I, int32_t)
    GET(GET_J, int64_t)
    PUT(PUT_B, int8_t)
    PUT(PUT_S, int16_t)
    PUT(PUT_I, int32_t)
    PUT(PUT_J, int64_t)
PUT_A:
    CHECK_NULL(B.object);
    tn_store(gc, &IN_OBJECT(Object *), released(C.object));
    NEXT();
    COMPUTE(GET_STATIC_I, of_integer(*(int32_t *)pc->pointer))
    COMPUTE(GET_STATIC_J, of_integer(*(int64_t *)pc->pointer))
PUT_STATIC_I:
    *(int32_t *)pc->pointer = (int32_t)C.integer;
    NEXT();
PUT_STATIC_J:
    *(int64_t *)pc->pointer = C.integer;
    NEXT();
PUT_STATIC_A:
    tn_store(gc, (Object **)pc->pointer, released(C.object));
    NEXT();
GET_SLOWLY:
    CHECK_NULL(pc->b == NO_SLOT || B.object);
    A = get_field(t, pc->pointer, pc->b == NO_SLOT ? NULL : B.object);
    NEXT();
PUT_SLOWLY:
    CHECK_NULL(pc->b == NO_SLOT || B.object);
    SAVE();
    put_field(t, pc->pointer, pc->b == NO_SLOT ? NULL_OBJECT : &B, &C);
    NEXT();

    /* ---- Objects ---- */

NEW_COUNTING:
    SAVE();
    count_allocation(t, (Instruction *)(uintptr_t)pc);
NEW:
    SAVE();
    result.object = tn_instance_new(gc, pc->pointer);
    A.object = LIKELY(result.object) ? result.object : allocated(t, NULL);
    NEXT();
NEW_IN_FRAME:
    SAVE();
    A.object = allocated(t, tn_frame_instance_new(stack, pc->pointer, pc->c));
    NEXT();
NEW_ARRAY:
    SAVE();
    A.array = new_array(t, pc->pointer, B.integer);
    NEXT();
NEW_ARRAYS:
    SAVE();
    A.array = new_arrays(t, slots, pc);
    GO(after_arguments(pc));
CAST:
    if (B.object && UNLIKELY(!is_subtype(B.object->class, pc->pointer))) {
        SAVE();
        throw_bad_cast(t, B.object->class, pc->pointer);
    }
    A = B;
    NEXT();
    COMPUTE(INSTANCE_OF, of_integer(is_instance(B.object, pc->pointer)))
ENTER:
    CHECK_NULL(B.object);
    SAVE();
    enter_monitor(t, B.object);
    NEXT();
EXIT:
    CHECK_NULL(B.object);
    SAVE();
    exit_monitor(t, B.object);
    NEXT();
THROW:
    CHECK_NULL(B.object);
    SAVE();
    throw_object(t, B.object);

    /* ---- Calls ---- */

/* The poll comes first, since nothing yet keeps alive the class of a method that a handle has led
 * to. */
#define BEGIN_CALL() \
    SAVE();          \
    if (UNLIKELY(TN_LOAD_(gc->status))) tn_poll_slow(gc)
#define PUSH_FRAME(count)                                                                        \
    translate(t, target);                                                                        \
    tn_frame *callee =                                                                           \
        tn_frame_push(stack, target, target->owner, target->local_count, target->operand_count); \
    if (UNLIKELY(!callee)) throw_stack_overflow(t);                                              \
    for (unsigned i = 0; i < (count); i++)                                                       \
        ((Value *)callee->slots)[i] = slots[arguments_of(pc)[i]];                                \
    callee->return_point = after_arguments(pc);                                                  \
    FRAME->pc = pc + 1;                                                                          \
    slots = (Value *)callee->slots
#define CALL(name, check, selection) \
    name : {                         \
        BEGIN_CALL();                \
        CHECK_NULL(check);           \
        target = (selection);        \
        PUSH_FRAME(pc->b);           \
        GO(target->entry);           \
    }

    CALL(CALL_STATIC, true, pc->pointer)
    CALL(CALL_DIRECT, C.object, pc->pointer)
    CALL(CALL_VIRTUAL, C.object, C.object->class->vtable[((const Method *)pc->pointer)->index])
    CALL(CALL_INTERFACE, C.object,
         known_implementation(C.object->class, pc->pointer)
             ?: select_method(t, C.object->class, pc->pointer))
CALL_LINKED : {
    BEGIN_CALL();
    const LinkedCall *call = pc->pointer;
    unsigned count = pc->b;
    target = through_intrinsics(t, call->target, slots, pc, &count);
    PUSH_FRAME(count);
    if (call->appendix) slots[count].object = *call->appendix;
    GO(target->entry);
}
CONSTRUCT_OBJECT: /* only from here on is an object finalizable: JLS 12.6.1 */
    CHECK_NULL(C.object);
    if (UNLIKELY(C.object->class->has_finalizer)) {
        SAVE();
        register_finalizer(t, C.object);
    }
    GO(after_arguments(pc));
RUN_NATIVE : {
    SAVE();
    const struct Scratch *mark = t->scratch;
    A = ((NativeFunction)(uintptr_t)pc->number)(t, slots);
    if (t->scratch != mark) free_scratch_since(t, mark);
    NEXT();
}
RETURN : {
    result = B;
    pc = FRAME->return_point;
    slots = (Value *)tn_frame_pop(stack)->slots;
    if (UNLIKELY(!pc)) return result;
    const Instruction *call = (const Instruction *)FRAME->pc - 1;
    if (LIKELY(call->a != NO_SLOT)) slots[call->a] = result; /* a method handle may ignore it */
    GO(pc);
}
RETURN_VOID:
    pc = FRAME->return_point;
    slots = (Value *)tn_frame_pop(stack)->slots;
    if (UNLIKELY(!pc)) return NOTHING;
    GO(pc);

null_pointer:
    SAVE();
    throw_null_operand(t);
bad_index:
    SAVE();
    throw_bad_index(t, C.integer, B.array->length);
division_by_zero:
    SAVE();
    throw_new(t, "ArithmeticException", "/ by zero");
}
