/* Marking beside the program, as scripted interleavings: with no helpers, the test itself takes the
 * marker's turns. Under `verify`, closing a cycle aborts if a second trace reaches a white object.
 */
#include "script.h"

enum { CHAIN = 2000, PRIZE = 77 };

/* Starts a cycle and runs it until roots[1] is black. Then takes a white node from the far end of a
 * chain, where the marker would have found it, and returns it. */
static Node *steal_white_node(void) {
    roots[0] = new_node(PRIZE);
    build_list(&roots[0], CHAIN);
    tn_collect(self);
    start_cycle();
    mark_a_little(100);

    Node *holder = roots[0];
    while (holder->left->left) holder = holder->left;
    Node *white = holder->left;
    assert_true(!is_marked(white) && (!roots[1] || is_marked(roots[1])));
    tn_store(self, &holder->left, NULL);
    return white;
}

static void assert_prize(const Node *node) {
    assert_non_null(space_find_object(&heap->space, node).block);
    assert_int_equal(node->value, PRIZE);
}

static void store_in_way(int way, void **array, Node *node) {
    void *expected = NULL, *value = node;
    tn_type reference = tn_reference_type(heap);
    if (way == 0) tn_store(self, &array[1], node);
    if (way == 1) assert_null(tn_exchange(self, &array[1], node));
    if (way == 2) assert_true(tn_compare_exchange(self, &array[1], &expected, node));
    if (way == 3) tn_copy(self, &array[1], &value, 1, reference);
    if (way == 4) tn_fill(self, array, &value, 2, reference);
    if (way < 5) return;
    tn_begin_update(self);
    array[1] = node;
    if (way == 5) tn_wrote_range(self, &array[1], sizeof(void *));
    if (way == 6) tn_wrote_object(self, array);
    tn_end_update(self);
}

TEST(a_white_object_stored_into_a_black_one_is_shaded) {
    for (int way = 0; way <= 6; way++) {
        open_scripted((tn_options){0});
        roots[1] = tn_new_array(self, refs_type, 2);
        Node *white = steal_white_node();
        store_in_way(way, roots[1], white);
        close_cycle();
        assert_prize(((Node **)roots[1])[1]);
    }
}

TEST(a_boxed_white_object_is_shaded) {
    typedef struct {
        uintptr_t word;
    } Box;
    const uintptr_t tag = UINT64_C(0xfffe) << 48;
    open_scripted((tn_options){0});
    roots[1] =
        tn_new(self, TN_DEFINE_FIELDS(heap, Box, TN_NAN_BOXED(Box, word, 48, 0xfffe, 0xfffe)));
    Node *white = steal_white_node();
    tn_store_word(self, &((Box *)roots[1])->word, (uintptr_t)white + tag);
    close_cycle();
    assert_prize(white);
}

static void store_white_without_barrier(void) {
    open_scripted((tn_options){0});
    roots[1] = new_node(0);
    Node *white = steal_white_node();
    ((Node *)roots[1])->right = white;
    close_cycle();
}

TEST(the_second_mark_names_a_missed_barrier) {
    assert_aborts(store_white_without_barrier, "missed barrier during marking: Node.right");
}

TEST(a_white_object_moved_to_a_root_is_found_on_closing) {
    open_scripted((tn_options){0});
    roots[2] = steal_white_node();
    close_cycle();
    assert_prize(roots[2]);
}

TEST(a_white_object_held_only_by_a_young_one_survives) {
    for (unsigned age = 1; age <= 4; age += 3) {
        for (tn_gear gear = TN_GEAR_COPY; gear <= TN_GEAR_UNTRACED; gear++) {
            open_scripted((tn_options){.gear = gear, .tenuring_age = age});
            roots[1] = new_node(0);
            Node *white = steal_white_node(), *young = new_node(0);
            tn_init(&young->left, white);
            tn_store(self, &((Node *)roots[1])->left, young);
            close_cycle();
            assert_int_equal(tn_is_old(self, ((Node *)roots[1])->left),
                             age == 1 || gear == TN_GEAR_UNTRACED);
            assert_prize(white);
        }
    }
}

