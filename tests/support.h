/* What the tests of the native API share: a heap with a few types, and lists to fill it with. The
 * heap is destroyed after each test.
 *
 * Every heap here runs under `verify`. Each suite is run a second time with TEST_STRESS set, which
 * adds `stress` to every heap whose test does not depend on when collections happen. */
#ifndef TEST_SUPPORT_H
#define TEST_SUPPORT_H

#include "harness.h"
#include "process.h"

#include <tenure.h>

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

/* Opens a precise and steady heap, and leaves an old node in `roots[0]`. */
Node *old_node(void);

/* Pushes nodes numbered 0 to count - 1 onto the list in `*root`, linked by `left`. */
void build_list(void **root, long count);
void check_list(const Node *list, long count);

/* Allocates and drops this many bytes of nodes. */
void churn(size_t bytes);

/* Collects in each way that can move or free an object, and reuses the memory in between. */
void shake(void);

tn_stats stats(void);

/* Joins in a safe region. */
void *join_thread(pthread_t thread);

#endif
