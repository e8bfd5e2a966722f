/* Clearing: carries out a marking's verdict on weak slots and finalizers.
 *
 * The closing pause settles the few slots that cannot wait: those in roots, in young objects, under
 * trace callbacks, and into blocks that it is about to empty. The rest is done a block at a time,
 * beside the program, before the sweep resets any mark. Until then a weak slot may still hold a
 * doomed object, so the program reads it through weak_read, which gives the same verdict.
 *
 * The program must not get hold of a spared object meanwhile, or new weak references and finalizers
 * would fall under the old verdict. So whatever would hand one out ends the clearing first. Where
 * that is a plain load, of a key that a callback reported, the closing pause does. */
#ifndef TENURE_CLEAR_H
#define TENURE_CLEAR_H

#include "collect/trail.h"
#include "collect/weak.h"

/* Whether a weak slot that holds `object` keeps it. Good from mark_spared until clearing ends. */
INTERNAL bool marking_lets_stay(world *threads, const void *slot, strength of, void *object);

/* In the closing pause, once nothing is grey. The first gives the spared objects their marks, and
 * returns their bytes. */
INTERNAL size_t mark_spared(space *objects);
INTERNAL void clear_in_pause(const trailer *marking);

/* Settles one block, under the space's lock. If there is none left, ends the clearing. */
INTERNAL void clear_some(world *threads);

/* Settles any weak slots in a range that is about to be copied. For this and the rest, the caller
 * has deferred preemption. */
INTERNAL void clear_range(world *threads, const char *start, size_t bytes);

/* Whether clearing is under way, and this object is a spared one. */
INTERNAL bool clearing_concerns(world *threads, void *object);

/* What a weak slot holds, or NULL if that is doomed. */
static inline void *weak_read(world *threads, const void *slot, strength of) {
    if (LIKELY(!gate_enter(&threads->clearing))) return (void *)load_slot(slot);
    void *object = (void *)load_slot(slot);
    if (!marking_lets_stay(threads, slot, of, object)) object = NULL;
    gate_leave(&threads->clearing);
    return object;
}

#endif
