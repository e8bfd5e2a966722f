#include "heap/notes.h"

#include <string.h>

sheet *sheet_for(notebook *notes, block *head, note_kind kind) {
    if (head->sheets[kind]) return sheet_of(notes, head, kind);
    sheet *added = slab_take(&notes->side, &notes->sheet_slab, sizeof *added);
    *added = (sheet){.block = head, .next = notes->sheets[kind], .link = &notes->sheets[kind]};
    if (added->next) added->next->link = &added->next;
    STORE(notes->sheets[kind], added);
    STORE(head->sheets[kind], id_of_record(&notes->side, added));
    STORE(head->noted, true);
    return added;
}

void notes_add_waiter(notebook *notes, cell_ref key, void *value, bool spared) {
    waiter *added = slab_take(&notes->side, &notes->waiter_slab, sizeof *added);
    *added = (waiter){value, note_get(notes, key, NOTE_WAITERS), spared};
    note_set(notes, key, NOTE_WAITERS, id_of_record(&notes->side, added));
}

bool notes_take_waiter(notebook *notes, cell_ref key, waiter *taken) {
    record_id first = note_get(notes, key, NOTE_WAITERS);
    if (!first) return false;
    waiter *found = record_at(&notes->side, first);
    *taken = *found;
    note_set(notes, key, NOTE_WAITERS, found->next);
    slab_give(&notes->side, &notes->waiter_slab, found, sizeof *found);
    return true;
}

static void drop_sheet(notebook *notes, block *head, note_kind kind) {
    sheet *dead = sheet_of(notes, head, kind);
    if (!dead) return;
    if (kind == NOTE_WAITERS) {
        FOR_EACH_NOTED (key, dead) {
            for (waiter taken; notes_take_waiter(notes, key, &taken);) continue;
        }
    }
    for (size_t i = 0; dead->count && i < COUNT_OF(dead->groups); i++) {
        if (dead->groups[i])
            slab_give(&notes->side, &notes->group_slab, record_at(&notes->side, dead->groups[i]),
                      GROUP_BYTES);
    }
    STORE(head->sheets[kind], 0);
    STORE(*dead->link, dead->next);
    if (dead->next) dead->next->link = dead->link;
    slab_give(&notes->side, &notes->sheet_slab, dead, sizeof *dead);
}

void notes_drop_dead(notebook *notes, block *head) {
    drop_sheet(notes, head, NOTE_SPARED);
    drop_sheet(notes, head, NOTE_WAITERS);
    for (note_kind kind = 0; kind < NOTE_SPARED; kind++) {
        sheet *noted = sheet_of(notes, head, kind);
        for (size_t word = 0; noted && word < cell_words(head); word++) {
            FOR_EACH_BIT (bit, noted->present[word] & ~head->mark[word]) {
                ASSERT(kind != NOTE_PINS && kind != NOTE_FINALIZER);
                remove_note(notes, noted, word * 64 + bit);
            }
        }
    }
}

static void follow_sheet(notebook *notes, const block_map *map, sheet *noted, note_kind kind,
                         const uint64_t *moved) {
    for (size_t word = 0; word < cell_words(noted->block); word++) {
        FOR_EACH_BIT (bit, noted->present[word] & moved[word]) {
            size_t cell = word * 64 + bit;
            void *object = *(void **)cell_address(noted->block, cell);
            uint32_t value = *sheet_value(notes, noted, cell);
            remove_note(notes, noted, cell);
            put_note(notes, cell_of(map, object), kind, value);
            if (kind == NOTE_FINALIZER) *(void **)record_at(&notes->side, value) = object;
        }
    }
}

void notes_follow(notebook *notes, const block_map *map, block *from, const uint64_t *moved) {
    for (note_kind kind = 0; kind < NOTE_SPARED; kind++) {
        if (from->sheets[kind]) follow_sheet(notes, map, sheet_of(notes, from, kind), kind, moved);
    }
}

void notes_drop_empty_sheets(notebook *notes, note_kind kind) {
    for (sheet *each = notes->sheets[kind], *next; each; each = next) {
        next = each->next;
        if (!each->count) drop_sheet(notes, each->block, kind);
    }
}

void notes_drop_all(notebook *notes, block *head) {
    for (note_kind kind = 0; kind < NOTE_KINDS; kind++) drop_sheet(notes, head, kind);
}
