/* The watchdog and its child share a page, and a file for the child's messages. */
#include "watchdog.h"

#include "harness.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOOKS_PER_SECOND = 20, BYTES_SHOWN = 4000 };

static struct {
    unsigned long signs;
    char note[2048];
} * shared;

static FILE *messages;

void show_life(void) { __atomic_add_fetch(&shared->signs, 1, __ATOMIC_RELAXED); }

void leave_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(shared->note, sizeof shared->note, format, arguments);
    va_end(arguments);
    show_life();
    if (messages) assert_int_equal(ftruncate(fileno(messages), 0), 0);
}

static void show_messages(void) {
    char text[BYTES_SHOWN];
    if (fseek(messages, -BYTES_SHOWN, SEEK_END)) rewind(messages);
    (void)fwrite(text, 1, fread(text, 1, sizeof text, messages), stderr);
}

/* Returns false if the child hung, and had to be killed. */
static bool await_end(pid_t child, unsigned long patience, int *status) {
    for (unsigned long seen = 0, looks = 0; looks < patience * LOOKS_PER_SECOND; looks++) {
        if (waitpid(child, status, WNOHANG)) return true;
        unsigned long signs = __atomic_load_n(&shared->signs, __ATOMIC_RELAXED);
        if (signs != seen) looks = 0;
        seen = signs;
        usleep(1000000 / LOOKS_PER_SECOND);
    }
    kill(child, SIGKILL);
    waitpid(child, status, 0);
    return false;
}

bool run_watched(void (*body)(void), unsigned long patience) {
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(shared != MAP_FAILED);
    if (!patience) {
        body();
        return true;
    }
    messages = tmpfile();
    assert_non_null(messages);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        fcntl(fileno(messages), F_SETFL, O_APPEND);
        dup2(fileno(messages), STDERR_FILENO);
        body();
        exit(0);
    }
    int status = -1;
    bool ended = await_end(child, patience, &status);
    if (ended && status == 0) return true;
    show_messages();
    const char *cause = !ended                ? "it hung"
                        : WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                              : "it exited";
    (void)fprintf(stderr, "\nThe soak failed: %s.\n%s\n", cause, shared->note);
    return false;
}
