#include "runtime_support.h"

enum { MOST_THREADS = 8, BALLAST = 6, WATCHED = 7, BALLAST_BYTES = 8 << 10, BALLAST_COUNT = 256 };

long scaled(long count) { return SANITIZED || getenv("TEST_STRESS") ? count / 10 : count; }

static void (*thread_body)(unsigned index);

static void *attach_and_run(void *argument) {
    unsigned index = (unsigned)(uintptr_t)argument;
    self = index % 2 ? tn_attach(heap) : tn_attach_precise(heap);
    thread_body(index);
    tn_detach(self);
    return NULL;
}

void run_threads(unsigned count, void (*body)(unsigned index)) {
    pthread_t threads[MOST_THREADS];
    thread_body = body;
    for (uintptr_t i = 0; i < count; i++) threads[i] = start_thread(attach_and_run, (void *)i);
    for (unsigned i = 0; i < count; i++) join_thread(threads[i]);
}

void await_stage(uint32_t *stage, uint32_t wanted) {
    for (uint32_t seen; (seen = __atomic_load_n(stage, __ATOMIC_ACQUIRE)) < wanted;)
        tn_wait(self, stage, seen, TN_FOREVER);
}

void advance_stage(uint32_t *stage) {
    __atomic_add_fetch(stage, 1, __ATOMIC_ACQ_REL);
    tn_wake(stage, MOST_THREADS);
}

void watch(void *object) {
    roots[WATCHED] = tn_ref_new(self, TN_WEAK, object, NULL);
    assert_non_null(roots[WATCHED]);
}

bool watched_is_alive(void) { return !tn_ref_refers_to(self, roots[WATCHED], NULL); }

void open_small_heap(void) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 2 * MIB, .manual_finalizers = true);
}

/* One failure may be for thrashing, with some room left. */
void fill_heap(void) {
    roots[BALLAST] = tn_new_array(self, refs_type, BALLAST_COUNT);
    for (size_t count = 0, failures = 0; failures < 2;) {
        void *bytes = tn_new_array(self, bytes_type, BALLAST_BYTES);
        failures = bytes ? 0 : failures + 1;
        if (bytes) tn_store(self, (void **)roots[BALLAST] + count++, bytes);
    }
}

void retry_from_exhaustion(bool (*attempt)(void)) {
    fill_heap();
    assert_false(attempt());
    for (size_t dropped = 0; !attempt();) {
        assert_in_range(dropped, 0, BALLAST_COUNT - 1);
        for (size_t bytes = 0; bytes < BLOCK_SIZE; bytes += BALLAST_BYTES)
            ((void **)roots[BALLAST])[dropped++] = NULL;
    }
    roots[BALLAST] = NULL;
}

tn_class *define_class(tn_loader *loader, const char *name, tn_class *super) {
    tn_class *made =
        tn_class_new(self, loader,
                     &(tn_class_layout){.name = name,
                                        .super = super,
                                        .instance_size = sizeof(Thing),
                                        .references = (size_t[]){offsetof(Thing, field)},
                                        .reference_count = !super,
                                        .static_count = 2,
                                        .constant_count = 2});
    assert_non_null(made);
    assert_ptr_equal(tn_loader_add(self, loader, made), made);
    return made;
}
