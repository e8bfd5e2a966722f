#include "support.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

tn_heap *heap;
_Thread_local tn_thread *self;
tn_type node_type, refs_type, bytes_type;
void *roots[8];

void open_heap(tn_options options, unsigned flags) {
    close_heap();
    const char *stress = getenv("TEST_STRESS");
    if (stress && !(flags & STEADY)) options.stress = (unsigned)strtoul(stress, NULL, 10);
    options.verify = !(flags & UNVERIFIED);
    heap = tn_heap_create(&options);
    assert_non_null(heap);
    self = flags & SCANNED ? tn_attach(heap) : tn_attach_precise(heap);
    node_type = TN_DEFINE(heap, Node, left, right);
    refs_type = tn_define_array(heap, tn_reference_type(heap));
    bytes_type = tn_define_array(heap, TN_DEFINE(heap, char));
    memset(roots, 0, sizeof roots);
    assert_non_null(TN_ADD_ROOT(heap, roots));
}

void close_heap(void) {
    tn_heap_destroy(heap);
    heap = NULL;
    self = NULL;
}

Node *new_node(long value) {
    Node *node = tn_new(self, node_type);
    assert_non_null(node);
    node->value = value;
    return node;
}

void build_list(void **root, long count) {
    for (long i = 0; i < count; i++) {
        Node *node = new_node(i);
        tn_init(&node->left, *root);
        *root = node;
    }
}

void check_list(const Node *list, long count) {
    for (; list && list->value == count - 1; list = list->left) count--;
    assert_null(list);
    assert_int_equal(count, 0);
}

void churn(size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof(Node); i++) new_node(-1);
}

void shake(void) {
    void (*const collections[])(tn_thread *) = {tn_collect_young, tn_collect_young, tn_collect,
                                                tn_compact};
    for (size_t i = 0; i < 4; i++) {
        collections[i](self);
        churn(16 * KIB);
    }
}

tn_stats stats(void) { return tn_heap_stats(heap); }

NOINLINE void scrub_stack(void) {
    char area[32 * KIB];
    explicit_bzero(area, sizeof area);
}

pthread_t start_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, body, argument), 0);
    return thread;
}

void *join_thread(pthread_t thread) {
    void *result = NULL;
    TN_BLOCKING(self, pthread_join(thread, &result));
    return result;
}

size_t resident_bytes(void) {
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    assert_non_null(fgets(line, sizeof line, file));
    assert_int_equal(fclose(file), 0);
    return strtoul(strchr(line, ' '), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

static FILE *captured;
static int real_stderr;

void begin_capture(void) {
    captured = tmpfile();
    real_stderr = dup(STDERR_FILENO);
    dup2(fileno(captured), STDERR_FILENO);
}

const char *end_capture(void) {
    static char text[64 * KIB];
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    rewind(captured);
    text[fread(text, 1, sizeof text - 1, captured)] = '\0';
    assert_int_equal(fclose(captured), 0);
    return text;
}

void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part)) fail_msg("expected \"%s\" in \"%s\"", part, text);
}

void assert_aborts(void (*body)(void), const char *message) {
    close_heap();
    begin_capture();
    pid_t child = fork();
    if (child == 0) {
        body();
        _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    assert_contains(end_capture(), message);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

enum { MOST_TESTS = 100 };
static struct CMUnitTest tests[MOST_TESTS];
static void (*bodies[MOST_TESTS])(void);
static size_t test_count;

static void run_body(void **state) { (*(void (**)(void)) * state)(); }

static int clean_up(void **state) {
    (void)state;
    close_heap();
    return 0;
}

void add_test(const char *name, void (*body)(void)) {
    bodies[test_count] = body;
    tests[test_count] = (struct CMUnitTest){name, run_body, NULL, clean_up, &bodies[test_count]};
    test_count++;
}

/* An argument selects tests by name, with wildcards. */
int main(int argc, char **argv) {
    unsetenv("TENURE_OPTIONS");
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* or a failure on another thread would exit in silence */
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests(argv[0], tests, test_count, NULL, NULL) != 0;
}
