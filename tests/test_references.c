/* Soft, weak and phantom references, their queues, and weak slots. */
#include "script.h"

#include <fcntl.h>
#include <poll.h>

enum { QUEUE = 7, PRIZE = 77, MANY = 20000 };

static tn_ref *ref_to(tn_strength strength, void *const *object) {
    return tn_ref_new(self, strength, *object, roots[QUEUE]);
}

static long value_of(tn_ref *ref) {
    const Node *node = tn_ref_get(self, ref);
    return node ? node->value : 0;
}

static size_t drain_queue(void) {
    size_t count = 0;
    while (tn_queue_poll(self, roots[QUEUE])) count++;
    return count;
}

static void resurrect(tn_thread *thread, void *object, void *root) {
    (void)thread;
    *(void **)root = object;
}

TEST(a_weak_reference_follows_its_object_and_is_queued_once_when_it_dies) {
    FOR_EACH_WAY {
        roots[QUEUE] = tn_queue_new(self);
        roots[0] = new_node(PRIZE);
        roots[1] = ref_to(TN_WEAK, &roots[0]);
        tn_ref_set_value(self, roots[1], new_node(PRIZE + 1));
        ripen();
        collect();
        assert_ptr_equal(tn_ref_get(self, roots[1]), roots[0]);
        assert_int_equal(drain_queue(), 0);

        roots[0] = NULL;
        collect();
        assert_null(tn_ref_get(self, roots[1]));
        assert_ptr_equal(tn_queue_poll(self, roots[QUEUE]), roots[1]);
        assert_int_equal(((Node *)tn_ref_value(self, roots[1]))->value, PRIZE + 1);
        collect();
        assert_int_equal(drain_queue(), 0);
    }
}

TEST(a_reference_that_is_unreachable_or_cleared_by_hand_is_not_queued) {
    FOR_EACH_WAY {
        roots[QUEUE] = tn_queue_new(self);
        roots[0] = new_node(PRIZE);
        roots[1] = ref_to(TN_WEAK, &roots[0]);
        roots[2] = ref_to(TN_PHANTOM, &roots[0]);
        ripen();
        tn_ref_clear(self, roots[2]);
        roots[0] = roots[1] = NULL;
        collect();
        assert_int_equal(drain_queue(), 0);
    }
}

TEST(a_queue_keeps_its_references_in_order_across_collections) {
    open_scripted((tn_options){0});
    roots[QUEUE] = tn_queue_new(self);
    for (uintptr_t i = 1; i <= 6; i++) {
        roots[0] = new_node(0);
        roots[1] = ref_to(TN_WEAK, &roots[0]);
        tn_ref_set_value(self, roots[1], (void *)i);
        roots[0] = NULL;
        (i % 3 ? tn_collect_young : tn_compact)(self);
    }
    shake();
    for (uintptr_t i = 1; i <= 6; i++)
        assert_ptr_equal(tn_ref_value(self, tn_queue_poll(self, roots[QUEUE])), i);
    assert_int_equal(drain_queue(), 0);
}

TEST(a_softly_reachable_object_keeps_its_weak_references) {
    FOR_EACH_WAY {
        roots[0] = new_node(PRIZE);
        roots[1] = ref_to(TN_SOFT, &roots[0]);
        roots[2] = ref_to(TN_WEAK, &roots[0]);
        roots[0] = NULL;
        ripen();
        collect();
        shake();
        assert_int_equal(value_of(roots[1]), PRIZE);
        assert_int_equal(value_of(roots[2]), PRIZE);
    }
}

