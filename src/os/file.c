/* The files that the library writes. A failure must not raise a signal in the program. */
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* If a standard stream is closed, what the program prints must not come here. */
static int above_standard_streams(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

/* Without O_NONBLOCK, a FIFO that nothing reads would stop the program. */
int os_file_create(os_file *file, const char *path, os_creation how) {
    int saved = errno, error = 0;
    int descriptor = open(path,
                          O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY |
                              (how == OS_REPLACING ? 0 : O_EXCL),
                          how == OS_NEW_AND_PRIVATE ? 0600 : 0666);
    descriptor = above_standard_streams(descriptor);
    struct stat status = {0};
    if (descriptor < 0 || fstat(descriptor, &status) || fcntl(descriptor, F_SETFL, 0)) {
        error = errno;
    } else if (S_ISREG(status.st_mode)) {
        bool in_use = flock(descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
        error = in_use ? EEXIST : ftruncate(descriptor, 0) ? errno : 0;
    }
    if (error && descriptor >= 0) close(descriptor);
    *file = (os_file){descriptor, status.st_dev, status.st_ino};
    errno = saved;
    return error;
}

/* A program that closes every descriptor may have reused this one's number. */
static bool is_still_ours(const os_file *file) {
    struct stat status;
    return fstat(file->descriptor, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode;
}

static int write_whole(int descriptor, const char *bytes, size_t count, int64_t offset) {
    while (count) {
        ssize_t written =
            offset < 0 ? write(descriptor, bytes, count) : pwrite(descriptor, bytes, count, offset);
        if (written < 0 && errno != EINTR) return errno;
        if (written < 0) continue;
        bytes += written;
        count -= (size_t)written;
        if (offset >= 0) offset += written;
    }
    return 0;
}

/* Neither raises a signal nor lets the thread be cancelled. */
static int write_harmlessly(int descriptor, const char *bytes, size_t count, int64_t offset) {
    sigset_t held, before;
    sigemptyset(&held);
    sigaddset(&held, SIGPIPE);
    sigaddset(&held, SIGXFSZ);
    int cancellation = cancellation_defer();
    pthread_sigmask(SIG_BLOCK, &held, &before);
    int error = write_whole(descriptor, bytes, count, offset);
    sigdelset(&held, error == EPIPE ? SIGXFSZ : SIGPIPE);
    if (error == EPIPE || error == EFBIG) sigtimedwait(&held, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    cancellation_restore(cancellation);
    return error;
}

void os_write(int descriptor, const char *text, size_t length) {
    int saved = errno;
    write_harmlessly(descriptor, text, length, -1);
    errno = saved;
}

int os_file_write(const os_file *file, const char *bytes, size_t count, int64_t offset) {
    int saved = errno, error = is_still_ours(file)
                                   ? write_harmlessly(file->descriptor, bytes, count, offset)
                                   : EBADF;
    errno = saved;
    return error;
}

void os_file_close(const os_file *file, const char *path_to_remove) {
    int saved = errno;
    if (is_still_ours(file)) close(file->descriptor);
    if (path_to_remove) unlink(path_to_remove);
    errno = saved;
}

bool os_error_is_name_taken(int error) { return error == EEXIST; }
bool os_current_folder(char *path, size_t size) { return getcwd(path, size); }
