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

static inline void record_if_candidate(const trailer *self, const void *object,
                                       const void *holder) {
    const block_map *map = &self->space->pool.map;
    if (state_has(map, object, STATE_CANDIDATE))
        candidate_record(&self->world->candidates, map, object, holder);
}

static void share_soft_count(reference_state *shared, weak_findings *found) {
    if (found->soft_count) FETCH_ADD(shared->soft_kept[found->soft_class], found->soft_count);
    found->soft_count = 0;
}

void trail_take_findings(trailer *self, weak_findings *found) {
    share_soft_count(&self->space->references, found);
    if (!found->pair_count) return;
    size_t bytes = found->pair_count * sizeof(open_pair);
    spin_acquire(&self->pairs_lock);
    memcpy(pile_push(&self->space->notes.side, &self->pairs, bytes), found->pairs, bytes);
    spin_release(&self->pairs_lock);
    found->pair_count = 0;
}

static bool keeps_soft(reference_state *shared, weak_findings *found, const soft_ref *soft) {
    uint64_t last_used = load_slot(&soft->last_used);
    if (last_used < shared->soft_cutoff) return false;
    size_t age_class = soft_age_class(excess(shared->soft_start, last_used));
    if (age_class != found->soft_class) share_soft_count(shared, found);
    found->soft_class = age_class;
    found->soft_count++;
    return true;
}

void *trail_meet_weak(trailer *self, weak_findings *found, const weak_slot *weak, bool sparing) {
    const block_map *map = &self->space->pool.map;
    if (weak->strength == STRENGTH_SOFT && keeps_soft(&self->space->references, found, weak->slot))
        return weak->slot;
    const char *object = (const char *)load_slot(weak->slot);
    record_if_candidate(self, object, weak->holder);
    if (!is_old_and_white(map, object)) return weak->value;

    note_weak_holder(self, weak->holder);
    if (!weak->value) return NULL;
    if (!map_contains(map, weak->holder) || block_at(map, weak->holder)->type->trace)
        STORE(self->keys_are_bare, true);
    void *value = (void *)load_slot(weak->value);
    record_if_candidate(self, value, weak->holder);
    if (!is_old_and_white(map, value)) return NULL;
    found->pairs[found->pair_count++] = (open_pair){object + (sparing ? ONLY_SPARED : 0), value};
    if (found->pair_count == COUNT_OF(found->pairs)) trail_take_findings(self, found);
    return NULL;
}

/* ---- Reaching ---- */

static void push_trailed(trailer *self, pile *onto, const char *entry, bool sparing) {
    pile_push_word(&self->space->notes.side, onto, entry + (sparing ? ONLY_SPARED : 0));
}

static sheet *spared_sheet(trailer *self, block *head) {
    notebook *notes = &self->space->notes;
    sheet *spared = sheet_of(notes, head, NOTE_SPARED);
    if (LIKELY(spared)) return spared;
    notes_lock(notes);
    spared = sheet_for(notes, head, NOTE_SPARED);
    notes_unlock(notes);
    return spared;
}

static bool spare(trailer *self, cell_ref cell) {
    sheet *spared = spared_sheet(self, cell.block);
    if (bit_test(spared->present, cell.index)) return false;
    sheet_add_flags(spared, cell.index / 64, bit_mask(cell.index));
    return true;
}

/* As for the other concurrent markers, an address counts only if it lies in a live cell. */
static void trail_to(trailer *self, const void *address, bool sparing) {
    space *objects = self->space;
    if (!state_has(&objects->pool.map, address, STATE_OLD)) return;
    cell_ref cell = space_find_object(objects, address);
    if (!cell.block || bit_test(cell.block->mark, cell.index)) return;
    if (!(sparing ? spare(self, cell) : bit_set_shared(cell.block->mark, cell.index))) return;
    if (!sparing) self->marked_bytes += cell.block->cell_size;
    bool leaf = state_at(&objects->pool.map, address) & STATE_LEAF;
    if (!leaf || note_exists(&objects->notes, cell, NOTE_WAITERS))
        push_trailed(self, &self->grey, cell_start(cell), sparing);
}

static void wake_old_waiters(trailer *self, cell_ref key) {
    notebook *notes = &self->space->notes;
    while (note_exists(notes, key, NOTE_WAITERS)) {
        waiter woken;
        notes_lock(notes);
        notes_take_waiter(notes, key, &woken);
        notes_unlock(notes);
        trail_to(self, woken.value, woken.spared);
    }
}

/* They go on waiting, since the key may yet be marked. */
static void spare_waiters(trailer *self, cell_ref key) {
    const notebook *notes = &self->space->notes;
    for (record_id next = note_get(notes, key, NOTE_WAITERS); next;) {
        const waiter *each = record_at(&notes->side, next);
        trail_to(self, each->value, true);
        next = each->next;
    }
}

static void resolve_pair(trailer *self, open_pair pair) {
    notebook *notes = &self->space->notes;
    bool sparing = (uintptr_t)pair.key & ONLY_SPARED;
    cell_ref key = cell_of(&self->space->pool.map, pair.key - sparing);
    bool marked = bit_test(key.block->mark, key.index),
         spared = !marked && note_exists(notes, key, NOTE_SPARED);
    if (marked || spared) trail_to(self, pair.value, sparing || spared);
    if (marked || (spared && sparing)) return;
    notes_lock(notes);
    notes_add_waiter(notes, key, pair.value, sparing);
    notes_unlock(notes);
}

