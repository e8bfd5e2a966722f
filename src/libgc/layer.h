/* libgc.so.1: libgc's interface on one bare heap.
 *
 * Its clients have no barrier and no safepoints, so every object is born old and never moves, every
 * collection is a full one, and threads are stopped by the signal. The blocks, leases, marker,
 * sweeper, helpers and notes are the same as any heap's. The layer adds what libgc promises: its
 * kinds, roots, callbacks, order of finalization, and appetite for memory.
 *
 * libgc's allocation lock is the world's. It guards all of `gc` and the space, since helpers only
 * mark.  */
#ifndef TENURE_LIBGC_LAYER_H
#define TENURE_LIBGC_LAYER_H

#include "api/heap.h"
#include "cycle/chores.h"
#include "cycle/inspection.h"
#include "libgc/abi.h"

#include <string.h>

enum {
    GRANULE = 16,
    SIZE_CLASS_COUNT = 65,
    MOST_KINDS = 32,
    MOST_DISPLACEMENT = 4096,
    FREE_LISTS = 129
};
enum { KIND_ATOMIC, KIND_NORMAL, KIND_UNCOLLECTABLE, KIND_ATOMIC_UNCOLLECTABLE, FIRST_CLIENT_KIND };

typedef struct object_kind {
    const type *type;
    GC_word descriptor;
    bool adds_size, clears;
    void **free_lists;                 /* the client's to fill, and emptied by each collection */
    uintptr_t freed[SIZE_CLASS_COUNT]; /* lists that threads had no use for, linked by their second
                                          words */
    GC_disclaim_proc disclaim;
    bool marks_from_all;
    GC_describe_type_fn describe;
} object_kind;

/* A lot is a few cache lines, and a list from GC_malloc_many about two lots. The misses that it
 * starts on those that come later can then overlap with the client's work. */
enum { BYTES_PER_LOT = 1024, FETCHED_AHEAD = 2048 };

/* A thread keeps one freed run of each size up to this, and so needs no lock to use it again. */
enum { SPARE_RUN_PAGES = 16 };

/* Bit n stands for the nth cell from `base`. */
typedef struct lot {
    uint64_t cells;
    char *base;
} lot;

/* A thread's stock of one kind and size. Its cells count as live until the next collection. */
typedef struct stock {
    lot ready; /* zeroed, if the kind is */
    size_t size;
    uintptr_t freed; /* objects given back, linked by complemented addresses, which keep nothing */
    lot *next, *end; /* those that wait, in `lots` */
    lot *lots;
    uint32_t freed_bytes;
    uint16_t capacity; /* of `lots` */
    uint16_t grants;   /* the next is twice as large for each of these */
} stock;

typedef struct client_thread {
    mutator *mutator;
    pthread_t id;
    bool primordial; /* its stack ends at GC_stackbottom */
    bool implicit;   /* it allocated without having registered */
    bool collecting;
    bool allocating; /* in this period */
    char *stack_bottom;
    os_stack normal_stack, signal_stack; /* as GC_register_altstack gave them */
    char *finalizing_frame; /* of the call that is running finalizers, unless that was jumped out of
                             */
    unsigned finalizing_depth, skipped_finalizing;
    struct joinable *joinable;
    size_t freed_bytes, reused_bytes;
    block *spare_runs[KIND_NORMAL + 1][SPARE_RUN_PAGES + 1]; /* that it has freed, by their pages */
    stock stocks[MOST_KINDS][SIZE_CLASS_COUNT];
} client_thread;

