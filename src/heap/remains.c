#include "heap/remains.h"

#include <string.h>

static size_t copy_size(const type *of) { return round_up(of->info.size, WORD); }

/* An entry is the object, and then its type. */
static void set_aside(space *objects, const type *of, const char *object) {
    size_t size = copy_size(of);
    char *entry = pile_push(&objects->notes.side, &objects->remains, size + WORD);
    memcpy(entry, object, size);
    memcpy(entry + size, &of, WORD);
}

/* A young block that has begun to keep its objects lists them all in `grey`. */
void remains_gather(space *objects, block *head) {
    if (UNLIKELY(LOAD(head->noted))) {
        notes_lock(&objects->notes);
        notes_drop_dead(&objects->notes, head);
        notes_unlock(&objects->notes);
    }
    if (LIKELY(!head->bin || !head->type->destroy)) return;
    for (size_t word = 0; word < cell_words(head); word++) {
        FOR_EACH_BIT (bit, (head->live[word] | head->grey[word]) & ~head->mark[word])
            set_aside(objects, head->type, cell_address(head, word * 64 + bit));
    }
}

void remains_take(space *objects, remains_batch *batch) {
    batch->count = 0;
    for (size_t used = 0;
         batch->count < COUNT_OF(batch->each) && !pile_is_empty(&objects->remains);) {
        const type *of = ((const type **)objects->remains.top)[-1];
        used = round_up(used, of->alignment);
        if (used + copy_size(of) > sizeof batch->copies) return;
        pile_pop_word(&objects->notes.side, &objects->remains);
        pile_pop(&objects->notes.side, &objects->remains, batch->copies + used, copy_size(of));
        batch->each[batch->count].destroy = of->destroy;
        batch->each[batch->count++].copy = batch->copies + used;
        used += copy_size(of);
    }
}

void remains_destroy_rest(const space *objects, tn_heap *heap) {
    FOR_EACH_HEAD (head, &objects->pool) {
        for (size_t word = 0; head->bin && head->type->destroy && word < cell_words(head); word++) {
            FOR_EACH_BIT (bit, head->live[word])
                head->type->destroy(heap, cell_address(head, word * 64 + bit));
        }
    }
}
