/* Snapshots and profiles of a client's heap. Its objects have no types, so they are named by their
 * kind and size, or by where they were made if it uses debugging allocation. */
#include "libgc/layer.h"

#include <stdio.h>

static const char *name_object(const void *object, tn_type of, void *unused) {
    (void)of, (void)unused;
    static const char *const names[] = {"pointer-free", "scanned", "uncollectable",
                                        "pointer-free uncollectable"};
    static char name[256];
    cell_ref cell = cell_of(&gc.map, object);
    int line;
    const char *file = gc.debugging ? origin_of(cell, &line) : NULL;
    if (file) {
        (void)snprintf(name, sizeof name, "%s:%d", file, line);
    } else {
        (void)snprintf(name, sizeof name, "%s, %zu bytes",
                       kind_of(cell.block) < FIRST_CLIENT_KIND ? names[kind_of(cell.block)]
                                                               : cell.block->type->name,
                       cell.block->cell_size);
    }
    return name;
}

static struct {
    void (*work)(void *);
    void *data;
} inspecting;

/* The client's hook for roots may set marks. */
static void inspect_now(void) {
    forget_pushed_roots();
    inspecting.work(inspecting.data);
    clear_marks();
}

static void stop_bare_heap(tn_heap *heap, void (*work)(void *), void *data) {
    (void)heap;
    ensure_active();
    os_signal_mask signals;
    gc_lock_unsignalled(&signals);
    abandon_background();
    inspecting.work = work;
    inspecting.data = data;
    pause_briefly(inspect_now, true);
    gc_unlock_unsignalled(&signals);
}

void prepare_inspection(tn_heap *heap) {
    heap->inspection.while_stopped = stop_bare_heap;
    heap->inspection.names.object = name_object;
}