typedef struct layer {
    /* Read with no lock. */
    tn_heap *heap;
    block_map map;
    size_t extra_byte; /* so that a pointer just past an object's end is inside it */
    uint8_t class_of[MAX_CELL / GRANULE + 1];
    object_kind kinds[MOST_KINDS];
    unsigned kind_count;
    bool started;
    bool marking; /* in the background */
    bool init_called, collecting, threads_allowed, debugging;

    size_t most_bytes;      /* that the pool's limit may grow to, by TENURE_OPTIONS or by default */
    size_t most_heap_size;  /* the same in libgc's terms, or zero */
    size_t least_heap_size; /* that the client has asked for */
    size_t blocks_limit;    /* the pool's, less the collector's records */
    size_t highest_size, highest_total;
    unsigned idle_collections;
    bool wanted;                        /* the client has begun an incremental collection */
    bool hollowed;                      /* since the last collection */
    bool last_was_exact;                /* no helper had marked anything beforehand */
    size_t allocated_before;            /* the last collection */
    size_t freed_runs, freed_by_others; /* since then; the second by threads that have gone */
    size_t reused_bytes;                /* of freed objects, ever, as far as threads have told */
    size_t reclaimed, reclaimed_before;
    size_t scanned_bytes, atomic_bytes, root_bytes; /* that it kept, and read */
    size_t floating_bytes; /* a guess at the part of the first that died while helpers marked */
    uint64_t collection_ns;

    struct {
        GC_on_collection_event_proc on_collection_event;
        GC_on_thread_event_proc on_thread_event;
        GC_start_callback_proc start_callback;
        GC_stop_func stop_func;
        GC_warn_proc warn_proc;
        GC_await_finalize_proc await_finalize_proc;
        GC_toggleref_func toggleref_func;
        GC_word allocd_bytes_per_finalizer;
        size_t min_bytes_allocd;
        int disable_automatic_collection, force_unmap_on_gcollect, pages_executable, handle_fork;
        int suspend_signal, thr_restart_signal;
        int manual_vdb_allowed, max_prior_attempts, rate;
        unsigned markers;
        unsigned long time_limit_ns;
        bool incremental, never_unmap, never_in_background, dump_regularly, abort_on_leak,
            loop_on_abort, measuring;
    } settings;
} layer;

extern layer gc __attribute__((visibility("hidden")));
extern OS_THREAD_LOCAL client_thread *this_client __attribute__((visibility("hidden")));

/* The same, but NULL inside GC_do_blocking, where a collection may be taking its stocks back. */
extern OS_THREAD_LOCAL client_thread *active_client __attribute__((visibility("hidden")));

static inline space *gc_space(void) { return &gc.heap->space; }
static inline unsigned kind_of(const block *head) { return head->type->tag; }
static inline bool kind_is_uncollectable(unsigned kind) {
    return kind == KIND_UNCOLLECTABLE || kind == KIND_ATOMIC_UNCOLLECTABLE;
}

/* During a collection. An address outside the heap is always alive. */
static inline bool is_unmarked(const void *address) {
    cell_ref cell = cell_around(&gc.map, address);
    return cell.block && !bit_test(cell.block->mark, cell.index);
}

/* Those of the exports that the layer itself calls. */
EXPORT void GC_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));
EXPORT struct GC_ms_entry *GC_mark_and_push(void *object, struct GC_ms_entry *top,
                                            struct GC_ms_entry *limit, void **source);
EXPORT void GC_disable(void);
EXPORT void GC_enable(void);

/* ---- start.c ---- */

INTERNAL void start_layer(void);

static inline void ensure_started(void) {
    if (UNLIKELY(!LOAD(gc.started))) start_layer();
}

/* The allocation lock. Taking it starts the layer if need be. */
INTERNAL void gc_lock(void);
INTERNAL void gc_unlock(void);

/* The same for work that a jump out of a signal handler must not cut short. */
INTERNAL void gc_lock_unsignalled(os_signal_mask *saved);
INTERNAL void gc_unlock_unsignalled(const os_signal_mask *saved);

/* Makes room in a malloc'd array for one more. Returns false if there is no memory. */
INTERNAL bool make_room(void *array, size_t count, size_t *capacity, size_t size);

/* ---- print.c ---- */

INTERNAL void gc_print_to(int descriptor);
INTERNAL void gc_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
INTERNAL void gc_warn(const char *format, GC_word argument);
INTERNAL _Noreturn void gc_abort(const char *message);
INTERNAL void default_warn(char *format, GC_word argument);
INTERNAL int never_stop(void);
INTERNAL void default_abort(const char *message);
INTERNAL void print_statistics_from_now_on(void);
INTERNAL void dump_state(const char *name);

