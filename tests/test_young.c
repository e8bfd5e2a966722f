/* The young generation: copying, ageing, the gears and the remembered set. */
#include "support.h"

TEST(a_scavenge_copies_the_living_and_frees_the_rest) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    build_list(&roots[0], 100);
    churn(MIB);
    void *before = roots[0];
    tn_collect_young(self);
    assert_ptr_not_equal(roots[0], before);
    check_list(roots[0], 100);
    assert_int_equal(stats().object_bytes, 100 * sizeof(Node));
    assert_int_equal(stats().copied_bytes, 100 * sizeof(Node));
}

TEST(an_object_is_promoted_at_the_tenuring_age) {
    for (unsigned age = 1; age <= 4; age++) {
        OPEN_HEAP(PRECISE | STEADY, .tenuring_age = age);
        roots[0] = new_node(7);
        for (unsigned i = 0; i < age; i++) {
            assert_false(tn_is_old(self, roots[0]));
            tn_collect_young(self);
        }
        assert_true(tn_is_old(self, roots[0]));
        assert_int_equal(stats().promoted_bytes, sizeof(Node));
    }
}

TEST(survivors_are_promoted_once_the_to_space_is_a_quarter_full) {
    OPEN_HEAP(PRECISE | STEADY, .eden_size = 8 * MIB, .tenuring_age = 4, .gear = TN_GEAR_COPY);
    assert_int_equal(stats().survivor_size, MIB);
    build_list(&roots[0], MIB / sizeof(Node));
    tn_collect_young(self);
    size_t young = 0;
    for (const Node *node = roots[0]; node; node = node->left) young += !tn_is_old(self, node);
    assert_in_range(young * sizeof(Node), MIB / 4 - KIB, MIB / 4);
}

TEST(an_old_object_keeps_a_young_one_until_both_are_old) {
    OPEN_HEAP(PRECISE | STEADY, .tenuring_age = 3);
    roots[0] = new_node(0);
    tn_collect(self);
    Node *old = roots[0];
    tn_store(self, &old->right, new_node(1));
    for (int i = 0; i < 4; i++) {
        tn_collect_young(self);
        churn(64 * KIB);
        assert_int_equal(old->right->value, 1);
    }
    assert_true(tn_is_old(self, old->right));
}

TEST(a_promoted_object_keeps_what_is_still_young) {
    for (tn_gear gear = TN_GEAR_COPY; gear <= TN_GEAR_IN_PLACE; gear++) {
        OPEN_HEAP(PRECISE | STEADY, .gear = gear);
        roots[0] = new_node(0);
        tn_collect_young(self);
        tn_store(self, &((Node *)roots[0])->right, new_node(1));
        tn_collect_young(self);
        Node *old = roots[0];
        assert_true(tn_is_old(self, old) && !tn_is_old(self, old->right));
        shake();
        assert_int_equal(((Node *)roots[0])->right->value, 1);
    }
}

TEST(a_hot_slot_takes_no_more_memory_than_a_cold_one) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    roots[0] = new_node(0);
    tn_collect(self);
    Node *old = roots[0], *young = new_node(1);
    size_t before = resident_bytes();
    for (int i = 0; i < 5000000; i++) tn_store(self, &old->left, young);
    assert_in_range(resident_bytes(), 0, before + MIB);
    tn_collect_young(self);
    assert_int_equal(old->left->value, 1);
}

TEST(marking_in_place_moves_nothing_and_frees_the_dead) {
    OPEN_HEAP(PRECISE | STEADY, .gear = TN_GEAR_IN_PLACE, .tenuring_age = 1);
    build_list(&roots[0], 100);
    churn(MIB);
    void *before = roots[0];
    tn_collect_young(self);
    assert_ptr_equal(roots[0], before);
    assert_true(tn_is_old(self, before));
    assert_int_equal(stats().object_bytes, 100 * sizeof(Node));
    assert_int_equal(stats().in_place_scavenges, 1);
}

TEST(the_untraced_gear_hands_over_garbage_for_a_full_collection_to_find) {
    OPEN_HEAP(PRECISE | STEADY, .gear = TN_GEAR_UNTRACED);
    build_list(&roots[0], 100);
    churn(1000 * sizeof(Node));
    tn_collect_young(self);
    assert_int_equal(stats().promoted_bytes, 1100 * sizeof(Node));
    tn_collect(self);
    assert_int_equal(stats().live_bytes, 100 * sizeof(Node));
}

