/* Ephemerons, and the weak map. */
#include "script.h"

enum { PRIZE = 77 };

TEST(a_value_lasts_as_long_as_its_key_even_if_it_refers_to_it) {
    FOR_EACH_WAY {
        roots[0] = new_node(0);
        Node *value = new_node(PRIZE);
        tn_init(&value->left, roots[0]);
        roots[1] = tn_ephemeron_new(self, roots[0], value);
        ripen();
        collect();
        assert_ptr_equal(tn_ephemeron_key(self, roots[1]), roots[0]);
        assert_ptr_equal(((Node *)tn_ephemeron_value(self, roots[1]))->left, roots[0]);
        roots[0] = NULL;
        collect();
        assert_null(tn_ephemeron_key(self, roots[1]));
        assert_null(tn_ephemeron_value(self, roots[1]));
        assert_false(tn_ephemeron_set_value(self, roots[1], roots[1]));
    }
}

TEST(an_old_ephemeron_takes_a_young_value) {
    open_scripted((tn_options){.gear = TN_GEAR_COPY});
    roots[0] = new_node(0);
    roots[1] = tn_ephemeron_new(self, roots[0], NULL);
    tn_collect(self);
    assert_true(tn_ephemeron_set_value(self, roots[1], new_node(PRIZE)));
    shake();
    assert_int_equal(((Node *)tn_ephemeron_value(self, roots[1]))->value, PRIZE);
}

static void look_up_own_value(tn_thread *thread, void *object, void *found) {
    assert_ptr_equal(tn_ephemeron_key(thread, roots[1]), object);
    *(long *)found = ((Node *)tn_ephemeron_value(thread, roots[1]))->value;
}

TEST(a_key_lasts_until_it_has_been_finalized) {
    FOR_EACH_WAY {
        long found = 0;
        roots[0] = new_node(0);
        roots[2] = new_node(PRIZE);
        roots[1] = tn_ephemeron_new(self, roots[0], roots[2]);
        roots[2] = tn_ref_new(self, TN_WEAK, roots[2], NULL);
        assert_true(tn_set_finalizer(self, roots[0], look_up_own_value, &found));
        ripen();
        roots[0] = NULL;
        collect();
        assert_null(tn_ref_get(self, roots[2])); /* the value is only spared, as its key is */
        collect();
        tn_run_finalizers(self, TN_ANY_ORDER, SIZE_MAX);
        assert_int_equal(found, PRIZE);
        collect();
        assert_null(tn_ephemeron_value(self, roots[1]));
    }
}

/* The key is spared first, and found to be reachable only when the closing pause scans the roots.
 */
TEST(a_value_is_marked_when_its_spared_key_turns_out_to_be_reachable) {
    open_scripted((tn_options){0});
    long found = 0;
    roots[0] = new_node(0);
    roots[2] = new_node(PRIZE);
    roots[1] = tn_ephemeron_new(self, roots[0], roots[2]);
    roots[2] = tn_ref_new(self, TN_WEAK, roots[2], NULL);
    assert_true(tn_set_finalizer(self, roots[0], look_up_own_value, &found));
    tn_collect(self);
    roots[0] = NULL;
    start_cycle();
    mark_a_little(SIZE_MAX);
    roots[0] = tn_ephemeron_key(self, roots[1]);
    assert_true(
        note_exists(&heap->space.notes, cell_of(&heap->space.pool.map, roots[0]), NOTE_SPARED));
    close_cycle();
    assert_non_null(tn_ref_get(self, roots[2]));
    assert_int_equal(tn_run_finalizers(self, TN_ANY_ORDER, SIZE_MAX), 0);
}

/* ---- Chains: each value is, or leads to, the next key ---- */

typedef enum { FORWARDS, BACKWARDS, SHUFFLED } chain_order;

static size_t traced_pairs;

typedef struct Table {
    size_t count;
    void *pairs[];
} Table;

static void trace_pairs(tn_visitor *visitor, void *object) {
    Table *table = object;
    for (size_t i = 0; i < table->count; i++)
        tn_visit_ephemeron(visitor, &table->pairs[2 * i], &table->pairs[2 * i + 1]);
    traced_pairs += table->count;
}

static size_t link_at(size_t place, size_t length, chain_order order) {
    return order == FORWARDS    ? place
           : order == BACKWARDS ? length - 1 - place
                                : place * 7919 % length;
}

