// tenure.hpp, and C++ exceptions through the library.
#include <tenure.hpp>

#include <cstdio>
#include <stdexcept>

namespace {
struct Node {
    tn::field<Node> left, right;
    tn::weak_field<Node> parent;
    long value;
};

tn_type node_type;

void check(bool holds, const char *what) {
    if (holds) return;
    (void)std::fprintf(stderr, "failed: %s\n", what);
    std::abort();
}

Node *new_node(tn_thread *self, long value) {
    Node *node = tn::make<Node>(self, node_type);
    node->value = value;
    return node;
}

void fields_apply_the_barrier(tn_thread *self) {
    tn::scope scope(self);
    tn::handle<Node> old(self, new_node(self, 1));
    tn::global<Node> other(self, new_node(self, 2));
    tn_collect(self);
    Node *young = new_node(self, 3);
    old->left = young;
    other->right = old->left;
    young = new_node(self, 4);
    old->right.set(self, young);
    young = new_node(self, 5);
    old->parent.set(self, young);
    other->parent.set(self, old);
    tn_collect_young(self);
    check(old->left->value == 3 && old->right->value == 4 && other->right == old->left,
          "fields follow their objects");
    check(!old->parent.get(self) && other->parent.get(self) == old, "weak fields are weak");
}

void throw_from_brackets(tn_thread *self, bool blocked) {
    tn::scope scope(self);
    for (int i = 0; i < 1000; i++) tn::handle<Node>(self, nullptr).set(nullptr);
    if (blocked) {
        tn::safe_region region(self);
        throw std::runtime_error("in a safe region");
    }
    tn::update update(self);
    throw std::runtime_error("in an update");
}

void exceptions_leave_brackets(tn_thread *self) {
    const tn_handle *top = tn_scope_open(self).top;
    for (bool blocked : {false, true}) {
        try {
            throw_from_brackets(self, blocked);
        } catch (const std::runtime_error &) {
            tn_collect(self);
        }
    }
    check(tn_scope_open(self).top == top, "scopes are closed");
}

template <typename Body> int count_exceptions(tn_thread *self, Body body) {
    int count = 0;
    for (int i = 0; i < 3; i++) {
        tn_state state;
        tn_save_state(self, &state);
        try {
            body();
        } catch (const std::exception &) {
            tn_restore_state(self, &state);
            count++;
        }
    }
    return count;
}

void exceptions_leave_callbacks(tn_thread *self) {
    tn_heap *heap = tn_heap_of(self);
    for (int i = 0; i < 2; i++)
        tn_set_finalizer(
            self, new_node(self, 0),
            [](tn_thread *, void *, void *) { throw std::runtime_error("in a finalizer"); },
            nullptr);
    tn_collect(self);
    check(count_exceptions(self, [self] { tn_run_finalizers(self, TN_ANY_ORDER, SIZE_MAX); }) == 2,
          "each finalizer runs once");

    tn_type bytes = tn_define_array(heap, TN_DEFINE(heap, char));
    check(count_exceptions(self, [=] { tn::make_array<char>(self, bytes, SIZE_MAX); }) == 3,
          "exhaustion throws");
    tn_on_exhaustion(
        heap,
        [](tn_thread *, size_t, void *) -> bool { throw std::length_error("in the handler"); },
        nullptr);
    check(count_exceptions(self, [=] { tn_new_array(self, bytes, SIZE_MAX); }) == 3,
          "the handler runs each time");
}
} // namespace

int main() try {
    tn_options options{};
    options.verify = options.manual_finalizers = true;
    tn_heap *heap = tn_heap_create(&options);
    node_type = TN_DEFINE_FIELDS(heap, Node, TN_REF(Node, left), TN_REF(Node, right),
                                 TN_WEAK_REF(Node, parent));
    {
        tn::attachment self(heap, tn::stack::precise);
        fields_apply_the_barrier(self);
        exceptions_leave_brackets(self);
        exceptions_leave_callbacks(self);
    }
    {
        tn::attachment self(heap);
        exceptions_leave_brackets(self);
    }
    check(!tn_current(heap), "the thread is detached");
    tn_heap_destroy(heap);
    return 0;
} catch (...) {
    return 1;
}
