/* Builds a method's code, and keeps track of its operand stack and maps meanwhile.
 *
 * Pushing a local or a constant emits nothing: the entry remembers where its value is, until it is
 * used or has to be put in its own slot. At a jump and its target, every entry is in its own. */
#ifndef JVM_BUILDER_H
#define JVM_BUILDER_H

#include "code/code.h"

typedef struct Entry {
    enum {
        IN_PLACE,
        ELSEWHERE,
        KNOWN
    } where; /* the upper half of a long or a double counts as in place */
    bool is_reference;
    uint16_t slot;
    int64_t number;
} Entry;

/* What is known where a jump or an exception arrives. */
typedef struct Target {
    uint64_t *references; /* on every way there; NULL if there is none */
    uint32_t depth;
    uint32_t start; /* its first instruction */
    unsigned pass;  /* the last to come to it */
} Target;

typedef struct Builder {
    Thread *thread;
    Method *method;
    unsigned local_count, operand_count, map_words;
    Target *targets; /* by position */
    size_t steps;    /* of work so far */
    unsigned pass;
    bool unsettled; /* a target that this pass has been through has changed */

    /* Of this pass. */
    unsigned position;
    bool reachable;
    Entry *stack;
    unsigned depth;
    uint64_t *references;
    Instruction *producer; /* the last instruction, if the top entry is its result */
    unsigned sites;
    Instruction *instructions;
    Note *notes;
    uint64_t *maps;
    size_t length, capacity, map_count, map_capacity;
} Builder;

_Noreturn void refuse(const Builder *b, const char *fault);

void begin_method(Builder *b, Thread *t, Method *method);
void begin_pass(Builder *b);
void finish_method(Builder *b);

Instruction *emit(Builder *b, Operation operation, unsigned first, unsigned second);

/* `type` is a descriptor's first letter. A popped slot stays in the maps until `end_bytecode`. */
unsigned pop(Builder *b, char type);
bool pop_if_known(Builder *b, char type, int64_t *number);
void push_known(Builder *b, char type, int64_t number);
void push_local(Builder *b, char type, unsigned local);
void push_result(Builder *b, char type, Instruction *of);
void end_bytecode(Builder *b);

/* Pops `count` slots, and follows the last instruction with their list. `types` tells which are
 * references. */
Instruction *emit_with_arguments(Builder *b, Operation operation, const char *types, size_t count);

void store_local(Builder *b, char type, unsigned local);
void increment_local(Builder *b, unsigned local, int amount);
void drop(Builder *b, unsigned count);

/* Copies the top `count` entries to below the `under` that are beneath them. */
void duplicate(Builder *b, unsigned count, unsigned under);

/* Puts every entry in its own slot. */
void settle_stack(Builder *b);
Instruction *emit_jump(Builder *b, Operation operation, unsigned first, unsigned second,
                       int64_t target);
void reach_handlers(Builder *b);

/* Before each position: takes up the state of the target that is there, if there is one. */
void arrive(Builder *b);

#endif
