/* Entry points for heaps: their life, limit and statistics. */
#include "api/heap.h"

#include "api/builtin.h"
#include "api/collections.h"
#include "api/finalizers.h"
#include "api/globals.h"
#include "api/keeper.h"
#include "api/process.h"
#include "base/options.h"
#include "collect/defragment.h"
#include "cycle/aftermath.h"
#include "cycle/chores.h"
#include "cycle/full.h"
#include "cycle/inspection.h"
#include "heap/remains.h"
#include "threads/roots.h"
#include "threads/safepoint.h"

static tn_type define_word(tn_heap *heap, const char *name, tn_field_kind kind) {
    tn_field word = tn_plain_field("", 0, WORD, kind);
    return tn_define(heap,
                     &(tn_layout){.name = name, .size = WORD, .fields = &word, .field_count = 1});
}

/* Up to this, helpers are not held back by each other or by memory. */
enum { MOST_HELPERS_BY_DEFAULT = 7 };

/* Under `ulimit -v`, their stacks leave nearly all of the addresses to the program. */
#define ADDRESSES_PER_HELPER (128 * MIB)

static unsigned helper_count(unsigned chosen, unsigned cpus) {
    if (chosen) return chosen == TN_NONE ? 0 : chosen;
    return (unsigned)min_size(min_size(cpus - 1, MOST_HELPERS_BY_DEFAULT),
                              os_address_space_limit() / ADDRESSES_PER_HELPER);
}

static int preempt_signal(unsigned chosen) {
    if (chosen) return chosen == TN_NONE ? 0 : (int)chosen;
    return os_signal_named(NULL);
}

/* In a pause, side tables can come to half as much again as the objects that they tell of. */
static size_t side_addresses(const pool *blocks) {
    return max_size(min_size(2 * pool_ceiling(blocks), os_address_space_left() / 4), blocks->limit);
}

static bool assemble(tn_heap *heap) {
    const tn_options *options = &heap->options;
    space *objects = &heap->space;
    world *threads = &heap->world;
    pthread_mutex_init(&objects->lock, NULL);
    pthread_mutex_init(&threads->lock, NULL);
    objects->types.ledger = &objects->pool.ledger;
    objects->overwrites = options->stress != 0;
    objects->poison = objects->pool.quarantine = objects->overwrites || checker_guards_memory();
    ledger_charge(&objects->pool.ledger,
                  offsetof(tn_heap, inspection) + sizeof(mark_worker) + sizeof(scavenge_worker));
    threads->space = objects;
    gate_shut(&threads->clearing);
    threads->preempt_signal = preempt_signal(options->preempt_signal);
    threads->patience = min_size(options->pause_goal / 10, TN_MILLISECONDS(10));
    threads->candidates.slots = os_reserve(MOST_RECORDED_SLOTS * WORD, OS_PAGE);
    heap->born = heap->last_pause_ended = heap->last_cycle_ended = os_nanoseconds();

    heap->cpus = (unsigned)min_size(os_cpu_count(), os_container_cpus());
    crew_init(&heap->crew, helper_count(options->gc_threads, heap->cpus), helper_chore, heap);
    heap->crew.patient = options->eager;
    tally_init(&heap->tally, &heap->listeners, options->pause_goal);
    if (options->log) log_init(&heap->log, &heap->listeners);

    watcher_init(heap);
    if (!objects->bare) {
        finalizer_thread_init(heap);
        keeper_init(heap);
    }
    heap->limit_given = options->max_heap != 0;
    heap->young = young_first_plan(options->pause_goal);
    heap->history = pacer_first_history();
    budget_renew(heap);
    bool whole =
        marker_init(&heap->marker, threads, &heap->crew) &&
        scavenger_init(&heap->scavenger, threads, &heap->crew) && threads->candidates.slots &&
        side_create(&objects->notes.side, &objects->pool.ledger, side_addresses(&objects->pool),
                    objects->pool.limit, objects->pool.faults_may_be_huge);
    if (!whole) report("no memory for a new heap");
    return whole;
}

static bool define_basics(tn_heap *heap) {
    heap->types.reference = define_word(heap, "reference", TN_FIELD_REFERENCE);
    heap->types.ambiguous = define_word(heap, "ambiguous", TN_FIELD_AMBIGUOUS);
    if (heap->space.bare) return heap->types.ambiguous != NULL;
    heap->types.weak = define_word(heap, "weak", TN_FIELD_WEAK);
    return heap->types.reference && heap->types.ambiguous && heap->types.weak &&
           globals_init(heap) && references_init(heap) && weak_maps_init(heap) && fibers_init(heap);
}

static bool add_static_range(void *heap, const char *module, char *start, size_t bytes) {
    (void)module;
    size_t skipped = -(uintptr_t)start % WORD;
    return tn_add_roots(heap, "static data", start + skipped, excess(bytes, skipped) / WORD,
                        tn_ambiguous_type(heap)) != NULL;
}