/* roots[0] is the first key, and roots[1] holds the links. */
static void build_chain(size_t length, chain_order order, bool in_table) {
    tn_layout table = {.name = "Table",
                       .size = sizeof(Table),
                       .element = TN_DEFINE(heap, uintptr_t),
                       .trace = trace_pairs};
    tn_disable_collection(self);
    Node **keys = tn_new_array(self, refs_type, length + 1);
    void **links = roots[1] = in_table ? tn_new_array(self, tn_define(heap, &table), 2 * length)
                                       : tn_new_array(self, refs_type, length);
    for (size_t i = 0; i <= length; i++) tn_store(self, &keys[i], new_node((long)i));
    for (size_t place = 0; place < length; place++) {
        size_t i = link_at(place, length, order);
        Node *value = new_node(0);
        tn_init(&value->left, keys[i + 1]);
        tn_init(&value->right, keys[i]);
        if (!in_table) {
            tn_store(self, &links[place], tn_ephemeron_new(self, keys[i], value));
            continue;
        }
        tn_store(self, &links[1 + 2 * place], keys[i]);
        tn_store(self, &links[2 + 2 * place], value);
        ((Table *)links)->count = place + 1;
    }
    roots[0] = keys[0];
    tn_fill(self, keys, &(void *){NULL}, length + 1, tn_reference_type(heap)); /* it was born old */
    tn_enable_collection(self);
}

static size_t count_links(size_t length, chain_order order, bool in_table) {
    size_t count = 0;
    void **links = roots[1];
    for (size_t place = 0; place < length; place++) {
        const Node *value =
            in_table ? links[2 + 2 * place] : tn_ephemeron_value(self, links[place]);
        if (value) assert_int_equal(value->left->value, link_at(place, length, order) + 1);
        count += value != NULL;
    }
    return count;
}

/* A pass over the chain for each link would take hours, so the test's time limit is the check. */
static void check_chain(size_t length, chain_order order, bool in_table) {
    heap->options.verify = length < 10000;
    build_chain(length, order, in_table);
    ripen();
    traced_pairs = 0;
    collect();
    assert_int_equal(count_links(length, order, in_table), length);
    if (!heap->options.verify) assert_true(traced_pairs <= 6 * length);
    if (way_is_young())
        build_chain(length, order, in_table); /* some of the first may be old by now */
    roots[0] = NULL;
    collect();
    assert_int_equal(count_links(length, order, in_table), 0);
}

TEST(a_chain_is_kept_and_then_cleared_by_one_collection) {
    for (chain_order order = FORWARDS; order <= SHUFFLED; order++) {
        FOR_EACH_WAY check_chain(3000, order, false);
        FOR_EACH_WAY check_chain(3000, order, true);
    }
}

TEST(long_chains_take_linear_work) {
    for (size_t length = 100000; length <= 400000; length *= 4) {
        for (chain_order order = FORWARDS; order <= SHUFFLED; order++) {
            for (int variant = 0; variant < 6; variant++) {
                open_for_way((way[]){WAY_COPYING, WAY_FULL, WAY_CONCURRENT}[variant / 2]);
                check_chain(length, order, variant % 2);
            }
        }
    }
}

TEST(a_scavenge_that_gives_up_inside_a_chain_keeps_all_of_it) {
    OPEN_HEAP(PRECISE | STEADY, .pause_goal = TN_MICROSECONDS(50), .eden_size = 64 * MIB,
              .gc_threads = TN_NONE);
    build_chain(100000, SHUFFLED, false);
    pause_run(mutator_of(self), (pause_request){.cause = CAUSE_EXTERNAL});
    assert_int_equal(stats().abandoned_scavenges, 1);
    assert_int_equal(count_links(100000, SHUFFLED, false), 100000);
}

/* ---- The weak map ---- */

enum { KEYS = 3000 };

static Node *key_at(size_t index) { return ((Node **)roots[0])[index]; }

static void fill_map(void) {
    roots[0] = tn_new_array(self, refs_type, KEYS);
    roots[1] = tn_weak_map_new(self);
    for (size_t i = 0; i < KEYS; i++) {
        tn_store(self, &((Node **)roots[0])[i], new_node((long)i));
        Node *value = new_node(-(long)i);
        tn_init(&value->left, key_at(i));
        assert_true(tn_weak_map_put(self, roots[1], key_at(i), value));
    }
}

TEST(a_weak_map_finds_keys_that_have_moved_and_loses_those_that_die) {
    FOR_EACH_WAY {
        fill_map();
        ripen();
        for (size_t i = 0; i < KEYS; i += 2) tn_store(self, &((Node **)roots[0])[i], NULL);
        collect();
        assert_int_equal(tn_weak_map_count(self, roots[1]), KEYS / 2);
        for (size_t i = 1; i < KEYS; i += 2)
            assert_int_equal(((Node *)tn_weak_map_get(self, roots[1], key_at(i)))->value, -(long)i);
        long sum = 0;
        void *key, *value;
        for (uint64_t position = 0; tn_weak_map_next(self, roots[1], &position, &key, &value);) {
            assert_ptr_equal(((Node *)value)->left, key);
            sum += ((Node *)key)->value;
        }
        assert_int_equal(sum, KEYS / 2 * (KEYS / 2));
    }
}

