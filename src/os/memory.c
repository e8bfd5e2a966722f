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

static char *map_aligned(size_t bytes, size_t alignment, int protection) {
    size_t slack = alignment > os_page_size() ? alignment : 0;
    char *mapped =
        mmap(NULL, bytes + slack, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) return NULL;

    char *start = align_up(mapped, alignment);
    if (slack) {
        size_t before = (size_t)(start - mapped);
        if (before) munmap(mapped, before);
        munmap(align_up(start + bytes, os_page_size()), slack - before);
    }
    os_use_huge_pages(start, bytes, false);
    return start;
}

/* Records are mapped whole and are smaller than this. Larger tables have no address of malloc's. */
static void set_searched_if_small(void *start, size_t bytes, bool searched) {
    if (bytes < (size_t)6 << 20) checker_set_searched(start, bytes, searched);
}

void *os_reserve(size_t bytes, size_t alignment) {
    char *start = map_aligned(bytes, alignment, PROT_READ | PROT_WRITE);
    if (start) set_searched_if_small(start, bytes, true);
    return start;
}

void os_release(void *start, size_t bytes) {
    if (!start) return;
    set_searched_if_small(start, bytes, false);
    munmap(start, bytes);
}

/* Under mlockall, a new mapping that can be read is filled at once. */
void *os_reserve_closed(size_t bytes, size_t alignment, bool readable) {
    char *start = map_aligned(bytes, alignment, PROT_NONE);
    if (!start) return NULL;
    madvise(start, bytes, MADV_DONTDUMP);
    if (!readable || mprotect(start, bytes, PROT_READ) == 0) return start;
    munmap(start, bytes);
    return NULL;
}

void os_release_closed(void *start, size_t bytes) {
    if (start) munmap(start, bytes);
}

static size_t limit_on(unsigned char resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < SIZE_MAX ? limit.rlim_cur
                                                                         : SIZE_MAX;
}

/* It grows by half, to a huge page's end. Under `ulimit -d` it takes its whole share at once,
 * before the program can. */
bool os_range_open(os_range *range, size_t bytes) {
    if (bytes <= range->open || range->open == range->most) return true;
    bytes = (size_t)(align_up(range->start + bytes + bytes / 2, OS_HUGE_PAGE) - range->start);
    if (bytes > range->most || limit_on(RLIMIT_DATA) != SIZE_MAX) bytes = range->most;
    char *from = range->start + range->open;
    from -= (uintptr_t)from % os_page_size();
    size_t added = (size_t)(range->start + bytes - from);
    if (mprotect(from, added, PROT_READ | PROT_WRITE | (range->executable ? PROT_EXEC : 0)) != 0)
        return false;
    madvise(from, added, MADV_DODUMP);
    if (range->has_addresses) {
        checker_set_searched(range->start, bytes, true);
        checker_set_searched(range->start, range->open, false);
    }
    range->open = bytes;
    return true;
}

void os_range_forget(os_range *range) {
    if (range->has_addresses) checker_set_searched(range->start, range->open, false);
    checker_forget(range->start, range->open);
    range->open = 0;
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

/* Valgrind has few addresses to give. */
size_t os_physical_memory(void) {
    size_t bytes = (size_t)sysconf(_SC_PHYS_PAGES) * os_page_size(), most = (size_t)4 << 30;
    return bytes > most && checker_is_valgrind() ? most : bytes;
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
