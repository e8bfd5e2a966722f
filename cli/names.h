/* Names from a file: any bytes, with a length. A list keeps many of them end to end. */
#ifndef TENURE_CLI_NAMES_H
#define TENURE_CLI_NAMES_H

#include "column.h"

#include <stdbool.h>

typedef struct name {
    const char *text;
    size_t length;
} name;

name name_from(const char *terminated);
int name_compare(name a, name b);
bool name_is(name a, const char *terminated);

/* How far `candidate` is from what someone typed, ignoring case, or SIZE_MAX if it is too far to be
 * what they meant. */
size_t name_distance(name typed, name candidate);

/* All zeros is empty. Adding to a list may move the names in it. */
typedef struct name_list {
    char *bytes;
    size_t used, capacity;
    column ends;
} name_list;

void names_add(name_list *list, name added);
name names_get(const name_list *list, size_t index);
static inline size_t names_count(const name_list *list) { return list->ends.count; }
void names_free(name_list *list);

#endif
