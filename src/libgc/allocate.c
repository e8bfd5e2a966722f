/* Allocation. A heap that never moves has its holes scattered, so a thread takes them by the bit
 * rather than bump through each: the fast path is the same however they lie. Cells are zeroed as
 * they are stocked. */
#include "libgc/layer.h"

#include <errno.h>

ALWAYS_INLINE void *take_from_stock(stock *from) {
    char *object = from->ready.base + (unsigned)__builtin_ctzll(from->ready.cells) * from->size;
    from->ready.cells &= from->ready.cells - 1;
    __builtin_prefetch(object + FETCHED_AHEAD);
    __asm__ volatile("" : "+r"(object));
    return object;
}

/* A loop of stores is quicker than a call for the small cells that most are. */
ALWAYS_INLINE void zero_cell(char *cell, size_t size) {
    for (char *end = cell + size; cell < end; cell += GRANULE) {
        memset(cell, 0, GRANULE);
        __asm__("" : "+r"(cell)); /* or the compiler makes it one */
    }
}

static inline void zero_lot(lot fresh, size_t size) {
    uint64_t lowest = fresh.cells & -fresh.cells;
    if (!((fresh.cells + lowest) & fresh.cells)) { /* they are all together */
        size_t first = (size_t)__builtin_ctzll(lowest),
               end = 64 - (size_t)__builtin_clzll(fresh.cells);
        memset(fresh.base + first * size, 0, (end - first) * size);
    } else if (size <= TN_ZEROED_INLINE) {
        FOR_EACH_BIT (bit, fresh.cells)
            tn_zero_ends(fresh.base + bit * size, fresh.base + (bit + 1) * size);
    } else {
        FOR_EACH_BIT (bit, fresh.cells) zero_cell(fresh.base + bit * size, size);
    }
}

/* What the thread has freed comes first. A jump may lose a lot, but cannot have it handed out
 * twice. */
ALWAYS_INLINE lot take_lot(stock *from) {
    lot taken = {0};
    if (from->freed) {
        taken = (lot){1, (char *)~from->freed};
        from->freed = *(const uintptr_t *)(void *)taken.base;
        this_client->reused_bytes += from->size;
        from->freed_bytes = (uint32_t)excess(from->freed_bytes, from->size);
    } else if (from->next < from->end) {
        taken = *from->next++;
    }
    TN_IN_ORDER_();
    return taken;
}

/* Preemption is blocked. */
ALWAYS_INLINE bool restock(stock *to, unsigned kind) {
    lot taken = take_lot(to);
    if (taken.cells && gc.kinds[kind].clears) zero_lot(taken, to->size);
    to->ready.base = taken.base;
    TN_IN_ORDER_();
    to->ready.cells = taken.cells;
    return taken.cells;
}

/* ---- The slow path ---- */

static inline bool is_asked_to_stop(const client_thread *client) {
    return UNLIKELY(LOAD(client->mutator->visible.status) == STATUS_REQUESTED);
}

/* For a thread that may have blocked the signal. */
static NOINLINE void stop_unsignalled(void) {
    gc_lock();
    gc_unlock();
}

/* Returns the stock with cells in it, and preemption blocked; or NULL. */
static stock *stock_up(size_t bytes, unsigned kind) {
    client_thread *client = ensure_active();
    size_t size_class = gc.class_of[divide_up(bytes, GRANULE)];
    for (stock *found = &client->stocks[kind][size_class];;) {
        if (is_asked_to_stop(client)) stop_unsignalled();
        preemption_block();
        if (found->ready.cells || restock(found, kind)) return found;
        preemption_unblock();
        if (!get_memory(client, bytes, kind, NULL)) return NULL;
    }
}

static void *take_spare_run(client_thread *client, size_t bytes, unsigned kind) {
    if (kind > KIND_NORMAL || bytes > SPARE_RUN_PAGES * OS_PAGE) return NULL;
    if (is_asked_to_stop(client)) stop_unsignalled();
    preemption_block();
    block **spare = &client->spare_runs[kind][divide_up(bytes, OS_PAGE)], *head = *spare;
    *spare = NULL;
    void *object = head ? head->start : NULL;
    if (head) client->reused_bytes += head->cell_size;
    tn_keep_alive(object);
    preemption_unblock();
    return head && gc.kinds[kind].clears ? memset(object, 0, round_up(bytes, OS_PAGE)) : object;
}

