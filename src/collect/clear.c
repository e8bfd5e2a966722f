#include "collect/clear.h"

#include "heap/remembered.h"
#include "threads/roots.h"

/* A block that was made or promoted since marking ended counts as swept, and has no marks. */
static fate old_fate(const judge *self, void **object) {
    const space *objects = self->world->space;
    if (!state_has(&objects->pool.map, *object, STATE_OLD)) return FATE_ALIVE;
    cell_ref cell = cell_of(&objects->pool.map, *object);
    if (!objects->shading && block_is_swept(objects, cell.block)) return FATE_ALIVE;
    if (!bit_test(cell.block->mark, cell.index)) return FATE_DEAD;
    return note_exists(&objects->notes, cell, NOTE_SPARED) ? FATE_SPARED : FATE_ALIVE;
}

static judge old_judge(world *threads) { return (judge){threads, false, old_fate}; }

bool marking_lets_stay(world *threads, const void *slot, strength of, void *object) {
    judge verdict = old_judge(threads);
    return weak_stays(&verdict, slot, of, &object);
}

bool clearing_concerns(world *threads, void *object) {
    if (LIKELY(!gate_enter(&threads->clearing))) return false;
    judge verdict = old_judge(threads);
    bool spared = old_fate(&verdict, &object) == FATE_SPARED;
    gate_leave(&threads->clearing);
    return spared;
}

size_t mark_spared(space *objects) {
    size_t bytes = 0;
    for (sheet *spared = objects->notes.sheets[NOTE_SPARED]; spared; spared = spared->next) {
        block *head = spared->block;
        size_t cells = 0;
        for (size_t word = 0; word < cell_words(head); word++) {
            spared->present[word] &= ~head->mark[word];
            head->mark[word] |= spared->present[word];
            cells += count_ones(spared->present[word]);
        }
        bytes += cells * head->cell_size;
    }
    objects->marked_bytes += bytes;
    return bytes;
}

static void settle_if_marked(void *context, cell_ref cell, size_t from, size_t to) {
    if (bit_test(cell.block->mark, cell.index)) weak_settle_part(context, cell, from, to);
}

/* Returns false if the list is empty. */
static bool settle_next_block(judge *verdict, block_list *holders) {
    const block *part = block_list_take(holders, LIST_WEAK);
    if (part) cards_visit(verdict->world->space, part, UINT64_MAX, settle_if_marked, verdict);
    return part != NULL;
}

static void settle_recorded(judge *verdict) {
    const candidate_set *set = &verdict->world->candidates;
    const block_map *map = &verdict->world->space->pool.map;
    for (size_t i = 0; i < set->count; i++) {
        if (block_at(map, set->slots[i])->listed[LIST_WEAK])
            entry_visit(map, set->slots[i], 1, settle_if_marked, verdict);
    }
}

void clear_in_pause(const trailer *marking) {
    space *objects = marking->space;
    judge verdict = old_judge(marking->world);
    if (marking->roots_are_weak) roots_scan_precise(marking->world, SETTLE, &verdict);
    for (const block *head = objects->young; marking->young_are_weak && head; head = head->next) {
        if (head->type && (head->type->has_weak || head->type->trace))
            scan_block(&objects->pool.map, head, SETTLE, &verdict);
    }
    while (settle_next_block(&verdict, &objects->weak_in_pauses)) continue;
    if (objects->weak.first) settle_recorded(&verdict);

    objects->next_spared = objects->notes.sheets[NOTE_SPARED];
    if (objects->weak.first || objects->next_spared) gate_open(&marking->world->clearing);
    while (marking->keys_are_bare && objects->notes.sheets[NOTE_SPARED] &&
           world_is_clearing(marking->world))
        clear_some(marking->world);
}

/* No finalizer starts until the end, so the order of these does not show. */
void clear_some(world *threads) {
    space *objects = threads->space;
    judge verdict = old_judge(threads);
    const sheet *spared = objects->next_spared;
    if (spared) {
        notes_lock(&objects->notes);
        finalizers_make_ready(&objects->finalizers, &objects->notes, spared->block,
                              spared->present);
        objects->next_spared = spared->next;
        notes_unlock(&objects->notes);
    } else if (!settle_next_block(&verdict, &objects->weak)) {
        gate_close(&threads->clearing);
    }
    weak_announce(objects);
}

void clear_range(world *threads, const char *start, size_t bytes) {
    if (LIKELY(!gate_enter(&threads->clearing))) return;
    cell_ref cell = cell_around(&threads->space->pool.map, start);
    if (cell.block && cell.block->type->has_weak && !cell.block->type->trace) {
        judge verdict = old_judge(threads);
        size_t from = (size_t)(start - cell_start(cell));
        weak_settle_part(&verdict, cell, from, from + bytes);
    }
    gate_leave(&threads->clearing);
}
