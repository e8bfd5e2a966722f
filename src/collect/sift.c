#include "collect/sift.h"

#include "heap/grey.h"

/* Objects wait for one round between their prefetch and their scan. */
enum { OBJECTS_PER_ROUND = 32, MOST_SIFTED_WHOLE = 32 * WORD };
_Static_assert(2 * OBJECTS_PER_ROUND <= ENTRIES_FOR_SLICES,
               "each entry of a round may leave a slice");

/* Neighbours refer to each other, so shares are made of stripes this wide. */
#define SHARE_STRIPE MIB

/* A tray is dealt with before a round of small objects could overflow it. A post costs a few
 * transfers of a cache line, so a worker marks fewer words than the last itself. */
enum {
    FULL_TRAY = TRAY_WORDS - OBJECTS_PER_ROUND * MOST_SIFTED_WHOLE / WORD - 1,
    WORTH_POSTING = 96
};

_Static_assert(FULL_TRAY + SLICE_BYTES / WORD < TRAY_WORDS, "nor can a slice overflow it");

void sift_init(sifter *all, unsigned number, space *objects, team *workers) {
    sifter *self = &all[number];
    self->map = objects->pool.map;
    self->space = objects;
    self->team = workers;
    self->all = all;
    self->grey = workers->lists[number];
}

void sift_begin(sifter *self, unsigned workers, bool in_pause) {
    self->in_pause = in_pause;
    self->shares = (unsigned)min_size(workers, MOST_SHARES);
    self->home = (unsigned)(self - self->all) % self->shares;
}

void sift_deal(sifter *all, unsigned workers) {
    for (unsigned i = 0; i < STRIPES; i++)
        all->share_of[i] = (uint8_t)(i % min_size(workers, MOST_SHARES));
}

static inline uint8_t *stripe_of(const sifter *self, uintptr_t word) {
    return &self->all->share_of[word / SHARE_STRIPE % STRIPES];
}

/* ---- Marking ---- */

static void note_stray(sifter *self, const char *word) {
    if (block_at(&self->map, word)->resident ||
        self->stray_count == COUNT_OF(self->space->pool.shunned))
        return;
    pile_push_word(&self->space->notes.side, &self->strays, word);
    self->stray_count++;
}

void sift_shun_strays(sifter *self) {
    for (; self->stray_count; self->stray_count--)
        pool_shun(&self->space->pool, pile_pop_word(&self->space->notes.side, &self->strays));
}

/* Returns the object if it is now grey. A word in a run belongs to the share of its own stripe, not
 * of the run's head, so that mark is atomic. */
static NOINLINE char *mark_outside_cells(sifter *self, const char *word) {
    unsigned state = state_at(&self->map, word);
    if (!state) note_stray(self, word);
    cell_ref cell = space_find_object(self->space, word);
    bool marked = cell.block && offset_keeps(self->space, (size_t)(word - cell_start(cell))) &&
                  bit_set_shared(cell.block->mark, cell.index);
    return marked && !(state & STATE_LEAF) ? cell_start(cell) : NULL;
}

/* Puts the objects that turn grey at `top`, which may be where the words are. Returns their end. */
ALWAYS_INLINE tn_word *mark_words_with(sifter *self, const tn_word *word, const tn_word *end,
                                       tn_word *top, const bool *displacements) {
    const block_map map = self->map;
    for (; word < end; word++) {
        char *address = (char *)*word;
        block *head = block_at(&map, address);
        if (UNLIKELY(!head->reciprocal)) {
            *top = (uintptr_t)mark_outside_cells(self, address);
            top += *top != 0;
            continue;
        }
        size_t cell = cell_index(head, address),
               offset = (uintptr_t)address % BLOCK_SIZE - cell * head->cell_size;
        /* Neighbours are marked one after another, so little is done between a word's load and its
         * store. */
        uint64_t bit = (uint64_t)(displacements ? displacements[offset] : 1) << (cell % 64) &
                       load_slot(&head->live[cell / 64]);
        uint64_t marks = head->mark[cell / 64];
        head->mark[cell / 64] = marks | bit;
        __builtin_prefetch(address - offset);
        *top = (uintptr_t)address - offset;
        top += ((bit & ~marks) != 0) & (head->sifted != 0);
    }
    return top;
}

