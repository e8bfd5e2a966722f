#include "heap/notes.h"

#include <string.h>

enum { GROUP_BYTES = NOTES_PER_GROUP * sizeof(uint32_t) };

static sheet *add_sheet(notebook *notes, block *head, note_kind kind) {
    sheet *added = slab_take(&notes->side, &notes->sheet_slab, sizeof *added);
    *added = (sheet){.block = head, .next = notes->sheets[kind], .link = &notes->sheets[kind]};
    if (added->next) added->next->link = &added->next;
    STORE(notes->sheets[kind], added);
    STORE(head->sheets[kind], id_of_record(&notes->side, added));
    STORE(head->noted, true);
    return added;
}

static bool group_is_empty(const sheet *noted, size_t cell) {
    size_t first = cell - cell % NOTES_PER_GROUP;
    return !(noted->present[cell / 64] & range_mask(cell / 64, first, first + NOTES_PER_GROUP));
}

static void remove_note(notebook *notes, sheet *noted, size_t cell) {
    STORE(noted->present[cell / 64], noted->present[cell / 64] & ~bit_mask(cell));
    noted->count--;
    record_id *group = &noted->groups[cell / NOTES_PER_GROUP];
    if (!*group || !group_is_empty(noted, cell)) return;
    slab_give(&notes->side, &notes->group_slab, record_at(&notes->side, *group), GROUP_BYTES);
    *group = 0;
}

void note_set(notebook *notes, cell_ref cell, note_kind kind, uint32_t value) {
    sheet *noted = sheet_of(notes, cell.block, kind);
    bool present = noted && bit_test(noted->present, cell.index);
    if (!value) {
        if (present) remove_note(notes, noted, cell.index);
        return;
    }
    if (!noted) noted = add_sheet(notes, cell.block, kind);
    if (kind != NOTE_SPARED) {
        record_id *group = &noted->groups[cell.index / NOTES_PER_GROUP];
        if (!*group)
            *group = id_of_record(&notes->side,
                                  slab_take(&notes->side, &notes->group_slab, GROUP_BYTES));
        ((uint32_t *)record_at(&notes->side, *group))[cell.index % NOTES_PER_GROUP] = value;
    }
    bit_set(noted->present, cell.index);
    noted->count += !present;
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

static void move_note(notebook *notes, const block_map *map, cell_ref from, note_kind kind) {
    void *object = *(void **)cell_start(from);
    uint32_t value = note_get(notes, from, kind);
    note_set(notes, from, kind, 0);
    note_set(notes, cell_of(map, object), kind, value);
    if (kind == NOTE_FINALIZER) *(void **)record_at(&notes->side, value) = object;
}

void notes_follow(notebook *notes, const block_map *map, block *from, const uint64_t *moved) {
    for (note_kind kind = 0; kind < NOTE_SPARED; kind++) {
        const sheet *noted = sheet_of(notes, from, kind);
        for (size_t word = 0; noted && word < cell_words(from); word++) {
            FOR_EACH_BIT (bit, noted->present[word] & moved[word])
                move_note(notes, map, (cell_ref){from, word * 64 + bit}, kind);
        }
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
