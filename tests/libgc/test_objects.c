/* Allocation, kinds, and which words keep an object. */
#include "client.h"

#include <errno.h>

static void **kept;

static bool is_zero(const char *bytes, size_t count) {
    while (count && !bytes[count - 1]) count--;
    return !count;
}

TEST(objects_are_aligned_zeroed_and_a_byte_longer_than_asked) {
    assert_int_equal(GC_size(GC_malloc(0)), 16);
    assert_int_equal(GC_size(GC_malloc(15)), 16);
    assert_int_equal(GC_size(GC_malloc(16)), 32);
    for (int round = 0; round < 3; round++) {
        for (size_t size = 1; size < 300 * KIB; size += 1 + size / 16) {
            char *object = GC_malloc(size);
            assert_true((uintptr_t)object % 16 == 0 && GC_size(object) > size &&
                        is_zero(object, size));
            assert_ptr_equal(GC_base(object + size), object);
            memset(object, 0x55, size);
            if (round == 1) GC_free(object);
        }
        collect();
    }
}

TEST(any_address_can_be_asked_about) {
    GC_init();
    const void *outside[] = {NULL, &kept, "constant", (void *)UINTPTR_MAX,
                             __builtin_frame_address(0)};
    for (size_t i = 0; i < sizeof outside / sizeof *outside; i++)
        assert_false(GC_is_heap_ptr(outside[i]) || GC_base((void *)(uintptr_t)outside[i]));
    assert_true(GC_is_heap_ptr(GC_malloc_atomic(1)));
    assert_ptr_equal(GC_is_visible(&kept), &kept);
}

static NOINLINE void keep_at_offset(size_t offset) {
    kept = GC_malloc(MANY * sizeof *kept);
    for (size_t i = 0; i < MANY; i++) kept[i] = (char *)watched(GC_malloc(64)) + offset;
}

TEST(a_pointer_just_past_the_end_keeps_an_object) {
    keep_at_offset(64);
    assert_int_equal(deaths(), 0);
}

TEST(without_interior_pointers_only_registered_offsets_count_in_the_heap) {
    GC_set_all_interior_pointers(0);
    GC_init();
    GC_register_displacement(1);
    assert_int_equal(GC_size(GC_malloc(16)), 16);
    keep_at_offset(1);
    assert_int_equal(deaths(), 0);
    for (size_t i = 0; i < MANY; i++) kept[i] = (char *)kept[i] + 8;

    void *volatile on_the_stack[MANY];
    for (size_t i = 0; i < MANY; i++) on_the_stack[i] = kept[i];
    assert_int_equal(deaths(), 0);
    for (size_t i = 0; i < MANY; i++) on_the_stack[i] = NULL;
    assert_true(deaths() >= NEARLY_ALL && !on_the_stack[0]);
}

static NOINLINE void fill(void **slots, size_t step) {
    for (size_t i = 0; i < MANY; i++) slots[i * step] = watched(GC_malloc(16));
}

TEST(an_atomic_object_is_not_scanned_even_after_it_is_resized) {
    kept = GC_realloc(GC_malloc_atomic(8), MANY * sizeof *kept);
    fill(kept, 1);
    assert_true(deaths() >= NEARLY_ALL);
}

TEST(resizing_keeps_the_contents_and_zeroes_the_rest) {
    char *text = GC_strdup("abc"), *object = GC_realloc(NULL, 100);
    memset(object, 'x', 100);
    object = GC_realloc(GC_realloc(object, 90), 50000);
    assert_true(object[89] == 'x' && is_zero(object + 90, 50000 - 90));
    assert_null(GC_realloc(object, 0));
    assert_string_equal(GC_strndup(text, 2), "ab");
    GC_free(NULL);
}

TEST(an_uncollectable_object_is_a_root_until_it_is_freed) {
    void ***hidden = malloc(sizeof *hidden);
    fill(*hidden = GC_malloc_uncollectable(MANY * sizeof *kept), 1);
    assert_int_equal(deaths(), 0);
    GC_free(*hidden);
    free(hidden);
    assert_true(deaths() >= NEARLY_ALL);
}

TEST(freed_memory_is_used_again_without_a_collection) {
    not_under_stress();
    GC_disable();
    for (size_t i = 0; i < 200000; i++) GC_free(GC_malloc(i % 100 ? i % 2000 : 100 * KIB));
    assert_in_range(GC_get_heap_size(), 1, 8 * MIB);
}

TEST(alignment_is_honoured) {
    GC_init();
    for (size_t alignment = 8; alignment <= 4096; alignment *= 2) {
        for (size_t size = 1; size < 20000; size *= 3) {
            void *object = NULL;
            assert_int_equal(GC_posix_memalign(&object, alignment, size), 0);
            assert_int_equal((uintptr_t)object % alignment, 0);
            assert_ptr_equal(GC_base((char *)object + size - 1), GC_base(object));
        }
    }
    assert_int_equal(GC_posix_memalign(&(void *){NULL}, 24, 1), EINVAL);
}

