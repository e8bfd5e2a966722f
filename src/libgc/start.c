/* Start-up, the environment, the allocation lock, and fork. */
#include "libgc/layer.h"

#include "base/options.h"
#include "threads/safepoint.h"

#include <errno.h>

OS_THREAD_LOCAL client_thread *this_client;
OS_THREAD_LOCAL client_thread *active_client;

/* ---- The lock ---- */

#define NEEDS_THE_LOCK "a callback of the collector made a call that needs the allocation lock"

static void init_lock(void) {
    pthread_mutexattr_t checked;
    pthread_mutexattr_init(&checked);
    pthread_mutexattr_settype(&checked, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&gc.heap->world.lock, &checked);
    pthread_mutexattr_destroy(&checked);
}

/* A thread that has been suspended must not keep the lock that resuming it needs. */
static void wait_for_lock(void *locked) {
    pthread_mutex_lock(&gc.heap->world.lock);
    *(bool *)locked =
        !this_client || !this_client->mutator->suspended || this_client->mutator->safe_frame;
    if (!*(bool *)locked) pthread_mutex_unlock(&gc.heap->world.lock);
}

/* From before this thread takes the lock until after it has let go. */
static OS_THREAD_LOCAL bool uses_lock;

/* libgc has no lock until there are threads, so a program with one may ask for it twice, or jump
 * out of a signal handler halfway through taking it. */
static NOINLINE void take_lock_again(void) {
    if (this_client && this_client->collecting) gc_abort(NEEDS_THE_LOCK);
    if (this_client && gc.heap->world.mutators == this_client->mutator &&
        !this_client->mutator->next)
        init_lock();
}

/* A thread that waits counts as stopped, so a collection needs no signal for it, and it may have
 * blocked them all. */
void gc_lock(void) {
    ensure_started();
    preemption_unblock();
    if (UNLIKELY(uses_lock)) take_lock_again();
    uses_lock = true;
    for (unsigned turns = 0; turns < 100; os_back_off(&turns)) {
        if (pthread_mutex_trylock(&gc.heap->world.lock) == 0) return;
    }
    if (pushing_to) gc_abort(NEEDS_THE_LOCK);
    os_signal_mask signals;
    os_block_signals(&signals);
    for (bool locked = false; !locked;) run_stopped(wait_for_lock, &locked);
    os_restore_signals(&signals);
}

void gc_unlock(void) {
    pthread_mutex_unlock(&gc.heap->world.lock);
    uses_lock = false;
}

void gc_lock_unsignalled(os_signal_mask *saved) {
    gc_lock();
    os_block_signals(saved);
}

void gc_unlock_unsignalled(const os_signal_mask *saved) {
    gc_unlock();
    os_restore_signals(saved);
}

EXPORT void GC_alloc_lock(void) { gc_lock(); }
EXPORT void GC_alloc_unlock(void) { gc_unlock(); }

EXPORT void *GC_call_with_alloc_lock(GC_fn_type function, void *data) {
    gc_lock();
    void *result = function(data);
    gc_unlock();
    return result;
}

bool make_room(void *array, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity) return true;
    void *grown = reallocarray(*(void **)array, 2 * count + 16, size);
    if (!grown) return false;
    *(void **)array = grown;
    *capacity = 2 * count + 16;
    return true;
}

/* ---- Fork ---- */

static void before_fork(void) {
    gc_lock();
    abandon_background();
}

static void after_fork_in_child(void) {
    os_after_fork();
    background_after_fork();
    world_forget_others(&gc.heap->world);
    forget_markers();
    init_lock();
    uses_lock = false;
}

static bool forks_by_hand(void) { return gc.settings.handle_fork < 0; }

EXPORT void GC_atfork_prepare(void) {
    if (forks_by_hand()) before_fork();
}

EXPORT void GC_atfork_parent(void) {
    if (forks_by_hand()) gc_unlock();
}

EXPORT void GC_atfork_child(void) {
    if (forks_by_hand()) after_fork_in_child();
}

/* ---- The environment ---- */

/* Zero if the variable is unset, or is no number. Sizes may end in k, M or G. */
static size_t number_from(const char *name) {
    const char *letters = os_environment(name);
    if (!letters || !*letters) return 0;
    char *end;
    errno = 0;
    size_t number = strtoul(letters, &end, 10);
    const char *units = "kmg", *unit = *end ? strchr(units, *end | ' ') : NULL;
    unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
    if (!errno && end != letters && !strchr(letters, '-') && !end[unit != NULL] &&
        number <= SIZE_MAX >> shift)
        return number << shift;
    gc_say("GC Warning: %s is \"%.40s\", which is not a number such as 64 or 64M; ignoring it\n",
           name, letters);
    return 0;
}

