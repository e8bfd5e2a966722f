/* Misuse is named before it can do harm. */
#include "support.h"

#include "cycle/marking.h"

static void detach_twice(void) {
    old_node();
    tn_detach(self);
    tn_detach(self);
}

static void allocate_in_safe_region(void) {
    old_node();
    new_node(0); /* so that there is room in the buffer */
    TN_BLOCKING(self, new_node(1));
}

static void allocate_while_tracing(tn_visitor *visitor, void *data) {
    (void)visitor, (void)data;
    new_node(1);
}

static void allocate_in_callback(void) {
    old_node();
    tn_add_root_callback(heap, "allocates", allocate_while_tracing, NULL);
    tn_collect(self);
}

static NOINLINE void enter_and_return(void) {
    tn_enter_safe_region(self);
    scrub_stack();
}

static void leave_in_another_function(void) {
    OPEN_HEAP(SCANNED, 0);
    enter_and_return();
    tn_leave_safe_region(self);
}

static void make_array_of_struct(void) {
    old_node();
    tn_new_array(self, node_type, 3);
}

static void use_a_freed_handle(void) {
    old_node();
    tn_global *global = tn_global_new(self, NULL);
    tn_global_free(self, global);
    tn_global_get(self, global);
}

TEST(misuse_of_a_call_is_named) {
    assert_aborts(detach_twice, "already detached");
    assert_aborts(allocate_in_safe_region, "allocation inside a safe region");
    assert_aborts(allocate_in_callback, "allocation inside a trace, root or collection callback");
    assert_aborts(leave_in_another_function, "entered in one function and left in another");
    assert_aborts(make_array_of_struct, "Node, which has no tail");
    assert_aborts(use_a_freed_handle, "has been freed");
}

/* ---- Stores. None of these would leave the inline path if the thread were running. ---- */

static Node *young_node_with_defaults(void) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, .gc_threads = TN_NONE);
    return roots[0] = new_node(0);
}

static void store_in_safe_region(void) {
    Node *node = young_node_with_defaults();
    TN_BLOCKING(self, tn_store(self, &node->left, node));
}

static void store_into_itself(tn_visitor *visitor, void *object) {
    (void)visitor;
    tn_store(self, &((Node *)object)->left, (Node *)object);
}

static void store_in_trace_callback(void) {
    young_node_with_defaults();
    roots[1] = tn_new(self, TN_DEFINE_TRACED(heap, Node, store_into_itself));
    tn_collect_young(self);
}

static bool is_armed;

static void store_if_armed(tn_visitor *visitor, void *object) {
    if (is_armed) store_into_itself(visitor, object);
}

static void store_while_helping_to_mark(void) {
    young_node_with_defaults();
    tn_layout layout = {
        .name = "Traced", .size = sizeof(Node), .trace = store_if_armed, .concurrent_trace = true};
    roots[1] = tn_new(self, tn_define(heap, &layout));
    tn_compact(self);
    pause_run(mutator_of(self), (pause_request){.kind = COLLECT_MARKING, .cause = CAUSE_REQUEST});
    is_armed = true;
    marking_assist(mutator_of(self), NO_DEADLINE, SIZE_MAX);
}

TEST(a_store_where_none_may_be_is_named_without_verify) {
    assert_aborts(store_in_safe_region, "a reference was stored inside a safe region");
    assert_aborts(store_in_trace_callback, "a reference was stored inside a trace, root or");
    assert_aborts(store_while_helping_to_mark, "a reference was stored inside a trace, root or");
}

/* ---- Whose thread it is ---- */

static void (*const uses[])(tn_thread *) = {tn_collect, tn_begin_polling, tn_disable_collection};
static size_t chosen_use;

static void *use_thread(void *thread) {
    size_t others = COUNT_OF(uses);
    if (chosen_use < others) uses[chosen_use](thread);
    if (chosen_use == others) tn_new(thread, node_type);
    if (chosen_use == others + 1) tn_global_new(thread, NULL);
    if (chosen_use == others + 2) TN_BLOCKING(thread, (void)0);
    return NULL;
}

static void use_it_on_another_thread(void) {
    OPEN_HEAP(PRECISE | STEADY | UNVERIFIED, 0);
    pthread_join(start_thread(use_thread, self), NULL);
}

static void use_it_after_detaching(void) {
    young_node_with_defaults();
    tn_detach(self);
    use_thread(self);
}

static void store_after_detaching(void) {
    Node *node = young_node_with_defaults();
    tn_detach(self);
    tn_store(self, &node->left, node);
}

TEST(another_threads_tn_thread_or_a_detached_one_is_named_without_verify) {
    for (chosen_use = 0; chosen_use < COUNT_OF(uses) + 3; chosen_use++) {
        assert_aborts(use_it_on_another_thread, "with another thread's tn_thread");
        assert_aborts(use_it_after_detaching, "with a tn_thread that has been detached");
    }
    assert_aborts(store_after_detaching, "stored with a tn_thread that has been detached");
}

static void *close_scope_and_collect(void *scope) {
    self = tn_attach_precise(heap);
    tn_scope_close(self, *(tn_scope *)scope);
    tn_collect_young(self);
    return NULL;
}

static void close_another_threads_scope(void) {
    young_node_with_defaults();
    tn_scope scope = tn_scope_open(self);
    join_thread(start_thread(close_scope_and_collect, &scope));
}

TEST(another_threads_scope_is_named) {
    assert_aborts(close_another_threads_scope, "a scope of another thread or fiber");
}
