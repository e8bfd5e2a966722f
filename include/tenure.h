/* Tenure: a generational, moving garbage collector for C.
 *
 * Three rules make a program correct:
 *   1. Describe each type's references, with TN_DEFINE or its relatives.
 *   2. Write references into heap objects with tn_store.
 *   3. Register any reference kept outside the heap and the C stack.
 *
 * Functions that take a tn_thread belong to the thread that attached it. Those that take a tn_heap
 * may be called by any thread. Neither kind may be called from a trace or root callback. A call
 * marked "safepoint" may collect, and so move any object that no stack or ambiguous word pins. */
#ifndef TENURE_H
#define TENURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* This loop optimisation can leave only addresses outside an array in registers, where a scan of
 * the stack would not know them. Older versions of gcc, in which the pragma drops other flags, need
 * -fno-ivopts. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 12 && !defined(TN_PRECISE_ONLY)
#pragma GCC optimize("no-ivopts")
#endif

#define TN_VERSION "0.2.0"

#ifndef TN_API
#define TN_API __attribute__((visibility("default")))
#endif
#define TN_INLINE static inline __attribute__((always_inline, unused))

/* An inline function that the library also exports, under the same name. */
#ifndef TN_PATH
#define TN_PATH TN_INLINE
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tn_heap tn_heap;
typedef struct tn_thread tn_thread;
typedef struct tn_visitor tn_visitor;
typedef struct tn_fiber tn_fiber;
typedef const struct tn_type_info *tn_type;

/* ---- Heaps ---------------------------------------------------------------------------------- */

typedef enum tn_gear { TN_GEAR_AUTO, TN_GEAR_COPY, TN_GEAR_IN_PLACE, TN_GEAR_UNTRACED } tn_gear;
typedef enum tn_compaction { TN_COMPACT_AUTO, TN_COMPACT_ALWAYS } tn_compaction;

#define TN_MICROSECONDS(n) ((uint64_t)((n)*UINT64_C(1000)))
#define TN_MILLISECONDS(n) ((uint64_t)((n)*UINT64_C(1000000)))

/* For `gc_threads` and `preempt_signal`, where zero would mean the default. */
#define TN_NONE (~0U)

/* Zero means the default. TENURE_OPTIONS overrides each field; docs/options.md describes them. */
typedef struct tn_options {
    size_t max_heap;
    uint64_t pause_goal; /* in nanoseconds */
    unsigned gc_threads;
    unsigned preempt_signal;
    bool advisory_requests;
    bool log;
    bool verify;
    unsigned stress;
    size_t eden_size;
    unsigned tenuring_age;
    tn_gear gear;
    tn_compaction compaction;
    bool eager;
    bool manual_finalizers;
    bool scan_statics;
    const char *trace, *snapshot, *profile; /* file names, which are copied */
    bool snapshot_contents;
    unsigned snapshot_signal;
    size_t profile_interval;
} tn_options;

/* `options` may be NULL. On failure, says why on standard error and returns NULL. */
TN_API tn_heap *tn_heap_create(const tn_options *options);

/* Runs the destructors, but no finalizers, and frees every object, type, root and handle. Detaches
 * the caller; other threads must have left. */
TN_API void tn_heap_destroy(tn_heap *heap);

/* Changes the limit, collecting if the heap is above it. Returns false, and keeps the old limit,
 * if the live data does not fit or the value is out of range. Safepoint. */
TN_API bool tn_set_max_heap(tn_thread *self, size_t bytes);

/* Called on the allocating thread when `bytes` cannot be had. Return true to try again, perhaps
 * after dropping data or raising the limit, or false to make the allocation return NULL. */
typedef bool (*tn_exhaustion_handler)(tn_thread *self, size_t bytes, void *data);
TN_API void tn_on_exhaustion(tn_heap *heap, tn_exhaustion_handler handler, void *data);

/* ---- Threads -------------------------------------------------------------------------------- */

/* Attaches the calling thread, whose stack and registers then keep objects alive and in place.
 * Calls nest. Returns NULL if there is no memory for it. */
TN_API tn_thread *tn_attach(tn_heap *heap);

/* The same, but the stack is not scanned: across a safepoint, only roots and handles count. */
TN_API tn_thread *tn_attach_precise(tn_heap *heap);

/* A thread that exits while attached is detached for it. */
TN_API void tn_detach(tn_thread *self);

TN_API tn_heap *tn_heap_of(const tn_thread *self);

