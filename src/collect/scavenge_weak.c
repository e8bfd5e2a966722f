/* Step 4 of a scavenge: ephemerons, finalizers and weak slots, on one thread.
 *
 * The trace passes over a weak slot whose object it has not reached, and notes the slot. If that is
 * an ephemeron's key, the value waits on the key. From here on the trace is watchful: each object
 * that it reaches wakes its own waiters, so a chain of ephemerons takes linear time. */
#include "collect/survive.h"
#include "collect/weak.h"
#include "threads/roots.h"

static bool is_reached(cell_ref cell) { return bit_test(cell.block->mark, cell.index); }

static bool is_unreached(const scavenge_worker *self, const void *object) {
    return state_has(&self->map, object, STATE_CONDEMNED) &&
           !is_reached(cell_of(&self->map, object));
}

/* A trace callback's reports come one after another, and its object is noted once. */
static void note_holder(scavenge_worker *self, const void *holder) {
    if (!map_contains(&self->map, holder)) {
        self->phase->roots_are_weak = true;
        return;
    }
    const void *entry = slot_entry(&self->map, holder);
    if (entry != self->last_passed)
        pile_push_word(&self->phase->space->notes.side, &self->passed, entry);
    self->last_passed = entry;
}

bool pass_over_weak(scavenge_worker *self, const weak_slot *weak) {
    const void *object = (void *)load_slot(weak->slot);
    if (weak->strength == STRENGTH_SOFT || !state_has(&self->map, object, STATE_CONDEMNED))
        return false;
    bool unreached = !is_reached(cell_of(&self->map, object));
    /* An object that has been reached may yet be only spared. */
    if (!unreached && !self->phase->sparing) return false;
    note_holder(self, weak->holder);
    if (!weak->value) return true;
    if (!unreached) return false;

    void *value = (void *)load_slot(weak->value);
    if (is_unreached(self, value)) {
        notebook *notes = &self->phase->space->notes;
        notes_lock(notes);
        notes_add_waiter(notes, cell_of(&self->map, object), value, false);
        notes_unlock(notes);
    }
    return true;
}

static void wake_young_waiters(scavenger *self, cell_ref key) {
    notebook *notes = &self->space->notes;
    for (waiter woken; notes_take_waiter(notes, key, &woken);)
        pile_push_word(&notes->side, &self->woken, woken.value);
}

void watch_reached(scavenge_worker *self, cell_ref cell) {
    scavenger *phase = self->phase;
    if (phase->sparing)
        sheet_add_flags(sheet_for(&phase->space->notes, cell.block, NOTE_SPARED), cell.index / 64,
                        bit_mask(cell.index));
    if (self->watchful && cell.block->sheets[NOTE_WAITERS]) wake_young_waiters(phase, cell);
}

/* Runs `action` on each cell of a condemned block that has a note of this kind, and is reached or
 * not, as asked. Returns false if time runs out. */
static bool for_each_young_note(scavenger *self, note_kind kind, bool reached,
                                void (*action)(scavenger *, cell_ref)) {
    if (!self->space->notes.sheets[kind]) return true;
    for (block *from = self->condemned; from; from = from->next) {
        const sheet *noted = sheet_of(&self->space->notes, from, kind);
        if (!noted) continue;
        for (size_t word = 0; word < cell_words(from); word++) {
            FOR_EACH_BIT (bit,
                          noted->present[word] & (reached ? from->mark[word] : ~from->mark[word]))
                action(self, (cell_ref){from, word * 64 + bit});
        }
        if (!trace_watchfully(self)) return false;
    }
    return true;
}

static void spare_finalizable(scavenger *self, cell_ref cell) {
    reach_watchfully(self, cell_start(cell));
}

bool trace_weakly_held(scavenger *self) {
    if (!for_each_young_note(self, NOTE_WAITERS, true, wake_young_waiters)) return false;
    self->sparing = true;
    return for_each_young_note(self, NOTE_FINALIZER, false, spare_finalizable);
}

/* ---- The verdict ---- */

typedef struct young_judge {
    judge judge;
    const scavenger *phase;
} young_judge;

/* A scavenge that gave up has found nothing to be garbage. */
static fate young_fate(const judge *base, void **object) {
    const scavenger *self = ((const young_judge *)base)->phase;
    const block_map *map = &self->space->pool.map;
    if (!state_has(map, *object, STATE_CONDEMNED)) return FATE_ALIVE;
    cell_ref cell = cell_of(map, *object);
    if (!is_reached(cell)) return FATE_DEAD;
    if (!(state_at(map, *object) & STATE_KEEPS) || !bit_test(cell.block->live, cell.index))
        *object = (void *)load_slot(*object);
    bool spared = !self->seen.gave_up && note_exists(&self->space->notes, cell, NOTE_SPARED);
    return spared ? FATE_SPARED : FATE_ALIVE;
}

static void move_notes(scavenger *self, block *from) {
    space *objects = self->space;
    const sheet *spared = sheet_of(&objects->notes, from, NOTE_SPARED);
    if (spared && !self->seen.gave_up)
        finalizers_make_ready(&objects->finalizers, &objects->notes, from, spared->present);

    unsigned state = state_at(&objects->pool.map, from->start);
    if (!(state & STATE_CONDEMNED)) return;
    uint64_t moved[CELL_WORDS];
    for (size_t word = 0; word < cell_words(from); word++)
        moved[word] = from->mark[word] & ~(state & STATE_KEEPS ? from->live[word] : 0);
    notes_follow(&objects->notes, &objects->pool.map, from, moved);
}

void settle_young(scavenger *self) {
    space *objects = self->space;
    young_judge verdict = {{self->world, true, young_fate}, self};
    for (scavenge_worker *worker = self->workers; worker < self->workers + self->team.size;
         worker++) {
        while (!pile_is_empty(&worker->passed)) {
            entry_visit(&objects->pool.map, pile_pop_word(&objects->notes.side, &worker->passed), 1,
                        weak_settle_part, &verdict);
        }
        worker->last_passed = NULL;
    }
    if (self->roots_are_weak) roots_scan_precise(self->world, SETTLE, &verdict);
    while (!pile_is_empty(&self->woken)) pile_pop_word(&objects->notes.side, &self->woken);

    for (block *from = self->condemned; from; from = from->next) {
        if (from->noted) move_notes(self, from);
    }
}
