#include "process.h"

#include "harness.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t start_child(void (*body)(void)) {
    pid_t child = fork();
    assert_true(child >= 0);
    if (child) return child;
    alarm(120);
    body();
    _exit(0);
}

void await_child(pid_t child) {
    int status = -1;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    assert_int_equal(status, 0);
}

size_t count_in_folder(const char *path) {
    size_t count = 0;
    DIR *folder = opendir(path);
    for (const struct dirent *entry; (entry = readdir(folder));) count += *entry->d_name != '.';
    closedir(folder);
    return count;
}

size_t count_lines(const char *path) {
    size_t count = 0;
    FILE *file = fopen(path, "r");
    for (int letter; (letter = getc(file)) != EOF;) count += letter == '\n';
    assert_int_equal(fclose(file), 0);
    return count;
}
