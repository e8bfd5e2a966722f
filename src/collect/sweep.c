#include "collect/sweep.h"

void sweep_begin(sweeper *self, space *objects, size_t live_bytes) {
    ASSERT(!self->unfinished && !objects->young);
    *self = (sweeper){.unfinished = true};
    objects->epoch++;
    objects->old_bytes = live_bytes;
    space_forget_holes(objects);
}

static void sweep_block(sweeper *self, space *objects, block *head) {
    if (bits_find(head->mark, 0, head->cell_count, true) == head->cell_count) {
        space_free_block(objects, head);
        return;
    }
    size_t cells = space_keep_marked(objects, head);
    head->epoch = objects->epoch;
    if (head->bin) {
        space_offer_holes(objects, head, cells);
        self->kept_cost += BLOCK_COST * cells / head->cell_count;
    } else {
        pool_trim_run(&objects->pool, head);
        self->kept_cost += pool_cost(head->cell_size);
    }
}

bool sweep_step(sweeper *self, space *objects, size_t budget) {
    for (; self->unfinished && budget; budget--) {
        block *head = pool_next(&objects->pool, &self->position);
        self->unfinished = head != NULL;
        if (head && !block_is_swept(objects, head)) sweep_block(self, objects, head);
    }
    return !self->unfinished;
}
