/* File channels, pipes and mapped buffers. Their bytes are always outside the heap.
 *
 * Closing a channel, or interrupting a thread that uses it, sends a signal to the threads that are
 * blocked in it. So a call that a signal cuts short goes back to Java, which makes it again if the
 * channel is still open. */
#include "natives/io.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <sys/uio.h>

/* IOStatus's constants. */
enum { END_OF_FILE = -1, UNAVAILABLE = -2, INTERRUPTED = -3, UNSUPPORTED_CASE = -6 };

static Value status_of(Thread *t, int64_t result) {
    if (result == -1 && errno == EAGAIN) return of_integer(UNAVAILABLE);
    return of_integer(result == -1 && errno == EINTR ? INTERRUPTED : io_checked(t, result));
}

static Value status_of_read(Thread *t, int64_t result) {
    return result ? status_of(t, result) : of_integer(END_OF_FILE);
}

/* ---- Reading and writing ---- */

/* The first argument is a FileDescriptor, and no other is a reference. */
#define CHANNEL_CALL(name, status, call)                \
    NATIVE(FileDispatcherImpl, name) {                  \
        int descriptor = DESCRIPTOR_IN(args[0].object); \
        return status(t, INTERRUPTIBLE(t, call));       \
    }

#define BUFFER pointer_in(args[1]), (size_t)args[3].integer
#define BUFFERS pointer_in(args[1]), int_in(args[3])

CHANNEL_CALL(read0, status_of_read, read(descriptor, BUFFER))
CHANNEL_CALL(pread0, status_of_read, pread(descriptor, BUFFER, args[4].integer))
CHANNEL_CALL(readv0, status_of_read, readv(descriptor, BUFFERS))
CHANNEL_CALL(write0, status_of, write(descriptor, BUFFER))
CHANNEL_CALL(pwrite0, status_of, pwrite(descriptor, BUFFER, args[4].integer))
CHANNEL_CALL(writev0, status_of, writev(descriptor, BUFFERS))
CHANNEL_CALL(force0, status_of, args[1].integer ? fsync(descriptor) : fdatasync(descriptor))
CHANNEL_CALL(truncate0, status_of, ftruncate(descriptor, args[1].integer))
CHANNEL_CALL(seek0, status_of,
             args[1].integer < 0 ? lseek(descriptor, 0, SEEK_CUR)
                                 : lseek(descriptor, args[1].integer, SEEK_SET))

NATIVE(FileDispatcherImpl, size0) {
    return of_integer(size_of_file(t, DESCRIPTOR_IN(args[0].object)));
}

/* Returns the size of a block. */
NATIVE(FileDispatcherImpl, setDirect0) {
    int descriptor = DESCRIPTOR_IN(args[0].object);
    struct statvfs store;
    io_checked(t, fcntl(descriptor, F_SETFL, io_checked(t, fcntl(descriptor, F_GETFL)) | O_DIRECT));
    io_checked(t, BLOCKING(t, fstatvfs(descriptor, &store)));
    return of_integer((int64_t)store.f_frsize);
}

NATIVE(FileChannelImpl, transferTo0) {
    int from = DESCRIPTOR_IN(args[1].object), to = DESCRIPTOR_IN(args[6].object);
    off_t position = args[2].integer;
    int64_t count = INTERRUPTIBLE(t, sendfile(to, from, &position, (size_t)args[4].integer));
    return count == -1 && errno == EINVAL ? of_integer(UNSUPPORTED_CASE) : status_of(t, count);
}

/* The most that sendfile(2) moves in one call. */
NATIVE(FileChannelImpl, maxDirectTransferSize0) { return of_integer(0x7ffff000); }
NATIVE(FileDispatcherImpl, canTransferToFromOverlappedMap0) { return of_integer(true); }

/* ---- Locks ---- */

/* The slots are a position and a size. */
static int64_t set_lock(Thread *t, Value file, int command, short type, const Value *slots) {
    int descriptor = DESCRIPTOR_IN(file.object);
    struct flock range = {.l_type = type,
                          .l_whence = SEEK_SET,
                          .l_start = slots[0].integer,
                          .l_len = slots[2].integer == INT64_MAX ? 0 : slots[2].integer};
    return INTERRUPTIBLE(t, fcntl(descriptor, command, &range));
}

NATIVE(FileDispatcherImpl, lock0) {
    enum { NO_LOCK = -1, LOCK_INTERRUPTED = 2 };
    bool waits = args[1].integer, shared = args[6].integer;
    int64_t result =
        set_lock(t, args[0], waits ? F_SETLKW : F_SETLK, shared ? F_RDLCK : F_WRLCK, &args[2]);
    if (result && !waits && (errno == EAGAIN || errno == EACCES)) return of_integer(NO_LOCK);
    return of_integer(result && errno == EINTR ? LOCK_INTERRUPTED : io_checked(t, result));
}

NATIVE(FileDispatcherImpl, release0) {
    return of_integer(io_checked(t, set_lock(t, args[0], F_SETLK, F_UNLCK, &args[1])));
}

