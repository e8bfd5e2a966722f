#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

int os_event_open(void) { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }

/* libc's wrappers are cancellation points, and the caller may hold a lock. */
static void call_on_event(long call, int descriptor) {
    int saved = errno;
    uint64_t count = 1;
    syscall(call, descriptor, &count, sizeof count);
    errno = saved;
}

void os_event_set(int descriptor) { call_on_event(SYS_write, descriptor); }
void os_event_reset(int descriptor) { call_on_event(SYS_read, descriptor); }

void os_event_renew(int descriptor, bool set) {
    int saved = errno, fresh = eventfd(set, EFD_NONBLOCK);
    if (fresh >= 0) {
        dup3(fresh, descriptor, O_CLOEXEC);
        call_on_event(SYS_close, fresh);
    }
    errno = saved;
}

void os_event_close(int descriptor) { call_on_event(SYS_close, descriptor); }
