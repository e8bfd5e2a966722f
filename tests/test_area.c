/* The method area: symbols, loaders, classes, and unloading. The area is in `roots[0]`. */
#include "runtime_support.h"

#include <stdio.h>

static tn_area_stats area_stats(void) { return tn_area_stats_of(roots[0]); }

static tn_loader *new_loader(bool permanent) {
    tn_loader *loader = tn_loader_new(self, roots[0], NULL, permanent);
    assert_non_null(loader);
    return loader;
}

/* Returns a loader, which is in `roots[1]`. */
static tn_loader *open_area(size_t limit) {
    roots[0] = tn_area_new(self, limit);
    assert_non_null(roots[0]);
    return roots[1] = new_loader(false);
}

static const tn_symbol *symbol(const char *text) {
    return tn_symbol_new(self, roots[0], text, strlen(text));
}

static const char *numbered(long number) {
    static _Thread_local char name[32];
    (void)snprintf(name, sizeof name, "Class%ld", number);
    return name;
}

static const tn_class_layout bare = {.name = "Bare", .instance_size = WORD};

/* ---- Symbols ---- */

TEST(equal_texts_give_one_symbol) {
    FOR_EACH_ATTACHMENT (0) {
        open_area(0);
        const tn_symbol *name = roots[2] = (void *)tn_symbol_new(self, roots[0], "a\0bc", 3);
        roots[3] = (void *)tn_symbol_new(self, roots[0], NULL, 0);
        shake();
        assert_int_equal(name->length, 3);
        assert_memory_equal(name->text, "a\0b", 4);
        assert_ptr_equal(tn_symbol_new(self, roots[0], "a\0b", 3), name);
        assert_ptr_not_equal(symbol("a"), name);
        assert_ptr_equal(symbol(""), roots[3]);
        assert_null(tn_symbol_new(self, roots[0], "", UINT32_MAX));
    }
}

TEST(a_name_may_lie_in_an_object_that_moves) {
    OPEN_HEAP(PRECISE | STEADY, .stress = 1);
    tn_loader *loader = open_area(0);
    char *text = memcpy(tn_new_array(self, bytes_type, 8), "first", 6);
    assert_string_equal(symbol(text + 1)->text, "irst");
    text = memcpy(tn_new_array(self, bytes_type, 8), "second", 7);
    assert_string_equal(define_class(loader, text, NULL)->name->text, "second");
}

/* ---- Classes ---- */

TEST(a_loader_knows_the_first_class_of_each_name) {
    FOR_EACH_ATTACHMENT (0) {
        tn_loader *loader = open_area(0), *other = roots[2] = new_loader(false);
        for (long i = 0; i < 100; i++) define_class(loader, numbered(i), NULL);
        tn_class *rival = define_class(other, "Class7", NULL);
        shake();
        for (long i = 0; i < 100; i++)
            assert_string_equal(tn_loader_find(self, loader, numbered(i))->name->text, numbered(i));
        tn_class *first = tn_loader_add(self, loader, rival);
        assert_true(first->loader == loader && first->name == rival->name);
        assert_null(tn_loader_find(self, other, "Class8"));
    }
}

TEST(a_loader_keeps_its_object) {
    OPEN_HEAP(PRECISE | STEADY, .stress = 1);
    open_area(0);
    roots[2] = tn_loader_new(self, roots[0], new_node(6), false);
    shake();
    assert_int_equal(((Node *)tn_loader_object(roots[2]))->value, 6);
}

TEST(a_class_keeps_its_statics_constants_and_memory) {
    FOR_EACH_ATTACHMENT (0) {
        tn_class *class = define_class(open_area(0), "Thing", NULL);
        tn_collect(self);
        void **added = tn_class_add_constant(self, class);
        char *code = tn_class_allocate(self, class, 20 * KIB);
        assert_true(!*added && !class->statics[1] && !code[20 * KIB - 1]);
        memcpy(code, "code", 5);
        void **slots[] = {&class->statics[1], &class->constants[1], added, &class->object};
        for (long i = 0; i < 4; i++) tn_store(self, slots[i], new_node(i));
        shake();
        assert_non_null(tn_class_allocate(self, class, 20 * KIB));
        for (long i = 0; i < 4; i++) assert_int_equal(((Node *)*slots[i])->value, i);
        assert_string_equal(code, "code");
    }
}

