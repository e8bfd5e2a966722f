/* The types of the library's own objects. */
#ifndef TENURE_BUILTIN_H
#define TENURE_BUILTIN_H

#include "cycle/heap.h"

/* Takes over a type that has no bins yet. Returns it or the equal one that came before; or NULL,
 * with a report. */
INTERNAL tn_type adopt_type(tn_heap *heap, type *candidate);

/* A struct whose first word is a weak slot of this strength, and whose next `references` are
 * strong. An ephemeron's value does not count as one of those, and lies before them. */
INTERNAL tn_type define_weak_holder(tn_heap *heap, const char *name, size_t size, strength of,
                                    size_t references);

/* Each defines the types of one file, and returns false, with a report, if there is no memory. */
INTERNAL bool references_init(tn_heap *heap);
INTERNAL bool weak_maps_init(tn_heap *heap);
INTERNAL bool fibers_init(tn_heap *heap);

/* Defined in references.c. Gives the child's queues descriptors of their own. */
INTERNAL void queues_after_fork(tn_heap *heap);

/* Defined in references.c, for ephemerons of any type. */
INTERNAL void *read_weakly(tn_thread *self, const void *slot, strength of);
INTERNAL tn_ephemeron *ephemeron_new(tn_thread *self, tn_type of, void *key, void *value);

/* The type of an object, given its start; NULL if that is outside the heap. */
static inline const type *type_at(const tn_thread *self, const void *object) {
    const block_map *map = &mutator_space(mutator_of(self))->pool.map;
    return map_contains(map, object) ? block_at(map, object)->type : NULL;
}

static inline _Noreturn void fail_for_type(const char *action, const type *found,
                                           const char *wanted) {
    FATAL("%s needs an object of type %s, and was given %s", action, wanted,
          found ? found->name : "NULL or a wild address");
}

static inline void expect_type(const tn_thread *self, const char *action, const void *object,
                               tn_type wanted) {
    const type *found = type_at(self, object);
    if (UNLIKELY(found != type_from(wanted))) fail_for_type(action, found, type_from(wanted)->name);
}

/* Allocates, and keeps two references up to date meanwhile, for a thread that is precise. */
INTERNAL void *new_keeping_in_handles(tn_thread *self, tn_type of, void **first, void **second);

/* The same, with no handles if the buffer has a cell. A preemption could take that away. */
ALWAYS_INLINE void *new_keeping(tn_thread *self, tn_type of, void **first, void **second) {
    const tn_buffer *buffer = (const tn_buffer *)(const void *)((const char *)self + of->buffer);
    tn_begin_update(self);
    void *object = buffer->cursor != buffer->limit ? tn_new(self, of) : NULL;
    tn_end_update(self);
    if (LIKELY(object)) return object;
    void *kept[] = {*first, *second};
    object = new_keeping_in_handles(self, of, &kept[0], &kept[1]);
    *first = kept[0];
    *second = kept[1];
    return object;
}

#endif
