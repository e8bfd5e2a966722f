/* A plugin that uses a heap, with each kind of thread that the library starts, and its signal. */
#include <stdlib.h>
#include <tenure.h>

typedef struct Node {
    struct Node *next;
} Node;

static tn_heap *heap;
static bool ends_itself;

void guest_begin(bool destroys_on_unloading);
void guest_spin(const bool *released, bool *spinning);
void guest_allocate(void);
long guest_collect(void);
void guest_end(void);

static void finalize(tn_thread *self, void *object, void *data) {
    (void)self, (void)object, (void)data;
}

void guest_begin(bool destroys_on_unloading) {
    ends_itself = destroys_on_unloading;
    heap = tn_heap_create(&(tn_options){.eager = true, .gc_threads = 2, .max_heap = 64 << 20});
    tn_thread *self = tn_attach(heap);
    tn_type node = TN_DEFINE(heap, Node, next);
    if (!tn_set_finalizer(self, tn_new(self, node), finalize, NULL)) abort();
    tn_new_array(self, tn_define_array(heap, node), 3 << 20);
}

/* With no poll. */
void guest_spin(const bool *released, bool *spinning) {
    tn_thread *self = tn_attach(heap);
    __atomic_store_n(spinning, true, __ATOMIC_RELEASE);
    while (!__atomic_load_n(released, __ATOMIC_ACQUIRE)) continue;
    tn_detach(self);
}

void guest_allocate(void) {
    tn_thread *self = tn_attach(heap);
    for (int i = 0; i < 20000; i++) tn_new(self, tn_reference_type(heap));
    tn_detach(self);
}

/* Returns how many threads the signal has stopped. */
long guest_collect(void) {
    tn_collect(tn_current(heap));
    return (long)tn_heap_stats(heap).preemptions;
}

void guest_end(void) { tn_heap_destroy(heap); }

static void wait_for_ever(tn_thread *self, void *object, void *started) {
    (void)object;
    __atomic_store_n((bool *)started, true, __ATOMIC_RELEASE);
    for (;;) tn_wait(self, &(uint32_t){0}, 0, TN_FOREVER);
}

/* For a library that is preloaded, this comes before main. */
__attribute__((constructor)) static void begin_if_told(void) {
    static bool started;
    if (!getenv("GUEST_BEGINS_ITSELF")) return;
    heap = tn_heap_create(NULL);
    tn_thread *self = tn_attach_precise(heap);
    tn_set_finalizer(self, tn_new(self, tn_reference_type(heap)), wait_for_ever, &started);
    while (!__atomic_load_n(&started, __ATOMIC_ACQUIRE)) tn_collect(self);
}

__attribute__((destructor)) static void end_if_told(void) {
    if (!ends_itself) return;
    tn_detach(tn_current(heap));
    if (!tn_attach(heap)) abort();
    guest_end();
}
