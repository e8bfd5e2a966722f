#include "heap/space.h"

#include "heap/grey.h"

#include <string.h>

_Static_assert(LARGE_OBJECT <= POOL_STEP * BLOCK_SIZE,
               "a young run is committed and freed in one step");

static void enter_generation(space *objects, block *head, generation age, unsigned leaf) {
    head->epoch = objects->epoch;
    for (size_t i = 0; i < min_size(block_span(head), POOL_STEP); i++) {
        STORE(*state_place(&objects->pool.map, head[i].start), (uint8_t)(age | leaf));
    }
    if (age == YOUNG) {
        head->next = objects->young;
        objects->young = head;
    }
}

block *space_new_block(space *objects, bin *owner, generation age, size_t reserve) {
    block *head = pool_take(&objects->pool, ZONE_SMALL, BLOCK_SIZE, reserve);
    if (!head) return NULL;
    head->type = owner->type;
    head->bin = owner;
    head->plain_refs = owner->plain_refs;
    head->extent = owner->extent;
    head->cell_size = owner->cell_size;
    head->reciprocal = owner->reciprocal;
    head->cell_count = owner->cell_count;
    if (objects->bare && !type_is_leaf(owner->type))
        head->sifted = owner->type->trace ? UINT32_MAX : owner->cell_size;
    if (owner->type->destroy) STORE(objects->types.destructors_in_use, true);
    enter_generation(objects, head, age, type_is_leaf(owner->type) ? STATE_LEAF : 0);
    return head;
}

block *space_new_run(space *objects, size_t size, size_t reserve) {
    block *head = pool_take(&objects->pool, ZONE_RUNS, size, reserve);
    if (!head) return NULL;
    head->cell_size = head->extent = size;
    head->cell_count = 1;
    if (UNLIKELY(objects->poison)) checker_permit(head->start, round_up(size, OS_PAGE));
    bit_set(head->live, 0);

    generation age = size > LARGE_OBJECT || objects->bare ? OLD : YOUNG;
    if (age == OLD && objects->shading) {
        bit_set(head->mark, 0);
        FETCH_ADD(objects->marked_bytes, size);
    }
    enter_generation(objects, head, age, STATE_LEAF);
    *space_bytes(objects, age) += size;
    return head;
}

size_t space_extend_run(space *objects, block *head, size_t from) {
    size_t count = pool_extend(&objects->pool, head, from, head->cell_size);
    for (size_t i = from; i < from + count; i++) {
        STORE(*state_place(&objects->pool.map, head[i].start), (uint8_t)(STATE_OLD | STATE_LEAF));
    }
    return count;
}

void space_zero_run_block(block *part) { memset(part->start, 0, part->dirty); }

void space_finish_run(space *objects, block *head, const type *of) {
    STORE(head->type, of);
    if (!type_is_leaf(of)) block_change_state(&objects->pool.map, head, STATE_LEAF, 0);
}

void space_promote_block(space *objects, block *head, size_t live_cells) {
    block_change_state(&objects->pool.map, head, ~(unsigned)STATE_LEAF, STATE_OLD);
    objects->old_bytes += live_cells * head->cell_size;
    space_offer_holes(objects, head, live_cells);
    for (size_t word = 0; objects->shading && word < cell_words(head); word++) {
        shade_cells(objects, head, word, head->live[word]);
    }
}

void space_offer_holes(space *objects, block *head, size_t live_cells) {
    size_t holes = head->hollow ? 0 : head->cell_count - live_cells;
    head->next_cell = holes ? 0 : head->cell_count;
    if (!holes) return;
    block **list =
        live_cells && live_cells < head->cell_count / 3U ? &head->bin->sparse : &head->bin->holes;
    head->next = *list;
    *list = head;
    space_count_holes(objects, head->bin, (ptrdiff_t)holes);
}

void space_forget_holes(space *objects) {
    for (bin *owner = objects->bins_with_holes; owner; owner = owner->next_with_holes) {
        owner->holes = owner->sparse = NULL;
        owner->has_had_holes = false;
        owner->hole_cells = owner->claimed_cells = 0;
    }
    objects->bins_with_holes = NULL;
    objects->hole_bytes = 0;
}

static void poison_cells(const space *objects, const block *head, size_t first, size_t end) {
    char *start = cell_address(head, first);
    size_t bytes = (end - first) * head->cell_size;
    if (objects->overwrites) {
        checker_permit(start, bytes);
        memset(start, POISON, bytes);
    }
    checker_forbid(start, bytes);
}

static void poison_holes(const space *objects, const block *head) {
    size_t count = head->cell_count;
    for (size_t first, end = 0; (first = bits_find(head->live, end, count, false)) < count;) {
        end = bits_find(head->live, first, count, true);
        poison_cells(objects, head, first, end);
    }
}

size_t space_keep_marked(space *objects, block *head) {
    size_t count = 0;
    for (size_t word = 0; word < cell_words(head); word++) {
        uint64_t kept = head->live[word] & head->mark[word];
        head->live[word] = kept;
        head->mark[word] = 0;
        count += count_ones(kept);
    }
    if (UNLIKELY(objects->poison) && !head->hollow) poison_holes(objects, head);
    return count;
}

bool space_free_block(space *objects, block *head) {
    if (UNLIKELY(objects->poison)) poison_cells(objects, head, 0, head->cell_count);
    if (UNLIKELY(head->noted)) {
        notes_lock(&objects->notes);
        notes_drop_all(&objects->notes, head);
        notes_unlock(&objects->notes);
    }
    return pool_give_back(&objects->pool, head);
}

void space_lock(space *objects) {
    if (pthread_mutex_trylock(&objects->lock) == 0) return;
    FETCH_ADD(objects->lock_waiters, 1);
    bool locked = false;
    for (unsigned turns = 0; turns < 200 && !locked; os_back_off(&turns))
        locked = pthread_mutex_trylock(&objects->lock) == 0;
    if (!locked) os_lock(&objects->lock);
    FETCH_SUB(objects->lock_waiters, 1);
}
