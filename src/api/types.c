/* Entry points for types. */
#include "api/builtin.h"

#include <stdio.h>

tn_type adopt_type(tn_heap *heap, type *candidate) {
    type_table *table = &heap->space.types;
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

tn_type tn_define(tn_heap *heap, const tn_layout *layout) {
    if (!heap) FATAL("defining a type for a NULL heap; did tn_heap_create fail?");
    type *candidate = type_from_layout(&heap->space.types, layout);
    return candidate ? adopt_type(heap, candidate) : NULL;
}

tn_type define_weak_holder(tn_heap *heap, const char *name, size_t size, strength of,
                           size_t references) {
    size_t weak_words = of == STRENGTH_EPHEMERON ? 2 : 1;
    tn_field fields[] = {
        tn_plain_field(of == STRENGTH_EPHEMERON ? "key or value" : "referent", 0, WORD,
                       TN_FIELD_WEAK),
        tn_plain_field("others", weak_words * WORD, references * WORD, TN_FIELD_REFERENCE)};
    tn_layout layout = {
        .name = name, .size = size, .fields = fields, .field_count = references ? 2 : 1};
    type *made = type_from_layout(&heap->space.types, &layout);
    if (!made) return NULL;
    made->fields[0].strength = of;
    made->leads_weakly = true;
    made->other_refs = (uint8_t)((bit_mask(references) - 1) << weak_words);
    made->indivisible = of == STRENGTH_EPHEMERON;
    return adopt_type(heap, made);
}

/* NULL, with a report, if it cannot be had. */
static type *copy_for(tn_heap *heap, const char *action, const type *original) {
    const char *fault = !original ? "it is NULL; did its definition fail?"
                        : original->table != &heap->space.types ? "it is from another heap"
                                                                : NULL;
    type *copy = fault ? NULL : type_copy(original);
    if (!copy) report("%s of a type failed: %s", action, fault ? fault : "out of memory");
    return copy;
}

tn_type tn_immovable(tn_heap *heap, tn_type original) {
    type *copy = copy_for(heap, "tn_immovable", type_from(original));
    if (!copy) return NULL;
    copy->immovable = true;
    return adopt_type(heap, copy);
}

tn_type tn_with_destructor(tn_heap *heap, tn_type original, tn_destructor_fn destroy) {
    if (original && (original->element_size || original->size > MAX_CELL)) {
        report("cannot give %s a destructor: it has a tail, or is over 8 KiB; use a finalizer",
               tn_type_name(original));
        return NULL;
    }
    type *copy = copy_for(heap, "tn_with_destructor", type_from(original));
    if (!copy) return NULL;
    copy->destroy = destroy;
    return adopt_type(heap, copy);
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

tn_type tn_reference_type(tn_heap *heap) { return heap->types.reference; }
tn_type tn_weak_type(tn_heap *heap) { return heap->types.weak; }
tn_type tn_ambiguous_type(tn_heap *heap) { return heap->types.ambiguous; }

const char *tn_type_name(tn_type of) { return of ? type_from(of)->name : NULL; }

void tn_visit(tn_visitor *phase, void *slot) {
    count_visit(phase);
    scan_held(slot, phase->holder, phase->visit, phase->context);
}

void tn_visit_weak(tn_visitor *phase, void *slot) {
    count_visit(phase);
    scan_weak(&(weak_slot){slot, NULL, phase->holder, STRENGTH_WEAK_SLOT}, phase->visit,
              phase->context);
}

void tn_visit_ephemeron(tn_visitor *phase, void *key_slot, void *value_slot) {
    count_visit(phase);
    scan_weak(&(weak_slot){key_slot, value_slot, phase->holder, STRENGTH_EPHEMERON}, phase->visit,
              phase->context);
}
