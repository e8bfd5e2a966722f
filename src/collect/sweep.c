#include "collect/sweep.h"

#include "heap/remains.h"

void sweep_begin(sweeper *self, space *objects) {
    ASSERT(!self->unfinished);
    *self = (sweeper){.unfinished = true};
    objects->epoch++;
    for (block *head = objects->young; head; head = head->next) head->epoch = objects->epoch;
    objects->old_bytes = objects->marked_bytes;
    space_forget_holes(objects);
}

/* Returns the blocks that it dealt with. */
static size_t sweep_block(sweeper *self, space *objects, block *head) {
    remains_gather(objects, head);
    if (bits_find(head->mark, 0, head->cell_count, true) == head->cell_count) {
        size_t blocks = min_size(block_span(head), POOL_STEP);
        if (!space_free_block(objects, head))
            self->position = (size_t)(head - objects->pool.map.blocks);
        return blocks;
    }
    size_t cells = space_keep_marked(objects, head);
    head->epoch = objects->epoch;
    if (head->bin) {
        space_offer_holes(objects, head, cells);
        self->kept_cost += BLOCK_COST * cells / head->cell_count;
    } else {
        if (LOAD(head->type)) pool_trim_run(&objects->pool, head);
        self->kept_cost += pool_cost(head->cell_size);
    }
    return 1;
}

bool sweep_step(sweeper *self, space *objects, size_t budget) {
    while (self->unfinished && budget) {
        block *head = pool_next(&objects->pool, &self->position);
        self->unfinished = head != NULL;
        budget = excess(
            budget, head && !block_is_swept(objects, head) ? sweep_block(self, objects, head) : 1);
    }
    return !self->unfinished;
}
