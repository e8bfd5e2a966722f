/* The checks that users can turn on, the log and the statistics. */
#include "support.h"

#include "os/checkers.h"

static void store_without_barrier(void) {
    Node *old = old_node();
    old->right = new_node(1);
    tn_collect_young(self);
}

static void initialise_too_late(void) {
    OPEN_HEAP(PRECISE | STEADY, .stress = 1);
    for (;;) {
        roots[0] = new_node(0);
        Node *second = new_node(1);
        tn_init(&((Node *)roots[0])->left, second);
    }
}

TEST(verify_names_a_missed_barrier) {
    assert_aborts(initialise_too_late, "or by tn_init after a safepoint");
    assert_aborts(store_without_barrier, "missed barrier before a collection: Node.right");
}

typedef struct {
    long count;
    Node entries[];
} Table;

static void store_into_tail_without_barrier(void) {
    old_node();
    roots[1] = tn_new_array(self, TN_DEFINE_TAIL(heap, Table, entries, node_type), 5);
    tn_collect(self);
    Node *young = new_node(1);
    ((Table *)roots[1])->entries[3].left = young;
    tn_collect_young(self);
}

TEST(verify_names_the_element) {
    assert_aborts(store_into_tail_without_barrier, "Table.entries[3].left");
}

static void store_a_freed_object(void) {
    Node *old = old_node(), *unrooted = new_node(1);
    tn_collect_young(self);
    tn_store(self, &old->left, unrooted);
    tn_collect_young(self);
}

static void root_a_freed_object(void) {
    Node *unrooted = old_node();
    roots[0] = NULL;
    tn_collect(self);
    roots[0] = unrooted;
    tn_collect(self);
}

static void store_an_interior_pointer(void) {
    Node *old = old_node();
    tn_store(self, &old->left, (Node *)&old->right);
    tn_collect_young(self);
}

TEST(verify_names_a_dangling_reference) {
    assert_aborts(store_a_freed_object, "dangling reference before a collection: Node.left");
    assert_aborts(root_a_freed_object,
                  "dangling reference before a collection: the root \"roots\"");
    assert_aborts(store_an_interior_pointer, "is not the start of its Node");
}

static Node *volatile forgotten_global, *volatile pinned_global;

TEST(verify_names_a_global_that_is_no_root_once_and_only_when_its_object_goes) {
    OPEN_HEAP(PRECISE | STEADY, .gear = TN_GEAR_COPY);
    tn_pin(self, pinned_global = new_node(0));
    begin_capture();
    for (int i = 0; i < 2; i++) {
        forgotten_global = roots[0] = new_node(1);
        shake();
    }
    const char *said = end_capture();
    forgotten_global = pinned_global = NULL;
    assert_contains(said, "the global \"forgotten_global\"");
    assert_contains(said, "is not a root, and its Node has now been freed or moved");
    assert_string_equal(strchr(said, '\n'), "\n");
}

TEST(stress_collects_at_every_nth_allocation_or_poll) {
    OPEN_HEAP(PRECISE | STEADY, .stress = 10);
    for (int i = 0; i < 500; i++) {
        new_node(i);
        tn_poll(self);
    }
    assert_in_range(stats().young_collections + stats().full_collections, 100,
                    130); /* some close cycles */
    assert_true(stats().full_collections > 0 && stats().compactions > 0);
}

static void assert_poisoned(const Node *node) {
    checker_permit(node, sizeof *node);
    assert_int_equal(node->value, (long)UINT64_C(0xdbdbdbdbdbdbdbdb));
}

TEST(stress_poisons_what_is_freed_or_moved) {
    OPEN_HEAP(PRECISE | STEADY, .stress = 1000000);
    Node *dead = new_node(1), *moved = roots[0] = new_node(2);
    roots[1] = new_node(3);
    tn_collect_young(self);
    new_node(4);
    assert_poisoned(dead);
    assert_poisoned(moved);

    tn_collect(self);
    Node *old = roots[0];
    roots[0] = NULL;
    tn_collect(self);
    assert_poisoned(old);
}

TEST(the_log_has_one_line_for_each_collection) {
    OPEN_HEAP(PRECISE | STEADY, .log = true, .eden_size = MIB);
    begin_capture();
    churn(3 * MIB + 100 * KIB);
    tn_compact(self);
    const char *log = end_capture();
    size_t lines = 0;
    for (const char *at = log; *at; at++) lines += *at == '\n';
    assert_int_equal(lines, 4);
    assert_contains(log, "young (allocation, copy) 1.0 -> 0.0 MiB");
    assert_contains(log, "full (request, copy, compacted)");
}

TEST(statistics_add_up) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    assert_true(stats().program_share == 1);
    build_list(&roots[0], 1000);
    churn(2000 * sizeof(Node));
    tn_collect_young(self);
    tn_collect(self);
    tn_stats now = stats();
    assert_true(now.young_collections == 1 && now.full_collections == 1);
    assert_int_equal(now.allocated_bytes, 3000 * sizeof(Node));
    assert_int_equal(now.promoted_bytes, 1000 * sizeof(Node));
    assert_int_equal(now.live_bytes, 1000 * sizeof(Node));
    assert_true(0 < now.pauses.max && now.pauses.max < now.pauses.total &&
                now.pauses.total < now.elapsed_ns);
    assert_in_range((1 - now.program_share) * (double)now.elapsed_ns, now.pauses.total - 2,
                    now.pauses.total + 2);
}
