/* The budget: measures the heap for the policy, and hands out memory as the policy allows. Between
 * pauses it also moves the sweep along. Every function here needs the space's lock. */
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

/* Gives the thread a lease for the object, or puts a new run in its `held`. Returns false if a
 * collection must come first. Just after one, `insist` takes any memory under the limit. */
INTERNAL bool budget_grant(tn_heap *heap, const allocation *wanted, bool insist);

/* Sweeps up to `blocks` blocks, and takes stock if that ends the sweep. */
INTERNAL void budget_sweep(tn_heap *heap, size_t blocks);

/* The next cell of the thread's lease, zeroed, or NULL if the lease is used up. Needs no lock. */
INTERNAL void *lease_take_object(const allocation *wanted);

#endif