TEST(a_list_that_the_client_holds_stays_whole_across_collections) {
    GC_init();
    static void *list;
    GC_generic_malloc_many(32, GC_I_NORMAL, &list);
    collect();
    churn(MIB);
    size_t count = 0;
    for (void **each = list; each; each = *each, count++)
        assert_true(is_zero((char *)(each + 1), 24));
    assert_in_range(count, 1, 1024);
}

TEST(a_typed_object_is_scanned_exactly) {
    GC_init();
    GC_word bitmap[2 * MANY / 64 + 1];
    memset(bitmap, 0x55, sizeof bitmap);
    void **arrays[] = {
        GC_malloc_explicitly_typed(2 * MANY * sizeof *kept, GC_make_descriptor(bitmap, 2 * MANY)),
        GC_calloc_explicitly_typed(MANY, 2 * sizeof *kept, GC_make_descriptor(bitmap, 2))};
    for (size_t i = 0; i < 2; i++) fill(arrays[i], 2);
    assert_int_equal(deaths(), 0);
    for (size_t i = 0; i < 2; i++) fill(arrays[i] + 1, 2);
    assert_in_range(deaths(), 2 * NEARLY_ALL, 2 * MANY);
    GC_reachable_here(arrays[0]);
    GC_reachable_here(arrays[1]);
}

TEST(a_gcj_object_takes_its_descriptor_from_its_vtable) {
    static GC_word vtable[] = {0, GC_DS_BITMAP | UINT64_C(1) << 62};
    GC_init_gcj_malloc(0, NULL);
    kept = GC_malloc(MANY * sizeof *kept);
    for (size_t i = 0; i < MANY; i++) {
        void **object = kept[i] = GC_gcj_malloc(3 * sizeof *kept, vtable);
        object[1] = new_list(3);
        object[2] = watched(GC_malloc(16));
    }
    assert_true(deaths() >= NEARLY_ALL);
    churn(MIB);
    for (size_t i = 0; i < MANY; i++) check_list(((Node **)kept[i])[1], 3);
}

enum { OUTSIDE_WORDS = 50000 };

static struct GC_ms_entry *mark_outside(GC_word *object, struct GC_ms_entry *top,
                                        struct GC_ms_entry *limit, GC_word environment) {
    assert_int_equal(environment, 7);
    void **words = (void **)object[1];
    for (size_t i = 0; words && i < OUTSIDE_WORDS; i++)
        top = GC_MARK_AND_PUSH(words[i], top, limit, NULL);
    return top;
}

TEST(a_mark_procedure_may_push_any_number_of_words_from_outside_the_heap) {
    GC_init();
    unsigned procedure = GC_new_proc(mark_outside),
             kind = GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(procedure, 7), 0, 1);
    assert_true(procedure == 8 && kind == 4);
    kept = GC_generic_malloc(16, (int)kind);
    void **words = kept[1] = calloc(OUTSIDE_WORDS, sizeof *words);
    for (size_t i = 0; i < OUTSIDE_WORDS; i++)
        words[i] = i % 5 ? (void *)new_list(2) : (char *)kept + i * 4099;
    collect();
    churn(MIB);
    for (size_t i = 1; i < OUTSIDE_WORDS; i += 5) check_list(words[i], 2);
    assert_int_equal(GC_get_kind_and_size(kept, NULL), kind);
}

static size_t disclaimed;

static void check_child(void *object, void *data) {
    check_list(*(Node **)object, (long)data);
    disclaimed++;
}

TEST(a_finalized_object_has_its_closure_run_with_its_children_intact) {
    static const struct GC_finalizer_closure closure = {check_child, (void *)3};
    GC_init();
    GC_init_finalized_malloc();
    for (size_t i = 0; i < MANY; i++) {
        Node *child = new_list(3);
        *(Node **)GC_finalized_malloc(sizeof child, &closure) = child;
    }
    collect();
    collect();
    assert_in_range(disclaimed, NEARLY_ALL, MANY);
}

static size_t refused;

static void *count_refusal(size_t bytes) {
    (void)bytes;
    refused++;
    return NULL;
}

TEST(absurd_sizes_fail_at_once) {
    GC_init();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_oom_fn(count_refusal);
    void *small = GC_malloc(8);
    for (volatile size_t size = SIZE_MAX; size > SIZE_MAX - 5000; size -= 7) {
        refused = 0;
        assert_false(GC_malloc(size) || GC_malloc_atomic(size) || GC_malloc_uncollectable(size) ||
                     GC_realloc(small, size));
        assert_int_equal(refused, 4);
    }
    only_on_tenure();
    GC_word before = GC_get_gc_no();
    volatile size_t half = SIZE_MAX / 2;
    assert_false(GC_calloc_explicitly_typed(half, 16, 0) || GC_memalign(64, 2 * half) ||
                 GC_malloc_many(2 * half) || GC_malloc(half));
    assert_true(GC_get_gc_no() <= before + 1);
}

TEST(a_buffer_that_grows_by_small_steps_is_seldom_copied) {
    only_on_tenure();
    size_t moves = 0;
    for (size_t size = 4096, before = 0; size < 4 * MIB; size += 4096, before = hide(kept)) {
        kept = GC_realloc(kept, size);
        moves += hide(kept) != before;
    }
    assert_in_range(moves, 1, 80);
}
