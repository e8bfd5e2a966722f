/* What the entry points that attach notes to objects share. */
#ifndef TENURE_API_NOTES_H
#define TENURE_API_NOTES_H

#include "cycle/heap.h"

/* Takes the notes' lock, and defers preemption. */
static inline notebook *enter_notes(mutator *self) {
    preemption_defer();
    notes_lock(&mutator_space(self)->notes);
    return &mutator_space(self)->notes;
}

static inline void leave_notes(mutator *self) {
    notes_unlock(&mutator_space(self)->notes);
    preemption_allow();
}

/* The object around an address, or none if that is outside the heap. Aborts if it is free memory.
 */
ALWAYS_INLINE cell_ref object_for(mutator *self, const char *action, const void *address) {
    mutator_expect_running(self, action);
    const block_map *map = &mutator_space(self)->pool.map;
    cell_ref cell = cell_around(map, address);
    if (!cell.block && map_contains(map, address))
        FATAL("%s of %p, which is free memory", action, address);
    return cell;
}

/* Both of those, holding the lock for no longer than it must. */
ALWAYS_INLINE cell_ref enter_notes_for(mutator *self, const char *action, const void *address) {
    preemption_defer();
    cell_ref cell = object_for(self, action, address);
    notes_lock(&mutator_space(self)->notes);
    return cell;
}

/* An object has gained a note. If it is young, the next scavenge may spend this long on that. Needs
 * the notes' lock. */
static inline void owe_for_note(space *objects, cell_ref cell, uint64_t nanoseconds) {
    if (cell.block && (state_at(&objects->pool.map, cell.block->start) & STATE_YOUNG))
        STORE(objects->notes.owed_ns, objects->notes.owed_ns + nanoseconds);
}

/* The object's hash if it has been asked for one; else zero. */
INTERNAL uint32_t hash_if_any(mutator *self, const void *object);

#endif
