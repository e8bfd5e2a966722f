/* The public variables, and the calls that only get or set something. None takes the lock, so they
 * are safe in callbacks. */
#include "libgc/layer.h"

static void *return_null(size_t bytes) {
    (void)bytes;
    return NULL;
}

int never_stop(void) { return 0; }

layer gc = {.settings = {.stop_func = never_stop,
                         .warn_proc = default_warn,
                         .allocd_bytes_per_finalizer = 10000,
                         .min_bytes_allocd = 1,
                         .suspend_signal = OS_SIGPWR,
                         .thr_restart_signal = OS_SIGXCPU,
                         .max_prior_attempts = 1,
                         .rate = 10}};

int GC_all_interior_pointers = 1, GC_java_finalization = 1, GC_full_freq = 19;
int GC_dont_expand, GC_dont_gc, GC_dont_precollect, GC_finalize_on_demand, GC_find_leak;
int GC_gcj_debug_kind, GC_gcj_kind, GC_no_dls, GC_parallel, GC_use_entire_heap;
GC_word GC_free_space_divisor = 3, GC_gc_no, GC_max_retries, GC_non_gc_bytes;
unsigned long GC_time_limit = GC_TIME_UNLIMITED;
char *GC_stackbottom;
void *GC_least_plausible_heap_addr = (void *)UINTPTR_MAX, *GC_greatest_plausible_heap_addr;
GC_finalizer_notifier_proc GC_finalizer_notifier;
GC_abort_func GC_on_abort = default_abort;
GC_on_heap_resize_proc GC_on_heap_resize;
GC_oom_func GC_oom_fn = return_null;
GC_push_other_roots_proc GC_push_other_roots = push_thread_stacks;

/* libgc's private state, which only has to exist. */
EXPORT char GC_arrays[182768];

#define GETTER(T, name, place) \
    EXPORT T GC_get_##name(void) { return TN_LOAD_(place); }
#define ACCESSORS(T, name, place) \
    GETTER(T, name, place)        \
    EXPORT void GC_set_##name(T value) { TN_SET_(place, value); }
#define VARIABLE(T, name) ACCESSORS(T, name, GC_##name)
#define SETTING(T, name) ACCESSORS(T, name, gc.settings.name)

/* A change after start-up is ignored. */
#define EARLY_SETTING(T, name)                  \
    GETTER(T, name, gc.settings.name)           \
    EXPORT void GC_set_##name(T value) {        \
        if (!gc.heap) gc.settings.name = value; \
    }

VARIABLE(int, dont_expand)
VARIABLE(int, dont_precollect)
VARIABLE(int, finalize_on_demand)
VARIABLE(int, find_leak)
VARIABLE(int, full_freq)
VARIABLE(int, java_finalization)
VARIABLE(int, no_dls)
VARIABLE(GC_word, free_space_divisor)
VARIABLE(GC_word, max_retries)
VARIABLE(GC_word, non_gc_bytes)
VARIABLE(unsigned long, time_limit)
VARIABLE(GC_finalizer_notifier_proc, finalizer_notifier)
VARIABLE(GC_on_heap_resize_proc, on_heap_resize)
VARIABLE(GC_oom_func, oom_fn)
VARIABLE(GC_push_other_roots_proc, push_other_roots)
ACCESSORS(GC_abort_func, abort_func, GC_on_abort)
GETTER(GC_word, gc_no, GC_gc_no)
GETTER(int, parallel, GC_parallel)
GETTER(int, all_interior_pointers, GC_all_interior_pointers)

SETTING(GC_on_collection_event_proc, on_collection_event)
SETTING(GC_on_thread_event_proc, on_thread_event)
SETTING(GC_start_callback_proc, start_callback)
SETTING(GC_stop_func, stop_func)
SETTING(GC_warn_proc, warn_proc)
SETTING(GC_await_finalize_proc, await_finalize_proc)
SETTING(GC_toggleref_func, toggleref_func)
SETTING(GC_word, allocd_bytes_per_finalizer)
SETTING(size_t, min_bytes_allocd)
SETTING(int, disable_automatic_collection)
SETTING(int, force_unmap_on_gcollect)
SETTING(int, manual_vdb_allowed)
SETTING(int, max_prior_attempts)
SETTING(int, rate)
EARLY_SETTING(int, pages_executable)
EARLY_SETTING(int, suspend_signal)
EARLY_SETTING(int, thr_restart_signal)

EXPORT void GC_set_handle_fork(int mode) {
    if (!gc.heap) gc.settings.handle_fork = mode;
}

EXPORT void GC_set_markers_count(unsigned count) { gc.settings.markers = count; }
EXPORT void GC_set_max_heap_size(GC_word bytes) { gc.most_heap_size = bytes; }

EXPORT void GC_set_all_interior_pointers(int on) {
    GC_all_interior_pointers = on != 0;
    if (gc.heap) follow_interior_pointers();
}

EXPORT void GC_set_time_limit_tv(struct GC_timeval_s limit) {
    GC_time_limit = limit.tv_ms;
    gc.settings.time_limit_ns = limit.tv_nsec;
}

EXPORT struct GC_timeval_s GC_get_time_limit_tv(void) {
    return (struct GC_timeval_s){GC_time_limit, gc.settings.time_limit_ns};
}

EXPORT unsigned GC_get_version(void) { return 8 << 16 | 2 << 8 | 2; }

/* ---- Incremental mode is never on, but a collection that is begun in it is owed. ---- */

EXPORT void GC_enable_incremental(void) {
    ensure_started();
    gc.settings.incremental = true;
}

EXPORT int GC_is_incremental_mode(void) { return 0; }
EXPORT int GC_incremental_protection_needs(void) { return 0; }
EXPORT void GC_start_incremental_collection(void) { TN_SET_(gc.wanted, gc.settings.incremental); }
EXPORT void GC_change_stubborn(const void *object) { (void)object; }
EXPORT void GC_end_stubborn_change(const void *object) { (void)object; }
EXPORT void GC_ptr_store_and_dirty(void *slot, const void *value) { *(const void **)slot = value; }
EXPORT void GC_noop1(GC_word word) { tn_keep_alive((const void *)word); }