static NOINLINE void mark_words(sifter *self, uintptr_t *words, size_t count) {
    worklist *grey = self->grey;
    bool fits = grey->top + count < grey->end;
    tn_word *to = fits ? (tn_word *)grey->top : words;
    const bool *displacements = self->space->displacements;
    tn_word *end = displacements ? mark_words_with(self, words, words + count, to, displacements)
                                 : mark_words_with(self, words, words + count, to, NULL);
    if (LIKELY(fits)) grey->top = (char **)end;
    for (; !fits && to < end; to++) {
        cell_ref cell = cell_of(&self->map, (const void *)*to);
        grey_add(self->space, cell.block, cell.index / 64, bit_mask(cell.index));
    }
}

/* ---- The post ---- */

static bool is_at_work(const sifter *worker) { return LOAD(worker->grey->owned); }

/* Moves the words in one share to `inside`, and the rest to `outside`. Either may be where they
 * were. Returns how many are inside. */
static size_t pick_share(const sifter *self, unsigned share, const uintptr_t *words, size_t count,
                         uintptr_t *inside, uintptr_t *outside) {
    size_t picked = 0;
    for (size_t i = 0; i < count; i++) {
        uintptr_t word = words[i];
        inside[picked] = outside[i - picked] = word;
        picked += LOAD(*stripe_of(self, word)) == share;
    }
    return picked;
}

static bool post(sifter *self, unsigned share, const uintptr_t *words, size_t count) {
    sifter *to = &self->all[share];
    if (count < WORTH_POSTING || !is_at_work(to)) return false;
    spin_acquire(&to->posting);
    size_t before = to->posted;
    bool fits = before + count <= INBOX_WORDS;
    if (fits) {
        if (!before) FETCH_ADD(self->team->busy, 1);
        memcpy(to->inbox + before, words, count * WORD);
        STORE(to->posted, before + count);
    }
    spin_release(&to->posting);
    return fits;
}

/* Marks those of the words that are still in a share, and adds the rest to those that are away. */
static void mark_in_share(sifter *self, unsigned share, uintptr_t *words, size_t count) {
    if (!count) return;
    spin_acquire(&self->all[share].marking);
    size_t inside = pick_share(self, share, words, count, words, self->away + self->away_count);
    mark_words(self, words, inside);
    spin_release(&self->all[share].marking);
    self->away_count += count - inside;
}

static NOINLINE void send_away(sifter *self) {
    while (self->away_count) {
        unsigned share = TN_LOAD_(*stripe_of(self, self->away[0]));
        size_t count =
            pick_share(self, share, self->away, self->away_count, self->parcel, self->away);
        self->away_count -= count;
        if (share == self->home || !post(self, share, self->parcel, count))
            mark_in_share(self, share, self->parcel, count);
    }
}

static void take_stripe_if_deep_in_it(sifter *self, const uintptr_t *words, size_t count) {
    if (count < OBJECTS_PER_ROUND / 2) return;
    uint8_t *stripe = stripe_of(self, words[0]), share = TN_LOAD_(*stripe);
    if (share == self->home) return;
    for (size_t i = 1; i < 8; i++) {
        if (stripe_of(self, words[count * i / 8]) != stripe) return;
    }
    spin_acquire(&self->all[share].marking);
    if (TN_LOAD_(*stripe) == share) STORE(*stripe, (uint8_t)self->home);
    spin_release(&self->all[share].marking);
}

static void mark_found(sifter *self) {
    size_t count = self->found_count;
    self->found_count = 0;
    if (self->shares == 1) {
        mark_words(self, self->found, count);
        return;
    }
    take_stripe_if_deep_in_it(self, self->found, count);
    mark_in_share(self, self->home, self->found, count);
    if (self->away_count > FULL_TRAY) send_away(self);
}

static bool take_post(sifter *self, unsigned share) {
    sifter *from = &self->all[share];
    if (!LOAD(from->posted)) return false;
    spin_acquire(&from->posting);
    size_t count = min_size(from->posted, TRAY_WORDS), left = from->posted - count;
    memcpy(self->parcel, from->inbox + left, count * WORD);
    STORE(from->posted, left);
    spin_release(&from->posting);
    if (count && !left) FETCH_SUB(self->team->busy, 1);
    mark_in_share(self, share, self->parcel, count);
    if (self->away_count > FULL_TRAY) send_away(self);
    return count;
}