TEST(a_weak_map_replaces_and_removes_under_stress) {
    OPEN_HEAP(PRECISE | STEADY, .stress = 97);
    fill_map();
    static int outside;
    assert_null(tn_weak_map_get(self, roots[1], roots[0]));
    assert_true(tn_weak_map_put(self, roots[1], key_at(5), key_at(6)));
    assert_true(tn_weak_map_put(self, roots[1], &outside, key_at(7)));
    assert_true(tn_weak_map_remove(self, roots[1], key_at(6)));
    assert_false(tn_weak_map_remove(self, roots[1], key_at(6)));
    shake();
    assert_ptr_equal(tn_weak_map_get(self, roots[1], key_at(5)), key_at(6));
    assert_ptr_equal(tn_weak_map_get(self, roots[1], &outside), key_at(7));
    assert_null(tn_weak_map_get(self, roots[1], key_at(6)));
    assert_int_equal(tn_weak_map_count(self, roots[1]), KEYS);
}

TEST(a_weak_map_of_short_lived_keys_stays_small) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .max_heap = 16 * MIB);
    roots[1] = tn_weak_map_new(self);
    for (long i = 0; i < 2000000; i++) {
        roots[0] = new_node(i);
        assert_true(tn_weak_map_put(self, roots[1], roots[0], roots[0]));
    }
}

typedef struct Pair {
    Node *key, *value;
} Pair;

static void trace_pair(tn_visitor *visitor, void *object) {
    tn_visit_ephemeron(visitor, &((Pair *)object)->key, &((Pair *)object)->value);
}

static void trace_key(tn_visitor *visitor, void *object) {
    tn_visit(visitor, &((Pair *)object)->key);
}

static void do_nothing(tn_thread *thread, void *object, void *data) {
    (void)thread, (void)object, (void)data;
}

TEST(a_value_with_a_trace_callback_is_traced_when_its_key_is_reached_late) {
    open_scripted((tn_options){0});
    roots[2] = roots[0] = new_node(0);
    build_list(&roots[0], 200);
    roots[3] = new_node(PRIZE);
    Pair *value = tn_new(self, TN_DEFINE_TRACED(heap, Pair, trace_key));
    value->key = roots[3];
    roots[1] = tn_ephemeron_new(self, roots[2], value);
    roots[2] = roots[3] = NULL;
    tn_collect(self);
    start_cycle();
    for (int i = 0; i < 1000; i++) mark_a_little(1);
    close_cycle();
    shake();
    assert_int_equal(((Pair *)tn_ephemeron_value(self, roots[1]))->key->value, PRIZE);
}

TEST(a_spared_key_that_is_handed_out_is_clear_of_the_old_verdict) {
    for (int source = 0; source < 3; source++) {
        open_scripted((tn_options){0});
        roots[0] = new_node(PRIZE);
        tn_set_finalizer(self, roots[0], do_nothing, NULL);
        roots[1] = source == 0   ? (void *)tn_ephemeron_new(self, roots[0], NULL)
                   : source == 1 ? (void *)tn_weak_map_new(self)
                                 : tn_new(self, TN_DEFINE_TRACED(heap, Pair, trace_pair));
        if (source == 1) tn_weak_map_put(self, roots[1], roots[0], NULL);
        if (source == 2) ((Pair *)roots[1])->key = roots[0];
        tn_collect(self);
        roots[0] = NULL;
        start_cycle();
        end_marking();
        assert_int_equal(world_is_clearing(&heap->world), source != 2);

        if (source == 0) roots[0] = tn_ephemeron_key(self, roots[1]);
        if (source == 1) tn_weak_map_next(self, roots[1], &(uint64_t){0}, &roots[0], &roots[2]);
        if (source == 2) roots[0] = ((Pair *)roots[1])->key;
        assert_non_null(roots[0]);
        assert_ptr_equal(tn_load_weak(self, &roots[0]), roots[0]);
    }
}

TEST(a_weak_map_lets_go_of_cleared_entries_long_before_it_is_full) {
    open_scripted((tn_options){0});
    roots[1] = tn_weak_map_new(self);
    build_list(&roots[0], 70000);
    tn_collect(self);
    for (Node *key = roots[0]; key; key = key->left) tn_weak_map_put(self, roots[1], key, NULL);
    roots[0] = NULL;
    tn_collect(self);
    size_t before = stats().live_bytes;
    for (int i = 0; i < 20000; i++) {
        roots[0] = new_node(i);
        tn_weak_map_put(self, roots[1], roots[0], NULL);
    }
    tn_collect(self);
    assert_true(stats().live_bytes < before - MIB);
}
