/* The program stays in this command's process group, so the terminal and job control reach it
 * directly. The command blocks every signal and takes them one by one. */
#include "launch.h"

#include "phrases.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* What the program would have inherited. */
typedef struct {
    sigset_t mask;
    struct sigaction on_child;
} signal_state;

static const struct sigaction by_default = {.sa_handler = SIG_DFL};

/* Takes the signal's default action, which returns only from a stop. */
static void suffer(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigaction(number, &by_default, NULL);
    (void)raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
}

/* If the program cannot be executed, sends the reason down the pipe. */
static _Noreturn void become(char **arguments, const signal_state *inherited, pid_t parent,
                             int failures) {
    /* SIGKILL cannot be passed on by hand. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(EXIT_FAILURE);
    sigaction(SIGCHLD, &inherited->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
    execvp(arguments[0], arguments);
    int error = errno;
    if (write(failures, &error, sizeof error) < 0) _exit(EXIT_FAILURE);
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

/* The terminal signals the whole group, so the program has had those already; but only a session's
 * leader is told of a hang-up. Nor is the program sent back what it sent. */
static bool should_pass_on(const siginfo_t *info, pid_t child) {
    bool from_process = info->si_code <= 0;
    if (from_process) return info->si_pid != child;
    if (info->si_signo == SIGHUP || info->si_signo == SIGCONT) return getsid(0) == getpid();
    return info->si_signo == SIGALRM; /* from a timer that was set before this command began */
}

static ending await(pid_t child, const sigset_t *signals) {
    for (;;) {
        siginfo_t info;
        if (sigwaitinfo(signals, &info) < 0) continue;
        if (should_pass_on(&info, child)) kill(child, info.si_signo);

        int status;
        if (waitpid(child, &status, WNOHANG | WUNTRACED) != child) continue;
        if (WIFEXITED(status)) return (ending){.status = WEXITSTATUS(status)};
        if (WIFSIGNALED(status)) return (ending){.signal = WTERMSIG(status)};
        /* The shell takes the terminal back when this command stops, so it stops second. Whoever
         * sent SIGSTOP to the program alone would not know to continue the command. */
        if (WSTOPSIG(status) != SIGSTOP) suffer(WSTOPSIG(status));
    }
}

/* The other end of a pipe must see it close when the program closes it. */
static void let_go_of_input_and_output(void) {
    int nothing = open("/dev/null", O_RDWR);
    if (nothing < 0) return;
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    if (nothing > STDOUT_FILENO) close(nothing);
}

ending launch(char **arguments) {
    signal_state inherited;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inherited.mask);
    sigaction(SIGCHLD, &by_default, &inherited.on_child);

    int failures[2];
    pid_t parent = getpid(), child = pipe2(failures, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        remark("cannot start a process: %s", strerror(errno));
        return (ending){.status = EXIT_FAILURE};
    }
    if (child == 0) become(arguments, &inherited, parent, failures[1]);

    int error = 0;
    close(failures[1]);
    bool ran = read(failures[0], &error, sizeof error) <= 0;
    close(failures[0]);
    if (!ran) {
        bool searched = error == ENOENT && !strchr(arguments[0], '/');
        remark("%s: %s", arguments[0], searched ? "command not found" : strerror(error));
    }
    let_go_of_input_and_output();
    ending end = await(child, &all);
    end.ran = ran;
    return end;
}

int end_likewise(ending end) {
    if (!end.signal) return end.status;
    prctl(PR_SET_DUMPABLE, 0); /* The core that matters is the program's. */
    suffer(end.signal);
    return 128 + end.signal;
}
