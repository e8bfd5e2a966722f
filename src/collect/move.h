/* Moving old objects, for both kinds of compaction. A block that is being emptied is EVACUATED, and
 * each of its objects leaves its new address in its first word. */
#ifndef TENURE_MOVE_H
#define TENURE_MOVE_H

#include "heap/lease.h"
#include "heap/scan.h"

static inline bool is_evacuated(const space *objects, const block *head) {
    return state_at(&objects->pool.map, head->start) & STATE_EVACUATED;
}

static inline bool block_must_stay(const space *objects, const block *head) {
    return head->type->immovable || block_has_notes(&objects->notes, head, NOTE_PINS);
}

/* Copies the objects in `cells`, one of the block's bitmaps, into holes or new blocks, for which
 * the caller has found room. Notes that follow their objects may since have taken that, as may a
 * thread that attaches, so the limit is not enforced. `lock` stands in for the space's. Returns the
 * bytes moved. */
INTERNAL size_t evacuate(space *objects, spin_lock *lock, block *from, const uint64_t *cells);

/* Its context is the block map. */
ALWAYS_INLINE void *forward(void *context, void *object, const void *holder) {
    (void)holder;
    return state_has(context, object, STATE_EVACUATED) ? (void *)load_slot(object) : object;
}

#define FORWARD ((visitor){forward, ignore_ambiguous, NULL})

#endif
