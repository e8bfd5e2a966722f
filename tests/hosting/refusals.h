/* A system that refuses: each mmap, mprotect, allocation and new thread that a program asks for, in
 * turn. */
#ifndef TEST_REFUSALS_H
#define TEST_REFUSALS_H

#include "harness.h"
#include "process.h"

/* Runs `scenario` in one child after another, refusing its first request, then its second, and so
 * on until it makes no more; and again, refusing all from that one on. A child must succeed; or it
 * may abort, if `excuse` is not NULL and is in what it said. Returns how many did that. */
size_t refuse_each_in_turn(void (*scenario)(void), const char *excuse);

bool has_refused(void);

/* What the process has asked for and not given back, but for what libc maps for itself. */
size_t mapped_bytes(void);

/* For the result of a call that may fail only because of a refusal. */
#define GOT(result) ((result) || (assert_true(has_refused()), false))

#endif