static bool may_take_post(const sifter *self, unsigned share) {
    const sifter *owner = &self->all[share];
    return LOAD(owner->posted) && (owner == self || !is_at_work(owner));
}

bool sift_has_post(const sifter *self) {
    for (unsigned share = 0; share < self->shares; share++) {
        if (may_take_post(self, share)) return true;
    }
    return false;
}

bool sift_leftovers(sifter *self) {
    bool any = self->found_count || self->away_count;
    mark_found(self);
    for (unsigned share = 0; share < self->shares; share++)
        any |= may_take_post(self, share) && take_post(self, share);
    if (worklist_is_empty(self->grey)) send_away(self);
    return any;
}

void sift_end(sifter *self) {
    mark_found(self);
    for (bool any = true; any;) {
        send_away(self);
        any = false;
        for (unsigned share = 0; share < self->shares; share++) any |= take_post(self, share);
    }
}

/* ---- Scanning ---- */

/* Cells are whole pairs of words. Returns the tray's new end. */
ALWAYS_INLINE uintptr_t *sift_range(const block_map *map, const char *start, size_t bytes,
                                    uintptr_t *end) {
    const char *slot = start;
    do {
        uintptr_t first = load_slot(slot), second = load_slot(slot + WORD);
        *end = first;
        end += map_contains(map, (const void *)first);
        *end = second;
        end += map_contains(map, (const void *)second);
    } while ((slot += 2 * WORD) < start + bytes);
    return end;
}

void sift_word(void *context, const void *word, const void *holder) {
    (void)holder;
    sifter *self = context;
    self->found[self->found_count] = (uintptr_t)word;
    self->found_count += map_contains(&self->map, word);
    if (UNLIKELY(self->found_count > FULL_TRAY)) mark_found(self);
}

/* A cell that the program has freed since it was marked is in no state for a callback. */
static void sift_part(void *context, cell_ref cell, size_t from, size_t to) {
    sifter *self = context;
    const block_map map = self->map;
    if (self->found_count > FULL_TRAY) mark_found(self);
    if (!cell.block->type->trace) {
        self->found_count = (size_t)(sift_range(&map, cell_start(cell) + from, to - from,
                                                self->found + self->found_count) -
                                     self->found);
    } else if (!self->in_pause) {
        FETCH_OR(cell.block->grey[cell.index / 64], bit_mask(cell.index));
        block_list_add(&self->space->grey_in_pauses, LIST_GREY, cell.block);
    } else if (bit_test(cell.block->live, cell.index)) {
        scan_object(&self->map, cell.block, cell_start(cell), ONLY_AMBIGUOUS(sift_word), self);
    }
    if (self->found_count > FULL_TRAY) mark_found(self);
}

static size_t sift_round(sifter *self, char *const *round, size_t count) {
    const block_map map = self->map;
    uintptr_t *end = self->found + self->found_count;
    size_t work = count;
    for (size_t i = 0; i < count; i++) {
        const block *head = block_at(&map, round[i]);
        if (LIKELY(head->sifted - 1 < MOST_SIFTED_WHOLE)) {
            end = sift_range(&map, round[i], head->sifted, end);
            continue;
        }
        self->found_count = (size_t)(end - self->found);
        work += worklist_scan_slice(self->grey, &self->map, round[i], sift_part, self);
        end = self->found + self->found_count;
    }
    self->found_count = (size_t)(end - self->found);
    return work;
}

size_t sift_batch(sifter *self, size_t budget) {
    size_t done = 0;
    if (self->shares > 1 && worklist_depth(self->grey) < WORKLIST_ENTRIES / 2)
        take_post(self, self->home);
    while (done < budget) {
        char *round[OBJECTS_PER_ROUND];
        if (worklist_depth(self->grey) < OBJECTS_PER_ROUND / 4) mark_found(self);
        if (worklist_is_empty(self->grey) && self->shares > 1) sift_leftovers(self);
        size_t count = min_size(worklist_depth(self->grey), OBJECTS_PER_ROUND);
        if (!count) break;
        char **top = self->grey->top -= count;
        for (size_t i = 0; i < count; i++) {
            __builtin_prefetch(round[i] = top[i]);
        }
        if (self->found_count) mark_found(self);
        done += sift_round(self, round, count);
    }
    return done;
}
