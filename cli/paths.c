#include "paths.h"

#include "phrases.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_same_inode(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool is_same_file(const char *one, const char *other) {
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           is_same_inode(&a, &b);
}

int why_unwritable(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) ? EISDIR : access(path, W_OK) == 0 ? 0 : errno;
    if (errno != ENOENT) return errno;
    char *copy = compose("%s", path);
    int error = access(dirname(copy), W_OK | X_OK) == 0 ? 0 : errno;
    free(copy);
    return error;
}

char *pattern_for(const char *path) {
    char *pattern = allocate(2 * strlen(path) + 1, 1), *next = pattern;
    for (; *path; path++) {
        if (*path == '%') *next++ = '%';
        *next++ = *path;
    }
    return pattern;
}

char *pattern_anchored(const char *pattern) {
    char *here = *pattern == '/' ? NULL : getcwd(NULL, 0);
    if (!here) return compose("%s", pattern);
    char *folder = pattern_for(here), *whole = compose("%s/%s", folder, pattern);
    free(folder);
    free(here);
    return whole;
}

/* A shell's wildcard for a pattern, with `number` for each %p and `extra` before the extension. */
static char *wildcard_for(const char *pattern, const char *number, const char *extra) {
    const char *slash = strrchr(pattern, '/'), *name = slash ? slash + 1 : pattern;
    const char *extension = strrchr(name, '.');
    if (!extension || extension == name) extension = name + strlen(name);

    char *wildcard = allocate(strlen(pattern) * (strlen(number) + 2) + strlen(extra) + 1, 1);
    char *next = wildcard;
    for (const char *at = pattern;; at++) {
        if (at == extension) next = stpcpy(next, extra);
        if (!*at) return wildcard;
        if (at[0] == '%' && at[1] == 'p') {
            next = stpcpy(next, number);
            at++;
            continue;
        }
        if (at[0] == '%' && at[1] == '%') at++;
        if (strchr("\\*?[]()+@!|", *at)) *next++ = '\\';
        *next++ = *at;
    }
}

static bool is_unchanged(const struct stat *now, const listing *earlier) {
    for (size_t i = 0; earlier && i < earlier->count; i++) {
        const struct stat *then = &earlier->files[i].status;
        if (is_same_inode(now, then))
            return now->st_size == then->st_size && now->st_mtim.tv_sec == then->st_mtim.tv_sec &&
                   now->st_mtim.tv_nsec == then->st_mtim.tv_nsec;
    }
    return false;
}

static int largest_first(const void *left, const void *right) {
    const struct listed_file *a = left, *b = right;
    if (a->status.st_size != b->status.st_size)
        return a->status.st_size > b->status.st_size ? -1 : 1;
    return strcmp(a->path, b->path);
}

/* glob cannot say "digits only", so it casts wide and fnmatch picks. */
listing list_files(const char *pattern, const listing *earlier) {
    char *wide = wildcard_for(pattern, "*", "*");
    char *exact = wildcard_for(pattern, "+([0-9])", "?(.+([0-9]))");
    glob_t found = {0};
    (void)glob(wide, GLOB_NOSORT, NULL, &found);

    listing list = {.files = allocate(found.gl_pathc, sizeof *list.files)};
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        struct stat status;
        if (fnmatch(exact, path, FNM_EXTMATCH) == 0 && stat(path, &status) == 0 &&
            S_ISREG(status.st_mode) && !is_unchanged(&status, earlier))
            list.files[list.count++] = (struct listed_file){compose("%s", path), status};
    }
    qsort(list.files, list.count, sizeof *list.files, largest_first);
    globfree(&found);
    free(exact);
    free(wide);
    return list;
}

void listing_free(listing *list) {
    for (size_t i = 0; i < list->count; i++) free(list->files[i].path);
    free(list->files);
}
