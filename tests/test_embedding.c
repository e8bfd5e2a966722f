/* Pins, hashes, steering and watching collection, jumps, and static data. */
#include "script.h"

enum { PRIZE = 77, COUNT = 5000 };

static bool is_object(const void *address) {
    return space_find_object(&heap->space, address).block != NULL;
}

/* Fills roots[0] with nodes, and drops all but one in ten, so that any compaction will want to move
 * them. */
static Node **sparse_nodes(tn_type type) {
    roots[0] = tn_new_array(self, refs_type, COUNT);
    for (long i = 0; i < COUNT; i++) {
        Node *node = tn_new(self, type);
        node->value = i;
        tn_store(self, &((Node **)roots[0])[i], node);
    }
    ripen();
    Node **nodes = roots[0];
    for (long i = 0; i < COUNT; i++) tn_store(self, &nodes[i], i % 10 ? NULL : nodes[i]);
    ripen();
    return roots[0];
}

/* ---- Pins ---- */

TEST(a_pinned_object_stays_alive_and_in_place_until_its_last_unpin) {
    FOR_EACH_WAY {
        Node **nodes = sparse_nodes(node_type), *pinned = nodes[COUNT - 10];
        tn_store(self, &pinned->left, nodes[0]);
        tn_pin(self, pinned);
        tn_pin(self, &pinned->value);
        tn_store(self, &nodes[COUNT - 10], NULL);
        tn_unpin(self, pinned);
        collect();
        assert_true(is_object(pinned) && pinned->value == COUNT - 10);
        assert_ptr_equal(pinned->left, ((Node **)roots[0])[0]);
        roots[1] = tn_ref_new(self, TN_WEAK, pinned, NULL);
        tn_unpin(self, pinned);
        collect();
        assert_null(tn_ref_get(self, roots[1]));
    }
}

TEST(an_object_that_is_pinned_during_marking_is_kept_and_not_compacted) {
    open_for_way(WAY_DEFRAGMENTING);
    Node **nodes = sparse_nodes(node_type);
    tn_pin(self, roots[0]);
    roots[1] = tn_ref_new(self, TN_WEAK, nodes[10], NULL);
    tn_store(self, &nodes[10], NULL);
    heap->options.eager = true;
    start_cycle();
    mark_a_little(SIZE_MAX);
    Node *white = tn_ref_get(self, roots[1]);
    assert_true(!is_marked(white) && (state_at(&heap->space.pool.map, white) & STATE_CANDIDATE));
    tn_pin(self, white);
    heap->options.eager = false;
    close_cycle();
    assert_ptr_equal(tn_ref_get(self, roots[1]), white);
}

static void unpin_too_often(void) {
    OPEN_HEAP(PRECISE, 0);
    tn_unpin(self, new_node(0));
}

TEST(an_unmatched_unpin_is_named) {
    assert_aborts(unpin_too_often, "tn_unpin of a Node, with no call before it");
}

TEST(an_immovable_object_never_moves_and_dies_as_usual) {
    FOR_EACH_WAY {
        tn_type fixed = tn_immovable(heap, node_type);
        assert_ptr_equal(tn_immovable(heap, fixed), fixed);
        Node **nodes = sparse_nodes(fixed);
        uintptr_t places[COUNT];
        memcpy(places, nodes, sizeof places);
        roots[1] = tn_ref_new(self, TN_WEAK, nodes[0], NULL);
        tn_store(self, &nodes[10]->left, new_node(PRIZE));
        tn_store(self, (Node **)roots[0], NULL);
        places[0] = 0;
        collect();
        assert_memory_equal(places, roots[0], sizeof places);
        assert_int_equal(((Node **)roots[0])[10]->left->value, PRIZE);
        assert_null(tn_ref_get(self, roots[1]));
    }
}

TEST(a_few_immovable_survivors_in_each_period_do_not_take_a_block_each) {
    enum { PERIODS = 500 };
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 64 * MIB, .tenuring_age = 1);
    tn_type fixed = tn_immovable(heap, node_type);
    size_t before = stats().used_bytes;
    for (int i = 0; i < PERIODS; i++) {
        Node *node = tn_new(self, fixed);
        node->left = roots[0];
        roots[0] = node;
        tn_collect_young(self);
    }
    assert_in_range(stats().used_bytes - before, 0, MIB);
}

