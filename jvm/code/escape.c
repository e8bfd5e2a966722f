/* Escape analysis: finds the `new`s of a method whose objects can lie in its frame.
 *
 * It follows, for each slot, the set of sites that the slot may hold an object from. An object
 * escapes if it is stored anywhere, returned, thrown or locked; or if its site runs again while it
 * is still in a slot, since a site has room for one. A call is replaced by a summary of the callee,
 * which is the same analysis with parameters for sites: which of them escape, and which may be
 * returned. The classes of a site's objects are known exactly, so virtual calls on them are
 * followed too.
 *
 * It runs once a method has made some objects, and goes by the code as it has been linked by then,
 * so it loads nothing. Whatever goes to a call that has never run escapes. */
#include "code/bytecodes.h"
#include "code/code.h"

typedef uint32_t Origins;

#define FOREIGN (UINT32_C(1) << MOST_SITES)

/* What one method may cost: instructions times slots, over all of its callees; and how deep those
 * may go. */
enum { BUDGET = 1 << 20, MOST_DEPTH = 8 };

typedef struct Analysis {
    Thread *thread;
    const Method *method;
    Code *code;
    unsigned depth; /* zero for the method whose sites these are */
    long *budget;
    const Class *classes[MOST_SITES]; /* of each origin, where that is known */
    size_t slot_count;
    Origins *states; /* for each instruction, its slots before it */
    bool *reached, changed;
    Origins escaped, returned;
    Origins in_frame; /* the verdict */
} Analysis;

static bool analyze(Analysis *a);

static Origins *state_at(const Analysis *a, size_t index) {
    return a->states + index * a->slot_count;
}

static void flow(Analysis *a, size_t from, size_t to, const Origins *slots) {
    const uint64_t *references = map_at(a->code, to);
    bool changed = !a->reached[to];
    a->reached[to] = true;
    for (size_t i = 0; i < a->slot_count; i++) {
        Origins added = references[i / 64] >> i % 64 & 1 ? slots[i] & ~state_at(a, to)[i] : 0;
        state_at(a, to)[i] |= added;
        changed |= added;
    }
    a->changed |= changed && to <= from;
}

/* The exception takes the first operand's slot, and whatever is thrown has escaped. */
static void flow_to_handlers(Analysis *a, size_t index, Origins *slots) {
    unsigned position = a->code->notes[index].position;
    for (size_t i = 0; i < a->method->handler_count; i++) {
        const uint8_t *handler = a->method->handlers + 8 * i;
        if (position < u2_at(handler) || position >= u2_at(handler + 2)) continue;
        Origins operand = slots[a->method->local_count];
        slots[a->method->local_count] = FOREIGN;
        flow(a, index, a->code->handlers[i], slots);
        slots[a->method->local_count] = operand;
    }
}

/* ---- Calls ---- */

static const Class *exact_class(const Analysis *a, Origins set) {
    const Class *class = set && !(set & FOREIGN) ? a->classes[__builtin_ctz(set)] : NULL;
    for (; class && set; set &= set - 1) {
        if (a->classes[__builtin_ctz(set)] != class) return NULL;
    }
    return class;
}

static const Method *callee_of(const Analysis *a, Operation operation, const Instruction *call,
                               const Origins *slots) {
    if (operation == OP_CALL_STATIC || operation == OP_CALL_DIRECT) return call->pointer;
    const Class *receiver = operation == OP_CALL_VIRTUAL || operation == OP_CALL_INTERFACE
                                ? exact_class(a, slots[call->c])
                                : NULL;
    return receiver && is_subtype(receiver, ((Method *)call->pointer)->owner)
               ? selected_so_far(receiver, call->pointer)
               : NULL;
}

static Origins follow_call(Analysis *a, Operation operation, const Instruction *call,
                           const Origins *slots) {
    const uint16_t *arguments = arguments_of(call);
    Origins passed = 0, result = FOREIGN;
    for (unsigned i = 0; i < call->b; i++) passed |= slots[arguments[i]];
    if (operation == OP_CONSTRUCT_OBJECT || !(passed & ~FOREIGN & ~a->escaped))
        return passed | FOREIGN;

    Analysis summary = {a->thread, callee_of(a, operation, call, slots), .depth = a->depth + 1,
                        .budget = a->budget};
    for (unsigned i = 0; i < call->b && i < MOST_SITES; i++)
        summary.classes[i] = exact_class(a, slots[arguments[i]]);
    if (summary.method && summary.method->owner == vm.object &&
        same_text(summary.method->name, "getClass"))
        return FOREIGN;
    Scope scope = scope_open(a->thread);
    bool known = call->b <= MOST_SITES && summary.method && analyze(&summary);
    scope_close(a->thread, scope);
    if (known) result = summary.returned & FOREIGN;
    for (unsigned i = 0; i < call->b; i++) {
        if (!known || summary.escaped >> i & 1) a->escaped |= slots[arguments[i]];
        if (known && summary.returned >> i & 1) result |= slots[arguments[i]];
    }
    return result;
}

/* ---- Instructions ---- */

/* One that was linked after the analysis began might have been missed on a pass. */
static bool is_site(const Analysis *a, Operation operation, const Instruction *each) {
    return operation == OP_NEW_COUNTING && !a->depth && a->classes[each->c];
}

static Origins all_of(const Analysis *a, const Origins *slots) {
    Origins all = 0;
    for (size_t i = 0; i < a->slot_count; i++) all |= slots[i];
    return all;
}

