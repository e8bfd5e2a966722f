/* A hash set of heap objects, strong or weak, that is read without a lock.
 *
 * It is open, and a place that has been used is never emptied, so a reader finds whatever was there
 * when it began. A weak set holds ephemerons, whose keys last through finalization: an object that
 * may yet be resurrected must stay the canonical one. The place of a dead one is used again, or
 * dropped when the set is rebuilt. */
#ifndef TENURE_TABLE_H
#define TENURE_TABLE_H

#include "runtime/kit.h"

typedef struct table_place {
    void *holder; /* the object or its ephemeron; NULL if the place was never used */
    uint32_t hash;
} table_place;

typedef struct table_places {
    size_t capacity; /* a power of two */
    table_place each[];
} table_places;

/* Lies inside a heap object that never moves, whose type lists `places`. */
typedef struct table {
    table_places *places;
    tn_type places_type;
    size_t used; /* this and the next are under the lock */
    size_t additions;
    uint32_t lock;
    bool weak;
} table;

INTERNAL tn_type table_places_type(tn_heap *heap);
INTERNAL void *table_find(tn_thread *self, const table *set, const void *key, uint32_t hash,
                          tn_equal_fn equal);

/* Returns the equal object that was there, or this one, or NULL if there is no memory. Safepoint.
 */
INTERNAL void *table_add(tn_thread *self, table *set, void *object, uint32_t hash,
                         tn_equal_fn equal);

#endif
