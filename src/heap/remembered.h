/* The remembered set: every old slot that may point at a young object.
 *
 * It has two parts. Single slots are bits in their block, so a slot that is stored to a million
 * times is there once; for a type with a trace callback, the bit is that of the object's first
 * word. Objects that were born old, and so may have been filled in without barriers, are cards.
 *
 * Any thread may add to it, with no lock; only a pause reads it. An entry may be stale; none may
 * be missing. It drops the slots of dead objects when marking ends, so none outlives its cell. */
#ifndef TENURE_REMEMBERED_H
#define TENURE_REMEMBERED_H

#include "heap/cards.h"

static inline size_t slot_index(const void *slot) { return (uintptr_t)slot % BLOCK_SIZE / WORD; }

/* The word that stands for a slot: itself, or under a trace callback, its object's first. */
INTERNAL const void *slot_entry(const block_map *map, const void *slot);

/* The part of an object that an entry stands for. */
INTERNAL void entry_visit(const block_map *map, const void *entry, size_t words, part_visitor visit,
                          void *context);

/* `slot` lies in an old object. Returns whether it is new to the set. */
INTERNAL bool remember_slot(space *objects, const void *slot);

/* For an object that may be written without barriers until the next pause: if it is old, has that
 * pause's scavenge scan all of it, and any marking scan it again. */
INTERNAL void remember_object(space *objects, const void *object);

/* The same, at the start of a pause, for each object that has writers. */
INTERNAL void remember_written(space *objects);

/* The same for every old object. */
INTERNAL void remember_everything(space *objects);

INTERNAL bool is_remembered(const space *objects, const char *object, const void *slot);

/* Visits the slots that `bits`, word number `word` of a block's bitmap, stand for. */
INTERNAL void remembered_visit(const block_map *map, const block *holder, size_t word,
                               uint64_t bits, part_visitor visit, void *context);

/* Visits every slot and card in those blocks that `wanted` accepts, or in all if it is NULL. */
INTERNAL void remembered_visit_all(const space *objects, bool (*wanted)(const block *),
                                   part_visitor visit, void *context);

/* Marking is complete: forgets the slots of unmarked objects. */
INTERNAL void remembered_drop_dead(space *objects);

INTERNAL void remembered_clear(space *objects);

#endif
