#include "base/text.h"

#include <string.h>

enum { LONGEST_NAME = 32 };

/* Not tolower, which depends on the locale. */
static int fold(char letter) {
    if (letter >= 'A' && letter <= 'Z') return letter - 'A' + 'a';
    return letter == '-' ? '_' : letter;
}

/* Levenshtein's distance, a row at a time. */
size_t text_distance(text word, const char *name) {
    size_t length = strlen(name), row[LONGEST_NAME + 1];
    ASSERT(length <= LONGEST_NAME);
    for (size_t j = 0; j <= length; j++) row[j] = j;

    for (size_t i = 0; i < word.length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replace = diagonal + (fold(word.start[i]) != fold(name[j - 1]));
            diagonal = row[j];
            row[j] = min_size(replace, min_size(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const keyword *text_nearest(text word, const keyword *keywords) {
    const keyword *best = keywords;
    for (const keyword *entry = keywords; entry->name; entry++) {
        if (text_distance(word, entry->name) < text_distance(word, best->name)) best = entry;
    }
    return best;
}

const keyword *text_lookup(text word, const keyword *keywords) {
    const keyword *nearest = text_nearest(word, keywords);
    return text_distance(word, nearest->name) == 0 ? nearest : NULL;
}
