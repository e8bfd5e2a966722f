/* Entry points for references, their queues, ephemerons and weak slots. */
#include "api/builtin.h"
#include "collect/clear.h"
#include "cycle/aftermath.h"

static void close_descriptor(tn_heap *heap, void *object) {
    (void)heap;
    const tn_queue *queue = object;
    if (queue->has_descriptor) os_event_close(queue->descriptor);
}

bool references_init(tn_heap *heap) {
    builtin_types *types = &heap->types;
    types->refs[TN_SOFT] =
        define_weak_holder(heap, "soft reference", sizeof(soft_ref), STRENGTH_SOFT, 2);
    types->refs[TN_WEAK] =
        define_weak_holder(heap, "weak reference", sizeof(tn_ref), STRENGTH_WEAK, 2);
    types->refs[TN_PHANTOM] =
        define_weak_holder(heap, "phantom reference", sizeof(tn_ref), STRENGTH_PHANTOM, 2);
    types->ephemeron =
        define_weak_holder(heap, "ephemeron", sizeof(tn_ephemeron), STRENGTH_EPHEMERON, 0);
    tn_type plain_queue = TN_DEFINE(heap, tn_queue, first, last);
    types->queue = plain_queue ? tn_with_destructor(heap, plain_queue, close_descriptor) : NULL;
    return types->refs[TN_SOFT] && types->refs[TN_WEAK] && types->refs[TN_PHANTOM] &&
           types->ephemeron && types->queue;
}

void *read_weakly(tn_thread *self, const void *slot, strength of) {
    mutator *thread = mutator_of(self);
    mutator_expect_running(thread, "a weak reference was read");
    /* An update costs less than deferring, and does the same. */
    tn_begin_update(self);
    void *object = weak_read(thread->world, slot, of);
    __asm__ volatile("" : "+r"(object));
    tn_end_update(self);
    return object;
}

void *tn_load_weak(tn_thread *self, const void *slot) {
    return read_weakly(self, slot, STRENGTH_WEAK_SLOT);
}

static inline void expect_start(tn_thread *self, const char *action, const void *object) {
    const block_map *map = &mutator_space(mutator_of(self))->pool.map;
    if (map_contains(map, object) && UNLIKELY(cell_start(cell_of(map, object)) != object ||
                                              block_at(map, object)->head != block_at(map, object)))
        FATAL("%s was given %p, which is not the start of an object", action, object);
}

/* ---- References ---- */

static void touch_soft(tn_thread *self, tn_ref *ref) {
    uint64_t *clock = &mutator_space(mutator_of(self))->references.soft_clock,
             *last_used = &((soft_ref *)ref)->last_used;
    uint64_t now = TN_LOAD_(*clock);
    if (now && TN_LOAD_(*last_used) == now) return;
    TN_SET_(*clock, now + 1);
    TN_SET_(*last_used, now + 1);
}

static inline strength strength_of(tn_thread *self, const char *action, const tn_ref *ref) {
    const type *of = type_at(self, ref);
    if (LIKELY(of == type_from(heap_of(mutator_of(self))->types.refs[TN_WEAK])))
        return STRENGTH_WEAK;
    if (!of || !of->leads_weakly || !strength_is_of_ref(of->fields[0].strength))
        fail_for_type(action, of, "tn_ref");
    return of->fields[0].strength;
}

tn_ref *tn_ref_new(tn_thread *self, tn_strength kind, void *object, tn_queue *queue) {
    const builtin_types *types = &heap_of(mutator_of(self))->types;
    if ((unsigned)kind > TN_PHANTOM || (kind == TN_PHANTOM && !queue)) {
        report("tn_ref_new: %s",
               kind == TN_PHANTOM ? "a phantom reference needs a queue" : "unknown strength");
        return NULL;
    }
    if (queue) expect_type(self, "tn_ref_new", queue, types->queue);
    expect_start(self, "tn_ref_new", object);
    void *link = queue;
    tn_ref *ref = new_keeping(self, types->refs[kind], &object, &link);
    if (!ref) return NULL;
    if (kind == TN_SOFT) {
        size_t *made = &mutator_space(mutator_of(self))->references.soft_made;
        TN_SET_(*made, TN_LOAD_(*made) + 1);
        touch_soft(self, ref);
    }
    tn_init(&ref->link, link);
    TN_IN_ORDER_();
    tn_init(&ref->referent, object);
    return ref;
}

void *tn_ref_get(tn_thread *self, tn_ref *ref) {
    strength of = strength_of(self, "tn_ref_get", ref);
    if (of == STRENGTH_PHANTOM) return NULL;
    if (of == STRENGTH_SOFT) touch_soft(self, ref);
    return read_weakly(self, &ref->referent, of);
}

bool tn_ref_refers_to(tn_thread *self, const tn_ref *ref, const void *object) {
    return read_weakly(self, &ref->referent, strength_of(self, "tn_ref_refers_to", ref)) == object;
}

void tn_ref_clear(tn_thread *self, tn_ref *ref) {
    strength_of(self, "tn_ref_clear", ref);
    STORE(ref->referent, NULL);
}

