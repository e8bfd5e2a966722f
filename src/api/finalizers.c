#include "api/finalizers.h"

#include "api/notes.h"
#include "cycle/aftermath.h"
#include "cycle/chores.h"
#include "threads/barrier.h"
#include "threads/safepoint.h"

enum { FINALIZERS_PER_BATCH = 128, NS_TO_SPARE = 70 };

/* With more than this waiting, a thread that registers finalizers is held to the pace at which they
 * run, and checks that once in so many. */
enum { LONG_BACKLOG = 1 << 16, REGISTERED_PER_CHECK = 256 };

/* No finalizer starts while clearing is under way: see collect/clear.h. */
static tn_finalizer_fn claim_finalizer(tn_heap *heap, finalizer *record, void **object) {
    preemption_defer();
    while (UNLIKELY(world_is_clearing(&heap->world))) {
        heap_lock(heap);
        chore_sweep(heap, 1);
        heap_unlock(heap);
        safepoint_poll();
    }
    *object = LOAD(record->object);
    tn_finalizer_fn function = *object ? EXCHANGE(record->function, NULL) : NULL;
    __asm__ volatile("" : "+r"(*object));
    preemption_allow();
    return function;
}

/* Returns how many ran. `*calls` follows that, for other threads to watch. */
static size_t run_batch(mutator *self, finalizer_list batch, uint64_t *calls) {
    size_t count = 0;
    self->batch = batch;
    self->finalizing = mutator_stack(self);
    for (finalizer *record = batch.first; record; record = record->next) {
        void *object;
        tn_finalizer_fn function = claim_finalizer(heap_of(self), record, &object);
        if (!function) continue;
        function(&self->visible, object, record->data);
        count++;
        if (calls) STORE(*calls, *calls + 1);
        if (pause_is_waiting()) tn_poll(&self->visible);
    }
    mutator_end_batch(self);
    return count;
}

static finalizer_list take_batch(mutator *self, size_t most) {
    enter_notes(self);
    finalizer_list batch = finalizers_take(&mutator_space(self)->finalizers, most);
    leave_notes(self);
    return batch;
}

/* ---- The finalizer thread ---- */

/* Its stack is scanned only while it runs finalizers, so no stale word there keeps their objects.
 */
static void *finalizer_main(void *argument) {
    tn_heap *heap = argument;
    finalizer_set *set = &heap->space.finalizers;
    if (heap->world.preempt_signal) os_accept_signal(heap->world.preempt_signal);
    take_role(ROLE_FINALIZER);
    tn_thread *self = NULL;
    for (;;) {
        uint32_t seen = LOAD(set->signal);
        if (LOAD(heap->finalizer_thread.dismissed)) break;
        if (!self && !(self = tn_attach_precise(heap))) {
            os_wait(&set->signal, seen, TN_MILLISECONDS(1000));
            continue;
        }
        mutator *thread = mutator_of(self);
        finalizer_list batch = take_batch(thread, FINALIZERS_PER_BATCH);
        thread->precise = !batch.first;
        if (batch.first) {
            run_batch(thread, batch, &heap->finalizer_thread.calls);
        } else {
            wait_safely(thread, &set->signal, seen, 0);
        }
    }
    if (self) tn_detach(self);
    return NULL;
}

bool finalizer_thread_start(tn_heap *heap) {
    finalizer_thread *runner = &heap->finalizer_thread;
    if (LIKELY(LOAD(runner->started))) return true;
    preemption_defer();
    spin_acquire(&runner->starting);
    if (!runner->started)
        STORE(runner->started,
              os_start_thread(&runner->thread, "tenure finalize", finalizer_main, heap));
    bool started = runner->started;
    if (started) STORE(runner->wanted, true);
    spin_release(&runner->starting);
    preemption_allow();
    return started;
}

static void restart_after_pause(listener *base, const collection_event *event) {
    tn_heap *heap = HEAP_AROUND(base, finalizer_thread.restarter);
    if (event->kind <= EVENT_FULL && LOAD(heap->finalizer_thread.wanted))
        finalizer_thread_start(heap);
}

void finalizer_thread_init(tn_heap *heap) {
    heap->finalizer_thread.restarter.notify = restart_after_pause;
    event_subscribe(&heap->listeners, &heap->finalizer_thread.restarter);
}

void finalizer_thread_forget(tn_heap *heap) {
    STORE(heap->finalizer_thread.dismissed, false);
    STORE(heap->finalizer_thread.started, false);
}

void finalizer_thread_dismiss(tn_heap *heap) {
    if (!LOAD(heap->finalizer_thread.started)) return;
    STORE(heap->finalizer_thread.dismissed, true);
    FETCH_ADD(heap->space.finalizers.signal, 1);
    os_wake(&heap->space.finalizers.signal);
    os_join_thread(heap->finalizer_thread.thread);
}

/* They must run half as fast again as they are registered. This is no safepoint: if a pause comes,
 * the thread stops as though it had been preempted. The finalizer thread may be waiting for a lock
 * of the caller's, so one that has made no progress since the last wait is not waited for. */
