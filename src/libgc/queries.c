/* Questions about addresses, and the checks of pointer arithmetic. None takes the lock, so each
 * holds its address until it has the answer: a block and an index keep nothing alive. */
#include "libgc/layer.h"

EXPORT void *GC_base(void *address) {
    cell_ref cell = cell_around(&gc.map, address);
    void *base = cell.block ? cell_start(cell) : NULL;
    tn_keep_alive(base);
    tn_keep_alive(address);
    return base;
}

EXPORT int GC_is_heap_ptr(const void *address) {
    return map_contains(&gc.map, address) && state_at(&gc.map, address);
}

EXPORT size_t GC_size(const void *object) {
    cell_ref cell = cell_around(&gc.map, object);
    size_t size = cell.block ? cell.block->cell_size : 0;
    tn_keep_alive(object);
    return size;
}

EXPORT int GC_get_kind_and_size(const void *object, size_t *size) {
    cell_ref cell = cell_around(&gc.map, object);
    if (!cell.block) gc_abort("GC_get_kind_and_size of an address that is not an object's");
    if (size) *size = cell.block->cell_size;
    unsigned kind = kind_of(cell.block);
    tn_keep_alive(object);
    return (int)kind;
}

static void fail_same_object(void *first, void *second) {
    gc_say("%p and %p are not in the same object\n", first, second);
    gc_abort("GC_same_obj failed");
}

static void fail_displacement(void *address) {
    gc_say("%p is not at a valid displacement in an object\n", address);
    gc_abort("GC_is_valid_displacement failed");
}

static void fail_visible(void *address) {
    gc_say("%p is not where the collector would see a pointer\n", address);
    gc_abort("GC_is_visible failed");
}

EXPORT void (*GC_same_obj_print_proc)(void *, void *) = fail_same_object;
EXPORT void (*GC_is_valid_displacement_print_proc)(void *) = fail_displacement;
EXPORT void (*GC_is_visible_print_proc)(void *) = fail_visible;

EXPORT void *GC_same_obj(void *first, void *second) {
    if (GC_base(first) != GC_base(second)) GC_same_obj_print_proc(first, second);
    return first;
}

EXPORT void *GC_is_valid_displacement(void *address) {
    const char *base = GC_base(address);
    if (GC_is_heap_ptr(address) &&
        (!base || !displacement_is_valid((size_t)((char *)address - base))))
        GC_is_valid_displacement_print_proc(address);
    return address;
}

/* As in libgc's builds with threads, it objects only to an address in the heap that is in no
 * object. */
EXPORT void *GC_is_visible(void *address) {
    if ((uintptr_t)address % WORD || (GC_is_heap_ptr(address) && !GC_base(address)))
        GC_is_visible_print_proc(address);
    return address;
}

EXPORT void *GC_pre_incr(void **pointer, ptrdiff_t bytes) {
    return *pointer = GC_is_valid_displacement(GC_same_obj((char *)*pointer + bytes, *pointer));
}

EXPORT void *GC_post_incr(void **pointer, ptrdiff_t bytes) {
    void *before = *pointer;
    GC_pre_incr(pointer, bytes);
    return before;
}

EXPORT void GC_debug_ptr_store_and_dirty(void *slot, const void *value) {
    *(void **)GC_is_visible(slot) = GC_is_valid_displacement((void *)(uintptr_t)value);
}