TEST(the_gear_follows_survival) {
    /* A sample that overruns the goal, as on a busy machine, is not counted. */
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .eden_size = MIB, .pause_goal = TN_MILLISECONDS(1000));
    build_list(&roots[0], 40 * MIB / sizeof(Node));
    tn_stats growing = stats();
    assert_true(growing.in_place_scavenges > 0);
    assert_true(growing.untraced_scavenges >
                3 * (growing.in_place_scavenges + growing.copying_scavenges));

    churn(200 * MIB);
    assert_in_range(stats().untraced_scavenges - growing.untraced_scavenges, 0, 32);
    assert_in_range(stats().copying_scavenges, 160, 210);
}

TEST(a_type_that_always_survives_is_born_old) {
    OPEN_HEAP(PRECISE | STEADY, .eden_size = MIB);
    size_t born_old = 0, count = 20000;
    for (size_t i = 0; i < count; i++) {
        roots[1] = tn_new_array(self, bytes_type, 8);
        tn_new_array(self, bytes_type, 1000);
        Node *node = new_node((long)i);
        born_old += tn_is_old(self, node);
        tn_init(&node->left, roots[0]);
        tn_init(&node->right, roots[1]); /* with no barrier, though the node is old */
        roots[0] = node;
    }
    assert_in_range(born_old, count / 2, count - 1);
    assert_int_equal(stats().untraced_scavenges, 0);
    check_list(roots[0], (long)count);
}

TEST(survivors_stay_in_place_when_there_is_no_room_to_copy_them) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 4 * MIB, .eden_size = 4 * MIB, .gear = TN_GEAR_COPY);
    long count = 3 * MIB / sizeof(Node);
    build_list(&roots[0], count);
    tn_collect_young(self);
    assert_in_range(stats().copied_bytes, 1, MIB);
    assert_in_range(stats().committed_bytes, 3 * MIB, 4 * MIB);
    shake();
    check_list(roots[0], count);
}

TEST(a_large_object_is_born_old_and_may_be_filled_without_barriers) {
    OPEN_HEAP(PRECISE, 0);
    roots[1] = new_node(5);
    Node **array = roots[0] = tn_new_array(self, refs_type, 100000);
    assert_true(tn_is_old(self, array));
    tn_init(&array[99999], roots[1]);
    roots[1] = NULL;
    shake();
    assert_ptr_equal(roots[0], array);
    assert_int_equal(array[99999]->value, 5);
}

TEST(short_lived_buffers_of_middling_size_need_no_full_collection) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 16 * MIB);
    for (int i = 0; i < 2000; i++) roots[0] = tn_new_array(self, bytes_type, 100 * KIB);
    assert_int_equal(stats().full_collections, 0);
}

TEST(eden_is_kept_small_by_a_short_pause_goal) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .pause_goal = TN_MICROSECONDS(50),
              .gear = TN_GEAR_COPY);
    build_list(&roots[0], 8 * MIB / sizeof(Node));
    assert_in_range(stats().eden_size, 1, 256 * KIB);
}

TEST(a_scavenge_that_runs_out_of_time_gives_up_and_loses_nothing) {
    for (unsigned helpers = 0; helpers <= 1; helpers++) {
        OPEN_HEAP(PRECISE | STEADY, .pause_goal = TN_MICROSECONDS(100), .eden_size = 8 * MIB,
                  .gc_threads = helpers ? 2 : TN_NONE, .eager = helpers);
        tn_collect_young(self);
        long count = 0;
        for (; stats().promoted_bytes == 0; count++) {
            /* Links both ways, so that what is not reached refers to what has moved. */
            Node *node = new_node(count);
            tn_init(&node->left, roots[0]);
            if (roots[0]) tn_store(self, &node->left->right, node);
            roots[0] = node;
        }
        assert_int_equal(stats().abandoned_scavenges, 1);
        assert_true(stats().copied_bytes < 4 * MIB);
        check_list(roots[0], count);
        for (const Node *node = roots[0]; node->left; node = node->left)
            assert_ptr_equal(node->left->right, node);
    }
}

TEST(a_remembered_set_too_large_for_the_goal_is_dropped_by_promoting_everything) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .pause_goal = TN_MICROSECONDS(100),
              .max_heap = 256 * MIB);
    Node **array = roots[0] = tn_new_array(self, refs_type, 1000000);
    tn_collect(self);
    uint64_t untraced = stats().untraced_scavenges;
    Node *young = new_node(1);
    tn_fill(self, array, &young, 1000000, tn_reference_type(heap));
    churn(64 * KIB);
    assert_int_equal(stats().untraced_scavenges, untraced + 1);
    assert_true(tn_is_old(self, array[999999]) && array[999999]->value == 1);
}
