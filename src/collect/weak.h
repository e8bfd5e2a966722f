/* The verdict on weak slots, once a trace is complete. Scavenges and markings share it.
 *
 * A trace leaves each object alive, spared or dead. A spared one was reached only from an object
 * that has a finalizer and was not itself reached. So all of Java's order follows from one trace:
 *
 *             weak and soft    finalizer    phantom and ephemeron
 *   alive     stay             waits        stay
 *   spared    are cleared      is ready     stay
 *   dead      are cleared      -            are cleared
 *
 * A soft reference is traced like a strong one, unless the policy has given it up. */
#ifndef TENURE_WEAK_H
#define TENURE_WEAK_H

#include "heap/scan.h"
#include "threads/mutator.h"

typedef enum { FATE_ALIVE, FATE_SPARED, FATE_DEAD } fate;

typedef struct judge {
    world *world;
    bool scavenging; /* so a slot that stays must follow its object, and be remembered */
    /* For any address at all. If the object has moved, changes `*object` to where it is now. */
    fate (*fate_of)(const struct judge *self, void **object);
} judge;

/* Whether a slot that holds `*object` keeps it. */
INTERNAL bool weak_stays(const judge *self, const void *slot, strength of, void **object);

/* A visitor, whose context is a judge. It clears a slot, and queues its reference; or it updates
 * the slot. The program may be running, and storing to it. */
INTERNAL void weak_settle(void *context, const weak_slot *weak);

#define SETTLE ((visitor){ignore_reference, ignore_ambiguous, weak_settle})

/* The same, as a part_visitor. */
INTERNAL void weak_settle_part(void *context, cell_ref cell, size_t from, size_t to);

/* Adds a cleared reference to its queue, if it has one. */
INTERNAL void reference_enqueue(world *threads, tn_ref *ref);

/* Wakes whoever waits for a queue or a finalizer, if there is news. Needs no lock. */
INTERNAL void weak_announce(space *objects);

#endif
