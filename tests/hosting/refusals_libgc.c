/* The same for libgc.so.1. GC_init has no way to fail, so it says why and aborts. */
#include "refusals.h"

#define GC_THREADS
#include <gc/gc.h>
#include <gc/gc_typed.h>

typedef struct Node {
    struct Node *next;
    long value;
} Node;

/* As long as it can be made. The first node's value is its length. */
static Node *new_list(long most) {
    Node *list = NULL;
    for (Node *added; most-- && GOT(added = GC_malloc(sizeof *added)); list = added)
        *added = (Node){list, list ? list->value + 1 : 1};
    return list;
}

static void check_list(const Node *list) {
    for (; list; list = list->next)
        assert_int_equal(list->value, list->next ? list->next->value + 1 : 1);
}

static void collect_and_reuse(void) {
    GC_gcollect();
    for (int i = 0; i < 3000; i++) {
        Node *garbage = GC_malloc(sizeof *garbage);
        if (GOT(garbage)) garbage->value = -1;
    }
}

static void *keep_a_list(void *unused) {
    Node *list = new_list(500);
    collect_and_reuse();
    check_list(list);
    return unused;
}

static void check_finalized(void *object, void *unused) {
    (void)unused;
    check_list(object);
}

static Node *global, *outside[1];
static void *weak;

static void use_libgc(void) {
    GC_INIT();
    global = new_list(3000);
    Node **ranges = calloc(40, sizeof(Node *));
    for (size_t i = 0; GOT(ranges) && i < 40; i += 2) {
        GC_add_roots(ranges + i, ranges + i + 1);
        ranges[i] = new_list(20);
    }
    GC_exclude_static_roots(outside, outside + 1);
    if (global) GC_register_finalizer(global, check_finalized, NULL, NULL, NULL);
    if (global) (void)GOT(GC_general_register_disappearing_link(&weak, global) == GC_SUCCESS);
    GC_word bitmap[2] = {1, 1};
    Node *typed = GC_malloc_explicitly_typed(1024, GC_make_descriptor(bitmap, 128));
    if (GOT(typed)) typed->next = new_list(100);

    pthread_t thread;
    bool started = GOT(pthread_create(&thread, NULL, keep_a_list, NULL) == 0);
    collect_and_reuse();
    if (started) assert_int_equal(pthread_join(thread, NULL), 0);
    check_list(global);
    if (typed) check_list(typed->next);
    for (size_t i = 0; ranges && i < 40; i += 2) check_list(ranges[i]);
    assert_true(GC_get_heap_size() < 16 * MIB);
    free(ranges);
}

TEST(nothing_is_lost_and_only_starting_aborts) {
    setenv("TENURE_OPTIONS", "verify eager gc_threads=2", 1);
    assert_true(refuse_each_in_turn(use_libgc, "cannot start") > 0);
}
