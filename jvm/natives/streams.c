/* java.io's streams: FileInputStream, FileOutputStream, RandomAccessFile and the console. */
#include "natives/io.h"

#include <sys/ioctl.h>
#include <termios.h>

/* The three classes share their natives, but each declares a field `fd` of its own. FIELD would
 * remember the place of the first that it met. */
static Object *descriptor_object(const Value *stream) {
    uint32_t offset = known_field_offset(stream->object->class, "fd");
    return load_value('L', (char *)stream->object + offset).object;
}

static int open_descriptor(Thread *t, const Value *stream) {
    Object *object = descriptor_object(stream);
    int descriptor = object ? DESCRIPTOR_IN(object) : -1;
    if (descriptor == -1) throw_new(t, "java/io/IOException", "Stream Closed");
    return descriptor;
}

/* ---- Opening ---- */

static int open_unless_folder(const char *path, int flags) {
    struct stat status;
    int descriptor = open(path, flags, 0666);
    if (descriptor == -1 || fstat(descriptor, &status) || !S_ISDIR(status.st_mode))
        return descriptor;
    close(descriptor);
    errno = EISDIR;
    return -1;
}

static Value open_stream(Thread *t, const Value *args, int flags) {
    const char *path = text_in(t, args[1].object);
    int descriptor = (int)BLOCKING(t, open_unless_folder(path, flags));
    if (descriptor == -1)
        throw_new(t, "java/io/FileNotFoundException", "%s (%s)", path, error_text(t, errno));
    Object *object = descriptor_object(args);
    DESCRIPTOR_IN(object) = descriptor;
    FIELD(bool, object, "append") = flags & O_APPEND;
    return NOTHING;
}

NATIVE(FileInputStream, open0) { return open_stream(t, args, O_RDONLY); }
NATIVE(FileOutputStream, open0) {
    return open_stream(t, args, O_WRONLY | O_CREAT | (args[2].integer ? O_APPEND : O_TRUNC));
}

NATIVE(RandomAccessFile, open0) {
    enum { READ_ONLY = 1, SYNC = 4, DATA_SYNC = 8 };
    int mode = int_in(args[2]);
    return open_stream(t, args,
                       (mode & READ_ONLY ? O_RDONLY : O_RDWR | O_CREAT) |
                           (mode & SYNC ? O_SYNC : 0) | (mode & DATA_SYNC ? O_DSYNC : 0));
}

/* ---- Reading and writing ---- */

/* The slots are an array, an offset and a length. Returns the length. */
static int64_t checked_length(Thread *t, const Value *slots) {
    const Array *array = non_null(t, slots[0].array);
    if (slots[1].integer < 0 || slots[2].integer < 0 ||
        slots[1].integer + slots[2].integer > array->length)
        throw_new(t, "IndexOutOfBoundsException", NULL);
    return slots[2].integer;
}

/* One system call on what is left of the slice in args[1..3], after `done` bytes. The array is
 * pinned, so that a file's bytes are copied once and a large read is not cut short. */
static int64_t transfer(Thread *t, const Value *args, int64_t done, bool writing) {
    int descriptor = open_descriptor(t, args);
    Array *array = args[1].array;
    char *start = array->data + args[2].integer + done;
    size_t length = (size_t)(args[3].integer - done);
    tn_pin(t->gc, array);
    int64_t moved =
        BLOCKING(t, writing ? write(descriptor, start, length) : read(descriptor, start, length));
    int error = errno;
    tn_unpin(t->gc, array);
    errno = error;
    return io_checked(t, moved);
}

NATIVE(FileInputStream, readBytes) {
    if (!checked_length(t, &args[1])) return of_integer(0);
    int64_t count = transfer(t, args, 0, false);
    return of_integer(count ? count : -1);
}
BIND_NATIVE(RandomAccessFile, readBytes, FileInputStream_readBytes)

