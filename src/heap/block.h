/* Blocks, and the arithmetic that takes any address to its block and its object.
 *
 * The heap is one range of addresses, cut into 32 KiB blocks. A block in use is either
 *   - small: cut into equal cells, for objects of one type; or
 *   - part of a run: consecutive blocks that hold one object of more than 8 KiB. The first is the
 *     run's head, and describes the object as its only cell.
 * Objects have no header. All that is known of one is in its block's descriptor and state. */
#ifndef TENURE_BLOCK_H
#define TENURE_BLOCK_H

#include "base/bits.h"

enum {
    BLOCK_SIZE = 1 << TN_BLOCK_SHIFT,
    MIN_CELL = 16,
    MAX_CELL = BLOCK_SIZE / 4,
    CELL_WORDS = WORDS_FOR_BITS(BLOCK_SIZE / MIN_CELL),
    SLOT_WORDS = WORDS_FOR_BITS(BLOCK_SIZE / WORD),
    POISON = 0xdb,
};

/* A block's state is a byte in a table of its own, which the barrier and the tracing loops read
 * first. Outside a pause it is zero (free), OLD or YOUNG, perhaps with LEAF or CANDIDATE. */
enum {
    STATE_OLD = TN_BLOCK_OLD,
    STATE_YOUNG = TN_BLOCK_YOUNG,
    STATE_LEAF = 4,        /* its objects hold no references */
    STATE_CONDEMNED = 8,   /* being scavenged; OLD or YOUNG is added if it turns out to be kept */
    STATE_KEEPS = 16,      /* condemned, but the cells in `live` stay where they are */
    STATE_PINNED = 32,     /* an ambiguous word points into it */
    STATE_EVACUATED = 64,  /* by compaction: each object's first word is its new address */
    STATE_CANDIDATE = 128, /* to be compacted when marking ends, so slots into it are recorded */
};

/* The lists that any thread may add a block to: of blocks with `slots`, `cards` or `grey` bits, and
 * of those with weak slots whose objects were white when marking met them. */
typedef enum { LIST_SLOTS, LIST_CARDS, LIST_GREY, LIST_WEAK, BLOCK_LISTS } list_kind;

/* See notes.h. */
typedef enum {
    NOTE_HASH,
    NOTE_SAMPLE,    /* the allocation profile's */
    NOTE_PINS,      /* how many */
    NOTE_WRITERS,   /* how many are writing to it without barriers */
    NOTE_FINALIZER, /* a record */
    NOTE_SPARED,    /* reached only from a finalizable object */
    NOTE_WAITERS,   /* a list of the values of ephemerons that have it as their key */
    NOTE_KINDS,
} note_kind;

/* A free block's descriptor is all zeros, apart from `resident`. */
typedef struct block {
    /* What tracing reads, in a cache line that workers do not write. */
    uint64_t plain_refs; /* bit w: word w of each cell is a reference. Zero: ask the type. */
    size_t cell_size;
    char *start;
    uint32_t reciprocal; /* 2^32 / cell_size, rounded up; zero in a run */
    union {
        uint32_t destination; /* while condemned: the buffer that its survivors are copied to */
        uint32_t referrers;   /* while a candidate: how many slots into it have been recorded */
        uint32_t
            sifted; /* in a bare heap: each cell's bytes to scan, or UINT32_MAX for a callback */
    };

    const struct type *type;
    struct bin *bin;    /* NULL in a run */
    struct block *head; /* itself, unless it continues a run */
    size_t extent;      /* the bytes of each cell that its object uses */

    uint64_t mark[CELL_WORDS];  /* cells that the trace in progress has reached */
    uint64_t live[CELL_WORDS];  /* cells that hold an object; the rest are holes */
    uint64_t slots[SLOT_WORDS]; /* remembered words */
    uint64_t grey[CELL_WORDS];  /* marked cells that wait to be scanned, and are on no worklist */

    struct block *next; /* in the young list, or in its bin's list of blocks with holes */
    struct block *links[BLOCK_LISTS];
    uint64_t cards; /* remembered stretches of 512 bytes */
    uint32_t sheets[NOTE_KINDS];
    uint16_t cell_count;
    uint16_t next_cell; /* the holes before this one have been leased */
    uint16_t resident;  /* memory is committed up to here, and reads as zero beyond */
    uint16_t
        hollow; /* bytes of that which have gone back to the system, from between pinned objects */
    uint16_t dirty; /* in a new run: bytes that are still to be zeroed */
    uint8_t age;    /* scavenges survived, while young */
    uint8_t epoch;  /* differs from the space's while the block waits to be swept */
    bool listed[BLOCK_LISTS];
    bool unbarriered; /* its cards may have been written without barriers, behind the marker's back
                       */
    bool noted;       /* it has had a sheet */
    bool huge;        /* a run that was given huge pages */
} __attribute__((aligned(64))) block;

