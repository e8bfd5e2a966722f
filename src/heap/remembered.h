/* The remembered set: every old slot that may point at a young object.
 *
 * It has two parts. Single slots are bits in their block, so a slot that is stored to a million
 * times is there once; for a type with a trace callback, the bit is that of the object's first
 * word. Objects that were born old, and so may have been filled in without barriers, are cards.
 *
 * Any thread may add to it, with no lock; only a pause reads it. An entry may be stale; none may
 * be missing. It is empty whenever marking runs, so no entry outlives its cell. */
#ifndef TENURE_REMEMBERED_H
#define TENURE_REMEMBERED_H

#include "heap/cards.h"

static inline size_t slot_index(const void *slot) { return (uintptr_t)slot % BLOCK_SIZE / WORD; }

/* `slot` lies in an old object. */
INTERNAL void remember_slot(space *objects, const void *slot);

/* Has the next scavenge scan the whole of an object, if it is old and can hold references. */
INTERNAL void remember_object(space *objects, const void *object);

INTERNAL bool is_remembered(const space *objects, const char *object, const void *slot);

/* Visits the slots that `bits`, word number `word` of a block's bitmap, stand for. */
INTERNAL void remembered_visit(const block *holder, size_t word, uint64_t bits, part_visitor visit,
                               void *context);

INTERNAL void remembered_clear(space *objects);

#endif