NATIVE(FileKey, init) {
    int descriptor = DESCRIPTOR_IN(args[1].object);
    struct stat status;
    io_checked(t, BLOCKING(t, fstat(descriptor, &status)));
    FIELD(uint64_t, args[0].object, "st_dev") = status.st_dev;
    FIELD(uint64_t, args[0].object, "st_ino") = status.st_ino;
    return NOTHING;
}

/* ---- Mapping ---- */

/* Returns the unit of a mapping. */
NATIVE(FileChannelImpl, initIDs) { return of_integer(sysconf(_SC_PAGESIZE)); }

/* After an OutOfMemoryError, Java collects its dead buffers and tries again. */
NATIVE(FileChannelImpl, map0) {
    enum { READ_ONLY, READ_WRITE, PRIVATE };
    int descriptor = DESCRIPTOR_IN(FIELD(Object *, args[0].object, "fd")), mode = int_in(args[1]);
    void *start = INTERRUPTIBLE(
        t, mmap(NULL, (size_t)args[4].integer, PROT_READ | (mode == READ_ONLY ? 0 : PROT_WRITE),
                mode == PRIVATE ? MAP_PRIVATE : MAP_SHARED, descriptor, args[2].integer));
    if (start == MAP_FAILED && errno == ENOMEM) throw_new(t, "OutOfMemoryError", "Map failed");
    return of_integer(io_checked(t, (intptr_t)start));
}

/* An address and a length, from this slot on. */
#define RANGE(slot) pointer_in(args[slot]), (size_t)args[(slot) + 2].integer
#define MAPPING_CALL(class, name, call) \
    NATIVE(class, name) { return of_integer(io_checked(t, BLOCKING(t, call))); }

MAPPING_CALL(FileChannelImpl, unmap0, munmap(RANGE(0)))
MAPPING_CALL(MappedMemoryUtils, load0, madvise(RANGE(0), MADV_WILLNEED))
MAPPING_CALL(MappedMemoryUtils, unload0, madvise(RANGE(0), MADV_DONTNEED))
MAPPING_CALL(MappedMemoryUtils, force0, msync(RANGE(1), MS_SYNC))

NATIVE(MappedMemoryUtils, isLoaded0) {
    size_t count = (size_t)args[4].integer;
    unsigned char *pages = scratch(t, count + 1, 1), all = 1;
    io_checked(t, BLOCKING(t, mincore(RANGE(0), pages)));
    for (size_t i = 0; i < count; i++) all &= pages[i];
    return of_integer(all);
}

/* ---- Descriptors ---- */

EMPTY_NATIVE(FileDispatcherImpl, init)

NATIVE(FileDispatcherImpl, close0) {
    int descriptor = DESCRIPTOR_IN(args[0].object);
    return of_integer(descriptor == -1 ? 0 : io_checked(t, close_descriptor(t, descriptor)));
}

/* Threads may still be about to use the number. */
NATIVE(FileDispatcherImpl, preClose0) {
    return of_integer(io_checked(t, retire_descriptor(t, DESCRIPTOR_IN(args[0].object))));
}

NATIVE(IOUtil, fdVal) { return of_integer(DESCRIPTOR_IN(args[0].object)); }
NATIVE(IOUtil, setfdVal) { return of_integer(DESCRIPTOR_IN(args[0].object) = int_in(args[1])); }
NATIVE(IOUtil, iovMax) { return of_integer(IOV_MAX); }

NATIVE(IOUtil, fdLimit) {
    struct rlimit limit;
    io_checked(t, getrlimit(RLIMIT_NOFILE, &limit));
    return of_integer(limit.rlim_max > INT32_MAX ? INT32_MAX : (int64_t)limit.rlim_max);
}

NATIVE(IOUtil, configureBlocking) {
    int descriptor = DESCRIPTOR_IN(args[0].object);
    int flags = (int)io_checked(t, fcntl(descriptor, F_GETFL)) & ~O_NONBLOCK;
    io_checked(t, fcntl(descriptor, F_SETFL, args[1].integer ? flags : flags | O_NONBLOCK));
    return NOTHING;
}

/* The end to read from is the high half of the result. */
NATIVE(IOUtil, makePipe) {
    int ends[2];
    io_checked(t, pipe2(ends, args[0].integer ? 0 : O_NONBLOCK));
    return of_integer((int64_t)ends[0] << 32 | ends[1]);
}

/* ---- Waking a thread that is blocked ---- */

#define WAKE_SIGNAL (SIGRTMAX - 2)

static void wake(int number) { (void)number; }

/* Without SA_RESTART. */
NATIVE(NativeThread, init) {
    io_checked(t, sigaction(WAKE_SIGNAL, &(struct sigaction){.sa_handler = wake}, NULL));
    return NOTHING;
}

NATIVE(NativeThread, supportPendingSignals0) { return of_integer(true); }
NATIVE(NativeThread, current) { return of_integer((int64_t)pthread_self()); }

NATIVE(NativeThread, signal) {
    errno = pthread_kill((pthread_t)args[0].integer, WAKE_SIGNAL);
    return of_integer(io_checked(t, errno ? -1 : 0));
}
