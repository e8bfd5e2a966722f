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

/* A small heap does not pay for huge pages: they start this far into the small zone. */
#define SMALL_PAGES_UP_TO (4 * MIB)

typedef enum { ZONE_SMALL, ZONE_RUNS, ZONES } zone_kind;

enum { ZONE_HINTS = 16 };

/* No call commits or frees more blocks than this, a huge page's worth, so none takes long. */
enum { POOL_STEP = OS_HUGE_PAGE / BLOCK_SIZE };

typedef struct zone {
    size_t first, end;
    size_t high;              /* no block from here on has ever been used */
    size_t hints[ZONE_HINTS]; /* no gap of n + 1 blocks starts before hints[n] */
    os_range objects, descriptors;
} zone;

typedef struct pool {
    block_map map;
    ledger ledger;
    zone zones[ZONES];
    uint64_t *taken, *idle; /* a bit for each block */
    size_t limit, used, committed;
    size_t promised;         /* to the blocks of new runs that are not yet committed */
    bool faults_may_be_huge; /* a fault on a huge page can take milliseconds */
    bool quarantine;         /* freed blocks are passed over until pool_rewind, so poison lasts */
    size_t quarantined;      /* their bytes */
    size_t shunned_count;
    uint32_t shunned[16384];
} pool;

/* A `limit` of zero means the default. On failure, says why and returns false. */
INTERNAL bool pool_create(pool *blocks, size_t limit, bool faults_may_be_huge);
INTERNAL void pool_destroy(pool *blocks);

/* Before any block is taken. Returns false if the system refuses. */
INTERNAL bool pool_make_executable(pool *blocks);

/* The highest limit that the reserved addresses can serve. */
INTERNAL size_t pool_ceiling(const pool *blocks);

static inline size_t pool_in_use(const pool *blocks) {
    return blocks->used + blocks->promised + LOAD(blocks->ledger.bytes);
}

static inline size_t pool_room(const pool *blocks) {
    return excess(blocks->limit, pool_in_use(blocks));
}

/* The least part of a block that the system can commit, or take back. */
static inline size_t pool_page(void) { return min_size(os_page_size(), BLOCK_SIZE); }

/* What `bytes` in consecutive blocks are charged. */
static inline size_t pool_cost(size_t bytes) {
    return round_up(bytes, pool_page()) + divide_up(bytes, BLOCK_SIZE) * sizeof(block);
}

/* As a reserve: for work that cannot stop, and is about to free as much as it takes. */
#define EVEN_OVER_THE_LIMIT SIZE_MAX

/* The lowest free blocks that hold `bytes`, or NULL if that would leave less than `reserve` bytes
 * under the limit. It commits the first step of them, and pool_extend each of the others. A block
 * that is committed has its `start`, `head` and `dirty` set. */
INTERNAL block *pool_take(pool *blocks, zone_kind kind, size_t bytes, size_t reserve);
INTERNAL size_t pool_extend(pool *blocks, block *head, size_t from, size_t bytes);

/* Whether the next small block is idle, so that using it will cause no page fault. */
INTERNAL bool pool_has_idle_block(const pool *blocks);

/* Frees a small block, or the last step of a run, and resets the states and descriptors. Returns
 * whether the head was among them. */
INTERNAL bool pool_give_back(pool *blocks, block *head);

/* Page faults, taken ahead of need. The first call sets aside a huge page's worth of small blocks
 * that were never used, or returns NULL if the limit leaves no room. The second faults
 * them in, and needs no lock. The third makes them idle. */
INTERNAL block *pool_set_aside(pool *blocks);
INTERNAL void pool_fault_in(const pool *blocks, block *first);
INTERNAL void pool_add_idle(pool *blocks, block *first);

/* Keeps the block around an address from being used, if it is free and not resident; until the
 * second. */
INTERNAL void pool_shun(pool *blocks, const void *address);
INTERNAL void pool_stop_shunning(pool *blocks);

/* Returns the pages past the end of a run's object, which an earlier use may have left behind. */
INTERNAL void pool_trim_run(pool *blocks, block *head);

/* Returns the pages of a small block that hold no object. It takes no more objects after that. */
INTERNAL void pool_hollow_out(pool *blocks, block *head);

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
