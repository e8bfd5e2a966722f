#include "heap/pool.h"

#include <string.h>

/* The runs' zone is three times the small one: the smallest run commits 12 KiB of its 32. */
enum { ADDRESSES_PER_BYTE = 4 };

/* Tracing reads descriptors at random, so they get huge pages too, after those of the first 16 MiB.
 * The table is placed so that a huge page starts there. */
#define SMALL_PAGE_DESCRIPTORS 512
#define TABLE_LEAD (OS_HUGE_PAGE - SMALL_PAGE_DESCRIPTORS * sizeof(block))

/* Making room under the limit returns at least this much, to spread the cost of the calls. */
#define TRIM_BATCH (256 * KIB)

#define MOST_IN_QUARANTINE (16 * MIB)

static size_t block_count(const block_map *map) { return map->span / BLOCK_SIZE; }

static size_t table_bytes(const block_map *map) {
    size_t bitmap = WORDS_FOR_BITS(block_count(map)) * sizeof(uint64_t);
    return TABLE_LEAD + block_count(map) * sizeof(block) + 2 * bitmap + map->state_mask + 1;
}

/* Whether the blocks before `end` and a margin may be written. The margin is for compaction, which
 * cannot be refused. */
static bool open_zone(zone *area, size_t end) {
    size_t count = end - area->first + 2 * POOL_STEP;
    return os_range_open(&area->descriptors, count * sizeof(block)) &&
           os_range_open(&area->objects, count * BLOCK_SIZE);
}

static bool lay_out_zone(zone *area, const block_map *map, size_t first, size_t end) {
    *area = (zone){.first = first, .end = end, .high = first};
    area->objects = (os_range){.start = map->base + first * BLOCK_SIZE,
                               .most = (end - first) * BLOCK_SIZE,
                               .has_addresses = true};
    area->descriptors =
        (os_range){.start = (char *)(map->blocks + first), .most = (end - first) * sizeof(block)};
    return open_zone(area, first);
}

/* Any descriptor can be read, since any word may be taken for an address. */
static bool reserve_span(pool *blocks, size_t span, size_t small_eighths) {
    block_map *map = &blocks->map;
    *map = (block_map){.span = span,
                       .address_bits = (UINT64_C(1) << 47) - 1,
                       .under_valgrind = checker_is_valgrind()};
    size_t count = block_count(map), small = count / 8 * small_eighths / POOL_STEP * POOL_STEP;
    map->state_mask = UINT64_MAX >> __builtin_clzll(count - 1);
    map->base = os_reserve_closed(span, OS_HUGE_PAGE, false);
    char *tables = map->base ? os_reserve_closed(table_bytes(map), OS_HUGE_PAGE, true) : NULL;
    if (!tables) {
        os_release_closed(map->base, span);
        return false;
    }
    map->blocks = (block *)(tables + TABLE_LEAD);
    blocks->taken = (uint64_t *)(map->blocks + count);
    blocks->idle = blocks->taken + WORDS_FOR_BITS(count);
    map->states = (uint8_t *)(blocks->idle + WORDS_FOR_BITS(count));
    os_range rest = {.start = (char *)blocks->taken,
                     .most = (size_t)(tables + table_bytes(map) - (char *)blocks->taken)};
    if (os_range_open(&rest, rest.most) &&
        lay_out_zone(&blocks->zones[ZONE_SMALL], map, 0, small) &&
        lay_out_zone(&blocks->zones[ZONE_RUNS], map, small, count))
        return true;
    pool_destroy(blocks);
    return false;
}

bool pool_create(pool *blocks, size_t limit, bool faults_may_be_huge) {
    /* Reserve enough for the limit to be raised to all of memory, but leave the program over half
     * of what any address space limit has left, unless it asked for more. Addresses are then worth
     * more to small objects than to the few runs that fill them worst. */
    const size_t unit = (size_t)ADDRESSES_PER_BYTE * OS_HUGE_PAGE;
    size_t least = round_up(ADDRESSES_PER_BYTE * max_size(limit, 1), unit);
    size_t allowed = os_address_space_left() / 16 * 7;
    size_t span = min_size(ADDRESSES_PER_BYTE * os_physical_memory(), allowed);
    size_t small_eighths = span == allowed && !limit ? 3 : 8 / ADDRESSES_PER_BYTE;
    span = max_size(span / unit * unit, least);
    while (!reserve_span(blocks, span, small_eighths)) {
        if (span == least) {
            report("cannot reserve %zu MiB of address space for the heap", least / MIB);
            return false;
        }
        span = max_size(span / 2 / unit * unit, least);
    }
    blocks->limit = limit ? limit
                          : min_size(min_size(os_physical_memory(), os_container_memory()) / 4 * 3,
                                     pool_ceiling(blocks));
    blocks->faults_may_be_huge = faults_may_be_huge;
    pool_rewind(blocks);
    if (!faults_may_be_huge) return true;

    os_use_huge_pages(blocks->map.base + SMALL_PAGES_UP_TO,
                      excess(pool_ceiling(blocks), SMALL_PAGES_UP_TO), true);
    size_t described = excess(blocks->zones[ZONE_SMALL].end, SMALL_PAGE_DESCRIPTORS);
    os_use_huge_pages(blocks->map.blocks + SMALL_PAGE_DESCRIPTORS, described * sizeof(block), true);
    return true;
}

