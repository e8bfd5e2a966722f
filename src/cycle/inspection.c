#include "cycle/inspection.h"

#include "inspect/snapshot.h"
#include "threads/safepoint.h"

#include <stdlib.h>

/* ---- Stopping ---- */

typedef struct stopped_work {
    tn_heap *heap;
    void (*work)(void *data);
    void *data;
} stopped_work;

/* A pause that collects nothing. */
static void run_inspection(void *argument) {
    const stopped_work *now = argument;
    tn_heap *heap = now->heap;
    os_lock(&heap->world.lock);
    heap_stop(heap);
    world_flush(&heap->world);
    now->work(now->data);
    world_remember_unfinished(&heap->world);
    heap_resume(heap);
    pthread_mutex_unlock(&heap->world.lock);
}

static void stop_native_heap(tn_heap *heap, void (*work)(void *), void *data) {
    run_stopped(run_inspection, &(stopped_work){heap, work, data});
}

/* ---- Files ---- */

typedef struct file_job {
    tn_heap *heap;
    output *to;
    bool had_memory;
} file_job;

static void write_snapshot_now(void *argument) {
    file_job *job = argument;
    tn_heap *heap = job->heap;
    job->had_memory = snapshot_write(&heap->world, job->to, &heap->inspection.names,
                                     heap->options.snapshot_contents);
}

static void count_live_now(void *argument) {
    file_job *job = argument;
    job->had_memory = profile_count_live(&job->heap->inspection.profile, &job->heap->world);
}

static bool stop_and_write(tn_heap *heap, const char *file, bool is_snapshot) {
    inspection *state = &heap->inspection;
    const char *what = is_snapshot ? "snapshot" : "profile", *pattern = file ? file
                                                                        : is_snapshot
                                                                            ? heap->options.snapshot
                                                                            : heap->options.profile;
    if (!pattern || !*pattern || strlen(pattern) >= LONGEST_PATH) {
        report("cannot write the %s: %s", what,
               pattern && *pattern ? "its name is too long" : "no file was named");
        return false;
    }
    file_job job = {heap, os_reserve(sizeof(output), OS_PAGE), false};
    if (job.to &&
        output_open(job.to, what, pattern, is_snapshot ? OS_NEW_AND_PRIVATE : OS_REPLACING,
                    is_snapshot || file ? 0 : state->number)) {
        state->while_stopped(heap, is_snapshot ? write_snapshot_now : count_live_now, &job);
        preemption_defer();
        if (!is_snapshot && job.had_memory) job.had_memory = profile_write(&state->profile, job.to);
        preemption_allow();
    }
    if (!job.to || (job.to->open && !job.had_memory))
        report("cannot write the %s %.800s: out of memory", what, pattern);
    if (!job.to) return false;
    job.to->failed |= !job.had_memory;
    bool written = output_close(job.to, is_snapshot);
    if (written && !file) report("wrote the %s %.800s", what, job.to->path);
    os_release(job.to, sizeof(output));
    return written;
}

static bool write_file(tn_heap *heap, const char *file, bool is_snapshot) {
    int cancellation = cancellation_defer();
    bool written = stop_and_write(heap, file, is_snapshot);
    cancellation_restore(cancellation);
    return written;
}

bool write_snapshot(tn_heap *heap, const char *file) { return write_file(heap, file, true); }

bool write_profile(tn_heap *heap, const char *file) {
    if (heap->options.profile) return write_file(heap, file, false);
    report("cannot write a profile: the `profile` option was not set when the heap was made");
    return false;
}

