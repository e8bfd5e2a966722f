/* What the tests share: a heap with a few types, lists to fill it with, and ways to watch a
 * failure.
 *
 * Every heap here runs under `verify`. Each suite is run a second time with TEST_STRESS set, which
 * adds `stress` to every heap whose test does not depend on when collections happen. */
#ifndef TEST_SUPPORT_H
#define TEST_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <tenure.h>

#ifndef KIB
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define NOINLINE __attribute__((noinline))
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED 1
#else
#define SANITIZED 0
#endif

/* Defines a test and adds it to its suite. The heap, if there is one, is destroyed after it. */
#define TEST(name)                                                                       \
    static void name(void);                                                              \
    __attribute__((constructor)) static void add_##name(void) { add_test(#name, name); } \
    static void name(void)

void add_test(const char *name, void (*body)(void));

typedef struct Node {
    struct Node *left, *right;
    long value;
} Node;

extern tn_heap *heap;
extern _Thread_local tn_thread *self;
extern tn_type node_type, refs_type, bytes_type;

/* Registered as roots, and cleared for each heap. */
extern void *roots[8];

typedef enum {
    PRECISE = 0,
    SCANNED = 1,    /* the thread's stack is a root */
    STEADY = 2,     /* never under stress */
    UNVERIFIED = 4, /* for tests of the defaults themselves */
} heap_flags;

void open_heap(tn_options options, unsigned flags);
void close_heap(void);

#define OPEN_HEAP(flags, ...) open_heap((tn_options){__VA_ARGS__}, flags)

Node *new_node(long value);

/* Pushes nodes numbered 0 to count - 1 onto the list in `*root`, linked by `left`. */
void build_list(void **root, long count);
void check_list(const Node *list, long count);

/* Allocates and drops this many bytes of nodes. */
void churn(size_t bytes);

/* Collects in each way that can move or free an object, and reuses the memory in between. */
void shake(void);

tn_stats stats(void);

/* Keeps an address where a conservative scan cannot see it. */
static inline uintptr_t hide(const void *address) { return ~(uintptr_t)address; }

/* Overwrites the dead frames below the caller's. */
void scrub_stack(void);

pthread_t start_thread(void *(*body)(void *), void *argument);

/* Joins in a safe region. */
void *join_thread(pthread_t thread);

size_t resident_bytes(void);

/* Standard error is captured between these two. The text lasts until the next capture. */
void begin_capture(void);
const char *end_capture(void);
void assert_contains(const char *text, const char *part);

/* Runs `body` in a child process, which must abort with `message` on standard error. */
void assert_aborts(void (*body)(void), const char *message);

#endif
