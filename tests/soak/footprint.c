/* Reads the process's footprint from /proc. */
#include "footprint.h"

#include "harness.h"

#include <glob.h>
#include <limits.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static size_t count_files(const char *pattern) {
    glob_t found;
    assert_int_equal(glob(pattern, GLOB_NOSORT, NULL, &found), 0);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void measure_mappings(footprint *held) {
    FILE *file = fopen("/proc/self/maps", "r");
    size_t bytes = 0;
    for (char line[2 * PATH_MAX], *dash; fgets(line, sizeof line, file); held->mappings++) {
        size_t start = strtoul(line, &dash, 16);
        bytes += strtoul(dash + 1, NULL, 16) - start;
    }
    assert_int_equal(fclose(file), 0);
    held->mapped_mib = bytes / MIB;
}

footprint measure_footprint(void) {
    malloc_trim(0);
    footprint held = {.resident_kib = resident_bytes() / KIB,
                      .descriptors = count_files("/proc/self/fd/*"),
                      .threads = count_files("/proc/self/task/*")};
    measure_mappings(&held);
    return held;
}

/* A thread is still listed for a moment after it has been joined. */
footprint expect_flat(const char *over, footprint before, footprint slack) {
    footprint now;
    for (int tries = 0; tries < 100; tries++, usleep(10000)) {
        now = measure_footprint();
        if (now.resident_kib <= before.resident_kib + slack.resident_kib &&
            now.mapped_mib <= before.mapped_mib + slack.mapped_mib &&
            now.mappings <= before.mappings + slack.mappings &&
            now.descriptors <= before.descriptors + slack.descriptors &&
            now.threads <= before.threads + slack.threads)
            return now;
    }
    print_footprint("before", before);
    print_footprint("after", now);
    fail_msg("the process grew over %s", over);
    return now;
}

void print_footprint(const char *when, footprint held) {
    printf("%-30s %6zu KiB resident, %6zu MiB in %3zu mappings, %2zu descriptors, %2zu threads\n",
           when, held.resident_kib, held.mapped_mib, held.mappings, held.descriptors, held.threads);
    (void)fflush(stdout);
}
