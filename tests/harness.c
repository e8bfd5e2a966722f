#include "harness.h"

#include <fnmatch.h>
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

bool is_emulated(void) { return getenv("TEST_EMULATED"); }

static unsigned seconds_for_a_test(void) {
    const char *given = getenv("TEST_SECONDS"), *preloaded = getenv("LD_PRELOAD");
    if (given) return (unsigned)strtoul(given, NULL, 10);
    bool under_valgrind = preloaded && strstr(preloaded, "vgpreload");
    return 120 * (under_valgrind ? 20 : SANITIZED || is_emulated() ? 4 : 1);
}

static char last_words[256];

static void report_hang(int number) {
    (void)number;
    if (write(STDERR_FILENO, last_words, strlen(last_words)) < 0) _exit(1);
    abort();
}

/* It has no thread, since tests count those. A process that hangs with every signal blocked is
 * killed a little later, and then cmocka's last line has the name. */
timer_t start_watchdog(const char *name) {
    unsigned seconds = seconds_for_a_test();
    (void)snprintf(last_words, sizeof last_words, "%s has hung: it ran for %u s\n", name, seconds);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = report_hang}, NULL);
    alarm(seconds);
    timer_t killer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    assert_int_equal(timer_create(CLOCK_MONOTONIC, &event, &killer), 0);
    timer_settime(killer, 0, &(struct itimerspec){.it_value.tv_sec = seconds ? seconds + 2 : 0},
                  NULL);
    return killer;
}

typedef struct test {
    const char *file, *name;
    void (*body)(void);
    timer_t watchdog;
} test;

enum { MOST_TESTS = 1000 };
static test tests[MOST_TESTS];
static size_t test_count;

void add_test(const char *file, const char *name, void (*body)(void)) {
    assert_in_range(test_count, 0, MOST_TESTS - 1);
    const char *slash = strrchr(file, '/');
    tests[test_count++] = (test){.file = slash ? slash + 1 : file, .name = name, .body = body};
}

static void run_body(void **state) {
    test *running = *state;
    running->watchdog = start_watchdog(running->name);
    run_case(running->body);
}

static int clean_up(void **state) {
    end_case();
    alarm(0);
    return timer_delete(((test *)*state)->watchdog);
}

static bool is_selected(const test *each, char **patterns) {
    bool selected = !*patterns || **patterns == '-';
    for (; *patterns; patterns++) {
        const char *pattern = *patterns + (**patterns == '-');
        if (!fnmatch(pattern, each->name, 0) || !fnmatch(pattern, each->file, 0))
            selected = **patterns != '-';
    }
    return selected;
}

void prepare_environment(void) {
    unsetenv("TENURE_OPTIONS");
    unsetenv("TENURE_SYSTEM_ROOT");
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* or a failure on another thread would exit in silence */
}

/* Each argument selects tests by their name or their file's, with wildcards; or after a `-`, leaves
 * them out. A program that is no suite has its own. */
__attribute__((weak)) int main(int argc, char **argv) {
    (void)argc;
    prepare_environment();
    static struct CMUnitTest selected[MOST_TESTS];
    size_t count = 0;
    for (test *each = tests; each < tests + test_count; each++) {
        if (is_selected(each, argv + 1))
            selected[count++] = (struct CMUnitTest){each->name, run_body, NULL, clean_up, each};
    }
    if (!count) (void)fprintf(stderr, "%s has no such test\n", argv[0]);
    return !count || _cmocka_run_group_tests(argv[0], selected, count, NULL, NULL) != 0;
}
