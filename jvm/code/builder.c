#include "code/builder.h"

#include "code/bytecodes.h"

enum { RECENT_MAPS = 8 };

/* A method's length multiplies with its slots, its handlers and its passes, and a file can make
 * each of them tens of thousands. A step is a look at one word, so this is a few seconds or 128
 * MiB. */
enum { MOST_STEPS = 1 << 30, STEPS_PER_BYTE = 8, STEPS_PER_POSITION = 4 };

void refuse(const Builder *b, const char *fault) {
    const Method *method = b->method;
    throw_new(b->thread, "VerifyError", "%s at %u in %s.%s%s", fault, b->position,
              method->owner->name, method->name, method->descriptor);
}

static void spend(Builder *b, size_t steps) {
    if ((b->steps += steps) > MOST_STEPS) refuse(b, "The method is too complex");
}

static bool bit_at(const uint64_t *bits, unsigned index) {
    return bits[index / 64] >> index % 64 & 1;
}

static void set_bit(uint64_t *bits, unsigned index, bool value) {
    bits[index / 64] = (bits[index / 64] & ~(UINT64_C(1) << index % 64)) | (uint64_t)value
                                                                               << index % 64;
}

static void clear_from(const Builder *b, uint64_t *bits, unsigned first) {
    for (unsigned word = first / 64; word < b->map_words; word++)
        bits[word] &= word == first / 64 ? (UINT64_C(1) << first % 64) - 1 : 0;
}

static void *enlarged(Builder *b, const void *array, size_t count, size_t capacity, size_t size) {
    spend(b, STEPS_PER_BYTE * capacity * size);
    void *larger = scratch(b->thread, capacity, size);
    return count ? memcpy(larger, array, count * size) : larger;
}

/* ---- Instructions ---- */

static uint16_t current_map(Builder *b) {
    size_t bytes = b->map_words * sizeof *b->maps;
    spend(b, (size_t)RECENT_MAPS * b->map_words);
    for (size_t i = b->map_count; i && i + RECENT_MAPS > b->map_count; i--) {
        if (memcmp(b->maps + (i - 1) * b->map_words, b->references, bytes) == 0)
            return (uint16_t)(i - 1);
    }
    if (b->map_count > UINT16_MAX) refuse(b, "The method is too large");
    if (b->map_count == b->map_capacity)
        b->maps =
            enlarged(b, b->maps, b->map_count, b->map_capacity = 2 * b->map_count + 16, bytes);
    memcpy(b->maps + b->map_count * b->map_words, b->references, bytes);
    return (uint16_t)b->map_count++;
}

static void make_room(Builder *b, size_t more) {
    if (b->length + more <= b->capacity) return;
    b->capacity = 2 * b->length + more + b->method->bytecode_length / 2;
    b->instructions = enlarged(b, b->instructions, b->length, b->capacity, sizeof(Instruction));
    b->notes = enlarged(b, b->notes, b->length, b->capacity, sizeof(Note));
}

Instruction *emit(Builder *b, Operation operation, unsigned first, unsigned second) {
    make_room(b, 1);
    b->producer = NULL;
    b->notes[b->length] = (Note){(uint16_t)b->position, current_map(b)};
    b->instructions[b->length] =
        (Instruction){(uint16_t)operation, NO_SLOT, (uint16_t)first, (uint16_t)second, {0}};
    return &b->instructions[b->length++];
}

static void emit_copy(Builder *b, unsigned to, Entry from) {
    Instruction *copy = emit(b, from.where == KNOWN ? OP_SET : OP_MOVE, from.slot, NO_SLOT);
    copy->a = (uint16_t)to;
    copy->number = from.number;
    set_bit(b->references, to, from.is_reference);
}

/* ---- The operand stack ---- */

static Entry in_place(const Builder *b, unsigned depth, bool is_reference) {
    return (Entry){IN_PLACE, is_reference, (uint16_t)(b->local_count + depth), 0};
}

static void put_in_place(Builder *b, unsigned depth) {
    Entry *entry = &b->stack[depth];
    if (entry->where != IN_PLACE) emit_copy(b, b->local_count + depth, *entry);
    *entry = in_place(b, depth, entry->is_reference);
}

