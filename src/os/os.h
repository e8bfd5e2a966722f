/* Everything that the collector asks of the operating system. */
#ifndef TENURE_OS_H
#define TENURE_OS_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks a function that the library's files share. The library is built as one translation unit,
 * where these are static; the tests build it file by file, and call them. */
#ifndef INTERNAL
#define INTERNAL extern
#endif

/* Thread-local data that a signal handler may use. glibc's other models call malloc at a thread's
 * first use. musl's do not, and it cannot dlopen a library that has this one. */
#ifdef __GLIBC__
#define OS_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define OS_THREAD_LOCAL _Thread_local
#endif

/* For code that reads whole stacks, red zones and other threads' frames included. */
#define UNSANITIZED __attribute__((no_sanitize("address", "thread")))

typedef void (*range_taker)(void *context, const void *start, const void *end);

/* ---- Memory ---- */

/* The smallest page of any system, and this system's own. */
enum { OS_PAGE = 4096, OS_HUGE_PAGE = 2 << 20 };
INTERNAL size_t os_page_size(void);

/* Zeroed address space, which costs memory only where it is written. NULL on failure. */
INTERNAL void *os_reserve(size_t bytes, size_t alignment);
INTERNAL void os_release(void *start, size_t bytes);

/* The same for one so large that the system must not take it all for memory, as a core dump,
 * mlockall and strict overcommit would. It is opened for writing in ranges, as those grow. */
INTERNAL void *os_reserve_closed(size_t bytes, size_t alignment, bool readable);
INTERNAL void os_release_closed(void *start, size_t bytes);

typedef struct os_range {
    char *start;
    size_t most, open;
    bool executable;
    bool has_addresses; /* of malloc memory, so leak checkers must search it */
} os_range;

/* Opens at least this much of it, or all. Returns false if the system refuses. */
INTERNAL bool os_range_open(os_range *range, size_t bytes);

/* Before its reservation is released. */
INTERNAL void os_range_forget(os_range *range);

/* Zeroes a reserved range, and gives its whole pages back to the system. */
INTERNAL void os_discard(void *start, size_t bytes);

/* Commits a range that nothing else is using, by writing to each page. */
INTERNAL void os_populate(char *start, size_t bytes);

/* Commits a range that others may be using. */
INTERNAL void os_fault_in(void *start, size_t bytes);

INTERNAL void os_use_huge_pages(void *start, size_t bytes, bool wanted);
INTERNAL size_t os_physical_memory(void);

/* What `ulimit -v` and `-d` allow the whole process, or SIZE_MAX. */
INTERNAL size_t os_address_space_limit(void);

/* How much of that is not yet taken. */
INTERNAL size_t os_address_space_left(void);

/* ---- Threads ---- */

/* How much of a frame may lie above __builtin_dwarf_cfa. On AArch64, clang gives the address of the
 * frame record, and above that are ten saved registers, with room for a local among them. */
#ifdef __aarch64__
enum { OS_REST_OF_FRAME = 96 };
#else
enum { OS_REST_OF_FRAME = 0 };
#endif

typedef struct os_stack {
    char *low, *high;
} os_stack;

INTERNAL bool os_current_stack(os_stack *stack);

/* The caller's stack with the room that it may grow into, from what libc reports, if anything. */
INTERNAL os_stack os_whole_stack(os_stack reported);

/* Tells the calling thread from every other that is alive. It is read afresh each time, since a
 * fiber may have changed threads. */
static inline void *os_thread_mark(void) {
    void *mark;
#if defined(__x86_64__)
    __asm__ volatile("mov %%fs:0, %0" : "=r"(mark));
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, tpidr_el0" : "=r"(mark));
#else
    mark = (void *)pthread_self();
#endif
    return mark;
}

typedef struct os_name {
    char letters[16];
} os_name;

INTERNAL os_name os_thread_name(void);

/* The CPUs that this process may use. */
INTERNAL unsigned os_cpu_count(void);

