/* The worklist: grey objects, which have been reached but not yet scanned.
 *
 * It is a stack of fixed size. Each phase notes what does not fit in the object's block, which
 * takes no memory, so a trace cannot fail. An object overflows at most once, so the work stays
 * linear. An entry inside a run stands for the rest of its object. */
#ifndef TENURE_WORKLIST_H
#define TENURE_WORKLIST_H

#include "heap/cards.h"
#include "heap/scan.h"

/* A slice can push 512 objects, a sixteenth of the stack. */
enum { WORKLIST_ENTRIES = 8192, SLICE_BYTES = 4096 };

typedef struct worklist {
    char **top, **end;
    char *entries[WORKLIST_ENTRIES];
} worklist;

static inline void worklist_init(worklist *grey) {
    grey->top = grey->entries;
    grey->end = grey->entries + WORKLIST_ENTRIES;
}

static inline bool worklist_is_empty(const worklist *grey) { return grey->top == grey->entries; }

/* Returns false if the stack is full. */
ALWAYS_INLINE bool worklist_push(worklist *grey, char *entry) {
    if (UNLIKELY(grey->top == grey->end)) return false;
    *grey->top++ = entry;
    return true;
}

ALWAYS_INLINE char *worklist_pop(worklist *grey) { return *--grey->top; }

/* Scans an entry whose block has no `plain_refs`, by way of `scan`. Of a long object it scans one
 * slice, and leaves the rest on the stack, below whatever that slice pushes. */
static inline void worklist_scan_slice(worklist *grey, const block_map *map, char *entry,
                                       part_visitor scan, void *context) {
    block *head = block_at(map, entry)->head;
    size_t from = 0, to = head->extent;
    if (!head->bin && !head->type->trace) {
        from = (size_t)(entry - head->start);
        if (from + SLICE_BYTES < to && worklist_push(grey, entry + SLICE_BYTES))
            to = from + SLICE_BYTES;
    }
    scan(context, (cell_ref){head, cell_index(head, entry)}, from, to);
}

/* `scan_part` is `visit`'s loop over any other layout than a plain one. */
ALWAYS_INLINE void worklist_scan(worklist *grey, const block_map *map, char *entry, visitor visit,
                                 part_visitor scan_part, void *context) {
    uint64_t refs = block_at(map, entry)->plain_refs;
    if (LIKELY(refs)) {
        scan_plain(refs, entry, visit, context);
    } else {
        worklist_scan_slice(grey, map, entry, scan_part, context);
    }
}

#endif
