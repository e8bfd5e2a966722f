/* java.io's file streams. */
#include "classes/class.h"

#include <errno.h>
#include <unistd.h>

NATIVE(FileDescriptor, getHandle) { return of_integer(-1); }
EMPTY_NATIVE(FileDescriptor, getAppend)

NATIVE(FileOutputStream, writeBytes) {
    int descriptor = FIELD(int32_t, FIELD(Object *, args[0].object, "fd"), "fd");
    if (write(descriptor, args[1].array->data + args[2].integer, (size_t)args[3].integer) < 0)
        throw_new(t, "java/io/IOException", "%s", strerror(errno));
    return NOTHING;
}
