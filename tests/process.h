/* Child processes, and what a process holds. */
#ifndef TEST_PROCESS_H
#define TEST_PROCESS_H

#include <stddef.h>
#include <sys/types.h>

/* The child runs `body` and exits. Waiting for it fails the test unless it succeeded. */
pid_t start_child(void (*body)(void));
void await_child(pid_t child);

/* For /proc/self/task and /proc/self/fd; and for /proc/self/maps. */
size_t count_in_folder(const char *path);
size_t count_lines(const char *path);

#endif
