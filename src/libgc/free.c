/* Explicit freeing. A run goes back at once, unless it is kept as a spare or helpers may be looking
 * at it. A cell goes to the freeing thread's stock, and what is still there at the next collection
 * becomes a hole, so no dangling pointer can keep it. */
#include "libgc/layer.h"

/* A thread that has freed this much of one size, and not used it again, lets others have it. */
enum { MOST_KEPT_FREED = 128 << 10 };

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
    to->freed_bytes += (uint32_t)to->size;
}

static uintptr_t *words_of(uintptr_t list) { return (uintptr_t *)~list; }

static void take_back_list(uintptr_t list) {
    while (list && make_holes((lot){1, (char *)words_of(list)})) list = words_of(list)[0];
}

/* Under the lock. */
static void share_freed(stock *from, unsigned kind, size_t size_class) {
    uintptr_t *shared = &gc.kinds[kind].freed[size_class];
    if (!from->freed) return;
    words_of(from->freed)[1] = *shared;
    *shared = from->freed;
    from->freed = from->freed_bytes = 0;
}

static uintptr_t pop_shared(uintptr_t *shared) {
    uintptr_t list = *shared;
    if (list) *shared = words_of(list)[1];
    return list;
}

bool take_shared_list(stock *to, unsigned kind, size_t size_class) {
    if (!to->freed) to->freed = pop_shared(&gc.kinds[kind].freed[size_class]);
    return to->freed;
}

void take_back_shared(unsigned first_kind) {
    for (object_kind *kind = gc.kinds + first_kind; kind < gc.kinds + gc.kind_count; kind++) {
        for (size_t size_class = 0; size_class < SIZE_CLASS_COUNT; size_class++) {
            while (kind->freed[size_class]) take_back_list(pop_shared(&kind->freed[size_class]));
        }
    }
}

static void take_back_stock(mutator *owner, stock *held) {
    size_t unused = held->ready.cells ? make_holes(held->ready) : 0;
    while (held->next < held->end) unused += make_holes(*held->next++);
    gc.heap->world.allocated_bytes -= min_size(unused * held->size, bytes_since_collection());
    owner->bytes_to_sample += (int64_t)(unused * held->size);
    if (unused && held->grants) held->grants--;
    take_back_list(held->freed);
    held->ready.cells = held->freed = held->freed_bytes = 0;
}

static void free_run(block *head) {
    if (make_holes((lot){1, head->start})) free_run_beside_helpers(head);
}

/* In a collection, one that helpers have marked may still be grey, so it is left to the sweep. */
static void take_back_runs(client_thread *client) {
    for (unsigned kind = 0; kind <= KIND_NORMAL; kind++) {
        for (block **spare = client->spare_runs[kind];
             spare <= client->spare_runs[kind] + SPARE_RUN_PAGES; spare++) {
            if (*spare)
                gc.collecting ? (void)make_holes((lot){1, (*spare)->start}) : free_run(*spare);
            *spare = NULL;
        }
    }
}

static void hand_in_counts(client_thread *client) {
    gc.freed_by_others += client->freed_bytes;
    TN_SET_(gc.reused_bytes, gc.reused_bytes + client->reused_bytes);
    client->freed_bytes = client->reused_bytes = 0;
}

size_t unused_stock_bytes(const client_thread *client) {
    size_t bytes = 0;
    for (unsigned kind = 0; kind < LOAD(gc.kind_count); kind++) {
        for (const stock *held = client->stocks[kind];
             held < client->stocks[kind] + SIZE_CLASS_COUNT; held++) {
            bytes += count_ones(held->ready.cells) * held->size;
            for (const lot *each = held->next; each < held->end; each++)
                bytes += count_ones(each->cells) * held->size;
        }
    }
    return bytes;
}

void take_back_stocks(client_thread *client, unsigned first_kind) {
    for (unsigned kind = first_kind; kind < gc.kind_count; kind++) {
        for (stock *each = client->stocks[kind]; each < client->stocks[kind] + SIZE_CLASS_COUNT;
             each++) {
            if (each->size) take_back_stock(client->mutator, each);
        }
    }
    if (!first_kind) take_back_runs(client);
    hand_in_counts(client);
}

