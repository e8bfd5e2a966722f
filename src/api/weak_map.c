/* The weak-keyed hash map: chains of ephemerons, by their keys' identity hashes.
 *
 * The collector clears an entry whose key has died, and knows no more of the map. Cleared entries
 * are dropped by the puts that follow each marking, and when they and the live ones fill the map.
 */
#include "api/builtin.h"
#include "api/notes.h"
#include "cycle/aftermath.h"
#include "threads/safepoint.h"

typedef struct map_entry {
    tn_ephemeron pair;
    struct map_entry *next;
    uint32_t hash;
} map_entry;

struct tn_weak_map {
    map_entry **buckets;
    size_t bucket_count; /* zero, or a power of two */
    size_t entry_count;  /* cleared ones too */
    size_t unpurged;     /* the last buckets, which have not been purged since this epoch began */
    uint8_t epoch;
};

enum { LEAST_BUCKETS = 8, PURGED_PER_PUT = 16 };

bool weak_maps_init(tn_heap *heap) {
    builtin_types *types = &heap->types;
    types->weak_map = TN_DEFINE(heap, tn_weak_map, buckets);
    types->map_entry =
        define_weak_holder(heap, "weak map entry", sizeof(map_entry), STRENGTH_EPHEMERON, 1);
    types->buckets = tn_define_array(heap, types->reference);
    return types->weak_map && types->map_entry && types->buckets;
}

static void expect_map(tn_thread *self, const tn_weak_map *map) {
    expect_type(self, "a weak map's function", map, tn_heap_of(self)->types.weak_map);
}

static void *entry_key(tn_thread *self, const map_entry *entry) {
    return read_weakly(self, &entry->pair.key, STRENGTH_EPHEMERON);
}

/* The slot that leads to the key's entry, or NULL. The caller holds the key, so an entry that
 * matches it cannot be doomed. */
static map_entry **find_entry(tn_thread *self, const tn_weak_map *map, const void *key) {
    expect_map(self, map);
    uint32_t hash = key && map->bucket_count ? hash_if_any(mutator_of(self), key) : 0;
    if (!hash) return NULL;
    map_entry **link = &map->buckets[hash & (map->bucket_count - 1)];
    while (*link && LOAD((*link)->pair.key) != key) link = &(*link)->next;
    return *link ? link : NULL;
}

/* The first of a chain. Entries are scattered, so this also fetches for the chains that come next.
 */
static map_entry *chain_at(const tn_weak_map *map, size_t bucket) {
    enum { AHEAD = 16 };
    const map_entry *soon = map->buckets[(bucket + AHEAD / 2) & (map->bucket_count - 1)];
    if (soon) __builtin_prefetch(soon->next);
    __builtin_prefetch(map->buckets[(bucket + AHEAD) & (map->bucket_count - 1)]);
    return map->buckets[bucket];
}

size_t tn_weak_map_count(tn_thread *self, const tn_weak_map *map) {
    expect_map(self, map);
    size_t count = 0;
    for (size_t i = 0; i < map->bucket_count; i++) {
        for (const map_entry *entry = chain_at(map, i); entry; entry = entry->next)
            count += entry_key(self, entry) != NULL;
    }
    return count;
}

static void purge_some(tn_thread *self, tn_weak_map *map) {
    uint8_t epoch = mutator_space(mutator_of(self))->epoch;
    if (!map->unpurged && map->epoch != epoch) {
        map->unpurged = map->bucket_count;
        map->epoch = epoch;
    }
    for (size_t i = 0; i < PURGED_PER_PUT && map->unpurged; i++) {
        size_t bucket = map->bucket_count - map->unpurged--;
        for (map_entry **link = &map->buckets[bucket], *entry = chain_at(map, bucket); entry;
             entry = *link) {
            if (entry_key(self, entry)) {
                link = &entry->next;
            } else {
                tn_store(self, link, entry->next);
                map->entry_count--;
            }
        }
    }
}

