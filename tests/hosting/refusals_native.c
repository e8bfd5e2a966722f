/* Each refusal gives a clean failure or a slower path, and loses no object and no mapping. */
#include "refusals.h"

#include <stdio.h>
#include <tenure/runtime.h>
#include <unistd.h>

typedef struct Node {
    struct Node *next, *others[2];
    long value;
} Node;

enum { LENGTH = 3000 };

static tn_heap *heap;
static tn_type node;
static tn_options options;
static void (*use_heap)(tn_thread *self);

static Node *new_list(tn_thread *self, long count) {
    Node *list = NULL;
    for (long i = 0; i < count; i++) {
        Node *added = tn_new(self, node);
        *added = (Node){.next = list, .value = i};
        list = added;
    }
    return list;
}

static void check_list(const Node *list, long count) {
    for (; list && list->value == count - 1; list = list->next) count--;
    assert_int_equal(count, 0);
}

/* Whatever fails meanwhile, the heap goes on working. */
static void live_and_die(void) {
    size_t mapped = mapped_bytes();
    if (!GOT(heap = tn_heap_create(&options))) {
        assert_int_equal(mapped_bytes(), mapped);
        return;
    }
    tn_thread *self = tn_attach(heap);
    if (GOT(self) && GOT(node = TN_DEFINE(heap, Node, next, others))) {
        Node *list = new_list(self, LENGTH);
        use_heap(self);
        tn_collect_young(self);
        tn_compact(self);
        check_list(new_list(self, LENGTH), LENGTH);
        check_list(list, LENGTH);
    }
    tn_heap_destroy(heap);
    assert_int_equal(mapped_bytes(), mapped);
}

static void refuse_during(void (*use)(tn_thread *), tn_options chosen) {
    options = chosen;
    options.max_heap = 64 * MIB;
    use_heap = use;
    refuse_each_in_turn(live_and_die, NULL);
}

static void ignore(tn_heap *owner, void *object) { (void)owner, (void)object; }

static void define_and_hold(tn_thread *self) {
    static Node *root;
    tn_type array = tn_define_array(heap, node), fixed = tn_immovable(heap, node);
    if (GOT(array)) assert_non_null(tn_resize(self, tn_new_array(self, array, 2), 2, 500));
    if (GOT(fixed) && GOT(tn_with_destructor(heap, fixed, ignore))) tn_new(self, fixed);
    if (GOT(TN_ADD_ROOT(heap, root))) root = new_list(self, 10);

    tn_handle *handles[1200] = {0};
    for (size_t i = 0; i < 1200 && GOT(handles[i] = tn_handle_new(self, new_list(self, 2)));) i++;
    tn_global *global = tn_global_new(self, new_list(self, 10));
    tn_weak_map *map = tn_weak_map_new(self);
    bool mapped = GOT(tn_weak_map_put(self, map, map, new_list(self, 10)));
    tn_collect(self);

    if (root) check_list(root, 10);
    for (size_t i = 0; i < 1200 && handles[i]; i++) check_list(handles[i]->object, 2);
    if (GOT(global)) check_list(tn_global_get(self, global), 10);
    if (mapped) check_list(tn_weak_map_get(self, map, map), 10);
}

TEST(for_types_roots_and_handles) {
    refuse_during(define_and_hold, (tn_options){.verify = true, .scan_statics = true});
}

static void *block_with_many_locals(void *unused) {
    tn_thread *self = tn_attach(heap);
    if (!GOT(self)) return unused;
    Node *volatile locals[100];
    for (size_t i = 0; i < 100; i++) locals[i] = new_list(self, 3);
    TN_BLOCKING(self, usleep(500));
    for (size_t i = 0; i < 100; i++) check_list(locals[i], 3);
    return unused;
}

static void count_run(tn_thread *self, void *object, void *count) {
    (void)self;
    check_list(object, 5);
    __atomic_add_fetch((int *)count, 1, __ATOMIC_RELAXED);
}

static void use_threads(tn_thread *self) {
    int registered = 0, finalized = 0;
    pthread_t thread;
    bool started = GOT(pthread_create(&thread, NULL, block_with_many_locals, NULL) == 0);
    for (int i = 0; i < 3; i++) {
        registered += GOT(tn_set_finalizer(self, new_list(self, 5), count_run, &finalized));
        tn_collect(self);
    }
    if (started) TN_BLOCKING(self, pthread_join(thread, NULL));
    tn_finalize_all(self);
    assert_int_equal(finalized, registered);
    tn_type array = tn_define_array(heap, node); /* a large heap starts the keeper */
    if (GOT(array)) (void)GOT(tn_new_array(self, array, 20 * MIB / sizeof(Node)));
}

TEST(for_threads_of_the_programs_and_of_the_librarys) {
    refuse_during(use_threads, (tn_options){.gc_threads = 2, .eager = true});
}

static void write_files(tn_thread *self) {
    if (GOT(tn_write_snapshot(self, "refused.heapsnapshot")))
        assert_int_equal(remove("refused.heapsnapshot"), 0);
    assert_int_not_equal(access("refused.heapsnapshot", F_OK), 0);
    (void)GOT(tn_write_profile(self, NULL));
}

TEST(for_traces_snapshots_and_profiles) {
    (void)remove("refused.heapsnapshot");
    refuse_during(write_files, (tn_options){.trace = "refused.json",
                                            .profile = "refused.profile",
                                            .profile_interval = 32 * KIB});
}

static bool same_value(const void *one, const void *other) {
    return ((const Node *)one)->value == ((const Node *)other)->value;
}

static void use_the_kit(tn_thread *self) {
    tn_area *area = tn_area_new(self, MIB);
    tn_loader *loader = GOT(area) ? tn_loader_new(self, area, NULL, false) : NULL;
    tn_class_layout layout = {.name = "Box", .instance_size = 32, .static_count = 1};
    tn_class *box = GOT(loader) ? tn_class_new(self, loader, &layout) : NULL;
    if (GOT(box) && GOT(tn_loader_add(self, loader, box)))
        assert_ptr_equal(tn_loader_find(self, loader, "Box"), box);

    tn_interner *set = tn_interner_new(self);
    Node *first = GOT(set) ? tn_intern(self, set, new_list(self, 4), 1, same_value) : NULL;
    if (GOT(first)) assert_ptr_equal(tn_interned(self, set, first, 1, same_value), first);

    tn_monitors *monitors = tn_monitors_new(heap);
    Node *locked = new_list(self, 1);
    if (GOT(monitors) && GOT(tn_monitor_enter(self, monitors, locked)))
        assert_true(tn_monitor_exit(self, monitors, locked));
    tn_monitors_free(monitors);

    tn_stack *stack = tn_stack_new(self, 64 * KIB, NULL);
    if (GOT(stack)) assert_non_null(tn_frame_push(stack, "main", NULL, 1, 0));
    tn_stack_free(stack);
}

TEST(for_the_runtime_kit) { refuse_during(use_the_kit, (tn_options){0}); }