void settle_stack(Builder *b) {
    for (unsigned i = 0; i < b->depth; i++) put_in_place(b, i);
}

static void push_entry(Builder *b, char type, Entry entry) {
    if (b->depth + 1 + is_wide_type(type) > b->operand_count) refuse(b, "Operand stack overflow");
    end_bytecode(b);
    b->producer = NULL;
    if (entry.where == IN_PLACE) set_bit(b->references, entry.slot, entry.is_reference);
    b->stack[b->depth++] = entry;
    if (is_wide_type(type)) b->stack[b->depth] = in_place(b, b->depth, false);
    b->depth += is_wide_type(type);
}

void drop(Builder *b, unsigned count) {
    if (b->depth < count) refuse(b, "Operand stack underflow");
    b->depth -= count;
    b->producer = NULL;
}

static Entry pop_entry(Builder *b, char type) {
    drop(b, 1U + is_wide_type(type));
    if (b->stack[b->depth].is_reference != is_reference_type(type) ||
        (is_wide_type(type) && b->stack[b->depth + 1].is_reference))
        refuse(b, "Bad type on operand stack");
    return b->stack[b->depth];
}

unsigned pop(Builder *b, char type) {
    if (pop_entry(b, type).where == KNOWN) put_in_place(b, b->depth);
    return b->stack[b->depth].slot;
}

bool pop_if_known(Builder *b, char type, int64_t *number) {
    unsigned size = 1U + is_wide_type(type);
    if (b->depth < size || b->stack[b->depth - size].where != KNOWN) return false;
    *number = pop_entry(b, type).number;
    return true;
}

void push_known(Builder *b, char type, int64_t number) {
    push_entry(b, type, (Entry){KNOWN, is_reference_type(type), NO_SLOT, number});
}

void push_result(Builder *b, char type, Instruction *of) {
    if (type == 'V') return;
    of->a = (uint16_t)(b->local_count + b->depth);
    push_entry(b, type, in_place(b, b->depth, is_reference_type(type)));
    b->producer = of;
}

void end_bytecode(Builder *b) { clear_from(b, b->references, b->local_count + b->depth); }

Instruction *emit_with_arguments(Builder *b, Operation operation, const char *types, size_t count) {
    uint16_t slots[UINT8_MAX + 1 + SLOTS_PER_INSTRUCTION] = {0};
    for (size_t i = count; i--;) slots[i] = (uint16_t)pop(b, types[i]);
    size_t words = 1 + count / SLOTS_PER_INSTRUCTION;
    make_room(b, 1 + words);
    Instruction *call = emit(b, operation, (unsigned)count, slots[0]);
    end_bytecode(b);
    for (size_t i = 0; i < words; i++)
        memcpy(emit(b, OP_UNLINKED, 0, 0), slots + i * SLOTS_PER_INSTRUCTION, sizeof(Instruction));
    return call;
}

void duplicate(Builder *b, unsigned count, unsigned under) {
    drop(b, count + under);
    unsigned lowest = b->depth, top = b->depth += count + under;
    for (unsigned i = lowest; under && i < top; i++) put_in_place(b, i);
    for (unsigned i = top - count; i < top; i++) {
        Entry copy = b->stack[i];
        if (copy.where == IN_PLACE) copy.where = ELSEWHERE;
        push_entry(b, 'I', copy);
    }
    if (!under) return;
    for (unsigned i = b->depth; i-- > lowest;) {
        Entry from = i >= lowest + count ? b->stack[i - count] : b->stack[i + count + under];
        emit_copy(b, b->local_count + i, from);
        b->stack[i] = in_place(b, i, from.is_reference);
    }
}

/* ---- Locals ---- */

static void check_local(const Builder *b, char type, unsigned local) {
    if (local + is_wide_type(type) >= b->method->max_locals)
        refuse(b, "Illegal local variable number");
}

static void check_contents(const Builder *b, char type, unsigned local) {
    check_local(b, type, local);
    if (bit_at(b->references, local) != is_reference_type(type) ||
        (is_wide_type(type) && bit_at(b->references, local + 1)))
        refuse(b, "Bad local variable type");
}