/* The calling thread's attachment to `heap`, or with NULL its latest to any. NULL if it has none.
 */
TN_API tn_thread *tn_current(tn_heap *heap);

/* Lets a waiting collection start. Put it in long loops that do not allocate: a thread that reaches
 * no safepoint is stopped by a signal, wherever it is, which takes longer. Safepoint. */
TN_PATH void tn_poll(tn_thread *self);

/* Between these, the signal never stops the thread, so collections come only at its safepoints. It
 * must poll, or they wait. They nest. */
TN_API void tn_begin_polling(tn_thread *self);
TN_API void tn_end_polling(tn_thread *self);

/* Bracket code that no collection may interrupt: where references are hidden or half copied, or
 * what a trace callback reads is inconsistent. They nest. There must be no safepoint inside. */
TN_PATH void tn_begin_update(tn_thread *self);
TN_PATH void tn_end_update(tn_thread *self);

/* Bracket code that may block; collections go on without the thread meanwhile. Both must be called
 * from the same function, and the code between them must not read or write references. Safepoint.
 */
TN_INLINE void tn_enter_safe_region(tn_thread *self);
TN_INLINE void tn_leave_safe_region(tn_thread *self);

#define TN_BLOCKING(self, ...)             \
    do {                                   \
        tn_thread *tn_blocked_ = (self);   \
        tn_enter_safe_region(tn_blocked_); \
        __VA_ARGS__;                       \
        tn_leave_safe_region(tn_blocked_); \
    } while (0)

/* Sleeps in a safe region if `*word` is `seen`: until tn_wake, for up to this long or TN_FOREVER,
 * or for no reason. Returns the time that is left. The word must not move. Safepoint. */
TN_API uint64_t tn_wait(tn_thread *self, uint32_t *word, uint32_t seen, uint64_t nanoseconds);
TN_API void tn_wake(uint32_t *word, unsigned most_threads);

/* ---- Types ---------------------------------------------------------------------------------- */

typedef enum tn_field_kind {
    TN_FIELD_REFERENCE, /* null, the start of an object, or an address outside the heap */
    TN_FIELD_INTERIOR,  /* the same, or any byte inside an object */
    TN_FIELD_TAGGED,    /* a reference if its low bits hold one of a set of tags */
    TN_FIELD_NAN_BOXED, /* a reference if its high bits lie in a range */
    TN_FIELD_PAIR,      /* a reference if a separate tag lies in a range */
    TN_FIELD_AMBIGUOUS, /* any word; pins the object that it points into, if there is one */
    TN_FIELD_NESTED,    /* a struct of another type */
    TN_FIELD_WEAK, /* a reference that is cleared rather than keep its object: see tn_load_weak */
} tn_field_kind;

/* One member of a struct, or a member that is an array of them. The macros in tenure/define.h
 * (TN_REF, TN_TAGGED and so on) fill it in. */
typedef struct tn_field {
    const char *name;
    size_t offset, size;
    tn_field_kind kind;
    unsigned bits;                /* TAGGED: of the tag. NAN_BOXED: of the address. */
    uint64_t tags;                /* TAGGED: bit t is set if tag t is a reference. PAIR: a mask. */
    uint64_t first_tag, last_tag; /* NAN_BOXED and PAIR: the tags of references, inclusive */
    size_t tag_offset, tag_size;  /* PAIR */
    tn_type nested;               /* NESTED */
} tn_field;

/* Calls tn_visit on each reference that `object` holds, in itself or in memory that it owns. It
 * runs in a pause, maybe several times, and also on objects that are still all zeros. It
 * must not read any other heap object. */
typedef void (*tn_trace_fn)(tn_visitor *visitor, void *object);

/* `slot` is the address of a reference, which is updated if its object has moved. */
TN_API void tn_visit(tn_visitor *visitor, void *slot);

/* The same for a slot that is set to NULL when its object dies; and for a key that is, and takes
 * its value with it. These happen in a pause, so the program reads such slots as it likes. After
 * changing which slots an object reports as weak, call tn_wrote_object. */
TN_API void tn_visit_weak(tn_visitor *visitor, void *slot);
TN_API void tn_visit_ephemeron(tn_visitor *visitor, void *key_slot, void *value_slot);

