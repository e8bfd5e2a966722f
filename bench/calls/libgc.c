/* Times libgc's entry points. A call has the name of the one in native.c that does the same. */
#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc.h>

#include "timed.h"

static Pair **slots;

static void set_up(void) {
    GC_INIT();
    GC_allow_register_threads();
    slots = GC_MALLOC(SLOTS * sizeof *slots);
    for (size_t i = 0; i < SLOTS; i++) slots[i] = GC_NEW(Pair);
    for (int i = 0; i < 2; i++) GC_gcollect();
}

static void *visit_often(void *count) {
    struct GC_stack_base base;
    GC_get_stack_base(&base);
    for (size_t left = *(size_t *)count; left--;) {
        expect(GC_register_my_thread(&base) == GC_SUCCESS, "not registered");
        use(GC_NEW(Pair));
        GC_unregister_my_thread();
    }
    return NULL;
}

static void visits(size_t count) { pthread_join(start_thread(visit_often, &count), NULL); }

static void visits_by_main_thread(size_t count) {
    GC_unregister_my_thread();
    visit_often(&count);
}

static void *do_nothing(void *argument) { return argument; }

static void safe_regions(size_t count) {
    while (count--) GC_do_blocking(do_nothing, NULL);
}

static void collections(size_t count) {
    while (count--) GC_gcollect();
}

static void pairs(size_t count) {
    while (count--) use(GC_NEW(Pair));
}

static void *allocate(void *count) {
    pairs(*(size_t *)count);
    return NULL;
}

static void pairs_on_two_threads(size_t count) {
    size_t half = count / 2;
    pthread_t other;
    expect(GC_pthread_create(&other, NULL, allocate, &half) == 0, "no thread");
    pairs(count - half);
    GC_pthread_join(other, NULL);
}

static void kept_pairs(size_t count) {
    for (size_t i = 0; i < count; i++) {
        Pair *added = GC_NEW(Pair);
        use(added);
        added->left = slots[i / SLOTS % SLOTS];
        slots[i / SLOTS % SLOTS] = added;
    }
}

static void arrays(void *(*allocator)(size_t), size_t bytes, size_t count) {
    while (count--) use(allocator(bytes));
}

static void short_strings(size_t count) { arrays(GC_malloc_atomic, 40, count); }
static void short_arrays(size_t count) { arrays(GC_malloc, 64 * sizeof(void *), count); }
static void long_strings(size_t count) { arrays(GC_malloc_atomic, 100000, count); }
static void long_arrays(size_t count) { arrays(GC_malloc, 100000 * sizeof(void *), count); }

static void doublings(size_t count) {
    while (count--) {
        void *array = GC_MALLOC(4 * sizeof(void *));
        for (size_t length = 4; length < 256; length *= 2)
            use(array = GC_REALLOC(array, 2 * length * sizeof(void *)));
    }
}

static void frees(size_t count) {
    while (count--) GC_FREE(GC_NEW(Pair));
}

static void globals(size_t count) {
    while (count--) {
        Pair **global = GC_MALLOC_UNCOLLECTABLE(sizeof *global);
        *global = slots[count % SLOTS];
        use(*global);
        GC_FREE(global);
    }
}

static void sizes(size_t count) {
    while (count--) expect(GC_size(slots[count % SLOTS]) >= sizeof(Pair), "size");
}

static void bases(size_t count) {
    while (count--) use(GC_base(&slots[count % SLOTS]->right));
}

static const timed_call calls[] = {
    {"attach, allocate and detach", visits, 1000},
    {"attach, allocate and detach the main thread", visits_by_main_thread, 10000},
    {"safe region", safe_regions, 1},
    {"collect 1,024 objects", collections, 10000},
    {"allocate a pair", pairs, 1},
    {"allocate a pair, on two threads", pairs_on_two_threads, 1},
    {"allocate a pair and keep it", kept_pairs, 1},
    {"allocate 40 bytes", short_strings, 1},
    {"allocate 64 references", short_arrays, 10},
    {"allocate 100,000 bytes", long_strings, 1000},
    {"allocate 100,000 references", long_arrays, 10000},
    {"double an array from 4 to 256", doublings, 100},
    {"a global handle", globals, 1},
    {"the size of an object", sizes, 1},
    {"allocate a pair and free it", frees, 1},
    {"the base of an object", bases, 1},
    {0},
};

int main(int argc, char **argv) { return time_calls(argc, argv, calls, set_up); }
