/* Entry points for objects: allocation's slow path, resizing, and what an object can be asked. */
#include "cycle/allocate.h"
#include "heap/remembered.h"

#include <string.h>

void *tn_allocate_slow(tn_thread *self, tn_type handle, size_t length) {
    const type *of = type_from(handle);
    if (UNLIKELY(length && !type_is_array(of)))
        FATAL("tn_new_array of %s, which has no tail", of->name);
    return allocate(mutator_of(self), of, type_size(of, length));
}

/* The head of the block that holds an object, or NULL. */
static const block *head_of(const tn_thread *self, const void *object) {
    return cell_around(&mutator_space(mutator_of(self))->pool.map, object).block;
}

tn_type tn_type_of(const tn_thread *self, const void *object) {
    const block *head = head_of(self, object);
    return head ? (tn_type)head->type : NULL;
}

size_t tn_size_of(const tn_thread *self, const void *object) {
    const block *head = head_of(self, object);
    return head ? head->extent : 0;
}

size_t tn_capacity_of(const tn_thread *self, const void *object) {
    tn_type of = tn_type_of(self, object);
    return of && of->element_size ? (tn_size_of(self, object) - of->size) / of->element_size : 0;
}

bool tn_is_old(const tn_thread *self, const void *object) {
    return state_has(&mutator_space(mutator_of(self))->pool.map, object, STATE_OLD);
}

/* A run that grows gets an eighth more than it needs, as a size class would give it, so growing by
 * small steps takes linear time. */
static size_t roomy_size(const type *of, size_t length, size_t new_length) {
    size_t size = type_size(of, new_length);
    bool creeping = size > MAX_CELL && new_length > length && new_length - length < length / 8;
    return creeping ? type_size(of, length + length / 8) : size;
}

void *tn_resize(tn_thread *self, void *array, size_t length, size_t new_length) {
    const type *of = type_from(tn_type_of(self, array));
    if (!of || !type_is_array(of))
        FATAL("tn_resize of %s, which is no array", of ? of->name : "an address outside the heap");
    size_t capacity = tn_capacity_of(self, array);
    if (length > capacity)
        FATAL("tn_resize of a %s with length %zu, but room for %zu", of->name, length, capacity);

    size_t kept = type_size(of, min_size(length, new_length));
    if (new_length <= capacity && new_length >= capacity - capacity / 4) {
        memset((char *)array + kept, 0, type_size(of, max_size(length, new_length)) - kept);
        return array;
    }

    tn_scope scope = tn_scope_open(self);
    tn_handle *source = tn_handle_new(self, array);
    void *resized =
        source ? allocate(mutator_of(self), of, roomy_size(of, length, new_length)) : NULL;
    if (resized) {
        memcpy(resized, source->object, kept); /* an initialising store */
        if (of->uninitialized) memset((char *)resized + kept, 0, type_size(of, new_length) - kept);
    }
    tn_scope_close(self, scope);
    return resized;
}
