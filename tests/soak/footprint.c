/* Reads the process's footprint from /proc. */
#include "footprint.h"

#include "harness.h"

#include <glob.h>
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

static size_t count_lines(const char *path) {
    FILE *file = fopen(path, "r");
    size_t count = 0;
    for (int letter; (letter = getc(file)) != EOF;) count += letter == '\n';
    assert_int_equal(fclose(file), 0);
    return count;
}

footprint measure_footprint(void) {
    malloc_trim(0);
    return (footprint){resident_bytes() / KIB, count_lines("/proc/self/maps"),
                       count_files("/proc/self/fd/*"), count_files("/proc/self/task/*")};
}

/* A thread is still listed for a moment after it has been joined. */
footprint expect_flat(const char *over, footprint before, footprint slack) {
    footprint now;
    for (int tries = 0; tries < 100; tries++, usleep(10000)) {
        now = measure_footprint();
        if (now.resident_kib <= before.resident_kib + slack.resident_kib &&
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
    printf("%-32s %8zu KiB resident, %3zu mappings, %2zu descriptors, %2zu threads\n", when,
           held.resident_kib, held.mappings, held.descriptors, held.threads);
    (void)fflush(stdout);
}