/* The count is read second, or a thread that was slow could put an older one back. */
void snapshot_if_signalled(tn_heap *heap) {
    uint32_t seen = LOAD(heap->inspection.signals_seen), count = os_signals_counted();
    if (seen != count && __atomic_compare_exchange_n(&heap->inspection.signals_seen, &seen, count,
                                                     false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
        write_snapshot(heap, NULL);
}

void snapshot_if_first_exhaustion(tn_heap *heap) {
    if (heap->options.snapshot && !EXCHANGE(heap->inspection.was_exhausted, true))
        write_snapshot(heap, NULL);
}

/* ---- Beginning and ending ---- */

/* The heaps that have files to write. */
static pthread_mutex_t inspected_lock = PTHREAD_MUTEX_INITIALIZER;
static tn_heap *inspected;

void inspection_after_fork(void) { pthread_mutex_init(&inspected_lock, NULL); }

/* A child of fork has its own files only if they are named by its id. */
static bool writes_at_end(const tn_heap *heap, const char *pattern) {
    return pattern && (heap->inspection.process == os_process_id() ||
                       (!heap->world.stranded && strstr(pattern, "%p")));
}

static void finish_files(tn_heap *heap, bool may_stop) {
    if (may_stop && writes_at_end(heap, heap->options.snapshot)) write_snapshot(heap, NULL);
    if (may_stop && writes_at_end(heap, heap->options.profile)) write_profile(heap, NULL);
    if (!heap->options.trace) return;
    const space *objects = &heap->space;
    preemption_defer();
    trace_end(&heap->inspection.trace,
              &(collection_event){
                  .ended = os_nanoseconds() - heap->born,
                  .allocated_bytes = racy_size(&heap->world.allocated_bytes),
                  .bytes_after = racy_size(&objects->young_bytes) + racy_size(&objects->old_bytes),
                  .committed_bytes =
                      racy_size(&objects->pool.committed) + LOAD(objects->pool.ledger.bytes)});
    preemption_allow();
}

static tn_heap *take_inspected(const tn_heap *wanted) {
    pthread_mutex_lock(&inspected_lock);
    tn_heap **link = &inspected;
    while (wanted && *link && *link != wanted) link = &(*link)->inspection.next;
    tn_heap *taken = *link;
    if (taken) *link = taken->inspection.next;
    pthread_mutex_unlock(&inspected_lock);
    return taken;
}

/* A program may exit from a callback of the collector's, or from a handler that has interrupted it.
 */
static void finish_at_exit(void) {
    bool inside = preemption_is_deferred();
    for (tn_heap *heap; (heap = take_inspected(NULL));) {
        const mutator *self = mutator_current(&heap->world);
        bool may_stop = !inside && !(self && self->visible.updating);
        if (!may_stop && (heap->options.snapshot || heap->options.profile))
            report("no snapshot or profile was written: the program exited inside the collector");
        if (!inside) finish_files(heap, may_stop);
    }
}

/* Heaps that are made one after another with the same options get numbered files. */
static void add_inspected(tn_heap *heap) {
    static bool hooked;
    static option_paths last;
    static unsigned repeats;
    pthread_mutex_lock(&inspected_lock);
    if (!hooked) hooked = atexit(finish_at_exit) == 0;
    repeats = memcmp(&last, &heap->paths, sizeof last) == 0 ? repeats + 1 : 0;
    last = heap->paths;
    heap->inspection.number = repeats;
    heap->inspection.next = inspected;
    inspected = heap;
    pthread_mutex_unlock(&inspected_lock);
}

static void publish_share(void *heap, tn_phase phase, uint64_t started) {
    heap_publish(heap, (collection_event){.kind = EVENT_SHARE,
                                          .share_of = phase,
                                          .started = started,
                                          .ended = os_nanoseconds()});
}

void inspection_begin(tn_heap *heap) {
    inspection *state = &heap->inspection;
    const tn_options *options = &heap->options;
    state->while_stopped = stop_native_heap;
    state->process = os_process_id();
    if (options->trace || options->snapshot || options->profile) add_inspected(heap);
    if (options->profile) profile_begin(&state->profile, options->profile_interval);
    if (options->snapshot_signal) os_count_signal((int)options->snapshot_signal);
    state->signals_seen = os_signals_counted();
    if (!options->trace) return;
    state->trace.options = options;
    state->trace.bare = heap->space.bare;
    state->trace.max_heap = heap->space.pool.limit;
    state->trace.helpers = heap->crew.size;
    trace_begin(&state->trace, &heap->listeners, state->number);
    heap->crew.after_job = publish_share;
}

void inspection_end(tn_heap *heap) {
    if (take_inspected(heap)) finish_files(heap, true);
    profile_free(&heap->inspection.profile);
}
