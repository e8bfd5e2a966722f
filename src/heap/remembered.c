#include "heap/remembered.h"

#include <string.h>

const void *slot_entry(const block_map *map, const void *slot) {
    if (block_at(map, slot)->plain_refs) return slot;
    const block *head = block_at(map, slot)->head;
    return head->type->indivisible ? cell_address(head, cell_index(head, slot)) : slot;
}

void entry_visit(const block_map *map, const void *entry, size_t words, part_visitor visit,
                 void *context) {
    block *head = block_at(map, entry)->head;
    cell_ref cell = {head, cell_index(head, entry)};
    size_t from = (size_t)((const char *)entry - cell_start(cell));
    visit(context, cell, from,
          head->type->indivisible ? head->extent : min_size(from + words * WORD, head->extent));
}

bool remember_slot(space *objects, const void *slot) {
    const block_map *map = &objects->pool.map;
    ASSERT(state_has(map, slot, STATE_OLD));
    const void *entry = slot_entry(map, slot);
    block *holder = block_at(map, entry);
    if (!bit_set_shared(holder->slots, slot_index(entry))) return false;
    block_list_add(&objects->remembered, LIST_SLOTS, holder);
    return true;
}

void remember_object(space *objects, const void *object) {
    const block_map *map = &objects->pool.map;
    if ((state_at(map, object) & (STATE_OLD | STATE_LEAF)) != STATE_OLD) return;
    STORE(block_at(map, object)->unbarriered, true);
    cards_add_object(objects, object);
}

/* No choice of eden changes what these cost, so they are left out of what a scavenge owes. */
void remember_written(space *objects) {
    enum { NS_PER_OBJECT = 100, NS_PER_BYTE = 2 };
    size_t carded_bytes = objects->carded_bytes;
    objects->written_ns = 0;
    notes_drop_empty_sheets(&objects->notes, NOTE_WRITERS);
    for (const sheet *each = objects->notes.sheets[NOTE_WRITERS]; each; each = each->next) {
        if (!(state_at(&objects->pool.map, each->block->start) & STATE_OLD)) continue;
        objects->written_ns += each->count * (NS_PER_OBJECT + NS_PER_BYTE * each->block->extent);
        FOR_EACH_NOTED (cell, each) {
            if (bit_test(block_objects(objects, cell.block), cell.index))
                remember_object(objects, cell_start(cell));
        }
    }
    objects->carded_bytes = carded_bytes;
}

void remember_everything(space *objects) {
    FOR_EACH_HEAD (head, &objects->pool) {
        if ((state_at(&objects->pool.map, head->start) & (STATE_OLD | STATE_LEAF)) != STATE_OLD ||
            bits_find(block_objects(objects, head), 0, head->cell_count, true) == head->cell_count)
            continue;
        head->unbarriered = true;
        cards_add(objects, head->start, head->cell_count * head->cell_size);
    }
}

bool is_remembered(const space *objects, const char *object, const void *slot) {
    const void *entry = slot_entry(&objects->pool.map, slot);
    return bit_test(block_at(&objects->pool.map, entry)->slots, slot_index(entry)) ||
           cards_cover(objects, object, slot);
}

void remembered_visit(const block_map *map, const block *holder, size_t word, uint64_t bits,
                      part_visitor visit, void *context) {
    for (size_t first = 0; (first = bits_find(&bits, first, 64, true)) < 64;) {
        /* Neighbouring slots of a run go together; those of a small block may span two cells. */
        size_t end = holder->bin ? first + 1 : bits_find(&bits, first, 64, false);
        entry_visit(map, holder->start + (word * 64 + first) * WORD, end - first, visit, context);
        first = end;
    }
}

void remembered_visit_all(const space *objects, bool (*wanted)(const block *), part_visitor visit,
                          void *context) {
    FOR_EACH_LISTED (each, objects->carded, LIST_CARDS) {
        if (!wanted || wanted(each)) cards_visit(objects, each, each->cards, visit, context);
    }
    FOR_EACH_LISTED (each, objects->remembered, LIST_SLOTS) {
        if (wanted && !wanted(each)) continue;
        for (size_t word = 0; word < SLOT_WORDS; word++)
            remembered_visit(&objects->pool.map, each, word, each->slots[word], visit, context);
    }
}

void remembered_drop_dead(space *objects) {
    for (block **link = &objects->remembered.first, *each; (each = *link);) {
        uint64_t any = 0;
        for (size_t word = 0; word < SLOT_WORDS; word++) {
            FOR_EACH_BIT (bit, each->slots[word]) {
                size_t cell = cell_index(each->head, each->start + (word * 64 + bit) * WORD);
                if (!bit_test(each->head->mark, cell)) each->slots[word] &= ~bit_mask(bit);
            }
            any |= each->slots[word];
        }
        if (any) {
            link = &each->links[LIST_SLOTS];
        } else {
            *link = each->links[LIST_SLOTS];
            each->listed[LIST_SLOTS] = false;
        }
    }
}

void remembered_clear(space *objects) {
    FOR_EACH_LISTED (each, objects->remembered, LIST_SLOTS) {
        memset(each->slots, 0, sizeof each->slots);
        each->listed[LIST_SLOTS] = false;
    }
    objects->remembered.first = NULL;
    objects->remembered_slots = 0;
    cards_clear(objects);
}
