#include "heap/candidates.h"

#include "heap/remembered.h"

/* Updating this many slots takes several times as long as moving the block's objects. */
enum { MOST_REFERRERS = 8192 };

void candidate_drop(const block_map *map, const void *target) {
    FETCH_AND(*state_place(map, target), (uint8_t)~STATE_CANDIDATE);
}

void candidate_record(candidate_set *set, const block_map *map, const void *target,
                      const void *holder) {
    if (!map_contains(map, holder)) return;
    size_t index = set->capacity;
    if (FETCH_ADD(block_at(map, target)->referrers, 1) < MOST_REFERRERS)
        index = FETCH_ADD(set->count, 1);
    if (index < set->capacity) {
        set->slots[index] = slot_entry(map, holder);
    } else {
        candidate_drop(map, target);
    }
}
