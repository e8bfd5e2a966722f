#include "os/checkers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

size_t os_page_size(void) { return (size_t)getpagesize(); }

static char *align_up(char *address, size_t alignment) {
    return address + (-(uintptr_t)address & (alignment - 1));
}

void *os_reserve(size_t bytes, size_t alignment) {
    size_t slack = alignment > os_page_size() ? alignment : 0;
    char *mapped = mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) return NULL;

    char *start = align_up(mapped, alignment);
    if (slack) {
        size_t before = (size_t)(start - mapped);
        if (before) munmap(mapped, before);
        munmap(align_up(start + bytes, os_page_size()), slack - before);
    }
    os_use_huge_pages(start, bytes, false);
    checker_note_mapping(start, bytes, true);
    return start;
}

void os_release(void *start, size_t bytes) {
    if (!start) return;
    checker_note_mapping(start, bytes, false);
    munmap(start, bytes);
}

static void zero_by_hand(char *start, const char *end) {
    checker_permit(start, (size_t)(end - start));
    memset(start, 0, (size_t)(end - start));
}

void os_discard(void *start, size_t bytes) {
    char *begin = start, *end = begin + bytes;
    char *first_page = align_up(begin, os_page_size());
    char *last_page = end - ((uintptr_t)end & (os_page_size() - 1));
    /* madvise fails on locked memory, which must come back zeroed all the same. */
    if (first_page >= last_page ||
        madvise(first_page, (size_t)(last_page - first_page), MADV_DONTNEED) != 0) {
        zero_by_hand(begin, end);
        return;
    }
    zero_by_hand(begin, first_page);
    zero_by_hand(last_page, end);
}

void os_populate(char *start, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += OS_PAGE) {
        __atomic_fetch_or(start + offset, 0, __ATOMIC_RELAXED);
    }
}

/* From Linux 5.14, which not every libc names. */
enum { POPULATE_WRITE = 23 };

void os_fault_in(void *start, size_t bytes) { madvise(start, bytes, POPULATE_WRITE); }

void os_use_huge_pages(void *start, size_t bytes, bool wanted) {
    madvise(start, bytes, wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

bool os_make_executable(void *start, size_t bytes) {
    return mprotect(start, bytes, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
}

/* Valgrind has addresses for little more than this, and searches the tables for leaks. */
size_t os_physical_memory(void) {
    size_t bytes = (size_t)sysconf(_SC_PHYS_PAGES) * os_page_size(), most = (size_t)4 << 30;
    return bytes > most && checker_is_valgrind() ? most : bytes;
}

static size_t limit_on(unsigned char resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < SIZE_MAX ? limit.rlim_cur
                                                                         : SIZE_MAX;
}

/* Addresses that are reserved for writing count as data too. */
size_t os_address_space_limit(void) {
    size_t addresses = limit_on(RLIMIT_AS), data = limit_on(RLIMIT_DATA);
    return data < addresses ? data : addresses;
}

/* `column` is the one of statm that counts the pages which the limit applies to. */
static size_t left_under(unsigned char resource, int column) {
    size_t limit = limit_on(resource), taken = 0;
    if (limit == SIZE_MAX) return limit;
    char text[160], *rest = os_read_system_file("/proc/self", "statm", text, sizeof text);
    for (int i = 0; i <= column; i++) taken = strtoul(rest, &rest, 10) * os_page_size();
    return taken < limit ? limit - taken : 0;
}

size_t os_address_space_left(void) {
    size_t addresses = left_under(RLIMIT_AS, 0), data = left_under(RLIMIT_DATA, 5);
    return data < addresses ? data : addresses;
}