void push_local(Builder *b, char type, unsigned local) {
    check_contents(b, type, local);
    push_entry(b, type, (Entry){ELSEWHERE, is_reference_type(type), (uint16_t)local, 0});
}

/* Returns whether any entry still stood for what the local holds. */
static bool detach_from_local(Builder *b, char type, unsigned local) {
    check_local(b, type, local);
    bool any = false;
    for (unsigned i = 0; i < b->depth; i++) {
        if (b->stack[i].where != ELSEWHERE || b->stack[i].slot - local > is_wide_type(type))
            continue;
        put_in_place(b, i);
        any = true;
    }
    return any;
}

/* If the last instruction made the value, it can put it there itself. */
void store_local(Builder *b, char type, unsigned local) {
    Instruction *producer = b->producer;
    Entry value = pop_entry(b, type);
    if (!detach_from_local(b, type, local) && producer && producer->a == value.slot) {
        producer->a = (uint16_t)local;
    } else {
        emit_copy(b, local, value);
    }
    set_bit(b->references, local, value.is_reference);
    if (is_wide_type(type)) set_bit(b->references, local + 1, false);
}

void increment_local(Builder *b, unsigned local, int amount) {
    check_contents(b, 'I', local);
    detach_from_local(b, 'I', local);
    Instruction *add = emit(b, OP_ADD_I_K, local, NO_SLOT);
    add->a = (uint16_t)local;
    add->number = amount;
}

/* ---- Jumps ---- */

static void reach(Builder *b, int64_t position, const uint64_t *references, unsigned depth) {
    if (position < 0 || position >= b->method->bytecode_length)
        refuse(b, "Illegal target of jump or branch");
    spend(b, b->map_words + depth);
    Target *target = &b->targets[position];
    bool changed = !target->references;
    if (changed)
        *target = (Target){enlarged(b, references, b->map_words, b->map_words, sizeof *references),
                           depth, 0, 0};
    if (target->depth != depth) refuse(b, "Inconsistent stack height");
    for (unsigned word = 0; word < b->map_words; word++) {
        changed |= target->references[word] & ~references[word];
        target->references[word] &= references[word];
    }
    b->unsettled |= changed && position <= b->position;
}

Instruction *emit_jump(Builder *b, Operation operation, unsigned first, unsigned second,
                       int64_t target) {
    settle_stack(b);
    Instruction *jump = emit(b, operation, first, second);
    jump->jump.distance = (int32_t)target; /* until finish_method */
    end_bytecode(b);
    reach(b, target, b->references, b->depth);
    return jump;
}

/* The spare map after the current one serves for the handlers'. */
void reach_handlers(Builder *b) {
    uint64_t *on_entry = b->references + b->map_words;
    spend(b, b->method->handler_count + b->map_words + b->depth); /* for the bytecode too */
    for (size_t i = 0; i < b->method->handler_count; i++) {
        const uint8_t *handler = b->method->handlers + 8 * i;
        if (b->position < u2_at(handler) || b->position >= u2_at(handler + 2)) continue;
        if (!b->operand_count) refuse(b, "Operand stack overflow");
        memcpy(on_entry, b->references, b->map_words * sizeof *on_entry);
        clear_from(b, on_entry, b->local_count);
        set_bit(on_entry, b->local_count, true);
        reach(b, u2_at(handler + 4), on_entry, 1);
    }
}

void arrive(Builder *b) {
    Target *target = &b->targets[b->position];
    if (!target->references) return;
    spend(b, b->map_words + target->depth);
    if (b->reachable) {
        bool unsettled = b->unsettled;
        settle_stack(b);
        reach(b, b->position, b->references, b->depth);
        b->unsettled = unsettled;
    }
    b->reachable = true;
    b->producer = NULL;
    b->depth = target->depth;
    memcpy(b->references, target->references, b->map_words * sizeof *b->references);
    for (unsigned i = 0; i < b->depth; i++)
        b->stack[i] = in_place(b, i, bit_at(b->references, b->local_count + i));
    target->start = (uint32_t)b->length;
    target->pass = b->pass;
}

/* ---- The whole ---- */

