/* Sifting: the marker's inner loop for a bare heap, in which any word may be a pointer.
 *
 * Whether a word is in the heap, and whether its object is marked, are guesses that a CPU gets
 * wrong half of the time. So neither is a branch. Scanning a few dozen objects fills a tray with
 * the words that are in the heap; a second loop marks from the tray, and stacks the objects that
 * were white.
 *
 * Markers in parallel would spend their time taking bitmaps out of each other's caches. So the
 * blocks are dealt out into shares, and a worker posts the words that are not in its own to the
 * workers whose they are. Marking then needs no atomics, only the share's lock. Any worker may take
 * that lock, and does when it has nothing else to do, so a chain that wanders between shares never
 * waits for the post.
 * And a worker that finds itself deep in one stripe of the heap takes that stripe into its own
 * share. */
#ifndef TENURE_SIFT_H
#define TENURE_SIFT_H

#include "collect/worklist.h"
#include "heap/space.h"

enum { MOST_SHARES = 8, STRIPES = 512, TRAY_WORDS = 2048, INBOX_WORDS = 4 * TRAY_WORDS };

typedef struct sifter {
    block_map map;
    space *space;
    team *team;
    struct sifter *all; /* by the workers' numbers */
    worklist *grey;
    unsigned home;   /* the share that is its own */
    unsigned shares; /* in this step: 1 if it is alone */
    bool in_pause;
    pile strays; /* words that point where no object has yet been */
    size_t stray_count;
    size_t found_count, away_count;
    uintptr_t found[TRAY_WORDS];
    uintptr_t away[2 * TRAY_WORDS]; /* in the shares of others */
    uintptr_t parcel[2 * TRAY_WORDS];

    /* Only the first sifter's is used. An entry changes under the lock of the share that it leaves.
     */
    CACHE_ALIGNED uint8_t share_of[STRIPES];
    CACHE_ALIGNED spin_lock marking; /* of its share */
    CACHE_ALIGNED spin_lock posting;
    size_t posted; /* while this is not zero, it counts as one of the team's busy workers */
    uintptr_t inbox[INBOX_WORDS];
} sifter;

INTERNAL void sift_init(sifter *all, unsigned number, space *objects, team *workers);

/* Before several workers begin. */
INTERNAL void sift_deal(sifter *all, unsigned workers);

/* Bracket a step. Outside a pause, objects with trace callbacks are left in `grey_in_pauses`.
 * Nothing is left in a tray or an inbox after the last worker's end. */
INTERNAL void sift_begin(sifter *self, unsigned workers, bool in_pause);
INTERNAL void sift_end(sifter *self);

/* The `ambiguous` of a visitor whose context is a sifter. */
INTERNAL void sift_word(void *context, const void *word, const void *holder);

/* Keeps the blocks that its strays point into out of use, since they would keep whatever came to
 * lie there. */
INTERNAL void sift_shun_strays(sifter *self);

/* Does about `budget` work from the stack, and returns how much. */
INTERNAL size_t sift_batch(sifter *self, size_t budget);

/* For an empty stack: empties the trays, and takes the post. Returns whether there was anything. */
INTERNAL bool sift_leftovers(sifter *self);
INTERNAL bool sift_has_post(const sifter *self);

#endif
