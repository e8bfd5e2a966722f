#include "support.h"

tn_heap *heap;
_Thread_local tn_thread *self;
tn_type node_type, refs_type, bytes_type;
void *roots[8];

void open_heap(tn_options options, unsigned flags) {
    close_heap();
    const char *stress = getenv("TEST_STRESS");
    if (stress && !(flags & STEADY)) options.stress = (unsigned)strtoul(stress, NULL, 10);
    options.verify = !(flags & UNVERIFIED);
    heap = tn_heap_create(&options);
    assert_non_null(heap);
    self = flags & SCANNED ? tn_attach(heap) : tn_attach_precise(heap);
    node_type = TN_DEFINE(heap, Node, left, right);
    refs_type = tn_define_array(heap, tn_reference_type(heap));
    bytes_type = tn_define_array(heap, TN_DEFINE(heap, char));
    memset(roots, 0, sizeof roots);
    assert_non_null(TN_ADD_ROOT(heap, roots));
}

void close_heap(void) {
    tn_heap_destroy(heap);
    heap = NULL;
    self = NULL;
}

Node *new_node(long value) {
    Node *node = tn_new(self, node_type);
    assert_non_null(node);
    node->value = value;
    return node;
}

Node *old_node(void) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    roots[0] = new_node(0);
    tn_collect(self);
    return roots[0];
}

void build_list(void **root, long count) {
    for (long i = 0; i < count; i++) {
        Node *node = new_node(i);
        tn_init(&node->left, *root);
        *root = node;
    }
}

void check_list(const Node *list, long count) {
    for (; list && list->value == count - 1; list = list->left) count--;
    assert_null(list);
    assert_int_equal(count, 0);
}

void churn(size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof(Node); i++) new_node(-1);
}

void shake(void) {
    void (*const collections[])(tn_thread *) = {tn_collect_young, tn_collect_young, tn_collect,
                                                tn_compact};
    for (size_t i = 0; i < 4; i++) {
        collections[i](self);
        churn(16 * KIB);
    }
}

tn_stats stats(void) { return tn_heap_stats(heap); }

void *join_thread(pthread_t thread) {
    void *result = NULL;
    TN_BLOCKING(self, pthread_join(thread, &result));
    return result;
}

void run_case(void (*body)(void)) { body(); }
void end_case(void) { close_heap(); }
