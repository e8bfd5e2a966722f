#include "harness.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

NOINLINE void scrub_stack(void) {
    char area[32 * KIB];
    explicit_bzero(area, sizeof area);
}

pthread_t start_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, body, argument), 0);
    return thread;
}

size_t resident_bytes(void) {
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    assert_non_null(fgets(line, sizeof line, file));
    assert_int_equal(fclose(file), 0);
    return strtoul(strchr(line, ' '), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

#ifdef CAN_SINGLE_STEP
static void (*between_steps)(const char *next);

static void on_trap(int number, siginfo_t *info, void *context) {
    (void)number, (void)info;
    between_steps((const char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP]);
}

static NOINLINE void set_trap_flag(int on) {
    __asm__ volatile(
        "sub $128, %%rsp; pushf; andq $~0x100, (%%rsp); or %0, (%%rsp); popf; add $128, %%rsp"
        :
        : "r"(on ? 0x100L : 0L)
        : "cc", "memory");
}

void single_step(void (*body)(void), void (*between)(const char *next)) {
    between_steps = between;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    scrub_stack();
    set_trap_flag(1);
    body();
    set_trap_flag(0);
}
#endif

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
    end_case();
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

static void run_in_shell(const char *command) {
    assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c) */
}

static void remove_mock_system(void) {
    if (getenv("TENURE_SYSTEM_ROOT")) run_in_shell("rm -r \"$TENURE_SYSTEM_ROOT\"");
    unsetenv("TENURE_SYSTEM_ROOT");
}

void mock_system(const char *command) {
    remove_mock_system();
    if (!command) return;
    char folder[] = "mock_system.XXXXXX", script[1024];
    assert_non_null(mkdtemp(folder));
    setenv("TENURE_SYSTEM_ROOT", folder, 1);
    (void)snprintf(script, sizeof script,
                   "cd %s && put() { mkdir -p \"${1%%/*}\" && printf \"$2\\n\" >\"$1\"; } && %s",
                   folder, command);
    run_in_shell(script);
}

enum { MOST_TESTS = 100 };
static struct CMUnitTest tests[MOST_TESTS];
static void (*bodies[MOST_TESTS])(void);
static size_t test_count;

static void run_body(void **state) { run_case(*(void (**)(void)) * state); }

static int clean_up(void **state) {
    (void)state;
    end_case();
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
    unsetenv("TENURE_SYSTEM_ROOT");
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* or a failure on another thread would exit in silence */
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests(argv[0], tests, test_count, NULL, NULL) != 0;
}