/* Starts a thread that takes none of the program's signals. */
INTERNAL bool os_start_thread(pthread_t *thread, const char *name, void *(*body)(void *),
                              void *argument);

/* For waits that a fork may be holding up. Every so often they call the function that was last set,
 * if any: the second does that once, and is for a caller that waits for no longer than OS_PATIENCE.
 */
#define OS_PATIENCE UINT64_C(20000000)
INTERNAL void os_lock(pthread_mutex_t *lock);
INTERNAL void os_call_for_rescue(void);
INTERNAL void os_set_rescue(void (*rescue)(void));

/* No cancellation point. */
INTERNAL void os_join_thread(pthread_t thread);

/* The CPU that the caller is on; and a way to keep a thread on the process's other CPUs, if it has
 * any. */
INTERNAL int os_current_cpu(void);
INTERNAL void os_keep_off_cpu(pthread_t thread, int cpu);

/* Called on each turn of a loop that waits for another thread. It spins at first, and then lets
 * other threads run. `*turns` starts at zero. */
INTERNAL void os_back_off(unsigned *turns);

/* Sleeps while `*word` is `seen`, for at most `nanoseconds` unless that is zero. It may return
 * early, and leaves errno alone. */
INTERNAL void os_wait(uint32_t *word, uint32_t seen, uint64_t nanoseconds);
INTERNAL void os_wake(uint32_t *word);
INTERNAL void os_wake_some(uint32_t *word, unsigned most);

/* Bracket code with cancellation points, such as the use of a file, where a thread that was
 * cancelled would leave locks held, or the world stopped. */
static inline int cancellation_defer(void) {
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    return before;
}

static inline void cancellation_restore(int before) { pthread_setcancelstate(before, NULL); }

/* In the child of a fork, where a lock may have been held by a thread that is gone. */
INTERNAL void os_after_fork(void);

/* Has `hook` called when this thread exits, after most other destructors of thread-local data.
 * Every caller passes the same function. */
INTERNAL bool os_at_thread_exit(void (*hook)(void *));

/* ---- Signals ---- */

INTERNAL int os_thread_id(void);

/* The number of a signal that may be used to interrupt threads, from its name without "SIG"; or
 * zero. NULL gives the default. */
INTERNAL int os_signal_named(const char *name);
INTERNAL bool os_signal_is_usable(int number);

/* A system call that a thread is asleep in. */
typedef struct os_call {
    uintptr_t number, arguments[6], stack_pointer, next_instruction;
} os_call;

/* Whether it is known to be in one that can go on after this signal, which it does not block. If
 * so, sets `*call`. */
INTERNAL bool os_sleeps_lightly(int thread_id, int signal_number, os_stack stack, os_call *call);

/* Whether it is known to be running, or waiting only for a CPU or the kernel. */
INTERNAL bool os_thread_is_working(int thread_id);

/* In a signal handler: if that call is what it has interrupted, has it made again on return. */
INTERNAL void os_resume_call(void *context, int signal_number, const os_call *call);

/* Has `action` run on a thread of this process, in a signal handler, with the thread's registers on
 * its stack. Every caller passes the same function. The handler is installed at the first use, and
 * again if the program has replaced it; it passes every signal that is not ours to the program's.
 */
INTERNAL void os_interrupt(int thread_id, int number, void (*action)(void *context));

enum { OS_SIGPWR = SIGPWR, OS_SIGXCPU = SIGXCPU };
typedef sigset_t os_signal_mask;

/* Bracket code during which no handler may run, but for a fault's. */
INTERNAL void os_block_signals(os_signal_mask *saved);
INTERNAL void os_restore_signals(const os_signal_mask *saved);

/* pthread_sigmask, except that it never blocks `spared`. */
INTERNAL int os_mask_signals_but(int spared, int how, const sigset_t *set, sigset_t *before);

/* Installs a handler that only counts. There is one count for all such signals. */
INTERNAL void os_count_signal(int number);
INTERNAL uint32_t os_signals_counted(void);

