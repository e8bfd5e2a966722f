/* The kinds that libgc makes on first use: typed objects and arrays, gcj's objects, and finalized
 * ones. */
#include "libgc/layer.h"

/* How many words a bitmap descriptor can tell of. */
enum { BITMAP_WORDS = 62 };

/* A longer bitmap. Its descriptor is a procedure, whose environment is this record's address. */
typedef struct long_bitmap {
    size_t length;
    uint64_t bits[];
} long_bitmap;

static unsigned typed_kind, array_kind, finalized_kind, long_bitmap_proc;

/* The last word of a typed object is its descriptor. An array has its element's size before that.
 */
static GC_word *end_of(void *object) {
    return (GC_word *)(void *)((char *)object + block_at(&gc.map, object)->cell_size);
}

static struct GC_ms_entry *mark_long_bitmap(GC_word *object, struct GC_ms_entry *top,
                                            struct GC_ms_entry *limit, GC_word environment) {
    const long_bitmap *map = (const long_bitmap *)environment;
    for (size_t i = 0; (i = bits_find(map->bits, i, map->length, true)) < map->length; i++)
        GC_mark_and_push((void *)object[i], top, limit, NULL);
    return top;
}

static struct GC_ms_entry *mark_typed(GC_word *object, struct GC_ms_entry *top,
                                      struct GC_ms_entry *limit, GC_word is_array) {
    (void)limit;
    GC_word *end = end_of(object);
    if (!is_array) scan_by_descriptor((tn_visitor *)top, object, end[-1]);
    for (size_t i = 0; is_array && i < end[-3]; i++)
        scan_by_descriptor((tn_visitor *)top, object + i * end[-2], end[-1]);
    return top;
}

static void make_typed_kinds(void) {
    if (LIKELY(LOAD(typed_kind))) return;
    gc_lock();
    if (!typed_kind) {
        unsigned procedure = add_mark_proc(mark_typed);
        long_bitmap_proc = add_mark_proc(mark_long_bitmap);
        array_kind = add_kind(NULL, proc_descriptor(procedure, true), false, true);
        STORE(typed_kind, add_kind(NULL, proc_descriptor(procedure, false), false, true));
    }
    gc_unlock();
}

EXPORT GC_descr GC_make_descriptor(const GC_word *bitmap, size_t length) {
    make_typed_kinds();
    length = bits_find_last(bitmap, 0, length, true);
    if (bits_find(bitmap, 0, length, false) == length) return length * WORD;
    if (length <= BITMAP_WORDS) {
        GC_descr descriptor = GC_DS_BITMAP;
        FOR_EACH_BIT (bit, *bitmap & (bit_mask(length) - 1)) descriptor |= bit_mask(63 - bit);
        return descriptor;
    }
    size_t bytes = WORDS_FOR_BITS(length) * WORD;
    long_bitmap *kept = malloc(sizeof *kept + bytes);
    if (!kept) return length * WORD;
    kept->length = length;
    memcpy(kept->bits, bitmap, bytes);
    return proc_descriptor(long_bitmap_proc, (GC_word)kept);
}

/* The descriptor's word serves as the extra byte. */
static GC_word *allocate_with_trailer(size_t bytes, size_t words, unsigned kind) {
    return try_to_allocate(saturating_sum(max_size(bytes, 1), words * WORD), kind);
}

EXPORT void *GC_malloc_explicitly_typed(size_t bytes, GC_descr descriptor) {
    make_typed_kinds();
    GC_word *object = allocate_with_trailer(bytes, 1, typed_kind);
    if (!object) return TN_LOAD_(GC_oom_fn)(bytes);
    end_of(object)[-1] = descriptor;
    return object;
}

EXPORT void *GC_malloc_explicitly_typed_ignore_off_page(size_t bytes, GC_descr descriptor) {
    return GC_malloc_explicitly_typed(bytes, descriptor);
}

EXPORT void *GC_calloc_explicitly_typed(size_t count, size_t size, GC_descr descriptor) {
    make_typed_kinds();
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes)) return TN_LOAD_(GC_oom_fn)(SIZE_MAX);
    if (size % WORD) return allocate_of_kind(bytes, KIND_NORMAL);
    GC_word *object = allocate_with_trailer(bytes, 3, array_kind);
    if (!object) return TN_LOAD_(GC_oom_fn)(bytes);
    GC_word *end = end_of(object);
    end[-1] = descriptor;
    end[-2] = size / WORD;
    STORE(end[-3], descriptor && size ? count : 0);
    return object;
}

/* ---- gcj: the first word is a vtable, whose second is the descriptor ---- */

EXPORT void GC_init_gcj_malloc(int index, void *procedure) {
    gc_lock();
    if (!GC_gcj_kind) {
        set_mark_proc((unsigned)index, (GC_mark_proc)(uintptr_t)procedure);
        bool ignored = os_environment("GC_IGNORE_GCJ_INFO");
        GC_gcj_kind = (int)add_kind(
            NULL, ignored ? 0 : -(WORD + GC_INDIR_PER_OBJ_BIAS) | GC_DS_PER_OBJECT, ignored, true);
        GC_gcj_debug_kind =
            (int)(procedure && !ignored
                      ? add_kind(NULL, proc_descriptor((unsigned)index, 1), false, true)
                      : add_kind(NULL, 0, true, true));
    }
    gc_unlock();
}

EXPORT void *GC_gcj_malloc(size_t bytes, void *vtable) {
    if (!GC_gcj_kind) gc_abort("GC_gcj_malloc before GC_init_gcj_malloc");
    void **object = allocate_of_kind(bytes, (unsigned)GC_gcj_kind);
    if (object) *object = vtable;
    return object;
}

EXPORT void *GC_gcj_malloc_ignore_off_page(size_t bytes, void *vtable) {
    return GC_gcj_malloc(bytes, vtable);
}

/* ---- Finalized objects: the first word is the closure ---- */

static int run_closure(void *object) {
    const struct GC_finalizer_closure *closure = *(const struct GC_finalizer_closure **)object;
    if (closure) closure->proc((void **)object + 1, closure->cd);
    return 0;
}

EXPORT void GC_init_finalized_malloc(void) {
    gc_lock();
    if (!finalized_kind) {
        allow_displacement(WORD);
        unsigned kind = add_kind(NULL, 0, true, true);
        gc.kinds[kind].marks_from_all = !GC_find_leak;
        gc.kinds[kind].disclaim = GC_find_leak ? NULL : run_closure;
        STORE(finalized_kind, kind);
    }
    gc_unlock();
}

EXPORT void *GC_finalized_malloc(size_t bytes, const struct GC_finalizer_closure *closure) {
    if (!LOAD(finalized_kind)) GC_init_finalized_malloc();
    const void **object = allocate_of_kind(saturating_sum(bytes, WORD), finalized_kind);
    if (!object) return NULL;
    *object = closure;
    return (void *)(uintptr_t)(object + 1);
}