static bool stop_pinning;

static void *keep_a_buffer_pinned(void *unused) {
    self = tn_attach_precise(heap);
    unsigned char *before = NULL;
    for (unsigned char fill = 0; !LOAD(stop_pinning); fill++) {
        unsigned char *buffer = tn_new_array(self, bytes_type, 4000);
        assert_non_null(buffer);
        tn_pin(self, buffer);
        tn_unpin(self, before);
        before = buffer;
        TN_BLOCKING(self, memset(buffer, fill, 4000),
                    os_wait(&(uint32_t){0}, 0, TN_MICROSECONDS(300)));
        assert_true(buffer[0] == fill && buffer[3999] == fill &&
                    tn_type_of(self, buffer) == bytes_type);
    }
    tn_detach(self);
    return unused;
}

TEST(a_soft_cache_gives_way_while_threads_keep_buffers_pinned) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .max_heap = 64 * MIB);
    enum { CACHED = 20000, WINDOW = 40 };
    roots[0] = tn_new_array(self, refs_type, CACHED);
    for (size_t i = 0; i < CACHED; i++) {
        tn_ref *ref = tn_ref_new(self, TN_SOFT, tn_new_array(self, bytes_type, 4000), NULL);
        tn_store(self, &((tn_ref **)roots[0])[i], ref);
    }
    stop_pinning = false;
    pthread_t pinners[] = {start_thread(keep_a_buffer_pinned, NULL),
                           start_thread(keep_a_buffer_pinned, NULL)};
    roots[1] = tn_new_array(self, refs_type, WINDOW);
    for (size_t i = 0; i < 1024; i++) {
        void *buffer = tn_new_array(self, bytes_type, MIB);
        assert_non_null(buffer);
        tn_store(self, &((void **)roots[1])[i % WINDOW], buffer);
    }
    STORE(stop_pinning, true);
    for (int i = 0; i < 2; i++) join_thread(pinners[i]);
    assert_null(tn_ref_get(self, ((tn_ref **)roots[0])[CACHED / 2]));
    assert_int_equal(stats().exhaustions, 0);
}

/* ---- Hashes ---- */

static int compare_hashes(const void *a, const void *b) { return memcmp(a, b, sizeof(uint32_t)); }

TEST(a_hash_survives_moves_and_is_not_inherited) {
    FOR_EACH_WAY {
        Node **nodes = sparse_nodes(node_type);
        uintptr_t was_at = (uintptr_t)nodes[COUNT - 10] + (uintptr_t)nodes[0];
        uint32_t hashes[2 * COUNT / 10];
        for (size_t i = 0; i < COUNT; i += 10) hashes[i / 10] = tn_hash(self, nodes[i]);
        collect();
        nodes = roots[0];
        for (size_t i = 0; i < COUNT; i += 10)
            assert_int_equal(tn_hash(self, nodes[i]), hashes[i / 10]);
        bool moves = each_ != WAY_IN_PLACE && each_ != WAY_FULL && each_ != WAY_CONCURRENT;
        assert_int_equal((uintptr_t)nodes[COUNT - 10] + (uintptr_t)nodes[0] != was_at, moves);

        tn_store(self, &nodes[10]->left, NULL);
        for (size_t i = 20; i < COUNT; i += 10) tn_store(self, &nodes[i], NULL);
        collect();
        heap->budget.untraced = true; /* new nodes go to the holes */
        for (size_t i = 0; i < COUNT / 10; i++) hashes[COUNT / 10 + i] = tn_hash(self, new_node(0));
        qsort(hashes, COUNT_OF(hashes), sizeof *hashes, compare_hashes);
        for (size_t i = 1; i < COUNT_OF(hashes); i++)
            assert_int_not_equal(hashes[i - 1], hashes[i]);
    }
}