tn_heap *heap_create(const tn_options *options, bool bare) {
    tn_options chosen = options ? *options : (tn_options){0};
    tn_heap *heap = os_reserve(sizeof *heap, OS_PAGE);
    if (!heap) report("no memory for a new heap");
    if (!heap || !options_resolve(&chosen, &heap->paths, os_environment("TENURE_OPTIONS")) ||
        !pool_create(&heap->space.pool, chosen.max_heap, chosen.pause_goal >= SHORT_GOAL)) {
        os_release(heap, sizeof *heap);
        return NULL;
    }
    heap->options = chosen;
    heap->space.bare = bare;
    if (bare) heap->space.pool.map.address_bits = UINTPTR_MAX;
    if (assemble(heap) && define_basics(heap) &&
        (!chosen.scan_statics || os_for_each_static_range(true, add_static_range, heap))) {
        inspection_begin(heap);
        if (bare || process_add_heap(heap)) return heap;
        report("no memory for a new heap");
    }
    tn_heap_destroy(heap);
    return NULL;
}

tn_heap *tn_heap_create(const tn_options *options) { return heap_create(options, false); }

static void dismiss_threads(tn_heap *heap) {
    mutator *self = mutator_current(&heap->world);
    if (self && (self->finalizing || self->in_destructor))
        FATAL("tn_heap_destroy inside a finalizer or a destructor");
    STORE(heap->keeper.dismissed, true); /* or the detaching would start it */
    if (self) mutator_detach(self);
    keeper_dismiss(heap);
    finalizer_thread_dismiss(heap);
}

void tn_heap_destroy(tn_heap *heap) {
    if (!heap || heap->world.stranded) return;
    process_remove_heap(heap);
    dismiss_threads(heap);
    pthread_mutex_lock(&heap->world.lock);
    if (heap->world.mutators) FATAL("tn_heap_destroy while another thread is still attached");
    pthread_mutex_unlock(&heap->world.lock);

    inspection_end(heap);
    crew_dismiss(&heap->crew);
    run_destructors(heap, NULL, NO_DEADLINE);
    if (heap->space.types.destructors_in_use) remains_destroy_rest(&heap->space, heap);
    while (heap->world.roots) root_remove(&heap->world, heap->world.roots);
    scavenger_destroy(&heap->scavenger);
    marker_destroy(&heap->marker);
    os_release(heap->world.candidates.slots, MOST_RECORDED_SLOTS * WORD);
    world_release_spare(&heap->world);
    tally_destroy(&heap->tally);
    type_table_destroy(&heap->space.types);
    side_destroy(&heap->space.notes.side);
    pool_destroy(&heap->space.pool);
    pthread_mutex_destroy(&heap->space.lock);
    pthread_mutex_destroy(&heap->world.lock);
    os_release(heap, sizeof *heap);
}

bool tn_set_max_heap(tn_thread *self, size_t bytes) {
    mutator *thread = mutator_of(self);
    mutator_expect_free_to_collect(thread, "tn_set_max_heap");
    size_t ceiling = pool_ceiling(&mutator_space(thread)->pool);
    if (bytes < MIN_HEAP || bytes > ceiling) {
        report("tn_set_max_heap: %zu bytes is outside this heap's range, 1 to %zu MiB", bytes,
               ceiling / MIB);
        return false;
    }
    tn_heap *heap = heap_of(thread);
    heap_lock(heap);
    bool fits = adopt_limit(heap, bytes);
    heap_unlock(heap);
    pause_request request = {.kind = COLLECT_PACK, .cause = CAUSE_LIMIT, .new_limit = bytes};
    return fits || pause_run(thread, request) == PAUSE_DONE;
}

void tn_on_exhaustion(tn_heap *heap, tn_exhaustion_handler handler, void *data) {
    heap_lock(heap);
    heap->on_exhaustion = handler;
    heap->exhaustion_data = data;
    heap_unlock(heap);
}

tn_stats tn_heap_stats(tn_heap *heap) {
    preemption_defer();
    tn_stats stats = tally_read(&heap->tally, heap->born);
    preemption_allow();
    stats.exhaustions = LOAD(heap->exhaustions);
    stats.external_bytes = LOAD(heap->external.bytes);
    stats.ready_finalizers = LOAD(heap->space.finalizers.backlog);
    const space *objects = &heap->space;
    heap_lock(heap);
    stats.helper_threads = LOAD(heap->crew.started);
    stats.allocated_bytes = heap->world.allocated_bytes;
    stats.live_bytes = heap->live_bytes;
    stats.object_bytes = objects->young_bytes + objects->old_bytes;
    stats.used_bytes = pool_in_use(&objects->pool);
    stats.committed_bytes = stats.used_bytes - objects->pool.used + objects->pool.committed;
    stats.max_heap = objects->pool.limit;
    stats.eden_size = heap->budget.eden;
    stats.survivor_size = young_survivor_size(heap->young, heap->budget.eden);
    heap_unlock(heap);
    return stats;
}
