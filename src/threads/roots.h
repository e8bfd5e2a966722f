/* Roots: every place outside the heap that keeps objects alive.
 *
 * A root source is a named range of values of one type, or a callback. Each thread's stack and
 * handles are presented as sources too, so a phase walks one ordered list and knows no more. */
#ifndef TENURE_ROOTS_H
#define TENURE_ROOTS_H

#include "heap/scan.h"
#include "threads/mutator.h"

typedef enum {
    ROOT_AMBIGUOUS,
    ROOT_REFERENCES,
    ROOT_VALUES,
    ROOT_CALLBACK,
    ROOT_FORBIDDEN /* no root: `count` bytes that nothing may refer into */
} root_kind;

typedef struct root_source {
    const char *name;
    root_kind kind;
    bool of_thread; /* its stack, its handles, or the like */
    char *start;    /* for a callback, its data */
    size_t count;
    const type *element; /* ROOT_VALUES */
    tn_trace_fn trace;   /* ROOT_CALLBACK */
} root_source;

struct tn_root {
    root_source source;
    struct tn_root *next, **link;         /* in the world */
    struct tn_root *next_own, **own_link; /* among its thread's, if it has one */
};

/* These two need the space's lock. `owner` may be NULL. Returns NULL if there is no memory. */
INTERNAL tn_root *root_add(world *threads, mutator *owner, root_source source);
INTERNAL void root_remove(world *threads, tn_root *root);

/* The rest needs the world to be stopped. */

/* To a phase that deals with the old generation, the young objects are roots too. */
ALWAYS_INLINE void young_scan(const space *objects, visitor visit, void *context) {
    const block_map *map = &objects->pool.map;
    for (const block *head = objects->young; head; head = head->next) {
        if (!(state_at(map, head->start) & STATE_LEAF)) scan_block(map, head, visit, context);
    }
}

INTERNAL void roots_for_each(const world *threads, void (*take)(void *, const root_source *),
                             void *context);

/* Both of the passes below, for one source. */
INTERNAL void root_scan_whole(const block_map *map, const root_source *source, visitor visit,
                              void *context);

/* Visit the words that pin, or the precise references; a phase that moves objects does both, in
 * that order. No `holder` of a root lies in the heap. */
INTERNAL void roots_scan_ambiguous(const world *threads, visitor visit, void *context);
INTERNAL void roots_scan_precise(const world *threads, visitor visit, void *context);

#endif
