/* The heap's limit: reaching it, recovering from it and changing it. */
#include "support.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns the number of nodes that fitted. */
static long fill_heap(void **root) {
    long count = 0;
    for (Node *node; (node = tn_new(self, node_type)); *root = node) {
        node->value = count++;
        tn_init(&node->left, *root);
    }
    return count;
}

TEST(a_full_heap_returns_null_and_stays_usable) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 8 * MIB);
    for (unsigned round = 1; round <= 3; round++) {
        long count = fill_heap(&roots[0]);
        check_list(roots[0], count);
        assert_in_range((size_t)count * sizeof(Node), 7 * MIB, 8 * MIB);
        assert_in_range(stats().committed_bytes, 7 * MIB, 8 * MIB);
        assert_int_equal(stats().exhaustions, round);
        assert_true(stats().compactions >= round);
        roots[0] = NULL;
    }
}

#ifndef __SANITIZE_THREAD__ /* whose shadow memory is resident too */
TEST(the_limit_covers_side_tables_and_memory_that_changes_hands) {
    size_t before = resident_bytes();
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .max_heap = 200 * MIB);
    fill_heap(&roots[0]);
    assert_in_range(resident_bytes() - before, 190 * MIB, 205 * MIB);
    roots[0] = NULL;
    roots[1] = memset(tn_new_array(self, bytes_type, 180 * MIB), 1, 180 * MIB);
    assert_in_range(resident_bytes() - before, 180 * MIB, 205 * MIB);
}
#endif

static int handler_calls;

static bool drop_the_cache(tn_thread *thread, size_t bytes, void *cache) {
    assert_ptr_equal(thread, self);
    assert_int_equal(bytes, sizeof(Node));
    assert_null(tn_new_array(thread, bytes_type, 3 * MIB)); /* fails, and does not come back here */
    handler_calls++;
    bool dropped = *(void **)cache != NULL;
    *(void **)cache = NULL;
    return dropped;
}

TEST(the_handler_may_free_memory_and_ask_for_another_try) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 4 * MIB);
    handler_calls = 0;
    tn_on_exhaustion(heap, drop_the_cache, &roots[1]);
    build_list(&roots[1], 2 * MIB / sizeof(Node));
    assert_true((size_t)fill_heap(&roots[0]) * sizeof(Node) > 3 * MIB);
    assert_int_equal(handler_calls, 2);
}

static bool double_the_limit(tn_thread *thread, size_t bytes, void *unused) {
    (void)bytes, (void)unused;
    return tn_set_max_heap(thread, 2 * stats().max_heap);
}

TEST(the_handler_may_raise_the_limit) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 2 * MIB);
    tn_on_exhaustion(heap, double_the_limit, NULL);
    build_list(&roots[0], 10 * MIB / sizeof(Node));
    assert_int_equal(stats().max_heap, 16 * MIB);
    assert_non_null(tn_new_array(self, bytes_type, 40 * MIB));
}

TEST(the_limit_can_be_lowered_as_far_as_the_live_data) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 64 * MIB);
    long count = 3 * MIB / sizeof(Node);
    build_list(&roots[0], count);
    build_list(&roots[1], 6 * count);
    roots[1] = NULL;
    assert_false(tn_set_max_heap(self, 2 * MIB));
    assert_int_equal(stats().max_heap, 64 * MIB);
    assert_true(tn_set_max_heap(self, 5 * MIB));
    churn(20 * MIB);
    assert_in_range(stats().committed_bytes, 3 * MIB, 5 * MIB);
    check_list(roots[0], count);

    begin_capture();
    assert_false(tn_set_max_heap(self, SIZE_MAX));
    assert_contains(end_capture(), "outside this heap's range");
}

TEST(a_heap_that_only_thrashes_fails_after_five_full_collections) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 16 * MIB);
    fill_heap(&roots[0]);
    for (size_t i = 0; i < 160 * KIB / sizeof(Node); i++) roots[0] = ((Node *)roots[0])->left;

    /* Each list lives just long enough to be promoted, so only full collections free it. */
    uint64_t before = stats().full_collections;
    bool failed = false;
    for (long i = 0; i < 1000000 && !failed; i++) {
        if (i % 3000 == 0) roots[1] = NULL;
        Node *node = tn_new(self, node_type);
        failed = !node;
        if (node) tn_init(&node->left, roots[1]);
        roots[1] = node;
    }
    assert_true(failed);
    assert_int_equal(stats().full_collections - before, 5);
    roots[0] = NULL;
    build_list(&roots[1], 100000);
}

TEST(absurd_sizes_fail_at_once) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 16 * MIB);
    assert_null(tn_new_array(self, bytes_type, SIZE_MAX));
    assert_null(tn_new_array(self, bytes_type, SIZE_MAX - 4096));
    assert_null(tn_new_array(self, refs_type, SIZE_MAX / 8 + 2));
    assert_null(tn_new_array(self, bytes_type, 17 * MIB));
    assert_null(tn_resize(self, tn_new_array(self, refs_type, 1), 1, SIZE_MAX));
    assert_int_equal(stats().young_collections + stats().full_collections, 0);
}

TEST(a_large_request_succeeds_among_fragments) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 64 * MIB);
    void **large = roots[1] = tn_new_array(self, refs_type, 64 * KIB);
    for (size_t i = 0; i < 28; i++) {
        tn_store(self, &large[i], tn_new_array(self, bytes_type, MIB));
        build_list(&roots[0], MIB / sizeof(Node));
    }
    for (size_t i = 0; i < 28; i += 2) tn_store(self, &large[i], NULL);
    for (Node *node = roots[0]; node; node = node->left) {
        for (int i = 0; i < 63 && node->left; i++) tn_store(self, &node->left, node->left->left);
    }
    assert_non_null(tn_new_array(self, bytes_type, 40 * MIB));
    assert_in_range(stats().young_collections + stats().full_collections, 1,
                    2 * stats().allocated_bytes / MIB);
}

