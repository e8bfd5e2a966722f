/* File descriptors and their errors, for java.io and java.nio alike. */
#include "natives/io.h"

#include <linux/fs.h>
#include <sys/ioctl.h>

const char *error_text(Thread *t, int error) {
    enum { LONGEST = 256 };
    return strerror_r(error, scratch(t, LONGEST, 1), LONGEST);
}

int64_t io_checked(Thread *t, int64_t result) {
    if (result == -1) throw_new(t, "java/io/IOException", "%s", error_text(t, errno));
    return result;
}

void throw_unix(Thread *t, int error) {
    throw_object(t, construct(t, "sun/nio/fs/UnixException", "(I)V", WITH(INTEGER(error))));
}

/* Linux frees the number even when it reports EINTR, so a second try could close another's file. */
int close_descriptor(Thread *t, int descriptor) {
    return INTERRUPTIBLE(t, close(descriptor)) && errno != EINTR ? -1 : 0;
}

int retire_descriptor(Thread *t, int descriptor) {
    int empty = open("/dev/null", O_RDONLY);
    if (empty == -1) return -1;
    int64_t result = BLOCKING(t, dup2(empty, descriptor));
    if (empty != descriptor) close(empty);
    return result == -1 ? -1 : 0;
}

int64_t size_of_file(Thread *t, int descriptor) {
    struct stat status;
    io_checked(t, BLOCKING(t, fstat(descriptor, &status)));
    if (S_ISBLK(status.st_mode)) io_checked(t, ioctl(descriptor, BLKGETSIZE64, &status.st_size));
    return status.st_size;
}

/* ---- FileDescriptor ---- */

NATIVE(FileDescriptor, getHandle) { return of_integer(-1); }

NATIVE(FileDescriptor, getAppend) {
    int flags = fcntl(int_in(args[0]), F_GETFL);
    return of_integer(flags != -1 && (flags & O_APPEND));
}

NATIVE(FileDescriptor, sync) {
    int descriptor = DESCRIPTOR_IN(args[0].object);
    if (BLOCKING(t, fsync(descriptor))) throw_new(t, "java/io/SyncFailedException", "sync failed");
    return NOTHING;
}

/* The standard streams keep their numbers, or the next file to be opened would become one. */
NATIVE(FileDescriptor, close0) {
    int descriptor = DESCRIPTOR_IN(args[0].object);
    if (descriptor == -1) return NOTHING;
    DESCRIPTOR_IN(args[0].object) = -1;
    return of_integer(io_checked(t, descriptor <= STDERR_FILENO ? retire_descriptor(t, descriptor)
                                                                : close_descriptor(t, descriptor)));
}

NATIVE(FileCleanable, cleanupClose0) {
    if (int_in(args[0]) != -1) io_checked(t, close_descriptor(t, int_in(args[0])));
    return NOTHING;
}
BIND_NATIVE(FileDispatcherImpl, closeIntFD, FileCleanable_cleanupClose0)
