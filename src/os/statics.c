/* The program's static data, as the dynamic linker knows it. */
#include "os/os.h"

#include <dlfcn.h>
#include <link.h>

typedef struct nth_module {
    size_t left;
    struct dl_phdr_info found;
} nth_module;

static int find_nth_module(struct dl_phdr_info *module, size_t size, void *search) {
    (void)size;
    nth_module *wanted = search;
    wanted->found = *module;
    return wanted->left-- == 0;
}

typedef struct static_search {
    bool (*take)(void *context, const char *module, char *start, size_t bytes);
    void *context;
} static_search;

/* The part that is read-only after relocation holds nothing that the program stored. */
static int take_ranges(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    const static_search *search = argument;
    const ElfW(Phdr) *parts = module->dlpi_phdr, *end = parts + module->dlpi_phnum, *fixed = parts;
    while (fixed < end && fixed->p_type != PT_GNU_RELRO) fixed++;
    for (const ElfW(Phdr) *part = parts; part < end; part++) {
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_W)) continue;
        size_t skipped = fixed < end && fixed->p_vaddr == part->p_vaddr ? fixed->p_memsz : 0;
        if (skipped < part->p_memsz &&
            !search->take(search->context, module->dlpi_name,
                          (char *)(module->dlpi_addr + part->p_vaddr + skipped),
                          part->p_memsz - skipped))
            return 1;
    }
    return 0;
}

/* Libraries are kept one at a time, since dlopen may not be called from inside the iteration. The
 * first module is the program. */
bool os_for_each_static_range(bool keep,
                              bool (*take)(void *context, const char *module, char *start,
                                           size_t bytes),
                              void *context) {
    static_search search = {take, context};
    if (!keep) return !dl_iterate_phdr(take_ranges, &search);
    nth_module nth = {0};
    for (size_t number = 0; nth.left = number, dl_iterate_phdr(find_nth_module, &nth); number++) {
        const char *name = nth.found.dlpi_name;
        if (number && !dlopen(name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)) continue;
        if (take_ranges(&nth.found, sizeof nth.found, &search)) return false;
    }
    return true;
}
