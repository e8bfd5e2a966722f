/* Roots, hooks, public variables and the environment. */
#include "client.h"

#include <dlfcn.h>
#include <stdio.h>

static void *statics[MANY], **outside;

static NOINLINE void fill(void **slots) {
    for (size_t i = 0; i < MANY; i++) slots[i] = watched(GC_malloc(16));
}

TEST(static_data_is_a_root_unless_it_is_excluded) {
    fill(statics);
    assert_int_equal(deaths(), 0);
    GC_exclude_static_roots(statics, statics + MANY / 2);
    assert_in_range(deaths(), NEARLY_ALL - MANY / 2, MANY / 2);
}

TEST(a_variable_and_its_setter_are_the_same_state) {
    GC_set_no_dls(1);
    GC_init();
    GC_set_free_space_divisor(5);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    assert_true(GC_no_dls && GC_free_space_divisor == 5 && GC_gc_no == GC_get_gc_no());
    GC_dont_gc = 1;
    fill(statics);
    assert_true(GC_is_disabled() && deaths() == 0);
    GC_dont_gc = 0;
#pragma GCC diagnostic pop
    GC_clear_roots();
    assert_true(deaths() >= NEARLY_ALL);
}

TEST(malloc_memory_is_a_root_only_while_it_is_registered) {
    outside = calloc(MANY, sizeof *outside);
    GC_add_roots(outside, outside + MANY);
    fill(outside);
    assert_int_equal(deaths(), 0);
    GC_remove_roots(outside, outside + MANY);
    assert_true(deaths() >= NEARLY_ALL);
}

TEST(a_library_is_a_root_for_as_long_as_it_is_loaded) {
    GC_init();
    void *library = dlopen("./libplugin.so", RTLD_NOW);
    assert_non_null(library);
    void **root = dlsym(library, "plugin_root");
    fill(*root = GC_malloc(MANY * sizeof *root));
    assert_int_equal(deaths(), 0);
    assert_int_equal(dlclose(library), 0);
    assert_true(deaths() >= NEARLY_ALL);
}

static GC_push_other_roots_proc chained;
static char story[256];

static void tell(char letter) { story[strlen(story) % (sizeof story - 1)] = letter; }
static void tell_start(void) { tell('s'); }
static void tell_event(GC_EventType event) { tell((char)('0' + event)); }

static void push_outside(void) {
    tell('p');
    GC_push_all_eager(outside, outside + MANY);
    chained();
}

static void exit_cleanly(void) { exit(0); }

TEST(a_program_may_exit_from_a_hook) {
    GC_init();
    GC_set_start_callback(exit_cleanly);
    GC_gcollect();
    fail();
}

TEST(the_hooks_run_once_each_and_in_order) {
    GC_init();
    outside = calloc(MANY, sizeof *outside);
    chained = GC_get_push_other_roots();
    GC_set_push_other_roots(push_outside);
    fill(outside);
    Node *on_the_stack = new_list(100);
    GC_set_start_callback(tell_start);
    GC_set_on_collection_event(tell_event);
    memset(story, 0, sizeof story);
    assert_int_equal(deaths(), 0);
    assert_string_equal(story, "0s671p289345");
    churn(MIB);
    check_list(on_the_stack, 100);
}

static void mark_without_scanning(void) {
    GC_push_all(outside[0], (void **)outside[0] + MANY / 2);
    GC_set_mark_bit(outside[0]);
    chained();
}

TEST(an_object_that_is_marked_by_hand_is_kept_and_not_scanned) {
    GC_init();
    outside = calloc(1, sizeof *outside);
    outside[0] = watched(GC_malloc(MANY * sizeof *outside));
    chained = GC_get_push_other_roots();
    GC_set_push_other_roots(mark_without_scanning);
    fill(outside[0]);
    assert_in_range(deaths(), NEARLY_ALL - MANY / 2, MANY / 2);
}

static int calls_before_stop;
static int stop_soon(void) { return calls_before_stop-- <= 0; }

TEST(a_collection_that_is_abandoned_loses_nothing) {
    not_under_stress();
    Node *list = new_list(1000000);
    calls_before_stop = 2;
    GC_word before = GC_get_gc_no();
    assert_false(GC_try_to_collect(stop_soon));
    assert_int_equal(GC_get_gc_no(), before);
    churn(64 * MIB);
    check_list(list, 1000000);
}

