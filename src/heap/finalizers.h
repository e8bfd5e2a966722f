/* Finalizers' records, and the list of those that are ready to run.
 *
 * An object's finalizer is a note that names a record. A collection that finds the object
 * unreachable spares it, and makes the record ready. The note stays until the finalizer has run, so
 * later collections spare the object in the same way: however long the backlog, it is no root, and
 * adds nothing to a pause.
 *
 * A thread takes ready records in batches. Whoever swaps a record's function for NULL, to run it or
 * to cancel it, is the only one to get it. All else needs the notes' lock. */
#ifndef TENURE_FINALIZERS_H
#define TENURE_FINALIZERS_H

#include "heap/notes.h"

typedef struct finalizer {
    void *object; /* first: see notes_follow. NULL once the note names another record, or none */
    tn_finalizer_fn function;
    void *data;
    uint64_t sequence : 61, ready : 1;
    uint64_t flavour : 2; /* for whoever registered it */
    struct finalizer *next;
} finalizer;

typedef struct finalizer_list {
    finalizer *first, *last;
} finalizer_list;

typedef struct finalizer_set {
    slab records;
    finalizer_list ready;  /* in the order that they were found */
    finalizer_list sorted; /* more that are ready, newest first */
    uint64_t registered;
    uint64_t due; /* how many should have been retired, for the backlog to shrink */
    /* These may be read with no lock. */
    size_t backlog; /* ready, or in a batch */
    uint64_t retired;
    bool unannounced; /* some have become ready since the last finalizers_announce */
    uint32_t signal;  /* the finalizer thread sleeps on this */
} finalizer_set;

/* Replaces the object's finalizer, or with NULL removes it. Returns whether it had one that had not
 * started. */
INTERNAL bool finalizer_replace(finalizer_set *set, notebook *notes, cell_ref object,
                                tn_finalizer_fn function, void *data);

/* Makes ready the finalizers of the objects in `cells`, one of the block's bitmaps. */
INTERNAL void finalizers_make_ready(finalizer_set *set, const notebook *notes, const block *head,
                                    const uint64_t *cells);

/* Wakes the finalizer thread, if there is news. Needs no lock. */
INTERNAL void finalizers_announce(finalizer_set *set);

/* Takes up to `most` records off the front of the lists. */
INTERNAL finalizer_list finalizers_take(finalizer_set *set, size_t most);

/* Frees the batch's records that have run or been cancelled, and puts the others back. */
INTERNAL void finalizers_end_batch(finalizer_set *set, notebook *notes, const block_map *map,
                                   finalizer_list *batch);

/* Each gives one list, newest first; the second from two that are. They need no lock. */
INTERNAL finalizer_list finalizers_sort(finalizer_list list);
INTERNAL finalizer_list finalizers_merge(finalizer_list some, finalizer_list others);

/* `front`, and then `back`. */
static inline finalizer_list finalizers_join(finalizer_list front, finalizer_list back) {
    if (!front.first || !back.first) return front.first ? front : back;
    front.last->next = back.first;
    return (finalizer_list){front.first, back.last};
}

static inline void finalizers_append(finalizer_list *list, finalizer *added) {
    added->next = NULL;
    *list = finalizers_join(*list, (finalizer_list){added, added});
}

static inline finalizer *finalizers_pop(finalizer_list *list) {
    finalizer *taken = list->first;
    if (taken) list->first = taken->next;
    return taken;
}

#endif