void pool_destroy(pool *blocks) {
    for (zone *area = blocks->zones; area < blocks->zones + ZONES; area++)
        os_range_forget(&area->objects);
    os_release_closed(blocks->map.base, blocks->map.span);
    os_release_closed((char *)blocks->map.blocks - TABLE_LEAD, table_bytes(&blocks->map));
}

bool pool_make_executable(pool *blocks) {
    for (zone *area = blocks->zones; area < blocks->zones + ZONES; area++) {
        os_range_forget(&area->objects);
        area->objects.executable = true;
        if (!open_zone(area, area->high)) return false;
    }
    return true;
}

size_t pool_ceiling(const pool *blocks) { return blocks->zones[ZONE_SMALL].end * BLOCK_SIZE; }

static size_t charge_of(const block *each) {
    return each->resident ? each->resident - each->hollow + sizeof(block) : 0;
}

/* First fit. Returns the zone's end if there is no gap. */
static size_t find_gap(pool *blocks, zone *area, size_t count) {
    size_t *hint = &area->hints[min_size(count, ZONE_HINTS) - 1];
    for (size_t at = *hint;;) {
        at = bits_find(blocks->taken, at, area->end, false);
        if (count > area->end - at) return area->end;
        size_t stop = bits_find(blocks->taken, at, at + count, true);
        if (stop == at + count) {
            if (count <= ZONE_HINTS) *hint = stop;
            return at;
        }
        at = stop;
    }
}

static void claim_block(pool *blocks, size_t number, block *head, size_t bytes) {
    block *each = &blocks->map.blocks[number];
    blocks->committed -= charge_of(each);
    each->start = blocks->map.base + number * BLOCK_SIZE;
    each->head = head;
    each->dirty = (uint16_t)min_size(each->resident, bytes);
    each->resident = (uint16_t)max_size(each->resident, round_up(bytes, pool_page()));
    blocks->committed += charge_of(each);
    blocks->used += charge_of(each);
}

static bool may_use_up_to(zone *area, size_t end, size_t reserve) {
    bool in_margin = reserve == EVEN_OVER_THE_LIMIT &&
                     (end - area->first) * BLOCK_SIZE <= area->objects.open &&
                     (end - area->first) * sizeof(block) <= area->descriptors.open;
    return end <= area->high || open_zone(area, end) || in_margin;
}

static void shorten_block(pool *blocks, block *each, size_t bytes) {
    size_t kept = round_up(bytes, pool_page()), slack = each->resident - kept;
    if (!slack) return;
    os_discard(each->start + kept, slack);
    each->resident = (uint16_t)kept;
    blocks->used -= slack;
    blocks->committed -= slack;
}

static size_t bytes_in_last_block(size_t bytes) { return (bytes - 1) % BLOCK_SIZE + 1; }

static size_t number_of(const pool *blocks, const block *each) {
    return (size_t)(each - blocks->map.blocks);
}

size_t pool_extend(pool *blocks, block *head, size_t from, size_t bytes) {
    size_t first = number_of(blocks, head), span = divide_up(bytes, BLOCK_SIZE);
    size_t end = min_size(from + POOL_STEP, span);
    blocks->promised -= pool_cost(min_size(bytes, end * BLOCK_SIZE) - from * BLOCK_SIZE);
    for (size_t i = from; i < end; i++) {
        claim_block(blocks, first + i, head, min_size(bytes - i * BLOCK_SIZE, BLOCK_SIZE));
    }
    if (end == span && !pool_room(blocks))
        shorten_block(blocks, head + span - 1, bytes_in_last_block(bytes));
    if (blocks->committed + LOAD(blocks->ledger.bytes) > blocks->limit) {
        pool_trim(blocks, excess(blocks->limit, TRIM_BATCH));
    }
    return end - from;
}

