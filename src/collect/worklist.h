/* Worklists: objects that have been reached but not yet scanned, and how workers share them.
 *
 * A worklist is a stack of fixed size, which its owner uses with no atomics. Each phase notes what
 * does not fit in the object's block, which takes no memory, so a trace cannot fail. An entry
 * inside a run stands for the rest of its object.
 *
 * Now and then the owner moves its oldest entries, which lead to the most work, onto a shelf. A
 * worker that runs dry steals from any shelf, or from the stack itself while it has no owner. */
#ifndef TENURE_WORKLIST_H
#define TENURE_WORKLIST_H

#include "base/options.h"
#include "heap/cards.h"
#include "heap/scan.h"

/* A slice can push 512 objects, a sixteenth of the stack. */
enum { WORKLIST_ENTRIES = 8192, SHELF_ENTRIES = 256, SLICE_BYTES = 4096 };

/* The end of the stack is kept for the rest of long objects, so that there is always room for that.
 */
enum { ENTRIES_FOR_SLICES = 64 };

/* The objects scanned between looks at the clock, the shelf and the gate: a few microseconds. */
enum { BATCH = 256 };

typedef struct worklist {
    char **top, **end;

    CACHE_ALIGNED spin_lock lock;
    bool owned;
    bool abandoned; /* it has no owner, and has entries */
    size_t shelved;
    char *shelf[SHELF_ENTRIES];

    char *entries[WORKLIST_ENTRIES];
} worklist;

/* The helpers, the thread that leads a pause, and two more for threads that help as they allocate.
 */
enum { SPARE_WORKERS = 2, MAX_WORKERS = 1 + MAX_HELPERS + SPARE_WORKERS };

typedef struct team {
    worklist *lists[MAX_WORKERS];
    unsigned size;
    unsigned busy; /* in a job: the workers that have work, or may be about to find some */
} team;

INTERNAL void team_add(team *workers, worklist *added);

/* Returns false if the list already has an owner. */
INTERNAL bool worklist_claim(worklist *grey);
INTERNAL void worklist_release(worklist *grey);

/* Only while no worker is running. */
INTERNAL void worklist_empty(worklist *grey);

/* Stocks the shelf, if it is bare. */
INTERNAL void worklist_share(worklist *grey);

/* Moves some entries to the thief's empty stack, its own shelf first. Returns false if it finds
 * none. */
INTERNAL bool team_steal(const team *workers, worklist *thief);
INTERNAL bool team_has_spare_work(const team *workers);

/* One worker's part in a job. `work` returns true when it finds nothing more, and false if time is
 * up; `more` says whether the phase has work outside the worklists. The job is over when every
 * worker has run dry at once: whoever adds work is busy, and looks again before it rests. */
INTERNAL void team_work(team *workers, bool (*work)(void *), bool (*more)(void *), void *worker);

static inline size_t worklist_depth(const worklist *grey) {
    return (size_t)(grey->top - grey->entries);
}
static inline bool worklist_is_empty(const worklist *grey) { return grey->top == grey->entries; }

/* Returns false if the stack is full. */
ALWAYS_INLINE bool worklist_push(worklist *grey, char *entry) {
    if (UNLIKELY(grey->top >= grey->end)) return false;
    *grey->top++ = entry;
    return true;
}

ALWAYS_INLINE char *worklist_pop(worklist *grey) { return *--grey->top; }

/* The part of an object that an entry has scanned next, and the entry for the rest, if any. */
typedef struct object_slice {
    cell_ref cell;
    size_t from, to;
    char *rest;
} object_slice;

static inline object_slice slice_at(const block_map *map, char *entry) {
    block *head = block_at(map, entry)->head;
    object_slice part = {{head, cell_index(head, entry)}, 0, head->extent, NULL};
    if (head->bin || head->type->trace) return part;
    part.from = (size_t)(entry - head->start);
    if (part.from + SLICE_BYTES < part.to) {
        part.to = part.from + SLICE_BYTES;
        part.rest = entry + SLICE_BYTES;
    }
    return part;
}

static inline size_t slice_work(object_slice part) {
    return 1 + (part.to - part.from) / (4 * WORD);
}

/* Scans an entry whose block has no `plain_refs`, by way of `scan`. Of a long object it scans one
 * slice, and leaves the rest on the stack, below whatever that slice pushes. */
INTERNAL size_t worklist_scan_slice(worklist *grey, const block_map *map, char *entry,
                                    part_visitor scan, void *context);

/* `scan_part` is `visit`'s loop over any other layout than a plain one. Returns the work done, in
 * small objects. */
ALWAYS_INLINE size_t worklist_scan(worklist *grey, const block_map *map, char *entry, visitor visit,
                                   part_visitor scan_part, void *context) {
    uint64_t refs = block_at(map, entry)->plain_refs;
    if (UNLIKELY(!refs)) return worklist_scan_slice(grey, map, entry, scan_part, context);
    scan_plain(refs, entry, visit, context);
    return 1;
}

#endif