/* Lets the calling thread take this signal. */
INTERNAL void os_accept_signal(int number);

/* ---- Events: descriptors that are readable while they are set. These leave errno alone. ---- */

/* Negative on failure. */
INTERNAL int os_event_open(void);
INTERNAL void os_event_set(int descriptor);
INTERNAL void os_event_reset(int descriptor);
INTERNAL void os_event_close(int descriptor);

/* Puts a new event in the place of one that another process shares. */
INTERNAL void os_event_renew(int descriptor, bool set);

/* ---- Files. These leave errno alone, and an `int` result is an error's number or zero. ---- */

typedef struct os_file {
    int descriptor;
    uint64_t device, inode;
} os_file;

/* The first does not replace a file that another heap has open. */
typedef enum { OS_REPLACING, OS_NEW, OS_NEW_AND_PRIVATE } os_creation;

INTERNAL int os_file_create(os_file *file, const char *path, os_creation how);

/* A negative offset is the end. */
INTERNAL int os_file_write(const os_file *file, const char *bytes, size_t count, int64_t offset);
INTERNAL void os_file_close(const os_file *file, const char *path_to_remove);
INTERNAL bool os_error_is_name_taken(int error);
INTERNAL const char *os_error_text(int error);
INTERNAL bool os_current_folder(char *path, size_t size);

/* ---- The C stack ---- */

/* Finds none where libc has no unwinder. */
INTERNAL size_t os_call_stack(void **addresses, size_t most);

typedef struct os_module {
    const char *path; /* empty for the program; NULL if there is no such module */
    uintptr_t base;
} os_module;

INTERNAL os_module os_module_at(const void *address);

/* The module that was last looked in. It starts as all zeros. */
typedef struct os_symbols {
    const char *path, *file;
    size_t size;
} os_symbols;

/* Returns whether the function is part of this library, and that is a shared one. */
INTERNAL bool os_name_function(os_symbols *from, const void *return_address, char *name,
                               size_t size);
INTERNAL void os_name_variable(os_symbols *from, const void *address, char *name, size_t size);
INTERNAL void os_symbols_close(os_symbols *from);

/* ---- The process ---- */

INTERNAL int os_process_id(void);
INTERNAL const char *os_program_name(void);
INTERNAL bool os_is_debugged(void);

/* Calls `take` on each range of writable static data in the program and the libraries that it has
 * loaded, which with `keep` then stay loaded. Returns false if `take` does. */
INTERNAL bool os_for_each_static_range(bool keep,
                                       bool (*take)(void *context, const char *module, char *start,
                                                    size_t bytes),
                                       void *context);

/* Reads a file of /proc or /sys. Returns `text`, which is empty if the file cannot be read. */
INTERNAL char *os_read_system_file(const char *folder, const char *name, char *text, size_t size);

/* What its control groups allow it, or SIZE_MAX. A quota of CPU time is rounded up. */
INTERNAL size_t os_container_memory(void);
INTERNAL size_t os_container_cpus(void);

INTERNAL uint64_t os_nanoseconds(void);

/* What all of the process's threads have used. */
INTERNAL uint64_t os_cpu_nanoseconds(void);

/* NULL if the variable is unset, or the program runs with raised privileges. */
INTERNAL const char *os_environment(const char *name);

/* Writes without stdio, so it is safe in a pause. */
enum { OS_STANDARD_ERROR = 2 };
INTERNAL void os_write(int descriptor, const char *text, size_t length);

/* Opens a file for appending. Negative on failure. */
INTERNAL int os_open_log(const char *path);

/* Has `hook` called at exit, or else as the last thing before the library is unloaded. If this is
 * called before main, from another library's constructor, an exit is taken for unloading. Every
 * caller passes the same function, under one lock. Returns false if there is no memory. */
INTERNAL bool os_at_end(void (*hook)(bool unloading));

/* For destructors of priority 101. At exit, other threads may still be using the library. */
INTERNAL bool os_is_unloading(void);

INTERNAL void *os_load_library(const char *path, int mode);

#endif