/* Returns what its result may be. */
static Origins follow(Analysis *a, Operation operation, const Instruction *each,
                      const Origins *slots) {
    if (has_arguments(operation)) return follow_call(a, operation, each, slots);
    if (is_site(a, operation, each)) {
        a->escaped |= all_of(a, slots) & UINT32_C(1) << each->c;
        return UINT32_C(1) << each->c;
    }
    switch (operation) {
    case OP_MOVE:
    case OP_CAST: return slots[each->b];
    case OP_SET: return 0;
    case OP_RETURN: *(a->depth ? &a->returned : &a->escaped) |= slots[each->b]; break;
    case OP_THROW:
    case OP_ENTER:
    case OP_EXIT: a->escaped |= slots[each->b]; break;
    case OP_STORE_A: a->escaped |= slots[stored_slot(each)]; break;
    case OP_PUT_A:
    case OP_PUT_STATIC_A:
    case OP_PUT_SLOWLY: a->escaped |= slots[each->c]; break;
    case OP_UNLINKED: {
        unsigned bytecode = a->method->bytecode[a->code->notes[index_of(a->code, each)].position];
        if (bytecode == PUTFIELD || bytecode == PUTSTATIC) a->escaped |= slots[each->c];
        return bytecode == CHECKCAST ? slots[each->b] : FOREIGN;
    }
    default: break;
    }
    return FOREIGN;
}

#define FOR_EACH_COUNTING(each, code)                                                     \
    for (Instruction *each = (code)->instructions; index_of(code, each) < (code)->length; \
         each = (code)->instructions + next_index(code, index_of(code, each)))            \
        if (ACQUIRE(each->operation) == OP_NEW_COUNTING)

/* A case is taken to lead to the next, which is as good as the switch leading to both. */
static bool falls_through(const Analysis *a, Operation operation, size_t next) {
    if (operation == OP_CASE)
        return next < a->code->length && ACQUIRE(a->code->instructions[next].operation) == OP_CASE;
    return operation != OP_GOTO && operation != OP_LOOP && operation != OP_THROW &&
           operation != OP_RETURN && operation != OP_RETURN_VOID;
}

static void analyze_pass(Analysis *a, Origins *slots) {
    for (size_t i = 0, next; i < a->code->length; i = next) {
        const Instruction *each = &a->code->instructions[i];
        Operation operation = ACQUIRE(each->operation);
        next = next_index(a->code, i);
        if (!a->reached[i]) continue;
        memcpy(slots, state_at(a, i), a->slot_count * sizeof *slots);
        flow_to_handlers(a, i, slots);
        Origins result = follow(a, operation, each, slots);
        if (each->a != NO_SLOT) slots[each->a] = result;
        if (is_jump(operation)) flow(a, i, i + (size_t)each->jump.distance, slots);
        if (falls_through(a, operation, next)) flow(a, i, next, slots);
    }
}

/* Returns false if it had to give up. */
static bool analyze(Analysis *a) {
    const Method *method = a->method;
    if (!method->bytecode || !ACQUIRE(method->entry) || a->depth > MOST_DEPTH) return false;
    a->code = method->code;
    a->slot_count = method->local_count + method->operand_count;
    long cost = (long)(a->code->length * (a->slot_count + 1));
    if (cost > *a->budget) return false;
    a->states = scratch(a->thread, (a->code->length + 1) * a->slot_count, sizeof(Origins));
    a->reached = scratch(a->thread, a->code->length, sizeof(bool));
    Origins *slots = state_at(a, a->code->length);
    for (unsigned i = 0; i < method->argument_slots; i++)
        slots[i] = a->depth ? UINT32_C(1) << i : FOREIGN;
    for (flow(a, 0, 0, slots); a->changed && (*a->budget -= cost) >= 0;) {
        a->changed = false;
        analyze_pass(a, slots);
    }
    return !a->changed;
}

/* ---- The verdict ---- */

/* While a call is under way, the callee has its arguments. */
static void record_dead_sites(Analysis *a) {
    uint32_t *dead = class_memory(a->thread, a->method->owner, a->code->length, sizeof *dead);
    for (size_t i = 0, next; i < a->code->length; i = next) {
        next = next_index(a->code, i);
        for (size_t j = i; j < next; j++) dead[j] = ~all_of(a, state_at(a, i));
    }
    RELEASE(a->code->dead_sites, dead);
}

static void decide(Thread *t, void *data) {
    (void)t;
    Analysis *a = data;
    Origins sites = 0;
    FOR_EACH_COUNTING (each, a->code) {
        a->classes[each->c] = each->pointer;
        sites |= UINT32_C(1) << each->c;
    }
    if (!analyze(a) || !(sites & ~a->escaped)) return;
    record_dead_sites(a);
    a->in_frame = sites & ~a->escaped;
}

/* Only one thread comes here for a method, and only once. A site that is linked later uses the
 * heap. */
void analyze_escapes(Thread *t, Method *method) {
    Analysis a = {t, method, method->code, .budget = &(long){BUDGET}};
    Scope scope = scope_open(t);
    if (!attempt(t, decide, &a)) take_exception(t);
    scope_close(t, scope);
    FOR_EACH_COUNTING (each, a.code)
        RELEASE(each->operation, a.in_frame >> each->c & 1 ? OP_NEW_IN_FRAME : OP_NEW);
    RELEASE(a.code->analyzed, true);
}
