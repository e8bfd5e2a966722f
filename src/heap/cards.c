#include "heap/cards.h"

static size_t card_of(const void *address) { return (uintptr_t)address % BLOCK_SIZE / CARD_SIZE; }

void cards_add(space *objects, const char *start, size_t bytes) {
    FETCH_ADD(objects->carded_bytes, round_up(bytes, CARD_SIZE));
    for (const char *end = start + bytes; start < end;) {
        block *carded = block_at(&objects->pool.map, start);
        const char *stop =
            start + min_size((size_t)(end - start), (size_t)(carded->start + BLOCK_SIZE - start));
        uint64_t cards = range_mask(0, card_of(start), card_of(stop - 1) + 1);
        FETCH_OR(carded->cards, cards);
        block_list_add(&objects->carded, LIST_CARDS, carded);
        start = stop;
    }
}

/* Small objects, and those with a trace callback, are always scanned in one piece. */
static bool is_scanned_whole(const block *head) { return head->bin || head->type->trace; }

void cards_add_object(space *objects, const char *object) {
    const block *head = block_at(&objects->pool.map, object);
    cards_add(objects, object, is_scanned_whole(head) ? 1 : head->extent);
}

bool cards_cover(const space *objects, const char *object, const void *slot) {
    const block_map *map = &objects->pool.map;
    const void *address = is_scanned_whole(block_at(map, object)) ? object : slot;
    return LOAD(block_at(map, address)->cards) & bit_mask(card_of(address));
}

static void visit_stretch(const space *objects, const block *carded, size_t from, size_t to,
                          part_visitor visit, void *context) {
    block *head = carded->head;
    const uint64_t *live = block_objects(objects, head);
    size_t skipped = (size_t)(carded->start - head->start);
    from += skipped;
    to += skipped;

    if (!is_scanned_whole(head)) {
        if (bit_test(live, 0))
            visit(context, (cell_ref){head, 0}, from, min_size(to, head->extent));
        return;
    }
    size_t end = min_size(divide_up(to, head->cell_size), head->cell_count);
    for (size_t cell = divide_up(from, head->cell_size); cell < end; cell++) {
        if (bit_test(live, cell)) visit(context, (cell_ref){head, cell}, 0, head->extent);
    }
}

bool cards_next_stretch(uint64_t cards, size_t *at, size_t *from, size_t *to) {
    size_t first = bits_find(&cards, *at, 64, true);
    *at = bits_find(&cards, first, 64, false);
    *from = first * CARD_SIZE;
    *to = *at * CARD_SIZE;
    return first < 64;
}

void cards_visit(const space *objects, const block *carded, uint64_t cards, part_visitor visit,
                 void *context) {
    for (size_t at = 0, from, to; cards_next_stretch(cards, &at, &from, &to);)
        visit_stretch(objects, carded, from, to, visit, context);
}

void cards_clear(space *objects) {
    FOR_EACH_LISTED (each, objects->carded, LIST_CARDS) {
        each->cards = 0;
        each->listed[LIST_CARDS] = false;
    }
    objects->carded.first = NULL;
    objects->carded_bytes = 0;
}
