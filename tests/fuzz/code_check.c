/* A second opinion on translated code, before it is linked: slots and jumps are in range, each
 * operand is of its kind, and a map names a slot only if every way there leaves a reference in it.
 */
#include "code/bytecodes.h"
#include "fuzz.h"
#include "jvm.h"

static unsigned bytecode_at(const Method *method, size_t index) {
    return method->bytecode[method->code->notes[index].position];
}

static bool is_reference(const Method *method, size_t index, unsigned slot) {
    REQUIRE(slot < method->local_count + method->operand_count);
    return map_at(method->code, index)[slot / 64] >> slot % 64 & 1;
}

static bool is_between(unsigned value, unsigned least, unsigned most) {
    return value >= least && value <= most;
}

bool dereferences(const Method *method, size_t index) {
    Operation operation = method->code->instructions[index].operation;
    if (operation == OP_MOVE || operation == OP_SET || operation == OP_CONSTANT) return false;
    unsigned bytecode = bytecode_at(method, index);
    bool is_prologue = (method->flags & ACC_SYNCHRONIZED) && index < LOCKING_INSTRUCTIONS;
    return !is_prologue &&
           (is_between(operation, OP_LOAD_B, OP_STORE_A) || bytecode == ATHROW ||
            is_between(bytecode, MONITORENTER, MONITOREXIT) || bytecode == INVOKEINTERFACE ||
            is_between(bytecode, GETFIELD, INVOKESTATIC - 1));
}

static bool may_give_reference(const Method *method, size_t index) {
    const Instruction *each = &method->code->instructions[index];
    switch (each->operation) {
    case OP_MOVE: return is_reference(method, index, each->b);
    case OP_SET: return each->number == 0;
    case OP_LOAD_J: return bytecode_at(method, index) == AALOAD;
    case OP_CONSTANT:
    case OP_UNLINKED:
    case OP_UNLINKED_CALL: return true;
    default: return false;
    }
}

static void check_flow(const Method *method, size_t from, size_t to, unsigned written,
                       bool with_reference) {
    const Code *code = method->code;
    REQUIRE(to < code->length);
    REQUIRE(written == NO_SLOT || !is_reference(method, to, written) || with_reference);
    for (size_t word = 0; word < code->map_words; word++) {
        uint64_t added = map_at(code, to)[word] & ~map_at(code, from)[word];
        REQUIRE(!added || (word == written / 64 && added == UINT64_C(1) << written % 64));
    }
}

static void check_operands(const Method *method, size_t index) {
    const Instruction *each = &method->code->instructions[index];
    bool is_call = has_arguments(each->operation);
    if (dereferences(method, index))
        REQUIRE(is_reference(method, index, is_call ? each->c : each->b));
    if (is_between(each->operation, OP_ADD_I, OP_D_TO_F))
        REQUIRE(!is_reference(method, index, each->b));
    if (is_between(each->operation, OP_ADD_I, OP_STORE_A) && each->c != NO_SLOT)
        REQUIRE(!is_reference(method, index, each->c));
    if (is_between(each->operation, OP_STORE_B, OP_STORE_A))
        REQUIRE(is_reference(method, index, stored_slot(each)) == (each->operation == OP_STORE_A));
    if (each->operation == OP_RETURN)
        REQUIRE(is_reference(method, index, each->b) ==
                is_reference_type(*return_type_of(method->descriptor)));
}

static void check_handlers(const Method *method, size_t index) {
    const Code *code = method->code;
    if ((method->flags & ACC_SYNCHRONIZED) && index < LOCKING_INSTRUCTIONS) return;
    Operation operation = code->instructions[index].operation;
    if (operation == OP_MOVE || operation == OP_SET) return; /* which cannot throw */
    for (size_t i = 0; i < method->handler_count; i++) {
        const uint8_t *handler = method->handlers + 8 * i;
        if (is_between(code->notes[index].position, u2_at(handler), u2_at(handler + 2) - 1U))
            check_flow(method, index, code->handlers[i], method->local_count, true);
    }
}

void check_code(const Method *method) {
    const Code *code = method->code;
    for (size_t i = 0; i < code->length; i = next_index(code, i)) {
        const Instruction *each = &code->instructions[i];
        Operation operation = each->operation;
        check_operands(method, i);
        check_handlers(method, i);
        if (is_jump(operation))
            check_flow(method, i, i + (size_t)each->jump.distance, NO_SLOT, false);
        if (!is_between(operation, OP_THROW, OP_RETURN_VOID) &&
            !is_between(operation, OP_CASE, OP_LOOP))
            check_flow(method, i, next_index(code, i), each->a, may_give_reference(method, i));
    }
}