/* Fixed for the life of a heap. Tracing loops keep a copy at hand. */
typedef struct block_map {
    char *base;
    size_t span;
    block *blocks;
    uint8_t *states;
    uintptr_t state_mask;
    uintptr_t address_bits; /* of an ambiguous word; the rest may be a NaN box */
    bool under_valgrind;
} block_map;

static inline bool map_contains(const block_map *map, const void *address) {
    return (uintptr_t)address - (uintptr_t)map->base < map->span;
}

/* What an ambiguous word may stand for: the address that it has, or that it holds in a NaN box. */
static inline const char *map_unbox(const block_map *map, uintptr_t word) {
    return (const char *)(((uintptr_t)map->base & ~map->address_bits) | (word & map->address_bits));
}

/* The same, or just past the heap's end. */
static inline bool map_may_concern(const block_map *map, uintptr_t word) {
    return (uintptr_t)map_unbox(map, word) - (uintptr_t)map->base <= map->span;
}

static inline block *block_at(const block_map *map, const void *address) {
    return &map->blocks[((uintptr_t)address - (uintptr_t)map->base) >> TN_BLOCK_SHIFT];
}

/* As in the barrier, an address outside the heap borrows some block's state. */
static inline uint8_t *state_place(const block_map *map, const void *address) {
    return &map->states[((uintptr_t)address >> TN_BLOCK_SHIFT) & map->state_mask];
}

static inline unsigned state_at(const block_map *map, const void *address) {
    return LOAD(*state_place(map, address));
}

static inline bool state_has(const block_map *map, const void *address, unsigned bits) {
    return (state_at(map, address) & bits) && map_contains(map, address);
}

/* The blocks that a head stands for: one, unless it starts a run. */
static inline size_t block_span(const block *head) {
    return divide_up(head->cell_size, BLOCK_SIZE);
}

static inline void block_set_state(const block_map *map, const block *head, unsigned state) {
    for (size_t i = 0, count = block_span(head); i < count; i++) {
        STORE(*state_place(map, head->start + i * BLOCK_SIZE), (uint8_t)state);
    }
}

static inline void block_change_state(const block_map *map, const block *head, unsigned removed,
                                      unsigned added) {
    block_set_state(map, head, (state_at(map, head->start) & ~removed) | added);
}

/* Exact for every offset in a block: the error in the reciprocal stays under 2^15 * 2^13 / 2^32. */
static inline size_t cell_index(const block *head, const void *address) {
    return (((uintptr_t)address & (BLOCK_SIZE - 1)) * head->reciprocal) >> 32;
}

static inline char *cell_address(const block *head, size_t cell) {
    return head->start + cell * head->cell_size;
}

static inline size_t cell_words(const block *head) {
    return WORDS_FOR_BITS((size_t)head->cell_count);
}

typedef struct cell_ref {
    block *block; /* NULL for no cell */
    size_t index;
} cell_ref;

/* The cell of an object, given its start. */
static inline cell_ref cell_of(const block_map *map, const void *object) {
    block *head = block_at(map, object);
    return (cell_ref){head, cell_index(head, object)};
}

/* The cell around any address at all, whether or not it holds an object. */
static inline cell_ref cell_around(const block_map *map, const void *address) {
    if (!state_has(map, address, UINT8_MAX)) return (cell_ref){NULL, 0};
    block *head = block_at(map, address)->head;
    size_t offset = (size_t)((const char *)address - head->start);
    if (offset >= head->cell_count * head->cell_size) return (cell_ref){NULL, 0};
    return (cell_ref){head, cell_index(head, address)};
}

static inline char *cell_start(cell_ref cell) { return cell_address(cell.block, cell.index); }

#endif
