/* A host that knows nothing of the library, and loads and unloads plugins that use it. */
#include "harness.h"
#include "process.h"

#include <dlfcn.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

void run_case(void (*body)(void)) { body(); }
void end_case(void) {}

typedef struct guest {
    const char *path;
    void *library;
    void (*begin)(bool), (*spin)(const bool *, bool *), (*allocate)(void), (*end)(void);
    long (*collect)(void);
    bool spinning, released;
    sem_t left, may_exit;
    pthread_t thread;
} guest;

static void *spin_and_linger(void *argument) {
    guest *plugin = argument;
    plugin->spin(&plugin->released, &plugin->spinning);
    sem_post(&plugin->left);
    while (sem_wait(&plugin->may_exit)) continue;
    return NULL;
}

/* A thread of the host's uses it too, and outlives it. */
static void load_and_use(guest *plugin, const char *path, bool ends_itself) {
    *plugin = (guest){.path = path, .library = dlopen(path, RTLD_NOW)};
    if (!plugin->library) fail_msg("%s", dlerror());
    *(void **)&plugin->begin = dlsym(plugin->library, "guest_begin");
    *(void **)&plugin->spin = dlsym(plugin->library, "guest_spin");
    *(void **)&plugin->allocate = dlsym(plugin->library, "guest_allocate");
    *(void **)&plugin->collect = dlsym(plugin->library, "guest_collect");
    *(void **)&plugin->end = dlsym(plugin->library, "guest_end");
    sem_init(&plugin->left, 0, 0);
    sem_init(&plugin->may_exit, 0, 0);

    plugin->begin(ends_itself);
    plugin->thread = start_thread(spin_and_linger, plugin);
    while (!__atomic_load_n(&plugin->spinning, __ATOMIC_ACQUIRE)) usleep(100);
    assert_true(plugin->collect() > 0);
    __atomic_store_n(&plugin->released, true, __ATOMIC_RELEASE);
    while (sem_wait(&plugin->left)) continue;
}

static volatile sig_atomic_t signals;

static void count_signal(int number) {
    (void)number;
    signals++;
}

static void expect_own_handler(void) {
    signals = 0;
    assert_int_equal(raise(SIGURG), 0);
    assert_int_equal(signals, 1);
}

static void do_nothing(void) {}

/* No signal, fork or exit of a thread may call into it afterwards. */
static void unload(guest *plugin) {
    assert_int_equal(dlclose(plugin->library), 0);
    assert_null(dlopen(plugin->path, RTLD_NOW | RTLD_NOLOAD));
    assert_null(dlopen("libtenure.so.0", RTLD_NOW | RTLD_NOLOAD));
    expect_own_handler();
    await_child(start_child(do_nothing));
    sem_post(&plugin->may_exit);
    pthread_join(plugin->thread, NULL);
}

static void set_own_handler(void) {
    sigaction(SIGURG, &(struct sigaction){.sa_handler = count_signal}, NULL);
}

/* A thread is still listed for a moment after it has been joined. */
static void await_being_alone(void) {
    while (count_in_folder("/proc/self/task") > 1) usleep(1000);
}

TEST(it_leaves_nothing_behind_however_often_it_is_loaded) {
    set_own_handler();
    size_t mappings = 0, descriptors = count_in_folder("/proc/self/fd"), resident = 0;
    for (int i = 0; i < 100; i++) {
        guest plugin;
        load_and_use(&plugin, i % 4 < 2 ? "./libguest_shared.so" : "./libguest_first.so", i % 2);
        if (i % 2 == 0) plugin.end();
        unload(&plugin);
        if (i == 20) mappings = count_lines("/proc/self/maps"), resident = resident_bytes();
    }
    await_being_alone();
    assert_in_range(count_lines("/proc/self/maps"), 0, mappings + 8);
    assert_in_range(resident_bytes(), 0, resident + MIB);
    assert_int_equal(count_in_folder("/proc/self/fd"), descriptors);
}

TEST(the_threads_of_a_heap_that_was_never_destroyed_are_stopped) {
    set_own_handler();
    guest plugin;
    load_and_use(&plugin, "./libguest_shared.so", false);
    unload(&plugin);
    await_being_alone();
}

TEST(two_copies_share_the_signal_with_each_other_and_the_host) {
    set_own_handler();
    guest first, second;
    load_and_use(&first, "./libguest_first.so", true);
    load_and_use(&second, "./libguest_second.so", true);
    expect_own_handler();
    unload(&second);
    unload(&first);
}

static void run_a_program_with_it_preloaded(void) {
    execle("/bin/true", "true", NULL,
           (const char *[]){"LD_PRELOAD=./libguest_shared.so", "GUEST_BEGINS_ITSELF=1", NULL});
    abort();
}

TEST(a_program_exits_in_silence_though_a_heap_from_before_main_has_a_finalizer_that_is_stuck) {
    begin_capture();
    await_child(start_child(run_a_program_with_it_preloaded));
    assert_string_equal(end_capture(), "");
}

/* ---- A host whose fork handlers were there first ---- */

static pthread_mutex_t host_lock = PTHREAD_MUTEX_INITIALIZER;
static guest forked;
static bool child_calls_early;

static void lock_host(void) { pthread_mutex_lock(&host_lock); }
static void unlock_host(void) { pthread_mutex_unlock(&host_lock); }

static void unlock_in_child(void) {
    unlock_host();
    if (child_calls_early) forked.allocate();
}

static void *allocate_under_the_lock(void *unused) {
    for (; !__atomic_load_n(&forked.released, __ATOMIC_ACQUIRE); usleep(100)) {
        lock_host();
        for (int i = 0; i < 10; i++) forked.allocate();
        unlock_host();
    }
    return unused;
}

static void use_forked(void) {
    forked.allocate();
    forked.collect();
}

TEST(a_fork_that_waits_for_a_thread_which_it_is_holding_goes_through) {
    pthread_atfork(lock_host, unlock_host, unlock_in_child);
    set_own_handler();
    load_and_use(&forked, "./libguest_shared.so", true);
    forked.released = false;
    pthread_t thread = start_thread(allocate_under_the_lock, NULL);
    for (int i = 0; i < 10; i++, usleep(1000)) await_child(start_child(use_forked));
    __atomic_store_n(&forked.released, true, __ATOMIC_RELEASE);
    pthread_join(thread, NULL);

    child_calls_early = true;
    await_child(start_child(use_forked));
    child_calls_early = false;
    unload(&forked);
}