TEST(an_instance_has_the_references_of_its_class_and_its_superclass) {
    enum { WORDS = 200 };
    static const size_t added[] = {3 * WORD, 4 * WORD, 64 * WORD, (WORDS - 1) * WORD};
    FOR_EACH_ATTACHMENT (0) {
        tn_loader *loader = open_area(0);
        tn_class *class = roots[2] =
            tn_class_new(self, loader,
                         &(tn_class_layout){.name = "Wide",
                                            .super = define_class(loader, "Thing", NULL),
                                            .record_size = sizeof(tn_class) + 100,
                                            .instance_size = WORDS * WORD,
                                            .references = added,
                                            .reference_count = 4});
        memset(class + 1, 0xdb, 100);
        roots[3] = tn_instance_new(self, class);
        ((uintptr_t *)roots[3])[2] = ((uintptr_t *)roots[3])[5] = (uintptr_t) class + 1;
        for (long i = 0; i < 5; i++)
            tn_store(self, (void **)roots[3] + (i < 4 ? added[i] / WORD : 1), new_node(i));
        watch(((Thing *)roots[3])->field);
        shake();
        assert_true(watched_is_alive());
        assert_ptr_equal(((Thing *)roots[3])->class, class);
        for (long i = 0; i < 5; i++)
            assert_int_equal(((Node **)roots[3])[i < 4 ? added[i] / WORD : 1]->value, i);
    }
}

TEST(an_array_keeps_its_class_and_its_elements) {
    OPEN_HEAP(PRECISE, 0);
    roots[2] = tn_class_new(self, open_area(0),
                            &(tn_class_layout){.name = "Array",
                                               .instance_size = 2 * WORD,
                                               .element = tn_reference_type(heap)});
    roots[2] = tn_instance_new_array(self, roots[2], 100);
    roots[1] = NULL;
    tn_store(self, (void **)roots[2] + 101, new_node(4));
    shake();
    assert_string_equal((*(tn_class **)roots[2])->name->text, "Array");
    assert_int_equal(((Node **)roots[2])[101]->value, 4);
    assert_int_equal(area_stats().classes_unloaded, 0);
}

static void assert_refused(tn_class_layout layout, const char *message) {
    begin_capture();
    tn_class *made = tn_class_new(self, roots[1], &layout);
    assert_contains(end_capture(), message);
    assert_null(made);
}

TEST(a_bad_layout_is_named) {
    OPEN_HEAP(PRECISE, 0);
    tn_class *super = define_class(open_area(0), "Thing", NULL);
    assert_refused((tn_class_layout){.instance_size = 8}, "it has no name");
    assert_refused((tn_class_layout){"A", .instance_size = 4}, "class A: an instance must have");
    assert_refused((tn_class_layout){"A", .instance_size = SIZE_MAX}, "2 GiB at most");
    assert_refused((tn_class_layout){"A", .record_size = 8, .instance_size = 8}, "a tn_class");
    assert_refused((tn_class_layout){"A", super, .instance_size = 8}, "smaller than");
    assert_refused((tn_class_layout){"A", .instance_size = 16, .reference_count = 1}, "no offsets");
    for (const size_t *offset = (size_t[]){0, 12, 24, 8}; *offset != 8; offset++) {
        assert_refused(
            (tn_class_layout){"A", .instance_size = 24, .references = offset, .reference_count = 1},
            "an aligned word");
    }
    assert_int_equal(area_stats().classes_made, 1);
}

/* ---- Unloading ---- */

enum { NOTHING, INSTANCE, INSTANCE_OF_SUBCLASS, LOADER_OBJECT, CLASS_OBJECT, HOLDERS };

/* Each of these leads to one class, which is watched. */
static void make_holders(void **holders) {
    open_area(0);
    Node *loader_object = holders[LOADER_OBJECT] = new_node(0);
    tn_loader *loader = tn_loader_new(self, roots[0], loader_object, false);
    tn_store(self, &loader_object->left, (void *)loader);
    assert_ptr_equal(tn_loader_object(loader), loader_object);
    tn_class *class = define_class(loader, "Base", NULL);
    Node *class_object = holders[CLASS_OBJECT] = new_node(0);
    tn_store(self, &class_object->left, (void *)class);
    tn_store(self, &class->object, class_object);
    holders[INSTANCE] = tn_instance_new(self, class);
    tn_store(self, &class->statics[0], tn_instance_new(self, class));
    holders[INSTANCE_OF_SUBCLASS] = tn_instance_new(self, define_class(roots[1], "Sub", class));
    roots[1] = NULL;
    watch(class);
}

