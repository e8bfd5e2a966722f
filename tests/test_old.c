/* The old generation: marking, sweeping and compaction. */
#include "support.h"

#include "cycle/heap.h"

/* Leaves one node in `stride` of a list of old ones, so that every block is sparse. */
static long fragment(long count, long stride) {
    build_list(&roots[0], count * stride);
    tn_collect(self);
    long kept = count;
    for (Node *node = roots[0]; node; node = node->left) {
        Node *next = node->left;
        for (long i = 1; i < stride; i++) next = next->left;
        tn_store(self, &node->left, next);
        node->value = --kept;
    }
    return count;
}

TEST(cycles_are_collected) {
    OPEN_HEAP(PRECISE, 0);
    build_list(&roots[0], 1000);
    Node *last = roots[0];
    while (last->left) last = last->left;
    tn_store(self, &last->left, (Node *)roots[0]);
    tn_collect(self);
    assert_int_equal(stats().live_bytes, 1000 * sizeof(Node));
    roots[0] = NULL;
    tn_collect(self);
    assert_int_equal(stats().live_bytes, 0);
}

TEST(one_full_collection_frees_a_dead_chain_through_both_generations) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    roots[0] = new_node(0);
    roots[1] = new_node(1);
    tn_collect(self);
    Node *young = new_node(2);
    tn_init(&young->left, roots[1]);
    tn_store(self, &((Node *)roots[0])->left, young);
    roots[0] = roots[1] = NULL;
    tn_collect(self);
    assert_int_equal(stats().live_bytes, 0);
}

TEST(sweeping_is_left_to_allocation) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 256 * MIB, .gc_threads = TN_NONE);
    build_list(&roots[0], 16 * MIB / sizeof(Node));
    tn_collect(self);
    roots[0] = NULL;
    tn_collect(self);
    assert_true(stats().used_bytes > 15 * MIB);
    churn(MIB);
    assert_true(stats().used_bytes < 2 * MIB);
}

TEST(a_dead_object_that_waits_for_the_sweep_cannot_be_revived) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    build_list(&roots[0], 100);
    tn_collect(self);
    void *stale = roots[0];
    roots[0] = NULL;
    tn_collect(self);
    tn_add_roots(heap, "stale", &stale, 1, tn_ambiguous_type(heap));
    assert_null(space_find_object(&heap->space, stale).block);
    tn_collect(self);
    assert_int_equal(stats().live_bytes, 0);
}

TEST(promoted_objects_fill_the_holes) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 256 * MIB, .gear = TN_GEAR_COPY, .tenuring_age = 1);
    fragment(50000, 2);
    tn_collect(self);
    build_list(&roots[1], 100);
    tn_collect_young(self);
    size_t before = stats().used_bytes;
    build_list(&roots[2], 45000);
    tn_collect_young(self);
    assert_int_equal(stats().used_bytes, before);
}

TEST(a_fragmented_heap_is_compacted_unasked) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 32 * MIB);
    long count = fragment(100000, 8);
    roots[1] = tn_new_array(self, refs_type, 14000);
    for (size_t i = 0; i < 200000; i++) {
        tn_store(self, &((void **)roots[1])[i % 14000], tn_new_array(self, bytes_type, 500));
    }
    check_list(roots[0], count);
    assert_true(stats().compacted_bytes > (size_t)count * sizeof(Node) / 2);
    assert_int_equal(stats().exhaustions, 0);
}

TEST(a_full_compaction_leaves_the_free_space_in_one_run) {
    OPEN_HEAP(PRECISE | STEADY, .gc_threads = TN_NONE);
    long count = fragment(30000, 10);
    tn_compact(self);
    check_list(roots[0], count);

    size_t blocks = divide_up((size_t)count, BLOCK_SIZE / sizeof(Node));
    const pool *memory = &heap->space.pool;
    assert_int_equal(bits_find(memory->taken, 0, SIZE_MAX, false), blocks);
    assert_int_equal(bits_count(memory->taken, 0, memory->zones[ZONE_SMALL].high), blocks);
    assert_int_equal(stats().committed_bytes, stats().used_bytes);
}