typedef struct tn_layout {
    const char *name;
    size_t size;      /* of the fixed part; with a tail, the tail's offset */
    size_t alignment; /* a power of two up to 64; every object has at least 8 */
    const tn_field *fields;
    size_t field_count;
    const char *tail_name; /* for messages; may be NULL */
    tn_type element;       /* of the variable tail, if there is one */
    size_t element_size;   /* if not zero, `element` must be set and be this big */
    tn_trace_fn trace;
    bool uninitialized;    /* new objects are not zeroed; only for types without references */
    bool concurrent_trace; /* `trace` may run beside the program, and on several threads at once */
} tn_layout;

/* The same layout always gives the same type. Each of these returns NULL for a bad description,
 * after naming the mistake on standard error. */
TN_API tn_type tn_define(tn_heap *heap, const tn_layout *layout);
TN_API tn_type tn_define_array(tn_heap *heap, tn_type element);

/* The same type, but its objects never move. */
TN_API tn_type tn_immovable(tn_heap *heap, tn_type type);

/* Frees what a dead object owned outside the heap. It is given a copy, whose references lead
 * nowhere, and which may be all zeros. It runs inside some thread's allocation or request for a
 * collection, and may call nothing here but tn_external_freed. */
typedef void (*tn_destructor_fn)(tn_heap *heap, void *object);

/* The same type, with a destructor. It must have no tail, and at most 8 KiB. */
TN_API tn_type tn_with_destructor(tn_heap *heap, tn_type type, tn_destructor_fn destroy);

/* One reference, one weak one, and one conservatively scanned word: elements for arrays, tails and
 * roots. */
TN_API tn_type tn_reference_type(tn_heap *heap);
TN_API tn_type tn_weak_type(tn_heap *heap);
TN_API tn_type tn_ambiguous_type(tn_heap *heap);

TN_API const char *tn_type_name(tn_type type);

/* ---- Objects -------------------------------------------------------------------------------- */

/* A zeroed object, or NULL if the heap is exhausted. Safepoints. */
TN_PATH void *tn_new(tn_thread *self, tn_type type);
TN_PATH void *tn_new_array(tn_thread *self, tn_type type, size_t length);

/* Like realloc, for an array of `length` elements: new elements are zero, and the result may be
 * another object. On NULL, `array` is unchanged. Safepoint. */
TN_API void *tn_resize(tn_thread *self, void *array, size_t length, size_t new_length);

/* Objects have no header, so an array's length is not kept: its size and capacity are those of its
 * cell, at least what was asked for. An address outside the heap gives NULL or zero. */
TN_API tn_type tn_type_of(const tn_thread *self, const void *object);
TN_API size_t tn_size_of(const tn_thread *self, const void *object);
TN_API size_t tn_capacity_of(const tn_thread *self, const void *object);
TN_API bool tn_is_old(const tn_thread *self, const void *object);

/* Stores a reference with the write barrier. `value` is evaluated first, so it may allocate. */
#define tn_store(self, slot, value) TN_STORE_(self, tn_slot_, slot, value)

/* The same, for a slot in `malloc` memory that `owner`'s trace callback visits. */
#define tn_store_in(self, owner, slot, value) TN_STORE_(self, owner, slot, value)

/* The same, for a tagged, NaN-boxed or ambiguous word. */
TN_PATH void tn_store_word(tn_thread *self, void *slot, uintptr_t word);
TN_PATH void tn_store_word_in(tn_thread *self, const void *owner, void *slot, uintptr_t word);

/* The same, for code that has no tn_thread at hand. It looks up the caller's. */
TN_API void tn_store_current(void *slot, const void *value);

/* The same, for both halves of a pair, which the collector never sees apart. */
#define tn_store_pair(self, slot, word, tag_slot, tag) \
    TN_STORE_PAIR_(self, slot, word, tag_slot, tag)

/* Keeps an object alive and in place up to here, whatever the compiler makes of the code before. */
TN_PATH void tn_keep_alive(const void *object);

/* Stores without the barrier, into an object made since the thread's last safepoint, tn_copy or
 * tn_fill. */
#define tn_init(slot, value) ((void)(*(slot) = (value)))

/* Atomic, sequentially consistent access to a reference that threads share. A failed
 * tn_compare_exchange writes the reference that it found to `*expected`. */
TN_PATH void *tn_load(const void *slot);
TN_PATH void *tn_exchange(tn_thread *self, void *slot, const void *value);
TN_PATH bool tn_compare_exchange(tn_thread *self, void *slot, void *expected, const void *value);