TEST(a_class_is_unloaded_only_when_all_three_conditions_hold) {
    for (int kept = NOTHING; kept < HOLDERS; kept++) {
        FOR_EACH_WAY {
            void **holders = &roots[2];
            make_holders(holders);
            ripen();
            for (int i = NOTHING; i < HOLDERS; i++) holders[i] = i == kept ? holders[i] : NULL;
            collect();
            assert_int_equal(watched_is_alive(), kept != NOTHING);
            assert_int_equal(area_stats().classes_unloaded,
                             (kept == NOTHING) + (kept != INSTANCE_OF_SUBCLASS));
            holders[kept] = NULL;
            way_is_young() ? tn_collect(self) : collect();
            assert_false(watched_is_alive());
            assert_int_equal(area_stats().classes_unloaded, 2);
            assert_int_equal(area_stats().used_bytes, 0);
        }
    }
}

TEST(a_concurrent_cycle_keeps_a_class_that_gains_an_instance_meanwhile) {
    open_scripted((tn_options){0});
    tn_class *class = define_class(open_area(0), "Thing", NULL);
    watch(class);
    roots[1] = NULL;
    roots[2] = tn_instance_new(self, class);
    tn_collect(self);
    roots[2] = NULL;
    uint64_t before = stats().last_resorts;
    start_cycle();
    mark_a_little(SIZE_MAX);
    roots[1] = tn_ref_get(self, roots[7]);
    roots[2] = tn_instance_new(self, roots[1]);
    roots[1] = NULL;
    close_cycle();
    tn_collect_young(self);
    assert_int_equal(area_stats().classes_unloaded, 0);

    roots[2] = NULL;
    start_cycle();
    close_cycle();
    tn_collect_young(self);
    assert_int_equal(area_stats().classes_unloaded, 1);
    assert_int_equal(stats().last_resorts, before);
}

TEST(a_loader_keeps_all_its_classes_and_those_that_it_was_told_of) {
    OPEN_HEAP(PRECISE, 0);
    tn_loader *loader = open_area(0);
    roots[2] = new_loader(false);
    tn_loader_add(self, loader, define_class(roots[2], "Foreign", NULL));
    define_class(loader, "Sibling", NULL);
    roots[2] = tn_instance_new(self, define_class(loader, "Thing", NULL));
    roots[1] = NULL;
    shake();
    assert_int_equal(area_stats().classes_unloaded, 0);
    roots[2] = NULL;
    tn_collect(self);
    assert_int_equal(area_stats().classes_unloaded, 3);
}

TEST(memory_constants_and_symbols_go_with_their_class) {
    OPEN_HEAP(PRECISE, 0);
    tn_class *class = define_class(open_area(0), "Thing", NULL);
    roots[3] = tn_ref_new(self, TN_WEAK, (void *)class->name, NULL);
    tn_store(self, &class->constants[0], (void *)symbol("unshared"));
    tn_store(self, &class->constants[1], roots[2] = (void *)symbol("shared"));
    watch(class->constants[0]);
    assert_non_null(tn_class_allocate(self, class, MIB));
    tn_collect(self);
    assert_true(watched_is_alive() && stats().live_bytes > MIB);
    assert_in_range(area_stats().used_bytes, MIB, MIB + KIB);
    roots[1] = NULL;
    tn_collect(self);
    assert_false(watched_is_alive() || tn_ref_get(self, roots[3]));
    assert_in_range(stats().live_bytes, 0, 4 * KIB);
    assert_int_equal(area_stats().used_bytes, 0);
    assert_ptr_equal(symbol("shared"), roots[2]);
}

