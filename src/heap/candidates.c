#include "heap/candidates.h"

#include "heap/remembered.h"

/* Updating this many slots takes several times as long as moving the block's objects. */
enum { MOST_REFERRERS = 8192 };

void candidate_drop(const block_map *map, const void *target) {
    FETCH_AND(*state_place(map, target), (uint8_t)~STATE_CANDIDATE);
}

void candidate_record(candidate_set *set, const block_map *map, const void *target,
                      const void *holder) {
    if (!state_has(map, holder, STATE_OLD)) return;
    size_t index = set->capacity;
    if (FETCH_ADD(block_at(map, target)->referrers, 1) < MOST_REFERRERS)
        index = FETCH_ADD(set->count, 1);
    if (index < set->capacity) {
        set->slots[index] = slot_entry(map, holder);
    } else {
        candidate_drop(map, target);
    }
}

static cell_ref indivisible_at(const block_map *map, const void *entry) {
    const block *part = block_at(map, entry);
    return !part->plain_refs && part->head->type->indivisible ? cell_of(map, entry) : (cell_ref){0};
}

/* The grey bits are free for telling which have been seen. */
void candidates_drop_repeats(candidate_set *set, const block_map *map) {
    size_t kept = 0, seen = 0;
    for (size_t i = 0, count = min_size(set->count, set->capacity); set->blocks && i < count; i++) {
        cell_ref whole = indivisible_at(map, set->slots[i]);
        if (whole.block && bit_test(whole.block->grey, whole.index)) continue;
        if (whole.block) bit_set(whole.block->grey, whole.index);
        seen += whole.block != NULL;
        set->slots[kept++] = set->slots[i];
    }
    set->count = kept;
    for (size_t i = 0; seen; i++) {
        cell_ref whole = indivisible_at(map, set->slots[i]);
        if (whole.block) whole.block->grey[whole.index / 64] = 0;
        seen -= whole.block != NULL;
    }
}
