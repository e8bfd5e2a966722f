/* The pool: reserves the heap's addresses, hands out blocks, and keeps memory within the limit.
 *
 * Small blocks and runs come from separate zones, each filled from its low end, so scattered small
 * blocks never stand in a run's way. A run is charged only for the pages that its object touches.
 * Under the space's lock:
 *
 *   used      = blocks in use: their resident bytes, and their descriptors
 *   committed = used + the same for idle blocks (free, but not yet returned to the system)
 *   committed + ledger <= limit, whenever a block has just been taken */
#ifndef TENURE_POOL_H
#define TENURE_POOL_H

#include "base/ledger.h"
#include "heap/block.h"

/* What a small block costs, with its side tables. */
#define BLOCK_COST (BLOCK_SIZE + sizeof(block))

typedef enum { ZONE_SMALL, ZONE_RUNS, ZONES } zone_kind;

enum { ZONE_HINTS = 16 };

typedef struct zone {
    size_t first, end;
    size_t high;              /* no block from here on has ever been used */
    size_t hints[ZONE_HINTS]; /* no gap of n + 1 blocks starts before hints[n] */
} zone;

typedef struct pool {
    block_map map;
    ledger ledger;
    zone zones[ZONES];
    uint64_t *taken, *idle; /* a bit for each block */
    size_t limit, used, committed;
    bool quarantine; /* freed blocks are passed over until pool_rewind, so poison lasts */
} pool;

/* A `limit` of zero means the default. On failure, says why and returns false. */
INTERNAL bool pool_create(pool *blocks, size_t limit);
INTERNAL void pool_destroy(pool *blocks);

/* The highest limit that the reserved addresses can serve. */
INTERNAL size_t pool_ceiling(const pool *blocks);

static inline size_t pool_in_use(const pool *blocks) {
    return blocks->used + LOAD(blocks->ledger.bytes);
}

static inline size_t pool_room(const pool *blocks) {
    return excess(blocks->limit, pool_in_use(blocks));
}

/* What `bytes` in consecutive blocks are charged. */
static inline size_t pool_cost(size_t bytes) {
    return round_up(bytes, OS_PAGE) + divide_up(bytes, BLOCK_SIZE) * sizeof(block);
}

/* The lowest free blocks that hold `bytes`, with `start`, `head` and `dirty` set. NULL if that
 * would leave less than `reserve` bytes under the limit. */
INTERNAL block *pool_take(pool *blocks, zone_kind kind, size_t bytes, size_t reserve);

/* Frees a small block or a run, and resets its state and descriptor. */
INTERNAL void pool_give_back(pool *blocks, block *head);

/* Returns the pages past the end of a run's object, which an earlier use may have left behind. */
INTERNAL void pool_trim_run(pool *blocks, block *head);

/* Returns idle blocks to the system, highest first, until at most `bytes` are committed. */
INTERNAL void pool_trim(pool *blocks, size_t bytes);

/* Makes every free block available again, and gives the lowest small one's number. */
INTERNAL size_t pool_rewind(pool *blocks);

/* Walks the heads of the blocks in use, in address order. `*position` starts at zero. */
INTERNAL block *pool_next(const pool *blocks, size_t *position);

/* The same as a loop, whose body may free `head`. */
#define FOR_EACH_HEAD(head, blocks)                                                           \
    for (size_t head##_position = 0; head##_position != SIZE_MAX; head##_position = SIZE_MAX) \
        for (block * (head); ((head) = pool_next(blocks, &head##_position));)

#endif
