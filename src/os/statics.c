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

/* One module at a time, since dlopen may not be called from inside the iteration. */
bool os_for_each_static_range(bool (*take)(void *context, char *start, size_t bytes),
                              void *context) {
    nth_module search = {0};
    for (size_t number = 0; search.left = number, dl_iterate_phdr(find_nth_module, &search);
         number++) {
        const struct dl_phdr_info *module = &search.found;
        if (*module->dlpi_name &&
            !dlopen(module->dlpi_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
            continue;
        for (const ElfW(Phdr) *part = module->dlpi_phdr;
             part < module->dlpi_phdr + module->dlpi_phnum; part++) {
            if (part->p_type == PT_LOAD && (part->p_flags & PF_W) &&
                !take(context, (char *)(module->dlpi_addr + part->p_vaddr), part->p_memsz))
                return false;
        }
    }
    return true;
}