/* memmove with barriers, for `count` values of type `element`: array elements, or one struct.
 * tn_fill stores `count` copies of the one at `value`. Either side may lie outside the heap. */
TN_API void tn_copy(tn_thread *self, void *to, const void *from, size_t count, tn_type element);
TN_API void tn_fill(tn_thread *self, void *to, const void *value, size_t count, tn_type element);

/* The barrier for a range, or a whole object, that was written without one, as by memmove or qsort.
 * The writing and this call go together between tn_begin_update and tn_end_update. */
TN_API void tn_wrote_range(tn_thread *self, const void *start, size_t bytes);
TN_API void tn_wrote_object(tn_thread *self, const void *object);

/* Between these, any thread may write references into the object, or the memory that its trace
 * callback visits, without barriers: for an interpreter's stack. Each pause meanwhile scans all of
 * it. They nest. */
TN_API void tn_begin_writing(tn_thread *self, const void *object);
TN_API void tn_end_writing(tn_thread *self, const void *object);

/* Keeps the object around an address alive and in place, until it is unpinned as many times. */
TN_API void tn_pin(tn_thread *self, const void *object);
TN_API void tn_unpin(tn_thread *self, const void *object);

/* A number that the object keeps for life, wherever it moves. It is never zero. */
TN_API uint32_t tn_hash(tn_thread *self, const void *object);

/* ---- Roots and handles ---------------------------------------------------------------------- */

typedef struct tn_root tn_root;

/* Makes `count` values of type `element` at `start` roots; stores to them need no barrier. `name`
 * is for messages, and is not copied. Returns NULL if there is no memory, or the type is unfit. */
TN_API tn_root *tn_add_roots(tn_heap *heap, const char *name, void *start, size_t count,
                             tn_type element);

/* The same, but removed when the thread detaches: for thread-local variables. */
TN_API tn_root *tn_add_thread_roots(tn_thread *self, const char *name, void *start, size_t count,
                                    tn_type element);