void begin_method(Builder *b, Thread *t, Method *method) {
    *b = (Builder){.thread = t, .method = method};
    b->local_count = method->bytecode ? method->max_locals : method->argument_slots;
    b->local_count += !!(method->flags & ACC_SYNCHRONIZED);
    b->operand_count = method->bytecode ? method->max_stack : 2;
    b->operand_count +=
        method->bytecode &&
        memchr(method->bytecode, SWAP, method->bytecode_length); /* which needs a spare */
    if (b->local_count + b->operand_count >= NO_SLOT) refuse(b, "The method is too large");
    b->map_words = (b->local_count + b->operand_count) / 64 + 1;
    b->targets = scratch(t, method->bytecode_length, sizeof(Target));
    b->stack = scratch(t, b->operand_count, sizeof(Entry));
    b->references = scratch(t, (size_t)2 * b->map_words, sizeof(uint64_t));
}

void begin_pass(Builder *b) {
    const Method *method = b->method;
    spend(b, (size_t)STEPS_PER_POSITION * method->bytecode_length);
    b->pass++;
    b->unsettled = false;
    b->reachable = true;
    b->position = b->depth = b->sites = 0;
    b->length = b->map_count = 0;
    b->producer = NULL;
    clear_from(b, b->references, 0);
    unsigned local = !(method->flags & ACC_STATIC);
    set_bit(b->references, 0, local);
    FOR_EACH_PARAMETER (each, method->descriptor) {
        set_bit(b->references, local, is_reference_type(*each));
        local += 1U + is_wide_type(*each);
    }
    if (!(method->flags & ACC_SYNCHRONIZED)) return;
    Instruction *copy = emit(b, method->flags & ACC_STATIC ? OP_CONSTANT : OP_MOVE, 0, NO_SLOT);
    copy->a = (uint16_t)(b->local_count - 1);
    copy->pointer = &method->owner->kit.object;
    set_bit(b->references, copy->a, true);
    emit(b, OP_ENTER, copy->a, NO_SLOT);
}

static uint32_t start_of(Builder *b, unsigned position) {
    const Target *target = &b->targets[position];
    if (target->references && target->pass != b->pass)
        refuse(b, "Illegal target of jump or branch");
    return target->start;
}

static void aim_jumps(Builder *b) {
    for (size_t i = 0; i < b->length;) {
        Instruction *each = &b->instructions[i];
        if (is_jump(each->operation))
            each->jump.distance = (int32_t)(start_of(b, (unsigned)each->jump.distance) - i);
        i = has_arguments(each->operation) ? (size_t)(after_arguments(each) - b->instructions)
                                           : i + 1;
    }
}

static void *append(char **end, const void *from, size_t bytes) {
    *end += bytes;
    return memcpy(*end - bytes, from, bytes);
}

/* Two threads may both translate a method. The first to finish has its code used. */
void finish_method(Builder *b) {
    Method *method = b->method;
    aim_jumps(b);
    uint32_t *handlers = scratch(b->thread, method->handler_count, sizeof *handlers);
    for (size_t i = 0; i < method->handler_count; i++)
        handlers[i] = start_of(b, u2_at(method->handlers + 8 * i + 4));

    size_t map_bytes = b->map_count * b->map_words * sizeof(uint64_t),
           handler_bytes = method->handler_count * sizeof *handlers;
    Code *code = class_memory(b->thread, method->owner, 1,
                              sizeof *code + b->length * (sizeof(Instruction) + sizeof(Note)) +
                                  map_bytes + handler_bytes);
    char *end = (char *)code->instructions;
    append(&end, b->instructions, b->length * sizeof(Instruction));
    code->maps = append(&end, b->maps, map_bytes);
    code->handlers = append(&end, handlers, handler_bytes);
    code->notes = append(&end, b->notes, b->length * sizeof(Note));
    code->length = (uint32_t)b->length;
    code->map_words = b->map_words;

    TN_SET_(method->local_count, b->local_count);
    TN_SET_(method->operand_count, b->operand_count);
    Code *earlier = NULL;
    if (!__atomic_compare_exchange_n(&method->code, &earlier, code, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE))
        code = earlier;
    RELEASE(method->entry, code->instructions);
}