TEST(a_large_object_born_during_marking_may_be_filled_without_barriers) {
    open_scripted((tn_options){0});
    Node *white = steal_white_node();
    Node **large = roots[2] = tn_new_array(self, refs_type, 40000);
    tn_init(&large[39999], white);
    close_cycle();
    assert_prize(white);
}

TEST(garbage_from_before_the_cycle_is_freed_by_it) {
    open_scripted((tn_options){0});
    build_list(&roots[2], 500);
    tn_collect(self);
    roots[2] = NULL;
    build_list(&roots[3], 10);
    tn_collect_young(self);
    start_cycle();
    close_cycle();
    assert_int_equal(stats().live_bytes, 10 * sizeof(Node));
    assert_int_equal(stats().last_resorts, 0);
}

TEST(a_dead_objects_remembered_slot_does_not_outlive_it) {
    open_scripted((tn_options){.tenuring_age = 4});
    Node *dead = roots[0] = new_node(0);
    tn_add_roots(heap, "pin", &roots[0], 1, tn_ambiguous_type(heap));
    tn_collect(self);
    tn_store(self, &dead->left, new_node(1));
    roots[0] = NULL;
    start_cycle();
    assert_non_null(heap->space.remembered.first);
    close_cycle();
    assert_null(heap->space.remembered.first);
}

typedef struct {
    Node *item;
} Traced;

static int calls_in_pauses, calls_beside;

static void count_calls(tn_visitor *visitor, void *object) {
    ++*(LOAD(self->status) & STATUS_STOPPED ? &calls_in_pauses : &calls_beside);
    tn_visit(visitor, &((Traced *)object)->item);
}

TEST(trace_callbacks_run_only_in_pauses_unless_they_are_concurrent) {
    for (int concurrent = 0; concurrent <= 1; concurrent++) {
        open_scripted((tn_options){0});
        tn_layout layout = {.name = "Traced",
                            .size = sizeof(Traced),
                            .trace = count_calls,
                            .concurrent_trace = concurrent};
        roots[1] = tn_new(self, tn_define(heap, &layout));
        calls_beside = 0;
        Node *white = steal_white_node();
        assert_int_equal(calls_beside, concurrent);

        tn_begin_update(self);
        ((Traced *)roots[1])->item = white;
        tn_wrote_object(self, roots[1]);
        tn_end_update(self);
        close_cycle();
        assert_prize(white);
    }
}

TEST(a_closing_pause_that_runs_out_of_time_lets_the_program_resume) {
    OPEN_HEAP(PRECISE | STEADY, .gc_threads = TN_NONE, .pause_goal = TN_MICROSECONDS(100),
              .max_heap = 256 * MIB);
    build_list(&roots[0], 500000);
    tn_collect(self);
    void *hidden = roots[0];
    roots[0] = NULL;
    start_cycle();
    roots[0] = hidden;
    mark_a_little(SIZE_MAX);
    while (!marking_wants_pause(heap)) continue;
    tn_collect_young(self);
    assert_true(heap_is_marking(heap));
    assert_in_range(heap->marker.work, 0, 400000);
    close_cycle();
    check_list(roots[0], 500000);
}

/* A list in which each block has a few survivors, and an old node to store into. */
static Node *open_fragmented(void) {
    open_scripted((tn_options){.eager = true});
    roots[1] = tn_new_array(self, refs_type, 2);
    build_list(&roots[0], 40000);
    tn_collect(self);
    for (Node *node = roots[0]; node; node = node->left) {
        for (int i = 0; i < 9 && node->left; i++) tn_store(self, &node->left, node->left->left);
    }
    tn_collect(self);
    start_cycle();
    Node *candidate = roots[0];
    for (int i = 0; i < 2000; i++) candidate = candidate->left;
    assert_true(state_at(&heap->space.pool.map, candidate) & STATE_CANDIDATE);
    mark_a_little(100);
    assert_true(is_marked(roots[1]));
    return candidate;
}

