#include "threads/barrier.h"

#include "heap/grey.h"
#include "heap/remembered.h"

/* A cell in an open lease is not yet live, and is shaded when the lease closes. */
static void shade_if_white(space *objects, cell_ref cell) {
    if (!bit_test(cell.block->mark, cell.index) && bit_test(cell.block->live, cell.index))
        shade_cells(objects, cell.block, cell.index / 64, bit_mask(cell.index));
}

/* The word may be only a number, so this takes it as an ambiguous one. */
static void shade_stored(world *threads, const void *holder, const void *target, unsigned state) {
    space *objects = threads->space;
    const block_map *map = &objects->pool.map;
    block *head = block_at(map, target)->head;
    shade_if_white(objects, (cell_ref){head, cell_index(head, target)});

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

ALWAYS_INLINE bool apply_store(world *threads, const block_map *map, const void *holder,
                               uintptr_t word) {
    const void *target = map_unbox(map, word);
    if (!map_contains(map, holder) || !map_contains(map, target)) return false;
    unsigned state = state_at(map, target);
    if (state & STATE_YOUNG) return remember_slot(threads->space, holder);
    if (state && threads->space->shading) shade_stored(threads, holder, target, state);
    return false;
}

bool barrier_apply(world *threads, const void *holder, uintptr_t word) {
    return apply_store(threads, &threads->space->pool.map, holder, word);
}

void barrier_shade(space *objects, cell_ref cell) {
    if (objects->shading && (state_at(&objects->pool.map, cell.block->start) & STATE_OLD))
        shade_if_white(objects, cell);
}

void barrier_flush(mutator *self) {
    space *objects = mutator_space(self);
    const block_map *map = &objects->pool.map;
    size_t remembered = 0;
    if (objects->shading) prefetch_marks(self, map);
    for (const logged_store *store = self->store_log; store < self->store_log + self->logged;
         store++) {
        remembered += apply_store(self->world, map, store->holder, store->word);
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
