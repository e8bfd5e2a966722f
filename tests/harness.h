/* What all suites share: a way to list tests, and to watch a process and its failures. */
#ifndef TEST_HARNESS_H
#define TEST_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef KIB
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define NOINLINE __attribute__((noinline))
#endif

#ifndef __has_feature
#define __has_feature(name) 0
#endif

#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#define THREADS_SANITIZED 1
#else
#define THREADS_SANITIZED 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer) || THREADS_SANITIZED
#define SANITIZED 1
#else
#define SANITIZED 0
#endif

/* Whether TEST_EMULATED is set, as it is under qemu. */
bool is_emulated(void);

/* Defines a test and adds it to its suite. If it runs for over two minutes, or for longer where
 * everything is slow, the process aborts with its name. TEST_SECONDS sets another limit. */
#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void) { add_test(__FILE__, #name, name); } \
    static void name(void)

void add_test(const char *file, const char *name, void (*body)(void));

/* The harness calls this before each test. */
timer_t start_watchdog(const char *name);

/* For a program that has a `main` of its own. */
void prepare_environment(void);

/* Each kind of suite defines these. */
void run_case(void (*body)(void));
void end_case(void);

/* Keeps an address where a conservative scan cannot see it. */
static inline uintptr_t hide(const void *address) { return ~(uintptr_t)address; }

/* Overwrites the dead frames below the caller's. */
void scrub_stack(void);

pthread_t start_thread(void *(*body)(void *), void *argument);

size_t resident_bytes(void);

/* Standard error is captured between these two. The text lasts until the next capture. */
void begin_capture(void);
const char *end_capture(void);
void assert_contains(const char *text, const char *part);

/* Runs `body` in a child process, which must abort with `message` on standard error. */
void assert_aborts(void (*body)(void), const char *message);

/* Has the library see a machine with these control groups: a shell command that fills an empty
 * folder with `put FILE TEXT`. NULL removes it. */
void mock_system(const char *command);

#if defined(__x86_64__) && !SANITIZED
#define CAN_SINGLE_STEP 1

/* Runs `body`, and calls `between` from a signal handler with the address of each next instruction.
 */
void single_step(void (*body)(void), void (*between)(const char *next));
#endif

#endif
