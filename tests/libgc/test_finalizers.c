/* Finalizers in each order, disappearing links, and toggle references. */
#include "client.h"

typedef void (*registrar)(void *, GC_finalization_proc, void *, GC_finalization_proc *, void **);

static size_t runs[2];

static void count_run(void *object, void *counter) {
    (void)object;
    ++*(size_t *)counter;
}

/* Pairs of nodes, the first of which leads to the second, and perhaps back. */
static NOINLINE void drop_pairs(registrar first, registrar second, bool ring) {
    for (size_t i = 0; i < MANY; i++) {
        Node *pair = new_list(2);
        if (ring) pair->next->next = pair;
        first(pair, count_run, &runs[0], NULL, NULL);
        second(pair->next, count_run, &runs[1], NULL, NULL);
    }
}

static void expect_runs(bool firsts, bool seconds) {
    collect();
    assert_in_range(runs[0], firsts ? NEARLY_ALL : 0, firsts ? MANY : 0);
    assert_in_range(runs[1], seconds ? NEARLY_ALL : 0, seconds ? MANY : 0);
}

TEST(an_object_waits_for_the_finalizer_of_one_that_leads_to_it) {
    GC_disable();
    drop_pairs(GC_register_finalizer, GC_register_finalizer, false);
    GC_enable();
    expect_runs(true, false);
    expect_runs(true, true);
}

TEST(an_ordered_ring_is_never_finalized) {
    GC_set_warn_proc(GC_ignore_warn_proc);
    drop_pairs(GC_register_finalizer, GC_register_finalizer_ignore_self, true);
    expect_runs(false, false);
    expect_runs(false, false);
}

TEST(an_unordered_ring_is_finalized_at_once) {
    drop_pairs(GC_register_finalizer_no_order, GC_register_finalizer_no_order, true);
    expect_runs(true, true);
}

TEST(an_unreachable_finalizer_waits_even_for_an_unordered_one) {
    GC_disable();
    drop_pairs(GC_register_finalizer_no_order, GC_register_finalizer_unreachable, false);
    GC_enable();
    expect_runs(true, false);
    expect_runs(true, true);
}

TEST(pointers_to_itself_can_be_ignored) {
    for (size_t i = 0; i < MANY; i++) {
        Node *node = new_node(0, NULL);
        GC_register_finalizer_ignore_self(node->next = node, count_run, &runs[0], NULL, NULL);
    }
    expect_runs(true, false);
}

TEST(registering_again_replaces_and_returns_the_old_one) {
    GC_finalization_proc function = NULL;
    void *data = NULL;
    for (size_t i = 0; i < 2 * MANY; i++) {
        Node *node = new_node(0, NULL);
        GC_register_finalizer_no_order(node, count_run, &runs[0], &function, &data);
        assert_false(function || data);
        GC_register_finalizer_no_order(node, i % 2 ? count_run : NULL, &runs[1], &function, &data);
        assert_true(function == count_run && data == &runs[0]);
    }
    expect_runs(false, true);
}

static void collect_and_check(void *object, void *data) {
    if (runs[0]++ % 50 == 0) collect();
    churn(8 * KIB);
    check_list(object, 5);
    check_list(data, 3);
}

TEST(a_finalizer_may_allocate_and_collect_and_finds_its_object_and_data_intact) {
    for (size_t i = 0; i < MANY; i++)
        GC_register_finalizer_no_order(new_list(5), collect_and_check, new_list(3), NULL, NULL);
    expect_runs(true, false);
}

static void count_notice(void) { runs[1] = MANY; }

TEST(on_demand_they_wait_to_be_invoked) {
    GC_set_finalize_on_demand(1);
    GC_set_finalizer_notifier(count_notice);
    for (size_t i = 0; i < MANY; i++)
        GC_register_finalizer(new_list(1), count_run, &runs[0], NULL, NULL);
    expect_runs(false, true);
    assert_true(GC_should_invoke_finalizers());
    int count = GC_invoke_finalizers();
    assert_true(count >= NEARLY_ALL && (size_t)count == runs[0] && !GC_should_invoke_finalizers());
}

TEST(millions_of_finalizable_objects_fit_in_a_small_heap) {
    with_defaults();
    enum { COUNT = 3000000 };
    GC_set_max_heap_size(16 * MIB);
    GC_set_max_retries(2);
    for (size_t i = 0; i < COUNT; i++)
        GC_register_finalizer(new_node(0, NULL), count_run, &runs[0], NULL, NULL);
    collect();
    assert_in_range(runs[0], COUNT - 10, COUNT);
    assert_in_range(resident_bytes(), 0, 64 * MIB);
}

