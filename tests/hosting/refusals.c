#include "refusals.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

/* Shared with the children. */
static struct plan { size_t requests, first_refused, last_refused; } * plan;
static bool is_child;
static size_t mapped;

static bool refuses(void) {
    size_t number = is_child ? __atomic_add_fetch(&plan->requests, 1, __ATOMIC_RELAXED) : 0;
    if (!number || number < plan->first_refused || number > plan->last_refused) return false;
    errno = ENOMEM;
    return true;
}

bool has_refused(void) {
    return __atomic_load_n(&plan->requests, __ATOMIC_RELAXED) >= plan->first_refused;
}

size_t mapped_bytes(void) { return __atomic_load_n(&mapped, __ATOMIC_RELAXED); }

static size_t in_pages(size_t bytes) {
    return (bytes + (size_t)getpagesize() - 1) & -(size_t)getpagesize();
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
void *malloc(size_t bytes) { return refuses() ? NULL : __libc_malloc(bytes); }
void *calloc(size_t count, size_t size) { return refuses() ? NULL : __libc_calloc(count, size); }
void *realloc(void *memory, size_t bytes) {
    return refuses() ? NULL : __libc_realloc(memory, bytes);
}
void *aligned_alloc(size_t alignment, size_t bytes) {
    return refuses() ? NULL : __libc_memalign(alignment, bytes);
}

void *mmap(void *start, size_t bytes, int protection, int flags, int descriptor, off_t offset) {
    if (refuses()) return MAP_FAILED;
    void *made = (void *)syscall(SYS_mmap, start, bytes, protection, flags, descriptor, offset);
    if (made != MAP_FAILED) __atomic_add_fetch(&mapped, in_pages(bytes), __ATOMIC_RELAXED);
    return made;
}

int mprotect(void *start, size_t bytes, int protection) {
    return refuses() ? -1 : (int)syscall(SYS_mprotect, start, bytes, protection);
}

int munmap(void *start, size_t bytes) {
    __atomic_sub_fetch(&mapped, in_pages(bytes), __ATOMIC_RELAXED);
    return (int)syscall(SYS_munmap, start, bytes);
}

static __typeof__(pthread_create) *real_create;

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
                   void *argument) {
    return refuses() ? EAGAIN : real_create(thread, attributes, body, argument);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

__attribute__((constructor)) static void find_real_create(void) {
    *(void **)&real_create = dlsym(RTLD_NEXT, "pthread_create");
}

static void (*chosen_scenario)(void);

static void run_scenario(void) {
    is_child = true;
    chosen_scenario();
}

/* Returns whether it aborted. */
static bool run_once(const char *excuse) {
    int status = -1;
    plan->requests = 0;
    begin_capture();
    waitpid(start_child(run_scenario), &status, 0);
    const char *said = end_capture();
    if (status && !(excuse && strstr(said, excuse) && WTERMSIG(status) == SIGABRT))
        fail_msg("with requests %zu to %zu refused, status %#x: %s", plan->first_refused,
                 plan->last_refused, (unsigned)status, said);
    return status;
}

size_t refuse_each_in_turn(void (*scenario)(void), const char *excuse) {
    size_t aborted = 0;
    chosen_scenario = scenario;
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int for_good = 0; for_good <= 1; for_good++) {
        for (plan->first_refused = 1;; plan->first_refused++) {
            plan->last_refused = for_good ? SIZE_MAX : plan->first_refused;
            aborted += run_once(excuse);
            if (!has_refused()) break;
        }
        assert_true(plan->first_refused > 10);
        printf("%zu requests were refused in turn\n", plan->first_refused - 1);
    }
    return aborted;
}

void run_case(void (*body)(void)) { body(); }
void end_case(void) {}
