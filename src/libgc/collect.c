/* A collection, in the order that libgc's clients rely on. The lock is held throughout.
 *
 *  1. Call the start callback and the toggle references' function, and find the static data.
 *  2. Stop the threads, take back their stocks, and mark from the roots.
 *  3. Resume them. They cannot allocate, or reach what is unmarked, and the client's code that runs
 * from here on may call malloc or wait for them.
 *  4. Clear the short links, find what to finalize and mark from it, and clear the long links.
 *  5. Offer the dead to disclaim procedures, report leaks, and sweep.
 *
 * Helpers may have done most of step 2 beforehand: see background.c. */
#include "libgc/layer.h"

#include "inspect/verify.h"
#include "policy/bare.h"
#include "threads/safepoint.h"

/* Marking this much alone takes about as long as starting a helper. */
enum { BYTES_WORTH_HELPERS = 2 << 20 };

/* Between calls of a stop function. */
#define STOP_CHECK TN_MICROSECONDS(500)

/* For whole markings, and for the ends of those that began in the background. */
static team_plan team_plans[2];

typedef struct collection {
    collection_event event;
    GC_stop_func stop;
    bool complete;
} collection;

static void tell(GC_EventType event) {
    GC_on_collection_event_proc callback = TN_LOAD_(gc.settings.on_collection_event);
    if (callback) callback(event);
}

void tell_of_threads(GC_EventType event) {
    GC_on_thread_event_proc callback = TN_LOAD_(gc.settings.on_thread_event);
    for (const mutator *each = gc.heap->world.mutators; callback && each; each = each->next) {
        const client_thread *client = each->guest;
        if (client && client != this_client && !each->safe_frame)
            callback(event, (void *)client->id);
    }
}

void start_markers(void) {
    crew *helpers = &gc.heap->crew;
    if (gc.heap->helpers == HELPERS_STARTED) return;
    gc.heap->helpers = HELPERS_STARTED;
    ledger_charge(&gc_space()->pool.ledger, helpers->size * sizeof(mark_worker));
    crew_start(helpers);
    GC_parallel = (int)helpers->started;
}

void forget_markers(void) {
    crew *helpers = &gc.heap->crew;
    if (gc.heap->helpers == HELPERS_STARTED)
        ledger_refund(&gc_space()->pool.ledger, helpers->size * sizeof(mark_worker));
    crew_forget_helpers(helpers);
    gc.heap->helpers = HELPERS_UNNEEDED;
    GC_parallel = 0;
}

void stop_markers(void) {
    abandon_background();
    crew_dismiss(&gc.heap->crew);
    forget_markers();
}

/* ---- Marking ---- */

static void call_reporter(tn_visitor *phase, void *reporter) {
    pushing_to = phase;
    (*(void (**)(void))reporter)();
    pushing_to = NULL;
}

void mark_pushed(void (*push)(void)) { mark_reported(&gc.heap->marker, call_reporter, &push); }

void mark_more(void (*push)(void)) {
    mark_pushed(push);
    while (!mark_in_pause(&gc.heap->marker, NO_DEADLINE)) continue;
}

void mark_all_roots(void) {
    forget_pushed_roots();
    mark_roots(&gc.heap->marker);
}

void forget_marking(void) {
    marker_abandon(&gc.heap->marker);
    clear_marks();
}

/* What comes before the client's hook for roots. Returns false if some could not be listed. */
static bool prepare_for_roots(void) {
    GC_start_callback_proc callback = TN_LOAD_(gc.settings.start_callback);
    if (callback) callback();
    follow_interior_pointers();
    clear_stale_marks();
    return find_static_roots();
}

/* A client's objects have padding, and what it has copied from its stack. */
static void vouch_for_objects(void) {
    FOR_EACH_HEAD (head, &gc_space()->pool) {
        if (!type_is_leaf(head->type))
            checker_vouch_for(head->start, head->cell_count * head->cell_size);
    }
}

