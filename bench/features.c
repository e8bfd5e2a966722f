/* Times each kind of reference, embedding feature and part of the runtime kit, at a thousand
 * objects and at ten million, beside libgc where it has the feature. Both collectors keep their
 * defaults.
 *
 * A round makes the objects, uses the feature on each, collects while they are alive, drops them
 * and collects again. Each measurement is a process of its own, and gives its time for each object,
 * all of that included. Small rounds repeat until they have handled a million objects. The figure
 * is the median of three, taken in turn with libgc's, after a warm-up. */
#define GC_THREADS
#include <gc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <tenure/runtime.h>
#include <time.h>
#include <unistd.h>

enum { RUNS = 3, SMALL = 1000, LARGE = 10000000, LEAST_IN_ALL = 1000000 };

typedef struct Item {
    struct Item *next;
    size_t number;
} Item;

static tn_heap *heap;
static tn_thread *self;
static tn_type item_type, array_type;

/* Roots, for both collectors. */
static struct {
    void **items, **others;
    void *single;
} kept;

static size_t calls;

static void expect(bool holds, const char *what) {
    if (holds) return;
    (void)fprintf(stderr, "wrong result: %s\n", what);
    _exit(EXIT_FAILURE);
}

/* A conservative collector may keep a few by accident. */
static void expect_nearly_all(size_t found, size_t count, const char *what) {
    expect(found + count / 100 >= count, what);
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* ---- Tenure ---- */

static void open_heap(tn_options options) {
    heap = tn_heap_create(&options);
    expect(heap, "no heap");
    self = tn_attach(heap);
    item_type = TN_DEFINE(heap, Item, next);
    array_type = tn_define_array(heap, tn_reference_type(heap));
    tn_add_roots(heap, "kept", &kept, sizeof kept / sizeof(void *), tn_reference_type(heap));
}

static void make_items(size_t count, tn_type type) {
    kept.items = tn_new_array(self, array_type, count);
    for (size_t i = 0; i < count; i++) tn_store(self, &kept.items[i], tn_new(self, type));
}

static void drop_items(size_t count) {
    tn_fill(self, kept.items, &(void *){NULL}, count, tn_reference_type(heap));
    tn_collect(self);
}

static void plain(size_t count) {
    make_items(count, item_type);
    tn_collect(self);
    drop_items(count);
}

static size_t count_readable(size_t count) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) found += tn_ref_get(self, kept.others[i]) != NULL;
    return found;
}

static void refer_to_items(size_t count, tn_strength strength) {
    make_items(count, item_type);
    kept.others = tn_new_array(self, array_type, count);
    for (size_t i = 0; i < count; i++)
        tn_store(self, &kept.others[i], tn_ref_new(self, strength, kept.items[i], kept.single));
    tn_collect(self);
}

static void weak(size_t count) {
    refer_to_items(count, TN_WEAK);
    expect(count_readable(count) == count, "weak references were cleared");
    drop_items(count);
    expect_nearly_all(count - count_readable(count), count, "weak references were kept");
}

/* Each reference replaces one of the last thousand, and its object dies at once. */
static void weak_short_lived(size_t count) {
    kept.others = tn_new_array(self, array_type, SMALL);
    for (size_t i = 0; i < count; i++)
        tn_store(self, &kept.others[i % SMALL],
                 tn_ref_new(self, TN_WEAK, tn_new(self, item_type), NULL));
    tn_collect(self);
    expect_nearly_all(SMALL - count_readable(SMALL), SMALL, "weak references were kept");
}

static void soft(size_t count) {
    refer_to_items(count, TN_SOFT);
    drop_items(count);
    expect(count_readable(count) == count, "soft references were cleared");
}

static void phantom(size_t count) {
    kept.single = tn_queue_new(self);
    refer_to_items(count, TN_PHANTOM);
    drop_items(count);
    size_t queued = 0;
    while (tn_queue_poll(self, kept.single)) queued++;
    expect_nearly_all(queued, count, "phantom references were not queued");
}