block *pool_take(pool *blocks, zone_kind kind, size_t bytes, size_t reserve) {
    if (reserve != EVEN_OVER_THE_LIMIT && pool_cost(bytes) + reserve > pool_room(blocks))
        return NULL;
    zone *area = &blocks->zones[kind];
    size_t count = divide_up(bytes, BLOCK_SIZE), first = find_gap(blocks, area, count);
    if (blocks->quarantined > (first == area->end ? 0 : MOST_IN_QUARANTINE)) {
        pool_rewind(blocks);
        first = find_gap(blocks, area, count);
    }
    if (first == area->end || !may_use_up_to(area, first + count, reserve)) return NULL;

    bits_assign(blocks->taken, first, first + count, true);
    bits_assign(blocks->idle, first, first + count, false);
    area->high = max_size(area->high, first + count);
    blocks->promised += pool_cost(bytes);
    block *head = &blocks->map.blocks[first];
    pool_extend(blocks, head, 0, bytes);

    /* The last block is left out, so that no huge page commits more than was charged. */
    head->huge = count >= 2 * POOL_STEP && blocks->faults_may_be_huge;
    if (head->huge) os_use_huge_pages(head->start, (count - 1) * BLOCK_SIZE, true);
    return head;
}

bool pool_has_idle_block(const pool *blocks) {
    const zone *area = &blocks->zones[ZONE_SMALL];
    size_t next = bits_find(blocks->taken, area->hints[0], area->high, false);
    return next < area->high && bit_test(blocks->idle, next);
}

/* Leaves `slots` and `grey` alone: they are large, and a block that has any is never freed. */
static void reset_descriptor(block *each) {
    ASSERT(!each->listed[LIST_SLOTS] && !each->listed[LIST_CARDS] && !each->listed[LIST_GREY] &&
           !each->listed[LIST_WEAK]);
    uint16_t resident = each->resident;
    memset(each, 0, offsetof(block, slots));
    memset((char *)each + offsetof(block, next), 0, sizeof *each - offsetof(block, next));
    each->resident = resident;
}

static void make_idle(pool *blocks, size_t first, size_t end) {
    bits_assign(blocks->taken, first, end, false);
    bits_assign(blocks->idle, first, end, true);
    if (blocks->quarantine) {
        blocks->quarantined += (end - first) * BLOCK_SIZE;
        return;
    }

    /* A gap that was too short for n + 1 blocks, and has now grown, starts at most n earlier. */
    bool small = first < blocks->zones[ZONE_SMALL].end;
    zone *area = &blocks->zones[small ? ZONE_SMALL : ZONE_RUNS];
    for (size_t n = 0; n < (small ? 1 : ZONE_HINTS); n++) {
        area->hints[n] = min_size(area->hints[n], max_size(excess(first, n), area->first));
    }
}

bool pool_give_back(pool *blocks, block *head) {
    size_t first = number_of(blocks, head), end = block_span(head), kept = excess(end, POOL_STEP);
    if (head->huge) os_use_huge_pages(head->start, (end - 1) * BLOCK_SIZE, false);
    head->huge = false;
    head->cell_size = head->extent = kept * BLOCK_SIZE;

    for (block *each = head + kept; each < head + end; each++) {
        STORE(*state_place(&blocks->map, each->start), 0);
        blocks->used -= charge_of(each);
        if (each->hollow) {
            /* An idle block is resident up to some point, so this one goes back but for a page. */
            blocks->committed -= charge_of(each) - pool_page() - sizeof(block);
            os_discard(each->start + pool_page(), BLOCK_SIZE - pool_page());
            each->resident = (uint16_t)pool_page();
        }
        reset_descriptor(each);
    }
    make_idle(blocks, first + kept, first + end);
    return kept == 0;
}

block *pool_set_aside(pool *blocks) {
    zone *area = &blocks->zones[ZONE_SMALL];
    size_t first = round_up(area->high, POOL_STEP),
           after = blocks->committed + POOL_STEP * BLOCK_COST;
    if (first + POOL_STEP > area->end || after + LOAD(blocks->ledger.bytes) > blocks->limit ||
        !open_zone(area, first + POOL_STEP))
        return NULL;
    bits_assign(blocks->taken, first, first + POOL_STEP, true);
    area->high = first + POOL_STEP;
    blocks->committed = after;
    return &blocks->map.blocks[first];
}

