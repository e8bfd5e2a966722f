/* Entry points for identity hashes, pins, and objects that are written without barriers. */
#include "api/notes.h"

#include "heap/remembered.h"
#include "threads/barrier.h"

enum { NS_TO_MOVE_NOTE = 25 };

/* Every bit of the result depends on all of the number's. It is never zero. */
static uint32_t scramble(uint64_t number) {
    for (int round = 0; round < 2; round++)
        number = (number ^ number >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return number >> 32 ? (uint32_t)(number >> 32) : 1;
}

uint32_t hash_if_any(mutator *self, const void *object) {
    cell_ref cell = object_for(self, "tn_hash", object);
    return cell.block ? note_get(&mutator_space(self)->notes, cell, NOTE_HASH)
                      : scramble((uintptr_t)object);
}

uint32_t tn_hash(tn_thread *self, const void *object) {
    mutator *thread = mutator_of(self);
    uint32_t hash = hash_if_any(thread, object);
    if (LIKELY(hash)) {
        tn_keep_alive(object);
        return hash;
    }
    notebook *notes = &mutator_space(thread)->notes;
    cell_ref cell = enter_notes_for(thread, "tn_hash", object);
    hash = note_get(notes, cell, NOTE_HASH);
    if (!hash) {
        hash = scramble(++notes->hashes_given);
        note_set(notes, cell, NOTE_HASH, hash);
        owe_for_note(mutator_space(thread), cell, NS_TO_MOVE_NOTE);
    }
    leave_notes(thread);
    return hash;
}

static void count_up(tn_thread *self, const char *action, const void *object, note_kind kind) {
    mutator *thread = mutator_of(self);
    notebook *notes = &mutator_space(thread)->notes;
    cell_ref cell = enter_notes_for(thread, action, object);
    if (cell.block) {
        uint32_t count = note_get(notes, cell, kind);
        if (count == UINT32_MAX) FATAL("%s of one object, over four billion times", action);
        note_set(notes, cell, kind, count + 1);
        if (kind == NOTE_PINS) barrier_shade(mutator_space(thread), cell);
        if (!count) owe_for_note(mutator_space(thread), cell, NS_TO_MOVE_NOTE);
    }
    leave_notes(thread);
}

static void count_down(tn_thread *self, const char *action, const void *object, note_kind kind) {
    mutator *thread = mutator_of(self);
    notebook *notes = &mutator_space(thread)->notes;
    cell_ref cell = enter_notes_for(thread, action, object);
    if (cell.block) {
        uint32_t count = note_get(notes, cell, kind);
        if (!count)
            FATAL("%s of a %s, with no call before it to match", action, cell.block->type->name);
        note_set(notes, cell, kind, count - 1);
        if (kind == NOTE_WRITERS) remember_object(mutator_space(thread), cell_start(cell));
        /* What was owed for it is not, if the two calls come in one period. */
        if (count == 1 && (state_at(&mutator_space(thread)->pool.map, object) & STATE_YOUNG))
            STORE(notes->owed_ns, excess(notes->owed_ns, NS_TO_MOVE_NOTE));
    }
    leave_notes(thread);
}

void tn_pin(tn_thread *self, const void *object) { count_up(self, "tn_pin", object, NOTE_PINS); }

void tn_unpin(tn_thread *self, const void *object) {
    count_down(self, "tn_unpin", object, NOTE_PINS);
}

void tn_begin_writing(tn_thread *self, const void *object) {
    count_up(self, "tn_begin_writing", object, NOTE_WRITERS);
}

void tn_end_writing(tn_thread *self, const void *object) {
    count_down(self, "tn_end_writing", object, NOTE_WRITERS);
}
