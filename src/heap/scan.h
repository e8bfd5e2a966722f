/* The object scanner: the one place that knows how references are laid out and encoded.
 *
 * A phase passes its visitor as a constant, and the compiler makes a loop for that phase with the
 * visitor inlined. Any range of an object can be scanned by itself, so a scan can stop and resume.
 */
#ifndef TENURE_SCAN_H
#define TENURE_SCAN_H

#include "heap/type.h"

#include <string.h>

typedef struct weak_slot {
    void *slot;
    void *value; /* an ephemeron's other slot, or NULL */
    const void *holder;
    strength strength;
} weak_slot;

typedef struct visitor {
    /* Is given the start of an object, or any address outside the heap, and returns where that
     * object is now. `holder` is the slot; or its object, under a trace callback. */
    void *(*reference)(void *context, void *object, const void *holder);
    void (*ambiguous)(void *context, const void *word, const void *holder);
    void (*weak)(void *context, const weak_slot *weak); /* if NULL, weak slots count as strong */
} visitor;

/* What a trace or root callback is handed. */
struct tn_visitor {
    const block_map *map;
    visitor visit;
    void *context;
    const void *holder;
    size_t visits;
    uint64_t long_since;
};

/* A callback cannot be cut short, so one that proves long is timed, and is outside the goal. */
static inline void count_visit(tn_visitor *phase) {
    if (UNLIKELY(++phase->visits == 1024)) phase->long_since = os_nanoseconds();
}

/* What deadlines in a pause go by. */
static inline uint64_t pause_clock(const type_table *types) {
    return os_nanoseconds() - LOAD(types->long_callbacks_ns);
}

ALWAYS_INLINE void *ignore_reference(void *context, void *object, const void *holder) {
    (void)context, (void)holder;
    return object;
}

ALWAYS_INLINE void ignore_ambiguous(void *context, const void *word, const void *holder) {
    (void)context, (void)word, (void)holder;
}

/* A visitor of ambiguous words alone. */
#define ONLY_AMBIGUOUS(take) ((visitor){ignore_reference, take, NULL})

/* Marking reads slots and tags while the program writes them, however it likes. It checks what it
 * gets, so that race is by design. */
#if BUILT_FOR_RACES
#define RACY static UNSANITIZED __attribute__((unused))
#else
#define RACY static inline
#endif

RACY uintptr_t load_slot(const void *slot) {
    return __atomic_load_n((const tn_word *)slot, __ATOMIC_ACQUIRE);
}

/* An ambiguous field may hold what was never written, such as padding. */
static inline void vouch_for_slot(const block_map *map, const void *slot) {
    if (UNLIKELY(map->under_valgrind)) checker_vouch_for(slot, WORD);
}

/* For a figure that need not be exact. */
RACY size_t racy_size(const size_t *place) { return TN_LOAD_(*place); }

static inline bool tag_in_range(const field *of, uint64_t tag) {
    return tag - of->first_tag <= of->last_tag - of->first_tag;
}

RACY uint64_t pair_tag(const field *of, const char *slot) {
    const volatile unsigned char *bytes = (const unsigned char *)slot + of->tag_distance;
    uint64_t tag = bytes[0];
    for (size_t i = 1; i < of->tag_size && of->tags >> (8 * i); i++)
        tag |= (uint64_t)bytes[i] << (8 * i);
    return tag & of->tags;
}

/* The address in a precise slot that holds `word`; zero if it holds something else. */
ALWAYS_INLINE uintptr_t field_address(const field *of, const char *slot, uintptr_t word) {
    uintptr_t low = bit_mask(of->bits) - 1;
    switch (of->kind) {
    case TN_FIELD_TAGGED: return of->tags & bit_mask(word & low) ? word & ~low : 0;
    case TN_FIELD_NAN_BOXED: return tag_in_range(of, word >> of->bits) ? word & low : 0;
    case TN_FIELD_PAIR: return tag_in_range(of, pair_tag(of, slot)) ? word : 0;
    default: return word;
    }
}

/* In every encoding, a slot follows its object by adding the distance that the object moved. */
ALWAYS_INLINE void visit_address(void *slot, uintptr_t word, uintptr_t address, const void *holder,
                                 visitor visit, void *context) {
    uintptr_t moved = (uintptr_t)visit.reference(context, (void *)address, holder);
    if (moved != address) STORE(*(tn_word *)slot, word + (moved - address));
}

ALWAYS_INLINE void scan_held(void *slot, const void *holder, visitor visit, void *context) {
    uintptr_t word = load_slot(slot);
    visit_address(slot, word, word, holder, visit, context);
}

