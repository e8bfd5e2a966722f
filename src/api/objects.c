/* Entry points for objects: allocation's slow path, resizing, and what an object can be asked. */
#include "api/builtin.h"
#include "api/bulk.h"
#include "cycle/allocate.h"

#include <string.h>

void *tn_allocate_slow(tn_thread *self, tn_type handle, size_t length) {
    const type *of = type_from(handle);
    if (UNLIKELY(length && !type_is_array(of)))
        FATAL("tn_new_array of %s, which has no tail", of->name);
    return allocate(mutator_of(self), of, type_size(of, length));
}

NOINLINE void *new_keeping_in_handles(tn_thread *self, tn_type of, void **first, void **second) {
    tn_scope scope = tn_scope_open(self);
    tn_handle *one = tn_handle_new(self, *first),
              *other = one ? tn_handle_new(self, *second) : NULL;
    void *object = other ? tn_new(self, of) : NULL;
    if (other) {
        *first = one->object;
        *second = other->object;
    }
    tn_scope_close(self, scope);
    return object;
}

typedef struct object_facts {
    const type *type;
    size_t size;
} object_facts;

/* Zeroes for an address outside the heap. The object is held until both have been read, or a
 * preempted thread might find its block reused. */
static object_facts facts_of(const tn_thread *self, const void *object) {
    const block *head = cell_around(&mutator_space(mutator_of(self))->pool.map, object).block;
    object_facts facts = head ? (object_facts){head->type, head->extent} : (object_facts){0};
    tn_keep_alive(object);
    return facts;
}

tn_type tn_type_of(const tn_thread *self, const void *object) {
    return (tn_type)facts_of(self, object).type;
}

size_t tn_size_of(const tn_thread *self, const void *object) { return facts_of(self, object).size; }

size_t tn_capacity_of(const tn_thread *self, const void *object) {
    tn_type of = tn_type_of(self, object);
    return of && of->element_size ? (tn_size_of(self, object) - of->size) / of->element_size : 0;
}

bool tn_is_old(const tn_thread *self, const void *object) {
    return state_has(&mutator_space(mutator_of(self))->pool.map, object, STATE_OLD);
}

static bool has_room_for(tn_heap *heap, size_t size) {
    heap_lock(heap);
    size_t room = pool_room(&heap->space.pool),
           after_collection = excess(heap->space.pool.limit, heap->live_bytes);
    heap_unlock(heap);
    return size < room || size < after_collection / 4;
}

/* A run that grows gets an eighth more than it needs, as a size class would give it, so growing by
 * small steps takes linear time. In a tight heap it gets what it asks for. */
static size_t roomy_size(tn_heap *heap, const type *of, size_t length, size_t new_length) {
    size_t size = type_size(of, new_length), roomy = type_size(of, length + length / 8);
    return size > MAX_CELL && new_length > length && size < roomy && has_room_for(heap, roomy)
               ? roomy
               : size;
}

/* Moving to a smaller cell saves memory, but must not be what fails for want of it. */
static bool stays_in_its_cell(tn_heap *heap, const type *of, size_t capacity, size_t new_length) {
    return new_length <= capacity && (new_length >= capacity - capacity / 4 ||
                                      !has_room_for(heap, type_size(of, new_length) + BLOCK_COST));
}

void *tn_resize(tn_thread *self, void *array, size_t length, size_t new_length) {
    const type *of = type_from(tn_type_of(self, array));
    if (!of || !type_is_array(of))
        FATAL("tn_resize of %s, which is no array", of ? of->name : "an address outside the heap");
    size_t capacity = tn_capacity_of(self, array);
    if (length > capacity)
        FATAL("tn_resize of a %s with length %zu, but room for %zu", of->name, length, capacity);

    mutator *thread = mutator_of(self);
    size_t shared = min_size(length, new_length), kept = type_size(of, shared);
    if (stays_in_its_cell(heap_of(thread), of, capacity, new_length)) {
        memset((char *)array + kept, 0, type_size(of, max_size(length, new_length)) - kept);
        return array;
    }

    tn_scope scope = tn_scope_open(self);
    tn_handle *source = tn_handle_new(self, array);
    char *resized =
        source ? allocate(thread, of, roomy_size(heap_of(thread), of, length, new_length)) : NULL;
    if (resized) {
        const char *from = source->object;
        size_t fixed = of->info.size, element = of->info.element_size;
        if (fixed) bulk_copy(thread, resized, from, 1, fixed, fixed);
        bulk_copy(thread, resized + fixed, from + fixed, shared, element, element);
        if (of->uninitialized) memset(resized + kept, 0, type_size(of, new_length) - kept);
    }
    tn_scope_close(self, scope);
    return resized;
}
