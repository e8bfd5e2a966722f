/* Words as people type them: in either case, with `-` for `_`, and sometimes misspelt. */
#ifndef TENURE_TEXT_H
#define TENURE_TEXT_H

#include "base/base.h"

typedef struct text {
    const char *start;
    size_t length;
} text;

/* For printing with "%.*s". */
#define TEXT_ARGUMENTS(word) (int)min_size((word).length, 100), (word).start

/* A word that a setting accepts, and what it stands for. Lists of them end with a NULL name. */
typedef struct keyword {
    const char *name;
    uint64_t value;
} keyword;

/* The number of single-letter edits between the two; zero if they are the same word. */
INTERNAL size_t text_distance(text word, const char *name);

/* The nearest entry. Ties go to the first. */
INTERNAL const keyword *text_nearest(text word, const keyword *keywords);

/* The entry for the word, or NULL. */
INTERNAL const keyword *text_lookup(text word, const keyword *keywords);

#endif