static void stop_threads(collection *now) {
    world *threads = &gc.heap->world;
    tell(GC_EVENT_PRE_STOP_WORLD);
    now->event.started = os_nanoseconds();
    now->event.preempted = world_stop(threads);
    now->event.phase_ns[TN_PHASE_SAFEPOINT] = os_nanoseconds() - now->event.started;
    tell_of_threads(GC_EVENT_THREAD_SUSPENDED);
    tell(GC_EVENT_POST_STOP_WORLD);

    threads->allocating = 0;
    take_back_shared(0);
    for (const mutator *each = threads->mutators; each; each = each->next) {
        client_thread *client = each->guest;
        if (!client) continue;
        take_back_stocks(client, 0);
        threads->allocating += client->allocating;
        client->allocating = false;
    }
    for (unsigned kind = 0; kind < gc.kind_count; kind++) {
        if (gc.kinds[kind].free_lists) memset(gc.kinds[kind].free_lists, 0, FREE_LISTS * WORD);
    }
    if (gc.map.under_valgrind) vouch_for_objects();
    now->event.bytes_before = gc_space()->old_bytes;
    now->event.spaces_before = heap_spaces(gc.heap, 0);
}

static void resume_threads(void) {
    tell(GC_EVENT_PRE_START_WORLD);
    world_resume(&gc.heap->world);
    tell_of_threads(GC_EVENT_THREAD_UNSUSPENDED);
    tell(GC_EVENT_POST_START_WORLD);
}

/* Returns false if the stop function abandoned it. */
static bool mark_from_roots(collection *now) {
    marker *phase = &gc.heap->marker;
    tell(GC_EVENT_MARK_START);
    phase->busy_ns = 0;
    /* libgc runs mark procedures on other threads only for a client that has threads. */
    team_plan *plan = &team_plans[now->event.begun_in_background];
    phase->alone = (client_has_mark_procs() && !gc.threads_allowed) ||
                   (team_marks_alone(*plan) && !gc.heap->options.eager);
    size_t work_before = phase->work;
    if (gc.heap->options.verify && !now->event.begun_in_background)
        verify_totals(&gc.heap->world, "before a collection");
    mark_all_roots();
    if (now->event.begun_in_background) rescan_what_changed();
    while (!mark_in_pause(phase, now->stop ? os_nanoseconds() + STOP_CHECK : NO_DEADLINE)) {
        if (!now->stop || !now->stop()) continue;
        forget_marking();
        return false;
    }
    if (GC_parallel)
        *plan = team_after_pause(*plan, phase->alone, phase->work - work_before,
                                 os_nanoseconds() - now->event.started);
    now->event.parallel = phase->ran_in_parallel;
    if (gc.heap->options.verify) verify_marks(&gc.heap->world);
    tell(GC_EVENT_MARK_END);
    return true;
}

/* ---- Reclaiming ---- */

static void disclaim_block(block *head, GC_disclaim_proc disclaim) {
    for (size_t word = 0; word < cell_words(head); word++) {
        FOR_EACH_BIT (bit, head->live[word] & ~head->mark[word]) {
            if (disclaim(cell_address(head, word * 64 + bit))) bit_set(head->mark, word * 64 + bit);
        }
    }
}

static void unmark_the_freed(void) {
    FOR_EACH_HEAD (head, &gc_space()->pool) {
        for (size_t word = 0; word < cell_words(head); word++) head->mark[word] &= head->live[word];
    }
}

static void take_stock(void) {
    gc.scanned_bytes = gc.atomic_bytes = gc.floating_bytes = 0;
    FOR_EACH_HEAD (head, &gc_space()->pool) {
        GC_disclaim_proc disclaim = LOAD(gc.kinds[kind_of(head)].disclaim);
        if (disclaim) disclaim_block(head, disclaim);
        *(type_is_leaf(head->type) ? &gc.atomic_bytes : &gc.scanned_bytes) +=
            bits_count(head->mark, 0, head->cell_count) * head->cell_size;
    }
}

static void reclaim(collection *now) {
    space *objects = gc_space();
    tell(GC_EVENT_RECLAIM_START);
    if (now->event.begun_in_background) unmark_the_freed();
    clear_short_links();
    find_finalizable();
    drop_dead_toggle_refs();
    clear_long_links();
    if (gc.debugging || GC_find_leak) report_overwrites_and_leaks();
    take_stock();

    gc.heap->live_bytes = objects->marked_bytes = gc.scanned_bytes + gc.atomic_bytes;
    sweep_begin(&gc.heap->sweeper, objects);
    sweep_step(&gc.heap->sweeper, objects, SIZE_MAX);
    shun_stray_words();
    gc.reclaimed_before += gc.reclaimed;
    gc.reclaimed = now->event.bytes_before - objects->old_bytes;
    gc.allocated_before = gc.heap->world.allocated_bytes;
    gc.freed_runs = gc.freed_by_others = 0;
    gc.wanted = gc.hollowed = false;
    shrink_if_idle(now->event.cause == CAUSE_REQUEST && gc.settings.force_unmap_on_gcollect);
    tell(GC_EVENT_RECLAIM_END);
}

