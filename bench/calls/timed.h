/* The command line of a program that times calls, for `bench/calls/compare.py`. With no arguments
 * it lists its calls. `PROGRAM NAME COUNT` makes one of them that many times, on a new heap, and
 * prints the nanoseconds for each, collections included. */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct Pair {
    struct Pair *left, *right;
} Pair;

typedef struct timed_call {
    const char *name;
    void (*repeat)(size_t count);
    size_t weight; /* divides the count, for a call that is this much slower than most */
} timed_call;

/* Loops go round an array of this many references. */
enum { SLOTS = 1024 };

static inline void expect(bool holds, const char *what) {
    if (holds) return;
    (void)fprintf(stderr, "wrong result: %s\n", what);
    _Exit(EXIT_FAILURE);
}

/* The compiler must produce the pointer, and assume that what it leads to is read. */
static inline void use(const void *result) {
    __asm__ volatile("" : : "r"(result) : "memory");
    expect(result, "a call gave NULL");
}

static inline pthread_t start_thread(void *(*body)(void *), size_t *count) {
    pthread_t started;
    expect(pthread_create(&started, NULL, body, count) == 0, "no thread");
    return started;
}

static inline double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline int time_calls(int argc, char **argv, const timed_call *calls, void (*set_up)(void)) {
    for (const timed_call *each = calls; each->name; each++) {
        if (argc == 1) puts(each->name);
        if (argc != 3 || strcmp(each->name, argv[1]) != 0) continue;
        size_t count = (strtoull(argv[2], NULL, 10) + each->weight - 1) / each->weight;
        if (!count) break;
        set_up();
        double started = nanoseconds();
        each->repeat(count);
        printf("%f\n", (nanoseconds() - started) / (double)count);
        return EXIT_SUCCESS;
    }
    if (argc != 1) (void)fprintf(stderr, "usage: %s [NAME COUNT]\n", argv[0]);
    return argc != 1;
}
