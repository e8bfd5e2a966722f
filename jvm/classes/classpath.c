/* Finds the bytes of classes: java.base's in its jmod, and the program's in folders and jars. */
#include "classes/class.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zip.h>

enum { JMOD_HEADER = 4, LARGEST_CLASS = 1 << 30 };

typedef struct Place {
    const char *path;
    zip_t *archive; /* NULL for a folder */
    struct Place *next;
} Place;

static Place java_base, *class_path;

/* An archive serves one thread at a time. */
static pthread_mutex_t archive_lock = PTHREAD_MUTEX_INITIALIZER;

static zip_t *open_archive(const char *path, zip_uint64_t start, zip_error_t *error) {
    zip_source_t *source = zip_source_file_create(path, start, -1, error);
    zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, error) : NULL;
    if (!archive) zip_source_free(source);
    return archive;
}

/* As in `java`, an entry that does not exist is passed over. */
static void add_place(const char *path) {
    struct stat status;
    if (stat(path, &status)) return;
    zip_error_t error;
    zip_error_init(&error);
    zip_t *archive = S_ISDIR(status.st_mode) ? NULL : open_archive(path, 0, &error);
    if (!archive && !S_ISDIR(status.st_mode)) {
        (void)fprintf(stderr, "tenure-jvm: cannot read %s, on the class path: %s\n", path,
                      zip_error_strerror(&error));
        return;
    }
    Place **end = &class_path;
    while (*end) end = &(*end)->next;
    char *kept = strdup(path);
    if (!kept || !(*end = malloc(sizeof **end))) die("out of memory");
    **end = (Place){kept, archive, NULL};
}

void open_class_paths(void) {
    char *path, *list = strdup(vm.settings.class_path), *rest = list;
    if (!rest || asprintf(&path, "%s/jmods/java.base.jmod", vm.settings.java_home) < 0)
        die("out of memory");
    zip_error_t error;
    zip_error_init(&error);
    java_base = (Place){path, open_archive(path, JMOD_HEADER, &error), NULL};
    if (!java_base.archive)
        die("cannot read %s: %s. It is part of a JDK 17.", path, zip_error_strerror(&error));
    for (const char *each; (each = strsep(&rest, ":"));) add_place(*each ? each : ".");
    free(list);
}

/* ---- Reading ---- */

static _Noreturn void throw_unreadable(Thread *t, const Place *place, const char *file,
                                       const char *why) {
    throw_new(t, "ClassFormatError", "cannot read %s in %s: %s", file, place->path, why);
}

/* Reading one byte too many has libzip check the CRC. Returns what went wrong, or NULL. */
static const char *inflate_entry(zip_t *archive, const zip_stat_t *entry, uint8_t *into) {
    pthread_mutex_lock(&archive_lock);
    zip_file_t *file = zip_fopen_index(archive, entry->index, 0);
    bool whole = file && zip_fread(file, into, entry->size + 1) == (zip_int64_t)entry->size;
    if (file) whole &= zip_fclose(file) == 0;
    pthread_mutex_unlock(&archive_lock);
    return whole ? NULL : "the entry is damaged";
}

static Bytes read_entry(Thread *t, const Place *place, const char *file) {
    zip_stat_t entry;
    bool found;
    TN_BLOCKING(t->gc, pthread_mutex_lock(&archive_lock);
                found = zip_stat(place->archive, file, 0, &entry) == 0;
                pthread_mutex_unlock(&archive_lock));
    if (!found) return (Bytes){0};
    if (entry.size > LARGEST_CLASS) throw_unreadable(t, place, file, "it is over 1 GiB");
    uint8_t *bytes = scratch(t, entry.size + 1, 1);
    const char *fault;
    TN_BLOCKING(t->gc, fault = inflate_entry(place->archive, &entry, bytes));
    if (fault) throw_unreadable(t, place, file, fault);
    return (Bytes){bytes, entry.size, place == &java_base ? NULL : place->path};
}

static Bytes read_file(Thread *t, const Place *place, const char *file) {
    const char *path = scratch_text(t, "%s/%s", place->path, file);
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode)) return (Bytes){0};
    if (status.st_size > LARGEST_CLASS) throw_unreadable(t, place, file, "it is over 1 GiB");
    uint8_t *bytes = scratch(t, (size_t)status.st_size, 1);
    FILE *in = fopen(path, "rbe");
    if (!in) throw_unreadable(t, place, file, strerror(errno));
    size_t length;
    TN_BLOCKING(t->gc, length = fread(bytes, 1, (size_t)status.st_size, in));
    (void)fclose(in);
    return (Bytes){bytes, length, place->path};
}

Bytes read_boot_class(Thread *t, const char *name) {
    return read_entry(t, &java_base, scratch_text(t, "classes/%s.class", name));
}

Bytes read_app_class(Thread *t, const char *name) {
    const char *file = scratch_text(t, "%s.class", name);
    Bytes found = {0};
    for (const Place *each = class_path; each && !found.start; each = each->next)
        found = each->archive ? read_entry(t, each, file) : read_file(t, each, file);
    return found;
}
