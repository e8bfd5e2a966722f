#include "collect/scavenge.h"

#include "base/options.h"
#include "heap/remembered.h"
#include "threads/roots.h"

void scavenger_init(scavenger *self, space *objects) {
    self->map = objects->pool.map;
    self->space = objects;
    worklist_init(&self->grey);
}

static size_t lease_set_bytes(size_t bins) {
    return bins * MAX_TENURING_AGE * (sizeof(tn_buffer) + sizeof(uint32_t));
}

void scavenger_destroy(scavenger *self) {
    ledger_free(&self->space->pool.ledger, self->leases.buffers, lease_set_bytes(self->bins));
}

bool scavenger_reserve(scavenger *self, size_t bins) {
    if (bins <= self->bins) return true;
    bins += bins / 2;
    tn_buffer *buffers = ledger_allocate(&self->space->pool.ledger, lease_set_bytes(bins));
    if (!buffers) return false;
    scavenger_destroy(self);
    self->leases = (lease_set){buffers, (uint32_t *)(buffers + bins * MAX_TENURING_AGE), 0};
    self->bins = bins;
    return true;
}

/* ---- Where survivors go ---- */

/* Age zero stands for the old generation. */
static uint32_t destination_for(const bin *owner, unsigned age) {
    return owner->number * MAX_TENURING_AGE + age;
}

static unsigned age_after(const scavenger *self, const block *from) {
    return from->age + 1U < self->orders.tenuring_age ? from->age + 1U : 0;
}

static bool claim_to_space(scavenger *self, size_t bytes) {
    self->seen.to_space_filled |= !self->to_space_room;
    if (!self->to_space_room) return false;
    self->to_space_room = excess(self->to_space_room, bytes);
    return true;
}

static bool extend_buffer(scavenger *self, tn_buffer *buffer, bin *owner, unsigned age) {
    space *objects = self->space;
    if (buffer->cursor != buffer->limit || lease_advance(objects, buffer, owner->cell_count))
        return true;
    if (age && !claim_to_space(self, BLOCK_SIZE)) return false;

    lease_close(objects, buffer);
    lease_set_list(&self->leases, buffer);
    size_t bytes = age ? lease_survivors(objects, buffer, owner, age)
                       : lease_old(objects, buffer, owner, owner->cell_count, 0);
    return bytes && lease_advance(objects, buffer, owner->cell_count);
}

/* A buffer with room for one of this block's objects, or NULL. */
static NOINLINE tn_buffer *find_room(scavenger *self, block *from) {
    for (;;) {
        tn_buffer *buffer = &self->leases.buffers[from->destination];
        unsigned age = from->destination % MAX_TENURING_AGE;
        if (extend_buffer(self, buffer, from->bin, age)) return buffer;
        if (!age) return NULL;
        from->destination = destination_for(from->bin, 0);
    }
}

static void close_destinations(scavenger *self) {
    for (tn_buffer *buffer; (buffer = lease_set_pop(&self->leases));)
        lease_close(self->space, buffer);
}

/* ---- Reaching an object ---- */

static NOINLINE void overflow_scavenge(scavenger *self, const char *object) {
    cards_add_object(self->space, object);
    self->overflowed = true;
    self->to_space_room = 0; /* rescans close the leases, which would strand survivor blocks */
}

ALWAYS_INLINE void push_survivor(scavenger *self, char *object, unsigned state) {
    if (!(state & STATE_LEAF) && !worklist_push(&self->grey, object))
        overflow_scavenge(self, object);
}

/* A block that holds only a few pinned objects takes up next to none of the to-space. */
static NOINLINE void settle(scavenger *self, const block *kept) {
    bool sparse = !(state_at(&self->map, kept->start) & STATE_KEEPS);
    bool young = age_after(self, kept) &&
                 (sparse || claim_to_space(self, kept->cell_count * kept->cell_size));
    block_change_state(&self->map, kept, 0, young ? STATE_YOUNG : STATE_OLD);
}

ALWAYS_INLINE void keep(scavenger *self, block *from, size_t cell, char *object, unsigned state) {
    if (bit_test(from->mark, cell)) return;
    bit_set(from->mark, cell);
    if (UNLIKELY(!(state & (STATE_YOUNG | STATE_OLD)))) settle(self, from);
    push_survivor(self, object, state);
}

