/* A client of libgc for check.py to inspect. With an argument, it forks. */
#include <gc/gc.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void **volatile kept;

static __attribute__((noinline)) void make_leak(void) {
    void **node = GC_malloc(40);
    *node = kept;
    kept = node;
}

static __attribute__((noinline)) void make_garbage(void) {
    void *object = GC_malloc(40);
    GC_reachable_here(object);
}

static void work(void) {
    for (int i = 0; i < 300000; i++) {
        make_leak();
        for (int j = 0; j < 3; j++) make_garbage();
    }
}

int main(int argc, char **argv) {
    (void)argv;
    GC_INIT();
    if (argc > 1 && fork() == 0) {
        work();
        return 0;
    }
    work();
    kept[1] = GC_debug_malloc(100, "cache.c", 12);
    int status = 0;
    wait(&status);
    return status;
}
