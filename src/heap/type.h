/* Types, and the bins that their blocks belong to.
 *
 * A type is a flat list of fields, and never changes or dies before its heap. A bin is one type at
 * one cell size: a struct has one, and an array one for each size class. A bin's number is the
 * index of its buffer in every thread. */
#ifndef TENURE_TYPE_H
#define TENURE_TYPE_H

#include "base/ledger.h"
#include "base/lock.h"
#include "heap/block.h"

/* A field's `count` when it repeats to the end of the object. */
#define TO_THE_END SIZE_MAX

/* How a field of kind WEAK holds its object. All but the first are the library's own types. */
typedef enum {
    STRENGTH_WEAK_SLOT,
    STRENGTH_WEAK,
    STRENGTH_SOFT,
    STRENGTH_PHANTOM,
    STRENGTH_EPHEMERON, /* a key, and the next word is its value */
} strength;

static inline bool strength_is_of_ref(strength of) {
    return of >= STRENGTH_WEAK && of <= STRENGTH_PHANTOM;
}

/* `count` words, `stride` bytes apart, that may hold references encoded in one way. */
typedef struct field {
    size_t offset, count, stride;
    tn_field_kind kind; /* never NESTED */
    unsigned bits;
    strength strength;
    unsigned unused;                    /* fields are compared as bytes */
    uint64_t tags, first_tag, last_tag; /* as in tn_field */
    ptrdiff_t tag_distance;             /* from the word to its pair's tag */
    size_t tag_size;
    size_t index_at; /* where in the name an index goes, if count is not 1 */
    char *name;
} field;

typedef struct bin {
    const struct type *type;
    uint64_t plain_refs; /* these five are copied to each block */
    size_t extent;
    uint32_t cell_size, reciprocal;
    uint16_t cell_count;
    uint32_t number;

    /* Under the space's lock: */
    block *eden;   /* a young block that is not yet all leased */
    block *holes;  /* old, swept blocks with holes that are not yet leased */
    block *sparse; /* the same, but mostly holes: used last, in the hope that they can be emptied */
    struct bin *next_with_holes;
    bool has_had_holes; /* since the last marking, so it is in that list */
    size_t hole_cells;  /* the number of those holes */

    /* In a pause: */
    size_t claimed_cells; /* how many of the holes a phase has plans for */
    struct bin *next_sampled;
    size_t sampled_cells, survived_cells, touched_cells; /* the last: of blocks with a survivor */

    /* Written in a pause, from those counts: */
    float density;  /* survival, in those eden blocks that had any */
    uint8_t streak; /* in the periods that it skips, the bin's objects are born old */
} bin;

typedef struct type {
    struct tn_type_info info; /* first: a tn_type points here */
    struct type_table *table;
    char *name;
    size_t alignment;
    field *fields;
    size_t field_count;
    tn_trace_fn trace;
    tn_destructor_fn destroy;
    bool uninitialized, concurrent_trace, immovable;
    bool has_ambiguous, has_weak;
    /* One of the library's own: a weak slot, and then these plain references, by word. */
    bool leads_weakly;
    uint8_t other_refs;
    bool indivisible; /* any of its slots stands for the whole object, as under a trace callback */
    unsigned tag;     /* for whoever defined it */
    size_t bin_count;
    bin *bins;
    uint32_t hash;
    struct type *branches[2]; /* in its table's tree */
} type;

typedef struct type_table {
    ledger *ledger;
    spin_lock callbacks;
    uint64_t long_callbacks_ns; /* since the scavenge began, or ended */
    type *tree;                 /* ordered by hash first, which keeps it shallow */
    bool destructors_in_use;
    size_t bin_count; /* bin 0 does not exist: its buffer stays empty, for types with no cell */
} type_table;

static inline const type *type_from(tn_type handle) { return (const type *)handle; }
static inline bool type_is_array(const type *of) { return of->info.element_size != 0; }
static inline bool type_is_leaf(const type *of) { return !of->field_count && !of->trace; }

/* With no fields there is no array, and even zero may not be added to NULL. */
static inline const field *fields_end(const type *of) {
    return (const field *)((uintptr_t)of->fields + of->field_count * sizeof(field));
}

/* The size of an object, or SIZE_MAX if that overflows. */
static inline size_t type_size(const type *of, size_t length) {
    size_t size;
    bool overflow = __builtin_mul_overflow(length, of->info.element_size, &size) ||
                    __builtin_add_overflow(size, of->info.size, &size);
    return overflow ? SIZE_MAX : size;
}

/* NULL if an object of this size needs a run. */
static inline bin *type_bin(const type *of, size_t size) {
    if (size > MAX_CELL) return NULL;
    return type_is_array(of) ? &of->bins[tn_size_class(size)] : of->bins;
}

/* Defined in layout.c. Checks a description and makes a type of it, as yet without bins. On a
 * mistake, reports it and returns NULL. */
INTERNAL type *type_from_layout(type_table *table, const tn_layout *layout);

/* The same type again, as yet without bins. NULL if there is no memory. */
INTERNAL type *type_copy(const type *original);
INTERNAL void type_free(type *dead);

/* Takes over `candidate`, and returns it or the equal type that came before. Returns NULL, with a
 * report, if there is no room for it. The caller holds the space's lock. */
INTERNAL const type *type_intern(type_table *table, type *candidate);

INTERNAL void type_table_destroy(type_table *table);

#endif
