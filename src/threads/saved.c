#include "threads/saved.h"

static void save_word(saved_words *saved, pool *blocks, uintptr_t word) {
    if (saved->count == saved->capacity) {
        size_t capacity = max_size(2 * saved->capacity, 8);
        uintptr_t *grown = realloc(saved->words, capacity * sizeof *grown);
        if (!grown) FATAL("no memory to save a thread's registers");
        ledger_charge(&blocks->ledger, (capacity - saved->capacity) * WORD);
        saved->words = grown;
        saved->capacity = capacity;
    }
    saved->words[saved->count++] = word;
}

NOINLINE UNSANITIZED void saved_capture(saved_words *saved, pool *blocks, const char *frame) {
    saved->count = 0;
    for (const volatile tn_word *slot = __builtin_frame_address(0); slot < (const tn_word *)frame;
         slot++) {
        uintptr_t word = *slot;
        if (map_may_concern(&blocks->map, word)) save_word(saved, blocks, word);
    }
}

void saved_free(saved_words *saved, pool *blocks) {
    ledger_free(&blocks->ledger, saved->words, saved->capacity * WORD);
    *saved = (saved_words){0};
}