static NOINLINE void keep_for_want_of_room(scavenger *self, block *from, size_t cell) {
    if (!(state_at(&self->map, from->start) & STATE_KEEPS)) {
        memset(from->live, 0, sizeof from->live);
        block_change_state(&self->map, from, 0, STATE_KEEPS);
    }
    bit_set(from->live, cell);
    keep(self, from, cell, cell_address(from, cell), state_at(&self->map, from->start));
}

/* Most cells take two or four overlapping moves, and no call. */
ALWAYS_INLINE void copy_cell(char *to, const char *from, size_t size) {
    if (size <= 32) {
        memcpy(to, from, 16);
        memcpy(to + size - 16, from + size - 16, 16);
    } else if (size <= 64) {
        memcpy(to, from, 32);
        memcpy(to + size - 32, from + size - 32, 32);
    } else {
        memcpy(to, from, size);
    }
}

/* Returns the address that a condemned object has after this scavenge. */
ALWAYS_INLINE char *survive(scavenger *self, char *object, unsigned state) {
    block *from = block_at(&self->map, object);
    size_t cell = cell_index(from, object);
    if ((state & STATE_KEEPS) && bit_test(from->live, cell)) {
        keep(self, from, cell, object, state);
        return object;
    }
    if (bit_test(from->mark, cell)) return (char *)load_slot(object);

    tn_buffer *buffer = &self->leases.buffers[from->destination];
    if (UNLIKELY(buffer->cursor == buffer->limit) && !(buffer = find_room(self, from))) {
        keep_for_want_of_room(self, from, cell);
        return object;
    }
    size_t size = from->cell_size;
    char *copy = buffer->cursor;
    buffer->cursor = copy + size;
    bit_set(from->mark, cell);
    copy_cell(copy, object, size);
    *(tn_word *)object = (uintptr_t)copy;
    push_survivor(self, copy, state);
    return copy;
}

ALWAYS_INLINE void remember_if_needed(scavenger *self, const void *target, const void *holder) {
    if ((state_at(&self->map, target) & STATE_YOUNG) && state_has(&self->map, holder, STATE_OLD)) {
        remember_slot(self->space, holder);
    }
}

ALWAYS_INLINE void *scavenge_reference(void *context, void *object, const void *holder) {
    scavenger *self = context;
    if (!map_contains(&self->map, object)) return object;
    unsigned state = state_at(&self->map, object);
    if (state & STATE_CONDEMNED) object = survive(self, object, state);
    remember_if_needed(self, object, holder);
    return object;
}

/* Step 2 has seen to it that whatever this word may point into stays in place. */
static void scavenge_ambiguous(void *context, const void *word, const void *holder) {
    scavenger *self = context;
    if (!state_has(&self->map, word, STATE_KEEPS)) return;
    cell_ref cell = space_find_object(self->space, word);
    if (!cell.block) return;
    keep(self, cell.block, cell.index, cell_start(cell), state_at(&self->map, word));
    remember_if_needed(self, word, holder);
}

#define SCAVENGE ((visitor){scavenge_reference, scavenge_ambiguous})

/* ---- 1. Condemning ---- */

static bool stays_in_place(const scavenger *self, const block *from) {
    if (!from->bin) return true;
    if (self->orders.gear != TN_GEAR_AUTO) return self->orders.gear != TN_GEAR_COPY;

    bin *owner = from->bin;
    size_t cells = from->age ? block_live_cells(from) : from->next_cell;
    double density = (double)owner->density * (double)cells / from->cell_count;
    if (young_stays_in_place(density, owner->claimed_cells + cells <= owner->hole_cells))
        return true;
    owner->claimed_cells += cells;
    return false;
}

static block *condemn_young(scavenger *self) {
    space *objects = self->space;
    block *condemned = objects->young;
    for (block *from = condemned; from; from = from->next) {
        if (from->age) self->seen.aged_bytes += block_live_cells(from) * from->cell_size;
        block_change_state(&self->map, from, STATE_YOUNG,
                           STATE_CONDEMNED | (stays_in_place(self, from) ? STATE_KEEPS : 0));
        if (from->bin) from->destination = destination_for(from->bin, age_after(self, from));
    }
    self->seen.eden_bytes = objects->young_bytes - self->seen.aged_bytes;
    objects->young = NULL;
    objects->young_bytes = 0;
    return condemned;
}

/* ---- 2. Pinning ---- */

/* Which young objects are alive is not known yet, so their words hold blocks still without keeping
 * anything alive. */
