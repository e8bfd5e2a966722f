/* The names of functions and variables. The dynamic linker knows only exported ones, so
 * they are read from each module's file. */
#include "os/os.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const void *part_of_file(const os_symbols *from, size_t offset, size_t bytes) {
    return offset <= from->size && bytes <= from->size - offset ? from->file + offset : NULL;
}

void os_symbols_close(os_symbols *from) {
    if (from->file) munmap((void *)(uintptr_t)from->file, from->size);
    *from = (os_symbols){0};
}

static void open_module(os_symbols *from, const char *path) {
    os_symbols_close(from);
    from->path = path;
    int descriptor = open(*path ? path : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return;
    struct stat status;
    void *mapped = fstat(descriptor, &status)
                       ? MAP_FAILED
                       : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (mapped != MAP_FAILED) *from = (os_symbols){path, mapped, (size_t)status.st_size};
}

static const char *name_in_table(const os_symbols *from, const ElfW(Shdr) * table,
                                 const ElfW(Shdr) * strings, uintptr_t offset) {
    const ElfW(Sym) *symbols = part_of_file(from, table->sh_offset, table->sh_size);
    const char *names = part_of_file(from, strings->sh_offset, strings->sh_size);
    for (size_t i = 0; symbols && names && i < table->sh_size / sizeof *symbols; i++) {
        size_t name = symbols[i].st_name;
        if (offset - symbols[i].st_value < symbols[i].st_size &&
            ELF64_ST_TYPE(symbols[i].st_info) <= STT_FUNC && name < strings->sh_size &&
            memchr(names + name, '\0', strings->sh_size - name))
            return names + name;
    }
    return NULL;
}

static const char *name_in_file(const os_symbols *from, unsigned table, uintptr_t offset) {
    const ElfW(Ehdr) *header = part_of_file(from, 0, sizeof *header);
    const ElfW(Shdr) *sections =
        header ? part_of_file(from, header->e_shoff, header->e_shnum * sizeof *sections) : NULL;
    for (size_t i = 0; sections && i < header->e_shnum; i++) {
        if (sections[i].sh_type == table && sections[i].sh_link < header->e_shnum)
            return name_in_table(from, &sections[i], &sections[sections[i].sh_link], offset);
    }
    return NULL;
}

/* Returns the path of its module, or NULL. */
static const char *name_address(os_symbols *from, const void *address, char *name, size_t size) {
    os_module module = os_module_at(address);
    if (!module.path) {
        (void)snprintf(name, size, "%p", address);
        return NULL;
    }
    if (from->path != module.path) open_module(from, module.path);
    uintptr_t offset = (uintptr_t)address - module.base;
    const char *known = name_in_file(from, SHT_DYNSYM, offset);
    if (!known) known = name_in_file(from, SHT_SYMTAB, offset);
    if (known) {
        (void)snprintf(name, size, "%.*s", (int)strcspn(known, "."),
                       known); /* without gcc's .part.0 and the like */
    } else {
        const char *slash = strrchr(module.path, '/'), *file = slash ? slash + 1 : module.path;
        (void)snprintf(name, size, "%s+%#zx", *file ? file : os_program_name(), (size_t)offset);
    }
    return module.path;
}

/* A copy that a plugin has vendored shares its module with the program's own functions. */
bool os_name_function(os_symbols *from, const void *return_address, char *name, size_t size) {
    static const char in_this_module;
    const char *path = name_address(from, (const char *)return_address - 1, name, size);
    return path && path == os_module_at(&in_this_module).path &&
           (strstr(path, "/libtenure.so") || strstr(path, "/libgc.so"));
}

void os_name_variable(os_symbols *from, const void *address, char *name, size_t size) {
    name_address(from, address, name, size);
}
