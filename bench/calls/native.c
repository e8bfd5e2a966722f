/* Times the calls of tenure.h that a program makes most. */
#include <tenure.h>

#include "timed.h"

static tn_heap *heap;
static tn_thread *main_thread;
static tn_type pair_type, bytes_type, references_type;
static Pair **slots; /* an old array of old objects */

static void set_up(void) {
    use(heap = tn_heap_create(NULL));
    tn_thread *self = main_thread = tn_attach(heap);
    pair_type = TN_DEFINE(heap, Pair, left, right);
    bytes_type = tn_define(
        heap,
        &(tn_layout){.name = "bytes", .element = TN_DEFINE(heap, char), .uninitialized = true});
    references_type = tn_define_array(heap, tn_reference_type(heap));
    TN_ADD_ROOT(heap, slots);
    slots = tn_new_array(self, references_type, SLOTS);
    for (size_t i = 0; i < SLOTS; i++) tn_store(self, &slots[i], tn_new(self, pair_type));
    for (int i = 0; i < 2; i++) tn_collect(self);
    expect(tn_is_old(self, slots) && tn_is_old(self, slots[0]), "the array is young");
}

/* ---- Heaps and threads ---- */

static void heaps(size_t count) {
    while (count--) {
        tn_heap *other = tn_heap_create(NULL);
        use(other);
        use(tn_new(tn_attach(other), TN_DEFINE(other, Pair, left, right)));
        tn_heap_destroy(other);
    }
}

static void *visit_often(void *count) {
    for (size_t left = *(size_t *)count; left--;) {
        tn_thread *self = tn_attach(heap);
        use(tn_new(self, pair_type));
        tn_detach(self);
    }
    return NULL;
}

static void visits(size_t count) {
    TN_BLOCKING(main_thread, pthread_join(start_thread(visit_often, &count), NULL));
}

static void visits_by_main_thread(size_t count) {
    tn_detach(main_thread);
    visit_often(&count);
}

static void polls(size_t count) {
    for (tn_thread *self = main_thread; count--;) tn_poll(self);
}

static void safe_regions(size_t count) {
    for (tn_thread *self = main_thread; count--;) TN_BLOCKING(self, (void)0);
}

static void collections(size_t count) {
    while (count--) tn_collect(main_thread);
}

/* ---- Allocation ---- */

static void allocate_pairs(tn_thread *self, size_t count) {
    for (tn_type type = pair_type; count--;) use(tn_new(self, type));
}

static void pairs(size_t count) { allocate_pairs(main_thread, count); }

static void *attach_and_allocate(void *count) {
    allocate_pairs(tn_attach(heap), *(size_t *)count);
    return NULL;
}

static void pairs_on_two_threads(size_t count) {
    size_t half = count / 2;
    pthread_t other = start_thread(attach_and_allocate, &half);
    pairs(count - half);
    TN_BLOCKING(main_thread, pthread_join(other, NULL));
}

static void kept_pairs(size_t count) {
    tn_thread *self = main_thread;
    for (size_t i = 0; i < count; i++) {
        Pair *added = tn_new(self, pair_type);
        use(added);
        tn_init(&added->left, slots[i / SLOTS % SLOTS]);
        tn_store(self, &slots[i / SLOTS % SLOTS], added);
    }
}

static void arrays(tn_type type, size_t length, size_t count) {
    for (tn_thread *self = main_thread; count--;) use(tn_new_array(self, type, length));
}

static void short_strings(size_t count) { arrays(bytes_type, 40, count); }
static void short_arrays(size_t count) { arrays(references_type, 64, count); }
static void long_strings(size_t count) { arrays(bytes_type, 100000, count); }
static void long_arrays(size_t count) { arrays(references_type, 100000, count); }

static void doublings(size_t count) {
    while (count--) {
        void *array = tn_new_array(main_thread, references_type, 4);
        for (size_t length = 4; length < 256; length *= 2)
            use(array = tn_resize(main_thread, array, length, 2 * length));
    }
}

/* ---- Stores ---- */

static void store_again_and_again(Pair *value, size_t count) {
    for (tn_thread *self = main_thread; count--;) tn_store(self, &slots[count % SLOTS], value);
}

static void old_stores(size_t count) { store_again_and_again(slots[0], count); }

static void young_stores(size_t count) {
    store_again_and_again(tn_new(main_thread, pair_type), count);
}

static void copies(size_t count) {
    for (tn_type reference = tn_reference_type(heap); count--;)
        tn_copy(main_thread, slots, slots + 64, 64, reference);
}

/* ---- Roots ---- */

static void handles(size_t count) {
    for (tn_thread *self = main_thread; count--;) {
        tn_scope scope = tn_scope_open(self);
        use(tn_handle_new(self, slots[count % SLOTS]));
        tn_scope_close(self, scope);
    }
}

static void globals(size_t count) {
    while (count--) {
        tn_global *global = tn_global_new(main_thread, slots[count % SLOTS]);
        use(tn_global_get(main_thread, global));
        tn_global_free(main_thread, global);
    }
}

static void pins(size_t count) {
    while (count--) {
        tn_pin(main_thread, slots[count % SLOTS]);
        tn_unpin(main_thread, slots[count % SLOTS]);
    }
}

static void sizes(size_t count) {
    while (count--) expect(tn_size_of(main_thread, slots[count % SLOTS]) == sizeof(Pair), "size");
}

static const timed_call calls[] = {
    {"a heap, from creation to destruction", heaps, 10000},
    {"attach, allocate and detach", visits, 1000},
    {"attach, allocate and detach the main thread", visits_by_main_thread, 10000},
    {"poll", polls, 1},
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
    {"store an old object", old_stores, 1},
    {"store a young object in an old one", young_stores, 1},
    {"copy 64 references", copies, 10},
    {"a handle and its scope", handles, 1},
    {"a global handle", globals, 1},
    {"pin and unpin", pins, 1},
    {"the size of an object", sizes, 1},
    {0},
};

int main(int argc, char **argv) { return time_calls(argc, argv, calls, set_up); }
