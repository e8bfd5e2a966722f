/* The names of the files that a program's heaps write. A pattern is such a name as TENURE_OPTIONS
 * takes it, with %p for a process id and %% for a percent sign. Callers free the strings. */
#ifndef TENURE_CLI_PATHS_H
#define TENURE_CLI_PATHS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

bool is_same_file(const char *one, const char *other);

/* 0 if a file can be written there, or else the reason as an errno. */
int why_unwritable(const char *path);

/* The pattern that stands for exactly this path. */
char *pattern_for(const char *path);

/* The same files, wherever the program changes its directory to. */
char *pattern_anchored(const char *pattern);

typedef struct {
    struct listed_file {
        char *path;
        struct stat status;
    } * files;
    size_t count;
} listing;

/* The plain files that a pattern could have named, numbered ones included, largest first. Leaves
 * out any that is just as it was in `earlier`, which may be NULL. */
listing list_files(const char *pattern, const listing *earlier);
void listing_free(listing *list);

#endif
