#include "os/os.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The process's signal state. The address of `interrupt_action` marks a signal as ours. */
static pthread_mutex_t signal_lock = PTHREAD_MUTEX_INITIALIZER;
static void (*interrupt_action)(void *context);

/* The program's handlers that ours has replaced, the latest first. */
enum { CHAIN_LENGTH = 4 };
static struct sigaction displaced[NSIG][CHAIN_LENGTH];

int os_thread_id(void) { return (int)syscall(SYS_gettid); }

/* The real-time signals are usable too. */
static const char *const usable_signals[] = {
    [SIGURG] = "URG",   [SIGUSR1] = "USR1",    [SIGUSR2] = "USR2",   [SIGPWR] = "PWR",
    [SIGXCPU] = "XCPU", [SIGXFSZ] = "XFSZ",    [SIGWINCH] = "WINCH", [SIGIO] = "POLL",
    [SIGPROF] = "PROF", [SIGVTALRM] = "VTALRM"};
enum { NAMED_SIGNALS = sizeof usable_signals / sizeof *usable_signals };

bool os_signal_is_usable(int number) {
    return (number > 0 && number < NAMED_SIGNALS && usable_signals[number]) ||
           (number >= SIGRTMIN && number <= SIGRTMAX);
}

/* SIGURG is ignored by default, rarely used, and passed on in silence by debuggers. */
int os_signal_named(const char *name) {
    if (!name) return SIGURG;
    int number = 0;
    if (strncasecmp(name, "RTMIN", 5) == 0 || strncasecmp(name, "RTMAX", 5) == 0) {
        char *end;
        long step = strtol(name + 5, &end, 10);
        if (*end || labs(step) > NSIG) return 0;
        number = ((name[4] | ' ') == 'n' ? SIGRTMIN : SIGRTMAX) + (int)step;
    }
    for (int each = 1; each < NAMED_SIGNALS; each++) {
        if (usable_signals[each] && strcasecmp(name, usable_signals[each]) == 0) number = each;
    }
    return os_signal_is_usable(number) ? number : 0;
}

static void call_displaced(int number, siginfo_t *info, void *context, int depth) {
    const struct sigaction *theirs = &displaced[number][depth];
    if (theirs->sa_handler == SIG_IGN || (theirs->sa_handler == SIG_DFL && depth)) return;
    if (theirs->sa_handler == SIG_DFL) {
        if (number == SIGURG || number == SIGWINCH) return;
        sigaction(number, theirs, NULL);
        (void)raise(number);
        return;
    }
    sigset_t mask = ((ucontext_t *)context)->uc_sigmask;
    sigorset(&mask, &mask, &theirs->sa_mask);
    if (!(theirs->sa_flags & SA_NODEFER)) sigaddset(&mask, number);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (theirs->sa_flags & SA_SIGINFO) {
        theirs->sa_sigaction(number, info, context);
    } else {
        theirs->sa_handler(number);
    }
}

/* A handler that was installed over ours, the program's or that of another copy of this library,
 * may call ours in turn, meaning to reach the one before. Then the same signal comes from a deeper
 * frame.
 */
static void pass_on(int number, siginfo_t *info, void *context) {
    static OS_THREAD_LOCAL struct passing {
        const void *info, *frame;
        int depth;
    } last;
    struct passing outer = last, now = {info, __builtin_frame_address(0), 0};
    if (info == outer.info && now.frame < outer.frame) now.depth = outer.depth + 1;
    last = now;
    if (now.depth < CHAIN_LENGTH) call_displaced(number, info, context, now.depth);
    last = outer;
}

static void handle_signal(int number, siginfo_t *info, void *context) {
    if (!info || !context) return;
    /* Past the user's limit of pending signals, the kernel drops what marks one as ours. */
    bool ours = info->si_code == SI_QUEUE && info->si_value.sival_ptr == (void *)&interrupt_action;
    bool may_be_ours = ours || (info->si_code == SI_USER && !info->si_pid);
    int saved = errno;
    if (may_be_ours) __atomic_load_n(&interrupt_action, __ATOMIC_RELAXED)(context);
    errno = saved;
    if (!may_be_ours || (!ours && displaced[number]->sa_handler != SIG_DFL))
        pass_on(number, info, context);
}

static bool is_installed(int number, struct sigaction *current) {
    sigaction(number, NULL, current);
    return current->sa_sigaction == handle_signal;
}

void os_interrupt(int thread_id, int number, void (*action)(void *context)) {
    pthread_mutex_lock(&signal_lock);
    __atomic_store_n(&interrupt_action, action, __ATOMIC_RELAXED);
    struct sigaction current;
    bool installed = is_installed(number, &current);
    if (!installed) {
        memmove(displaced[number] + 1, displaced[number], (CHAIN_LENGTH - 1) * sizeof current);
        displaced[number][0] = current;
    }
    /* A program that puts ours back with signal() loses its flags. */
    if (!installed || !(current.sa_flags & SA_SIGINFO)) {
        /* While the thread counts as stopped, no other handler may run on it and touch the heap. */
        struct sigaction ours = {.sa_sigaction = handle_signal,
                                 .sa_flags = SA_SIGINFO | SA_RESTART};
        sigfillset(&ours.sa_mask);
        sigaction(number, &ours, NULL);
    }
    pthread_mutex_unlock(&signal_lock);

    siginfo_t info = {.si_signo = number, .si_code = SI_QUEUE};
    info.si_pid = getpid();
    info.si_value.sival_ptr = (void *)&interrupt_action;
    syscall(SYS_rt_tgsigqueueinfo, getpid(), thread_id, number, &info);
}

static uint32_t signals_counted;

static void count_signal(int number) {
    (void)number;
    __atomic_fetch_add(&signals_counted, 1, __ATOMIC_RELAXED);
}

void os_count_signal(int number) {
    sigaction(number, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESTART},
              NULL);
}

uint32_t os_signals_counted(void) { return __atomic_load_n(&signals_counted, __ATOMIC_RELAXED); }

/* A signal that comes after the library is unloaded must not call into it. */
__attribute__((destructor(101))) static void restore_handlers(void) {
    struct sigaction current;
    for (int number = 1; os_is_unloading() && number < NSIG; number++) {
        bool ours = os_signal_is_usable(number) && is_installed(number, &current);
        if (ours) sigaction(number, displaced[number], NULL);
        if (os_signal_is_usable(number) && current.sa_handler == count_signal)
            (void)signal(number, SIG_IGN);
    }
}

void os_accept_signal(int number) {
    sigset_t accepted;
    sigemptyset(&accepted);
    sigaddset(&accepted, number);
    pthread_sigmask(SIG_UNBLOCK, &accepted, NULL);
}

void os_block_signals(os_signal_mask *saved) {
    sigset_t blocked;
    sigfillset(&blocked);
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, saved);
}

void os_restore_signals(const os_signal_mask *saved) { pthread_sigmask(SIG_SETMASK, saved, NULL); }

int os_mask_signals_but(int spared, int how, const sigset_t *set, sigset_t *before) {
    if (!set || how == SIG_UNBLOCK) return pthread_sigmask(how, set, before);
    sigset_t rest = *set;
    sigdelset(&rest, spared);
    return pthread_sigmask(how, &rest, before);
}
