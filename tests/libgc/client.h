/* What the tests of libgc.so.1 share. Each test runs in a process of its own, and
 * starts the collector itself. */
#ifndef TEST_CLIENT_H
#define TEST_CLIENT_H

#include "harness.h"
#include "process.h"

#include <stdbool.h>

#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc/gc.h>
#include <gc/gc_disclaim.h>
#include <gc/gc_gcj.h>
#include <gc/gc_inline.h>
#include <gc/gc_mark.h>
#include <gc/gc_pthread_redirects.h>
#include <gc/gc_typed.h>
#include <gc/javaxfc.h>

/* These end a test early: on libgc, for what only Tenure promises; and under `stress`, for one that
 * is long or counts collections. The third also turns `verify` off, for a test of the defaults. */
void only_on_tenure(void);
void not_under_stress(void);
void with_defaults(void);

/* Whether the kernel offers what marking in the background needs. */
bool kernel_reports_writes(void);

typedef struct Node {
    struct Node *next;
    long value;
} Node;

Node *new_node(long value, Node *next);

/* Nodes numbered from count - 1 down to 0. */
Node *new_list(long count);
void check_list(const Node *list, long count);

/* Allocates, fills and drops this many bytes, in a few sizes. */
void churn(size_t bytes);

/* Collects, with no stale words in the dead part of the stack. */
void collect(void);

/* A stray word can keep any one object, so a test makes this many, and sees how many die. */
enum { MANY = 200, NEARLY_ALL = MANY - 10 };

/* Returns the object, and counts it in `deaths` once it has been found unreachable. */
void *watched(void *object);
size_t deaths(void);

void join(pthread_t thread);
pthread_t start_client_thread(void *(*body)(void *), void *argument);

#endif
