#include "os/os.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

bool os_current_stack(os_stack *stack) {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return false;
    void *low = NULL;
    size_t size = 0;
    int error = pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    *stack = (os_stack){low, (char *)low + size};
    return error == 0;
}

static void futex(uint32_t *word, int operation, uint32_t value) {
    int saved = errno;
    syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
    errno = saved;
}

void os_wait(uint32_t *word, uint32_t seen) { futex(word, FUTEX_WAIT_PRIVATE, seen); }

void os_wake(uint32_t *word) { futex(word, FUTEX_WAKE_PRIVATE, INT_MAX); }

static pthread_mutex_t exit_key_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;
static bool exit_key_exists;

bool os_at_thread_exit(void (*hook)(void *)) {
    pthread_mutex_lock(&exit_key_lock);
    if (!exit_key_exists) exit_key_exists = pthread_key_create(&exit_key, hook) == 0;
    bool armed = exit_key_exists && pthread_setspecific(exit_key, &exit_key) == 0;
    pthread_mutex_unlock(&exit_key_lock);
    return armed;
}

/* A thread that exits after the library is unloaded must not call into it. */
__attribute__((destructor)) static void delete_exit_key(void) {
    if (exit_key_exists) pthread_key_delete(exit_key);
}
