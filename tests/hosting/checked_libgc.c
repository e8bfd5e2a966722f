/* A client of libgc, for checkers to watch. */
#define GC_THREADS
#include <gc/gc.h>

#include "checked.h"

static void enter(void) {}

static Node *new_node(Node *next, long value) {
    Node *node = GC_malloc(sizeof *node);
    *node = (Node){next, value, NULL};
    return node;
}

static char *new_bytes(size_t count) { return GC_malloc_atomic(count); }
static void collect(void) { GC_gcollect(); }

static pthread_t start(void *(*body)(void *)) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, body, NULL) == 0);
    return thread;
}

static void *wait_for(void *thread) {
    pthread_join(*(pthread_t *)thread, NULL);
    return NULL;
}

static NOINLINE void join(pthread_t thread) {
    Node *lists[2];
    fill(lists, 2);
    GC_do_blocking(wait_for, &thread);
    check(lists, 2);
}

static Node *volatile kept;
void *never_written[8];

int main(int argc, char **argv) {
    GC_INIT();
    if (argc > 1) {
        make_mistake(argv[1]);
        return 0;
    }
    void *volatile unwritten = malloc(64);
    kept = new_node(memcpy(GC_malloc(64), unwritten, 64), 0);
    kept->text = strdup("only the heap refers to this");
    memcpy(never_written, unwritten, sizeof never_written);
    free(unwritten);
    run_threads();
    puts("finished");
}