static void weak_fields(size_t count) {
    make_items(count, item_type);
    kept.others = tn_new_array(self, tn_define_array(heap, tn_weak_type(heap)), count);
    tn_copy(self, kept.others, kept.items, count, tn_weak_type(heap));
    tn_collect(self);
    drop_items(count);
    size_t cleared = 0;
    for (size_t i = 0; i < count; i++) cleared += !tn_load_weak(self, &kept.others[i]);
    expect_nearly_all(cleared, count, "weak fields were kept");
}

/* One chain, in which each value is the key before. */
static void ephemerons(size_t count) {
    kept.others = tn_new_array(self, array_type, count);
    for (size_t i = 0; i < count; i++) {
        void *key = tn_new(self, item_type);
        tn_store(self, &kept.others[i], tn_ephemeron_new(self, key, kept.single));
        kept.single = key;
    }
    tn_collect(self);
    expect(tn_ephemeron_key(self, kept.others[0]), "a chain broke");
    kept.single = NULL;
    tn_collect(self);
}

static void weak_map(size_t count) {
    make_items(count, item_type);
    kept.single = tn_weak_map_new(self);
    for (size_t i = 0; i < count; i++)
        expect(tn_weak_map_put(self, kept.single, kept.items[i], kept.items[i]), "no room");
    tn_collect(self);
    for (size_t i = 0; i < count; i++)
        expect(tn_weak_map_get(self, kept.single, kept.items[i]) == kept.items[i],
               "a key was lost");
    drop_items(count);
    expect_nearly_all(count - tn_weak_map_count(self, kept.single), count, "entries were kept");
}

static void count_finalizer(tn_thread *thread, void *object, void *data) {
    (void)thread, (void)object, (void)data;
    __atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED);
}

static void expect_finalized(size_t count) {
    tn_run_finalizers(self, TN_ANY_ORDER, SIZE_MAX);
    expect_nearly_all(__atomic_exchange_n(&calls, 0, __ATOMIC_RELAXED), count,
                      "finalizers did not run");
}

static void finalizers(size_t count) {
    make_items(count, item_type);
    for (size_t i = 0; i < count; i++) tn_set_finalizer(self, kept.items[i], count_finalizer, NULL);
    tn_collect(self);
    drop_items(count);
    expect_finalized(count);
}

static void finalizers_short_lived(size_t count) {
    for (size_t i = 0; i < count; i++)
        tn_set_finalizer(self, tn_new(self, item_type), count_finalizer, NULL);
    tn_collect(self);
    expect_finalized(count);
}

static void count_destructor(tn_heap *owner, void *object) {
    (void)owner, (void)object;
    calls++;
}

static void destructors(size_t count) {
    make_items(count, tn_with_destructor(heap, item_type, count_destructor));
    tn_collect(self);
    calls = 0;
    drop_items(count);
    expect_nearly_all(calls, count, "destructors did not run");
}

static void free_external(tn_heap *owner, void *object) {
    tn_external_freed(owner, ((Item *)object)->number);
}

static void external_memory(size_t count) {
    tn_type owner_type = tn_with_destructor(heap, item_type, free_external);
    for (size_t i = 0; i < count; i++) {
        tn_external_allocated(self, 1000);
        ((Item *)tn_new(self, owner_type))->number = 1000;
    }
    tn_collect(self);
    expect_nearly_all(count - tn_heap_stats(heap).external_bytes / 1000, count,
                      "external memory was kept");
}

static void pins(size_t count) {
    make_items(count, item_type);
    for (size_t i = 0; i < count; i++) tn_pin(self, kept.items[i]);
    tn_collect(self);
    for (size_t i = 0; i < count; i++) tn_unpin(self, kept.items[i]);
    drop_items(count);
}

static void immovable(size_t count) {
    make_items(count, tn_immovable(heap, item_type));
    tn_collect(self);
    drop_items(count);
}

