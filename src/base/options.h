/* The options: one table gives their names, ranges, defaults and reference page. */
#ifndef TENURE_OPTIONS_H
#define TENURE_OPTIONS_H

#include "base/text.h"

enum { MAX_TENURING_AGE = 4, MAX_HELPERS = 31, LONGEST_PATH = 4096 };

#define MIN_HEAP MIB
#define MAX_HEAP (8192 * GIB)

typedef enum {
    OPTION_SIZE,
    OPTION_TIME,
    OPTION_COUNT,
    OPTION_SWITCH,
    OPTION_CHOICE,
    OPTION_FILE,
    OPTION_THREADS, /* a count; for this and the next, 0 or `off` is TN_NONE */
    OPTION_SIGNAL,
} option_kind;

typedef struct option {
    const char *name;
    size_t offset, width; /* of its field in tn_options */
    option_kind kind;
    const keyword *keywords; /* the units of a size or time; the values of a switch or choice */
    uint64_t least, most;    /* zero is allowed as well, and means the default */
    uint64_t preset;         /* replaces zero */
    const char *default_text, *meaning;
} option;

static inline bool option_may_be_none(const option *entry) { return entry->kind >= OPTION_THREADS; }

/* What the options that name files point into. */
typedef struct option_paths {
    char each[3][LONGEST_PATH];
} option_paths;

/* Ends with a NULL name. */
INTERNAL const option *option_table(void);

/* Applies `settings` (the text of TENURE_OPTIONS, or NULL) over `options`, checks the result and
 * fills in defaults. On a mistake, reports it and returns false. */
INTERNAL bool options_resolve(tn_options *options, option_paths *paths, const char *settings);

/* Keeps a file's name, as a whole path, since the program may change its folder. On a mistake,
 * reports it and returns false. */
INTERNAL bool option_name_file(const option *entry, tn_options *options, option_paths *paths,
                               text name);

INTERNAL void option_assign(const option *entry, tn_options *options, uint64_t value);

/* A value as a person would write it. */
typedef struct spelling {
    char letters[32];
} spelling;

INTERNAL spelling option_spell(const option *entry, uint64_t value);

/* Defined in settings.c: parses the text of TENURE_OPTIONS. */
INTERNAL bool settings_parse(tn_options *options, option_paths *paths, const char *settings);

#endif
