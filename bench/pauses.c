/* Measures what the workloads do not show: how pauses follow a jump in survival, the size of the
 * live data and the size of arrays, and what a second collector thread gains. Each figure is the
 * best of a few runs, after a warm-up. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenure.h>

enum { RUNS = 3, LIST_LENGTH = 64 };
#define MIB ((size_t)1 << 20)

typedef struct Node {
    struct Node *left, *right;
} Node;

static tn_heap *heap;
static _Thread_local tn_thread *self;
static tn_type node_type, array_type;
static const char *wanted;
static uint64_t random_state = 1;

static void open_heap(tn_options options) {
    heap = tn_heap_create(&options);
    if (!heap) exit(EXIT_FAILURE);
    self = tn_attach(heap);
    node_type = TN_DEFINE(heap, Node, left, right);
    array_type = tn_define_array(heap, tn_reference_type(heap));
}

static tn_stats close_heap(void) {
    tn_stats stats = tn_heap_stats(heap);
    tn_heap_destroy(heap);
    return stats;
}

static size_t random_below(size_t bound) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(random_state >> 33) % bound;
}

static Node *new_node(Node *left, Node *right) {
    Node *node = tn_new(self, node_type);
    if (!node) abort();
    tn_init(&node->left, left);
    tn_init(&node->right, right);
    return node;
}

static Node *new_list(size_t length) {
    Node *list = NULL;
    while (length--) list = new_node(list, NULL);
    return list;
}

static Node *new_tree(int depth) {
    return depth ? new_node(new_tree(depth - 1), new_tree(depth - 1)) : new_node(NULL, NULL);
}

static double milliseconds(uint64_t nanoseconds) { return (double)nanoseconds / 1e6; }

/* Calls `measure` for each of two settings in turn, and prints the least that each gave. */
static void compare(const char *title, double (*measure)(size_t), const char *const labels[2],
                    const size_t settings[2]) {
    if (!strstr(title, wanted)) return;
    double best[2] = {1e9, 1e9};
    for (int run = 0; run <= RUNS; run++) {
        for (int i = 0; i < 2; i++) {
            double time = measure(settings[i]);
            if (run && time < best[i]) best[i] = time;
        }
    }
    printf("%s\n  %s: %.3f ms\n  %s: %.3f ms\n  ratio %.2f\n", title, labels[0], best[0], labels[1],
           best[1], best[1] / best[0]);
}

/* A little data in flight lets eden grow as far as it will. Then everything survives. */
static double survival_jump(size_t as_tree) {
    open_heap((tn_options){.max_heap = 1024 * MIB});
    for (int i = 0; i < 500; i++) tn_keep_alive(new_tree(16));
    tn_keep_alive(as_tree ? new_tree(23) : new_list((size_t)1 << 24));
    return milliseconds(close_heap().pauses.max);
}

/* A table of lists, of which one allocation in eight replaces one at random. */
static double steady_state(size_t live_bytes) {
    open_heap((tn_options){.max_heap = 4 * live_bytes, .pause_goal = TN_MILLISECONDS(1)});
    size_t count = live_bytes / (LIST_LENGTH * sizeof(Node));
    Node **table = tn_new_array(self, array_type, count);
    for (size_t i = 0; i < count; i++) tn_store(self, &table[i], new_list(LIST_LENGTH));
    for (size_t i = 0; i < 8 * 6 * count; i++) {
        Node *list = new_list(LIST_LENGTH);
        if (i % 8 == 0) tn_store(self, &table[random_below(count)], list);
    }
    tn_stats stats = close_heap();
    if (stats.full_collections < 2 || stats.last_resorts)
        puts("  (too few cycles, or a last resort)");
    return milliseconds(stats.pauses.p99);
}

static double full_collection(size_t helpers) {
    open_heap(
        (tn_options){.max_heap = 1024 * MIB, .gc_threads = helpers ? (unsigned)helpers : TN_NONE});
    enum { TREES = 16384 };
    Node **forest = tn_new_array(self, array_type, TREES);
    for (size_t i = 0; i < TREES; i++) tn_store(self, &forest[random_below(TREES)], new_tree(9));
    tn_collect(self);
    uint64_t before = tn_heap_stats(heap).pauses.total;
    tn_collect(self);
    tn_keep_alive(forest);
    return milliseconds(close_heap().pauses.total - before);
}

static atomic_bool finished;

static void *make_and_copy_arrays(void *bytes) {
    self = tn_attach(heap);
    size_t length = *(size_t *)bytes / sizeof(void *);
    for (size_t total = 0; total < 1024 * MIB; total += *(size_t *)bytes) {
        void **array = tn_new_array(self, array_type, length);
        tn_copy(self, array + 1, array, length - 1, tn_reference_type(heap));
    }
    tn_detach(self);
    finished = true;
    return NULL;
}

static double time_to_safepoint(size_t array_bytes) {
    open_heap((tn_options){
        .max_heap = 2048 * MIB, .pause_goal = TN_MILLISECONDS(1), .gc_threads = TN_NONE});
    pthread_t thread;
    finished = false;
    if (pthread_create(&thread, NULL, make_and_copy_arrays, &array_bytes) != 0) abort();
    while (!finished) new_list(LIST_LENGTH);
    TN_BLOCKING(self, pthread_join(thread, NULL));
    return milliseconds(close_heap().time_to_safepoint.p99);
}

/* An argument picks the measurements whose titles contain it. */
int main(int argc, char **argv) {
    wanted = argc > 1 ? argv[1] : "";
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    compare("Longest pause when survival jumps to 100%, with the default goal of 10 ms",
            survival_jump, (const char *[]){"a list", "a tree"}, (size_t[]){0, 1});
    compare("99th percentile of pauses, with a goal of 1 ms", steady_state,
            (const char *[]){"32 MiB live", "320 MiB live"}, (size_t[]){32 * MIB, 320 * MIB});
    compare("A full collection of 10,000 trees, 160 MiB", full_collection,
            (const char *[]){"two threads", "one thread"}, (size_t[]){1, 0});
    compare("99th percentile of the time to safepoint, while a thread zeroes and copies arrays",
            time_to_safepoint, (const char *[]){"of 4 MiB", "of 256 MiB"},
            (size_t[]){4 * MIB, 256 * MIB});
}