static void read_switches(void) {
    if (os_environment("GC_DONT_GC")) GC_dont_gc = 1;
    if (os_environment("GC_FIND_LEAK")) GC_find_leak = 1;
    if (os_environment("GC_ALL_INTERIOR_POINTERS")) GC_all_interior_pointers = 1;
    gc.settings.never_in_background = os_environment("GC_DISABLE_INCREMENTAL");
    gc.settings.dump_regularly = os_environment("GC_DUMP_REGULARLY");
    gc.settings.abort_on_leak = os_environment("GC_ABORT_ON_LEAK");
    gc.settings.loop_on_abort = os_environment("GC_LOOP_ON_ABORT");
    const char *letters = os_environment("GC_FORCE_UNMAP_ON_GCOLLECT");
    if (letters) gc.settings.force_unmap_on_gcollect = strcmp(letters, "0") != 0;
    if ((letters = os_environment("GC_USE_ENTIRE_HEAP")))
        GC_use_entire_heap = strcmp(letters, "0") != 0;
    if ((letters = os_environment("GC_UNMAP_THRESHOLD")))
        gc.settings.never_unmap = strcmp(letters, "0") == 0;
    if (!(letters = os_environment("GC_LOG_FILE"))) return;
    int descriptor = os_open_log(letters);
    if (descriptor < 0) gc_say("GC Warning: cannot open GC_LOG_FILE, %.200s\n", letters);
    if (descriptor >= 0) gc_print_to(descriptor);
}

static void read_numbers(void) {
    size_t number;
    if ((number = number_from("GC_MAXIMUM_HEAP_SIZE"))) gc.most_heap_size = number;
    if ((number = number_from("GC_INITIAL_HEAP_SIZE"))) gc.least_heap_size = number;
    if ((number = number_from("GC_FREE_SPACE_DIVISOR"))) GC_free_space_divisor = number;
    if ((number = number_from("GC_FULL_FREQUENCY")))
        GC_full_freq = (int)min_size(number, INT32_MAX);
    if ((number = number_from("GC_PAUSE_TIME_TARGET"))) GC_time_limit = number;
    if ((number = number_from("GC_MARKERS")) ||
        (!gc.settings.markers && (number = number_from("GC_NPROCS"))))
        gc.settings.markers = (unsigned)min_size(number, 1 + MAX_HELPERS);
}

/* ---- Start-up ---- */

static tn_heap *make_bare_heap(void) {
    unsigned markers = (unsigned)min_size(gc.settings.markers, 1 + MAX_HELPERS);
    tn_heap *heap = heap_create(
        &(tn_options){.gc_threads = markers == 1 ? TN_NONE : (unsigned)excess(markers, 1)}, true);
    if (!heap) gc_abort("cannot start: the heap cannot be made");
    /* gdb stops at each SIGPWR, and lets this one pass. */
    if (gc.settings.suspend_signal == OS_SIGPWR && os_is_debugged())
        gc.settings.suspend_signal = os_signal_named(NULL);
    if (heap->options.preempt_signal && heap->world.preempt_signal)
        gc.settings.suspend_signal = heap->world.preempt_signal;
    heap->world.preempt_signal = gc.settings.suspend_signal;
    heap->world.on_detach = forget_client;
    heap->crew.chore = bare_chore;
    prepare_inspection(heap);
    if (!tn_add_root_callback(heap, "libgc's roots", report_roots, NULL))
        gc_abort("cannot start: no memory");
    return heap;
}

/* Valgrind would report the helpers' memory as lost. */
static void find_leaks_at_exit(void) {
    if (!(GC_find_leak || checker_is_valgrind()) || (this_client && this_client->collecting))
        return;
    ensure_registered();
    gc_lock();
    if (GC_find_leak) collect_all(CAUSE_REQUEST, NULL);
    stop_markers();
    gc_unlock();
}

static OS_THREAD_LOCAL bool is_starting;

static void start_once(void) {
    int saved_errno = errno;
    is_starting = gc.init_called = true;
    read_switches();
    read_numbers();
    tn_heap *heap = make_bare_heap();
    pool *blocks = &heap->space.pool;
    gc.map = blocks->map;
    gc.most_bytes = blocks->limit;
    blocks->limit = 0;
    GC_least_plausible_heap_addr =
        gc.map.base - WORD; /* so that the variable itself keeps no object */
    GC_greatest_plausible_heap_addr = gc.map.base + gc.map.span;
    if (gc.settings.pages_executable && !pool_make_executable(blocks))
        gc_abort("the heap cannot be made executable");
    for (size_t granules = 0; granules < COUNT_OF(gc.class_of); granules++)
        gc.class_of[granules] = (uint8_t)tn_size_class(max_size(granules, 1) * GRANULE);

    STORE(gc.heap, heap);
    init_lock();
    kinds_init();
    if (os_environment("GC_PRINT_STATS") || os_environment("GC_PRINT_VERBOSE_STATS"))
        print_statistics_from_now_on();
    client_thread *first = register_this_thread(GC_stackbottom);
    first->primordial = true;
    GC_stackbottom = first->stack_bottom;
    if (!forks_by_hand() && pthread_atfork(before_fork, gc_unlock, after_fork_in_child) != 0)
        gc_abort("cannot start: no memory");
    if (atexit(find_leaks_at_exit) != 0) gc_abort("cannot start: no memory");

    gc_lock();
    grow_to(gc.least_heap_size);
    if (!GC_dont_precollect && !GC_find_leak)
        collect_all(CAUSE_REQUEST, NULL); /* to find stray words */
    gc_unlock();
    STORE(gc.started, true);
    errno = saved_errno;
}

void start_layer(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!is_starting) pthread_once(&once, start_once);
}

EXPORT void GC_init(void) {
    ensure_started();
    TN_SET_(gc.init_called, true);
}

EXPORT int GC_is_init_called(void) { return gc.init_called; }

/* The heap stays, since objects may still be read. */
EXPORT void GC_deinit(void) { gc.init_called = false; }
