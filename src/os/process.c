#include "os/os.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

uint64_t os_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

const char *os_environment(const char *name) { return secure_getenv(name); }

void os_write_error(const char *text, size_t length) {
    int saved = errno;
    while (write(STDERR_FILENO, text, length) < 0 && errno == EINTR) continue;
    errno = saved;
}
