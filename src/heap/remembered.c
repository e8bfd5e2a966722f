#include "heap/remembered.h"

#include <string.h>

/* The word whose bit stands for a slot. */
static const void *entry_for(const block_map *map, const void *slot) {
    const block *head = block_at(map, slot)->head;
    return head->type->trace ? cell_address(head, cell_index(head, slot)) : slot;
}

void remember_slot(space *objects, const void *slot) {
    const block_map *map = &objects->pool.map;
    ASSERT(state_has(map, slot, STATE_OLD));
    if (!block_at(map, slot)->plain_refs) slot = entry_for(map, slot);

    block *holder = block_at(map, slot);
    if (bit_set_shared(holder->slots, slot_index(slot)) && !LOAD(holder->has_slots) &&
        !__atomic_exchange_n(&holder->has_slots, true, __ATOMIC_RELAXED)) {
        block_list_push(&objects->remembered, holder, &holder->next_remembered);
    }
}

void remember_object(space *objects, const void *object) {
    unsigned state = state_at(&objects->pool.map, object);
    if ((state & (STATE_OLD | STATE_LEAF)) == STATE_OLD) {
        cards_add_object(objects, object);
    }
}

bool is_remembered(const space *objects, const char *object, const void *slot) {
    const void *entry = entry_for(&objects->pool.map, slot);
    return bit_test(block_at(&objects->pool.map, entry)->slots, slot_index(entry)) ||
           cards_cover(objects, object, slot);
}

void remembered_visit(const block *holder, size_t word, uint64_t bits, part_visitor visit,
                      void *context) {
    block *head = holder->head;
    for (size_t first = 0; (first = bits_find(&bits, first, 64, true)) < 64;) {
        const char *slot = holder->start + (word * 64 + first) * WORD;
        cell_ref cell = {head, cell_index(head, slot)};
        /* Neighbouring slots of a run go together; those of a small block may span two cells. */
        size_t end = head->bin ? first + 1 : bits_find(&bits, first, 64, false);
        size_t from = (size_t)(slot - cell_start(cell));
        size_t to =
            head->type->trace ? head->extent : min_size(from + (end - first) * WORD, head->extent);
        visit(context, cell, from, to);
        first = end;
    }
}

void remembered_clear(space *objects) {
    for (block *each = objects->remembered; each; each = each->next_remembered) {
        memset(each->slots, 0, sizeof each->slots);
        each->has_slots = false;
    }
    objects->remembered = NULL;
    cards_clear(objects);
}
