/* Entry points for types. */
#include "cycle/heap.h"

#include <stdio.h>

tn_type tn_define(tn_heap *heap, const tn_layout *layout) {
    if (!heap) FATAL("defining a type for a NULL heap; did tn_heap_create fail?");
    type_table *table = &heap->space.types;
    type *candidate = type_from_layout(table, layout);
    if (!candidate) return NULL;

    heap_lock(heap);
    const type *defined = type_intern(table, candidate);
    if (defined &&
        !scavenger_reserve(&heap->scavenger,
                           1 + (heap->helpers == HELPERS_STARTED ? heap->crew.size : 0))) {
        report("cannot define %s: out of memory", defined->name);
        defined = NULL;
    }
    heap_unlock(heap);
    return defined ? &defined->info : NULL;
}

tn_type tn_define_array(tn_heap *heap, tn_type element) {
    if (!element) {
        report("cannot define an array: its element has no type; did that type's definition fail?");
        return NULL;
    }
    char name[256];
    (void)snprintf(name, sizeof name, "%.250s[]", type_from(element)->name);
    return tn_define(heap, &(tn_layout){.name = name,
                                        .element = element,
                                        .uninitialized = type_from(element)->uninitialized});
}

tn_type tn_reference_type(tn_heap *heap) { return heap->reference_type; }
tn_type tn_ambiguous_type(tn_heap *heap) { return heap->ambiguous_type; }

const char *tn_type_name(tn_type of) { return of ? type_from(of)->name : NULL; }

void tn_visit(tn_visitor *phase, void *slot) {
    uintptr_t word = load_slot(slot);
    visitor visit = {phase->reference, ignore_ambiguous};
    visit_address(slot, word, word, phase->holder, visit, phase->context);
}
