#include "base/catalog.h"

#include <string.h>

void *growing_add(growing *array, size_t bytes) {
    if (bytes > array->capacity - array->used || !array->start) {
        size_t capacity =
            round_up(max_size(2 * array->capacity, array->used + bytes + 1), 16 * OS_PAGE);
        char *larger = os_reserve(capacity, OS_PAGE);
        array->failed |= !larger;
        if (!larger) return NULL;
        if (array->start) memcpy(larger, array->start, array->used);
        os_release(array->start, array->capacity);
        array->start = larger;
        array->capacity = capacity;
    }
    array->used += bytes;
    return array->start + array->used - bytes;
}

void growing_free(growing *array) {
    os_release(array->start, array->capacity);
    *array = (growing){0};
}

typedef struct catalog_entry {
    size_t offset;
    uint32_t count, hash;
} catalog_entry;

/* A place holds an entry's number plus one. */
static uint32_t *place_for(const catalog *set, uint32_t hash, const void *bytes, size_t count) {
    uint32_t *places = GROWING(uint32_t, set->places);
    for (size_t at = hash;; at++) {
        uint32_t *place = &places[at & (set->places.used / sizeof *places - 1)];
        const catalog_entry *entry =
            *place ? &GROWING(catalog_entry, set->entries)[*place - 1] : NULL;
        if (!entry || (bytes && entry->hash == hash && entry->count == count &&
                       memcmp(set->bytes.start + entry->offset, bytes, count) == 0))
            return place;
    }
}

static bool have_free_places(catalog *set) {
    if (2 * (size_t)set->count < set->places.used / sizeof(uint32_t)) return true;
    growing larger = {0};
    if (!growing_add(&larger, max_size(2 * set->places.used, OS_PAGE))) return false;
    growing_free(&set->places);
    set->places = larger;
    for (uint32_t i = 0; i < set->count; i++)
        *place_for(set, GROWING(catalog_entry, set->entries)[i].hash, NULL, 0) = i + 1;
    return true;
}

uint32_t catalog_add(catalog *set, const void *bytes, size_t count) {
    if (!have_free_places(set)) return NOT_CATALOGED;
    uint32_t hash = hash_more(2166136261U, bytes, count);
    uint32_t *place = place_for(set, hash, bytes, count);
    if (*place) return *place - 1;
    char *copy = growing_add(&set->bytes, round_up(count, WORD));
    catalog_entry *entry = copy ? growing_add(&set->entries, sizeof *entry) : NULL;
    if (!entry) return NOT_CATALOGED;
    memcpy(copy, bytes, count);
    *entry = (catalog_entry){(size_t)(copy - set->bytes.start), (uint32_t)count, hash};
    return (*place = ++set->count) - 1;
}

const char *catalog_get(const catalog *set, uint32_t number, size_t *count) {
    const catalog_entry *entry = &GROWING(catalog_entry, set->entries)[number];
    *count = entry->count;
    return set->bytes.start + entry->offset;
}

void catalog_free(catalog *set) {
    growing_free(&set->bytes);
    growing_free(&set->entries);
    growing_free(&set->places);
    set->count = 0;
}