ALWAYS_INLINE void scan_reference(void *slot, visitor visit, void *context) {
    scan_held(slot, slot, visit, context);
}

ALWAYS_INLINE void scan_as_strong(const weak_slot *weak, visitor visit, void *context) {
    scan_held(weak->slot, weak->holder, visit, context);
    if (weak->value) scan_held(weak->value, weak->holder, visit, context);
}

ALWAYS_INLINE void scan_weak(const weak_slot *weak, visitor visit, void *context) {
    if (visit.weak) {
        visit.weak(context, weak);
    } else {
        scan_as_strong(weak, visit, context);
    }
}

ALWAYS_INLINE void scan_weak_field(char *slot, strength of, visitor visit, void *context) {
    void *value = of == STRENGTH_EPHEMERON ? slot + WORD : NULL;
    if (load_slot(slot)) scan_weak(&(weak_slot){slot, value, slot, of}, visit, context);
}

/* The common case: a whole small object, whose block has `plain_refs`. Stepping through the mask,
 * rather than counting its zeros, lets the CPU guess each slot's address before the mask arrives.
 */
ALWAYS_INLINE void scan_plain(uint64_t refs, char *object, visitor visit, void *context) {
    for (char *slot = object; refs; refs >>= 1, slot += WORD) {
        if (refs & 1) scan_reference(slot, visit, context);
    }
}

ALWAYS_INLINE void scan_encoded(const block_map *map, const field *of, char *slot, visitor visit,
                                void *context) {
    if (of->kind == TN_FIELD_AMBIGUOUS) vouch_for_slot(map, slot);
    uintptr_t word = load_slot(slot);
    if (of->kind == TN_FIELD_AMBIGUOUS) {
        visit.ambiguous(context, map_unbox(map, word), slot);
        return;
    }
    if (of->kind == TN_FIELD_WEAK) {
        scan_weak_field(slot, of->strength, visit, context);
        return;
    }
    uintptr_t address = field_address(of, slot, word);
    if (of->kind == TN_FIELD_INTERIOR) {
        cell_ref cell = cell_around(map, (const void *)word);
        address = cell.block ? (uintptr_t)cell_start(cell) : 0;
    }
    if (address) visit_address(slot, word, address, slot, visit, context);
}

/* Callbacks that are not marked as concurrent run one at a time, even in a parallel pause. */
INTERNAL void run_trace_callback(const type *of, tn_visitor *phase);

/* Scans the slots of a value of type `of` whose offsets lie from `from` up to `to`. The trace
 * callback goes with offset zero. */
ALWAYS_INLINE void scan_value(const block_map *map, const type *of, char *value, size_t from,
                              size_t to, visitor visit, void *context) {
    if (of->leads_weakly && from == 0) {
        scan_weak_field(value, of->fields[0].strength, visit, context);
        if (to > WORD) scan_plain(of->other_refs, value, visit, context);
        return;
    }
    for (const field *each = of->fields, *end = fields_end(of); each != end; each++) {
        size_t stride = each->stride, offset = each->offset;
        size_t stop = each->count == TO_THE_END ? to : min_size(to, offset + each->count * stride);
        if (from > offset) offset += round_up(from - offset, stride);

        if (each->kind == TN_FIELD_REFERENCE) {
            for (; offset < stop; offset += stride) scan_reference(value + offset, visit, context);
        } else {
            for (; offset < stop; offset += stride)
                scan_encoded(map, each, value + offset, visit, context);
        }
    }
    if (of->trace && from == 0)
        run_trace_callback(of, &(tn_visitor){map, visit, context, value, 0, 0});
}

/* For loops that are not worth specialising. */
INTERNAL void scan_object(const block_map *map, const block *head, char *object, visitor visit,
                          void *context);

/* Visits each live object in a block. */
ALWAYS_INLINE void scan_block(const block_map *map, const block *head, visitor visit,
                              void *context) {
    for (size_t word = 0; word < cell_words(head); word++) {
        FOR_EACH_BIT (bit, head->live[word]) {
            char *object = cell_address(head, word * 64 + bit);
            if (LIKELY(head->plain_refs)) {
                scan_plain(head->plain_refs, object, visit, context);
            } else {
                scan_object(map, head, object, visit, context);
            }
        }
    }
}

/* Visits memory in which any word may be a reference. The compiler may have kept only a pointer
 * just past the end of an array, so such a word counts for that array too. */
INTERNAL void scan_ambiguous_range(const block_map *map, const void *start, const void *end,
                                   const void *holder, visitor visit, void *context);

#endif