static void run_collection(void *argument) {
    collection *now = argument;
    tell(GC_EVENT_START);
    if (!prepare_for_roots()) {
        tell(GC_EVENT_END);
        return;
    }
    update_toggle_refs();
    now->event.begun_in_background = end_background();
    if (gc.scanned_bytes + (GC_gc_no < 2 ? gc_space()->old_bytes : 0) > BYTES_WORTH_HELPERS ||
        gc.heap->options.eager)
        start_markers();

    gc.collecting = true;
    stop_threads(now);
    now->complete = mark_from_roots(now);
    now->event.phase_ns[TN_PHASE_MARK] =
        os_nanoseconds() - now->event.started - now->event.phase_ns[TN_PHASE_SAFEPOINT];
    TN_SET_(GC_gc_no, GC_gc_no + now->complete);
    resume_threads();
    if (now->complete) reclaim(now);
    gc.collecting = false;
    tell(GC_EVENT_END);
}

/* The collector's frames leave addresses of dead objects below the stack pointer, where the
 * client's next frames would expose them. */
NOINLINE void wipe_stack(void) {
    char area[8 * KIB];
    explicit_bzero(area, sizeof area);
}

/* The client's callbacks may reach cancellation points. */
static void run_as_collector(void (*action)(void *), void *argument) {
    int cancellation = cancellation_defer();
    this_client->collecting = true;
    run_stopped(action, argument);
    this_client->collecting = false;
    wipe_stack();
    cancellation_restore(cancellation);
}

bool collect_all(collection_cause cause, GC_stop_func stop) {
    if (GC_dont_gc || (stop && stop())) return false;
    if (cause != CAUSE_ALLOCATION && cause != CAUSE_STRESS) abandon_background();
    collection now = {.event = {.kind = EVENT_FULL, .cause = cause},
                      .stop = stop == never_stop ? NULL : stop};
    run_as_collector(run_collection, &now);
    if (!now.complete) return false;
    now.event.ended = os_nanoseconds();
    heap_describe(gc.heap, &now.event);
    now.event.max_heap =
        gc.most_heap_size ? min_size(gc.most_heap_size, gc.most_bytes) : gc.most_bytes;
    gc.last_was_exact = !now.event.begun_in_background;
    if (gc.settings.measuring) gc.collection_ns += now.event.ended - now.event.started;
    learn_from_collection(&now.event);
    heap_publish(gc.heap, now.event);
    if (gc.settings.dump_regularly) dump_state(NULL);
    return true;
}

typedef struct brief_pause {
    void (*work)(void);
    bool calls_hooks;
} brief_pause;

/* Stocks of the first two kinds can stay, since nothing minds what their cells hold. */
static void run_brief_pause(void *argument) {
    const brief_pause *now = argument;
    world *threads = &gc.heap->world;
    if (now->calls_hooks) prepare_for_roots(); /* the collection itself needs them all */
    gc.collecting = true;
    world_stop(threads);
    for (const mutator *each = threads->mutators; each; each = each->next) {
        if (each->guest) take_back_stocks(each->guest, KIND_UNCOLLECTABLE);
    }
    take_back_shared(KIND_UNCOLLECTABLE);
    now->work();
    world_resume(threads);
    gc.collecting = false;
}

uint64_t pause_briefly(void (*work)(void), bool calls_hooks) {
    collection_event event = {.kind = EVENT_ASSIST, .started = os_nanoseconds()};
    run_as_collector(run_brief_pause, &(brief_pause){work, calls_hooks});
    event.ended = os_nanoseconds();
    event.phase_ns[TN_PHASE_MARK] = event.ended - event.started;
    heap_publish(gc.heap, event);
    return event.ended - event.started;
}