static size_t count_cleared(void *const *links) {
    size_t count = 0;
    for (size_t i = 0; i < MANY; i++) count += !links[i];
    return count;
}

TEST(a_short_link_is_cleared_before_finalization_and_a_long_one_after) {
    GC_set_finalize_on_demand(1);
    void **shorts = GC_malloc_atomic(MANY * sizeof *shorts),
         **longs = GC_malloc_atomic(MANY * sizeof *longs);
    for (size_t i = 0; i < MANY; i++) {
        Node *node = shorts[i] = longs[i] = new_node(0, NULL);
        GC_register_finalizer(node, count_run, &runs[0], NULL, NULL);
        assert_int_equal(GC_general_register_disappearing_link(&shorts[i], node), GC_SUCCESS);
        assert_int_equal(GC_general_register_disappearing_link(&shorts[i], node), GC_DUPLICATE);
        assert_int_equal(GC_register_long_link(&longs[i], node), GC_SUCCESS);
    }
    collect();
    assert_true(count_cleared(shorts) >= NEARLY_ALL && count_cleared(longs) == 0);
    GC_invoke_finalizers();
    collect();
    assert_true(count_cleared(longs) >= NEARLY_ALL);
}

TEST(a_link_can_be_moved_and_unregistered) {
    void **links = calloc(3 * MANY, sizeof *links);
    for (void **link = links; link < links + MANY; link++) {
        Node *node = link[0] = link[MANY] = link[2 * MANY] = new_node(0, NULL);
        GC_general_register_disappearing_link(link, node);
        GC_general_register_disappearing_link(link + 2 * MANY, node);
        assert_int_equal(GC_move_disappearing_link(link, link + 2 * MANY), GC_DUPLICATE);
        assert_int_equal(GC_move_disappearing_link(link, link + MANY), GC_SUCCESS);
        assert_int_equal(GC_move_disappearing_link(link, link + MANY), GC_NOT_FOUND);
        assert_int_equal(GC_unregister_disappearing_link(link + 2 * MANY), 1);
        GC_reachable_here(node);
    }
    collect();
    assert_true(!count_cleared(links) && count_cleared(links + MANY) >= NEARLY_ALL &&
                !count_cleared(links + 2 * MANY));
}

TEST(a_link_is_forgotten_when_the_object_that_holds_it_dies) {
    static void *volatile target;
    target = new_node(0, NULL);
    uintptr_t hidden[MANY];
    for (size_t i = 0; i < MANY; i++) {
        void **holder = GC_malloc_atomic(sizeof *holder);
        GC_general_register_disappearing_link(holder, *holder = target);
        hidden[i] = hide(holder);
    }
    collect();
    int registered = 0;
    for (size_t i = 0; i < MANY; i++)
        registered += GC_unregister_disappearing_link((void **)~hidden[i]);
    assert_in_range(registered, 0, MANY - NEARLY_ALL);
}

static GC_ToggleRefStatus toggle_status = GC_TOGGLE_REF_STRONG;

static GC_ToggleRefStatus judge_toggle(void *object) {
    check_list(object, 2);
    return toggle_status;
}

TEST(a_toggle_reference_is_as_strong_as_the_client_says) {
    GC_set_toggleref_func(judge_toggle);
    for (size_t i = 0; i < MANY; i++)
        assert_int_equal(GC_toggleref_add(watched(new_list(2)), 1), GC_SUCCESS);
    assert_int_equal(deaths(), 0);
    toggle_status = GC_TOGGLE_REF_WEAK;
    assert_true(deaths() >= NEARLY_ALL);
    churn(MIB);
    collect();
}

static size_t depth, deepest;

static void allocate_much(void *object, void *data) {
    (void)object, (void)data;
    if (++depth > deepest) deepest = depth;
    for (int i = 0; i < 1500; i++) GC_malloc_atomic(9 * KIB);
    depth--;
}

TEST(finalizers_that_allocate_do_not_nest_deeply) {
    with_defaults();
    GC_disable();
    for (size_t i = 0; i < MANY; i++)
        GC_register_finalizer(new_list(1), allocate_much, NULL, NULL, NULL);
    GC_enable();
    collect();
    assert_in_range(deepest, 1, 20);
}