static void hashes(size_t count) {
    make_items(count, item_type);
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += tn_hash(self, kept.items[i]);
    tn_collect(self);
    for (size_t i = 0; i < count; i++) sum -= tn_hash(self, kept.items[i]);
    expect(sum == 0, "hashes changed");
    drop_items(count);
}

/* Ten million stacks would not fit, so they share one that none runs on. */
static void fibers(size_t count) {
    static char stack[4096];
    kept.items = tn_new_array(self, array_type, count);
    for (size_t i = 0; i < count; i++)
        tn_store(self, &kept.items[i], tn_fiber_new(self, stack, sizeof stack));
    tn_collect(self);
    for (size_t i = 0; i < count; i++) tn_fiber_drop(self, kept.items[i]);
    drop_items(count);
}

/* The collector's part alone: the statement switches nothing. */
static void switches(size_t count) {
    for (size_t i = 0; i < count; i++) TN_SWITCH(self, (void)0);
}

static bool count_object(tn_thread *thread, void *object, void *count) {
    (void)thread, (void)object;
    return ++*(size_t *)count;
}

static void walk(size_t count) {
    make_items(count, item_type);
    size_t seen = 0;
    expect(tn_walk(self, count_object, &seen) && seen > count, "objects were missed");
    drop_items(count);
}

/* ---- The runtime kit ---- */

static tn_stack *open_stack(size_t bytes) {
    tn_stack *stack = tn_stack_new(self, bytes + 4096, NULL);
    expect(stack && tn_frame_push(stack, NULL, NULL, 0, 0), "no stack");
    return stack;
}

static void push_item(tn_stack *stack, void *item) {
    tn_frame *frame = tn_frame_push(stack, NULL, NULL, 1, 1);
    expect(frame, "the stack overflowed");
    tn_set(frame, 0, (tn_slot){.reference = item}, true);
    tn_keep_alive(frame);
}

static void calls_and_returns(size_t count) {
    tn_stack *stack = open_stack(0);
    for (size_t i = 0; i < count; i++) {
        push_item(stack, NULL);
        tn_frame_pop(stack);
    }
    tn_stack_free(stack);
}

/* Each frame holds a new object, so young collections come as the stack grows. */
static void deep_stack(size_t count) {
    tn_stack *stack = open_stack(count * (sizeof(tn_frame) + 3 * sizeof(tn_slot)));
    for (size_t i = 0; i < count; i++) {
        push_item(stack, NULL);
        tn_set(stack->top, 0, (tn_slot){.reference = tn_new(self, item_type)}, true);
    }
    tn_collect(self);
    for (size_t i = 0; i < count; i++) tn_frame_pop(stack);
    tn_collect(self);
    tn_stack_free(stack);
}

/* Ten to a frame, as native calls would have them. */
static void local_handles(size_t count) {
    tn_stack *stack = open_stack(count * 2 * sizeof(tn_handle));
    for (size_t i = 0; i < count; i++) {
        if (i % 10 == 0) push_item(stack, NULL);
        expect(tn_local_new(stack, tn_new(self, item_type)), "no room for a handle");
    }
    tn_collect(self);
    tn_stack_free(stack);
    tn_collect(self);
}

static tn_class *new_class(tn_loader *loader, size_t number) {
    char name[32];
    (void)snprintf(name, sizeof name, "Class%zu", number);
    tn_class *made =
        tn_class_new(self, loader, &(tn_class_layout){.name = name, .instance_size = sizeof(Item)});
    expect(made && tn_loader_add(self, loader, made) == made, "no class");
    return made;
}

static void frame_objects(size_t count) {
    tn_class *class = new_class(tn_loader_new(self, tn_area_new(self, 0), NULL, false), 0);
    tn_stack *stack = open_stack(0);
    for (size_t i = 0; i < count; i++) {
        push_item(stack, NULL);
        expect(tn_frame_instance_new(stack, class, 0), "no object");
        tn_frame_pop(stack);
    }
    tn_stack_free(stack);
}

