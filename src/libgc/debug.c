/* Debugging allocation, and leak finding. A debugging object has a header that says where it was
 * made, and guards on both sides of the client's bytes, which each collection and GC_debug_free
 * check. */
#include "libgc/layer.h"

typedef struct debug_header {
    const char *file;
    intptr_t line;
    size_t size;
    uintptr_t guard;
} debug_header;

_Static_assert(sizeof(debug_header) == DEBUG_HEADER, "clients are told the size");

/* From the end of the client's bytes to the cell's last word, which is a guard too. */
enum { FILLER = 0xa5 };

EXPORT size_t GC_debug_header_size = DEBUG_HEADER;
EXPORT size_t GC_get_debug_header_size(void) { return DEBUG_HEADER; }

/* It differs between objects, and never looks like an address. */
static uintptr_t guard_for(const debug_header *header) {
    return (uintptr_t)header ^ UINT64_C(0xfedc0de5a11ed0ff);
}

static uintptr_t *last_word(cell_ref cell) {
    return (uintptr_t *)(void *)(cell_start(cell) + cell.block->cell_size) - 1;
}

/* NULL if it is an ordinary object. */
static debug_header *header_of(cell_ref cell) {
    debug_header *header = (debug_header *)(void *)cell_start(cell);
    bool guarded = cell.block->cell_size > DEBUG_HEADER &&
                   (header->guard == guard_for(header) || *last_word(cell) == guard_for(header));
    return guarded ? header : NULL;
}

/* The first byte that has been overwritten, or NULL. */
static const void *find_overwrite(cell_ref cell, const debug_header *header) {
    if (header->guard != guard_for(header)) return &header->guard;
    if (header->size > cell.block->cell_size - DEBUG_HEADER - WORD) return &header->size;
    const unsigned char *byte = (const unsigned char *)(header + 1) + header->size,
                        *end = (const unsigned char *)last_word(cell);
    while (byte < end && *byte == FILLER) byte++;
    return byte < end || *last_word(cell) != guard_for(header) ? byte : NULL;
}

const char *origin_of(cell_ref cell, int *line) {
    const debug_header *header = header_of(cell);
    if (!header || header->guard != guard_for(header)) return NULL;
    *line = (int)header->line;
    return header->file;
}

static void describe_object(cell_ref cell, const char *lead) {
    static const char *const names[] = {"PTRFREE", "NORMAL", "UNCOLLECTABLE",
                                        "ATOMIC_UNCOLLECTABLE"};
    const debug_header *header = header_of(cell);
    const object_kind *kind = &gc.kinds[kind_of(cell.block)];
    char described[GC_TYPE_DESCR_LEN + 1] = "";
    if (kind->describe) kind->describe(cell_start(cell), described);
    const char *name = kind->describe                            ? described
                       : kind_of(cell.block) < FIRST_CLIENT_KIND ? names[kind_of(cell.block)]
                                                                 : kind->type->name;
    if (header && header->guard == guard_for(header)) {
        gc_say("%s%p (%s:%d, sz= %zu, %s)\n", lead, (const void *)(header + 1),
               header->file ? header->file : "unknown", (int)header->line, header->size, name);
    } else {
        gc_say("%s%p (about %zu bytes, %s)\n", lead, (void *)cell_start(cell),
               cell.block->cell_size, name);
    }
}

static bool report_if_overwritten(cell_ref cell, const char *when) {
    const debug_header *header = header_of(cell);
    const void *place = header ? find_overwrite(cell, header) : NULL;
    if (!place) return false;
    gc_say("%s found a smashed location at %p\n", when, place);
    describe_object(cell, "  in or near the object at ");
    return true;
}

void report_overwrites_and_leaks(void) {
    size_t leaks = 0, overwrites = 0;
    FOR_EACH_HEAD (head, &gc_space()->pool) {
        for (cell_ref cell = {head, 0}; cell.index < head->cell_count; cell.index++) {
            if (!bit_test(head->live, cell.index)) continue;
            bool marked = bit_test(head->mark, cell.index);
            if (gc.debugging) overwrites += report_if_overwritten(cell, "A collection");
            if (GC_find_leak && !marked) describe_object(cell, "Found a leaked object: ");
            leaks += GC_find_leak && !marked;
            /* A cell that is not zeroed for its next use must not look like a debugging object. */
            if (gc.debugging && !marked && header_of(cell))
                header_of(cell)->guard = *last_word(cell) = 0;
        }
    }
    if (leaks) gc_say("Found %zu leaked objects\n", leaks);
    if ((leaks || overwrites) && gc.settings.abort_on_leak)
        gc_abort("leaks or overwrites were found, and GC_ABORT_ON_LEAK is set");
}

/* ---- Allocation ---- */

