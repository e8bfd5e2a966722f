/* java.nio.file's system calls. Java passes paths and buffers as addresses outside the heap, and
 * flags with Linux's own values. */
#include "natives/io.h"

#include <dirent.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

/* The argument in a slot. None of them is a reference, so a safe region may read it. */
#define INT(slot) int_in(args[slot])
#define UNSIGNED(slot) ((unsigned)INT(slot))
#define POINTER(slot) pointer_in(args[slot])

#define SYSTEM_CALL(name, call) \
    NATIVE(UnixNativeDispatcher, name) { return of_integer(unix_checked(t, BLOCKING(t, call))); }

/* For the calls that fail with NULL. */
static void *found(Thread *t, void *result) {
    if (!result) throw_unix(t, errno);
    return result;
}

/* Returns what the system can do. */
NATIVE(UnixNativeDispatcher, init) {
    enum { OPENAT = 2, FUTIMES = 4, FUTIMENS = 8, LUTIMES = 16, XATTR = 32, BIRTH_TIME = 1 << 16 };
    return of_integer(OPENAT | FUTIMES | FUTIMENS | LUTIMES | XATTR | BIRTH_TIME);
}

NATIVE(UnixNativeDispatcher, strerror) {
    return of_object(bytes_of_text(t, error_text(t, INT(0))));
}

/* ---- Contents ---- */

SYSTEM_CALL(open0, open(POINTER(0), INT(2), INT(3)))
SYSTEM_CALL(openat0, openat(INT(0), POINTER(1), INT(3), INT(4)))
SYSTEM_CALL(dup, dup(INT(0)))
SYSTEM_CALL(read, read(INT(0), POINTER(1), UNSIGNED(3)))
SYSTEM_CALL(write, write(INT(0), POINTER(1), UNSIGNED(3)))
NATIVE(UnixNativeDispatcher, close0) { return of_integer(close_descriptor(t, INT(0))); }

/* Another thread may cancel the copy, by setting the int that the last argument points to. */
NATIVE(UnixCopyFile, transfer) {
    const size_t capacity = 128 * KIB;
    char *buffer = scratch(t, capacity, 1);
    const int32_t *cancelled = POINTER(2);
    for (int64_t count; (count = unix_checked(t, BLOCKING(t, read(INT(1), buffer, capacity))));) {
        if (cancelled && ACQUIRE(*cancelled)) throw_unix(t, ECANCELED);
        for (int64_t done = 0; done < count;)
            done +=
                unix_checked(t, BLOCKING(t, write(INT(0), buffer + done, (size_t)(count - done))));
    }
    return NOTHING;
}

/* ---- Names ---- */

SYSTEM_CALL(link0, link(POINTER(0), POINTER(2)))
SYSTEM_CALL(symlink0, symlink(POINTER(0), POINTER(2)))
SYSTEM_CALL(unlink0, unlink(POINTER(0)))
SYSTEM_CALL(unlinkat0, unlinkat(INT(0), POINTER(1), INT(3)))
SYSTEM_CALL(rename0, rename(POINTER(0), POINTER(2)))
SYSTEM_CALL(renameat0, renameat(INT(0), POINTER(1), INT(3), POINTER(4)))
SYSTEM_CALL(mknod0, mknod(POINTER(0), UNSIGNED(2), (dev_t)args[3].integer))
SYSTEM_CALL(mkdir0, mkdir(POINTER(0), UNSIGNED(2)))
SYSTEM_CALL(rmdir0, rmdir(POINTER(0)))

NATIVE(UnixNativeDispatcher, getcwd) {
    return of_object(bytes_of_text(t, found(t, getcwd(scratch(t, PATH_MAX, 1), PATH_MAX))));
}

NATIVE(UnixNativeDispatcher, realpath0) {
    char *real = scratch(t, PATH_MAX, 1);
    return of_object(bytes_of_text(t, found(t, INTERRUPTIBLE(t, realpath(POINTER(0), real)))));
}