TEST(a_cycle_compacts_its_candidates_and_updates_slots_stored_meanwhile) {
    Node *candidate = open_fragmented();
    long value = candidate->value;
    size_t used = stats().used_bytes;
    tn_store(self, &((Node **)roots[1])[0], candidate);
    Node *young = roots[2] = new_node(0);
    tn_init(&young->left, candidate);
    close_cycle();

    Node *moved = ((Node **)roots[1])[0];
    assert_true(moved != candidate && moved->value == value && ((Node *)roots[2])->left == moved);
    assert_true(stats().used_bytes < used - 600 * KIB);
}

TEST(an_ambiguous_word_stored_meanwhile_keeps_a_candidate_in_place) {
    Node *candidate = open_fragmented();
    void **words = roots[2] =
        tn_new_array(self, tn_define_array(heap, tn_ambiguous_type(heap)), 40000);
    tn_collect_young(self);
    while (heap->space.grey.first) mark_a_little(1);
    mark_a_little(12000);
    tn_store(self, &words[5], candidate);
    tn_store(self, &((Node **)roots[1])[0], candidate);
    close_cycle();
    assert_ptr_equal(((Node **)roots[1])[0], candidate);
    assert_true(stats().compacted_bytes > 0);
}

/* Keeps `live` bytes in lists that it replaces in turn. */
static void replace_lists(size_t live, size_t total) {
    enum { LISTS = 256 };
    long length = (long)(live / LISTS / sizeof(Node));
    roots[0] = tn_new_array(self, refs_type, LISTS);
    for (size_t i = 0; i < total / (live / LISTS); i++) {
        roots[1] = NULL;
        build_list(&roots[1], length);
        tn_store(self, &((void **)roots[0])[i % LISTS], roots[1]);
    }
    for (size_t i = 0; i < LISTS; i++) check_list(((Node **)roots[0])[i], length);
}

TEST(with_no_helper_slices_alone_finish_each_cycle) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .gc_threads = TN_NONE, .max_heap = 64 * MIB,
              .pause_goal = TN_MILLISECONDS(1));
    replace_lists(16 * MIB, 300 * MIB);
    tn_stats now = stats();
    assert_true(now.full_collections >= 5 && now.helper_threads == 0);
    assert_int_equal(now.last_resorts, 0);
    assert_true(now.pauses.count > now.young_collections + now.full_collections + 100);
    assert_true(now.phase_ns[TN_PHASE_ASSIST] > now.phase_ns[TN_PHASE_MARK]);
}

/* The test plays a helper that holds the only grey object. */
TEST(a_pressed_thread_with_nothing_to_steal_waits) {
    open_scripted((tn_options){0});
    build_list(&roots[0], CHAIN);
    tn_collect(self);
    start_cycle();
    assert_true(worklist_claim(&heap->marker.workers[0].grey));
    heap->pace.start_free = SIZE_MAX / 2; /* as if nearly all of it had gone since */
    new_node(0);
    worklist_release(&heap->marker.workers[0].grey);
    assert_true(stats().phase_ns[TN_PHASE_ASSIST] >= pacer_slice_ns(heap->options.pause_goal));
    assert_int_equal(heap->marker.work, 0);
}

TEST(a_last_resort_is_counted_and_logged_with_its_cause) {
    open_scripted((tn_options){.log = true});
    begin_capture();
    roots[1] = tn_new_array(self, bytes_type, 150 * MIB);
    build_list(&roots[0], 1000000);
    tn_collect(self);
    start_cycle();
    roots[1] = NULL;
    void *second = tn_new_array(self, bytes_type, 150 * MIB);
    assert_contains(end_capture(), "full (last resort: allocation outran marking");
    assert_non_null(second);
    assert_int_equal(stats().last_resorts, 1);
}

