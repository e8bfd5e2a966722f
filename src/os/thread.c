#include "os/checkers.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

bool os_current_stack(os_stack *stack) {
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    *stack = os_whole_stack((os_stack){low, (char *)((uintptr_t)low + size)});
    return stack->high;
}

unsigned os_cpu_count(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(getpid(), sizeof allowed, &allowed) != 0) return CPU_SETSIZE;
    return (unsigned)CPU_COUNT(&allowed);
}

/* The program's callbacks run on these threads, and musl's default stack is only 128 KiB. */
static bool create_thread(pthread_t *thread, void *(*body)(void *), void *argument) {
    enum { LEAST_STACK = 2 << 20 };
    pthread_attr_t attributes;
    size_t usual = 0;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &usual);
    if (usual < LEAST_STACK) pthread_attr_setstacksize(&attributes, LEAST_STACK);
    bool created = pthread_create(thread, &attributes, body, argument) == 0;
    pthread_attr_destroy(&attributes);
    return created;
}

static bool is_forked;

bool os_start_thread(pthread_t *thread, const char *name, void *(*body)(void *), void *argument) {
    if (is_forked && checker_is_for_races()) return false;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = create_thread(thread, body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) pthread_setname_np(*thread, name);
    return started;
}

static void (*rescuer)(void);

void os_set_rescue(void (*rescue)(void)) { __atomic_store_n(&rescuer, rescue, __ATOMIC_RELEASE); }

void os_call_for_rescue(void) {
    void (*rescue)(void) = __atomic_load_n(&rescuer, __ATOMIC_ACQUIRE);
    if (rescue) rescue();
}

void os_lock(pthread_mutex_t *lock) {
    for (int error = pthread_mutex_trylock(lock); error == EBUSY || error == ETIMEDOUT;) {
        if (error == ETIMEDOUT) os_call_for_rescue();
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += (long)OS_PATIENCE;
        until = (struct timespec){until.tv_sec + until.tv_nsec / 1000000000,
                                  until.tv_nsec % 1000000000};
        error = pthread_mutex_timedlock(lock, &until);
    }
}

void os_join_thread(pthread_t thread) {
    int cancellation = cancellation_defer();
    pthread_join(thread, NULL);
    cancellation_restore(cancellation);
}

int os_current_cpu(void) { return sched_getcpu(); }

void os_keep_off_cpu(pthread_t thread, int cpu) {
    cpu_set_t allowed;
    if (cpu < 0 || sched_getaffinity(getpid(), sizeof allowed, &allowed) != 0) return;
    if (CPU_COUNT(&allowed) > 1) CPU_CLR((size_t)cpu, &allowed);
    pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

void os_back_off(unsigned *turns) {
    if (++*turns > 200) {
        sched_yield();
        return;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

os_name os_thread_name(void) {
    os_name name = {""};
    pthread_getname_np(pthread_self(), name.letters, sizeof name.letters);
    return name;
}

/* From <linux/futex.h>, which musl does not come with. */
enum { WAIT_PRIVATE = 128, WAKE_PRIVATE = 129 };

static void futex(uint32_t *word, int operation, uint32_t value, const struct timespec *timeout) {
    int saved = errno;
    syscall(SYS_futex, word, operation, value, timeout, NULL, 0);
    errno = saved;
}

void os_wait(uint32_t *word, uint32_t seen, uint64_t nanoseconds) {
    struct timespec timeout = {(time_t)(nanoseconds / 1000000000),
                               (long)(nanoseconds % 1000000000)};
    futex(word, WAIT_PRIVATE, seen, nanoseconds ? &timeout : NULL);
}

void os_wake_some(uint32_t *word, unsigned most) {
    if (most) futex(word, WAKE_PRIVATE, most < INT_MAX ? most : INT_MAX, NULL);
}

void os_wake(uint32_t *word) { os_wake_some(word, UINT_MAX); }

static pthread_mutex_t exit_key_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;
static bool exit_key_exists;

static void (*exit_hook)(void *);
static OS_THREAD_LOCAL unsigned exit_rounds;

/* Destructors run in up to four rounds, and the program's may still use the heap in the first. */
static void run_exit_hook(void *value) {
    if (++exit_rounds < 2) {
        pthread_setspecific(exit_key, value);
    } else {
        exit_hook(value);
    }
}

bool os_at_thread_exit(void (*hook)(void *)) {
    pthread_mutex_lock(&exit_key_lock);
    if (!exit_key_exists) {
        exit_hook = hook;
        exit_key_exists = pthread_key_create(&exit_key, run_exit_hook) == 0;
    }
    bool armed = exit_key_exists && pthread_setspecific(exit_key, &exit_key) == 0;
    pthread_mutex_unlock(&exit_key_lock);
    return armed;
}

/* A thread that exits after the library is unloaded must not call into it. */
__attribute__((destructor(101))) static void delete_exit_key(void) {
    if (exit_key_exists && os_is_unloading()) pthread_key_delete(exit_key);
}

void os_after_fork(void) {
    pthread_mutex_init(&exit_key_lock, NULL);
    is_forked = true;
}