TEST(the_order_is_weak_then_final_then_phantom) {
    FOR_EACH_WAY {
        roots[QUEUE] = tn_queue_new(self);
        build_list(&roots[0], 2);
        assert_true(tn_set_finalizer(self, roots[0], resurrect, &roots[0]));
        roots[1] = ((Node *)roots[0])->left;
        roots[2] = ref_to(TN_WEAK, &roots[1]);
        roots[3] = ref_to(TN_PHANTOM, &roots[1]);
        assert_null(tn_ref_get(self, roots[3]));
        ripen();

        roots[0] = roots[1] = NULL;
        collect();
        assert_ptr_equal(tn_queue_poll(self, roots[QUEUE]), roots[2]);
        collect();
        assert_int_equal(drain_queue(), 0);
        assert_int_equal(tn_run_finalizers(self, TN_ANY_ORDER, SIZE_MAX), 1);
        check_list(roots[0], 2);
        assert_null(tn_ref_get(self, roots[2]));

        roots[0] = NULL;
        collect();
        assert_ptr_equal(tn_queue_poll(self, roots[QUEUE]), roots[3]);
    }
}

TEST(a_weak_reference_inside_a_finalized_object_gets_the_same_verdict_as_any) {
    FOR_EACH_WAY {
        roots[0] = tn_new_array(self, refs_type, 4);
        assert_true(tn_set_finalizer(self, roots[0], resurrect, &roots[0]));
        roots[1] = new_node(PRIZE);
        roots[2] = new_node(PRIZE);
        void **held = roots[0];
        tn_store(self, &held[0], roots[2]);
        tn_store(self, &held[1], ref_to(TN_WEAK, &roots[1]));
        tn_store(self, &held[2], ref_to(TN_WEAK, &roots[2]));
        tn_store(self, &held[3], ref_to(TN_SOFT, &roots[2]));
        ripen();
        roots[0] = roots[2] = NULL;
        collect();
        tn_run_finalizers(self, TN_ANY_ORDER, SIZE_MAX);
        held = roots[0];
        assert_int_equal(value_of(held[1]), PRIZE);
        assert_int_equal(value_of(held[2]), 0);
        assert_int_equal(value_of(held[3]), PRIZE);
    }
}

TEST(bad_references_are_refused) {
    OPEN_HEAP(PRECISE, 0);
    begin_capture();
    assert_null(tn_ref_new(self, TN_PHANTOM, new_node(0), NULL));
    assert_contains(end_capture(), "needs a queue");
}

static void get_from_node(void) {
    OPEN_HEAP(PRECISE, 0);
    tn_ref_get(self, (tn_ref *)new_node(0));
}

TEST(an_accessor_names_an_object_of_the_wrong_type) {
    assert_aborts(get_from_node, "tn_ref_get needs an object of type tn_ref, and was given Node");
}

/* ---- Beside marking and clearing ---- */

/* An array of weak slots in roots[0], each to its own node, which roots[1] keeps. */
static void fill_weak_array(size_t count) {
    roots[0] = tn_new_array(self, tn_define_array(heap, tn_weak_type(heap)), count);
    for (size_t i = 0; i < count; i++) {
        build_list(&roots[1], 1);
        tn_store(self, &((void **)roots[0])[i], roots[1]);
    }
}

TEST(an_object_read_from_a_weak_reference_during_marking_survives) {
    for (int into_root = 0; into_root < 2; into_root++) {
        open_scripted((tn_options){0});
        roots[0] = new_node(PRIZE);
        roots[1] = ref_to(TN_WEAK, &roots[0]);
        roots[2] = new_node(0);
        tn_collect(self);
        roots[0] = NULL;
        start_cycle();
        mark_a_little(SIZE_MAX);
        Node *white = tn_ref_get(self, roots[1]);
        assert_false(is_marked(white));
        tn_store(self, into_root ? (Node **)&roots[0] : &((Node *)roots[2])->left, white);
        close_cycle();
        assert_int_equal(value_of(roots[1]), PRIZE);
    }
}

TEST(doomed_slots_all_read_as_cleared_before_they_are) {
    open_scripted((tn_options){0});
    fill_weak_array(MANY);
    tn_collect(self);
    roots[1] = NULL;
    start_cycle();
    end_marking();
    void **slots = roots[0];
    for (size_t i = 0; i < MANY; i++) assert_true(slots[i] && !tn_load_weak(self, &slots[i]));

    /* A store wins over the clearing, and scavenges go on. */
    roots[1] = new_node(PRIZE);
    tn_store(self, &slots[MANY / 2], roots[1]);
    tn_collect_young(self);
    finish_sweep();
    for (size_t i = 0; i < MANY; i++) assert_ptr_equal(slots[i], i == MANY / 2 ? roots[1] : NULL);
}