TEST(a_permanent_loader_is_a_root) {
    OPEN_HEAP(PRECISE, 0);
    open_area(0);
    tn_class *class = define_class(new_loader(true), "Thing", NULL);
    shake();
    assert_int_equal(area_stats().classes_unloaded, 0);
    assert_ptr_not_equal(class->instances, define_class(roots[1], "Thing", NULL)->instances);
    roots[2] = tn_instance_new(self, class);
    tn_store(self, &((Thing *)roots[2])->field, new_node(3));
    shake();
    assert_int_equal(((Node *)((Thing *)roots[2])->field)->value, 3);
}

TEST(an_instance_keeps_a_class_that_its_permanent_loader_does_not_know) {
    OPEN_HEAP(PRECISE, 0);
    open_area(0);
    tn_loader *loader = new_loader(true);
    define_class(loader, bare.name, NULL);
    roots[2] = tn_class_new(self, loader, &bare);
    assert_ptr_not_equal(tn_loader_add(self, loader, roots[2]), roots[2]);
    roots[2] = tn_instance_new(self, roots[2]);
    shake();
    assert_int_equal(area_stats().classes_unloaded, 0);
    roots[2] = NULL;
    tn_collect(self);
    assert_int_equal(area_stats().classes_unloaded, 1);
}

TEST(an_area_dies_with_its_last_class) {
    OPEN_HEAP(PRECISE, 0);
    roots[2] = define_class(open_area(0), "Thing", NULL);
    watch(roots[0]);
    roots[0] = roots[1] = NULL;
    shake();
    assert_true(watched_is_alive());
    roots[2] = NULL;
    tn_collect(self);
    assert_false(watched_is_alive());
}

static void load_and_drop(long number, size_t code_bytes) {
    tn_scope scope = tn_scope_open(self);
    tn_class *class =
        define_class(tn_handle_new(self, new_loader(false))->object, numbered(number), NULL);
    assert_non_null(tn_class_allocate(self, class, code_bytes));
    tn_store(self, &class->statics[0], tn_instance_new(self, class));
    tn_scope_close(self, scope);
}

TEST(a_hundred_thousand_classes_leave_memory_flat) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .max_heap = 16 * MIB);
    open_area(0);
    size_t resident = resident_bytes();
    for (long i = 0; i < scaled(100000); i++) load_and_drop(i, KIB);
    assert_true(SANITIZED || resident_bytes() < resident + 24 * MIB);
    tn_compact(self);
    assert_int_equal(area_stats().classes_unloaded, scaled(100000));
    assert_int_equal(area_stats().used_bytes, 0);
    assert_in_range(stats().live_bytes, 0, MIB);
}

/* ---- Limits ---- */

TEST(the_limit_refuses_memory_until_a_class_is_dropped) {
    OPEN_HEAP(PRECISE, .advisory_requests = true);
    tn_class *first = define_class(open_area(64 * KIB), "Thing", NULL);
    tn_class *second = define_class(roots[2] = new_loader(false), "Thing", NULL);
    assert_non_null(tn_class_allocate(self, first, 40 * KIB));
    assert_null(tn_class_allocate(self, second, 40 * KIB));
    assert_null(tn_class_allocate(self, second, 65 * KIB));
    assert_null(tn_class_allocate(self, second, SIZE_MAX));
    assert_int_equal(area_stats().refusals, 2);
    roots[1] = NULL;
    assert_non_null(tn_class_allocate(self, second, 40 * KIB));
    while (tn_class_allocate(self, second, KIB)) {
    }
    while (tn_class_add_constant(self, second)) {
    }
    assert_null(tn_class_new(self, roots[2], &bare));
    assert_in_range(area_stats().used_bytes, 64 * KIB - 2 * WORD, area_stats().limit);
}

TEST(a_class_that_is_refused_counts_for_nothing) {
    OPEN_HEAP(PRECISE, 0);
    assert_null(tn_class_new(self, open_area(KIB),
                             &(tn_class_layout){"Big", .instance_size = 8, .static_count = KIB}));
    assert_int_equal(area_stats().used_bytes, 0);
    tn_collect(self);
    assert_int_equal(area_stats().classes_made + area_stats().classes_unloaded, 0);
}

