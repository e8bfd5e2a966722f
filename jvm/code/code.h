/* The code that the interpreter runs. A method's bytecode is translated when it is first called.
 *
 * The depth of the operand stack is known at each bytecode, so an instruction names its operands by
 * their slots, and most loads, stores and constants need no instruction of their own. The
 * translator also knows which slots hold references, and each instruction has a map of them.
 *
 * An instruction that refers to the constant pool starts as UNLINKED, and is rewritten when it
 * first runs: its operand, and then its operation. */
#ifndef JVM_CODE_H
#define JVM_CODE_H

#include "classes/class.h"

/* `a` is the slot of the result, and `b` and `c` those of the operands. A name that ends in _K has
 * a constant for `c`. The letters are the descriptors' types, and A is a reference. */
/* clang-format off */
#define WITH_CONSTANT_(X, name) X(name) X(name##_K)
#define ARITHMETIC_(X, T)                                                                          \
    WITH_CONSTANT_(X, ADD_##T) WITH_CONSTANT_(X, SUB_##T) WITH_CONSTANT_(X, MUL_##T)               \
    WITH_CONSTANT_(X, DIV_##T) WITH_CONSTANT_(X, REM_##T) WITH_CONSTANT_(X, SHL_##T)               \
    WITH_CONSTANT_(X, SHR_##T) WITH_CONSTANT_(X, USHR_##T) WITH_CONSTANT_(X, AND_##T)              \
    WITH_CONSTANT_(X, OR_##T) WITH_CONSTANT_(X, XOR_##T)
#define REAL_ARITHMETIC_(X, T)                                                                     \
    X(ADD_##T) X(SUB_##T) X(MUL_##T) X(DIV_##T) X(REM_##T) X(NEG_##T) X(COMPARE_##T)

#define OPERATIONS(X)                                                                              \
    X(UNLINKED) X(MOVE) X(SET) X(CONSTANT) X(POLL)                                                 \
    ARITHMETIC_(X, I) ARITHMETIC_(X, J) X(COMPARE_J) REAL_ARITHMETIC_(X, F) REAL_ARITHMETIC_(X, D) \
    X(TO_B) X(TO_C) X(TO_S) X(TO_I) X(TO_F) X(TO_D)                                                \
    X(F_TO_I) X(F_TO_J) X(F_TO_D) X(D_TO_I) X(D_TO_J) X(D_TO_F)                                    \
    X(LOAD_B) X(LOAD_C) X(LOAD_S) X(LOAD_I) X(LOAD_J) X(LENGTH)                                    \
    X(STORE_B) X(STORE_S) X(STORE_I) X(STORE_J) X(STORE_A)                                         \
    X(GET_B) X(GET_C) X(GET_S) X(GET_I) X(GET_J) X(GET_STATIC_I) X(GET_STATIC_J) X(GET_SLOWLY)     \
    X(PUT_B) X(PUT_S) X(PUT_I) X(PUT_J) X(PUT_A)                                                   \
    X(PUT_STATIC_I) X(PUT_STATIC_J) X(PUT_STATIC_A) X(PUT_SLOWLY)                                  \
    X(NEW) X(NEW_COUNTING) X(NEW_IN_FRAME) X(NEW_ARRAY)                                            \
    X(CAST) X(INSTANCE_OF) X(ENTER) X(EXIT) X(THROW) X(RETURN) X(RETURN_VOID) X(RUN_NATIVE)        \
    X(TABLE_SWITCH) X(LOOKUP_SWITCH)                                                               \
    /* These jump. A switch is followed by `c` + 1 cases, of which the first is the default. */    \
    WITH_CONSTANT_(X, IF_EQ) WITH_CONSTANT_(X, IF_NE) WITH_CONSTANT_(X, IF_LT)                     \
    WITH_CONSTANT_(X, IF_GE) WITH_CONSTANT_(X, IF_GT) WITH_CONSTANT_(X, IF_LE)                     \
    X(CASE) X(GOTO) X(LOOP)                                                                        \
    /* These are followed by a list of `b` slots, of which `c` is the first. */                    \
    X(UNLINKED_CALL) X(CALL_STATIC) X(CALL_DIRECT) X(CALL_VIRTUAL) X(CALL_INTERFACE)               \
    X(CALL_LINKED) X(CONSTRUCT_OBJECT) X(NEW_ARRAYS)
/* clang-format on */

#define AS_ENUMERATOR_(name) OP_##name,
typedef enum { OPERATIONS(AS_ENUMERATOR_) } Operation;

enum { NO_SLOT = UINT16_MAX, SLOTS_PER_INSTRUCTION = 8, MOST_SITES = 31 };

typedef struct Instruction {
    uint16_t operation, a, b, c;
    union {
        int64_t number;
        void *pointer;
        struct {
            int32_t constant, distance;
        } jump;
    };
} Instruction;

static inline bool is_jump(Operation operation) {
    return operation >= OP_IF_EQ && operation <= OP_LOOP;
}
static inline bool has_arguments(Operation operation) { return operation >= OP_UNLINKED_CALL; }
static inline const uint16_t *arguments_of(const Instruction *call) {
    return (const uint16_t *)(call + 1);
}

/* The list takes one instruction's room at least. While the callee runs, that is where the caller's
 * pc is, and its map has no arguments. */
static inline const Instruction *after_arguments(const Instruction *call) {
    return call + 2 + call->b / SLOTS_PER_INSTRUCTION;
}

/* A store to an array has three operands and no result. */
static inline unsigned stored_slot(const Instruction *store) { return (unsigned)store->number; }

typedef struct Note {
    uint16_t position; /* in the bytecode */
    uint16_t map;
} Note;

typedef struct Code {
    const Note *notes; /* one for each instruction */
    const uint64_t *maps;
    const uint32_t *handlers;   /* where each of the method's starts */
    const uint32_t *dead_sites; /* for each instruction, if any object is made in the frame */
    uint32_t length, map_words;
    uint32_t allocations; /* roughly, until it is analysed */
    bool analyzed;
    Instruction instructions[];
} Code;

static inline size_t index_of(const Code *code, const void *pc) {
    return (size_t)((const Instruction *)pc - code->instructions);
}
static inline const uint64_t *map_at(const Code *code, size_t index) {
    return code->maps + (size_t)code->notes[index].map * code->map_words;
}

/* Linking does not change an instruction's length. */
static inline size_t next_index(const Code *code, size_t index) {
    const Instruction *each = &code->instructions[index];
    return has_arguments(ACQUIRE(each->operation)) ? index_of(code, after_arguments(each))
                                                   : index + 1;
}

static inline unsigned position_in(const tn_frame *frame) {
    const Code *code = ((const Method *)frame->method)->code;
    return code->notes[index_of(code, frame->pc)].position;
}

/* A synchronized method starts by copying its lock into its last local, and entering that. */
enum { LOCKING_INSTRUCTIONS = 2 };

/* ---- translate.c ---- */

void translate_slowly(Thread *t, Method *method);

static inline void translate(Thread *t, Method *method) {
    if (UNLIKELY(!ACQUIRE(method->entry))) translate_slowly(t, method);
}

/* ---- link.c ---- */

/* Resolves the top frame's instruction, and returns what it is to do. It stays unlinked for as long
 * as other threads would have to wait for a class to be initialised. */
Operation link_instruction(Thread *t, Instruction *pc);

/* ---- escape.c ---- */

/* Turns each NEW_COUNTING in the method into NEW or NEW_IN_FRAME. */
void analyze_escapes(Thread *t, Method *method);

/* ---- null_messages.c ---- */

/* For the top frame's instruction. */
_Noreturn void throw_null_operand(Thread *t);

/* ---- interpret.c and unwind.c ---- */

/* Runs from the top frame's pc until a frame with no return point returns. */
Value interpret(Thread *t);

/* The same, with exceptions. The top frame is new. */
Value run_frame(Thread *t);
tn_frame_map map_of_frame(const tn_frame *frame);

#endif