/* ---- threads.c ---- */

/* The caller holds no lock. Aborts if there is no memory: the thread's objects would be lost. */
INTERNAL client_thread *register_this_thread(void *stack_bottom);

static inline client_thread *ensure_registered(void) {
    ensure_started();
    if (UNLIKELY(!this_client)) register_this_thread(NULL)->implicit = true;
    return this_client;
}

/* A thread that allocates or frees inside GC_do_blocking is no longer blocked. */
INTERNAL client_thread *become_active(void);

static inline client_thread *ensure_active(void) {
    return LIKELY(active_client) ? active_client : become_active();
}

INTERNAL void forget_client(mutator *leaving);
INTERNAL void push_thread_stacks(void);
INTERNAL void push_thread_results(void);

/* ---- kinds.c ---- */

INTERNAL void kinds_init(void);
INTERNAL unsigned add_kind(void **free_lists, GC_word descriptor, bool adds_size, bool clears);
INTERNAL void set_mark_proc(unsigned index, GC_mark_proc procedure);
INTERNAL unsigned add_mark_proc(GC_mark_proc procedure);
INTERNAL bool client_has_mark_procs(void);
INTERNAL void scan_by_descriptor(tn_visitor *phase, GC_word *object, GC_word descriptor);
INTERNAL void allow_displacement(size_t offset);
INTERNAL void follow_interior_pointers(void);
INTERNAL bool displacement_is_valid(size_t offset);

static inline GC_word proc_descriptor(unsigned index, GC_word environment) {
    return (environment << 6 | index) << 2 | GC_DS_PROC;
}

/* ---- allocate.c, grant.c and free.c ---- */

/* Fills the thread's stock, or returns a run in `*run`. Returns false if there is no memory. */
INTERNAL bool get_memory(client_thread *client, size_t bytes, unsigned kind, void **run);

/* `bytes` already has any extra byte. The second calls the out-of-memory function if it fails. */
INTERNAL void *try_to_allocate(size_t bytes, unsigned kind);
INTERNAL void *allocate_of_kind(size_t requested, unsigned kind);

/* `copy` has room for `length` letters and a null, or is NULL, which sets errno. */
INTERNAL char *copy_text(char *copy, const char *letters, size_t length);
INTERNAL size_t unused_stock_bytes(const client_thread *client);
INTERNAL void free_object(void *object);

/* Under the lock: for a thread that is leaving, or when all are stopped. */
INTERNAL void take_back_stocks(client_thread *client, unsigned first_kind);
INTERNAL void free_stocks(client_thread *client);
INTERNAL void take_back_shared(unsigned first_kind);

/* Gives a stock one of the lists that other threads have freed, if there is one. Under the lock. */
INTERNAL bool take_shared_list(stock *to, unsigned kind, size_t size_class);

static inline size_t saturating_sum(size_t a, size_t b) { return a + b < a ? SIZE_MAX : a + b; }

/* ---- sizing.c: under the lock ---- */

INTERNAL size_t heap_size(void);
INTERNAL size_t bytes_since_collection(void);
INTERNAL size_t bytes_until_earned(void);
INTERNAL bool period_is_earned(void);
INTERNAL bool collection_is_due(void);

/* Sets the pool's limit, since the collector's records may have grown. */
INTERNAL void follow_limit(void);
INTERNAL bool could_ever_hold(size_t bytes);

/* Returns whether that made any room. */
INTERNAL bool release_stranded_pages(void);

/* Both return false if the heap is at its most. */
INTERNAL bool grow_for(size_t bytes);
INTERNAL bool grow_to(size_t size);
INTERNAL void shrink_if_idle(bool all_the_way);
INTERNAL void fault_ahead(void);

/* A crew_chore, which takes no lock. */
INTERNAL bool bare_chore(void *heap, unsigned worker);

/* ---- collect.c: under the lock, by a registered thread ---- */