/* A huge page stays huge when the advice is taken back, but no other thread will fault on one. */
void pool_fault_in(const pool *blocks, block *first) {
    char *start = blocks->map.base + number_of(blocks, first) * BLOCK_SIZE;
    for (size_t i = 0; i < POOL_STEP; i++) {
        os_populate((char *)first[i].slots, sizeof first[i].slots + sizeof first[i].grey);
    }
    if (!blocks->faults_may_be_huge) os_use_huge_pages(start, OS_HUGE_PAGE, true);
    os_populate(start, OS_HUGE_PAGE);
    if (!blocks->faults_may_be_huge) os_use_huge_pages(start, OS_HUGE_PAGE, false);
}

void pool_add_idle(pool *blocks, block *first) {
    for (size_t i = 0; i < POOL_STEP; i++) first[i].resident = BLOCK_SIZE;
    make_idle(blocks, number_of(blocks, first), number_of(blocks, first) + POOL_STEP);
}

/* It is taken, and has no head, like one that is set aside. */
void pool_shun(pool *blocks, const void *address) {
    block *shunned = block_at(&blocks->map, address);
    size_t number = number_of(blocks, shunned);
    if (shunned->resident || bit_test(blocks->taken, number) ||
        blocks->shunned_count == COUNT_OF(blocks->shunned))
        return;
    bit_set(blocks->taken, number);
    blocks->shunned[blocks->shunned_count++] = (uint32_t)number;
}

void pool_stop_shunning(pool *blocks) {
    if (!blocks->shunned_count) return;
    while (blocks->shunned_count) {
        size_t number = blocks->shunned[--blocks->shunned_count];
        bits_assign(blocks->taken, number, number + 1, false);
    }
    pool_rewind(blocks);
}

void pool_hollow_out(pool *blocks, block *head) {
    size_t hollow = 0, page = pool_page();
    for (size_t offset = 0; offset < BLOCK_SIZE; offset += page) {
        size_t end = min_size(divide_up(offset + page, head->cell_size), head->cell_count);
        if (bits_find(head->live, min_size(offset / head->cell_size, end), end, true) < end)
            continue;
        os_discard(head->start + offset, page);
        hollow += page;
    }
    blocks->used -= hollow - head->hollow;
    blocks->committed -= hollow - head->hollow;
    head->hollow = (uint16_t)hollow;
}

void pool_trim_run(pool *blocks, block *head) {
    shorten_block(blocks, head + block_span(head) - 1, bytes_in_last_block(head->cell_size));
}

/* Discards the highest stretch of idle blocks below `end`, or as much of it as `surplus` asks for.
 * Returns where it started. */
static size_t discard_stretch(pool *blocks, size_t floor, size_t end, size_t surplus) {
    end = bits_find_last(blocks->idle, floor, end, true);
    size_t first = end, freed = 0;
    while (first > floor && bit_test(blocks->idle, first - 1) && freed < surplus) {
        freed += charge_of(&blocks->map.blocks[--first]);
    }
    os_discard(blocks->map.base + first * BLOCK_SIZE, (end - first) * BLOCK_SIZE);
    os_discard(&blocks->map.blocks[first], (end - first) * sizeof(block));
    bits_assign(blocks->idle, first, end, false);
    blocks->committed -= freed;
    return first;
}

void pool_trim(pool *blocks, size_t bytes) {
    size_t target = max_size(excess(bytes, LOAD(blocks->ledger.bytes)), blocks->used);
    for (int kind = ZONES - 1; kind >= 0; kind--) {
        const zone *area = &blocks->zones[kind];
        for (size_t end = area->high; end > area->first && blocks->committed > target;) {
            end = discard_stretch(blocks, area->first, end, blocks->committed - target);
        }
    }
}

size_t pool_rewind(pool *blocks) {
    blocks->quarantined = 0;
    for (zone *area = blocks->zones; area < blocks->zones + ZONES; area++) {
        size_t lowest = bits_find(blocks->taken, area->first, area->end, false);
        for (size_t n = 0; n < ZONE_HINTS; n++) area->hints[n] = lowest;
    }
    return blocks->zones[ZONE_SMALL].hints[0];
}

block *pool_next(const pool *blocks, size_t *position) {
    for (const zone *area = blocks->zones; area < blocks->zones + ZONES; area++) {
        size_t from = max_size(*position, area->first);
        while ((from = bits_find(blocks->taken, from, area->high, true)) < area->high) {
            /* A run may have been placed across the position since the last call. A block with no
             * head is set aside, or waits to be committed. */
            block *found = &blocks->map.blocks[from], *head = found->head;
            from = head ? number_of(blocks, head) + block_span(head) : from + 1;
            *position = from;
            if (found == head) return head;
        }
    }
    return NULL;
}
