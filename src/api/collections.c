/* Entry points that steer collection: requests, idle time, external memory, turning it off, and
 * watching it. */
#include "api/collections.h"

#include "cycle/aftermath.h"
#include "cycle/idle.h"
#include "cycle/pause.h"
#include "threads/safepoint.h"

static pause_outcome collect_now(mutator *self, pause_request request) {
    tn_heap *heap = heap_of(self);
    preemption_defer();
    handles_trim(handles_of(self), &heap->space.pool.ledger);
    pause_outcome outcome = pause_run(self, request);
    self->disabling += request.then_disable && outcome == PAUSE_DONE;
    preemption_allow();
    if (!LOAD(heap->space.types.destructors_in_use)) return outcome;
    if (request.kind >= COLLECT_FULL) finish_sweep_and_destroy(self);
    run_destructors(heap, self, NO_DEADLINE);
    return outcome;
}

static void request_collection(tn_thread *self, collection_kind kind) {
    mutator *thread = mutator_of(self);
    tn_heap *heap = heap_of(thread);
    mutator_expect_free_to_collect(thread, "a collection was requested");
    if (heap->options.advisory_requests && !collection_is_half_due(heap, kind)) {
        tn_poll(self);
    } else {
        collect_now(thread, (pause_request){.kind = kind, .cause = CAUSE_REQUEST});
    }
}

void tn_collect_young(tn_thread *self) { request_collection(self, COLLECT_YOUNG); }
void tn_collect(tn_thread *self) { request_collection(self, COLLECT_FULL); }
void tn_compact(tn_thread *self) { request_collection(self, COLLECT_PACK); }

void tn_reclaim(tn_thread *self, bool soft_too) {
    mutator_expect_free_to_collect(mutator_of(self), "tn_reclaim");
    collect_now(
        mutator_of(self),
        (pause_request){.kind = COLLECT_FULL, .cause = CAUSE_REQUEST, .clears_soft = soft_too});
    await_destructors(mutator_of(self));
}

bool tn_collect_for(tn_thread *self, uint64_t nanoseconds) {
    mutator_expect_free_to_collect(mutator_of(self), "tn_collect_for");
    uint64_t now = os_nanoseconds();
    return collect_until(mutator_of(self), now + min_size(nanoseconds, NO_DEADLINE - now));
}

void tn_external_allocated(tn_thread *self, size_t bytes) {
    mutator_expect_free_to_collect(mutator_of(self), "tn_external_allocated");
    if (bytes > PTRDIFF_MAX)
        FATAL("tn_external_allocated of %zu bytes; to give some back, use tn_external_freed",
              bytes);
    external_grow(mutator_of(self), bytes);
}

void tn_external_freed(tn_heap *heap, size_t bytes) { external_shrink(heap, bytes); }

/* A pause sets `pausing` and then reads the count, so one of the two sees the other. */
void tn_disable_collection(tn_thread *self) {
    mutator_expect_running(mutator_of(self), "tn_disable_collection");
    tn_heap *heap = tn_heap_of(self);
    tn_begin_update(self);
    mutator_of(self)->disabling++;
    FETCH_ADD(heap->disabled, 1);
    tn_end_update(self);
    for (unsigned turns = 0; __atomic_load_n(&heap->pausing, __ATOMIC_SEQ_CST); os_back_off(&turns))
        safepoint_poll();
}

void tn_enable_collection(tn_thread *self) {
    mutator_expect_own(mutator_of(self), "tn_enable_collection");
    tn_begin_update(self);
    mutator_of(self)->disabling--;
    if (!FETCH_SUB(tn_heap_of(self)->disabled, 1))
        FATAL("tn_enable_collection when it is not disabled");
    tn_end_update(self);
}

/* ---- Walking ---- */

/* Returns NULL at the end. With collection off and the sweep over, a block can only gain objects.
 */
static const block *next_walked(tn_heap *heap, size_t *position, uint64_t *cells) {
    const pool *blocks = &heap->space.pool;
    heap_lock(heap);
    const block *head = pool_next(blocks, position);
    bool shown = head && (state_at(&blocks->map, head->start) & STATE_OLD) && LOAD(head->type) &&
                 &head->type->info != heap->types.handle_page;
    for (size_t word = 0; word < CELL_WORDS; word++) cells[word] = shown ? head->live[word] : 0;
    heap_unlock(heap);
    return head;
}

static void walk_blocks(mutator *self, tn_walk_fn visit, void *data) {
    uint64_t cells[CELL_WORDS];
    size_t position = 0;
    for (const block *head; (head = next_walked(heap_of(self), &position, cells));) {
        for (size_t word = 0; word < CELL_WORDS; word++) {
            FOR_EACH_BIT (bit, cells[word]) {
                if (!visit(&self->visible, cell_address(head, word * 64 + bit), data)) return;
            }
        }
    }
}

bool tn_walk(tn_thread *self, tn_walk_fn visit, void *data) {
    mutator *thread = mutator_of(self);
    mutator_expect_free_to_collect(thread, "tn_walk");
    pause_request request = {.kind = COLLECT_FULL, .cause = CAUSE_REQUEST, .then_disable = true};
    if (collect_now(thread, request) != PAUSE_DONE) {
        report("tn_walk: collection is disabled, so the live objects cannot be found");
        return false;
    }
    thread->walking = mutator_stack(thread);
    finish_sweep_and_destroy(thread);
    walk_blocks(thread, visit, data);
    thread->walking = NULL;
    tn_enable_collection(self);
    return true;
}

/* ---- Callbacks ---- */

static void call_watcher(listener *base, const collection_event *event) {
    if (event->kind > EVENT_FULL && event->kind != EVENT_START) return;
    tn_heap *heap = HEAP_AROUND(base, watcher);
    heap_lock(heap);
    tn_collection_fn callback = heap->on_collection;
    void *data = heap->collection_data;
    heap_unlock(heap);
    tn_collection told = {.ended = event->kind != EVENT_START,
                          .full = event->kind == EVENT_FULL,
                          .requested = event->cause == CAUSE_REQUEST,
                          .pause_ns = event->ended - event->started,
                          .bytes_before = event->bytes_before,
                          .bytes_after = event->bytes_after};
    if (callback) callback(heap, &told, data);
}

void watcher_init(tn_heap *heap) {
    heap->watcher.notify = call_watcher;
    event_subscribe(&heap->listeners, &heap->watcher);
}

void tn_on_collection(tn_heap *heap, tn_collection_fn callback, void *data) {
    heap_lock(heap);
    heap->on_collection = callback;
    heap->collection_data = data;
    heap_unlock(heap);
}
