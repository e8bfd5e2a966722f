/* Interners: weak sets of the runtime's own objects. */
#include "runtime/table.h"

struct tn_interner {
    table set;
};

tn_interner *tn_interner_new(tn_thread *self) {
    tn_heap *heap = tn_heap_of(self);
    tn_type type = immovable(heap, TN_DEFINE(heap, tn_interner, set.places)),
            places = table_places_type(heap);
    tn_interner *made = type && places ? tn_new(self, type) : NULL;
    if (made) made->set = (table){.places_type = places, .weak = true};
    return made;
}

void *tn_intern(tn_thread *self, tn_interner *set, void *object, uint32_t hash, tn_equal_fn equal) {
    if (!object) MISUSE("%s of NULL", __func__);
    return table_add(self, &set->set, object, hash, equal);
}

void *tn_interned(tn_thread *self, const tn_interner *set, const void *key, uint32_t hash,
                  tn_equal_fn equal) {
    return table_find(self, &set->set, key, hash, equal);
}

static uint64_t stir(uint64_t state, uint64_t word) {
    state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return state ^ state >> 29;
}

uint32_t tn_hash_bytes(const void *bytes, size_t count) {
    const char *next = bytes;
    uint64_t state = stir(0, count), word;
    for (; count >= sizeof word; count -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        state = stir(state, word);
    }
    for (word = 0; count; count--) word = word << 8 | (uint8_t)*next++;
    return (uint32_t)(stir(stir(state, word), 0) >> 32);
}