/* Returns false if collection is disabled, or `stop` abandoned it. */
INTERNAL bool collect_all(collection_cause cause, GC_stop_func stop);

/* Runs `work` with the threads stopped, and returns how long that took. The client's start callback
 * must be called first if its hook for roots will be. */
INTERNAL uint64_t pause_briefly(void (*work)(void), bool calls_hooks);
INTERNAL void mark_all_roots(void);
INTERNAL void forget_marking(void);

/* Marks what `push` pushes; the second also all that that leads to. */
INTERNAL void mark_pushed(void (*push)(void));
INTERNAL void mark_more(void (*push)(void));

INTERNAL void wipe_stack(void);
INTERNAL void start_markers(void);

/* Or they would keep the process alive after its last thread. The second is for a child of fork. */
INTERNAL void stop_markers(void);
INTERNAL void forget_markers(void);

INTERNAL void tell_of_threads(GC_EventType event);

/* ---- marks.c ---- */

/* The second does so only if the client has changed any since the last collection. */
INTERNAL void clear_marks(void);
INTERNAL void clear_stale_marks(void);

/* For objects that `verify` is not to scan or expect a mark on. `cells` count from `first`. */
INTERNAL void excuse_from_verifying(cell_ref first, uint64_t cells);

/* ---- background.c: under the lock, but for the first ---- */

/* A helper's step. Returns false if there was nothing to do. */
INTERNAL bool mark_in_background(unsigned worker);

/* Before each grant. Returns true if it is time for the collection. */
INTERNAL bool advance_background(void);
INTERNAL void note_full_heap(void);

/* Frees a run, unless a helper may yet scan it. */
INTERNAL void free_run_beside_helpers(block *head);
INTERNAL void abandon_background(void);
INTERNAL void background_after_fork(void);

/* A collection calls these in turn, the second only if the first returns true. */
INTERNAL bool end_background(void);
INTERNAL void rescan_what_changed(void);
INTERNAL void learn_from_collection(const collection_event *event);

/* ---- roots.c ---- */

/* These push for whichever trace is under way. The first takes any address inside an object. */
INTERNAL void push_eagerly(const void *start, const void *end);
INTERNAL void push_range(const void *start, const void *end);
INTERNAL void push_word(const void *word);
INTERNAL void push_part_of(const void *object, const void *start, const void *end);
INTERNAL void push_contents(cell_ref cell, bool but_itself);

/* The calling thread's visitor, while it runs a hook or a mark procedure. */
extern OS_THREAD_LOCAL tn_visitor *pushing_to __attribute__((visibility("hidden")));

/* The first is called before the world stops, and returns false if there is no memory. The second
 * is the heap's root callback. */
INTERNAL bool find_static_roots(void);
INTERNAL void report_roots(tn_visitor *phase, void *unused);
INTERNAL void print_roots(void);

/* Before marking, and after the sweep. */
INTERNAL void forget_pushed_roots(void);
INTERNAL void shun_stray_words(void);

/* ---- finalize.c, links.c and toggle.c: under the lock, but for the last ---- */

INTERNAL void push_finalizer_roots(void);
INTERNAL void find_finalizable(void);
INTERNAL bool finalizers_call_for_collection(void);
INTERNAL void print_finalizers(void);
INTERNAL void clear_short_links(void);
INTERNAL void clear_long_links(void);
INTERNAL void print_links(void);
INTERNAL void update_toggle_refs(void);
INTERNAL void push_toggle_refs(void);
INTERNAL void drop_dead_toggle_refs(void);

INTERNAL void cancel_gc_finalizer(cell_ref cell);
INTERNAL void notify_or_run_finalizers(void);

/* ---- inspect.c ---- */

INTERNAL void prepare_inspection(tn_heap *heap);

/* ---- debug.c: under the lock, when marking is complete ---- */

/* The file that a debugging object was made in, or NULL. */
INTERNAL const char *origin_of(cell_ref cell, int *line);
enum { DEBUG_HEADER = 32 };

INTERNAL void report_overwrites_and_leaks(void);

#endif
