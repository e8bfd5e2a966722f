#include "os/os.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static uint64_t read_clock(clockid_t which) {
    struct timespec now;
    clock_gettime(which, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t os_nanoseconds(void) { return read_clock(CLOCK_MONOTONIC); }
uint64_t os_cpu_nanoseconds(void) { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

int os_process_id(void) { return getpid(); }
const char *os_program_name(void) { return program_invocation_short_name; }

const char *os_environment(const char *name) { return secure_getenv(name); }

int os_open_log(const char *path) {
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
}

void *os_load_library(const char *path, int mode) { return dlopen(path, mode); }

/* Exit runs atexit's handlers, and then destructors. Unloading runs plain destructors, then the
 * handlers, and then destructors that have a priority. So the first to run tells which it is. */
static void (*end_hook)(bool unloading);
static enum { NOT_ENDING, EXITING, UNLOADING } ending;

static void note_exit(void) {
    if (ending) return;
    ending = EXITING;
    end_hook(false);
}

__attribute__((destructor)) static void note_unloading(void) {
    if (end_hook && !ending) ending = UNLOADING;
}

__attribute__((destructor(102))) static void call_end_hook(void) {
    if (os_is_unloading()) end_hook(true);
}

bool os_at_end(void (*hook)(bool unloading)) {
    if (!end_hook && atexit(note_exit) == 0) end_hook = hook;
    return end_hook;
}

bool os_is_unloading(void) { return ending == UNLOADING; }
