/* The three views of `tenure heap`, and the ways of writing that they share. */
#ifndef TENURE_CLI_HEAP_H
#define TENURE_CLI_HEAP_H

#include "census.h"

typedef struct view_options {
    size_t top; /* rows in a table, or paths */
    bool all;   /* then `top` is SIZE_MAX */
    bool json;
} view_options;

void show_summary(const char *path, view_options options);
void show_why(const char *path, const char *type_name, view_options options);
void show_growth(const char *old_path, const char *new_path, view_options options);

static inline size_t rows_shown(size_t rows, view_options options) {
    return rows < options.top ? rows : options.top;
}

static inline const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

/* For a terminal. A long name is cut short. */
void print_name(name text);
void print_node(const snapshot *heap, uint32_t node);
void print_rows_left(size_t rows, view_options options, const char *noun);

/* Members of a JSON object, with no comma before or after. */
void print_json_name(const char *key, name text);
void print_json_node(const snapshot *heap, uint32_t node);
void print_json_tally(tally total);

/* Opens an object, on a line of its own, at this index of an array. */
void start_json_row(size_t index);

#endif
