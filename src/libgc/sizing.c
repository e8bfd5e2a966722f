/* The heap's size, and statistics. The size is the pool's limit: when that is reached the heap
 * either collects or grows, by libgc's documented rule, so that a program takes about the memory
 * that it did. */
#include "libgc/layer.h"

#include "collect/compact.h"

/* Each size class in use holds a block, so a smaller heap would be nearly all part-filled blocks.
 */
#define FIRST_HEAP_SIZE (3 * MIB)
#define LARGEST_STEP (8 * MIB)

static size_t records_bytes(void) { return LOAD(gc_space()->pool.ledger.bytes); }

/* libgc's sizes leave out the collector's own tables. */
static size_t without_tables(size_t bytes) {
    return (size_t)((double)bytes * BLOCK_SIZE / BLOCK_COST);
}
static size_t with_tables(size_t bytes) {
    return saturating_sum(bytes, bytes / BLOCK_SIZE * sizeof(block));
}

size_t heap_size(void) { return gc.heap ? round_up(without_tables(gc.blocks_limit), OS_PAGE) : 0; }

static size_t most_blocks_limit(void) {
    size_t most = excess(gc.most_bytes, records_bytes());
    return gc.most_heap_size ? min_size(most, with_tables(gc.most_heap_size)) : most;
}

void follow_limit(void) { gc_space()->pool.limit = gc.blocks_limit + records_bytes(); }

static void resize_heap(size_t blocks_limit) {
    gc.blocks_limit = blocks_limit;
    gc.highest_size = max_size(gc.highest_size, heap_size());
    follow_limit();
    if (GC_on_heap_resize) GC_on_heap_resize(heap_size());
}

static bool grow_limit_to(size_t blocks_limit) {
    blocks_limit = min_size(blocks_limit, most_blocks_limit());
    if (blocks_limit <= gc.blocks_limit) return false;
    resize_heap(blocks_limit);
    return true;
}

bool grow_to(size_t size) { return grow_limit_to(with_tables(max_size(size, FIRST_HEAP_SIZE))); }

bool could_ever_hold(size_t bytes) {
    return bytes <= most_blocks_limit() && pool_cost(bytes) <= most_blocks_limit();
}

static size_t free_space_divisor(void) { return max_size(GC_free_space_divisor, 1); }

bool grow_for(size_t bytes) {
    size_t needed = gc_space()->pool.used + pool_cost(max_size(bytes, BLOCK_SIZE));
    if (needed > most_blocks_limit()) return false;
    return grow_limit_to(max_size(
        needed, gc.blocks_limit + min_size(gc.blocks_limit / free_space_divisor(), LARGEST_STEP)));
}

/* A few survivors of each size can hold most of the blocks. */
bool release_stranded_pages(void) {
    if (gc.hollowed || gc.marking || gc_space()->hole_bytes < gc.blocks_limit / 2) return false;
    gc.hollowed = true;
    return hollow_out_sparse_blocks(gc_space(), 0);
}

/* The end of what has been faulted in, or is to be, as offsets into the zone of small blocks. */
static size_t faulted, faults_wanted;

/* A helper takes the page faults of a large heap that is growing, up to two huge pages ahead and
 * within its size.
 */
void fault_ahead(void) {
    const pool *blocks = &gc_space()->pool;
    size_t high = blocks->zones[ZONE_SMALL].high * BLOCK_SIZE;
    size_t wanted = round_up(
        high + min_size(excess(gc.blocks_limit, blocks->committed), OS_HUGE_PAGE), OS_HUGE_PAGE);
    if (high < 24 * OS_HUGE_PAGE ||
        wanted <= max_size(faults_wanted, round_up(high, OS_HUGE_PAGE)) ||
        wanted > pool_ceiling(blocks))
        return;
    STORE(faults_wanted, wanted);
    crew_wake(&gc.heap->crew);
}

bool bare_chore(void *heap, unsigned worker) {
    (void)heap;
    size_t wanted = LOAD(faults_wanted);
    if (EXCHANGE(faulted, wanted) == wanted) return mark_in_background(worker);
    os_fault_in(gc.map.base + wanted - OS_HUGE_PAGE, OS_HUGE_PAGE);
    return true;
}

size_t bytes_since_collection(void) {
    return gc.heap ? excess(LOAD(gc.heap->world.allocated_bytes), gc.allocated_before) : 0;
}

/* What must be allocated between collections: a share of the work of one. */
static size_t least_period(void) {
    size_t work = 2 * (gc.scanned_bytes - gc.floating_bytes) + gc.atomic_bytes / 4 + gc.root_bytes;
    return max_size(work / free_space_divisor(), gc.settings.min_bytes_allocd);
}

size_t bytes_until_earned(void) {
    size_t allocated = bytes_since_collection();
    return excess(least_period(), max_size(excess(allocated, gc.freed_runs), allocated / 8));
}

bool period_is_earned(void) {
    return !gc.settings.disable_automatic_collection && !bytes_until_earned();
}

bool collection_is_due(void) {
    if (gc.settings.disable_automatic_collection) return false;
    return period_is_earned() || (GC_dont_expand && bytes_since_collection()) ||
           finalizers_call_for_collection();
}

