/* Notes: what is known of a few objects only, kept beside them since they have no header.
 *
 * A note is a 32-bit value of some kind. A block that has notes of a kind has a sheet for it: a bit
 * for each cell, and the values in groups of sixteen, made on demand. So finding a note takes three
 * loads, and it costs from 4 bytes where notes are dense to 64 where they are rare. Notes move and
 * die with their objects.
 *
 * Changes need the side memory's lock, or a thread that is alone in a pause. Reading needs none: a
 * note goes only when its owner removes it or its object dies, and a sheet only in a pause or with
 * its block. The last two kinds are read only while a trace is under way, and go when it is over.
 */
#ifndef TENURE_NOTES_H
#define TENURE_NOTES_H

#include "base/slab.h"
#include "heap/block.h"

enum { NOTES_PER_GROUP = 16, GROUP_BYTES = NOTES_PER_GROUP * sizeof(uint32_t) };

typedef struct sheet {
    uint64_t present[CELL_WORDS];
    record_id groups[CELL_WORDS * 64 / NOTES_PER_GROUP];
    block *block;
    struct sheet *next, **link; /* among those of its kind; new ones go in front */
    size_t count;               /* of values */
} sheet;

/* An ephemeron's value, which waits for its key to be reached. */
typedef struct waiter {
    void *value;
    record_id next;
    bool spared; /* the ephemeron itself was reached only from a finalizable object */
} waiter;

typedef struct notebook {
    side_memory side;
    slab sheet_slab, group_slab, waiter_slab;
    sheet *sheets[NOTE_KINDS];
    uint64_t hashes_given;
    uint64_t owed_ns; /* what the next scavenge will spend on the notes of young objects */
} notebook;

static inline void notes_lock(notebook *notes) { spin_acquire(&notes->side.lock); }
static inline void notes_unlock(notebook *notes) { spin_release(&notes->side.lock); }

/* NULL if there is none. */
static inline sheet *sheet_of(const notebook *notes, const block *head, note_kind kind) {
    record_id id = LOAD(head->sheets[kind]);
    return id ? record_at(&notes->side, id) : NULL;
}

static inline bool block_has_notes(const notebook *notes, const block *head, note_kind kind) {
    const sheet *found = sheet_of(notes, head, kind);
    return found && found->count;
}

static inline bool note_exists(const notebook *notes, cell_ref cell, note_kind kind) {
    const sheet *found = sheet_of(notes, cell.block, kind);
    return found && bit_test(found->present, cell.index);
}

/* For a cell that has a note. */
static inline uint32_t *sheet_value(const notebook *notes, const sheet *noted, size_t cell) {
    return (uint32_t *)record_at(&notes->side, noted->groups[cell / NOTES_PER_GROUP]) +
           cell % NOTES_PER_GROUP;
}

/* Zero if there is no note. */
static inline uint32_t note_get(const notebook *notes, cell_ref cell, note_kind kind) {
    const sheet *found = sheet_of(notes, cell.block, kind);
    return found && bit_test(found->present, cell.index) ? *sheet_value(notes, found, cell.index)
                                                         : 0;
}

/* Fetches the sheet's part for a cell; or at depth 1, once that has come, its value. */
static inline void note_prefetch(const notebook *notes, cell_ref cell, note_kind kind, int depth) {
    const sheet *found = sheet_of(notes, cell.block, kind);
    if (!found) return;
    __builtin_prefetch(&found->present[cell.index / 64]);
    __builtin_prefetch(depth ? (const void *)sheet_value(notes, found, cell.index)
                             : &found->groups[cell.index / NOTES_PER_GROUP]);
}

/* Makes it if there is none. */
INTERNAL sheet *sheet_for(notebook *notes, block *head, note_kind kind);

/* NOTE_SPARED has no value, and a block's are written by one thread, which needs the lock only to
 * get the sheet. */
static inline void sheet_add_flags(sheet *noted, size_t word, uint64_t cells) {
    STORE(noted->present[word], noted->present[word] | cells);
}

static inline void remove_note(notebook *notes, sheet *noted, size_t cell) {
    uint64_t left = noted->present[cell / 64] & ~bit_mask(cell);
    STORE(noted->present[cell / 64], left);
    noted->count--;
    if (left >> (cell % 64 / NOTES_PER_GROUP * NOTES_PER_GROUP) & (bit_mask(NOTES_PER_GROUP) - 1))
        return;
    record_id *group = &noted->groups[cell / NOTES_PER_GROUP];
    slab_give(&notes->side, &notes->group_slab, record_at(&notes->side, *group), GROUP_BYTES);
    *group = 0;
}

static inline void put_note(notebook *notes, cell_ref cell, note_kind kind, uint32_t value) {
    sheet *noted = sheet_of(notes, cell.block, kind);
    if (UNLIKELY(!noted)) noted = sheet_for(notes, cell.block, kind);
    record_id *group = &noted->groups[cell.index / NOTES_PER_GROUP];
    if (UNLIKELY(!*group))
        *group =
            id_of_record(&notes->side, slab_take(&notes->side, &notes->group_slab, GROUP_BYTES));
    *sheet_value(notes, noted, cell.index) = value;
    noted->count += !bit_test(noted->present, cell.index);
    bit_set(noted->present, cell.index);
}

/* Zero removes the note. */
ALWAYS_INLINE void note_set(notebook *notes, cell_ref cell, note_kind kind, uint32_t value) {
    if (value) {
        put_note(notes, cell, kind, value);
    } else if (note_exists(notes, cell, kind)) {
        remove_note(notes, sheet_of(notes, cell.block, kind), cell.index);
    }
}

/* Runs its body with `cell` at each of a sheet's notes, which it may remove. */
#define FOR_EACH_NOTED(cell, noted)                                                          \
    for (cell_ref cell = {(noted)->block, 0};                                                \
         ((cell).index = bits_find((noted)->present, (cell).index, (cell).block->cell_count, \
                                   true)) < (cell).block->cell_count;                        \
         (cell).index++)

/* Adds to a key's waiters. */
INTERNAL void notes_add_waiter(notebook *notes, cell_ref key, void *value, bool spared);

/* Takes a key's first waiter. Returns false if it has none. */
INTERNAL bool notes_take_waiter(notebook *notes, cell_ref key, waiter *taken);

/* A trace is over for this block: forgets its unmarked cells, and the trace's own notes. */
INTERNAL void notes_drop_dead(notebook *notes, block *head);

/* Each object that has notes and whose cell is in `moved` has its new address in its first word. */
INTERNAL void notes_follow(notebook *notes, const block_map *map, block *from,
                           const uint64_t *moved);

/* In a pause. */
INTERNAL void notes_drop_empty_sheets(notebook *notes, note_kind kind);

/* For a block that is being freed. */
INTERNAL void notes_drop_all(notebook *notes, block *head);

#endif