static void *debug_allocate(size_t bytes, unsigned kind, const char *file, int line) {
    allow_displacement(DEBUG_HEADER);
    STORE(gc.debugging, true);
    debug_header *header = allocate_of_kind(saturating_sum(bytes, DEBUG_HEADER + WORD), kind);
    if (!header) {
        gc_say("allocation of %zu bytes at %s:%d gives NULL\n", bytes, file ? file : "unknown",
               line);
        return NULL;
    }
    cell_ref cell = cell_of(&gc.map, header);
    char *end = (char *)(header + 1) + bytes;
    gc_lock(); /* a collection looks at the guards while other threads run */
    memset(end, FILLER, (size_t)((char *)last_word(cell) - end));
    *header = (debug_header){file, line, bytes, guard_for(header)};
    *last_word(cell) = header->guard;
    gc_unlock();
    return header + 1;
}

#define DEBUG_ALLOCATOR(name, kind)                               \
    EXPORT void *name(size_t bytes, const char *file, int line) { \
        return debug_allocate(bytes, kind, file, line);           \
    }

DEBUG_ALLOCATOR(GC_debug_malloc, KIND_NORMAL)
DEBUG_ALLOCATOR(GC_debug_malloc_stubborn, KIND_NORMAL)
DEBUG_ALLOCATOR(GC_debug_malloc_ignore_off_page, KIND_NORMAL)
DEBUG_ALLOCATOR(GC_debug_malloc_atomic, KIND_ATOMIC)
DEBUG_ALLOCATOR(GC_debug_malloc_atomic_ignore_off_page, KIND_ATOMIC)
DEBUG_ALLOCATOR(GC_debug_malloc_uncollectable, KIND_UNCOLLECTABLE)
DEBUG_ALLOCATOR(GC_debug_malloc_atomic_uncollectable, KIND_ATOMIC_UNCOLLECTABLE)

EXPORT void *GC_debug_generic_or_special_malloc(size_t bytes, int kind, const char *file,
                                                int line) {
    return debug_allocate(bytes, (unsigned)kind, file, line);
}

EXPORT void *GC_debug_gcj_malloc(size_t bytes, void *vtable, const char *file, int line) {
    if (!GC_gcj_debug_kind) gc_abort("GC_debug_gcj_malloc before GC_init_gcj_malloc");
    void **object = debug_allocate(max_size(bytes, WORD), (unsigned)GC_gcj_debug_kind, file, line);
    if (object) *object = vtable;
    return object;
}

EXPORT char *GC_debug_strndup(const char *letters, size_t most, const char *file, int line) {
    size_t length = strnlen(letters, most);
    return copy_text(debug_allocate(length + 1, KIND_ATOMIC, file, line), letters, length);
}

EXPORT char *GC_debug_strdup(const char *letters, const char *file, int line) {
    return letters ? GC_debug_strndup(letters, SIZE_MAX, file, line) : NULL;
}

/* ---- Freeing ---- */

static cell_ref debugged_object(void *object, const char *complaint) {
    cell_ref cell = cell_around(&gc.map, object);
    if (!cell.block) gc_abort(complaint);
    return cell;
}

EXPORT void GC_debug_free(void *object) {
    if (!object) return;
    cell_ref cell = debugged_object(object, "GC_debug_free of an address that is not an object's");
    gc_lock();
    debug_header *header = header_of(cell);
    report_if_overwritten(cell, "GC_debug_free");
    if (header) header->guard = *last_word(cell) = 0;
    gc_unlock();
    bool plain = object == cell_start(cell);
    if (!header)
        gc_say("GC_debug_free of %p, which %s\n", object,
               plain ? "has no debugging header" : "was freed before, or has been overwritten");
    if (header || plain) free_object(object);
}

EXPORT void *GC_debug_realloc(void *object, size_t bytes, const char *file, int line) {
    if (!object) return debug_allocate(bytes, KIND_NORMAL, file, line);
    cell_ref cell =
        debugged_object(object, "GC_debug_realloc of an address that is not an object's");
    const debug_header *header = header_of(cell);
    size_t room = cell.block->cell_size - (size_t)((char *)object - cell_start(cell));
    void *moved = bytes ? debug_allocate(bytes, kind_of(cell.block), file, line) : NULL;
    if (moved) memcpy(moved, object, min_size(min_size(header ? header->size : room, room), bytes));
    if (moved || !bytes) GC_debug_free(object);
    return moved;
}

EXPORT void *GC_debug_malloc_replacement(size_t bytes) {
    return debug_allocate(bytes, KIND_NORMAL, NULL, 0);
}
EXPORT void *GC_debug_realloc_replacement(void *object, size_t bytes) {
    return GC_debug_realloc(object, bytes, NULL, 0);
}

EXPORT void GC_debug_register_displacement(size_t offset) {
    allow_displacement(offset);
    allow_displacement(offset + DEBUG_HEADER);
}

EXPORT void GC_debug_change_stubborn(const void *object) { (void)object; }

EXPORT void GC_debug_end_stubborn_change(const void *object) {
    debugged_object((void *)(uintptr_t)object,
                    "GC_debug_end_stubborn_change of an address that is not an object's");
}