NATIVE(UnixNativeDispatcher, readlink0) {
    char *target = scratch(t, PATH_MAX + 1, 1);
    unix_checked(t, BLOCKING(t, readlink(POINTER(0), target, PATH_MAX)));
    return of_object(bytes_of_text(t, target));
}

/* ---- Folders ---- */

NATIVE(UnixNativeDispatcher, opendir0) {
    return of_pointer(found(t, INTERRUPTIBLE(t, opendir(POINTER(0)))));
}

NATIVE(UnixNativeDispatcher, fdopendir) {
    return of_pointer(found(t, INTERRUPTIBLE(t, fdopendir(INT(0)))));
}

NATIVE(UnixNativeDispatcher, closedir) {
    if (INTERRUPTIBLE(t, closedir(POINTER(0))) && errno != EINTR) throw_unix(t, errno);
    return NOTHING;
}

NATIVE(UnixNativeDispatcher, readdir) {
    const struct dirent *entry = INTERRUPTIBLE(t, (errno = 0, readdir(POINTER(0))));
    if (!entry && errno) throw_unix(t, errno);
    return of_object(entry ? bytes_of_text(t, entry->d_name) : NULL);
}

/* ---- Attributes ---- */

#define SET_TIME(object, name, time)                      \
    (FIELD(int64_t, object, name "_sec") = (time).tv_sec, \
     FIELD(int64_t, object, name "_nsec") = (time).tv_nsec)

/* Fills a UnixFileAttributes. */
static Value describe(Thread *t, int folder, const char *path, int flags, const Value *attributes) {
    struct statx status;
    unix_checked(t,
                 BLOCKING(t, statx(folder, path, flags, STATX_BASIC_STATS | STATX_BTIME, &status)));
    Object *object = attributes->object;
    FIELD(uint32_t, object, "st_mode") = status.stx_mode;
    FIELD(uint64_t, object, "st_ino") = status.stx_ino;
    FIELD(uint64_t, object, "st_dev") = makedev(status.stx_dev_major, status.stx_dev_minor);
    FIELD(uint64_t, object, "st_rdev") = makedev(status.stx_rdev_major, status.stx_rdev_minor);
    FIELD(uint32_t, object, "st_nlink") = status.stx_nlink;
    FIELD(uint32_t, object, "st_uid") = status.stx_uid;
    FIELD(uint32_t, object, "st_gid") = status.stx_gid;
    FIELD(uint64_t, object, "st_size") = status.stx_size;
    if (!(status.stx_mask & STATX_BTIME)) status.stx_btime = status.stx_mtime;
    SET_TIME(object, "st_atime", status.stx_atime);
    SET_TIME(object, "st_mtime", status.stx_mtime);
    SET_TIME(object, "st_ctime", status.stx_ctime);
    SET_TIME(object, "st_birthtime", status.stx_btime);
    return NOTHING;
}

NATIVE(UnixNativeDispatcher, stat0) { return describe(t, AT_FDCWD, POINTER(0), 0, &args[2]); }
NATIVE(UnixNativeDispatcher, fstat) { return describe(t, INT(0), "", AT_EMPTY_PATH, &args[1]); }
NATIVE(UnixNativeDispatcher, fstatat0) { return describe(t, INT(0), POINTER(1), INT(3), &args[4]); }
NATIVE(UnixNativeDispatcher, lstat0) {
    return describe(t, AT_FDCWD, POINTER(0), AT_SYMLINK_NOFOLLOW, &args[2]);
}

/* Returns the mode, or zero. */
NATIVE(UnixNativeDispatcher, stat1) {
    struct stat status;
    return of_integer(BLOCKING(t, stat(POINTER(0), &status)) ? 0 : status.st_mode);
}

