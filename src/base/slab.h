/* Side memory: small records of the collector's own that can be made and freed in a pause, where
 * malloc may not be called.
 *
 * It is one reserved range, cut into pages that count towards the heap's limit while they are
 * resident. A slab cuts pages into records of one size; a pile stacks entries in them. A record
 * never moves, and can be named in 32 bits. The range is larger than the limit, and is opened well
 * ahead of need, so taking from it does not fail. Everything here needs `lock`, or a thread that is
 * alone in a pause, unless it says otherwise. */
#ifndef TENURE_SLAB_H
#define TENURE_SLAB_H

#include "base/ledger.h"
#include "base/lock.h"

enum { SIDE_PAGE = 16384 };

/* A record's offset in words. Zero is no record. */
typedef uint32_t record_id;

typedef struct side_page {
    uint32_t next, previous; /* among its slab's pages with room; or the next free one */
    record_id free;          /* records that were given back, linked by their first bytes */
    uint16_t used;
    uint16_t fresh; /* the bytes from here on have never been handed out */
} side_page;

typedef struct side_memory {
    CACHE_ALIGNED spin_lock lock;
    uint32_t high;
    uint32_t warm, cold; /* free pages: resident, and given back to the system */
    uint32_t warm_count;
    CACHE_ALIGNED char *base;
    side_page *pages;
    ledger *ledger;
    os_range records, descriptors;
    uint32_t page_count, most_warm;
} side_memory;

/* Reserves `bytes`, and keeps free pages at hand in proportion to `limit`. False if it cannot. */
INTERNAL bool side_create(side_memory *side, ledger *account, size_t bytes, size_t limit,
                          bool faults_may_be_huge);
INTERNAL void side_destroy(side_memory *side);

/* Whoever can refuse to make a record does unless this holds, which leaves the rest for pauses. */
INTERNAL bool side_has_room(side_memory *side);

/* Gives the free pages back to the system. */
INTERNAL void side_trim(side_memory *side);

/* These two need no lock. */
static inline void *record_at(const side_memory *side, record_id id) {
    return side->base + (size_t)id * WORD;
}

static inline record_id id_of_record(const side_memory *side, const void *record) {
    return (record_id)((size_t)((const char *)record - side->base) / WORD);
}

typedef struct slab {
    uint32_t with_room; /* a list of pages */
} slab;

/* `size` is a multiple of a word, and always the same for one slab. A new record is not zeroed. */
INTERNAL void *slab_take(side_memory *side, slab *from, size_t size);
INTERNAL void slab_give(side_memory *side, slab *to, void *record, size_t size);

/* A stack, which belongs to one thread at a time. It takes the lock itself when it needs a page. */
typedef struct pile {
    char *top; /* NULL if it is empty */
} pile;

/* Room for `size` bytes, a multiple of a word and under a page. */
INTERNAL void *pile_push(side_memory *side, pile *onto, size_t size);

/* Copies out and removes the last `size` bytes, which were pushed in one piece or are the end of
 * one. */
INTERNAL void pile_pop(side_memory *side, pile *from, void *entry, size_t size);

static inline bool pile_is_empty(const pile *entries) { return !LOAD(entries->top); }

static inline void pile_push_word(side_memory *side, pile *onto, const void *word) {
    *(const void **)pile_push(side, onto, WORD) = word;
}

static inline void *pile_pop_word(side_memory *side, pile *from) {
    void *word;
    pile_pop(side, from, &word, WORD);
    return word;
}

#endif