TEST(copying_doomed_slots_copies_nothing) {
    open_scripted((tn_options){0});
    fill_weak_array(MANY);
    tn_collect(self);
    roots[1] = NULL;
    roots[2] = tn_new_array(self, refs_type, 10);
    start_cycle();
    end_marking();
    tn_copy(self, roots[2], roots[0], 10, tn_weak_type(heap));
    for (size_t i = 0; i < 10; i++) assert_null(((void **)roots[2])[i]);
}

TEST(a_young_reference_to_an_old_object_is_cleared_when_marking_ends) {
    open_scripted((tn_options){.tenuring_age = 4, .gear = TN_GEAR_COPY});
    roots[QUEUE] = tn_queue_new(self);
    roots[0] = new_node(PRIZE);
    tn_collect(self);
    roots[1] = ref_to(TN_WEAK, &roots[0]);
    roots[0] = NULL;
    start_cycle();
    close_cycle();
    assert_false(tn_is_old(self, roots[1]));
    assert_ptr_equal(tn_queue_poll(self, roots[QUEUE]), roots[1]);
}

TEST(an_old_weak_slot_follows_a_young_object_until_it_dies) {
    open_scripted((tn_options){.tenuring_age = 4, .gear = TN_GEAR_COPY});
    fill_weak_array(1);
    tn_collect(self);
    roots[1] = new_node(PRIZE);
    tn_store(self, (void **)roots[0], roots[1]);
    for (int i = 0; i < 2; i++) tn_collect_young(self);
    assert_ptr_equal(tn_load_weak(self, roots[0]), roots[1]);
    roots[1] = NULL;
    tn_collect_young(self);
    assert_null(tn_load_weak(self, roots[0]));
}

/* ---- Weak fields and callbacks ---- */

typedef struct Link {
    struct Link *parent;
    Node *child;
} Link;

TEST(a_weak_field_is_cleared_and_its_neighbour_is_not) {
    FOR_EACH_WAY {
        tn_type link_type =
            TN_DEFINE_FIELDS(heap, Link, TN_WEAK_REF(Link, parent), TN_REF(Link, child));
        roots[0] = tn_new(self, link_type);
        Link *link = roots[1] = tn_new(self, link_type);
        tn_store(self, &link->parent, roots[0]);
        tn_store(self, &link->child, new_node(PRIZE));
        ripen();
        collect();
        assert_ptr_equal(tn_load_weak(self, &((Link *)roots[1])->parent), roots[0]);
        roots[0] = NULL;
        collect();
        assert_null(tn_load_weak(self, &((Link *)roots[1])->parent));
        assert_int_equal(((Link *)roots[1])->child->value, PRIZE);
    }
}

/* Its value is tagged, so the callback visits a local variable. */
typedef struct Table {
    uintptr_t tagged;
    bool weak;
} Table;

static void trace_table(tn_visitor *visitor, void *object) {
    Table *table = object;
    void *value = (void *)(table->tagged & ~(uintptr_t)1);
    (table->weak ? tn_visit_weak : tn_visit)(visitor, &value);
    table->tagged = value ? (uintptr_t)value + 1 : 0;
}

TEST(a_callback_changes_its_weakness_at_run_time) {
    FOR_EACH_WAY {
        Table *table = roots[0] = tn_new(self, TN_DEFINE_TRACED(heap, Table, trace_table));
        tn_store_word(self, &table->tagged, (uintptr_t)new_node(PRIZE) + 1);
        ripen();
        collect();
        table = roots[0];
        assert_int_equal(((Node *)(table->tagged - 1))->value, PRIZE);
        table->weak = true;
        tn_wrote_object(self, table);
        collect();
        assert_int_equal(((Table *)roots[0])->tagged, 0);
    }
}