NATIVE(UnixNativeDispatcher, exists0) { return of_integer(!BLOCKING(t, access(POINTER(0), F_OK))); }
SYSTEM_CALL(access0, access(POINTER(0), INT(2)))
SYSTEM_CALL(chmod0, chmod(POINTER(0), UNSIGNED(2)))
SYSTEM_CALL(fchmod, fchmod(INT(0), UNSIGNED(1)))
SYSTEM_CALL(chown0, chown(POINTER(0), UNSIGNED(2), UNSIGNED(3)))
SYSTEM_CALL(lchown0, lchown(POINTER(0), UNSIGNED(2), UNSIGNED(3)))
SYSTEM_CALL(fchown, fchown(INT(0), UNSIGNED(1), UNSIGNED(2)))

/* Two longs from this slot on: the times of access and of modification. */
#define TIMES(slot, per_second)                                         \
    ((const struct timespec[]){time_of(args[slot].integer, per_second), \
                               time_of(args[(slot) + 2].integer, per_second)})

SYSTEM_CALL(utimes0, utimensat(AT_FDCWD, POINTER(0), TIMES(2, 1000000), 0))
SYSTEM_CALL(lutimes0, utimensat(AT_FDCWD, POINTER(0), TIMES(2, 1000000), AT_SYMLINK_NOFOLLOW))
SYSTEM_CALL(futimes, futimens(INT(0), TIMES(1, 1000000)))
SYSTEM_CALL(futimens, futimens(INT(0), TIMES(1, 1000000000)))

SYSTEM_CALL(fgetxattr0, fgetxattr(INT(0), POINTER(1), POINTER(3), UNSIGNED(5)))
SYSTEM_CALL(fsetxattr0, fsetxattr(INT(0), POINTER(1), POINTER(3), UNSIGNED(5), 0))
SYSTEM_CALL(fremovexattr0, fremovexattr(INT(0), POINTER(1)))
SYSTEM_CALL(flistxattr, flistxattr(INT(0), POINTER(1), UNSIGNED(3)))

/* ---- File stores ---- */

NATIVE(UnixNativeDispatcher, statvfs0) {
    struct statvfs store;
    unix_checked(t, BLOCKING(t, statvfs(POINTER(0), &store)));
    FIELD(uint64_t, args[2].object, "f_frsize") = store.f_frsize;
    FIELD(uint64_t, args[2].object, "f_blocks") = store.f_blocks;
    FIELD(uint64_t, args[2].object, "f_bfree") = store.f_bfree;
    FIELD(uint64_t, args[2].object, "f_bavail") = store.f_bavail;
    return NOTHING;
}

EMPTY_NATIVE(LinuxNativeDispatcher, init)

NATIVE(LinuxNativeDispatcher, setmntent0) {
    return of_pointer(found(t, INTERRUPTIBLE(t, setmntent(POINTER(0), POINTER(2)))));
}

NATIVE(LinuxNativeDispatcher, endmntent) { return of_integer(endmntent(POINTER(0))); }
SYSTEM_CALL(rewind, fseek(POINTER(0), 0, SEEK_SET))

/* Returns -1 at the end. */
NATIVE(UnixNativeDispatcher, getlinelen) {
    char *line = NULL;
    size_t capacity = 0;
    int64_t length = INTERRUPTIBLE(t, getline(&line, &capacity, POINTER(0)));
    int error = errno;
    free(line);
    if (ferror(POINTER(0))) throw_unix(t, error);
    return of_integer(length);
}

NATIVE(LinuxNativeDispatcher, getmntent0) {
    struct mntent mount;
    if (!INTERRUPTIBLE(t, getmntent_r(POINTER(0), &mount, POINTER(3), INT(5))))
        return of_integer(-1);
    SET_FIELD(t, args[2].object, "name", bytes_of_text(t, mount.mnt_fsname));
    SET_FIELD(t, args[2].object, "dir", bytes_of_text(t, mount.mnt_dir));
    SET_FIELD(t, args[2].object, "fstype", bytes_of_text(t, mount.mnt_type));
    SET_FIELD(t, args[2].object, "opts", bytes_of_text(t, mount.mnt_opts));
    return of_integer(0);
}