static void hold_still(void *context, const void *word, const void *holder) {
    (void)holder;
    const scavenger *self = context;
    if (!state_has(&self->map, word, STATE_CONDEMNED)) return;
    block_change_state(&self->map, block_at(&self->map, word)->head, 0, STATE_KEEPS);
}

static void pin_young(void *context, const void *word, const void *holder) {
    (void)holder;
    scavenger *self = context;
    if (!state_has(&self->map, word, STATE_CONDEMNED)) return;
    cell_ref cell = space_find_object(self->space, word);
    if (!cell.block) return;
    unsigned state = state_at(&self->map, word);
    keep(self, cell.block, cell.index, cell_start(cell), state);
    if (!(state & STATE_KEEPS)) block_change_state(&self->map, cell.block, 0, STATE_PINNED);
}

#define PIN_YOUNG ((visitor){ignore_reference, pin_young})

static void pin_from_part(void *context, cell_ref cell, size_t from, size_t to) {
    const scavenger *self = context;
    scan_value(&self->map, cell.block->type, cell_start(cell), from, to, PIN_YOUNG, context);
}

static void pin_from_remembered(scavenger *self) {
    const space *objects = self->space;
    for (const block *each = objects->carded; each; each = each->next_carded) {
        if (!block_has_ambiguous(each)) continue;
        cards_visit(objects, each, each->cards, pin_from_part, self);
    }
    for (const block *each = objects->remembered; each; each = each->next_remembered) {
        if (!block_has_ambiguous(each)) continue;
        for (size_t word = 0; word < SLOT_WORDS; word++) {
            remembered_visit(each, word, each->slots[word], pin_from_part, self);
        }
    }
}

static void pin_all(scavenger *self, const world *threads, block *condemned) {
    for (const block *from = condemned; from; from = from->next) {
        if (block_has_ambiguous(from))
            scan_block(&self->map, from, (visitor){ignore_reference, hold_still}, self);
    }
    pin_from_remembered(self);
    roots_scan_ambiguous(threads, PIN_YOUNG, self);

    for (block *from = condemned; from; from = from->next) {
        if (!(state_at(&self->map, from->start) & STATE_PINNED)) continue;
        memcpy(from->live, from->mark, sizeof from->live);
        block_change_state(&self->map, from, STATE_PINNED, STATE_KEEPS);
    }
}

/* ---- 3. Tracing ---- */

static NOINLINE void scavenge_part(void *context, cell_ref cell, size_t from, size_t to) {
    const scavenger *self = context;
    scan_value(&self->map, cell.block->type, cell_start(cell), from, to, SCAVENGE, context);
}

static NOINLINE void drain_survivors(scavenger *self) {
    while (!worklist_is_empty(&self->grey)) {
        worklist_scan(&self->grey, &self->map, worklist_pop(&self->grey), SCAVENGE, scavenge_part,
                      self);
    }
}

/* Lets enough survivors gather for their misses to overlap, but not so many that they go cold. */
static void drain_if_deep(scavenger *self) {
    if (self->grey.top - self->grey.entries >= 64) drain_survivors(self);
}

/* A card in a condemned block may also cover objects that nothing has reached. */
static void scavenge_carded(void *context, cell_ref cell, size_t from, size_t to) {
    scavenger *self = context;
    bool condemned = state_at(&self->map, cell.block->start) & STATE_CONDEMNED;
    if (condemned && !bit_test(cell.block->mark, cell.index)) return;
    while (to - from > SLICE_BYTES && !cell.block->type->trace) {
        scavenge_part(self, cell, from, from + SLICE_BYTES);
        drain_if_deep(self);
        from += SLICE_BYTES;
    }
    scavenge_part(self, cell, from, to);
    drain_if_deep(self);
}

/* Remembered slots are scattered, and so are their targets. Fetch each lot together. */
static void prefetch_slots(const block *holder) {
    const char *slots[64];
    size_t count = 0;
    for (size_t word = 0; word < SLOT_WORDS; word++) {
        FOR_EACH_BIT (bit, holder->slots[word]) {
            const char *slot = holder->start + (word * 64 + bit) * WORD;
            __builtin_prefetch(slot, 1);
            if (count >= COUNT_OF(slots))
                __builtin_prefetch((const void *)load_slot(slots[count % COUNT_OF(slots)]), 1);
            slots[count++ % COUNT_OF(slots)] = slot;
        }
    }
    for (size_t i = 0; i < min_size(count, COUNT_OF(slots)); i++)
        __builtin_prefetch((const void *)load_slot(slots[i]), 1);
}