NOINLINE void *try_to_allocate(size_t bytes, unsigned kind) {
    ensure_started();
    if (kind >= LOAD(gc.kind_count)) gc_abort("allocation of a kind that does not exist");
    void *object = NULL;
    if (bytes > MAX_CELL) {
        client_thread *client = ensure_active();
        if (!(object = take_spare_run(client, bytes, kind)))
            get_memory(client, bytes, kind, &object);
        return object;
    }
    stock *from = stock_up(bytes, kind);
    if (from) object = take_from_stock(from);
    preemption_unblock();
    return object;
}

static NOINLINE void *allocate_slowly(size_t requested, unsigned kind) {
    ensure_started();
    bool uncollectable = kind_is_uncollectable(kind);
    void *object =
        try_to_allocate(saturating_sum(requested, uncollectable ? 0 : gc.extra_byte), kind);
    if (object && uncollectable) FETCH_ADD(GC_non_gc_bytes, block_at(&gc.map, object)->cell_size);
    return object ? object : TN_LOAD_(GC_oom_fn)(requested);
}

/* ---- The fast path ---- */

static NOINLINE void *stop_and_return(void *object) {
    preemption_unblock();
    tn_keep_alive(object);
    return object;
}

ALWAYS_INLINE void *hand_out(stock *from) {
    void *object = take_from_stock(from);
    return UNLIKELY(preemption_lift()) ? stop_and_return(object) : object;
}

static NOINLINE void *allocate_from_next_lot(size_t requested, unsigned kind, stock *from) {
    return !is_asked_to_stop(this_client) && restock(from, kind) ? hand_out(from)
                                                                 : allocate_slowly(requested, kind);
}

ALWAYS_INLINE void *allocate_quickly(size_t requested, unsigned kind) {
    client_thread *client = active_client;
    if (UNLIKELY(requested >= MAX_CELL || !client)) return allocate_slowly(requested, kind);
    stock *from =
        &client->stocks[kind][gc.class_of[(requested + gc.extra_byte + GRANULE - 1) / GRANULE]];
    preemption_block();
    return LIKELY(from->ready.cells) ? hand_out(from)
                                     : allocate_from_next_lot(requested, kind, from);
}

void *allocate_of_kind(size_t requested, unsigned kind) {
    return kind_is_uncollectable(kind) || kind >= MOST_KINDS ? allocate_slowly(requested, kind)
                                                             : allocate_quickly(requested, kind);
}

EXPORT void *GC_malloc(size_t bytes) { return allocate_quickly(bytes, KIND_NORMAL); }
EXPORT void *GC_malloc_atomic(size_t bytes) { return allocate_quickly(bytes, KIND_ATOMIC); }
EXPORT void *GC_malloc_uncollectable(size_t bytes) {
    return allocate_slowly(bytes, KIND_UNCOLLECTABLE);
}
EXPORT void *GC_malloc_atomic_uncollectable(size_t bytes) {
    return allocate_slowly(bytes, KIND_ATOMIC_UNCOLLECTABLE);
}
EXPORT void *GC_generic_malloc(size_t bytes, int kind) {
    return allocate_of_kind(bytes, (unsigned)kind);
}

EXPORT void *GC_malloc_stubborn(size_t bytes) { return GC_malloc(bytes); }
EXPORT void *GC_malloc_ignore_off_page(size_t bytes) {
    return allocate_quickly(bytes, KIND_NORMAL);
}
EXPORT void *GC_malloc_atomic_ignore_off_page(size_t bytes) {
    return allocate_quickly(bytes, KIND_ATOMIC);
}
EXPORT void *GC_malloc_kind(size_t bytes, int kind) {
    return allocate_of_kind(bytes, (unsigned)kind);
}
EXPORT void *GC_malloc_kind_global(size_t bytes, int kind) {
    return allocate_of_kind(bytes, (unsigned)kind);
}
EXPORT void *GC_generic_malloc_ignore_off_page(size_t bytes, int kind) {
    return allocate_of_kind(bytes, (unsigned)kind);
}
EXPORT void *GC_generic_malloc_uncollectable(size_t bytes, int kind) {
    return allocate_of_kind(bytes, (unsigned)kind);
}
EXPORT void *GC_generic_or_special_malloc(size_t bytes, int kind) {
    return allocate_of_kind(bytes, (unsigned)kind);
}