TEST(hashes_cost_memory_only_while_objects_have_them) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, 0);
    build_list(&roots[0], 1000000);
    tn_compact(self);
    const size_t *records = &heap->space.pool.ledger.bytes, without = *records;
    assert_null(heap->space.notes.sheets[NOTE_HASH]);
    size_t odd = 0;
    for (const Node *node = roots[0]; node; node = node->left) odd += tn_hash(self, node) % 2;
    assert_in_range(odd, 495000, 505000);
    assert_in_range(*records - without, 4000000, 5000000);
    roots[0] = NULL;
    tn_compact(self);
    assert_int_equal(*records, without);
}

/* ---- Objects that are written without barriers ---- */

typedef struct Coroutine {
    Node **values; /* in malloc memory */
    size_t depth;
} Coroutine;

static size_t stacks_traced, stacks_freed;

static void trace_values(tn_visitor *visitor, void *object) {
    Coroutine *coroutine = object;
    for (size_t i = 0; i < coroutine->depth; i++) tn_visit(visitor, &coroutine->values[i]);
    stacks_traced++;
}

static void free_values(tn_heap *owner, void *object) {
    (void)owner;
    free(((Coroutine *)object)->values);
    stacks_freed++;
}

static void push_value(long value) {
    Node *node = new_node(value);
    Coroutine *coroutine = roots[0];
    tn_begin_update(self);
    Node **grown = realloc(coroutine->values, (coroutine->depth + 1) * sizeof(Node *));
    assert_non_null(grown);
    grown[coroutine->depth++] = node;
    coroutine->values = grown;
    tn_end_update(self);
}

TEST(a_value_stack_is_written_without_barriers_and_dies_with_its_owner) {
    for (int stays_open = 0; stays_open < 2; stays_open++) {
        FOR_EACH_WAY {
            stacks_freed = 0;
            roots[0] = tn_new(
                self, tn_with_destructor(heap, TN_DEFINE_TRACED(heap, Coroutine, trace_values),
                                         free_values));
            tn_collect(self);
            tn_begin_writing(self, roots[0]);
            for (long i = 0; i < 5; i++) {
                push_value(i);
                if (i < 4) collect();
            }
            if (!stays_open) tn_end_writing(self, roots[0]);
            shake();
            for (long i = 0; i < 5; i++)
                assert_int_equal(((Coroutine *)roots[0])->values[i]->value, i);

            heap->options.verify = false;
            stacks_traced = 0;
            tn_collect_young(self);
            assert_int_equal(stacks_traced, stays_open);
            roots[0] = NULL;
            tn_collect(self);
            assert_int_equal(stacks_freed, 1);
        }
    }
}

/* ---- Steering ---- */

static uint64_t collections(void) { return stats().young_collections + stats().full_collections; }

TEST(nothing_is_collected_while_collection_is_disabled) {
    OPEN_HEAP(PRECISE | STEADY, .max_heap = 16 * MIB);
    Node *unrooted = new_node(PRIZE);
    tn_disable_collection(self);
    tn_disable_collection(self);
    tn_enable_collection(self);
    churn(12 * MIB);
    tn_collect(self);
    assert_false(tn_collect_for(self, TN_FOREVER));
    tn_external_allocated(self, 1000 * MIB);
    while (tn_new(self, node_type)) continue;
    assert_true(collections() == 0 && unrooted->value == PRIZE);
    tn_enable_collection(self);
    churn(32 * MIB);
}

static bool stop_collecting;

static void *collect_all_the_time(void *unused) {
    self = tn_attach_precise(heap);
    while (!LOAD(stop_collecting)) {
        tn_collect_young(self);
        tn_poll(self);
    }
    tn_detach(self);
    return unused;
}

TEST(disabling_waits_for_a_pause_that_has_begun) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    stop_collecting = false;
    pthread_t collector = start_thread(collect_all_the_time, NULL);
    while (LOAD(heap->pauses) < 300) {
        tn_disable_collection(self);
        uint64_t before = LOAD(heap->pauses);
        for (int i = 0; i < 100; i++) tn_poll(self);
        assert_int_equal(LOAD(heap->pauses), before);
        tn_enable_collection(self);
        for (unsigned turns = 0; turns < 20; os_back_off(&turns)) continue;
    }
    STORE(stop_collecting, true);
    join_thread(collector);
}

