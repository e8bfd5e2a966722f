/* What the two programs that run under checkers share. Each is correct unless its argument names a
 * mistake for it to make. It defines the functions that are declared here. */
#ifndef TEST_CHECKED_H
#define TEST_CHECKED_H

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef ROUNDS
#define ROUNDS 20
#endif

#define NOINLINE __attribute__((noinline))
#define EXPECT(condition) ((condition) ? (void)0 : (puts("not so: " #condition), exit(1)))

typedef struct Node {
    struct Node *next;
    long value;
    char *text; /* from malloc */
} Node;

static Node *new_node(Node *next, long value);
static char *new_bytes(size_t count);
static void collect(void);
static pthread_t start(void *(*body)(void *));
static void join(pthread_t thread);
static void enter(void);

/* Objects whose only references are in this function's frame: on the fake stack, if there is one.
 */
static NOINLINE void fill(Node **lists, size_t count) {
    for (size_t i = 0; i < count; i++) {
        lists[i] = NULL;
        for (long value = 0; value < 200; value++) lists[i] = new_node(lists[i], value);
    }
}

static NOINLINE void check(Node *const *lists, size_t count) {
    for (size_t i = 0; i < count; i++) {
        long value = 200;
        for (const Node *node = lists[i]; node; node = node->next) EXPECT(node->value == --value);
        EXPECT(value == 0);
    }
}

static NOINLINE void keep_lists_through(void (*meanwhile)(void)) {
    Node *lists[16];
    fill(lists, 16);
    meanwhile();
    check(lists, 16);
}

static void churn(void) {
    for (size_t i = 0; i < 10000; i++) new_node(NULL, -1);
    for (size_t i = 1; i < 40; i++) memset(new_bytes(i * i * 100), 1, i * i * 100);
}

static bool released;

static void spin(void) {
    while (!__atomic_load_n(&released, __ATOMIC_ACQUIRE)) continue;
}

static void *spin_with_lists(void *unused) {
    enter();
    keep_lists_through(spin);
    return unused;
}

static void *churn_with_lists(void *unused) {
    enter();
    for (int i = 0; i < ROUNDS; i++) keep_lists_through(i % 4 ? churn : collect);
    return unused;
}

static void run_threads(void) {
    pthread_t spinner = start(spin_with_lists), other = start(churn_with_lists);
    churn_with_lists(NULL);
    join(other);
    __atomic_store_n(&released, true, __ATOMIC_RELEASE);
    join(spinner);
}

/* ---- Mistakes ---- */

static size_t hidden[50];

static NOINLINE void make_and_hide(size_t bytes) {
    for (size_t i = 0; i < 50; i++) hidden[i] = ~(size_t)new_bytes(bytes);
}

static void use_after_collection(size_t bytes) {
    make_and_hide(bytes);
    collect();
    for (size_t i = 0; i < 50; i++) printf("%d", *(char *)~hidden[i]);
}

static void *leak(void *unused) {
    enter();
    new_node(NULL, 0)->text = malloc(77777);
    return unused;
}

static Node *contested;

static void *race(void *unused) {
    __atomic_store_n(&released, ++contested->value, __ATOMIC_RELAXED);
    return unused;
}

static void make_mistake(const char *name) {
    if (strncmp(name, "use", 3) == 0) use_after_collection(strchr(name, 'g') ? 300000 : 40);
    if (strcmp(name, "leak") == 0) {
        join(start(leak));
        collect();
    }
    if (strcmp(name, "race") == 0) {
        pthread_t thread;
        contested = new_node(NULL, 0);
        pthread_create(&thread, NULL, race, NULL);
        while (!__atomic_load_n(&released, __ATOMIC_RELAXED)) continue;
        race(NULL);
        pthread_join(thread, NULL);
    }
}

#endif
