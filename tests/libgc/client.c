#include "client.h"

#include <dlfcn.h>
#include <linux/userfaultfd.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *options(void) { return getenv("TEST_OPTIONS"); }

static bool tenure_is_loaded(void) {
    Dl_info found;
    return dladdr(dlsym(RTLD_DEFAULT, "GC_noop1"), &found) &&
           strstr(found.dli_fname, "/tenure/libgc.so");
}

void run_case(void (*body)(void)) {
    assert_int_equal(tenure_is_loaded(), options() != NULL);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* the watchdog is in the parent */
        if (options()) setenv("TENURE_OPTIONS", options(), 1);
        body();
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

void end_case(void) {}

void only_on_tenure(void) {
    if (!options()) _exit(0);
}

void not_under_stress(void) {
    if (options() && strstr(options(), "stress")) _exit(0);
}

void with_defaults(void) {
    not_under_stress();
    unsetenv("TENURE_OPTIONS");
}

bool kernel_reports_writes(void) {
    enum { WP_ASYNC = 1 << 15 };
    int descriptor =
        prctl(PR_GET_SECCOMP) ? -1 : (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    return descriptor >= 0 &&
           syscall(SYS_ioctl, descriptor, UFFDIO_API,
                   &(struct uffdio_api){.api = UFFD_API, .features = WP_ASYNC}) == 0;
}

Node *new_node(long value, Node *next) {
    Node *node = GC_malloc(sizeof *node);
    assert_non_null(node);
    *node = (Node){next, value};
    return node;
}

Node *new_list(long count) {
    Node *list = NULL;
    for (long i = 0; i < count; i++) list = new_node(i, list);
    return list;
}

void check_list(const Node *list, long count) {
    for (; list && list->value == count - 1; list = list->next) count--;
    assert_null(list);
    assert_int_equal(count, 0);
}

void churn(size_t bytes) {
    for (size_t done = 0, size = 16; done < bytes; done += size, size = size % 64 + 16) {
        void *object = GC_malloc(size);
        assert_non_null(object);
        memset(object, 0x55, size);
    }
}

NOINLINE void collect(void) {
    scrub_stack();
    GC_gcollect();
}

static struct {
    void *links[4 * MANY];
    size_t count;
} * watch_list;

void *watched(void *object) {
    if (!watch_list) watch_list = calloc(1, sizeof *watch_list);
    void **link = &watch_list->links[watch_list->count++];
    *link = object;
    assert_int_equal(GC_general_register_disappearing_link(link, GC_base(object)), GC_SUCCESS);
    return object;
}

size_t deaths(void) {
    collect();
    size_t count = 0;
    for (size_t i = 0; i < watch_list->count; i++) count += !watch_list->links[i];
    return count;
}

pthread_t start_client_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    assert_int_equal(GC_pthread_create(&thread, NULL, body, argument), 0);
    return thread;
}

void join(pthread_t thread) { assert_int_equal(GC_pthread_join(thread, NULL), 0); }