static void enable_too_often(void) {
    OPEN_HEAP(PRECISE, 0);
    tn_enable_collection(self);
}

TEST(an_unmatched_enable_is_named) { assert_aborts(enable_too_often, "when it is not disabled"); }

static bool idling;
static size_t collections_in_frames;

static void count_busy_collections(tn_heap *owner, const tn_collection *collection, void *data) {
    (void)owner, (void)data;
    collections_in_frames += collection->ended && !idling;
}

TEST(idle_time_does_all_the_collecting_of_a_frame_loop) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .gc_threads = TN_NONE, .eden_size = MIB);
    assert_false(tn_collect_for(self, TN_FOREVER));
    assert_int_equal(collections(), 0);
    tn_on_collection(heap, count_busy_collections, NULL);
    collections_in_frames = 0;
    for (int frame = 0; frame < 1000; frame++) {
        roots[frame / 8 % 8] = frame % 8 ? roots[frame / 8 % 8] : NULL;
        build_list(&roots[frame / 8 % 8], 4000);
        idling = true;
        while (tn_collect_for(self, TN_FOREVER)) continue;
        idling = false;
    }
    assert_true(stats().full_collections > 3 && stats().young_collections > 50);
    assert_int_equal(collections_in_frames, 0);
}

TEST(an_idle_call_leaves_what_does_not_fit) {
    open_scripted((tn_options){0});
    build_list(&roots[0], 500000);
    tn_collect(self);
    start_cycle();
    uint64_t before = collections();
    assert_true(tn_collect_for(self, 0));
    assert_true(tn_collect_for(self, TN_MICROSECONDS(20)));
    assert_true(heap_is_marking(heap) && collections() == before && heap->marker.work < 400000);
    assert_false(tn_collect_for(self, TN_FOREVER));
    assert_false(heap_is_marking(heap) || heap->sweeper.unfinished);
}

/* ---- Watching ---- */

static bool sum_nodes(tn_thread *thread, void *object, void *sum) {
    if (tn_type_of(thread, object) == node_type) *(long *)sum += ((Node *)object)->value;
    assert_non_null(tn_new_array(thread, bytes_type, 100));
    return true;
}

static bool stop_at_once(tn_thread *thread, void *object, void *count) {
    (void)object;
    ++*(long *)count;
    begin_capture();
    assert_false(tn_walk(thread, stop_at_once, count));
    assert_contains(end_capture(), "collection is disabled");
    return false;
}

TEST(a_walk_shows_each_live_object_once) {
    OPEN_HEAP(PRECISE, 0);
    build_list(&roots[0], COUNT);
    tn_collect(self);
    roots[0] = NULL;
    build_list(&roots[0], COUNT);
    long sum = 0, count = 0;
    assert_true(tn_walk(self, sum_nodes, &sum));
    assert_int_equal(sum, COUNT * (COUNT - 1) / 2);
    assert_true(tn_walk(self, stop_at_once, &count));
    assert_int_equal(count, 1);
}

static tn_collection told[8];
static size_t told_count;

static void note_collection(tn_heap *owner, const tn_collection *collection, void *data) {
    assert_true(data == told && tn_heap_stats(owner).max_heap);
    told[told_count++] = *collection;
}

TEST(callbacks_bracket_each_collection) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    told_count = 0;
    tn_on_collection(heap, note_collection, told);
    while (told_count < 2) new_node(0);
    tn_collect(self);
    tn_on_collection(heap, NULL, NULL);
    tn_collect(self);
    assert_int_equal(told_count, 4);
    for (size_t i = 0; i < 4; i++)
        assert_true(told[i].ended == i % 2 && told[i].requested == (i >= 2) &&
                    told[i].full == (i == 3));
    assert_true(told[1].pause_ns > 0 && told[1].bytes_before > told[1].bytes_after);
}

/* ---- Jumps ---- */

static jmp_buf catcher;

static bool jump_from_handler(tn_thread *thread, size_t bytes, void *count) {
    (void)thread, (void)bytes;
    ++*(long *)count;
    longjmp(catcher, 1);
}

static void jump_from_finalizer(tn_thread *thread, void *object, void *count) {
    jump_from_handler(thread, (size_t)object, count);
}