TEST(objects_just_over_a_block_are_charged_by_the_page) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 32 * MIB);
    for (int i = 0; i < 400; i++) tn_new_array(self, bytes_type, 64 * KIB);
    size_t count = 0;
    for (void **array; (array = tn_new_array(self, refs_type, 33 * KIB / 8)); count++) {
        tn_init(&array[0], roots[0]);
        roots[0] = array;
    }
    assert_in_range(count * 33 * KIB, 25 * MIB, 32 * MIB);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST(a_small_program_stays_small) {
    size_t before = resident_bytes();
    OPEN_HEAP(SCANNED | STEADY | UNVERIFIED, 0);
    for (int i = 0; i < 300; i++) {
        roots[i % 4] = NULL;
        build_list(&roots[i % 4], 256 * KIB / sizeof(Node));
        churn(MIB);
    }
    assert_in_range(resident_bytes() - before, 0, 11 * MIB);
    assert_int_equal(stats().helper_threads, 0);
}

TEST(a_heap_fits_under_an_address_space_limit) {
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_AS, &(struct rlimit){256 * MIB, 256 * MIB});
        OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, 0);
        void *volatile other = malloc(64 * MIB);
        assert_non_null(other);
        for (int round = 0; round < 2; round++, roots[0] = NULL)
            assert_in_range((size_t)fill_heap(&roots[0]) * sizeof(Node), 20 * MIB, 48 * MIB);
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

TEST(under_an_address_space_limit_each_heap_leaves_room_for_the_next) {
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_AS, &(struct rlimit){8192 * MIB, 8192 * MIB});
        for (int i = 0; i < 4; i++) assert_non_null(tn_attach(tn_heap_create(NULL)));
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}
#endif

TEST(scoped_handles_count_towards_the_limit_and_give_their_memory_back) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 4 * MIB);
    tn_scope scope = tn_scope_open(self);
    size_t count = 0;
    while (tn_handle_new(self, NULL)) count++;
    assert_in_range(count * sizeof(tn_handle), 2 * MIB, 3 * MIB);
    tn_scope_close(self, scope);
    build_list(&roots[0], 3 * MIB / sizeof(Node));
}

TEST(resizing_needs_no_more_room_than_it_must) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 64 * MIB);
    roots[0] = tn_new_array(self, bytes_type, 30 * MIB);
    assert_non_null(roots[0] = tn_resize(self, roots[0], 30 * MIB, 30 * MIB + 1));
    roots[0] = NULL;
    roots[0] = tn_new_array(self, bytes_type, 40 * MIB);
    assert_non_null(tn_resize(self, roots[0], 40 * MIB, 28 * MIB));
}

TEST(scattered_pins_do_not_fill_the_heap) {
    enum { PINS = 1900 };
    static Node *pins[PINS];
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 64 * MIB, .eden_size = 64 * MIB);
    memset(pins, 0, sizeof pins);
    tn_add_roots(heap, "pins", pins, PINS, tn_ambiguous_type(heap));
    for (long i = 0; i < PINS; i++) {
        pins[i] = new_node(i);
        churn(32 * KIB);
    }
    assert_non_null(roots[0] = tn_new_array(self, bytes_type, 40 * MIB));
    churn(30 * MIB);
    for (long i = 0; i < PINS; i++) assert_int_equal(pins[i]->value, i);
    assert_in_range(stats().committed_bytes, 0, 64 * MIB);

    memset(pins, 0, sizeof pins);
    roots[0] = NULL;
    build_list(&roots[1], 56 * MIB / sizeof(Node));
}

TEST(the_defaults_follow_the_container) {
    static const struct {
        const char *files;
        size_t limit;
        bool one_cpu;
    } cases[] = {
        {"put proc/self/cgroup 0::/a/b; put sys/fs/cgroup/a/b/memory.max 67108864", 48 * MIB,
         false},
        {"put proc/self/cgroup 0::/a/b; put sys/fs/cgroup/a/b/memory.max max; put "
         "sys/fs/cgroup/a/memory.max 33554432;"
         "put sys/fs/cgroup/a/b/cpu.max 'max 100000'; put sys/fs/cgroup/a/cpu.max '50000 100000'",
         24 * MIB, true},
        {"put proc/self/cgroup 0::/a; put sys/fs/cgroup/a/memory.max max;"
         "put sys/fs/cgroup/a/memory.high 16777216",
         12 * MIB, false},
        {"put proc/self/cgroup '4:memory:/unseen\\n3:cpuset:/\\n2:cpu,cpuacct:/c\\n0::/';"
         "put sys/fs/cgroup/memory/memory.limit_in_bytes 134217728;"
         "put sys/fs/cgroup/cpu/c/cpu.cfs_quota_us 100000; put "
         "sys/fs/cgroup/cpu/c/cpu.cfs_period_us 100000",
         96 * MIB, true},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        mock_system(cases[i].files);
        OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, 0);
        mock_system(NULL);
        assert_int_equal(stats().max_heap, cases[i].limit);
        assert_in_range((size_t)fill_heap(&roots[0]) * sizeof(Node), cases[i].limit / 8 * 7,
                        cases[i].limit);
        if (cases[i].one_cpu) assert_int_equal(stats().helper_threads, 0);
    }
}