/* A hundred to a loader. The last ten thousand loaders are kept, to bound the memory. */
static void classes(size_t count) {
    enum { PER_LOADER = 100, MOST_LOADERS = 10000 };
    size_t loaders = count / PER_LOADER < MOST_LOADERS ? count / PER_LOADER : MOST_LOADERS;
    tn_area *area = kept.single = tn_area_new(self, 0);
    kept.items = tn_new_array(self, array_type, loaders);
    for (size_t i = 0; i < count; i++) {
        size_t at = i / PER_LOADER % loaders;
        if (i % PER_LOADER == 0)
            tn_store(self, &kept.items[at], tn_loader_new(self, area, NULL, false));
        new_class(kept.items[at], i);
    }
    tn_collect(self);
    drop_items(loaders);
    expect(tn_area_stats_of(area).classes_unloaded >= count / 2, "classes were kept");
}

static bool same_number(const void *item, const void *other) {
    return ((const Item *)item)->number == ((const Item *)other)->number;
}

static void interning(size_t count) {
    make_items(count, item_type);
    kept.single = tn_interner_new(self);
    for (size_t i = 0; i < count; i++) {
        ((Item *)kept.items[i])->number = i;
        expect(tn_intern(self, kept.single, kept.items[i], (uint32_t)i, same_number), "no room");
    }
    tn_collect(self);
    for (size_t i = 0; i < count; i++)
        expect(tn_interned(self, kept.single, &(Item){NULL, i}, (uint32_t)i, same_number) ==
                   kept.items[i],
               "an interned object was lost");
    drop_items(count);
}

static void monitors(size_t count) {
    tn_monitors *all = tn_monitors_new(heap);
    make_items(count, item_type);
    for (size_t i = 0; i < count; i++)
        expect(tn_monitor_enter(self, all, kept.items[i]), "no room");
    tn_collect(self);
    for (size_t i = 0; i < count; i++)
        expect(tn_monitor_exit(self, all, kept.items[i]), "a monitor was lost");
    drop_items(count);
    tn_monitors_free(all);
}

static void one_monitor(size_t count) {
    tn_monitors *all = tn_monitors_new(heap);
    void *item = tn_new(self, item_type);
    for (size_t i = 0; i < count; i++)
        expect(tn_monitor_enter(self, all, item) && tn_monitor_exit(self, all, item), "no monitor");
    tn_monitors_free(all);
}

typedef struct Link {
    tn_counted counted;
    struct Link *next;
} Link;

static void close_link(tn_thread *thread, void *link) {
    calls++;
    tn_release(thread, ((Link *)link)->next);
}

/* One chain, which a single release closes. */
static void counted_objects(size_t count) {
    tn_type link_type = TN_DEFINE(heap, Link, next);
    kept.single = NULL;
    for (size_t i = 0; i < count; i++) {
        Link *link = tn_counted_new(self, link_type, close_link);
        tn_store(self, &link->next, kept.single);
        kept.single = link;
    }
    tn_collect(self);
    calls = 0;
    tn_release(self, kept.single);
    expect(calls == count, "counted objects were left open");
    kept.single = NULL;
    tn_collect(self);
}

/* ---- libgc. A weak reference is a word that it does not scan, read with no lock. ---- */

static void gc_make_items(size_t count) {
    kept.items = GC_MALLOC(count * sizeof(void *));
    for (size_t i = 0; i < count; i++) kept.items[i] = GC_MALLOC(sizeof(Item));
}

static void gc_drop_items(size_t count) {
    memset(kept.items, 0, count * sizeof(void *));
    GC_gcollect();
}

static void gc_plain(size_t count) {
    gc_make_items(count);
    GC_gcollect();
    gc_drop_items(count);
}

static void **gc_weak_new(void *object) {
    void **link = GC_MALLOC_ATOMIC(sizeof *link);
    *link = object;
    GC_general_register_disappearing_link(link, object);
    return link;
}

