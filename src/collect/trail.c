#include "collect/trail.h"

#include "collect/worklist.h"
#include "heap/grey.h"

enum { ONLY_SPARED = 1 };

/* Looking at a sheet costs about as much as scanning this many objects. */
enum { WORK_PER_SHEET = 8 };

static bool is_old_and_white(const block_map *map, const void *object) {
    if (!state_has(map, object, STATE_OLD)) return false;
    cell_ref cell = cell_of(map, object);
    return !bit_test(cell.block->mark, cell.index);
}

/* ---- Weak slots ---- */

static void note_weak_holder(trailer *self, const void *holder) {
    space *objects = self->space;
    const block_map *map = &objects->pool.map;
    if (!map_contains(map, holder)) {
        self->roots_are_weak = true;
    } else if (state_at(map, holder) & STATE_YOUNG) {
        self->young_are_weak = true;
    } else {
        block *part = block_at(map, holder);
        block_list_add(part->head->type->trace ? &objects->weak_in_pauses : &objects->weak,
                       LIST_WEAK, part);
    }
}

static void record_if_candidate(const trailer *self, const void *object, const void *holder) {
    const block_map *map = &self->space->pool.map;
    if (state_has(map, object, STATE_CANDIDATE))
        candidate_record(&self->world->candidates, map, object, holder);
}

static bool keeps_soft(reference_state *shared, const soft_ref *soft) {
    uint64_t last_used = load_slot(&soft->last_used);
    if (last_used < shared->soft_cutoff) return false;
    FETCH_ADD(shared->soft_kept[soft_age_class(excess(shared->soft_start, last_used))], 1);
    return true;
}

/* Only the trailer wakes waiters when it spares a key. So if it has been there already, the value
 * is the caller's to reach. */
static bool wait_for_key(trailer *self, const void *object, void *value, bool sparing) {
    notebook *notes = &self->space->notes;
    cell_ref key = cell_of(&self->space->pool.map, object);
    notes_lock(notes);
    bool spared = note_exists(notes, key, NOTE_SPARED);
    if (!spared || !sparing) notes_add_waiter(notes, key, value, sparing);
    notes_unlock(notes);
    return !spared;
}

weak_reach trail_meet_weak(trailer *self, const weak_slot *weak, bool sparing) {
    const block_map *map = &self->space->pool.map;
    void *object = (void *)load_slot(weak->slot);
    if (weak->strength == STRENGTH_SOFT && object &&
        keeps_soft(&self->space->references, weak->slot))
        return REACH_OBJECT;
    record_if_candidate(self, object, weak->holder);
    if (!is_old_and_white(map, object)) return weak->value ? REACH_VALUE : REACH_NEITHER;

    note_weak_holder(self, weak->holder);
    if (!weak->value) return REACH_NEITHER;
    void *value = (void *)load_slot(weak->value);
    if (is_old_and_white(map, value) && !wait_for_key(self, object, value, sparing))
        return REACH_SPARED_VALUE;
    record_if_candidate(self, value, weak->holder);
    return REACH_NEITHER;
}

/* ---- Reaching ---- */

static void push_trailed(trailer *self, pile *onto, const char *entry, bool sparing) {
    pile_push_word(&self->space->notes.side, onto, entry + (sparing ? ONLY_SPARED : 0));
}

static bool spare(notebook *notes, cell_ref cell) {
    if (note_exists(notes, cell, NOTE_SPARED)) return false;
    notes_lock(notes);
    note_set(notes, cell, NOTE_SPARED, true);
    notes_unlock(notes);
    return true;
}

/* As for the other concurrent markers, an address counts only if it lies in a live cell. */
static void trail_to(trailer *self, const void *address, bool sparing) {
    space *objects = self->space;
    if (!state_has(&objects->pool.map, address, STATE_OLD)) return;
    cell_ref cell = space_find_object(objects, address);
    if (!cell.block || bit_test(cell.block->mark, cell.index)) return;
    if (!(sparing ? spare(&objects->notes, cell) : bit_set_shared(cell.block->mark, cell.index)))
        return;
    if (!sparing) self->marked_bytes += cell.block->cell_size;
    bool leaf = state_at(&objects->pool.map, address) & STATE_LEAF;
    if (!leaf || note_exists(&objects->notes, cell, NOTE_WAITERS))
        push_trailed(self, &self->grey, cell_start(cell), sparing);
}

/* When the key is only spared, those that may yet be marked through it go on waiting. */
static void wake_old_waiters(trailer *self, cell_ref key, bool sparing) {
    notebook *notes = &self->space->notes;
    if (!note_exists(notes, key, NOTE_WAITERS)) return;
    notes_lock(notes);
    record_id next = note_get(notes, key, NOTE_WAITERS);
    if (!sparing) note_set(notes, key, NOTE_WAITERS, 0);
    notes_unlock(notes);

    while (next) {
        waiter *woken = record_at(&notes->side, next);
        next = woken->next;
        trail_to(self, woken->value, sparing || woken->spared);
        if (sparing) continue;
        notes_lock(notes);
        slab_give(&notes->side, &notes->waiter_slab, woken, sizeof *woken);
        notes_unlock(notes);
    }
}

static void *trail_reference(void *context, void *object, const void *holder) {
    trailer *self = context;
    record_if_candidate(self, object, holder);
    trail_to(self, object, self->sparing);
    return object;
}

