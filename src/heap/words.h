/* Reading memory in which any word may be a reference, and some were never written. */
#ifndef TENURE_WORDS_H
#define TENURE_WORDS_H

#include "base/base.h"

typedef struct word_reader {
    const tn_word *place, *end; /* of the words in hand, and of all */
    const volatile tn_word *words;
    size_t count;
} word_reader;

/* Takes the next stretch in hand, which is all of the rest unless Valgrind is watching. */
static inline bool words_advance(word_reader *from, word_copy *spare) {
    from->place += from->count;
    if (from->place >= from->end) return false;
    from->count = (size_t)(from->end - from->place);
    from->words = checker_readable(from->place, &from->count, spare);
    return true;
}

/* Runs its body with `at.words[i]` for each word `at.place[i]` from `start` up to `stop`. The
 * function must be UNSANITIZED if that may be a stack. */
#define FOR_EACH_WORD(at, i, start, stop)                                         \
    word_copy at##_spare;                                                         \
    for (word_reader at = {(const void *)(start), (const void *)(stop), NULL, 0}; \
         words_advance(&(at), &at##_spare);)                                      \
        for (size_t i = 0, i##_end = (at).count; (i) < i##_end; (i)++)

#endif