TEST(a_table_that_turns_strong_during_marking_keeps_its_objects) {
    open_scripted((tn_options){0});
    roots[1] = new_node(PRIZE);
    Table *table = roots[0] = tn_new(self, TN_DEFINE_TRACED(heap, Table, trace_table));
    *table = (Table){(uintptr_t)roots[1] + 1, true};
    tn_collect(self);
    roots[1] = NULL;
    start_cycle();
    assert_true(mark_in_pause(&heap->marker, NO_DEADLINE));
    table = roots[0];
    table->weak = false;
    tn_wrote_object(self, table);
    close_cycle();
    assert_int_equal(((Node *)(((Table *)roots[0])->tagged - 1))->value, PRIZE);
}

TEST(a_root_callback_reports_weak_slots) {
    FOR_EACH_WAY {
        roots[0] = new_node(PRIZE);
        Table outside = {(uintptr_t)roots[0] + 1, true};
        tn_root *root = tn_add_root_callback(heap, "table", trace_table, &outside);
        ripen();
        collect();
        assert_ptr_equal(outside.tagged - 1, roots[0]);
        roots[0] = NULL;
        collect();
        assert_int_equal(outside.tagged, 0);
        tn_remove_root(heap, root);
    }
}

/* ---- Soft references under pressure ---- */

enum { CACHED = 2000, ITEM = 100 * 1024 };

static void cache_item(size_t index) {
    void *item = tn_new_array(self, bytes_type, ITEM);
    assert_non_null(item);
    tn_ref *ref = tn_ref_new(self, TN_SOFT, item, NULL);
    assert_non_null(ref);
    tn_store(self, &((void **)roots[0])[index], ref);
}

static bool is_cached(size_t index) { return tn_ref_get(self, ((void **)roots[0])[index]) != NULL; }

TEST(soft_references_last_until_live_data_nears_the_limit) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 32 * MIB);
    roots[0] = tn_new_array(self, refs_type, CACHED);
    for (size_t i = 0; i < 200; i++) cache_item(i);
    churn(100 * MIB);
    shake();
    for (size_t i = 0; i < 200; i++) assert_true(is_cached(i));
}

TEST(soft_references_go_least_recently_used_first) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 32 * MIB);
    roots[0] = tn_new_array(self, refs_type, CACHED);
    for (size_t i = 0; i < CACHED; i++) {
        cache_item(i);
        assert_true(is_cached(0) && is_cached(i / 50 * 50));
    }
    size_t kept = 0, first_kept = 0;
    for (size_t i = CACHED - 1; i > 0; i--) {
        if (i % 50 == 0 || !is_cached(i)) continue;
        kept++;
        first_kept = i;
    }
    assert_in_range(kept, 80, 320);
    assert_true(CACHED - first_kept <=
                kept + kept / 40 + 1); /* those that are left are the newest */
    assert_int_equal(stats().exhaustions, 0);
}

TEST(cycles_clear_soft_references_before_a_last_resort_has_to) {
    open_scripted((tn_options){0});
    assert_true(tn_set_max_heap(self, 32 * MIB));
    roots[0] = tn_new_array(self, refs_type, CACHED);
    for (size_t i = 0; i < 255; i++) cache_item(i);
    tn_collect(self);
    start_cycle();
    close_cycle();
    assert_true(!is_cached(0) && is_cached(254));
    assert_int_equal(stats().last_resorts, 0);
}

TEST(all_soft_references_go_before_an_allocation_or_a_new_limit_fails) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 32 * MIB);
    roots[0] = tn_new_array(self, refs_type, CACHED);
    for (size_t i = 0; i < 200; i++) cache_item(i);
    assert_true(tn_set_max_heap(self, 12 * MIB));
    assert_true(is_cached(199));
    while ((roots[2] = tn_new(self, node_type))) {
        tn_init(&((Node *)roots[2])->left, roots[1]);
        roots[1] = roots[2];
    }
    for (size_t i = 0; i < 200; i++) assert_false(is_cached(i));
}

