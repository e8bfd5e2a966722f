/* Interrupting a sleeping thread without its noticing. SA_RESTART does not resume sleeps, or waits
 * for descriptors, and the kernel does not tell a handler which call it has interrupted. So the
 * sender looks first, and the handler has the call made again. */
#include "os/checkers.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

/* A wait whose time starts again lasts this much longer at most, which any wait may. */
enum { LONGEST_RESTARTED_MS = 1000 };

static UNSANITIZED bool is_brief(uintptr_t address, os_stack stack) {
    const struct timespec *time = (const struct timespec *)address;
    return address >= (uintptr_t)stack.low && (char *)(time + 1) <= stack.high &&
           time->tv_sec <= LONGEST_RESTARTED_MS / 1000;
}

/* A write is not, since a signal can end it halfway; nor is a wait for signals, which might take
 * ours. Where a call is told the time that is left in the place that it reads it from, none is
 * lost. */
static bool is_resumable(const os_call *call, os_stack stack) {
    const uintptr_t *given = call->arguments;
    switch (call->number) {
    case SYS_nanosleep: return given[0] == given[1] || is_brief(given[0], stack);
    case SYS_clock_nanosleep:
        return given[2] == given[3] || given[1] == TIMER_ABSTIME || is_brief(given[2], stack);
    case SYS_recvfrom: return !(given[3] & MSG_WAITALL);
    case SYS_recvmsg: return !(given[2] & MSG_WAITALL);
#ifdef SYS_poll
    case SYS_poll: return (int)given[2] <= LONGEST_RESTARTED_MS;
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait: return (int)given[3] <= LONGEST_RESTARTED_MS;
#ifdef SYS_poll
    case SYS_pause:
    case SYS_select:
#endif
    case SYS_accept:
    case SYS_accept4:
    case SYS_futex:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_read:
    case SYS_readv:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid: return true;
    default: return false;
    }
}

/* What follows `label` in one of the kernel's files about a thread, or nothing. */
static char *read_about(int thread_id, const char *name, const char *label, char *text,
                        size_t size) {
    char folder[40];
    (void)snprintf(folder, sizeof folder, "/proc/self/task/%d", thread_id);
    char *found = strstr(os_read_system_file(folder, name, text, size), label);
    return found ? found + strlen(label) : strchr(text, '\0');
}

bool os_thread_is_working(int thread_id) {
    char text[256];
    const char *state = read_about(thread_id, "status", "State:\t", text, sizeof text);
    return *state == 'R' || *state == 'D';
}

/* `syscall` has the fields of os_call in order, or else says "running". Valgrind's calls are its
 * own. */
bool os_sleeps_lightly(int thread_id, int signal_number, os_stack stack, os_call *call) {
    char text[4096];
    uint64_t blocked =
        strtoull(read_about(thread_id, "status", "SigBlk:", text, sizeof text), NULL, 16);
    char *next = read_about(thread_id, "syscall", "", text, sizeof text);
    uintptr_t fields[sizeof *call / sizeof(uintptr_t)];
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) fields[i] = strtoul(next, &next, 0);
    os_call seen;
    memcpy(&seen, fields, sizeof seen);
    if (!seen.next_instruction || blocked >> (signal_number - 1) & 1 ||
        !is_resumable(&seen, stack) || checker_is_valgrind() || checker_is_for_races())
        return false;
    *call = seen;
    return true;
}

/* The program's own signal must still end the call. */
static bool another_signal_waits(int ours, const sigset_t *blocked) {
    sigset_t pending;
    sigpending(&pending);
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(&pending, number) == 1 && !sigismember(blocked, number) && number != ours)
            return true;
    }
    return false;
}

void os_resume_call(void *context, int signal_number, const os_call *call) {
    ucontext_t *interrupted = context;
#if defined(__x86_64__)
    uintptr_t *all = (uintptr_t *)interrupted->uc_mcontext.gregs;
    uintptr_t *result = &all[REG_RAX], *next = &all[REG_RIP], stack_pointer = all[REG_RSP];
    uintptr_t rest[] = {all[REG_RSI], all[REG_RDX], all[REG_R10], all[REG_R8], all[REG_R9]};
    uintptr_t before = call->number, instruction_bytes = 2;
#elif defined(__aarch64__)
    uintptr_t *all = (uintptr_t *)interrupted->uc_mcontext.regs;
    uintptr_t *result = all, *next = (uintptr_t *)&interrupted->uc_mcontext.pc,
              stack_pointer = interrupted->uc_mcontext.sp;
    uintptr_t rest[] = {all[1], all[2], all[3], all[4], all[5]};
    uintptr_t before = call->arguments[0], instruction_bytes = 4;
#else
    uintptr_t none = 1, *result = &none, *next = &none, rest[5] = {0};
    uintptr_t stack_pointer = 0, before = 0, instruction_bytes = 0;
#endif
    if (*next != call->next_instruction || stack_pointer != call->stack_pointer ||
        *result != (uintptr_t)-EINTR || memcmp(rest, call->arguments + 1, sizeof rest) != 0 ||
        another_signal_waits(signal_number, &interrupted->uc_sigmask))
        return;
    *result = before;
    *next -= instruction_bytes;
}
