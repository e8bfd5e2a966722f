#include "names.h"

#include "text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_GUESS = 100 };

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

name name_from(const char *terminated) { return (name){terminated, strlen(terminated)}; }

int name_compare(name a, name b) {
    int order = memcmp(a.text, b.text, least(a.length, b.length));
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

bool name_is(name a, const char *terminated) { return name_compare(a, name_from(terminated)) == 0; }

/* Levenshtein's distance, a row at a time. */
static size_t count_edits(name a, name b) {
    size_t row[LONGEST_GUESS + 1];
    for (size_t j = 0; j <= b.length; j++) row[j] = j;
    for (size_t i = 0; i < a.length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.length; j++) {
            bool differ = tolower((unsigned char)a.text[i]) != tolower((unsigned char)b.text[j]);
            size_t replacing = diagonal + differ;
            diagonal = row[j + 1];
            row[j + 1] = least(replacing, least(row[j], diagonal) + 1);
        }
    }
    return row[b.length];
}

static bool contains(name whole, name part) {
    for (size_t at = 0; at + part.length <= whole.length; at++)
        if (strncasecmp(whole.text + at, part.text, part.length) == 0) return true;
    return false;
}

size_t name_distance(name typed, name candidate) {
    if (typed.length > LONGEST_GUESS || candidate.length > LONGEST_GUESS) return SIZE_MAX;
    size_t edits = count_edits(typed, candidate);
    bool near = edits <= (typed.length + 2) / 3 || (typed.length > 2 && contains(candidate, typed));
    return near ? edits : SIZE_MAX;
}

void names_add(name_list *list, name added) {
    list->bytes = reserve(list->bytes, &list->capacity, list->used + added.length, 1);
    memcpy(list->bytes + list->used, added.text, added.length);
    list->used += added.length;
    column_push(&list->ends, list->used);
}

name names_get(const name_list *list, size_t index) {
    size_t start = index ? column_get(&list->ends, index - 1) : 0;
    return (name){list->bytes + start, column_get(&list->ends, index) - start};
}

void names_free(name_list *list) {
    free(list->bytes);
    column_free(&list->ends);
    *list = (name_list){0};
}