static void allocate_behind_strays(bool in_the_heap) {
    only_on_tenure();
    not_under_stress();
    GC_init();
    char *first = GC_malloc_atomic(MIB);
    outside = in_the_heap ? GC_malloc(sizeof statics) : statics;
    for (size_t i = 0; i < MANY / 2; i++) outside[i] = first + (2 + i) * 3 * MIB;
    collect();
    GC_disable();
    for (size_t i = 0; i < MANY; i++) watched(GC_malloc_atomic(MIB));
    GC_enable();
    assert_true(deaths() >= NEARLY_ALL);
}

TEST(a_stray_root_keeps_nothing_that_is_allocated_later) { allocate_behind_strays(false); }
TEST(nor_does_a_stray_word_in_an_object) { allocate_behind_strays(true); }

TEST(the_total_counts_each_object_even_if_its_memory_was_freed_before) {
    only_on_tenure();
    GC_init();
    size_t before = GC_get_total_bytes();
    for (size_t i = 0; i < 1000; i++) GC_free(GC_malloc(i % 10 ? 100 : 3 * 4096 - 1));
    assert_in_range(GC_get_total_bytes() - before, 900 * 112 + 100 * 3 * 4096,
                    900 * 112 + 101 * 3 * 4096);
}

TEST(an_incremental_collection_that_is_begun_is_finished) {
    GC_enable_incremental();
    GC_word before = GC_get_gc_no();
    GC_start_incremental_collection();
    while (GC_collect_a_little()) continue;
    assert_true(GC_get_gc_no() > before);
}

TEST(the_environment_sizes_the_heap) {
    not_under_stress();
    setenv("GC_INITIAL_HEAP_SIZE", "20M", 1);
    setenv("GC_MAXIMUM_HEAP_SIZE", "32m", 1);
    setenv("GC_MARKERS", "3", 1);
    GC_init();
    GC_start_mark_threads();
    assert_int_equal(GC_get_parallel(), 2);
    assert_in_range(GC_get_heap_size(), 20 * MIB, 21 * MIB);
    assert_in_range(resident_bytes(), 0, 10 * MIB);
    GC_set_warn_proc(GC_ignore_warn_proc);
    assert_null(GC_malloc_atomic(33 * MIB));
    assert_true(GC_expand_hp(8 * MIB) && !GC_expand_hp(8 * MIB));
}

TEST(a_bad_number_in_the_environment_is_named) {
    only_on_tenure();
    setenv("GC_MAXIMUM_HEAP_SIZE", "lots", 1);
    begin_capture();
    GC_init();
    assert_contains(end_capture(), "GC_MAXIMUM_HEAP_SIZE is \"lots\"");
}

TEST(tenures_own_options_apply) {
    only_on_tenure();
    setenv("TENURE_OPTIONS", "log max_heap=16m", 1);
    begin_capture();
    collect();
    assert_null(GC_malloc_atomic(16 * MIB));
    assert_contains(end_capture(), "full (request, mark and sweep");
}

TEST(large_buffers_print_no_warnings) {
    only_on_tenure();
    begin_capture();
    for (size_t i = 0; i < 100; i += 7) assert_non_null(GC_malloc_atomic(i * MIB));
    assert_string_equal(end_capture(), "");
}

TEST(statistics_follow_allocation) {
    GC_init();
    size_t before = GC_get_total_bytes();
    Node *list = new_list(100000);
    collect();
    assert_in_range(GC_get_total_bytes() - before, 3100000, 3400000);
    assert_in_range(GC_get_heap_size() - GC_get_free_bytes(), 3100000, 4 * MIB);
    assert_in_range(GC_get_bytes_since_gc(), 0, 4 * KIB);
    check_list(list, 100000);
}

static NOINLINE void leak(void) {
    for (size_t i = 0; i < MANY; i++) GC_debug_malloc(77, "leaky.c", 12);
    GC_debug_free(GC_debug_malloc(78, "tidy.c", 13));
}

TEST(a_leak_is_reported_with_its_place) {
    GC_set_find_leak(1);
    begin_capture();
    leak();
    collect();
    const char *text = end_capture();
    assert_contains(text, "leaky.c:12, sz= 77");
    assert_null(strstr(text, "tidy.c"));
}

TEST(an_overwrite_is_reported_with_its_place) {
    char *volatile object = GC_debug_malloc(40, "smashed.c", 34);
    begin_capture();
    object[40] = 1;
    collect();
    assert_contains(end_capture(), "smashed.c:34, sz= 40");
    GC_reachable_here(object);
}

static void allocate_in_callback(void) { GC_malloc(MIB); }

static void collect_with_allocating_callback(void) {
    GC_set_start_callback(allocate_in_callback);
    collect();
}

TEST(allocating_in_a_callback_is_named_rather_than_hanging) {
    only_on_tenure();
    assert_aborts(collect_with_allocating_callback, "needs the allocation lock");
}