static size_t gc_count_readable(size_t count) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) found += *(void **)kept.others[i] != NULL;
    return found;
}

static void gc_weak(size_t count) {
    gc_make_items(count);
    kept.others = GC_MALLOC(count * sizeof(void *));
    for (size_t i = 0; i < count; i++) kept.others[i] = gc_weak_new(kept.items[i]);
    GC_gcollect();
    expect(gc_count_readable(count) == count, "links were cleared");
    gc_drop_items(count);
    expect_nearly_all(count - gc_count_readable(count), count, "links were kept");
}

static void gc_weak_short_lived(size_t count) {
    kept.others = GC_MALLOC(SMALL * sizeof(void *));
    for (size_t i = 0; i < count; i++)
        kept.others[i % SMALL] = gc_weak_new(GC_MALLOC(sizeof(Item)));
    GC_gcollect();
    expect(gc_count_readable(SMALL) < SMALL / 2, "links were kept");
}

static void gc_count_finalizer(void *object, void *data) { count_finalizer(NULL, object, data); }

static void gc_expect_finalized(size_t count) {
    GC_invoke_finalizers();
    expect_nearly_all(calls, count, "finalizers did not run");
    calls = 0;
}

static void gc_finalizers(size_t count) {
    gc_make_items(count);
    for (size_t i = 0; i < count; i++)
        GC_register_finalizer_no_order(kept.items[i], gc_count_finalizer, NULL, NULL, NULL);
    GC_gcollect();
    gc_drop_items(count);
    gc_expect_finalized(count);
}

static void gc_finalizers_short_lived(size_t count) {
    for (size_t i = 0; i < count; i++)
        GC_register_finalizer_no_order(GC_MALLOC(sizeof(Item)), gc_count_finalizer, NULL, NULL,
                                       NULL);
    GC_gcollect();
    gc_expect_finalized(count);
}

/* ---- Timing ---- */

typedef struct feature {
    const char *name;
    void (*on_tenure)(size_t count);
    void (*on_libgc)(size_t count);
} feature;

static const feature features[] = {
    {"plain objects", plain, gc_plain},
    {"weak references", weak, gc_weak},
    {"weak, short-lived", weak_short_lived, gc_weak_short_lived},
    {"finalizers", finalizers, gc_finalizers},
    {"finalizers, short-lived", finalizers_short_lived, gc_finalizers_short_lived},
    {"soft references", soft, NULL},
    {"phantom references", phantom, NULL},
    {"weak fields", weak_fields, NULL},
    {"ephemeron chain", ephemerons, NULL},
    {"weak map", weak_map, NULL},
    {"destructors", destructors, NULL},
    {"external memory", external_memory, NULL},
    {"pins", pins, NULL},
    {"immovable objects", immovable, NULL},
    {"identity hashes", hashes, NULL},
    {"fibers", fibers, NULL},
    {"fiber switches", switches, NULL},
    {"heap walk", walk, NULL},
    {"kit: push and pop", calls_and_returns, NULL},
    {"kit: deep stack", deep_stack, NULL},
    {"kit: local handles", local_handles, NULL},
    {"kit: objects in frames", frame_objects, NULL},
    {"kit: classes", classes, NULL},
    {"kit: interning", interning, NULL},
    {"kit: monitors, all held", monitors, NULL},
    {"kit: one monitor", one_monitor, NULL},
    {"kit: counted objects", counted_objects, NULL},
};

static double time_rounds(const feature *chosen, bool on_libgc, size_t count) {
    if (on_libgc) {
        GC_INIT();
        GC_set_warn_proc(GC_ignore_warn_proc);
    } else {
        open_heap((tn_options){0});
    }
    size_t done = 0;
    double started = seconds();
    for (; done < LEAST_IN_ALL; done += count)
        (on_libgc ? chosen->on_libgc : chosen->on_tenure)(count);
    return (seconds() - started) * 1e9 / (double)done;
}

