/* Step 2 of a scavenge. At its end, whatever an ambiguous word may point into is in a block that
 * KEEPS, and has its `live` bit. */
#include "collect/survive.h"
#include "threads/roots.h"

/* Which young objects are alive is not known yet, so their words hold blocks still without keeping
 * anything alive. */
static void hold_still(void *context, const void *word, const void *holder) {
    (void)holder;
    const scavenge_worker *self = context;
    if (!state_has(&self->map, word, STATE_CONDEMNED)) return;
    block_change_state(&self->map, block_at(&self->map, word)->head, 0, STATE_KEEPS);
}

static void pin_word(void *context, const void *word, const void *holder) {
    (void)holder;
    scavenge_worker *self = context;
    if (!state_has(&self->map, word, STATE_CONDEMNED)) return;
    cell_ref cell = space_find_object(self->phase->space, word);
    if (!cell.block) return;
    unsigned state = state_at(&self->map, word);
    keep(self, cell.block, cell.index, cell_start(cell), state, false);
    if (!(state & STATE_KEEPS)) block_change_state(&self->map, cell.block, 0, STATE_PINNED);
}

#define PIN ONLY_AMBIGUOUS(pin_word)

static void pin_from_part(void *context, cell_ref cell, size_t from, size_t to) {
    const scavenge_worker *self = context;
    scan_value(&self->map, cell.block->type, cell_start(cell), from, to, PIN, context);
}

static void pin_noted(scavenger *self) {
    for (const block *from = self->condemned; from; from = from->next) {
        const sheet *pins = sheet_of(&self->space->notes, from, NOTE_PINS);
        if (!pins) continue;
        FOR_EACH_NOTED (cell, pins) pin_word(self->workers, cell_start(cell), NULL);
    }
}

/* Holding comes first: a block that is held keeps all of its objects, and a pin must see that. */
void pin_young(scavenger *self) {
    scavenge_worker *leader = self->workers;
    const block_map *map = &leader->map;
    for (const block *from = self->condemned; from; from = from->next) {
        if (block_has_ambiguous(from)) scan_block(map, from, ONLY_AMBIGUOUS(hold_still), leader);
    }
    if (self->space->notes.sheets[NOTE_PINS]) pin_noted(self);
    remembered_visit_all(self->space, block_has_ambiguous, pin_from_part, leader);
    uint64_t started = os_nanoseconds();
    roots_scan_ambiguous(self->world, PIN, leader);
    self->seen.roots_ns += os_nanoseconds() - started;

    for (block *from = self->condemned; from; from = from->next) {
        if (state_at(map, from->start) & STATE_PINNED) start_keeping(map, from, from->mark);
    }
}
