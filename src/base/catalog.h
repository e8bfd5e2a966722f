/* Arrays that grow, and a numbered set of byte strings, in memory that comes straight from the
 * system. They work in a pause, and when the heap is full. Both start as all zeros. */
#ifndef TENURE_CATALOG_H
#define TENURE_CATALOG_H

#include "base/base.h"

typedef struct growing {
    char *start;
    size_t used, capacity;
    bool failed; /* for want of memory, at some time */
} growing;

#define GROWING(type, array) ((type *)(void *)(array).start)

/* Zeroed room at the end, or NULL. */
INTERNAL void *growing_add(growing *array, size_t bytes);
INTERNAL void growing_free(growing *array);

/* FNV-1a, which goes on from any earlier hash. */
static inline uint32_t hash_more(uint32_t hash, const void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * 16777619U;
    return hash;
}

typedef struct catalog {
    growing bytes, entries, places;
    uint32_t count;
} catalog;

#define NOT_CATALOGED UINT32_MAX

/* The number of this string, counting from zero; or NOT_CATALOGED if there is no memory. */
INTERNAL uint32_t catalog_add(catalog *set, const void *bytes, size_t count);

/* It is aligned to a word, and good until the next addition. */
INTERNAL const char *catalog_get(const catalog *set, uint32_t number, size_t *count);
INTERNAL void catalog_free(catalog *set);

#endif
