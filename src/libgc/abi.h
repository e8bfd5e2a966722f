/* The types and constants of libgc's binary interface. tests/libgc/check_interface.sh builds the
 * layer once more with libgc's own headers in their place, so that the compiler checks every
 * signature. */
#ifndef TENURE_LIBGC_ABI_H
#define TENURE_LIBGC_ABI_H

#include <stddef.h>

/* The exports' prototypes are in libgc's headers. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#define EXPORT __attribute__((visibility("default")))

#ifndef GC_H
typedef unsigned long GC_word;
typedef GC_word GC_descr;

enum { GC_SUCCESS, GC_DUPLICATE, GC_NO_MEMORY, GC_UNIMPLEMENTED, GC_NOT_FOUND };
enum { GC_DS_LENGTH, GC_DS_BITMAP, GC_DS_PROC, GC_DS_PER_OBJECT, GC_DS_TAGS = 3 };
enum { GC_MAX_MARK_PROCS = 64, GC_RESERVED_MARK_PROCS = 8, GC_INDIR_PER_OBJ_BIAS = 16 };
enum { GC_TYPE_DESCR_LEN = 40, GC_TIME_UNLIMITED = 999999 };

typedef enum {
    GC_EVENT_START,
    GC_EVENT_MARK_START,
    GC_EVENT_MARK_END,
    GC_EVENT_RECLAIM_START,
    GC_EVENT_RECLAIM_END,
    GC_EVENT_END,
    GC_EVENT_PRE_STOP_WORLD,
    GC_EVENT_POST_STOP_WORLD,
    GC_EVENT_PRE_START_WORLD,
    GC_EVENT_POST_START_WORLD,
    GC_EVENT_THREAD_SUSPENDED,
    GC_EVENT_THREAD_UNSUSPENDED,
} GC_EventType;

typedef enum { GC_TOGGLE_REF_DROP, GC_TOGGLE_REF_STRONG, GC_TOGGLE_REF_WEAK } GC_ToggleRefStatus;

struct GC_ms_entry;
struct GC_stack_base {
    void *mem_base;
};
struct GC_timeval_s {
    unsigned long tv_ms, tv_nsec;
};
struct GC_prof_stats_s {
    GC_word heapsize_full, free_bytes_full, unmapped_bytes, bytes_allocd_since_gc,
        allocd_bytes_before_gc;
    GC_word non_gc_bytes, gc_no, markers_m1, bytes_reclaimed_since_gc, reclaimed_bytes_before_gc;
    GC_word expl_freed_bytes_since_gc, obtained_from_os_bytes;
};

typedef void *(*GC_oom_func)(size_t bytes);
typedef void (*GC_on_heap_resize_proc)(GC_word new_size);
typedef void (*GC_on_collection_event_proc)(GC_EventType event);
typedef void (*GC_on_thread_event_proc)(GC_EventType event, void *thread);
typedef void (*GC_finalizer_notifier_proc)(void);
typedef int (*GC_stop_func)(void);
typedef void (*GC_finalization_proc)(void *object, void *data);
typedef GC_ToggleRefStatus (*GC_toggleref_func)(void *object);
typedef void (*GC_await_finalize_proc)(void *object);
typedef void (*GC_warn_proc)(char *format, GC_word argument);
typedef void (*GC_abort_func)(const char *message);
typedef void *(*GC_fn_type)(void *data);
typedef void *(*GC_stack_base_func)(struct GC_stack_base *base, void *data);
typedef int (*GC_has_static_roots_func)(const char *module, void *start, size_t bytes);
typedef struct GC_ms_entry *(*GC_mark_proc)(GC_word *object, struct GC_ms_entry *top,
                                            struct GC_ms_entry *limit, GC_word environment);
typedef void (*GC_describe_type_fn)(void *object, char *text);
typedef void (*GC_start_callback_proc)(void);
typedef void (*GC_push_other_roots_proc)(void);
typedef void (*GC_reachable_object_proc)(void *object, size_t bytes, void *data);
typedef int (*GC_disclaim_proc)(void *object);

struct GC_finalizer_closure {
    GC_finalization_proc proc;
    void *cd;
};
#endif

/* Clients read and write these at any time, and an executable may have its own copy of one. */
EXPORT extern int GC_all_interior_pointers, GC_dont_expand, GC_dont_gc, GC_dont_precollect,
    GC_finalize_on_demand;
EXPORT extern int GC_find_leak, GC_full_freq, GC_gcj_debug_kind, GC_gcj_kind, GC_java_finalization,
    GC_no_dls, GC_parallel;
EXPORT extern int GC_use_entire_heap;
EXPORT extern GC_word GC_free_space_divisor, GC_gc_no, GC_max_retries, GC_non_gc_bytes;
EXPORT extern unsigned long GC_time_limit;
EXPORT extern char *GC_stackbottom;
EXPORT extern void *GC_least_plausible_heap_addr, *GC_greatest_plausible_heap_addr;
EXPORT extern GC_finalizer_notifier_proc GC_finalizer_notifier;
EXPORT extern GC_abort_func GC_on_abort;
EXPORT extern GC_on_heap_resize_proc GC_on_heap_resize;
EXPORT extern GC_oom_func GC_oom_fn;
EXPORT extern GC_push_other_roots_proc GC_push_other_roots;

#endif
