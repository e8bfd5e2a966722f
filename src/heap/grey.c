#include "heap/grey.h"

#include "heap/cards.h"

void grey_add(space *objects, block *head, size_t word, uint64_t bits) {
    FETCH_OR(head->grey[word], bits);
    block_list_add(type_needs_pause(head->type) ? &objects->grey_in_pauses : &objects->grey,
                   LIST_GREY, head);
}

void shade_cells(space *objects, block *head, size_t word, uint64_t bits) {
    if (!(bits & ~LOAD(head->mark[word]))) return;
    uint64_t white = bits & ~FETCH_OR(head->mark[word], bits);
    FETCH_ADD(objects->marked_bytes, count_ones(white) * head->cell_size);
    bool leaf = state_at(&objects->pool.map, head->start) & STATE_LEAF;
    if (white && !leaf && objects->shading == SHADE_GREY) grey_add(objects, head, word, white);
}

static void grey_again(void *context, cell_ref cell, size_t from, size_t to) {
    (void)from, (void)to;
    space *objects = context;
    if (bit_test(cell.block->mark, cell.index)) {
        grey_add(objects, cell.block, cell.index / 64, bit_mask(cell.index));
    } else if (note_exists(&objects->notes, cell, NOTE_SPARED)) {
        pile_push_word(&objects->notes.side, &objects->spared_again, cell_start(cell));
    }
}

void grey_add_unbarriered(space *objects) {
    FOR_EACH_LISTED (each, objects->carded, LIST_CARDS) {
        if (each->unbarriered && objects->shading)
            cards_visit(objects, each, each->cards, grey_again, objects);
        each->unbarriered = false;
    }
}
