#include "heap/space.h"

#include <string.h>

static void enter_generation(space *objects, block *head, generation age, unsigned leaf) {
    head->epoch = objects->epoch;
    block_set_state(&objects->pool.map, head, age | leaf);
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
    enter_generation(objects, head, age, type_is_leaf(owner->type) ? STATE_LEAF : 0);
    return head;
}

block *space_new_run(space *objects, size_t size, size_t reserve) {
    block *head = pool_take(&objects->pool, ZONE_RUNS, size, reserve);
    if (!head) return NULL;
    head->cell_size = head->extent = size;
    head->cell_count = 1;
    bit_set(head->live, 0);

    generation age = size > LARGE_OBJECT ? OLD : YOUNG;
    enter_generation(objects, head, age, STATE_LEAF);
    *space_bytes(objects, age) += size;
    return head;
}

void space_zero_run_block(block *part) { memset(part->start, 0, part->dirty); }

void space_finish_run(space *objects, block *head, const type *of) {
    head->type = of;
    if (!type_is_leaf(of)) block_change_state(&objects->pool.map, head, STATE_LEAF, 0);
}

void space_promote_block(space *objects, block *head, size_t live_cells) {
    block_change_state(&objects->pool.map, head, ~(unsigned)STATE_LEAF, STATE_OLD);
    objects->old_bytes += live_cells * head->cell_size;
    space_offer_holes(objects, head, live_cells);
}

void space_offer_holes(space *objects, block *head, size_t live_cells) {
    size_t holes = head->cell_count - live_cells;
    head->next_cell = holes ? 0 : head->cell_count;
    if (!holes) return;
    head->next = head->bin->holes;
    head->bin->holes = head;
    space_count_holes(objects, head->bin, (ptrdiff_t)holes);
}

void space_forget_holes(space *objects) {
    for (type *each = objects->types.all; each; each = each->next) {
        for (bin *owner = each->bins; owner < each->bins + each->bin_count; owner++) {
            owner->holes = NULL;
            owner->hole_cells = owner->claimed_cells = 0;
        }
    }
    objects->hole_bytes = 0;
}

size_t space_keep_marked(space *objects, block *head) {
    size_t count = 0;
    for (size_t word = 0; word < cell_words(head); word++) {
        uint64_t kept = head->live[word] & head->mark[word];
        head->live[word] = kept;
        head->mark[word] = 0;
        count += count_ones(kept);
    }
    if (UNLIKELY(objects->poison)) {
        for (size_t cell = 0; cell < head->cell_count; cell++) {
            if (!bit_test(head->live, cell))
                memset(cell_address(head, cell), POISON, head->cell_size);
        }
    }
    return count;
}

void space_free_block(space *objects, block *head) {
    if (UNLIKELY(objects->poison)) memset(head->start, POISON, head->cell_count * head->cell_size);
    pool_give_back(&objects->pool, head);
}