TEST(garbage_that_is_handed_over_during_marking_dies_in_that_cycle) {
    open_scripted((tn_options){.gear = TN_GEAR_UNTRACED});
    roots[1] = new_node(0);
    steal_white_node();
    tn_type no_holes = tn_immovable(heap, node_type); /* or they would be born old */
    Node *kept = tn_new(self, no_holes), *dropped = tn_new(self, no_holes);
    kept->value = PRIZE;
    tn_store(self, &((Node *)roots[1])->left, kept);
    tn_collect_young(self);
    assert_true(tn_is_old(self, dropped) && !is_marked(dropped) && is_marked(kept));
    close_cycle();
    assert_null(space_find_object(&heap->space, dropped).block);
    assert_prize(kept);
}

TEST(the_marker_catches_up_with_a_list_that_grows_as_it_is_handed_over) {
    open_scripted((tn_options){.gear = TN_GEAR_UNTRACED});
    steal_white_node();
    long rounds = 0;
    for (; heap_is_marking(heap) && rounds < 10; rounds++) {
        build_list(&roots[2], CHAIN);
        mark_a_little(SIZE_MAX);
        tn_collect_young(self);
    }
    assert_int_equal(rounds, 2);
}

/* A thread that waits for a cycle to end has used up the duty by the time that it can pause. */
TEST(a_drained_cycle_closes_though_pauses_have_had_their_share) {
    open_scripted((tn_options){0});
    steal_white_node();
    mark_a_little(SIZE_MAX);
    heap->duty = (duty){.level = 3 * heap->options.pause_goal, .at = os_nanoseconds()};
    tn_collect_young(self);
    assert_false(heap_is_marking(heap));
}

/* Leaves a list in roots[0] whose blocks are half empty, and has the next cycle compact them. */
static void make_candidates(void) {
    build_list(&roots[0], 20000);
    tn_collect(self);
    for (Node *node = roots[0]; node && node->left; node = node->left)
        tn_store(self, &node->left, node->left->left);
    tn_collect(self);
    heap->options.eager = true;
}

TEST(young_objects_follow_a_compaction_whose_first_closing_ran_out_of_time) {
    typedef struct Wide {
        Node *child;
        struct Wide *next;
        char padding[4000];
    } Wide;
    open_scripted((tn_options){.gear = TN_GEAR_COPY, .tenuring_age = 4, .eden_size = 128 * MIB});
    tn_type wide_type = TN_DEFINE(heap, Wide, child, next);
    make_candidates();
    heap->options.verify = false; /* or the closing pause would have all the time that it needs */
    roots[1] = tn_ref_new(self, TN_WEAK, roots[0], NULL);
    heap->options.eager = false;
    for (int i = 0; i < 100; i++) {
        Wide *wide = tn_new(self, wide_type);
        wide->next = roots[2];
        roots[2] = wide;
    }
    roots[0] = NULL;
    heap->options.eager = true;
    start_cycle();
    for (Wide *wide = roots[2]; wide; wide = wide->next)
        tn_store(self, &wide->child, tn_ref_get(self, roots[1]));
    mark_a_little(SIZE_MAX);
    pause_run(mutator_of(self), (pause_request){.cause = CAUSE_REQUEST, .goal = 1});
    assert_true(heap_is_marking(heap));

    uintptr_t before = hide(((Wide *)roots[2])->child);
    heap->options.verify = true;
    close_cycle();
    assert_int_not_equal(hide(((Wide *)roots[2])->child), before);
    for (const Wide *wide = roots[2]; wide; wide = wide->next)
        assert_int_equal(wide->child->value, 19999);
}

typedef struct Table {
    Node *nodes[5000];
} Table;

static size_t table_traces;

static void trace_table(tn_visitor *visitor, void *object) {
    Table *table = object;
    table_traces++;
    for (size_t i = 0; i < COUNT_OF(table->nodes); i++) tn_visit(visitor, &table->nodes[i]);
}

TEST(a_compaction_runs_a_trace_callback_once_however_many_of_its_slots_moved) {
    open_scripted((tn_options){0});
    Table *table = roots[1] = tn_new(self, TN_DEFINE_TRACED(heap, Table, trace_table));
    make_candidates();
    Node *node = roots[0];
    for (size_t i = 0; i < COUNT_OF(table->nodes); i++, node = node->left)
        tn_store_in(self, table, &table->nodes[i], node);
    heap->options.verify = false;
    table_traces = 0;
    start_cycle();
    close_cycle();
    assert_true(stats().compacted_bytes > 0);
    assert_in_range(table_traces, 2, 4);
    assert_int_equal(table->nodes[1]->value, 19997);
}

