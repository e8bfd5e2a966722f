#include "cycle/allocate.h"

#include "cycle/pause.h"
#include "heap/remembered.h"
#include "threads/safepoint.h"

/* Zeroes a run with a safepoint after each block, so that no pause waits for a huge array. */
static void prepare_run(mutator *self, const type *of) {
    space *objects = mutator_space(self);
    block *head = block_at(&objects->pool.map, self->held);
    for (size_t i = 0; !of->uninitialized && i < block_span(head); i++) {
        space_zero_run_block(head + i);
        safepoint_poll();
    }
    space_finish_run(objects, head, of);
}

/* The caller may fill a new object in without barriers, even if it was born old, or was promoted
 * by a pause that came while it was held. */
static void *take_held(const allocation *wanted) {
    mutator *self = wanted->thread;
    if (!wanted->bin) prepare_run(self, wanted->type);
    void *object = self->held;
    self->held = NULL;
    remember_object(mutator_space(self), object);
    return object;
}

static bool could_ever_fit(tn_heap *heap, size_t size) {
    heap_lock(heap);
    size_t limit = heap->space.pool.limit;
    heap_unlock(heap);
    return size <= limit && pool_cost(size) <= limit;
}

/* NULL if the heap is exhausted. */
static void *obtain(const allocation *wanted) {
    mutator *self = wanted->thread;
    tn_heap *heap = heap_of(self);
    if (!wanted->bin && !could_ever_fit(heap, wanted->size)) return NULL;
    for (;;) {
        safepoint_poll();
        heap_lock(heap);
        bool granted = budget_grant(heap, wanted, false);
        heap_unlock(heap);
        if (granted) return wanted->bin ? lease_take_object(wanted) : take_held(wanted);

        pause_request request = {
            .kind = COLLECT_YOUNG, .cause = CAUSE_ALLOCATION, .wanted = wanted};
        pause_outcome outcome = pause_run(self, request);
        if (outcome != PAUSE_OVERTAKEN) return outcome == PAUSE_DONE ? take_held(wanted) : NULL;
    }
}

/* An allocation that fails inside the handler simply fails. */
static bool handler_wants_retry(mutator *self, size_t size) {
    tn_heap *heap = heap_of(self);
    heap_lock(heap);
    tn_exhaustion_handler handler = heap->on_exhaustion;
    void *data = heap->exhaustion_data;
    heap_unlock(heap);
    if (!handler || self->in_exhaustion_handler) return false;

    self->in_exhaustion_handler = true;
    bool retry = handler(&self->visible, size, data);
    self->in_exhaustion_handler = false;
    return retry;
}

static NOINLINE void *allocate_afresh(const allocation *wanted) {
    mutator *self = wanted->thread;
    mutator_expect_running(self, "allocation");
    if (wanted->type->table != &mutator_space(self)->types) {
        FATAL("allocation of %s, a type that was defined for another heap", wanted->type->name);
    }
    if (heap_of(self)->options.stress) pause_under_stress(self);

    void *object;
    while (!(object = obtain(wanted)) && handler_wants_retry(self, wanted->size)) continue;
    return object;
}

void *allocate(mutator *self, const type *of, size_t size) {
    allocation wanted = {.thread = self, .type = of, .size = size, .bin = type_bin(of, size)};
    void *object = wanted.bin && !LOAD(self->visible.status) ? lease_take_object(&wanted) : NULL;
    return object ? object : allocate_afresh(&wanted);
}