static void let_finalizers_catch_up(mutator *self, uint64_t enough) {
    tn_heap *heap = heap_of(self);
    const finalizer_set *set = &heap->space.finalizers;
    uint64_t calls = LOAD(heap->finalizer_thread.calls);
    if (!finalizers_are_working(self) || calls == self->calls_at_last_wait ||
        self->visible.updating)
        return;
    uint64_t deadline = os_nanoseconds() + pacer_slice_ns(heap->options.pause_goal);
    for (unsigned turns = 0; LOAD(set->retired) < enough && os_nanoseconds() < deadline;
         os_back_off(&turns)) {
        if (pause_is_waiting()) preempt_this_thread();
    }
    self->calls_at_last_wait = calls;
}

/* How many should have been retired by now; zero if enough have. Needs the notes' lock. */
static uint64_t check_pace(finalizer_set *set) {
    if (LIKELY(set->registered % REGISTERED_PER_CHECK)) return 0;
    uint64_t due = min_size(set->due, set->retired) + REGISTERED_PER_CHECK * 3 / 2;
    set->due = set->backlog > LONG_BACKLOG ? due : excess(set->retired, LONG_BACKLOG / 4);
    return set->due > set->retired ? set->due : 0;
}

/* ---- Entry points ---- */

bool tn_set_finalizer(tn_thread *self, void *object, tn_finalizer_fn function, void *data) {
    mutator *thread = mutator_of(self);
    tn_heap *heap = heap_of(thread);
    space *objects = &heap->space;
    const char *fault = !function ? "the function is NULL; to cancel, use tn_cancel_finalizer"
                        : !map_contains(&objects->pool.map, object)
                            ? "the object is not in this heap"
                        : map_contains(&objects->pool.map, data) &&
                                tn_type_of(self, data) != heap->types.handle_page
                            ? "its data is a heap object, which could move; keep that in the "
                              "finalized one, or a global handle"
                            : NULL;
    if (!fault && !heap->options.manual_finalizers && !finalizer_thread_start(heap))
        fault = "cannot start the finalizer thread";
    if (fault) report("tn_set_finalizer: %s", fault);
    if (fault) return false;

    cell_ref cell = enter_notes_for(thread, "tn_set_finalizer", object);
    if (UNLIKELY(!side_has_room(&objects->notes.side))) {
        leave_notes(thread);
        report("tn_set_finalizer: there is no room for more finalizers");
        return false;
    }
    finalizer_replace(&objects->finalizers, &objects->notes, cell, function, data);
    barrier_shade(objects, cell);
    owe_for_note(objects, cell, NS_TO_SPARE);
    uint64_t due = check_pace(&objects->finalizers);
    leave_notes(thread);
    if (UNLIKELY(due)) let_finalizers_catch_up(thread, due);
    return true;
}

bool tn_cancel_finalizer(tn_thread *self, void *object) {
    mutator *thread = mutator_of(self);
    cell_ref cell = enter_notes_for(thread, "tn_cancel_finalizer", object);
    notebook *notes = &mutator_space(thread)->notes;
    bool cancelled = cell.block &&
                     finalizer_replace(&mutator_space(thread)->finalizers, notes, cell, NULL, NULL);
    leave_notes(thread);
    return cancelled;
}

/* Takes all that are ready, newest first. With `all`, makes every finalizer ready first. */
static finalizer_list take_sorted(mutator *self, bool all) {
    finalizer_set *set = &mutator_space(self)->finalizers;
    notebook *notes = enter_notes(self);
    for (const sheet *each = notes->sheets[NOTE_FINALIZER]; all && each; each = each->next)
        finalizers_make_ready(set, notes, each->block, each->present);
    finalizer_list ready = set->ready, sorted = set->sorted;
    set->ready = set->sorted = (finalizer_list){0};
    leave_notes(self);
    return finalizers_merge(finalizers_sort(ready), sorted);
}

size_t tn_run_finalizers(tn_thread *self, tn_order order, size_t most) {
    mutator *thread = mutator_of(self);
    mutator_expect_running(thread, "tn_run_finalizers");
    if ((unsigned)order > TN_NEWEST_FIRST)
        FATAL("tn_run_finalizers in an unknown order; is that its count?");
    finalizer_set *set = &mutator_space(thread)->finalizers;
    if (thread->finalizing || !LOAD(set->backlog)) return 0;
    if (order == TN_NEWEST_FIRST) {
        finalizer_list sorted = take_sorted(thread, false);
        enter_notes(thread);
        set->sorted = finalizers_join(sorted, set->sorted);
        leave_notes(thread);
    }
    /* Those that become ready meanwhile are not waited for, so this ends. */
    size_t count = 0;
    uint64_t enough = LOAD(set->retired) + LOAD(set->backlog);
    for (unsigned turns = 0; count < most && LOAD(set->backlog) && LOAD(set->retired) < enough;) {
        finalizer_list batch = take_batch(thread, min_size(most - count, FINALIZERS_PER_BATCH));
        if (batch.first) {
            count += run_batch(thread, batch, NULL);
        } else if (turns < 220) { /* another thread has the rest */
            os_back_off(&turns);
        } else {
            wait_safely(thread, &(uint32_t){0}, 0, TN_MICROSECONDS(50));
        }
    }
    return count;
}

size_t tn_finalize_all(tn_thread *self) {
    mutator *thread = mutator_of(self);
    mutator_expect_running(thread, "tn_finalize_all");
    if (thread->finalizing) return 0;
    size_t count = run_batch(thread, take_sorted(thread, true), NULL);
    return count + tn_run_finalizers(self, TN_NEWEST_FIRST, SIZE_MAX);
}
