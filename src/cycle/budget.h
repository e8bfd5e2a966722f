/* The budget: measures the heap for the policy, and hands out memory as the policy allows. Every
 * function here needs the space's lock. */
#ifndef TENURE_BUDGET_H
#define TENURE_BUDGET_H

#include "cycle/heap.h"

/* An object that a thread is waiting for. */
typedef struct allocation {
    mutator *thread;
    const type *type;
    size_t size;
    bin *bin; /* NULL if it needs a run */
} allocation;

INTERNAL occupancy budget_occupancy(const tn_heap *heap);
INTERNAL void budget_renew(tn_heap *heap);

static inline size_t budget_spent(const tn_heap *heap) {
    return excess(heap->world.allocated_bytes, heap->budget.start);
}

/* How long it takes to visit the remembered set. */
static inline uint64_t budget_remembered_ns(const tn_heap *heap) {
    double slots_ns = (double)LOAD(heap->space.remembered_slots) * 1.5 * heap->young.ns_per_work;
    size_t carded = LOAD(heap->space.carded_bytes);
    return (uint64_t)slots_ns + young_ns_to_give_up(carded / 64, carded, true);
}

/* How long the next scavenge would take even if it gave up at once. */
static inline uint64_t budget_owed_ns(const tn_heap *heap) {
    return heap->budget.owed_ns + LOAD(heap->space.notes.owed_ns) + budget_remembered_ns(heap);
}

/* Whether it is time for a young collection. */
INTERNAL bool budget_is_spent(const tn_heap *heap);

typedef enum {
    GRANT_AS_PLANNED,
    GRANT_INSISTING,   /* takes even what is kept for survivors */
    GRANT_LAST_RESORT, /* and what is kept for finalizers, if none are waiting */
} urgency;

/* Gives the thread a lease for the object, or puts a new run in its `held`. Returns false if there
 * is no memory. */
INTERNAL bool budget_grant(tn_heap *heap, const allocation *wanted, urgency need);

/* The next cell of the thread's lease, zeroed, or NULL if the lease is used up. Needs no lock. */
INTERNAL void *lease_take_object(const allocation *wanted);

#endif
