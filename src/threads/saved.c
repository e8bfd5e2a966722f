#include "threads/saved.h"

#include "heap/words.h"

enum { WORDS_PER_CHUNK = 7 };

typedef struct saved_chunk {
    struct saved_chunk *next;
    uintptr_t words[WORDS_PER_CHUNK];
} saved_chunk;

typedef struct capture {
    saved_words *saved;
    space *objects;
    saved_chunk *last; /* that is in use */
} capture;

static void save_word(capture *now, uintptr_t word) {
    if (now->saved->count % WORDS_PER_CHUNK == 0) {
        saved_chunk **link = now->last ? &now->last->next : &now->saved->chunks;
        if (!*link) {
            notebook *notes = &now->objects->notes;
            notes_lock(notes);
            *link = slab_take(&notes->side, &now->objects->saved_slab, sizeof **link);
            notes_unlock(notes);
            (*link)->next = NULL;
        }
        now->last = *link;
    }
    now->last->words[now->saved->count++ % WORDS_PER_CHUNK] = word;
}

static UNSANITIZED void save_range(void *context, const void *start, const void *end) {
    capture *now = context;
    FOR_EACH_WORD (at, i, start, end) {
        uintptr_t word = at.words[i];
        if (map_may_concern(&now->objects->pool.map, word)) save_word(now, word);
    }
}

NOINLINE UNSANITIZED void saved_capture(saved_words *saved, space *objects, const char *frame) {
    saved->count = 0;
    capture now = {saved, objects, NULL};
    save_range(&now, __builtin_frame_address(0), frame);
}

/* The frame's own address is kept too, since another thread may store into it. */
static void save_fake_frame(void *context, const void *start, const void *end) {
    save_word(context, (uintptr_t)start);
    save_range(context, start, end);
}

NOINLINE void saved_capture_fake(saved_words *saved, space *objects, const char *high) {
    capture now = {saved, objects, saved->count ? saved->chunks : NULL};
    for (size_t i = WORDS_PER_CHUNK; i < saved->count; i += WORDS_PER_CHUNK)
        now.last = now.last->next;
    checker_for_each_fake_frame(checker_fake_stack(), __builtin_frame_address(0), high,
                                save_fake_frame, &now);
}

void stack_for_each_range(const char *from, const char *high, const saved_words *saved,
                          range_taker take, void *context) {
    take(context, from, high);
    checker_for_each_fake_frame(saved->fake_stack, from, high, take, context);
    const saved_chunk *chunk = saved->chunks;
    for (size_t left = saved->count; left; left = excess(left, WORDS_PER_CHUNK)) {
        const uintptr_t *end = chunk->words + min_size(left, WORDS_PER_CHUNK);
        take(context, chunk->words, end);
        checker_for_each_fake_frame(saved->fake_stack, chunk->words, end, take, context);
        chunk = chunk->next;
    }
}

void saved_free(saved_words *saved, space *objects) {
    for (saved_chunk *dead; (dead = saved->chunks);) {
        saved->chunks = dead->next;
        notes_lock(&objects->notes);
        slab_give(&objects->notes.side, &objects->saved_slab, dead, sizeof *dead);
        notes_unlock(&objects->notes);
    }
    *saved = (saved_words){0};
}