static void scavenge_slots(scavenger *self, block *holder) {
    prefetch_slots(holder);
    holder->has_slots = false;
    for (size_t word = 0; word < SLOT_WORDS; word++) {
        uint64_t bits = holder->slots[word];
        if (!bits) continue;
        holder->slots[word] = 0;
        remembered_visit(holder, word, bits, scavenge_part, self);
        drain_if_deep(self);
    }
}

static void *scavenge_root(void *context, void *object, const void *holder) {
    object = scavenge_reference(context, object, holder);
    drain_if_deep(context);
    return object;
}

static void trace_young(scavenger *self, const world *threads) {
    space *objects = self->space;
    block *remembered = objects->remembered;
    objects->remembered = NULL;

    roots_scan_precise(threads, (visitor){scavenge_root, ignore_ambiguous}, self);
    while (remembered) {
        block *holder = remembered;
        remembered = holder->next_remembered;
        scavenge_slots(self, holder);
    }
    do {
        drain_survivors(self);
        /* A copy that overflowed is found through `live`, which its lease sets on closing. */
        if (self->overflowed) close_destinations(self);
        self->overflowed = false;
    } while (cards_visit_next(objects, scavenge_carded, self));
    close_destinations(self);
}

/* ---- 4. Finishing ---- */

static void count_survivors(scavenger *self, const block *from) {
    size_t cells = bits_count(from->mark, 0, from->cell_count);
    *(from->age ? &self->seen.aged_survived : &self->seen.eden_survived) += cells * from->cell_size;

    bin *owner = from->bin;
    if (!owner) return;
    owner->eden = NULL;
    owner->claimed_cells = 0;
    if (from->age || !from->next_cell) return;
    if (!owner->sampled_cells) {
        owner->next_sampled = self->sampled;
        self->sampled = owner;
    }
    owner->sampled_cells += from->next_cell;
    owner->survived_cells += cells;
    if (cells) owner->touched_cells += from->next_cell;
}

static void learn_from_samples(scavenger *self) {
    for (; self->sampled; self->sampled = self->sampled->next_sampled) {
        bin *owner = self->sampled;
        if (owner->touched_cells)
            owner->density = (float)owner->survived_cells / (float)owner->touched_cells;
        /* A handful of objects proves nothing, and costs nothing to copy. */
        bool enough = owner->sampled_cells * owner->cell_size >= OS_PAGE;
        owner->streak = streak_after_sample(owner->streak, enough ? owner->survived_cells : 0,
                                            owner->sampled_cells);
        owner->sampled_cells = owner->survived_cells = owner->touched_cells = 0;
    }
}

static void finish_condemned(scavenger *self, block *from) {
    space *objects = self->space;
    unsigned state = state_at(&self->map, from->start);
    count_survivors(self, from);
    if (!(state & (STATE_YOUNG | STATE_OLD))) {
        space_free_block(objects, from);
        return;
    }
    size_t cells = space_keep_marked(objects, from);
    self->kept_bytes += cells * from->cell_size;
    if (state & STATE_OLD) {
        space_promote_block(objects, from, cells);
    } else {
        block_change_state(&self->map, from, STATE_CONDEMNED | STATE_KEEPS, 0);
        from->age++;
        from->next = objects->young;
        objects->young = from;
        objects->young_bytes += cells * from->cell_size;
    }
}

void scavenge(scavenger *self, const world *threads, scavenge_orders orders) {
    self->orders = orders;
    self->to_space_room = orders.survivor_size / 4;
    self->seen = (survival){0};
    self->kept_bytes = 0;

    block *condemned = condemn_young(self);
    pin_all(self, threads, condemned);
    trace_young(self, threads);
    while (condemned) {
        block *from = condemned;
        condemned = from->next;
        finish_condemned(self, from);
    }
    learn_from_samples(self);
    self->copied_bytes = self->seen.eden_survived + self->seen.aged_survived - self->kept_bytes;
}

void hand_over_young(space *objects) {
    remembered_clear(objects);
    while (objects->young) {
        block *head = objects->young;
        objects->young = head->next;
        if (head->bin) head->bin->eden = NULL;
        space_promote_block(objects, head, block_live_cells(head));
    }
    objects->young_bytes = 0;
}
