/* Files, which are closed by a finalizer if the program does not close them. */
#include "lisp.h"

#include <errno.h>

static void finalize_file(tn_thread *thread, void *object, void *data) {
    (void)thread, (void)data;
    (void)fclose(((File *)object)->stream);
}

void collect_garbage(void) {
    tn_collect(self);
    tn_run_finalizers(self, TN_NEWEST_FIRST, SIZE_MAX);
}

Value open_file(Value name) {
    const Symbol *path = to_object(name, symbol_type);
    File *file = tn_new(self, file_type);
    file->stream = fopen(path->name, "a");
    if (!file->stream && errno == EMFILE) {
        collect_garbage(); /* descriptors can run out long before memory does */
        file->stream = fopen(path->name, "a");
    }
    if (!file->stream) fail("cannot open", name);
    tn_set_finalizer(self, file, finalize_file, NULL);
    return (Value)file;
}

FILE *stream_of(Value value) {
    const File *file = to_object(value, file_type);
    if (!file->stream) fail("the file is closed", value);
    return file->stream;
}

void close_file(Value value) {
    FILE *stream = stream_of(value);
    tn_cancel_finalizer(self, (File *)value);
    ((File *)value)->stream = NULL;
    if (fclose(stream) != 0) fail("cannot write", value);
}
