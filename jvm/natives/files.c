/* java.io.File's questions about files. */
#include "classes/class.h"

#include <limits.h>
#include <sys/stat.h>

NATIVE(UnixFileSystem, canonicalize0) {
    const char *real = realpath(text_in(t, args[1].object), scratch(t, PATH_MAX, 1));
    return real ? of_object(new_string(t, real)) : args[1];
}

NATIVE(UnixFileSystem, getBooleanAttributes0) {
    enum { EXISTS = 1, REGULAR = 2, DIRECTORY = 4 };
    struct stat status;
    if (stat(text_in(t, FIELD(Object *, args[1].object, "path")), &status)) return NOTHING;
    return of_integer(EXISTS | (S_ISREG(status.st_mode) ? REGULAR : 0) |
                      (S_ISDIR(status.st_mode) ? DIRECTORY : 0));
}