TEST(soft_references_are_given_up_only_if_the_limit_needs_it) {
    OPEN_HEAP(PRECISE, 0);
    tn_class *class = define_class(open_area(64 * KIB), "Thing", NULL);
    roots[2] = new_loader(false);
    assert_non_null(tn_class_allocate(self, define_class(roots[2], "Cached", NULL), 30 * KIB));
    roots[2] = tn_ref_new(self, TN_SOFT, roots[2], NULL);
    for (long i = 0; i < 10; i++) load_and_drop(i, 20 * KIB);
    assert_non_null(tn_ref_get(self, roots[2]));
    assert_non_null(tn_class_allocate(self, class, 40 * KIB));
    assert_null(tn_ref_get(self, roots[2]));
}

TEST(classes_count_in_max_heap) {
    open_small_heap();
    tn_class *class = define_class(open_area(0), "Thing", NULL);
    size_t taken = 0;
    while (tn_class_allocate(self, class, 64 * KIB)) taken += 64 * KIB;
    assert_in_range(taken, 256 * KIB, 2 * MIB);
    assert_in_range(area_stats().used_bytes, taken, taken + KIB);
    assert_int_equal(area_stats().refusals, 0);
    roots[1] = NULL;
    load_and_drop(0, 256 * KIB);
}

static bool try_area(void) { return (roots[0] = tn_area_new(self, 0)); }
static bool try_loader(void) { return (roots[1] = tn_loader_new(self, roots[0], NULL, false)); }
static bool try_symbol(void) { return symbol("a symbol that is longer than a class's name"); }
static bool try_adding(void) { return tn_loader_add(self, roots[1], roots[2]); }
static bool try_memory(void) { return tn_class_allocate(self, roots[2], 100); }
static bool try_constant(void) { return tn_class_add_constant(self, roots[2]); }
static bool try_instance(void) { return tn_instance_new(self, roots[2]); }

static bool try_class(void) {
    roots[2] = tn_class_new(
        self, roots[1],
        &(tn_class_layout){"A", .instance_size = 8, .static_count = 1, .constant_count = 9});
    assert_int_equal(area_stats().classes_made, roots[2] != NULL);
    assert_int_equal(area_stats().used_bytes != 0, roots[2] != NULL);
    return roots[2];
}

TEST(each_call_recovers_from_exhaustion) {
    bool (*const steps[])(void) = {try_area,   try_loader,   try_symbol,  try_class,
                                   try_memory, try_constant, try_instance};
    open_small_heap();
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) retry_from_exhaustion(steps[i]);

    open_small_heap();
    open_area(0);
    roots[2] = tn_class_new(self, roots[1], &bare);
    /* This fills its table, and the next is too large to share a block. */
    for (long i = 0; i < 384; i++) define_class(roots[1], numbered(i), NULL);
    retry_from_exhaustion(try_adding);
    assert_ptr_equal(tn_loader_find(self, roots[1], bare.name), roots[2]);
}

/* ---- Threads ---- */

enum { THREADS = 4, SHARED = 200 };
static tn_class *winners[THREADS][SHARED];

static void race_to_define(unsigned index) {
    for (long i = 0; i < SHARED; i++) {
        tn_class *made =
            tn_class_new(self, roots[1], &(tn_class_layout){numbered(i), .instance_size = 8});
        winners[index][i] = tn_loader_add(self, roots[1], made);
        void **constant = tn_class_add_constant(self, winners[index][0]);
        tn_store(self, constant, tn_instance_new(self, winners[index][i]));
        if (i % 8 == 0) load_and_drop(i, 8 * KIB);
    }
}

TEST(threads_agree_on_the_class_of_each_name) {
    OPEN_HEAP(PRECISE, .eden_size = 64 * KIB);
    roots[0] = tn_area_new(self, 0);
    roots[1] = new_loader(true);
    run_threads(THREADS, race_to_define);
    for (unsigned i = 1; i < THREADS; i++)
        assert_memory_equal(winners[i], winners[0], sizeof winners[0]);
    memset(winners, 0, sizeof winners); /* or `verify` would warn of it in later heaps */
    tn_collect(self);
    assert_int_equal(area_stats().classes_made - area_stats().classes_unloaded, SHARED);
}

static void load_many(unsigned index) {
    for (long i = 0; i < scaled(500); i++) load_and_drop(i * THREADS + index, 8 * KIB);
}

TEST(threads_are_not_refused_memory_that_dead_classes_hold) {
    OPEN_HEAP(PRECISE, 0);
    open_area(128 * KIB);
    run_threads(THREADS, load_many);
    assert_int_equal(area_stats().refusals, 0);
}
