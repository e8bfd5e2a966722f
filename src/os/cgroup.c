/* What the kernel's files tell of the process: the limits of its control groups, in version 1 or 2
 * and at their usual mount points, and whether it is being debugged. */
#include "os/os.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *os_read_system_file(const char *folder, const char *name, char *text, size_t size) {
    const char *root = os_environment("TENURE_SYSTEM_ROOT");
    char path[PATH_MAX];
    int cancellation = cancellation_defer();
    int length = snprintf(path, sizeof path, "%s%s/%s", root ? root : "", folder, name);
    int file = (size_t)length < sizeof path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t count = file < 0 ? 0 : read(file, text, size - 1);
    if (file >= 0) close(file);
    cancellation_restore(cancellation);
    text[count > 0 ? count : 0] = '\0';
    return text;
}

/* SIZE_MAX for "max", -1 or nothing, all of which mean that there is no limit. */
static size_t limit_in(const char *text) {
    long long number = strtoll(text, NULL, 10);
    return number > 0 ? (size_t)number : SIZE_MAX;
}

/* Past `memory.high`, the kernel slows the process to a crawl. */
static size_t memory_of_group(const char *folder, bool unified) {
    char text[64];
    size_t most = limit_in(os_read_system_file(
               folder, unified ? "memory.max" : "memory.limit_in_bytes", text, sizeof text)),
           high = limit_in(os_read_system_file(folder, "memory.high", text, sizeof text));
    return high < most ? high : most;
}

static size_t cpus_of_group(const char *folder, bool unified) {
    char text[64];
    size_t quota = limit_in(
        os_read_system_file(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", text, sizeof text));
    if (quota == SIZE_MAX) return quota;
    size_t period =
        limit_in(unified ? strchrnul(text, ' ')
                         : os_read_system_file(folder, "cpu.cfs_period_us", text, sizeof text));
    return period == SIZE_MAX ? period : (quota + period - 1) / period;
}

static bool is_listed(char *controllers, const char *wanted) {
    for (const char *each; (each = strsep(&controllers, ","));) {
        if (strcmp(each, wanted) == 0) return true;
    }
    return false;
}

/* The least over a group and its ancestors. A container may see its own group as the root, under a
 * path that does not exist, so that is right for it too. */
static size_t tightest_limit(const char *controller, size_t (*limit_of)(const char *, bool)) {
    char groups[2048], folder[1024];
    size_t least = SIZE_MAX;
    char *rest = os_read_system_file("/proc/self", "cgroup", groups, sizeof groups);
    for (char *path; (path = strsep(&rest, "\n"));) {
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");
        bool unified = path && !*controllers;
        if (!path || (!unified && !is_listed(controllers, controller))) continue;
        (void)snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s", unified ? "" : controller,
                       path);
        const char *mount_end =
            folder + strlen("/sys/fs/cgroup/") + (unified ? 0 : strlen(controller));
        for (char *end = strchr(folder, '\0'); end >= mount_end; end = strrchr(folder, '/')) {
            *end = '\0';
            size_t limit = limit_of(folder, unified);
            if (limit < least) least = limit;
        }
    }
    return least;
}

bool os_is_debugged(void) {
    char text[1024];
    const char *line =
        strstr(os_read_system_file("/proc/self", "status", text, sizeof text), "\nTracerPid:");
    return line && strtol(strchr(line, ':') + 1, NULL, 10) != 0;
}

size_t os_container_memory(void) { return tightest_limit("memory", memory_of_group); }
size_t os_container_cpus(void) { return tightest_limit("cpu", cpus_of_group); }
