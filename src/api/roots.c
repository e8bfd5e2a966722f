/* Entry points for registered roots. */
#include "threads/roots.h"

#include "cycle/heap.h"

static tn_root *register_root(tn_heap *heap, mutator *owner, root_source source) {
    if (!source.name) source.name = "unnamed";
    heap_lock(heap);
    tn_root *root = root_add(&heap->world, owner, source);
    heap_unlock(heap);
    if (!root) report("cannot add the root \"%s\": out of memory", source.name);
    return root;
}

static const char *check_range(const tn_heap *heap, const void *start, size_t count,
                               const type *element) {
    if (!element) return "it has no type; did that type's definition fail?";
    if (type_is_array(element)) return "its type must be that of one element, not of an array";
    if (type_is_leaf(element)) return "its type holds no references";
    if (count > PTRDIFF_MAX / element->info.size) return "its count is too large";
    if (count && (!start || (uintptr_t)start % WORD)) return "its address is NULL, or not aligned";
    return map_contains(&heap->space.pool.map, start) ? "it lies inside the heap" : NULL;
}

static tn_root *register_range(tn_heap *heap, mutator *owner, const char *name, void *start,
                               size_t count, tn_type element) {
    const char *fault = check_range(heap, start, count, type_from(element));
    if (fault) {
        report("cannot add the root \"%s\": %s", name ? name : "unnamed", fault);
        return NULL;
    }
    root_source source = {.name = name, .kind = ROOT_VALUES, .start = start, .count = count};
    if (element == heap->types.reference) {
        source.kind = ROOT_REFERENCES;
    } else if (element == heap->types.ambiguous) {
        source.kind = ROOT_AMBIGUOUS;
    } else {
        source.element = type_from(element);
    }
    return register_root(heap, owner, source);
}

tn_root *tn_add_roots(tn_heap *heap, const char *name, void *start, size_t count, tn_type element) {
    return register_range(heap, NULL, name, start, count, element);
}

tn_root *tn_add_thread_roots(tn_thread *self, const char *name, void *start, size_t count,
                             tn_type element) {
    return register_range(tn_heap_of(self), mutator_of(self), name, start, count, element);
}

tn_root *tn_add_root_callback(tn_heap *heap, const char *name, tn_trace_fn trace, void *data) {
    if (!trace) FATAL("tn_add_root_callback with no callback");
    return register_root(
        heap, NULL,
        (root_source){.name = name, .kind = ROOT_CALLBACK, .start = data, .trace = trace});
}

tn_root *tn_add_forbidden_range(tn_heap *heap, const char *name, void *start, size_t bytes) {
    return register_root(
        heap, NULL,
        (root_source){.name = name, .kind = ROOT_FORBIDDEN, .start = start, .count = bytes});
}

void tn_remove_root(tn_heap *heap, tn_root *root) {
    if (!root) return;
    heap_lock(heap);
    root_remove(&heap->world, root);
    heap_unlock(heap);
}