static bool jump_from_walk(tn_thread *thread, void *object, void *count) {
    return jump_from_handler(thread, (size_t)object, count);
}

static long jumps;

static NOINLINE void jump_in_way(int how) {
    for (int i = 0; i < 1000; i++) assert_non_null(tn_handle_new(self, new_node(0)));
    if (how == 0) TN_BLOCKING(self, jump_from_handler(self, 0, &jumps));
    if (how == 1) tn_new_array(self, bytes_type, 15 * MIB + 900 * KIB);
    if (how == 2) tn_run_finalizers(self, TN_ANY_ORDER, SIZE_MAX);
    if (how == 3) tn_walk(self, jump_from_walk, &jumps);
    if (how != 4) return;
    tn_begin_update(self);
    jump_from_handler(self, 0, &jumps);
}

static NOINLINE void catch_jump(int how) {
    tn_state state;
    tn_save_state(self, &state);
    if (!setjmp(catcher)) jump_in_way(how);
    tn_restore_state(self, &state);
}

TEST(one_call_restores_a_thread_after_a_jump) {
    for (int variant = 0; variant < 10; variant++) {
        OPEN_HEAP(variant % 2 ? SCANNED : PRECISE, .max_heap = 16 * MIB, .manual_finalizers = true);
        tn_on_exhaustion(heap, jump_from_handler, &jumps);
        for (int i = 0; i < 3; i++)
            assert_true(tn_set_finalizer(self, new_node(0), jump_from_finalizer, &jumps));
        heap->world.mutators->precise = true;
        tn_collect(self);
        heap->world.mutators->precise = variant % 2 == 0;
        tn_handle *outer = tn_handle_new(self, new_node(PRIZE));
        jumps = 0;
        for (int i = 0; i < 3; i++) catch_jump(variant / 2);
        assert_int_equal(jumps, 3);
        assert_ptr_equal(tn_scope_open(self).top, outer + 1);
        uint64_t before = collections();
        shake();
        assert_true(collections() > before);
        assert_int_equal(((Node *)outer->object)->value, PRIZE);
        assert_int_equal(stats().ready_finalizers, variant / 2 == 2 ? 0 : 3);
    }
}

/* ---- Porting ---- */

static Node *unregistered;

TEST(static_data_is_a_root_on_request) {
    for (int scanned = 0; scanned < 2; scanned++) {
        OPEN_HEAP(PRECISE, .scan_statics = scanned);
        unregistered = new_node(PRIZE);
        roots[0] = tn_ref_new(self, TN_WEAK, unregistered, NULL);
        shake();
        assert_ptr_equal(tn_ref_get(self, roots[0]), scanned ? unregistered : NULL);
        unregistered = NULL;
    }
}

TEST(the_current_thread_is_looked_up) {
    OPEN_HEAP(PRECISE, 0);
    tn_heap *other = tn_heap_create(NULL);
    assert_true(tn_current(heap) == self && tn_current(NULL) == self && !tn_current(other));
    tn_thread *second = tn_attach(other);
    assert_true(tn_current(heap) == self && tn_current(NULL) == second);

    roots[0] = new_node(0);
    tn_collect(self);
    Node *young = new_node(PRIZE);
    tn_store_current(&((Node *)roots[0])->left, young);
    tn_heap_destroy(other);
    shake();
    assert_int_equal(((Node *)roots[0])->left->value, PRIZE);
}

TEST(idle_time_finds_what_was_dropped_long_after_the_last_marking) {
    open_scripted((tn_options){0});
    roots[0] = new_node(0);
    roots[1] = tn_ref_new(self, TN_WEAK, roots[0], NULL);
    tn_collect(self);
    roots[0] = NULL;
    for (int round = 0; round < 2; round++) {
        heap->last_cycle_ended = os_nanoseconds() - TN_MILLISECONDS(1500);
        while (tn_collect_for(self, TN_MILLISECONDS(100))) continue;
        assert_null(tn_ref_get(self, roots[1]));
        /* With nothing allocated in between, the next waits twice as long. */
        assert_int_equal(stats().full_collections, 2);
    }
}