/* Leaves the map at most half full. `fresh` is a handle to spare. */
static bool rebuild(tn_thread *self, const tn_handle *held, tn_handle *fresh) {
    size_t live = tn_weak_map_count(self, held->object), count = LEAST_BUCKETS;
    while (count < 2 * live) count *= 2;
    fresh->object = tn_new_array(self, tn_heap_of(self)->types.buckets, count);
    if (!fresh->object) return false;

    live = 0;
    for (size_t i = 0; i < ((tn_weak_map *)held->object)->bucket_count; i++) {
        map_entry **to = fresh->object;
        for (map_entry *entry = chain_at(held->object, i), *next; entry; entry = next) {
            next = entry->next;
            if (!entry_key(self, entry)) continue;
            tn_store(self, &entry->next, to[entry->hash & (count - 1)]);
            tn_store(self, &to[entry->hash & (count - 1)], entry);
            live++;
        }
        if (pause_is_waiting()) tn_poll(self);
    }
    tn_weak_map *map = held->object;
    tn_store(self, &map->buckets, fresh->object);
    map->bucket_count = count;
    map->entry_count = live;
    map->unpurged = 0;
    return true;
}

static bool add_entry(tn_thread *self, const tn_handle *held, tn_handle *spare, void *key,
                      void *value) {
    uint32_t hash = tn_hash(self, key);
    map_entry *entry =
        (map_entry *)ephemeron_new(self, tn_heap_of(self)->types.map_entry, key, value);
    tn_handle *added = entry ? tn_handle_new(self, entry) : NULL;
    tn_weak_map *map = held->object;
    if (!added || (map->entry_count >= map->bucket_count && !rebuild(self, held, spare)))
        return false;

    map = held->object;
    entry = added->object;
    map_entry **bucket = &map->buckets[hash & (map->bucket_count - 1)];
    entry->hash = hash;
    tn_store(self, &entry->next, *bucket);
    tn_store(self, bucket, entry);
    map->entry_count++;
    return true;
}

tn_weak_map *tn_weak_map_new(tn_thread *self) {
    return tn_new(self, tn_heap_of(self)->types.weak_map);
}

void *tn_weak_map_get(tn_thread *self, const tn_weak_map *map, const void *key) {
    map_entry **link = find_entry(self, map, key);
    void *value = link ? LOAD((*link)->pair.value) : NULL;
    tn_keep_alive(key);
    return value;
}

bool tn_weak_map_put(tn_thread *self, tn_weak_map *map, void *key, void *value) {
    map_entry **link = find_entry(self, map, key);
    if (link) tn_store(self, &(*link)->pair.value, value);
    if (!key) report("tn_weak_map_put: the key is NULL");
    if (link || !key) return link != NULL;

    purge_some(self, map);
    tn_scope scope = tn_scope_open(self);
    tn_handle *held = tn_handle_new(self, map), *spare = held ? tn_handle_new(self, NULL) : NULL;
    bool added = spare && add_entry(self, held, spare, key, value);
    tn_scope_close(self, scope);
    return added;
}

bool tn_weak_map_remove(tn_thread *self, tn_weak_map *map, const void *key) {
    map_entry **link = find_entry(self, map, key);
    if (!link) return false;
    tn_store(self, link, (*link)->next);
    map->entry_count--;
    return true;
}

/* A position is a bucket's number, and in its low half how far along that chain. */
bool tn_weak_map_next(tn_thread *self, const tn_weak_map *map, uint64_t *position, void **key,
                      void **value) {
    expect_map(self, map);
    for (uint64_t bucket; (bucket = *position >> 32) < map->bucket_count;
         *position = (bucket + 1) << 32) {
        const map_entry *entry = map->buckets[bucket];
        for (uint32_t skipped = (uint32_t)*position; entry && skipped; skipped--)
            entry = entry->next;
        for (; entry; entry = entry->next) {
            ++*position;
            void *found = entry_key(self, entry),
                 *its_value = found ? LOAD(entry->pair.value) : NULL;
            if (!found) continue;
            *key = once_cleared(mutator_of(self), found);
            *value = its_value;
            return true;
        }
    }
    return false;
}
