#include "os/os.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

uint64_t os_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

int os_process_id(void) { return getpid(); }
const char *os_program_name(void) { return program_invocation_short_name; }

const char *os_environment(const char *name) { return secure_getenv(name); }

int os_open_log(const char *path) {
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
}

void *os_load_library(const char *path, int mode) { return dlopen(path, mode); }

static bool stays_loaded;

void os_stay_loaded(void) { stays_loaded = true; }
bool os_stays_loaded(void) { return stays_loaded; }
