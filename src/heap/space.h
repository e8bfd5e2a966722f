/* The object space: every block in use, and the generation that it belongs to.
 *
 * Eden, the survivor spaces and the old generation are not places. Eden is the young blocks of age
 * zero, the survivors are the other young blocks, and a block changes generation without moving.
 *
 * `lock` guards all of it. Threads hold it briefly, with no safepoint inside, and a pause holds it
 * throughout. */
#ifndef TENURE_SPACE_H
#define TENURE_SPACE_H

#include "heap/finalizers.h"
#include "heap/list.h"
#include "heap/pool.h"
#include "heap/references.h"
#include "heap/type.h"

/* An object above this size is large, and born old. A smaller one that needs a run is born young,
 * so that a short-lived buffer dies cheaply, but is never copied. */
#define LARGE_OBJECT (256 * KIB)

typedef enum { YOUNG = STATE_YOUNG, OLD = STATE_OLD } generation;

/* The colour that an object gets on becoming old: white, unless marking is under way. */
typedef enum { SHADE_NOTHING, SHADE_GREY, SHADE_BLACK } shading;

typedef struct space {
    pool pool;
    pthread_mutex_t lock;
    unsigned lock_waiters;
    type_table types;

    block *young; /* every young head */
    bin *bins_with_holes;

    /* Not under the lock: see remembered.h and grey.h. */
    block_list remembered, carded;
    size_t remembered_slots, carded_bytes; /* roughly, since the last scavenge */
    uint64_t written_ns;                   /* at most, to scan the old objects that have writers */
    CACHE_ALIGNED block_list grey;
    block_list grey_in_pauses;
    pile spared_again; /* the same for spared objects; filled in a pause, and the trailer's to empty
                        */
    size_t marked_bytes;

    block_list weak, weak_in_pauses;
    CACHE_ALIGNED shading shading; /* changes only in a pause */
    uint8_t epoch;                 /* advances when marking ends */
    bool closing_all;              /* no lease will open until every one has closed */
    /* The program has no barrier, and every word is ambiguous. So all is born old, and nothing
     * moves. If `displacements` is set, it tells for each offset in a block whether a word that far
     * into an object keeps it. */
    bool bare;
    const bool *displacements;
    bool poison; /* overwrite what is freed, or have a checker guard it */
    bool overwrites;

    /* Leases count in full while they are open. Old bytes include garbage that no marking has
     * found yet; hole bytes are those in the bins' lists. */
    size_t young_bytes, old_bytes, hole_bytes;

    pile remains;
    const sheet *next_spared; /* while clearing: the next whose finalizers are to be made ready */

    /* Each of these says how it is shared. */
    notebook notes;
    slab saved_slab; /* under the notes' lock: see threads/saved.h */
    CACHE_ALIGNED finalizer_set finalizers;
    reference_state references;
} space;

static inline size_t *space_bytes(space *objects, generation age) {
    return age == YOUNG ? &objects->young_bytes : &objects->old_bytes;
}

static inline void space_count_holes(space *objects, bin *owner, ptrdiff_t cells) {
    if (!owner->has_had_holes) {
        owner->has_had_holes = true;
        owner->next_with_holes = objects->bins_with_holes;
        objects->bins_with_holes = owner;
    }
    /* A lease may come upon holes that an earlier one left behind uncounted. */
    if (cells < -(ptrdiff_t)owner->hole_cells) cells = -(ptrdiff_t)owner->hole_cells;
    owner->hole_cells += (size_t)cells;
    objects->hole_bytes += (size_t)cells * owner->cell_size;
}

static inline bool block_is_swept(const space *objects, const block *head) {
    return head->epoch == objects->epoch;
}

/* Between the end of marking and a block's sweep, its marks tell what is alive. */
static inline const uint64_t *block_objects(const space *objects, const block *head) {
    return block_is_swept(objects, head) ? head->live : head->mark;
}

static inline size_t block_live_cells(const block *head) {
    return bits_count(head->live, 0, head->cell_count);
}

static inline bool block_has_ambiguous(const block *part) {
    const type *of = LOAD(part->head->type);
    return of && of->has_ambiguous;
}

/* Numbers every cell that could exist in the blocks in use, in the order of their addresses. */
static inline size_t space_cell_number(const space *objects, cell_ref cell) {
    const zone *zones = objects->pool.zones;
    size_t number = (size_t)(cell.block - objects->pool.map.blocks);
    if (cell.block->bin) return number * CELL_WORDS * 64 + cell.index;
    return zones[ZONE_SMALL].high * CELL_WORDS * 64 + number - zones[ZONE_RUNS].first;
}

static inline size_t space_cell_numbers(const space *objects) {
    const zone *zones = objects->pool.zones;
    return zones[ZONE_SMALL].high * CELL_WORDS * 64 + zones[ZONE_RUNS].high -
           zones[ZONE_RUNS].first;
}

/* The object that an ambiguous word points into, if any. */
static inline cell_ref space_find_object(const space *objects, const void *address) {
    cell_ref cell = cell_around(&objects->pool.map, address);
    if (cell.block && !bit_test(block_objects(objects, cell.block), cell.index)) cell.block = NULL;
    return cell;
}

/* In a bare heap: whether a word this far into an object keeps it. */
static inline bool offset_keeps(const space *objects, size_t offset) {
    return !objects->displacements || (offset < BLOCK_SIZE && objects->displacements[offset]);
}

/* An empty small block, or NULL if that would leave less than `reserve` bytes under the limit. */
INTERNAL block *space_new_block(space *objects, bin *owner, generation age, size_t reserve);

/* A run for one object. It has no type, and is not traced, until space_finish_run. Before that, the
 * blocks after its first few are to be committed with space_extend_run. */
INTERNAL block *space_new_run(space *objects, size_t size, size_t reserve);

/* Commits the next few blocks of a new run, from the one numbered `from` in it. Returns how many.
 */
INTERNAL size_t space_extend_run(space *objects, block *head, size_t from);

/* Zeroes what needs it in one block of a new run. Takes no lock. */
INTERNAL void space_zero_run_block(block *part);
INTERNAL void space_finish_run(space *objects, block *head, const type *of);

/* Hands a young block, which has left the young list, to the old generation. */
INTERNAL void space_promote_block(space *objects, block *head, size_t live_cells);

/* Lists the holes of an old, swept block for allocation. */
INTERNAL void space_offer_holes(space *objects, block *head, size_t live_cells);
INTERNAL void space_forget_holes(space *objects);

/* Makes the marked cells the only live ones, and clears the marks. Returns their number. */
INTERNAL size_t space_keep_marked(space *objects, block *head);

/* Of a long run, frees only the last few blocks, and returns false. */
INTERNAL bool space_free_block(space *objects, block *head);

/* The lock is held for microseconds, so waiting for it spins before it sleeps. */
INTERNAL void space_lock(space *objects);
static inline void space_unlock(space *objects) { pthread_mutex_unlock(&objects->lock); }

#endif