/* ---- Waiting ---- */

static void *wait_for_one(void *unused) {
    self = tn_attach_precise(heap);
    assert_ptr_equal(tn_ref_value(self, tn_queue_wait(self, roots[QUEUE], TN_FOREVER)), PRIZE);
    tn_detach(self);
    return unused;
}

TEST(a_queue_is_waited_on_while_it_moves) {
    FOR_EACH_WAY {
        roots[QUEUE] = tn_queue_new(self);
        roots[0] = new_node(0);
        roots[1] = ref_to(TN_WEAK, &roots[0]);
        tn_ref_set_value(self, roots[1], (void *)PRIZE);
        uint64_t started = os_nanoseconds();
        assert_null(tn_queue_wait(self, roots[QUEUE], 0));
        assert_null(tn_queue_wait(self, roots[QUEUE], TN_MILLISECONDS(5)));
        assert_true(os_nanoseconds() - started >= TN_MILLISECONDS(5));

        pthread_t waiter = start_thread(wait_for_one, NULL);
        TN_BLOCKING(self, poll(NULL, 0, 10));
        ripen();
        collect();
        roots[0] = NULL;
        collect();
        join_thread(waiter);
    }
}

static bool is_readable(int descriptor) {
    return poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, 0) == 1;
}

TEST(a_queue_wakes_an_event_loop_while_it_is_not_empty) {
    FOR_EACH_WAY {
        roots[QUEUE] = tn_queue_new(self);
        int descriptor = tn_queue_descriptor(self, roots[QUEUE]);
        roots[0] = new_node(0);
        roots[1] = ref_to(TN_WEAK, &roots[0]);
        roots[2] = ref_to(TN_WEAK, &roots[0]);
        ripen();
        assert_false(is_readable(descriptor));
        roots[0] = NULL;
        collect();
        for (int i = 0; i < 2; i++)
            assert_true(is_readable(descriptor) && tn_queue_poll(self, roots[QUEUE]));
        assert_false(is_readable(descriptor));

        roots[QUEUE] = NULL;
        collect();
        assert_int_equal(fcntl(descriptor, F_GETFD), -1);
    }
}

static void refer_to_a_field(void) {
    OPEN_HEAP(PRECISE, 0);
    tn_ref_new(self, TN_WEAK, &new_node(0)->right, NULL);
}

TEST(a_reference_to_the_inside_of_an_object_is_refused) {
    assert_aborts(refer_to_a_field, "not the start of an object");
}

TEST(soft_references_go_a_cycle_early_only_if_a_cache_is_what_is_growing) {
    for (int cache_grows = 0; cache_grows < 2; cache_grows++) {
        reference_state last = {.soft_kept = {1000}, .soft_made = cache_grows ? 800 : 0};
        soft_history past = {.live_before = 20 * MIB, .old_before = 50 * MIB};
        double share = soft_share_to_clear(&past, &last, 50 * MIB, 90 * MIB, 100 * MIB);
        assert_int_equal((int)(10 * share + 0.5), cache_grows ? 6 : 0);
    }
}

TEST(an_old_weak_slot_follows_a_young_object_through_every_scavenge) {
    open_scripted((tn_options){.gear = TN_GEAR_COPY, .tenuring_age = 4});
    roots[0] = tn_new_array(self, tn_define_array(heap, tn_weak_type(heap)), 1);
    tn_collect(self);
    void **slot = roots[0];
    roots[1] = new_node(PRIZE);
    tn_store(self, slot, roots[1]);
    /* A new large object is scanned after the remembered slots. */
    void **holder = roots[2] = tn_new_array(self, refs_type, 40000);
    tn_init(holder, roots[1]);
    roots[1] = NULL;
    while (!tn_is_old(self, *holder)) {
        tn_collect_young(self);
        assert_ptr_equal(tn_load_weak(self, slot), *holder);
    }
}
