/* java.io.File, whose natives are UnixFileSystem's. The first argument is the file system itself,
 * and most report failure as false or zero. */
#include "natives/io.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/statvfs.h>

static const char *path_of(Thread *t, Value file) {
    return text_in(t, FIELD(Object *, non_null(t, file.object), "path"));
}

#define SUCCEEDS(t, call) of_integer(BLOCKING(t, call) == 0)

/* ---- Names ---- */

/* Takes `.` and `..` out of an absolute path, by its text alone. */
static const char *collapsed(Thread *t, char *path) {
    char *result = scratch(t, strlen(path) + 2, 1), *end = result;
    for (const char *name; (name = strsep(&path, "/"));) {
        if (same_text(name, "..")) {
            while (end > result && *--end != '/') continue;
        } else if (*name && !same_text(name, ".")) {
            *end++ = '/';
            end = stpcpy(end, name);
        }
    }
    *end = '\0';
    return *result ? result : "/";
}

/* The file need not exist: links are resolved in the longest part of its path that does. */
NATIVE(UnixFileSystem, canonicalize0) {
    const char *path = text_in(t, args[1].object);
    char *part = scratch_text(t, "%s", path), *real = scratch(t, PATH_MAX, 1);
    while (*part && !INTERRUPTIBLE(t, realpath(part, real))) {
        char *slash = strrchr(part, '/');
        *(slash ? slash : part) = '\0';
    }
    return of_object(new_string(
        t, collapsed(t, scratch_text(t, "%s%s", *part ? real : "", path + strlen(part)))));
}

NATIVE(UnixFileSystem, getNameMax0) {
    const char *path = args[1].object ? text_in(t, args[1].object) : NULL;
    int64_t most = path ? BLOCKING(t, pathconf(path, _PC_NAME_MAX)) : -1;
    return of_integer(most == -1 ? NAME_MAX : most);
}

/* ---- Attributes ---- */

/* All zero if there is no such file. */
static struct stat status_of(Thread *t, const char *path) {
    struct stat status;
    return BLOCKING(t, stat(path, &status)) ? (struct stat){0} : status;
}

NATIVE(UnixFileSystem, getBooleanAttributes0) {
    enum { EXISTS = 1, REGULAR = 2, DIRECTORY = 4 };
    mode_t mode = status_of(t, path_of(t, args[1])).st_mode;
    return of_integer((mode ? EXISTS : 0) | (S_ISREG(mode) ? REGULAR : 0) |
                      (S_ISDIR(mode) ? DIRECTORY : 0));
}

NATIVE(UnixFileSystem, getLength) { return of_integer(status_of(t, path_of(t, args[1])).st_size); }

NATIVE(UnixFileSystem, getLastModifiedTime) {
    struct timespec time = status_of(t, path_of(t, args[1])).st_mtim;
    return of_integer(time.tv_sec * 1000 + time.tv_nsec / 1000000);
}

NATIVE(UnixFileSystem, setLastModifiedTime) {
    const char *path = path_of(t, args[1]);
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, time_of(args[2].integer, 1000)};
    return SUCCEEDS(t, utimensat(AT_FDCWD, path, times, 0));
}

/* Java numbers reading, writing and executing as access(2) and a mode's octal digits do. */
NATIVE(UnixFileSystem, checkAccess) {
    const char *path = path_of(t, args[1]);
    return SUCCEEDS(t, access(path, int_in(args[2])));
}

static Value permit(Thread *t, const char *path, mode_t bits, bool enable) {
    mode_t mode = status_of(t, path).st_mode;
    return mode ? SUCCEEDS(t, chmod(path, enable ? mode | bits : mode & ~bits)) : of_integer(false);
}

NATIVE(UnixFileSystem, setPermission) {
    mode_t whom = args[4].integer ? 0100 : 0111;
    return permit(t, path_of(t, args[1]), whom * (mode_t)args[2].integer, args[3].integer);
}

NATIVE(UnixFileSystem, setReadOnly) { return permit(t, path_of(t, args[1]), 0222, false); }

NATIVE(UnixFileSystem, getSpace) {
    const char *path = path_of(t, args[1]);
    struct statvfs store;
    if (BLOCKING(t, statvfs(path, &store))) return of_integer(0);
    const uint64_t total_free_usable[] = {store.f_blocks, store.f_bfree, store.f_bavail};
    return of_integer((int64_t)(total_free_usable[args[2].integer] * store.f_frsize));
}

/* ---- Folders and their entries ---- */

NATIVE(UnixFileSystem, createFileExclusively) {
    const char *path = text_in(t, args[1].object);
    int descriptor = (int)BLOCKING(t, open(path, O_RDWR | O_CREAT | O_EXCL, 0666));
    if (descriptor == -1 && (errno == EEXIST || same_text(path, "/"))) return of_integer(false);
    io_checked(t, close_descriptor(t, (int)io_checked(t, descriptor)));
    return of_integer(true);
}

NATIVE(UnixFileSystem, createDirectory) {
    const char *path = path_of(t, args[1]);
    return SUCCEEDS(t, mkdir(path, 0777));
}

NATIVE(UnixFileSystem, delete0) {
    const char *path = path_of(t, args[1]);
    return SUCCEEDS(t, remove(path));
}

NATIVE(UnixFileSystem, rename0) {
    const char *from = path_of(t, args[1]), *to = path_of(t, args[2]);
    return SUCCEEDS(t, rename(from, to));
}

typedef struct Listing {
    struct dirent **entries;
    int64_t count;
    Value *names;
} Listing;

static int is_child(const struct dirent *entry) {
    return !same_text(entry->d_name, ".") && !same_text(entry->d_name, "..");
}

static void make_names(Thread *t, void *data) {
    const Listing *listing = data;
    listing->names->array = new_array(t, array_of(t, vm.string), listing->count);
    for (int64_t i = 0; i < listing->count; i++)
        SET_ELEMENT(t, listing->names->array, i, new_string(t, listing->entries[i]->d_name));
}

NATIVE(UnixFileSystem, list) {
    const char *path = path_of(t, args[1]);
    Listing listing = {.names = keep(t, NULL)};
    listing.count = BLOCKING(t, scandir(path, &listing.entries, is_child, NULL));
    if (listing.count == -1) return NOTHING;
    bool made = attempt(t, make_names, &listing);
    for (int64_t i = 0; i < listing.count; i++) free(listing.entries[i]);
    free((void *)listing.entries);
    if (!made) throw_object(t, take_exception(t));
    return *listing.names;
}