/* Registers one pointer variable, or an array of them. */
#define TN_ADD_ROOT(heap, variable) \
    tn_add_roots(heap, #variable, &(variable), TN_WORDS_(variable), tn_reference_type(heap))
#define TN_ADD_THREAD_ROOT(self, variable)                                 \
    tn_add_thread_roots(self, #variable, &(variable), TN_WORDS_(variable), \
                        tn_reference_type(tn_heap_of(self)))

/* `trace(visitor, data)` reports roots with tn_visit, under the rules for trace callbacks. */
TN_API tn_root *tn_add_root_callback(tn_heap *heap, const char *name, tn_trace_fn trace,
                                     void *data);

/* Has `verify` report any root or object that refers into this range, calling it `name`. It is
 * removed as a root is. */
TN_API tn_root *tn_add_forbidden_range(tn_heap *heap, const char *name, void *start, size_t bytes);

TN_API void tn_remove_root(tn_heap *heap, tn_root *root);

/* A scoped handle is a root that lasts until the scope around it closes. It is read and written as
 * `handle->object`, by its own thread. tn_handle_new returns NULL if there is no memory. */
typedef struct tn_handle {
    void *object;
} tn_handle;

typedef struct tn_scope {
    tn_handle *top;
} tn_scope;

TN_PATH tn_scope tn_scope_open(tn_thread *self);
TN_PATH void tn_scope_close(tn_thread *self, tn_scope scope);
TN_PATH tn_handle *tn_handle_new(tn_thread *self, void *object);

/* A global handle lasts until it is freed, and any attached thread may use it. tn_global_new is a
 * safepoint, and returns NULL if the heap is exhausted. */
typedef struct tn_global tn_global;

TN_API tn_global *tn_global_new(tn_thread *self, void *object);
TN_API void *tn_global_get(tn_thread *self, const tn_global *global);
TN_API void tn_global_set(tn_thread *self, tn_global *global, void *object);
TN_API void tn_global_free(tn_thread *self, tn_global *global);

/* ---- Collections ---------------------------------------------------------------------------- */

/* Collects the young generation; or everything; or everything, and then packs the heap and returns
 * free memory to the system. With `advisory_requests`, only if it is due anyway. Safepoints. */
TN_API void tn_collect_young(tn_thread *self);
TN_API void tn_collect(tn_thread *self);
TN_API void tn_compact(tn_thread *self);

/* For a runtime that has run out of something that objects own: tn_collect, but never advisory, and
 * it can clear all soft references. It waits for destructors on other threads too. Safepoint. */
TN_API void tn_reclaim(tn_thread *self, bool soft_too);

/* Does work that is at least half due, for up to this long. Returns whether there is more. For the
 * idle end of a frame. Safepoint. */
TN_API bool tn_collect_for(tn_thread *self, uint64_t nanoseconds);

/* While any thread has it disabled, no object moves or is found dead, requests do nothing, and an
 * allocation fails if the heap is at its limit. They nest. The first is a safepoint. */
TN_API void tn_disable_collection(tn_thread *self);
TN_API void tn_enable_collection(tn_thread *self);

/* Report memory outside the heap that objects own, so that its growth causes collections. The first
 * is a safepoint. */
TN_API void tn_external_allocated(tn_thread *self, size_t bytes);
TN_API void tn_external_freed(tn_heap *heap, size_t bytes);

/* Collects, and then calls `visit` on each live object until it returns false. Collection is
 * disabled meanwhile. Returns false if it already was. Safepoint. */
typedef bool (*tn_walk_fn)(tn_thread *self, void *object, void *data);
TN_API bool tn_walk(tn_thread *self, tn_walk_fn visit, void *data);

typedef struct tn_collection {
    bool ended; /* if not, only `requested` is known */
    bool requested;
    bool full; /* it finished a marking */
    uint64_t pause_ns;
    size_t bytes_before, bytes_after; /* in objects, dead or alive */
} tn_collection;

/* Called just before each pause and just after it, while other threads run. It may call only those
 * functions that take a tn_heap, and must not wait for an attached thread. NULL removes it. */
typedef void (*tn_collection_fn)(tn_heap *heap, const tn_collection *collection, void *data);
TN_API void tn_on_collection(tn_heap *heap, tn_collection_fn callback, void *data);

typedef enum tn_phase {
    TN_PHASE_SAFEPOINT, /* waiting for threads to stop */
    TN_PHASE_SCAVENGE,
    TN_PHASE_MARK, /* in pauses of all threads */
    TN_PHASE_COMPACT,
    TN_PHASE_ASSIST,     /* one thread marking, sweeping or waiting for memory, as it allocates */
    TN_PHASE_BACKGROUND, /* helpers working beside the program: the only phase that is no pause */
    TN_PHASES,
} tn_phase;

/* In nanoseconds. The percentiles are rounded up, by at most 3%. */
typedef struct tn_times {
    uint64_t count, total, p50, p90, p99, p999, max;
} tn_times;

typedef struct tn_stats {
    uint64_t young_collections; /* pauses that did not finish a marking */
    uint64_t full_collections;  /* those that did */
    uint64_t last_resorts;      /* those of them that had to stop the program for all of it */
    uint64_t copying_scavenges, in_place_scavenges, untraced_scavenges; /* by gear */
    uint64_t abandoned_scavenges; /* that ran out of time, and promoted what they had not reached */
    uint64_t parallel_pauses, compactions;
    uint64_t exhaustions; /* allocations that failed, or went to the handler */
    uint64_t preemptions; /* threads stopped by the signal */

    /* Totals since the heap was made. Threads' buffers count as allocated until they come back. */
    uint64_t allocated_bytes, copied_bytes, promoted_bytes, compacted_bytes;

    size_t live_bytes;      /* found by the last full collection */
    size_t object_bytes;    /* in objects now, dead or alive */
    size_t used_bytes;      /* in blocks that hold objects, and side tables */
    size_t committed_bytes; /* the same, and free blocks not yet returned to the system */
    size_t max_heap, eden_size, survivor_size;
    size_t external_bytes;
    size_t ready_finalizers; /* that have yet to finish */
    unsigned helper_threads; /* that have started */

    tn_times pauses; /* collections, and each time that a thread helps or waits as it allocates */
    tn_times time_to_safepoint;
    uint64_t pauses_over_goal;
    uint64_t phase_ns[TN_PHASES];
    uint64_t elapsed_ns;

    /* The share of the time outside pauses, from 0 to 1: in all, and the least in any window of
     * 1, 10 and 100 ms (the minimum mutator utilisation). */
    double program_share, least_share_1ms, least_share_10ms, least_share_100ms;
} tn_stats;

TN_API tn_stats tn_heap_stats(tn_heap *heap);

#include "tenure/control.h"
#include "tenure/define.h"
#include "tenure/inline.h"
#include "tenure/inspect.h"
#include "tenure/references.h"

#ifdef __cplusplus
}
#endif

#endif