static void trace_slowly(tn_visitor *visitor, void *object) {
    trace_table(visitor, object);
    nanosleep(&(struct timespec){.tv_nsec = TN_MILLISECONDS(60)}, NULL);
}

static bool closes_in_one_pause(void) {
    start_cycle();
    mark_a_little(SIZE_MAX);
    pause_run(mutator_of(self),
              (pause_request){.cause = CAUSE_REQUEST, .goal = TN_MILLISECONDS(50)});
    return !heap_is_marking(heap);
}

TEST(a_long_trace_callback_does_not_use_up_the_closing_pause) {
    open_scripted((tn_options){0});
    Table *table = roots[1] = tn_new(self, TN_DEFINE_TRACED(heap, Table, trace_slowly));
    build_list(&roots[0], 2000);
    tn_store_in(self, table, &table->nodes[0], roots[0]);
    roots[0] = NULL;
    tn_collect(self);
    heap->options.verify = false;
    assert_true(closes_in_one_pause());
}

TEST(objects_that_are_being_written_neither_shrink_eden_nor_keep_a_cycle_open) {
    if (SANITIZED) return; /* the cost that it allows for is an optimised build's */
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .pause_goal = TN_MICROSECONDS(500),
              .max_heap = 256 * MIB);
    for (int i = 0; i < 300000; i++) {
        Node *node = new_node(i);
        tn_begin_writing(self, node);
        node->left = roots[0];
        roots[0] = node;
    }
    tn_collect(self);
    tn_stats before = stats();
    churn(64 * MIB);
    assert_in_range(stats().young_collections - before.young_collections, 1, 64);

    start_cycle();
    for (int i = 0; i < 200 && heap_is_marking(heap); i++) {
        mark_a_little(SIZE_MAX);
        tn_collect_young(self);
    }
    assert_false(heap_is_marking(heap));
}

TEST(a_program_that_promotes_nothing_still_has_its_old_garbage_found) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, 0);
    roots[0] = new_node(0);
    roots[1] = tn_ref_new(self, TN_WEAK, roots[0], NULL);
    tn_collect(self);
    roots[0] = NULL;
    for (size_t i = 0; i < 2048 * MIB / (4 * KIB); i++) tn_new_array(self, bytes_type, 4 * KIB);
    assert_null(tn_ref_get(self, roots[1]));
    assert_in_range(stats().full_collections, 2, 3);
}

static void *attach_and_store(void *white) {
    self = tn_attach_precise(heap);
    tn_store(self, &((Node *)roots[1])->left, white);
    tn_detach(self);
    return NULL;
}

TEST(a_thread_that_attaches_during_marking_shades_what_it_stores) {
    open_scripted((tn_options){0});
    roots[1] = new_node(0);
    Node *white = steal_white_node();
    join_thread(start_thread(attach_and_store, white));
    close_cycle();
    assert_prize(white);
}

TEST(a_large_object_born_during_marking_is_marked_from_the_start) {
    open_scripted((tn_options){0});
    steal_white_node();
    assert_true(is_marked(tn_new_array(self, refs_type, 40000)));
}

/* Gives a dead cell in an old block, which has been swept. Its neighbour is in roots[0]. */
static Node *open_with_a_hole(void) {
    open_scripted((tn_options){0});
    build_list(&roots[0], 2);
    tn_collect(self);
    Node *kept = roots[0], *hole = kept->left;
    tn_store(self, &kept->left, NULL);
    tn_collect(self);
    assert_true(tn_is_old(self, hole) && !space_find_object(&heap->space, hole).block);
    return hole;
}

TEST(an_ambiguous_word_does_not_mark_a_dead_cell) {
    void *word = open_with_a_hole();
    tn_add_roots(heap, "word", &word, 1, tn_ambiguous_type(heap));
    tn_collect(self);
    assert_int_equal(stats().live_bytes, sizeof(Node));
}