static void free_lot(stock *to, lot unused) {
    FOR_EACH_BIT (bit, unused.cells) push_freed(to, unused.base + bit * to->size);
}

/* Holes would wait for a collection, and there may be none. */
void free_stocks(client_thread *client) {
    for (unsigned kind = 0; kind < gc.kind_count; kind++) {
        for (size_t size_class = 0; size_class < SIZE_CLASS_COUNT; size_class++) {
            stock *held = &client->stocks[kind][size_class];
            free_lot(held, held->ready);
            while (held->next < held->end) free_lot(held, *held->next++);
            share_freed(held, kind, size_class);
            free(held->lots);
        }
    }
    take_back_runs(client);
    hand_in_counts(client);
}

static NOINLINE void share_under_lock(stock *from, unsigned kind) {
    os_signal_mask signals;
    gc_lock_unsignalled(&signals);
    share_freed(from, kind, (size_t)(from - this_client->stocks[kind]));
    gc_unlock_unsignalled(&signals);
}

/* Freeing cancels a finalizer, which libgc leaves to run on whatever comes to be there. */
static void free_under_lock(cell_ref cell) {
    os_signal_mask signals;
    gc_lock_unsignalled(&signals);
    cancel_gc_finalizer(cell);
    note_set(&gc_space()->notes, cell, NOTE_SAMPLE, 0);
    if (!cell.block->bin) free_run(cell.block);
    gc_unlock_unsignalled(&signals);
}

static bool keep_as_spare(block *head) {
    if (kind_of(head) > KIND_NORMAL || head->cell_size > SPARE_RUN_PAGES * OS_PAGE) return false;
    client_thread *client = ensure_active();
    preemption_block();
    block **spare = &client->spare_runs[kind_of(head)][head->cell_size / OS_PAGE];
    bool kept = !*spare || *spare == head;
    if (kept) *spare = head;
    if (kept) client->freed_bytes += head->cell_size;
    preemption_unblock();
    return kept;
}

/* A block and an index keep nothing alive, so `address` is held until the cell has its new owner. A
 * collection would otherwise free it as well. */
ALWAYS_INLINE void free_cell(cell_ref cell, const void *address) {
    const bin *owner = cell.block->bin;
    unsigned kind = kind_of(cell.block);
    if (kind_is_uncollectable(kind)) FETCH_SUB(GC_non_gc_bytes, cell.block->cell_size);
    if (UNLIKELY(note_exists(&gc_space()->notes, cell, NOTE_FINALIZER) ||
                 note_exists(&gc_space()->notes, cell, NOTE_SAMPLE)) ||
        (!owner && !keep_as_spare(cell.block)))
        free_under_lock(cell);
    tn_keep_alive(address);
    if (!owner) return;

    client_thread *client = ensure_active();
    stock *to = &client->stocks[kind][gc.class_of[owner->cell_size / GRANULE]];
    preemption_block();
    to->size = owner->cell_size;
    push_freed(to, cell_start(cell));
    TN_SET_(client->freed_bytes, client->freed_bytes + owner->cell_size);
    preemption_unblock();
    tn_keep_alive(address);
    if (UNLIKELY(to->freed_bytes > MOST_KEPT_FREED)) share_under_lock(to, kind);
}

void free_object(void *object) {
    cell_ref cell = cell_around(&gc.map, object);
    if (cell.block) {
        free_cell(cell, object);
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
    /* A long run that grows by small steps gets room to spare, so that it is not copied at each. */
    bool roomy =
        size >= 16 * OS_PAGE && bytes >= size && !gc.most_heap_size && size < gc.most_bytes / 4;
    void *moved = allocate_of_kind(roomy ? max_size(bytes, size + size / 8) : bytes, kind);
    if (!moved) return NULL;
    memcpy(moved, object, min_size(size, bytes));
    free_cell(cell, object);
    return moved;
}
