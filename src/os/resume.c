/* Resuming the calls that SA_RESTART does not: sleeps, and waits for descriptors or signals. The
 * kernel does not tell a handler which call it has interrupted, so the sender looks first. */
#include "os/os.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

/* Either it has no time limit, or the kernel leaves the rest of that where it will read it again.
 */
static bool is_resumable(uintptr_t number, const uintptr_t *arguments) {
    switch (number) {
    case SYS_nanosleep: return arguments[0] == arguments[1];
    case SYS_clock_nanosleep: return arguments[2] == arguments[3] || arguments[1] == TIMER_ABSTIME;
    case SYS_rt_sigtimedwait: return !arguments[2];
#ifdef SYS_poll
    case SYS_poll: return (int)arguments[2] < 0;
    case SYS_pause:
    case SYS_select: return true;
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait: return (int)arguments[3] < 0;
    default: return number == SYS_rt_sigsuspend || number == SYS_pselect6 || number == SYS_ppoll;
    }
}

/* The file has the fields of os_call in order, or else says "running". */
os_call os_resumable_call(int thread_id) {
    char folder[40], text[256];
    (void)snprintf(folder, sizeof folder, "/proc/self/task/%d", thread_id);
    char *next = os_read_system_file(folder, "syscall", text, sizeof text);
    uintptr_t fields[sizeof(os_call) / sizeof(uintptr_t)];
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) fields[i] = strtoul(next, &next, 0);
    os_call call = {0};
    if (is_resumable(fields[0], fields + 1)) memcpy(&call, fields, sizeof call);
    return call;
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
