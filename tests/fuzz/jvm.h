/* A JVM in the fuzzer's process, and all that it can do with a class short of running its code. */
#ifndef TENURE_FUZZ_JVM_H
#define TENURE_FUZZ_JVM_H

#include "code/code.h"

typedef void step_fn(Thread *t, void *data);

/* Calls `body` with a Bytes. Whatever it defines can be unloaded afterwards. */
int fuzz_in_jvm(step_fn *body, const uint8_t *data, size_t size);

/* Returns false if `step` threw, and aborts unless that was a proper refusal, with a message. */
bool accepts(Thread *t, step_fn *step, void *data);

/* In a loader of its own. NULL if it is refused. */
Class *try_to_define(Thread *t, Bytes bytes);

/* Translates and checks it, links each instruction, and analyses it. */
void exercise_method(Thread *t, Method *method);

/* Defined in code_check.c: aborts unless the translated code is safe to run and to collect. */
void check_code(const Method *method);

/* Whether the instruction throws if its first operand is null. */
bool dereferences(const Method *method, size_t index);

#endif