NATIVE(FileOutputStream, writeBytes) {
    int64_t length = checked_length(t, &args[1]);
    for (int64_t done = 0; done < length;) done += transfer(t, args, done, true);
    return NOTHING;
}
BIND_NATIVE(RandomAccessFile, writeBytes, FileOutputStream_writeBytes)

NATIVE(FileInputStream, read0) {
    int descriptor = open_descriptor(t, args);
    uint8_t byte;
    return of_integer(io_checked(t, BLOCKING(t, read(descriptor, &byte, 1))) ? byte : -1);
}
BIND_NATIVE(RandomAccessFile, read0, FileInputStream_read0)

NATIVE(FileOutputStream, write) {
    int descriptor = open_descriptor(t, args);
    uint8_t byte = (uint8_t)args[1].integer;
    io_checked(t, BLOCKING(t, write(descriptor, &byte, 1)));
    return NOTHING;
}
BIND_NATIVE(RandomAccessFile, write0, FileOutputStream_write)

/* ---- Positions and lengths ---- */

/* Linux makes this wait for another thread's read or write of the same file. */
static int64_t seek(Thread *t, const Value *stream, int64_t offset, int whence) {
    int descriptor = open_descriptor(t, stream);
    return io_checked(t, BLOCKING(t, lseek(descriptor, offset, whence)));
}

NATIVE(FileInputStream, position0) { return of_integer(seek(t, args, 0, SEEK_CUR)); }
BIND_NATIVE(RandomAccessFile, getFilePointer, FileInputStream_position0)
NATIVE(FileInputStream, length0) { return of_integer(size_of_file(t, open_descriptor(t, args))); }
BIND_NATIVE(RandomAccessFile, length, FileInputStream_length0)
NATIVE(RandomAccessFile, seek0) { return of_integer(seek(t, args, args[1].integer, SEEK_SET)); }

NATIVE(FileInputStream, skip0) {
    int64_t before = seek(t, args, 0, SEEK_CUR);
    return of_integer(seek(t, args, args[1].integer, SEEK_CUR) - before);
}

NATIVE(FileInputStream, available0) {
    int descriptor = open_descriptor(t, args), waiting;
    struct stat status;
    io_checked(t, BLOCKING(t, fstat(descriptor, &status)));
    if (!S_ISREG(status.st_mode) && !BLOCKING(t, ioctl(descriptor, FIONREAD, &waiting)))
        return of_integer(waiting);
    int64_t left = size_of_file(t, descriptor) - seek(t, args, 0, SEEK_CUR);
    return of_integer(left < 0 ? 0 : left > INT32_MAX ? INT32_MAX : left);
}

NATIVE(RandomAccessFile, setLength) {
    int descriptor = open_descriptor(t, args);
    int64_t length = args[1].integer, position = seek(t, args, 0, SEEK_CUR);
    io_checked(t, BLOCKING(t, ftruncate(descriptor, length)));
    if (position > length) seek(t, args, length, SEEK_SET);
    return NOTHING;
}

/* ---- The console ---- */

EMPTY_NATIVE(Console, encoding)

/* Updates of JDK 17 differ in which of these two they ask. */
NATIVE(Console, istty) { return of_integer(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)); }
NATIVE(Console, ttyStatus) {
    return of_integer(isatty(STDIN_FILENO) | isatty(STDOUT_FILENO) << 1 |
                      isatty(STDERR_FILENO) << 2);
}

/* Returns whether it was on. */
NATIVE(Console, echo) {
    struct termios terminal;
    io_checked(t, tcgetattr(STDIN_FILENO, &terminal));
    bool was_on = terminal.c_lflag & ECHO;
    if (was_on != (bool)args[0].integer) terminal.c_lflag ^= ECHO;
    io_checked(t, BLOCKING(t, tcsetattr(STDIN_FILENO, TCSANOW, &terminal)));
    return of_integer(was_on);
}