/* As when it reads a pair's old word with its new tag. */
TEST(a_concurrent_marker_passes_over_a_slot_that_leads_to_a_dead_cell) {
    Node *hole = open_with_a_hole(), *holder = roots[0];
    start_cycle();
    holder->left = hole;
    mark_a_little(SIZE_MAX);
    holder->left = NULL;
    assert_true(is_marked(holder) && !is_marked(hole));
}

TEST(a_candidate_with_a_remembered_slot_stays_in_place) {
    Node *candidate = roots[2] = open_fragmented();
    heap->options.tenuring_age = 4;
    tn_store(self, &candidate->right, tn_new(self, tn_immovable(heap, node_type)));
    close_cycle();
    assert_true(roots[2] == candidate && stats().compacted_bytes > 0);
    assert_false(tn_is_old(self, candidate->right));
}

TEST(an_ambiguous_root_keeps_a_candidate_in_place) {
    void *word = roots[2] = open_fragmented();
    tn_add_roots(heap, "word", &word, 1, tn_ambiguous_type(heap));
    close_cycle();
    assert_true(roots[2] == word && stats().compacted_bytes > 0);
}

TEST(a_candidate_with_too_many_slots_into_it_stays_in_place) {
    enum { SLOTS = 40000 };
    void *candidate = open_fragmented();
    roots[2] = tn_new_array(self, refs_type, SLOTS);
    tn_fill(self, roots[2], &candidate, SLOTS, tn_reference_type(heap));
    close_cycle();
    assert_true(((void **)roots[2])[SLOTS - 1] == candidate && stats().compacted_bytes > 0);
}

TEST(what_is_promoted_during_marking_goes_into_no_candidate) {
    open_fragmented();
    heap->options.gear = TN_GEAR_COPY;
    heap->options.tenuring_age = 1;
    build_list(&roots[2], CHAIN);
    tn_collect_young(self);
    assert_true(heap_is_marking(heap));
    for (const Node *node = roots[2]; node; node = node->left)
        assert_int_equal(state_at(&heap->space.pool.map, node), STATE_OLD);
}

static void do_nothing(tn_thread *thread, void *object, void *data) {
    (void)thread, (void)object, (void)data;
}

TEST(the_trace_callback_of_a_spared_object_waits_for_a_pause) {
    open_scripted((tn_options){0});
    roots[0] = tn_new(self, TN_DEFINE_TRACED(heap, Traced, count_calls));
    assert_true(tn_set_finalizer(self, roots[0], do_nothing, NULL));
    tn_collect(self);
    roots[0] = NULL;
    start_cycle();
    calls_beside = 0;
    close_cycle();
    assert_int_equal(calls_beside, 0);
    assert_int_equal(tn_run_finalizers(self, TN_NEWEST_FIRST, SIZE_MAX), 1);
}

TEST(a_store_into_the_middle_of_a_traced_object_has_all_of_it_traced) {
    open_scripted((tn_options){.gear = TN_GEAR_COPY});
    Table *table = roots[0] = tn_new(self, TN_DEFINE_TRACED(heap, Table, trace_table));
    tn_collect(self);
    tn_store(self, &table->nodes[4999], new_node(PRIZE));
    tn_collect_young(self);
    assert_prize(table->nodes[4999]);
}

/* As when a slice is shorter than it takes to start one. */
TEST(marking_ends_though_every_step_starts_after_its_deadline) {
    open_scripted((tn_options){0});
    build_list(&roots[0], CHAIN);
    roots[1] = new_node(0);
    roots[2] = new_node(PRIZE);
    roots[2] = tn_ephemeron_new(self, roots[1], roots[2]);
    tn_collect(self);
    start_cycle();
    for (int steps = 0; !marker_is_drained(&heap->marker); steps++) {
        assert_in_range(steps, 0, CHAIN);
        mark_concurrently(&heap->marker, 0, 0, SIZE_MAX);
    }
    close_cycle();
    check_list(roots[0], CHAIN);
}
