/* Memory: its limits, and giving it back. */
#include "client.h"

#include <sys/resource.h>

static void **kept;

static void release_every_second(size_t size) {
    enum { COUNT = 20000 };
    only_on_tenure();
    with_defaults();
    kept = GC_malloc(COUNT * sizeof *kept);
    size_t mappings = count_lines("/proc/self/maps");
    for (size_t i = 0; i < COUNT; i++) kept[i] = memset(GC_malloc_atomic(size), 1, size);
    size_t before = resident_bytes();
    for (size_t i = 0; i < COUNT; i += 2) kept[i] = NULL;
    GC_gcollect_and_unmap();
    assert_in_range(resident_bytes(), 0, before / 3 * 2);
    assert_in_range(count_lines("/proc/self/maps"), 0, mappings + 100);
    for (size_t i = 1; i < COUNT; i += 2) assert_int_equal(((char *)kept[i])[size - 1], 1);
}

TEST(scattered_cells_go_back_to_the_system_with_no_new_mappings) {
    release_every_second(8 * KIB - 1);
}
TEST(scattered_runs_go_back_to_the_system_with_no_new_mappings) { release_every_second(8 * KIB); }

static NOINLINE size_t fill_heap(void) {
    size_t bytes = 0;
    for (void **link; (link = GC_malloc(1000)); kept = link, bytes += 1000) *link = kept;
    while (kept) {
        void **next = *kept;
        *kept = NULL;
        kept = next;
    }
    return bytes;
}

TEST(a_heap_fits_under_an_address_space_limit_and_recovers_from_exhaustion) {
    only_on_tenure();
    with_defaults();
    setrlimit(RLIMIT_AS, &(struct rlimit){256 * MIB, 256 * MIB});
    GC_set_warn_proc(GC_ignore_warn_proc);
    for (int round = 0; round < 2; round++) assert_in_range(fill_heap(), 20 * MIB, 256 * MIB);
    for (size_t i = 0; i < 20 * MIB / 32; i++) { /* each takes a cell of 48 bytes */
        void **added = GC_malloc(32);
        assert_non_null(added);
        *added = kept;
        kept = added;
    }
    void *volatile other = malloc(64 * MIB);
    assert_non_null(other);
    free(other);
}

TEST(a_leak_in_a_container_ends_in_a_reported_failure) {
    only_on_tenure();
    with_defaults();
    mock_system("put proc/self/cgroup 0::/a; put sys/fs/cgroup/a/memory.max 67108864; put "
                "sys/fs/cgroup/a/cpu.max '100000 100000'");
    GC_init();
    mock_system(NULL);
    begin_capture();
    assert_in_range(fill_heap(), 40 * MIB, 48 * MIB);
    assert_contains(end_capture(), "Out of Memory");
    assert_true(GC_get_parallel() == 0 && GC_get_gc_no() < 50);
}

static void *raise_the_limit(size_t bytes) {
    GC_set_max_heap_size(32 * MIB);
    GC_set_oom_fn((GC_oom_func)(void (*)(void))abort);
    return GC_malloc(bytes);
}

TEST(the_function_for_no_memory_may_raise_the_limit_and_allocate) {
    not_under_stress();
    GC_init();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_max_heap_size(8 * MIB);
    GC_set_oom_fn(raise_the_limit);
    check_list(new_list(500000), 500000);
    assert_ptr_not_equal(GC_get_oom_fn(), raise_the_limit);
}

static NOINLINE void spike(void) {
    enum { LISTS = 8192 };
    kept = GC_malloc(LISTS * sizeof *kept);
    for (size_t i = 0; i < LISTS; i++) kept[i] = new_list(1024);
    assert_true(resident_bytes() > 256 * MIB);
    memset(kept + 160, 0, (LISTS - 160) * sizeof *kept);
}

TEST(memory_goes_back_after_a_spike_when_asked) {
    only_on_tenure();
    with_defaults();
    spike();
    GC_gcollect_and_unmap();
    assert_in_range(resident_bytes(), 0, 24 * MIB);
}

TEST(memory_goes_back_after_a_spike_as_the_program_runs_on) {
    only_on_tenure();
    with_defaults();
    spike();
    for (GC_word before = GC_get_gc_no(); GC_get_gc_no() < before + 8;) churn(MIB);
    assert_in_range(resident_bytes(), 0, 48 * MIB);
}

TEST(a_small_program_stays_small) {
    with_defaults();
    Node *list = new_list(MIB / 32);
    churn(300 * MIB);
    assert_in_range(resident_bytes(), 0, 12 * MIB);
    check_list(list, MIB / 32);
}

static void *trace_deep_and_wide(void *unused) {
    enum { COUNT = 2000000, ROOTS = 1000000 };
    Node *list = new_list(COUNT), **outside = calloc(ROOTS, sizeof *outside);
    GC_add_roots(outside, outside + ROOTS);
    kept = GC_malloc(COUNT * sizeof *kept);
    for (size_t i = 0; i < COUNT; i++) kept[i] = new_list(2);
    for (size_t i = 0; i < ROOTS; i++) outside[i] = new_list(2);
    collect();
    churn(64 * MIB);
    check_list(list, COUNT);
    for (size_t i = 0; i < COUNT; i++) check_list(kept[i], 2);
    for (size_t i = 0; i < ROOTS; i++) check_list(outside[i], 2);
    return unused;
}

TEST(a_deep_and_wide_heap_is_traced_on_a_small_stack) {
    only_on_tenure();
    not_under_stress();
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 * KIB);
    pthread_t thread;
    assert_int_equal(GC_pthread_create(&thread, &small, trace_deep_and_wide, NULL), 0);
    join(thread);
}

TEST(a_heap_fits_under_a_limit_on_data) {
    only_on_tenure();
    with_defaults();
    setrlimit(RLIMIT_DATA, &(struct rlimit){512 * MIB, 512 * MIB});
    check_list(new_list(500000), 500000);
}

TEST(sparse_survivors_of_each_size_do_not_hold_whole_blocks) {
    only_on_tenure();
    with_defaults();
    for (size_t size = 31; size < 512; size += 32) {
        void **all = NULL;
        for (size_t i = 0; i < 16 * MIB / size; i++) {
            void **object = GC_malloc(size), ***list = i % (30000 / size) ? &all : &kept;
            *object = *list;
            *list = object;
        }
        while (all) {
            void **next = *all;
            *all = NULL;
            all = next;
        }
    }
    assert_in_range(resident_bytes(), 0, 110 * MIB);
}