/* ---- Lists ---- */

/* The list is stored before the thread can be stopped, since the links of a pointer-free kind are
 * not followed from the stack. */
ALWAYS_INLINE void take_list(stock *from, unsigned kind, void **result) {
    void *first = NULL, **link = &first;
    size_t size = from->size, taken = 0;
    bool clears = gc.kinds[kind].clears;
    lot next = from->ready;
    from->ready.cells = 0;
    do {
        FOR_EACH_BIT (bit, next.cells) {
            char *cell = next.base + bit * size;
            __builtin_prefetch(cell + FETCHED_AHEAD);
            if (clears)
                size <= TN_ZEROED_INLINE ? tn_zero_ends(cell, cell + size) : zero_cell(cell, size);
            link = *link = cell;
            taken += size;
        }
    } while (taken < BYTES_PER_LOT * 3 / 2 && (next = take_lot(from)).cells);
    *link = NULL;
    *result = first;
}

EXPORT void GC_generic_malloc_many(size_t bytes, int kind, void **result) {
    client_thread *client = active_client;
    if (LIKELY(bytes <= MAX_CELL && (unsigned)kind < MOST_KINDS && client &&
               !is_asked_to_stop(client))) {
        preemption_block();
        take_list(&client->stocks[kind][gc.class_of[divide_up(bytes, GRANULE)]], (unsigned)kind,
                  result);
        preemption_unblock();
        if (LIKELY(*result)) return;
    }
    if (bytes > MAX_CELL || (unsigned)kind >= LOAD(gc.kind_count)) {
        void **only = try_to_allocate(bytes, (unsigned)kind);
        if (only) *only = NULL;
        *result = only;
        return;
    }
    stock *from = stock_up(bytes, (unsigned)kind);
    if (from) {
        take_list(from, (unsigned)kind, result);
    } else {
        *result = NULL;
    }
    preemption_unblock();
}

EXPORT void *GC_malloc_many(size_t bytes) {
    ensure_started();
    void *list;
    GC_generic_malloc_many(saturating_sum(bytes, gc.extra_byte), KIND_NORMAL, &list);
    return list;
}

/* ---- Strings and alignment ---- */

char *copy_text(char *copy, const char *letters, size_t length) {
    if (!copy) {
        errno = ENOMEM;
        return NULL;
    }
    memcpy(copy, letters, length);
    copy[length] = '\0';
    return copy;
}

EXPORT char *GC_strndup(const char *letters, size_t most) {
    size_t length = strnlen(letters, most);
    return copy_text(GC_malloc_atomic(length + 1), letters, length);
}

EXPORT char *GC_strdup(const char *letters) {
    return letters ? GC_strndup(letters, SIZE_MAX) : NULL;
}

/* A cell whose size is a multiple of the alignment is aligned, and so is a run. */
EXPORT void *GC_memalign(size_t alignment, size_t bytes) {
    ensure_started();
    if (alignment <= GRANULE) return GC_malloc(bytes);
    bool possible =
        alignment <= BLOCK_SIZE && !(alignment & (alignment - 1)) && bytes < PTRDIFF_MAX;
    void *object =
        possible
            ? try_to_allocate(round_up(max_size(bytes + gc.extra_byte, 1), alignment), KIND_NORMAL)
            : NULL;
    return object ? object : TN_LOAD_(GC_oom_fn)(bytes);
}

EXPORT int GC_posix_memalign(void **result, size_t alignment, size_t bytes) {
    if (alignment < WORD || (alignment & (alignment - 1))) return EINVAL;
    void *object = GC_memalign(alignment, bytes);
    if (object) *result = object;
    return object ? 0 : ENOMEM;
}