/* Keys are scattered, so a few are taken at a time, and their misses overlap. Returns how many. */
static size_t resolve_pairs(trailer *self) {
    const notebook *notes = &self->space->notes;
    open_pair taken[16];
    size_t count = 0;
    spin_acquire(&self->pairs_lock);
    for (; count < COUNT_OF(taken) && !pile_is_empty(&self->pairs); count++)
        pile_pop(&self->space->notes.side, &self->pairs, &taken[count], sizeof *taken);
    spin_release(&self->pairs_lock);
    for (int depth = 0; depth < 2; depth++) {
        for (size_t i = 0; i < count; i++)
            note_prefetch(notes, cell_of(&self->space->pool.map, taken[i].key), NOTE_WAITERS,
                          depth);
    }
    for (size_t i = 0; i < count; i++) resolve_pair(self, taken[i]);
    return count;
}

ALWAYS_INLINE void *trail_reference(void *context, void *object, const void *holder) {
    trailer *self = context;
    if (!map_contains(&self->space->pool.map, object)) return object;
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
    void *strong = trail_meet_weak(self, &self->found, weak, self->sparing);
    if (strong) trail_reference(self, (void *)load_slot(strong), weak->holder);
}

#define TRAIL ((visitor){trail_reference, trail_ambiguous, trail_weak})

/* Returns the work done. */
static size_t scan_trailed(trailer *self, pile *from) {
    const block_map *map = &self->space->pool.map;
    char *entry = pile_pop_word(&self->space->notes.side, from);
    self->sparing = (uintptr_t)entry & ONLY_SPARED;
    entry -= self->sparing;
    object_slice part = slice_at(map, entry);
    if (part.from == 0) (self->sparing ? spare_waiters : wake_old_waiters)(self, part.cell);

    const type *of = part.cell.block->type;
    if (type_is_leaf(of)) return 1;
    if (type_needs_pause(of) && !self->in_pause) {
        push_trailed(self, &self->grey_in_pauses, entry, self->sparing);
        return 1;
    }
    if (part.rest) push_trailed(self, &self->grey, part.rest, self->sparing);
    scan_value(map, of, cell_start(part.cell), part.from, part.to, TRAIL, self);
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

/* Most finalizable objects die together, so simple ones are spared a word at a time. */
static size_t spare_simple(trailer *self, block *head, size_t word, uint64_t cells) {
    sheet *spared = spared_sheet(self, head);
    cells &= LOAD(head->live[word]) & ~spared->present[word];
    sheet_add_flags(spared, word, cells);
    self->sparing = true;
    FOR_EACH_BIT (bit, head->plain_refs ? cells : 0)
        scan_plain(head->plain_refs, cell_address(head, word * 64 + bit), TRAIL, self);
    FOR_EACH_BIT (bit, LOAD(head->sheets[NOTE_WAITERS]) ? cells : 0)
        spare_waiters(self, (cell_ref){head, word * 64 + bit});
    return count_ones(cells) / 2;
}

static size_t trail_sheet(trailer *self, const sheet *noted) {
    block *head = noted->block;
    size_t work = WORK_PER_SHEET;
    for (size_t word = 0; word < cell_words(head); word++) {
        uint64_t marked = LOAD(head->mark[word]);
        uint64_t cells =
            LOAD(noted->present[word]) & (self->stage == TRAIL_WAITERS ? marked : ~marked);
        if (cells && self->stage == TRAIL_FINALIZERS && head->bin &&
            (head->plain_refs || type_is_leaf(head->type))) {
            work += spare_simple(self, head, word, cells);
            continue;
        }
        FOR_EACH_BIT (bit, cells) {
            cell_ref cell = {head, word * 64 + bit};
            if (self->stage == TRAIL_WAITERS) {
                wake_old_waiters(self, cell);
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
    pile *written = &self->space->spared_again;
    if (self->stage == TRAIL_UNSTARTED) enter_stage(self, TRAIL_PINS);
    if (!pile_is_empty(written))
        push_trailed(self, &self->grey, pile_pop_word(&self->space->notes.side, written), true);
    if (!pile_is_empty(&self->grey)) return scan_trailed(self, &self->grey);
    if (self->in_pause && !pile_is_empty(&self->grey_in_pauses))
        return scan_trailed(self, &self->grey_in_pauses);
    trail_take_findings(self, &self->found);
    if (!pile_is_empty(&self->pairs)) return resolve_pairs(self);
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
    trail_take_findings(self, &self->found);
    FETCH_ADD(self->space->marked_bytes, self->marked_bytes);
    self->marked_bytes = 0;
    STORE(self->owned, false);
    return total;
}

void trail_start(trailer *self) { *self = (trailer){.world = self->world, .space = self->space}; }

bool trail_has_work(const trailer *self) {
    if (self->space->bare) return false; /* whose driver has its own orders of finalization */
    trail_stage stage = LOAD(self->stage);
    if (!pile_is_empty(&self->grey) || !pile_is_empty(&self->pairs) ||
        !pile_is_empty(&self->space->spared_again))
        return true;
    if (stage != TRAIL_UNSTARTED) return stage != TRAIL_DONE;
    sheet *const *sheets = self->space->notes.sheets;
    return LOAD(sheets[NOTE_PINS]) || LOAD(sheets[NOTE_WAITERS]) || LOAD(sheets[NOTE_FINALIZER]);
}

void trail_look_again(trailer *self) { enter_stage(self, TRAIL_WAITERS); }