void *tn_ref_value(tn_thread *self, const tn_ref *ref) {
    strength_of(self, "tn_ref_value", ref);
    return LOAD(ref->value);
}

void tn_ref_set_value(tn_thread *self, tn_ref *ref, void *value) {
    strength_of(self, "tn_ref_set_value", ref);
    tn_store(self, &ref->value, value);
}

/* ---- Queues ---- */

tn_queue *tn_queue_new(tn_thread *self) { return tn_new(self, tn_heap_of(self)->types.queue); }

static reference_state *enter_queues(tn_thread *self, const char *action, const tn_queue *queue) {
    mutator_expect_running(mutator_of(self), action);
    expect_type(self, action, queue, tn_heap_of(self)->types.queue);
    reference_state *shared = &mutator_space(mutator_of(self))->references;
    preemption_defer();
    spin_acquire(&shared->queues);
    return shared;
}

static void leave_queues(reference_state *shared) {
    spin_release(&shared->queues);
    preemption_allow();
}

tn_ref *tn_queue_poll(tn_thread *self, tn_queue *queue) {
    reference_state *shared = enter_queues(self, "tn_queue_poll", queue);
    tn_ref *ref = queue->first;
    if (ref) {
        tn_store(self, &queue->first, ref->link);
        STORE(ref->link, NULL);
    }
    if (ref && !queue->first) {
        STORE(queue->last, NULL);
        if (queue->has_descriptor) os_event_reset(queue->descriptor);
    }
    leave_queues(shared);
    return once_cleared(mutator_of(self), ref);
}

/* All queues share one word to sleep on, so a waiter may wake for another's news. */
tn_ref *tn_queue_wait(tn_thread *self, tn_queue *queue, uint64_t nanoseconds) {
    mutator *thread = mutator_of(self);
    uint32_t *signal = &mutator_space(thread)->references.signal;
    uint64_t now = os_nanoseconds(), deadline = now + min_size(nanoseconds, TN_FOREVER - now);
    for (;; now = os_nanoseconds()) {
        uint32_t seen = LOAD(*signal);
        tn_ref *ref = tn_queue_poll(self, queue);
        if (ref || now >= deadline) return ref;
        thread->held = queue;
        wait_safely(thread, signal, seen, deadline == TN_FOREVER ? 0 : deadline - now);
        queue = LOAD(thread->held);
        STORE(thread->held, NULL);
    }
}

int tn_queue_descriptor(tn_thread *self, tn_queue *queue) {
    reference_state *shared = enter_queues(self, "tn_queue_descriptor", queue);
    if (!queue->has_descriptor) {
        queue->descriptor = os_event_open();
        queue->has_descriptor = queue->descriptor >= 0;
        if (queue->has_descriptor && queue->first) os_event_set(queue->descriptor);
        shared->any_descriptors = true;
    }
    int descriptor = queue->descriptor;
    leave_queues(shared);
    return descriptor;
}

/* Or each process would reset the other's. */
void queues_after_fork(tn_heap *heap) {
    if (!heap->space.references.any_descriptors) return;
    const type *queue_type = type_from(heap->types.queue);
    mutator *self = mutator_current(&heap->world);
    if (self) mutator_close_lease(self, &self->visible.buffers[queue_type->bins->number]);
    FOR_EACH_HEAD (head, &heap->space.pool) {
        for (size_t word = 0; head->type == queue_type && word < cell_words(head); word++) {
            FOR_EACH_BIT (bit, head->live[word]) {
                const tn_queue *queue = (void *)cell_address(head, word * 64 + bit);
                if (queue->has_descriptor) os_event_renew(queue->descriptor, queue->first);
            }
        }
    }
}

/* ---- Ephemerons ---- */

tn_ephemeron *ephemeron_new(tn_thread *self, tn_type of, void *key, void *value) {
    expect_start(self, "an ephemeron", key);
    expect_start(self, "an ephemeron", value);
    tn_ephemeron *entry = new_keeping(self, of, &key, &value);
    if (!entry || !key) return entry;
    tn_init(&entry->key, key);
    TN_IN_ORDER_(); /* with no key, the value is not traced */
    tn_init(&entry->value, value);
    return entry;
}

tn_ephemeron *tn_ephemeron_new(tn_thread *self, void *key, void *value) {
    return ephemeron_new(self, tn_heap_of(self)->types.ephemeron, key, value);
}

void *tn_ephemeron_key(tn_thread *self, const tn_ephemeron *entry) {
    expect_type(self, "an ephemeron's accessor", entry, tn_heap_of(self)->types.ephemeron);
    return once_cleared(mutator_of(self), read_weakly(self, &entry->key, STRENGTH_EPHEMERON));
}

void *tn_ephemeron_value(tn_thread *self, const tn_ephemeron *entry) {
    void *key = tn_ephemeron_key(self, entry), *value = key ? LOAD(entry->value) : NULL;
    tn_keep_alive(key);
    return value;
}

bool tn_ephemeron_set_value(tn_thread *self, tn_ephemeron *entry, void *value) {
    void *key = tn_ephemeron_key(self, entry);
    if (key) tn_store(self, &entry->value, value);
    tn_keep_alive(key);
    return key != NULL;
}