/* The hashes of the first blocks to move take some of the room that was planned for the last. */
TEST(compaction_at_the_limit_finishes_though_side_tables_grow) {
    enum { NODES = 50000 };
    OPEN_HEAP(PRECISE | STEADY, .gc_threads = TN_NONE, .gear = TN_GEAR_IN_PLACE);
    build_list(&roots[1], NODES);
    build_list(&roots[0], NODES);
    uint32_t sum = 0;
    for (Node *node = roots[0]; node; node = node->left) sum += tn_hash(self, node);
    roots[1] = NULL;
    tn_collect(self);
    tn_collect(self);
    side_trim(&heap->space.notes.side);
    assert_true(tn_set_max_heap(self, stats().used_bytes + 8 * BLOCK_COST));
    tn_compact(self);
    assert_true(stats().compacted_bytes > 0);
    check_list(roots[0], NODES);
    for (Node *node = roots[0]; node; node = node->left) sum -= tn_hash(self, node);
    assert_int_equal(sum, 0);
    assert_in_range(stats().committed_bytes, 0, stats().max_heap);
}

TEST(compaction_works_around_a_pinned_object) {
    OPEN_HEAP(PRECISE | STEADY, .gc_threads = TN_NONE);
    long count = fragment(30000, 10);
    void *pinned = roots[0];
    tn_add_roots(heap, "pin", &pinned, 1, tn_ambiguous_type(heap));
    tn_compact(self);
    assert_ptr_equal(roots[0], pinned);
    check_list(roots[0], count);
    assert_in_range(stats().used_bytes, 0, (size_t)count * sizeof(Node) + 400 * KIB);
}

TEST(memory_goes_back_after_a_spike) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .gc_threads = TN_NONE);
    size_t before = resident_bytes();
    build_list(&roots[0], 128 * MIB / sizeof(Node));
    roots[1] = tn_new_array(self, bytes_type, 64 * MIB);
    memset(roots[1], 1, 64 * MIB);
    roots[0] = roots[1] = NULL;
    tn_collect(self);
    churn(256 * MIB);
    assert_in_range(stats().committed_bytes, 0, 24 * MIB);
#ifndef __SANITIZE_THREAD__ /* whose shadow memory stays */
    assert_in_range(resident_bytes(), 0, before + 32 * MIB);
#endif
    (void)before;
}

static void *trace_deep_and_wide(void *unused) {
    self = tn_attach_precise(heap);
    enum { COUNT = 300000 };
    /* A comb: each node leaves a sibling on the worklist, which therefore overflows. */
    for (long i = 0; i < COUNT; i++) {
        roots[2] = new_node(i);
        Node *node = new_node(i);
        tn_init(&node->left, roots[2]);
        tn_init(&node->right, roots[0]);
        roots[0] = node;
    }
    roots[1] = tn_new_array(self, refs_type, COUNT);
    for (long i = 0; i < COUNT; i++) tn_store(self, &((Node **)roots[1])[i], new_node(i));
    shake();
    tn_collect(self);
    assert_int_equal(stats().live_bytes, COUNT * (3 * sizeof(Node) + sizeof(void *)));

    long expected = COUNT;
    for (const Node *node = roots[0]; node; node = node->right) {
        expected--;
        assert_true(node->left->value == expected &&
                    ((Node **)roots[1])[expected]->value == expected);
    }
    assert_int_equal(expected, 0);
    tn_detach(self);
    return unused;
}

TEST(deep_and_wide_graphs_survive_on_a_small_stack) {
    for (tn_gear gear = TN_GEAR_COPY; gear <= TN_GEAR_UNTRACED; gear++) {
        OPEN_HEAP(PRECISE | STEADY, .gear = gear, .eden_size = 64 * MIB, .max_heap = 256 * MIB);
        pthread_attr_t small;
        pthread_attr_init(&small);
        pthread_attr_setstacksize(&small, 64 * KIB);
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, &small, trace_deep_and_wide, NULL), 0);
        pthread_attr_destroy(&small);
        join_thread(thread);
    }
}

TEST(advisory_requests_collect_only_when_it_is_due) {
    OPEN_HEAP(PRECISE | STEADY, .advisory_requests = true, .eden_size = MIB);
    shake();
    assert_int_equal(stats().young_collections + stats().full_collections, 0);
    churn(600 * KIB);
    tn_collect_young(self);
    assert_int_equal(stats().young_collections, 1);
}