/* After a spike, several collections in a row must find the heap far too large. */
void shrink_if_idle(bool all_the_way) {
    enum { IDLE_COLLECTIONS = 6 };
    pool *blocks = &gc_space()->pool;
    size_t enough = max_size(2 * (blocks->used + least_period()),
                             with_tables(max_size(gc.least_heap_size, FIRST_HEAP_SIZE)));
    gc.idle_collections = gc.blocks_limit > 2 * enough ? gc.idle_collections + 1 : 0;
    if (gc.settings.never_unmap || (!all_the_way && gc.idle_collections < IDLE_COLLECTIONS)) return;
    if (gc.blocks_limit > enough) resize_heap(enough);
    if (all_the_way) hollow_out_sparse_blocks(gc_space(), OS_PAGE);
    if (all_the_way) side_trim(&gc_space()->notes.side);
    pool_trim(blocks, all_the_way ? 0 : blocks->limit);
}

EXPORT int GC_expand_hp(size_t bytes) {
    gc_lock();
    size_t size = saturating_sum(heap_size(), bytes);
    /* Rounding must not refuse a request to grow exactly to the maximum. */
    bool fits = with_tables(excess(size, BLOCK_SIZE)) <= most_blocks_limit();
    if (fits) {
        grow_to(size);
        gc.least_heap_size += bytes;
    }
    gc_unlock();
    return fits;
}

/* ---- Statistics. Only those that libgc calls safe take the lock. ---- */

EXPORT size_t GC_get_heap_size(void) { return heap_size(); }
EXPORT size_t GC_get_memory_use(void) {
    return gc.heap ? min_size(without_tables(gc_space()->pool.used), heap_size()) : 0;
}
EXPORT size_t GC_get_free_bytes(void) {
    return gc.heap
               ? min_size(heap_size() - GC_get_memory_use() + gc_space()->hole_bytes, heap_size())
               : 0;
}
EXPORT size_t GC_get_unmapped_bytes(void) { return gc.highest_size - heap_size(); }
EXPORT size_t GC_get_obtained_from_os_bytes(void) { return with_tables(gc.highest_size); }
EXPORT size_t GC_get_bytes_since_gc(void) { return bytes_since_collection(); }

EXPORT size_t GC_get_total_bytes(void) {
    size_t total = gc.allocated_before + bytes_since_collection() + TN_LOAD_(gc.reused_bytes);
    if (active_client && !this_client->collecting) {
        preemption_defer();
        total = excess(total + this_client->reused_bytes, unused_stock_bytes(this_client));
        preemption_allow();
    }
    if (total > TN_LOAD_(gc.highest_total)) TN_SET_(gc.highest_total, total);
    return TN_LOAD_(gc.highest_total); /* unused stocks come back, and this must not fall */
}

/* What other threads have freed counts from the next collection. */
EXPORT size_t GC_get_expl_freed_bytes_since_gc(void) {
    return gc.freed_runs + gc.freed_by_others + (this_client ? this_client->freed_bytes : 0);
}

EXPORT void GC_incr_bytes_allocd(size_t bytes) {
    if (gc.heap) gc.heap->world.allocated_bytes += bytes;
}

EXPORT void GC_incr_bytes_freed(size_t bytes) { gc.freed_runs += bytes; }

EXPORT size_t GC_get_prof_stats_unsafe(struct GC_prof_stats_s *stats, size_t bytes) {
    const struct GC_prof_stats_s now = {
        .heapsize_full = gc.highest_size,
        .free_bytes_full = GC_get_free_bytes() + GC_get_unmapped_bytes(),
        .unmapped_bytes = GC_get_unmapped_bytes(),
        .bytes_allocd_since_gc = bytes_since_collection(),
        .allocd_bytes_before_gc = GC_get_total_bytes() - bytes_since_collection(),
        .non_gc_bytes = GC_non_gc_bytes,
        .gc_no = GC_gc_no,
        .markers_m1 = (GC_word)GC_parallel,
        .bytes_reclaimed_since_gc = gc.reclaimed,
        .reclaimed_bytes_before_gc = gc.reclaimed_before,
        .expl_freed_bytes_since_gc = GC_get_expl_freed_bytes_since_gc(),
        .obtained_from_os_bytes = GC_get_obtained_from_os_bytes(),
    };
    memset(stats, 0xff, bytes);
    memcpy(stats, &now, min_size(bytes, sizeof now));
    return min_size(bytes, sizeof now);
}

EXPORT size_t GC_get_prof_stats(struct GC_prof_stats_s *stats, size_t bytes) {
    gc_lock();
    size_t filled = GC_get_prof_stats_unsafe(stats, bytes);
    gc_unlock();
    return filled;
}

EXPORT void GC_get_heap_usage_safe(GC_word *size, GC_word *free_bytes, GC_word *unmapped,
                                   GC_word *since_gc, GC_word *total) {
    gc_lock();
    if (size) *size = heap_size();
    if (free_bytes) *free_bytes = GC_get_free_bytes();
    if (unmapped) *unmapped = GC_get_unmapped_bytes();
    if (since_gc) *since_gc = bytes_since_collection();
    if (total) *total = GC_get_total_bytes();
    gc_unlock();
}

/* libgc's table covers requests of up to 2 KiB. */
EXPORT size_t GC_get_size_map_at(int bytes) {
    ensure_started();
    if (bytes < 0 || bytes > 2048) return SIZE_MAX;
    return gc.kinds[KIND_NORMAL]
        .type->bins[gc.class_of[divide_up((size_t)bytes + gc.extra_byte, GRANULE)]]
        .cell_size;
}

EXPORT void GC_start_performance_measurement(void) { gc.settings.measuring = true; }
EXPORT unsigned long GC_get_full_gc_total_time(void) {
    return gc.collection_ns / TN_MILLISECONDS(1);
}
