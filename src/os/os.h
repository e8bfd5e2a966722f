/* Everything that the collector asks of the operating system. */
#ifndef TENURE_OS_H
#define TENURE_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks a function that the library's files share. The library is built as one translation unit,
 * where these are static; the tests build it file by file, and call them. */
#ifndef INTERNAL
#define INTERNAL extern
#endif

/* ---- Memory ---- */

/* The unit in which memory is accounted for. The system's own pages may be larger. */
enum { OS_PAGE = 4096, OS_HUGE_PAGE = 2 << 20 };

/* Zeroed address space, which costs memory only where it is written. NULL on failure. */
INTERNAL void *os_reserve(size_t bytes, size_t alignment);
INTERNAL void os_release(void *start, size_t bytes);

/* Zeroes a reserved range, and gives its whole pages back to the system. */
INTERNAL void os_discard(void *start, size_t bytes);

INTERNAL void os_use_huge_pages(void *start, size_t bytes, bool wanted);
INTERNAL size_t os_physical_memory(void);

/* What `ulimit -v` allows the whole process, or SIZE_MAX. */
INTERNAL size_t os_address_space_limit(void);

/* ---- Threads ---- */

typedef struct os_stack {
    char *low, *high;
} os_stack;

INTERNAL bool os_current_stack(os_stack *stack);

/* Sleeps while `*word` is `seen`. It may return early, and leaves errno alone. */
INTERNAL void os_wait(uint32_t *word, uint32_t seen);
INTERNAL void os_wake(uint32_t *word);

/* Has `hook` called when this thread exits. Every caller passes the same function. */
INTERNAL bool os_at_thread_exit(void (*hook)(void *));

/* ---- The process ---- */

INTERNAL uint64_t os_nanoseconds(void);

/* NULL if the variable is unset, or the program runs with raised privileges. */
INTERNAL const char *os_environment(const char *name);

/* Writes to standard error without stdio, so it is safe in a pause. */
INTERNAL void os_write_error(const char *text, size_t length);

#endif
