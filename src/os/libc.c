/* What glibc and musl do differently: the same functions, once for each. */
#include "os/os.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>

/* The process's first stack ends at the kernel's random bytes. With no limit, the kernel leaves it
 * over an eighth of the addresses. */
static os_stack first_stack(void) {
    uintptr_t high = getauxval(AT_RANDOM) / 16 * 16;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    return (os_stack){(char *)(high - (limit.rlim_cur < high / 8 ? limit.rlim_cur : high / 8)),
                      (char *)high};
}

#ifdef __GLIBC__

#include <execinfo.h>

/* strerror may load a translation, with malloc. */
const char *os_error_text(int error) { return strerrordesc_np(error); }

size_t os_call_stack(void **addresses, size_t most) {
    return (size_t)backtrace(addresses, (int)most);
}

/* dladdr waits for any dlopen, whose constructors may be waiting for the caller. */
os_module os_module_at(const void *address) {
#if __GLIBC_PREREQ(2, 35)
    struct dl_find_object found;
    if (_dl_find_object((void *)(uintptr_t)address, &found)) return (os_module){0};
    const struct link_map *module = found.dlfo_link_map;
#else
    struct link_map *module;
    if (!dladdr1(address, &(Dl_info){0}, (void **)&module, RTLD_DL_LINKMAP)) return (os_module){0};
#endif
    return (os_module){module->l_name, module->l_addr};
}

/* glibc looks the first stack up in /proc, which may not be mounted. */
os_stack os_whole_stack(os_stack reported) {
    if (reported.high) return reported;
    os_stack first = first_stack();
    const char *here = __builtin_frame_address(0);
    return os_thread_id() == os_process_id() && here > first.low && here < first.high ? first
                                                                                      : reported;
}

#else

const char *os_error_text(int error) { return strerror(error); }

/* musl has no unwinder. */
size_t os_call_stack(void **addresses, size_t most) {
    (void)addresses, (void)most;
    return 0;
}

typedef struct module_search {
    uintptr_t address;
    os_module found;
} module_search;

static int match_module(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    module_search *search = argument;
    search->found = (os_module){search->found.path ? module->dlpi_name : "", module->dlpi_addr};
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &module->dlpi_phdr[i];
        if (part->p_type == PT_LOAD &&
            search->address - module->dlpi_addr - part->p_vaddr < part->p_memsz)
            return 1;
    }
    return 0;
}

/* The program comes first. */
os_module os_module_at(const void *address) {
    module_search search = {.address = (uintptr_t)address};
    return dl_iterate_phdr(match_module, &search) ? search.found : (os_module){0};
}

/* Of the first stack, musl reports only the pages that are mapped so far. */
os_stack os_whole_stack(os_stack reported) {
    os_stack first = first_stack();
    bool is_first = first.high > reported.low && first.high < reported.high + os_page_size();
    return is_first && first.low < reported.low ? first : reported;
}

#endif
