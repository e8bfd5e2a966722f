/* Which pages the process has written. Only libgc.so.1 has this. */
#ifndef TENURE_WRITTEN_H
#define TENURE_WRITTEN_H

#include "os/os.h"

typedef struct os_watch {
    int descriptor, process;
    uint64_t identity;
} os_watch;

/* Prepares to watch a reserved range. Returns false if the system cannot. */
INTERNAL bool os_watch_open(os_watch *watch, void *start, size_t bytes);

/* It is not after a fork, or if the program has closed its descriptor. */
INTERNAL bool os_watch_is_open(const os_watch *watch);
INTERNAL void os_watch_close(os_watch *watch);

/* A page counts as written unless it is watched, and has had no write since. These return false on
 * failure. */
INTERNAL bool os_watch_range(const os_watch *watch, const void *start, size_t bytes, bool watched);
INTERNAL bool os_for_each_written(const char *start, size_t bytes,
                                  void (*take)(char *start, char *end));

/* Watching splits a huge page. This joins one again, if all of it is resident. */
INTERNAL void os_make_huge(void *start);

#endif
