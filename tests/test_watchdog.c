/* The harness's watchdog. */
#include "harness.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void hang(void) {
    setenv("TEST_SECONDS", "1", 1);
    start_watchdog("some_test");
    for (;;) pause();
}

TEST(a_hang_names_its_test) { assert_aborts(hang, "some_test has hung: it ran for 1 s"); }

TEST(a_hang_with_every_signal_blocked_ends_too) {
    pid_t child = fork();
    if (child == 0) {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, NULL);
        hang();
    }
    int status = 0;
    waitpid(child, &status, 0);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}
