/* Backend for Tenure: the public API, with default options. */
#include <stdio.h>
#include <stdlib.h>

#include <tenure.h>

#define MEM_MANUAL 0
#define MEM_HEADER
#define MEM_TYPE(T, nrefs)       \
    static tn_type mem_type_##T; \
    enum { mem_references_##T = (nrefs) }
#define MEM_REGISTER(T) (mem_type_##T = mem_define(#T, sizeof(T), _Alignof(T), mem_references_##T))
#define MEM_NEW(T) ((T *)mem_checked(tn_new(mem_self, mem_type_##T)))
#define MEM_SET(obj, field, value) tn_store(mem_self, &(obj)->field, value)
#define MEM_INIT(obj, field, value) tn_init(&(obj)->field, value)
#define MEM_FREE(p) ((void)(p))
#define MEM_BLOCKING(statement) TN_BLOCKING(mem_self, statement)

typedef struct {
    size_t length;
    void *at[];
} MemRefs;
typedef struct {
    size_t length;
    unsigned char at[];
} MemBytes;

static tn_heap *mem_heap;
static tn_type mem_refs_type, mem_bytes_type;
static _Thread_local tn_thread *mem_self;

static inline void *mem_checked(void *object) {
    if (!object) {
        (void)fputs("out of memory\n", stderr);
        _Exit(EXIT_FAILURE);
    }
    return object;
}

static inline tn_type mem_define(const char *name, size_t size, size_t alignment,
                                 size_t references) {
    tn_field leading =
        tn_plain_field("references", 0, references * sizeof(void *), TN_FIELD_REFERENCE);
    tn_layout layout = {.name = name,
                        .size = size,
                        .alignment = alignment,
                        .fields = &leading,
                        .field_count = references != 0};
    return tn_define(mem_heap, &layout);
}

static inline void mem_thread_begin(void) { mem_self = mem_checked(tn_attach(mem_heap)); }

static inline void mem_thread_end(void) { tn_detach(mem_self); }

/* Runs after the workload has been timed. `compare` reads this line too. */
static void mem_report_pauses(void) {
    tn_stats stats = tn_heap_stats(mem_heap);
    double over =
        (double)stats.pauses_over_goal / (double)(stats.pauses.count ? stats.pauses.count : 1);
    printf("within_goal=%.4f p99_pause_ms=%.3f least_share=%.3f\n", 1 - over,
           (double)stats.pauses.p99 / 1e6, stats.least_share_10ms);
}

static inline void mem_init(size_t heap_limit_bytes) {
    mem_heap = tn_heap_create(&(tn_options){.max_heap = heap_limit_bytes});
    if (!mem_heap || atexit(mem_report_pauses) != 0) _Exit(EXIT_FAILURE);
    mem_refs_type = TN_DEFINE_TAIL(mem_heap, MemRefs, at, tn_reference_type(mem_heap));
    mem_bytes_type = tn_define(mem_heap, &(tn_layout){.name = "MemBytes",
                                                      .size = sizeof(MemBytes),
                                                      .element = TN_DEFINE(mem_heap, unsigned char),
                                                      .uninitialized = true});
    mem_thread_begin();
}

static inline MemRefs *mem_new_refs(size_t length) {
    MemRefs *refs = mem_checked(tn_new_array(mem_self, mem_refs_type, length));
    refs->length = length;
    return refs;
}

static inline MemBytes *mem_new_bytes(size_t length) {
    MemBytes *bytes = mem_checked(tn_new_array(mem_self, mem_bytes_type, length));
    bytes->length = length;
    return bytes;
}
