/* A census: which objects the roots lead to, numbered in the order of their addresses. The world is
 * stopped and flushed.
 *
 * It changes nothing, and takes its memory from the system, so it works on a full heap and in the
 * middle of a marking. It trusts no reference either, since at exit a root may be a variable that
 * has gone. */
#ifndef TENURE_CENSUS_H
#define TENURE_CENSUS_H

#include "base/catalog.h"
#include "threads/roots.h"

/* Goes through one object's references, or one root's. */
typedef struct walker {
    const space *space;
    void (*take)(struct walker *self, cell_ref target, const void *slot, bool weak);
    const char *label; /* from tn_visit_as */
} walker;

INTERNAL void walk_references(walker *self, cell_ref holder);
INTERNAL void walker_label(tn_visitor *phase, const char *name);

typedef struct counted_root {
    const char *kind, *name;
    cell_ref target;
} counted_root;

typedef struct census {
    walker walker;
    const char *root_kind, *root_name;
    growing reached; /* a bit for each cell */
    growing before;  /* for each word of that, how many are set in earlier ones */
    growing stack, roots;
    size_t count;
} census;

/* `self` is all zeros. Returns false if there is no memory. */
INTERNAL bool census_take(census *self, const world *threads);
INTERNAL void census_free(census *self);

static inline bool census_has(const census *self, cell_ref cell) {
    return bit_test(GROWING(uint64_t, self->reached), space_cell_number(self->walker.space, cell));
}

static inline size_t census_rank(const census *self, cell_ref cell) {
    size_t number = space_cell_number(self->walker.space, cell);
    return GROWING(uint32_t, self->before)[number / 64] +
           count_ones(GROWING(uint64_t, self->reached)[number / 64] & (bit_mask(number) - 1));
}

/* Calls `visit` on each, in that order. */
INTERNAL void census_for_each(const census *self, void (*visit)(void *context, cell_ref cell),
                              void *context);

#endif
