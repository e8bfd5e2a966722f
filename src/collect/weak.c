#include "collect/weak.h"

#include "heap/remembered.h"
#include "threads/barrier.h"

static void store_with_barrier(world *threads, void *slot, const void *value) {
    STORE(*(tn_word *)slot, (uintptr_t)value);
    if (state_has(&threads->space->pool.map, slot, STATE_OLD) &&
        barrier_apply(threads, slot, (uintptr_t)value))
        FETCH_ADD(threads->space->remembered_slots, 1);
}

void reference_enqueue(world *threads, tn_ref *ref) {
    tn_queue *queue = (tn_queue *)load_slot(&ref->link);
    if (!queue) return;
    reference_state *shared = &threads->space->references;
    STORE(ref->link, NULL);

    spin_acquire(&shared->queues);
    void *end = queue->last ? (void *)&queue->last->link : (void *)&queue->first;
    if (!queue->last) {
        if (queue->has_descriptor) os_event_set(queue->descriptor);
        STORE(shared->unannounced, true);
    }
    store_with_barrier(threads, end, ref);
    store_with_barrier(threads, &queue->last, ref);
    spin_release(&shared->queues);
}

void weak_announce(space *objects) {
    finalizers_announce(&objects->finalizers);
    reference_state *shared = &objects->references;
    if (!LOAD(shared->unannounced) || !EXCHANGE(shared->unannounced, false)) return;
    FETCH_ADD(shared->signal, 1);
    os_wake(&shared->signal);
}

bool weak_stays(const judge *self, const void *slot, strength of, void **object) {
    fate found = self->fate_of(self, object);
    if (found != FATE_SPARED) return found == FATE_ALIVE;
    /* What a spared object holds softly is spared with it. */
    void *ref = (void *)(uintptr_t)slot;
    return of >= STRENGTH_PHANTOM ||
           (of == STRENGTH_SOFT && self->fate_of(self, &ref) == FATE_SPARED);
}

static void follow_survivor(space *objects, void *slot, const void *holder, const void *object) {
    const block_map *map = &objects->pool.map;
    *(tn_word *)slot = (uintptr_t)object;
    if (state_has(map, object, STATE_YOUNG) && state_has(map, holder, STATE_OLD))
        objects->remembered_slots += remember_slot(objects, holder);
}

void weak_settle(void *context, const weak_slot *weak) {
    const judge *self = context;
    uintptr_t seen = load_slot(weak->slot);
    void *object = (void *)seen;
    if (weak_stays(self, weak->slot, weak->strength, &object)) {
        if (!self->scavenging) return;
        follow_survivor(self->world->space, weak->slot, weak->holder, object);
        if (!weak->value) return;
        object = (void *)load_slot(weak->value);
        self->fate_of(self, &object);
        follow_survivor(self->world->space, weak->value, weak->holder, object);
    } else if (__atomic_compare_exchange_n((tn_word *)weak->slot, &seen, 0, false, __ATOMIC_ACQ_REL,
                                           __ATOMIC_RELAXED)) {
        if (weak->value) STORE(*(tn_word *)weak->value, 0);
        if (strength_is_of_ref(weak->strength)) reference_enqueue(self->world, weak->slot);
    }
}

void weak_settle_part(void *context, cell_ref cell, size_t from, size_t to) {
    const judge *self = context;
    scan_value(&self->world->space->pool.map, cell.block->type, cell_start(cell), from, to, SETTLE,
               context);
}
