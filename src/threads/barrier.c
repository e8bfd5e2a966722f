#include "threads/barrier.h"

#include "heap/grey.h"
#include "heap/remembered.h"

/* The word may be only a number, so this takes it as an ambiguous one. */
static void shade_stored(world *threads, const void *holder, const void *target, unsigned state) {
    space *objects = threads->space;
    const block_map *map = &objects->pool.map;
    block *head = block_at(map, target)->head;
    size_t cell = cell_index(head, target);
    if (!bit_test(head->mark, cell) && bit_test(head->live, cell))
        shade_cells(objects, head, cell / 64, bit_mask(cell));

    if (!(state & STATE_CANDIDATE)) return;
    if (block_has_ambiguous(block_at(map, holder))) {
        candidate_drop(map, target);
    } else {
        candidate_record(&threads->candidates, map, target, holder);
    }
}

/* The bitmaps are often in a helper's cache. Fetching them together overlaps the misses. */
static void prefetch_marks(const mutator *self, const block_map *map) {
    const logged_store *end = self->store_log + self->logged;
    for (const logged_store *store = self->store_log; store < end; store++) {
        __builtin_prefetch(block_at(map, map_unbox(map, store->word)));
    }
    for (const logged_store *store = self->store_log; store < end; store++) {
        const char *target = map_unbox(map, store->word);
        if (!state_has(map, target, STATE_OLD)) continue;
        const block *head = block_at(map, target);
        __builtin_prefetch(&head->mark[cell_index(head, target) / 64]);
    }
}

void barrier_flush(mutator *self) {
    space *objects = mutator_space(self);
    const block_map *map = &objects->pool.map;
    size_t remembered = 0;
    if (objects->shading) prefetch_marks(self, map);
    for (const logged_store *store = self->store_log; store < self->store_log + self->logged;
         store++) {
        const void *target = map_unbox(map, store->word);
        if (!map_contains(map, store->holder) || !map_contains(map, target)) continue;
        unsigned state = state_at(map, target);
        if (state & STATE_YOUNG) {
            remembered += remember_slot(objects, store->holder);
        } else if (state && objects->shading) {
            shade_stored(self->world, store->holder, target, state);
        }
    }
    self->logged = 0;
    if (remembered) FETCH_ADD(objects->remembered_slots, remembered);
}

void barrier_set_marking(world *threads, bool marking) {
    threads->space->shading = marking ? SHADE_GREY : SHADE_NOTHING;
    for (mutator *each = threads->mutators; each; each = each->next) {
        each->visible.watched_states = watched_states(threads);
    }
}
