// The header's macros and inline paths, as C++.
#include <tenure.h>

namespace {
struct Node {
    Node *left, *right;
    uintptr_t tagged;
};
struct Pair {
    Node nodes[2];
};
struct Other {
    long padding;
};
struct Derived : Other, Node {};
Node *global;
} // namespace

int main() {
    tn_heap *heap = tn_heap_create(nullptr);
    tn_thread *self = tn_attach_precise(heap);
    tn_type node = TN_DEFINE(heap, Node, left, right);
    tn_type tagged = TN_DEFINE_FIELDS(heap, Node, TN_TAGGED(Node, tagged, 1, TN_TAG(0)));
    TN_DEFINE_FIELDS(heap, Pair, TN_NESTED(Pair, nodes, TN_DEFINE(heap, Node, left)));
    TN_ADD_ROOT(heap, global);

    global = static_cast<Node *>(tn_new(self, node));
    tn_collect(self);
    tn_store(self, &global->left, tn_new(self, tagged));
    tn_store(self, &global->right, nullptr);
    TN_BLOCKING(self, (void)0);
    tn_collect(self);

    // A store converts as an assignment would.
    static Derived outside;
    tn_store(self, &global->right, &outside);

    bool intact = global->right == &outside && tn_type_of(self, global->left) == tagged;
    tn_heap_destroy(heap);
    return intact ? 0 : 1;
}
