/* Explicit freeing. A run goes back at once, unless helpers may be looking at it. A cell goes to
 * the freeing thread's stock, and what is still there at the next collection becomes a hole, so no
 * dangling pointer can keep it. */
#include "libgc/layer.h"

/* Returns how many were not holes already, as they are after a double free. */
static size_t make_holes(lot unused) {
    cell_ref first = cell_of(&gc.map, unused.base);
    uint64_t *live = &first.block->live[first.index / 64],
             cells = *live & unused.cells << first.index % 64;
    STORE(*live, *live & ~cells);
    gc_space()->old_bytes -= count_ones(cells) * first.block->cell_size;
    return count_ones(cells);
}

static void push_freed(stock *to, void *object) {
    *(uintptr_t *)object = to->freed;
    TN_IN_ORDER_();
    to->freed = ~(uintptr_t)object;
}

static void take_back_stock(stock *held) {
    size_t unused = held->ready.cells ? make_holes(held->ready) : 0;
    while (held->next < held->end) unused += make_holes(*held->next++);
    gc.heap->world.allocated_bytes -= min_size(unused * held->size, bytes_since_collection());
    if (unused) held->next_grant /= 2;
    for (uintptr_t list = held->freed; list && make_holes((lot){1, (char *)~list});)
        list = *(const uintptr_t *)~list;
    held->ready.cells = held->freed = 0;
}

void take_back_stocks(client_thread *client, unsigned first_kind) {
    for (unsigned kind = first_kind; kind < gc.kind_count; kind++) {
        for (stock *each = client->stocks[kind]; each < client->stocks[kind] + SIZE_CLASS_COUNT;
             each++) {
            if (each->size) take_back_stock(each);
        }
    }
    gc.freed_by_others += client->freed_bytes;
    client->freed_bytes = 0;
}

void free_stocks(client_thread *client) {
    take_back_stocks(client, 0);
    for (unsigned kind = 0; kind < gc.kind_count; kind++) {
        for (size_t size_class = 0; size_class < SIZE_CLASS_COUNT; size_class++)
            free(client->stocks[kind][size_class].lots);
    }
}

/* Freeing cancels a finalizer, which libgc leaves to run on whatever comes to be there. */
static void free_under_lock(cell_ref cell) {
    os_signal_mask signals;
    gc_lock_unsignalled(&signals);
    cancel_gc_finalizer(cell);
    if (!cell.block->bin && make_holes((lot){1, cell.block->start})) {
        gc.freed_runs += cell.block->cell_size;
        while (!gc.marking && !space_free_block(gc_space(), cell.block)) continue;
    }
    gc_unlock_unsignalled(&signals);
}

ALWAYS_INLINE void free_cell(cell_ref cell) {
    void *object = cell_start(cell);
    const bin *owner = cell.block->bin;
    unsigned kind = kind_of(cell.block);
    if (kind_is_uncollectable(kind)) FETCH_SUB(GC_non_gc_bytes, cell.block->cell_size);
    if (!owner || UNLIKELY(note_exists(&gc_space()->notes, cell, NOTE_FINALIZER)))
        free_under_lock(cell);
    if (!owner) return;

    client_thread *client = ensure_registered();
    stock *to = &client->stocks[kind][gc.class_of[owner->cell_size / GRANULE]];
    preemption_block();
    to->size = owner->cell_size;
    push_freed(to, object);
    TN_SET_(client->freed_bytes, client->freed_bytes + owner->cell_size);
    preemption_unblock();
    tn_keep_alive(object);
}

void free_object(void *object) {
    cell_ref cell = cell_around(&gc.map, object);
    if (cell.block) {
        free_cell(cell);
    } else if (map_contains(&gc.map, object)) {
        gc_abort("GC_free of memory that is already free");
    }
}

EXPORT void GC_free(void *object) {
    if (object && LOAD(gc.heap)) free_object(object);
}

/* An object stays where it is unless it would be under half full. */
EXPORT void *GC_realloc(void *object, size_t bytes) {
    if (!object) return allocate_of_kind(bytes, KIND_NORMAL);
    cell_ref cell = cell_around(&gc.map, object);
    if (!cell.block) gc_abort("GC_realloc of an address that is not an object's");
    if (!bytes) {
        free_object(object);
        return NULL;
    }
    unsigned kind = kind_of(cell.block);
    size_t size = cell.block->cell_size;
    if (saturating_sum(bytes, gc.extra_byte) <= size && bytes >= size / 2) {
        if (gc.kinds[kind].clears) memset((char *)object + bytes, 0, size - bytes);
        return object;
    }
    void *moved = allocate_of_kind(bytes, kind);
    if (!moved) return NULL;
    memcpy(moved, object, min_size(size, bytes));
    free_cell(cell);
    return moved;
}
