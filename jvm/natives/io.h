/* What the natives for input and output share: how to make a call that may block, and descriptors.
 */
#ifndef JVM_IO_H
#define JVM_IO_H

#include "classes/class.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Makes a call in a safe region, and gives its result and its errno. The call's arguments are
 * evaluated there too, so they must not read a reference, or an object that is not pinned. */
#define INTERRUPTIBLE(t, call)                                  \
    __extension__({                                             \
        __typeof__(call) result_;                               \
        int error_;                                             \
        TN_BLOCKING((t)->gc, result_ = (call), error_ = errno); \
        errno = error_;                                         \
        result_;                                                \
    })

/* The same for one that fails with -1, which is made again if a signal cut it short. */
#define BLOCKING(t, call) INTERRUPTIBLE(t, TEMP_FAILURE_RETRY(call))

/* A slot that holds an int, and one that holds the address of something outside the heap. */
static inline int int_in(Value slot) { return (int)slot.integer; }
static inline void *pointer_in(Value slot) { return (void *)(uintptr_t)slot.integer; }
static inline Value of_pointer(const void *pointer) { return of_integer((intptr_t)pointer); }

/* The number in a FileDescriptor, which is -1 once it is closed. */
#define DESCRIPTOR_IN(object) FIELD(int32_t, object, "fd")

/* In scratch memory. */
const char *error_text(Thread *t, int error);

/* Returns `result`, unless it is -1: then throws an IOException that describes errno. */
int64_t io_checked(Thread *t, int64_t result);

/* These two return -1 and set errno if they fail. The second leaves the number in use, for a file
 * that is at its end and cannot be written. */
int close_descriptor(Thread *t, int descriptor);
int retire_descriptor(Thread *t, int descriptor);

/* Of a file or a block device. Throws IOException. */
int64_t size_of_file(Thread *t, int descriptor);

static inline struct timespec time_of(int64_t count, int64_t per_second) {
    int64_t part = (count % per_second + per_second) % per_second;
    return (struct timespec){count / per_second - (count % per_second < 0),
                             part * (1000000000 / per_second)};
}

/* Throws sun.nio.fs.UnixException, which Java turns into one that names the file. */
_Noreturn void throw_unix(Thread *t, int error);

/* Returns `result`, unless it is -1: then throws that for errno. */
static inline int64_t unix_checked(Thread *t, int64_t result) {
    if (result == -1) throw_unix(t, errno);
    return result;
}

static inline Array *bytes_of_text(Thread *t, const char *text) {
    return new_bytes(t, text, strlen(text));
}

#endif
