/* Written pages, by asynchronous write protection: the kernel notes a first write and lets it
 * through. */
#include "os/written.h"

#include "os/checkers.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 6.7, whose headers may not be the ones installed. */
enum {
    WP_UNPOPULATED = 1 << 13,
    WP_ASYNC = 1 << 15,
    SCAN_CHECKS_ASYNC = 2,
    IS_WRITTEN = 2,
    COLLAPSE = 25
};

typedef struct scan_request {
    uint64_t size, flags, start, end, walk_end, regions, region_count, most_pages;
    uint64_t inverted, all_of, any_of, returned;
} scan_request;

typedef struct scan_region {
    uint64_t start, end, categories;
} scan_region;

#define SCAN_PAGES _IOWR('f', 16, scan_request)

/* Above the numbers that programs expect to get, or pass to dup2. */
enum { LOWEST_DESCRIPTOR = 256 };

/* musl's ioctl takes the request as an int, which these overflow. */
static int control(int descriptor, unsigned long request, void *argument) {
    return (int)syscall(SYS_ioctl, descriptor, request, argument);
}

static uint64_t identity_of(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

/* A seccomp filter may answer the call by killing the process, and Valgrind does not know it. */
bool os_watch_open(os_watch *watch, void *start, size_t bytes) {
    if (prctl(PR_GET_SECCOMP) != 0 || checker_is_valgrind()) return false;
    int first = (int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
    if (first < 0) return false;
    struct uffdio_api features = {.api = UFFD_API, .features = WP_UNPOPULATED | WP_ASYNC};
    struct uffdio_register range = {.range = {(uintptr_t)start, bytes},
                                    .mode = UFFDIO_REGISTER_MODE_WP};
    bool registered =
        control(first, UFFDIO_API, &features) == 0 && control(first, UFFDIO_REGISTER, &range) == 0;
    int moved = registered ? fcntl(first, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR) : -1;
    close(first);
    if (moved >= 0) *watch = (os_watch){moved, getpid(), identity_of(moved)};
    return moved >= 0;
}

bool os_watch_is_open(const os_watch *watch) {
    return watch->process == getpid() && identity_of(watch->descriptor) == watch->identity;
}

void os_watch_close(os_watch *watch) {
    if (watch->process && identity_of(watch->descriptor) == watch->identity)
        close(watch->descriptor);
    *watch = (os_watch){0};
}

bool os_watch_range(const os_watch *watch, const void *start, size_t bytes, bool watched) {
    struct uffdio_writeprotect change = {{(uintptr_t)start, bytes},
                                         watched ? UFFDIO_WRITEPROTECT_MODE_WP
                                                 : UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
    return !bytes || control(watch->descriptor, UFFDIO_WRITEPROTECT, &change) == 0;
}

bool os_for_each_written(const char *start, size_t bytes, void (*take)(char *start, char *end)) {
    scan_region regions[128];
    scan_request request = {.size = sizeof request,
                            .flags = SCAN_CHECKS_ASYNC,
                            .start = (uintptr_t)start,
                            .end = (uintptr_t)start + bytes,
                            .regions = (uintptr_t)regions,
                            .region_count = sizeof regions / sizeof *regions,
                            .all_of = IS_WRITTEN,
                            .returned = IS_WRITTEN};
    int pages = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    if (pages < 0) return false;
    for (int count;
         request.start < request.end && (count = control(pages, SCAN_PAGES, &request)) >= 0;
         request.start = request.walk_end) {
        for (int i = 0; i < count; i++) take((char *)regions[i].start, (char *)regions[i].end);
    }
    close(pages);
    return request.start >= request.end;
}

void os_make_huge(void *start) { madvise(start, OS_HUGE_PAGE, COLLAPSE); }