static void trail_ambiguous(void *context, const void *word, const void *holder) {
    (void)holder;
    trailer *self = context;
    if (state_has(&self->space->pool.map, word, STATE_CANDIDATE))
        candidate_drop(&self->space->pool.map, word);
    trail_to(self, word, self->sparing);
}

static void trail_weak(void *context, const weak_slot *weak) {
    trailer *self = context;
    weak_reach reach = trail_meet_weak(self, weak, self->sparing);
    if (reach == REACH_NEITHER) return;
    void *object = (void *)load_slot(reach == REACH_OBJECT ? weak->slot : weak->value);
    record_if_candidate(self, object, weak->holder);
    trail_to(self, object, self->sparing || reach == REACH_SPARED_VALUE);
}

/* Returns the work done. */
static size_t scan_trailed(trailer *self, pile *from) {
    const block_map *map = &self->space->pool.map;
    char *entry = pile_pop_word(&self->space->notes.side, from);
    self->sparing = (uintptr_t)entry & ONLY_SPARED;
    entry -= self->sparing;
    object_slice part = slice_at(map, entry);
    if (part.from == 0) wake_old_waiters(self, part.cell, self->sparing);

    const type *of = part.cell.block->type;
    if (type_is_leaf(of)) return 1;
    if (type_needs_pause(of) && !self->in_pause) {
        push_trailed(self, &self->grey_in_pauses, entry, self->sparing);
        return 1;
    }
    if (part.rest) push_trailed(self, &self->grey, part.rest, self->sparing);
    scan_value(map, of, cell_start(part.cell), part.from, part.to,
               (visitor){trail_reference, trail_ambiguous, trail_weak}, self);
    return slice_work(part);
}

/* ---- Stages ---- */

static const note_kind stage_notes[] = {
    [TRAIL_PINS] = NOTE_PINS, [TRAIL_WAITERS] = NOTE_WAITERS, [TRAIL_FINALIZERS] = NOTE_FINALIZER};

/* A young block's sheet may be gone after the next pause, so the cursor never rests on one. */
static void move_cursor(trailer *self, sheet *const *link) {
    space *objects = self->space;
    notes_lock(&objects->notes);
    sheet *next = *link;
    while (next && !(state_at(&objects->pool.map, next->block->start) & STATE_OLD))
        next = next->next;
    notes_unlock(&objects->notes);
    self->cursor = next;
}

static void enter_stage(trailer *self, trail_stage stage) {
    STORE(self->stage, stage);
    if (stage != TRAIL_DONE) move_cursor(self, &self->space->notes.sheets[stage_notes[stage]]);
}

static size_t trail_sheet(trailer *self, const sheet *noted) {
    block *head = noted->block;
    size_t work = WORK_PER_SHEET;
    for (size_t word = 0; word < cell_words(head); word++) {
        uint64_t marked = LOAD(head->mark[word]);
        FOR_EACH_BIT (bit, LOAD(noted->present[word]) &
                               (self->stage == TRAIL_WAITERS ? marked : ~marked)) {
            cell_ref cell = {head, word * 64 + bit};
            if (self->stage == TRAIL_WAITERS) {
                wake_old_waiters(self, cell, false);
            } else {
                trail_to(self, cell_start(cell), self->stage == TRAIL_FINALIZERS);
            }
            work++;
        }
    }
    return work;
}

/* Returns the work done: zero if there is none left. */
static size_t trail_some(trailer *self) {
    if (!pile_is_empty(&self->grey)) return scan_trailed(self, &self->grey);
    if (self->in_pause && !pile_is_empty(&self->grey_in_pauses))
        return scan_trailed(self, &self->grey_in_pauses);
    if (self->cursor) {
        size_t work = trail_sheet(self, self->cursor);
        move_cursor(self, &self->cursor->next);
        return work;
    }
    if (self->stage == TRAIL_DONE) return 0;
    bool again = self->stage == TRAIL_WAITERS && self->finalizers_passed;
    self->finalizers_passed |= self->stage == TRAIL_FINALIZERS;
    enter_stage(self, again ? TRAIL_DONE : self->stage + 1);
    return 1;
}

size_t trail_step(trailer *self, bool in_pause, size_t budget) {
    if (EXCHANGE(self->owned, true)) return 0;
    self->in_pause = in_pause;
    size_t total = 0;
    for (size_t work; total < budget && (work = trail_some(self));) total += work;
    FETCH_ADD(self->space->marked_bytes, self->marked_bytes);
    self->marked_bytes = 0;
    STORE(self->owned, false);
    return total;
}

void trail_start(trailer *self) { *self = (trailer){.world = self->world, .space = self->space}; }

bool trail_has_work(const trailer *self) {
    trail_stage stage = LOAD(self->stage);
    if (stage != TRAIL_UNSTARTED) return stage != TRAIL_DONE || !pile_is_empty(&self->grey);
    sheet *const *sheets = self->space->notes.sheets;
    return LOAD(sheets[NOTE_PINS]) || LOAD(sheets[NOTE_WAITERS]) || LOAD(sheets[NOTE_FINALIZER]);
}

void trail_look_again(trailer *self) { enter_stage(self, TRAIL_WAITERS); }
