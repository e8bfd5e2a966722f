/* What becomes of the young blocks: steps 1 and 5 of a scavenge, and the untraced gear. */
#include "collect/survive.h"
#include "heap/remains.h"

static bool stays_in_place(const scavenger *self, const block *from) {
    if (!from->bin || from->type->immovable) return true;
    if (self->orders.gear != TN_GEAR_AUTO) return self->orders.gear != TN_GEAR_COPY;

    bin *owner = from->bin;
    size_t cells = from->age ? block_live_cells(from) : from->next_cell;
    double density = (double)owner->density * (double)cells / from->cell_count;
    if (young_stays_in_place(density, owner->claimed_cells + cells <= owner->hole_cells))
        return true;
    owner->claimed_cells += cells;
    return false;
}

void condemn_young(scavenger *self) {
    space *objects = self->space;
    self->condemned = objects->young;
    for (block *from = self->condemned; from; from = from->next) {
        if (from->age) self->seen.aged_bytes += block_live_cells(from) * from->cell_size;
        block_change_state(&self->space->pool.map, from, STATE_YOUNG,
                           STATE_CONDEMNED | (stays_in_place(self, from) ? STATE_KEEPS : 0));
        if (from->bin) from->destination = destination_for(from->bin, age_after(self, from));
    }
    self->seen.eden_bytes = objects->young_bytes - self->seen.aged_bytes;
    objects->young = NULL;
    objects->young_bytes = objects->notes.owed_ns = 0;
}

static void keep_whole_block(scavenger *self, block *from) {
    const block_map *map = &self->space->pool.map;
    unsigned state = state_at(map, from->start);
    uint64_t any_moved = 0, any_unreached = 0;
    for (size_t word = 0; word < cell_words(from); word++) {
        uint64_t objects = from->live[word] | from->grey[word], reached = from->mark[word];
        uint64_t moved = state & STATE_KEEPS ? reached & ~from->live[word] : reached;
        from->live[word] = objects & ~moved;
        from->mark[word] = objects;
        any_moved |= moved;
        any_unreached |= objects & ~reached;
    }
    if (any_unreached && !(state & STATE_YOUNG)) state |= STATE_OLD;
    /* A block with nothing to forward needs no more attention from whoever refers to it. */
    bool done = !any_moved && (state & STATE_OLD);
    block_set_state(map, from, done ? state & (STATE_OLD | STATE_LEAF) : state | STATE_KEEPS);
    if (any_unreached && !(state & STATE_LEAF))
        cards_add(self->space, from->start, from->cell_count * from->cell_size);
}

void keep_all_young(scavenger *self) {
    for (block *from = self->condemned; from; from = from->next) keep_whole_block(self, from);
}

static void count_survivors(scavenger *self, const block *from) {
    size_t cells = bits_count(from->mark, 0, from->cell_count);
    *(from->age ? &self->seen.aged_survived : &self->seen.eden_survived) += cells * from->cell_size;

    if (!from->age) {
        /* The list runs from the newest block to the oldest. */
        self->eden_passed += (from->bin ? from->next_cell : 1) * from->cell_size;
        if (self->eden_passed > self->seen.eden_bytes / 2)
            self->seen.elder_survived += cells * from->cell_size;
    }
    self->seen.work += young_work(cells, cells * from->cell_size) + WORK_PER_BLOCK;

    bin *owner = from->bin;
    if (!owner) return;
    owner->eden = NULL;
    owner->claimed_cells = 0;
    if (from->age || !from->next_cell) return;
    if (!owner->sampled_cells) {
        owner->next_sampled = self->sampled;
        self->sampled = owner;
    }
    owner->sampled_cells += from->next_cell;
    owner->survived_cells += cells;
    if (cells) owner->touched_cells += from->next_cell;
}

static void learn_from_samples(scavenger *self) {
    for (; self->sampled; self->sampled = self->sampled->next_sampled) {
        bin *owner = self->sampled;
        if (owner->touched_cells && !self->seen.gave_up)
            owner->density = (float)owner->survived_cells / (float)owner->touched_cells;
        /* A handful of objects cannot start a streak, and costs nothing to copy. */
        bool few = owner->sampled_cells * owner->cell_size < OS_PAGE,
             cut_short = self->orders.cut_short;
        streak next = streak_after_sample(owner->streak, owner->survived_cells,
                                          owner->sampled_cells, few || cut_short);
        if (!self->seen.gave_up)
            owner->streak = cut_short ? (streak)min_size(next, excess(owner->streak, 1)) : next;
        owner->sampled_cells = owner->survived_cells = owner->touched_cells = 0;
    }
}

static void finish_condemned(scavenger *self, block *from) {
    space *objects = self->space;
    unsigned state = state_at(&self->space->pool.map, from->start);
    count_survivors(self, from);
    remains_gather(objects, from);
    if (state & (STATE_YOUNG | STATE_OLD | STATE_KEEPS))
        memset(from->grey, 0, cell_words(from) * sizeof(uint64_t));
    if (!(state & (STATE_YOUNG | STATE_OLD))) {
        space_free_block(objects, from);
        return;
    }
    size_t cells = space_keep_marked(objects, from);
    self->kept_bytes += cells * from->cell_size;
    if (state & STATE_OLD) {
        space_promote_block(objects, from, cells);
    } else {
        block_change_state(&self->space->pool.map, from, STATE_CONDEMNED | STATE_KEEPS, 0);
        from->age++;
        from->next = objects->young;
        objects->young = from;
        objects->young_bytes += cells * from->cell_size;
    }
}

void finish_young(scavenger *self) {
    self->kept_bytes = self->eden_passed = 0;
    while (self->condemned) {
        block *from = self->condemned;
        self->condemned = from->next;
        finish_condemned(self, from);
    }
    learn_from_samples(self);
    self->copied_bytes = self->seen.eden_survived + self->seen.aged_survived - self->kept_bytes;
}

void hand_over_young(space *objects) {
    while (objects->young) {
        block *head = objects->young;
        objects->young = head->next;
        if (head->bin) head->bin->eden = NULL;
        space_promote_block(objects, head, block_live_cells(head));
    }
    objects->young_bytes = objects->notes.owed_ns = 0;
}