static double time_in_child(const feature *chosen, bool on_libgc, size_t count) {
    int ends[2];
    double nanoseconds = 0;
    expect(pipe(ends) == 0, "no pipe");
    if (fork() == 0) {
        nanoseconds = time_rounds(chosen, on_libgc, count);
        _exit(write(ends[1], &nanoseconds, sizeof nanoseconds) < 0);
    }
    close(ends[1]);
    expect(read(ends[0], &nanoseconds, sizeof nanoseconds) > 0, chosen->name);
    close(ends[0]);
    wait(NULL);
    return nanoseconds;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_times(const feature *chosen, size_t count) {
    double times[2][RUNS] = {0};
    time_in_child(chosen, false, count);
    for (int run = 0; run < RUNS; run++) {
        times[0][run] = time_in_child(chosen, false, count);
        if (chosen->on_libgc) times[1][run] = time_in_child(chosen, true, count);
    }
    for (int i = 0; i < 2; i++) qsort(times[i], RUNS, sizeof(double), compare_doubles);
    printf(" %8.1f", times[0][RUNS / 2]);
    if (chosen->on_libgc) {
        printf(" %8.1f %5.1fx", times[1][RUNS / 2], times[1][RUNS / 2] / times[0][RUNS / 2]);
    } else {
        printf("%16s", "");
    }
}

/* ---- Pauses, beside a million weak references. Each step replaces one, and its object dies a
 * while later. ---- */

static void print_pauses(void) {
    enum { REFERENCES = 1000000, STEPS = 20000000 };
    open_heap((tn_options){.pause_goal = TN_MILLISECONDS(1)});
    kept.items = tn_new_array(self, array_type, REFERENCES);
    kept.others = tn_new_array(self, array_type, REFERENCES);
    size_t readable = 0;
    for (size_t step = 0; step < STEPS; step++) {
        size_t i = step % REFERENCES;
        if (kept.others[i]) readable += tn_ref_get(self, kept.others[i]) != NULL;
        tn_store(self, &kept.items[i], tn_new(self, item_type));
        tn_store(self, &kept.others[i], tn_ref_new(self, TN_WEAK, kept.items[i], NULL));
        if (step % 4 == 0)
            tn_store(self, &kept.items[(i + REFERENCES / 4) % REFERENCES * 7 % REFERENCES], NULL);
        for (int garbage = 0; garbage < 4; garbage++) tn_keep_alive(tn_new(self, item_type));
    }
    tn_stats stats = tn_heap_stats(heap);
    expect(readable > STEPS / 2 && readable < STEPS - REFERENCES,
           "the references were all kept, or all cleared");
    printf("a million weak references, pause_goal=1ms: %ju cycles, %ju pauses, %.2f%% within the "
           "goal, p99 %.2f ms, longest %.2f ms\n",
           (uintmax_t)stats.full_collections, (uintmax_t)stats.pauses.count,
           100 - 100 * (double)stats.pauses_over_goal / (double)stats.pauses.count,
           (double)stats.pauses.p99 / 1e6, (double)stats.pauses.max / 1e6);
    tn_heap_destroy(heap);
    memset(&kept, 0, sizeof kept);
}

/* An argument selects the features whose names contain it, or "pauses". */
int main(int argc, char **argv) {
    const char *wanted = argc > 1 ? argv[1] : "";
    (void)setvbuf(stdout, NULL, _IONBF, 0);
    printf("%-24s %8s %8s %6s %8s %8s\n", "ns for each object", "1,000", "libgc", "", "10^7",
           "libgc");
    for (const feature *each = features; each < features + sizeof features / sizeof *features;
         each++) {
        if (!strstr(each->name, wanted)) continue;
        printf("%-24s", each->name);
        print_times(each, SMALL);
        print_times(each, LARGE);
        printf("\n");
    }
    for (int run = 0; run < RUNS && strstr("pauses", wanted); run++) print_pauses();
    return 0;
}
