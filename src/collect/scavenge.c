/* Step 3 of a scavenge: the trace. */
#include "collect/survive.h"
#include "threads/roots.h"

bool scavenger_init(scavenger *self, world *threads, crew *helpers) {
    self->world = threads;
    self->space = threads->space;
    self->crew = helpers;
    self->workers = os_reserve((1 + helpers->size) * sizeof(scavenge_worker), OS_PAGE);
    for (unsigned i = 0; self->workers && i <= helpers->size; i++) {
        self->workers[i].map = self->space->pool.map;
        self->workers[i].phase = self;
        team_add(&self->team, &self->workers[i].grey);
    }
    return self->workers != NULL;
}

static size_t lease_set_bytes(size_t bins) {
    return bins * MAX_TENURING_AGE * (sizeof(tn_buffer) + sizeof(uint32_t));
}

static void free_leases(scavenge_worker *worker) {
    ledger_free(&worker->phase->space->pool.ledger, worker->leases.buffers,
                lease_set_bytes(worker->bins));
}

void scavenger_destroy(scavenger *self) {
    for (unsigned i = 0; i < self->team.size; i++) free_leases(&self->workers[i]);
    os_release(self->workers, self->team.size * sizeof(scavenge_worker));
}

bool scavenger_reserve(scavenger *self, unsigned workers) {
    size_t needed = self->space->types.bin_count, bins = needed + needed / 2;
    for (scavenge_worker *worker = self->workers; worker < self->workers + workers; worker++) {
        if (needed <= worker->bins) continue;
        tn_buffer *buffers = ledger_allocate(&self->space->pool.ledger, lease_set_bytes(bins));
        if (!buffers) return false;
        free_leases(worker);
        worker->leases = (lease_set){buffers, (uint32_t *)(buffers + bins * MAX_TENURING_AGE), 0};
        worker->bins = bins;
    }
    return true;
}

/* ---- Visitors ---- */

ALWAYS_INLINE void *scavenge_reference(scavenge_worker *self, void *object, const void *holder,
                                       bool shared) {
    if (!map_contains(&self->map, object)) return object;
    unsigned state = state_at(&self->map, object);
    if (state & STATE_CONDEMNED) object = survive(self, object, state, shared);
    remember_if_needed(self, object, holder);
    return object;
}

ALWAYS_INLINE void *scavenge_alone(void *context, void *object, const void *holder) {
    return scavenge_reference(context, object, holder, false);
}
ALWAYS_INLINE void *scavenge_shared(void *context, void *object, const void *holder) {
    return scavenge_reference(context, object, holder, true);
}

static void *scavenge_watchful(void *context, void *object, const void *holder) {
    scavenge_worker *self = context;
    if (state_has(&self->map, object, STATE_CONDEMNED)) {
        cell_ref cell = cell_of(&self->map, object);
        if (!bit_test(cell.block->mark, cell.index)) watch_reached(self, cell);
    }
    return scavenge_alone(self, object, holder);
}

/* Step 2 has seen to it that whatever this word may point into stays in place. */
static void scavenge_ambiguous(void *context, const void *word, const void *holder) {
    scavenge_worker *self = context;
    if (!state_has(&self->map, word, STATE_KEEPS)) return;
    cell_ref cell = space_find_object(self->phase->space, word);
    if (!cell.block) return;
    if (self->watchful && !bit_test(cell.block->mark, cell.index)) watch_reached(self, cell);
    keep(self, cell.block, cell.index, cell_start(cell), state_at(&self->map, word), self->shared);
    remember_if_needed(self, word, holder);
}

static void scavenge_weak(void *context, const weak_slot *weak);

#define SCAVENGE_ALONE ((visitor){scavenge_alone, scavenge_ambiguous, scavenge_weak})
#define SCAVENGE_SHARED ((visitor){scavenge_shared, scavenge_ambiguous, scavenge_weak})
#define SCAVENGE_WATCHFUL ((visitor){scavenge_watchful, scavenge_ambiguous, scavenge_weak})

static void scavenge_weak(void *context, const weak_slot *weak) {
    scavenge_worker *self = context;
    if (pass_over_weak(self, weak)) return;
    if (self->shared) {
        scan_as_strong(weak, SCAVENGE_SHARED, self);
    } else {
        scan_as_strong(weak, SCAVENGE_WATCHFUL, self);
    }
}

static NOINLINE void scavenge_part(void *context, cell_ref cell, size_t from, size_t to) {
    const scavenge_worker *self = context;
    const type *of = cell.block->type;
    if (self->shared) {
        scan_value(&self->map, of, cell_start(cell), from, to, SCAVENGE_SHARED, context);
    } else if (self->watchful) {
        scan_value(&self->map, of, cell_start(cell), from, to, SCAVENGE_WATCHFUL, context);
    } else {
        scan_value(&self->map, of, cell_start(cell), from, to, SCAVENGE_ALONE, context);
    }
}

/* ---- Sources of work ---- */

static void add_work(scavenge_worker *self, size_t work) { STORE(self->work, self->work + work); }

ALWAYS_INLINE size_t scan_survivors(scavenge_worker *self, visitor visit) {
    size_t done = 0;
    while (done < BATCH && !worklist_is_empty(&self->grey)) {
        done += worklist_scan(&self->grey, &self->map, worklist_pop(&self->grey), visit,
                              scavenge_part, self);
    }
    return done;
}

static NOINLINE void scavenge_batch(scavenge_worker *self) {
    add_work(self, self->shared     ? scan_survivors(self, SCAVENGE_SHARED)
                   : self->watchful ? scan_survivors(self, SCAVENGE_WATCHFUL)
                                    : scan_survivors(self, SCAVENGE_ALONE));
    if (self->shared) worklist_share(&self->grey);
}

static bool is_late(const scavenge_worker *self) {
    scavenger *phase = self->phase;
    if (phase->orders.deadline == NO_DEADLINE) return false;
    if (LOAD(phase->late)) return true;
    uint64_t now = pause_clock(&phase->space->types);
    if (now < phase->orders.deadline) return false;
    size_t scanned = 0;
    for (unsigned i = 0; i < phase->team.size; i++) scanned += LOAD(phase->workers[i].work);
    bool late = scanned >= phase->orders.least_scan || now - phase->orders.deadline > LONGEST_GRACE;
    if (late) STORE(phase->late, true);
    return late;
}

/* Called between the objects of a source that may push thousands. */
static void keep_stack_shallow(scavenge_worker *self) {
    while (worklist_depth(&self->grey) > WORKLIST_ENTRIES / 2 && !is_late(self))
        scavenge_batch(self);
}

/* A card in a condemned block may also cover objects that nothing has reached. */
static void scavenge_carded(void *context, cell_ref cell, size_t from, size_t to) {
    scavenge_worker *self = context;
    bool condemned = state_at(&self->map, cell.block->start) & STATE_CONDEMNED;
    if (condemned && !bit_test(cell.block->mark, cell.index)) return;
    scavenge_part(self, cell, from, to);
    keep_stack_shallow(self);
    add_work(self, 1);
}

ALWAYS_INLINE void scavenge_plain_cells(scavenge_worker *self, const block *head, size_t first,
                                        size_t end, visitor visit) {
    const uint64_t *live = block_objects(self->phase->space, head);
    bool condemned = state_at(&self->map, head->start) & STATE_CONDEMNED;
    for (size_t word = first / 64; word * 64 < end; word++) {
        uint64_t cells = LOAD(live[word]) & range_mask(word, first, end) &
                         (condemned ? LOAD(head->mark[word]) : UINT64_MAX);
        FOR_EACH_BIT (bit, cells)
            scan_plain(head->plain_refs, cell_address(head, word * 64 + bit), visit, self);
        keep_stack_shallow(self);
    }
    add_work(self, (end - first) / 4);
}

static NOINLINE bool scavenge_next_cards(scavenge_worker *self) {
    space *objects = self->phase->space;
    block *head = block_list_take(&objects->carded, LIST_CARDS);
    if (!head) return false;
    uint64_t cards = take_bits(&head->cards);
    bool plain = head->plain_refs && !self->watchful;
    if (!plain) cards_visit(objects, head, cards, scavenge_carded, self);
    for (size_t at = 0, from, to; plain && cards_next_stretch(cards, &at, &from, &to);) {
        size_t first = divide_up(from, head->cell_size),
               end = min_size(divide_up(to, head->cell_size), head->cell_count);
        if (first >= end) continue;
        if (self->shared) {
            scavenge_plain_cells(self, head, first, end, SCAVENGE_SHARED);
        } else {
            scavenge_plain_cells(self, head, first, end, SCAVENGE_ALONE);
        }
    }
    return true;
}

/* Remembered slots are scattered, and so are their targets. Fetch each lot together. */
static void prefetch_slots(const block *holder) {
    enum { LAG = 64 };
    const char *slots[LAG];
    size_t count = 0;
    for (size_t word = 0; word < SLOT_WORDS; word++) {
        FOR_EACH_BIT (bit, LOAD(holder->slots[word])) {
            const char *slot = holder->start + (word * 64 + bit) * WORD;
            tn_prefetch_to_write(slot);
            if (count >= LAG) tn_prefetch_to_write((const void *)load_slot(slots[count % LAG]));
            slots[count++ % LAG] = slot;
        }
    }
    for (size_t i = 0; i < min_size(count, LAG); i++)
        tn_prefetch_to_write((const void *)load_slot(slots[i]));
}

static bool scavenge_next_slots(scavenge_worker *self) {
    block *holder = block_list_take(&self->phase->remembered, LIST_SLOTS);
    if (!holder) return false;
    prefetch_slots(holder);
    for (size_t word = 0; word < SLOT_WORDS; word++) {
        uint64_t bits = take_bits(&holder->slots[word]);
        if (!bits) continue;
        remembered_visit(&self->map, holder, word, bits, scavenge_part, self);
        add_work(self, count_ones(bits));
    }
    return true;
}

static bool scavenge_next_woken(scavenge_worker *self) {
    scavenger *phase = self->phase;
    if (!self->watchful || pile_is_empty(&phase->woken)) return false;
    reach_watchfully(phase, pile_pop_word(&phase->space->notes.side, &phase->woken));
    return true;
}

/* Does a little of whatever there is to do. Returns false if there is nothing. */
static bool scavenge_some(scavenge_worker *self) {
    if (!worklist_is_empty(&self->grey)) {
        scavenge_batch(self);
        return true;
    }
    return scavenge_next_woken(self) || scavenge_next_slots(self) || scavenge_next_cards(self) ||
           team_steal(&self->phase->team, &self->grey);
}

static bool remembered_has_more(void *worker) {
    const scavenger *phase = ((scavenge_worker *)worker)->phase;
    return LOAD(phase->remembered.first) || LOAD(phase->space->carded.first);
}

/* ---- The trace ---- */

/* A single chain gives helpers nothing to steal. */
static bool is_worth_help(scavenge_worker *leader) {
    const scavenger *phase = leader->phase;
    return !leader->watchful && leader->work >= phase->orders.work_before_help &&
           LOAD(phase->crew->started) &&
           (worklist_depth(&leader->grey) > 2 || remembered_has_more(leader));
}

/* Returns true if it ran out of work; false if time is up, or if it is alone and should not be. */
static bool scavenge_until_dry(void *worker) {
    scavenge_worker *self = worker;
    for (size_t checked = self->work; scavenge_some(self);) {
        if (self->work - checked < 2 * BATCH && !self->phase->crew->patient) continue;
        checked = self->work;
        if (is_late(self) || (!self->shared && is_worth_help(self))) return false;
    }
    return true;
}

static void scavenge_job(void *context, unsigned number) {
    scavenger *self = context;
    scavenge_worker *worker = &self->workers[number];
    worklist_claim(&worker->grey);
    worker->shared = true;
    team_work(&self->team, scavenge_until_dry, remembered_has_more, worker);
    worker->shared = false;
    worklist_release(&worker->grey);
}

/* Returns false if the deadline came first. */
static bool trace_rest(scavenger *self) {
    scavenge_worker *leader = self->workers;
    worklist_claim(&leader->grey);
    bool dry = scavenge_until_dry(leader);
    worklist_release(&leader->grey);
    if (dry || is_late(leader)) return dry;
    self->seen.parallel = true;
    crew_run(self->crew, TN_PHASE_SCAVENGE, scavenge_job, self);
    return !team_has_spare_work(&self->team) && !remembered_has_more(leader);
}

void reach_watchfully(scavenger *self, void *object) {
    scavenge_watchful(self->workers, object, NULL);
    add_work(self->workers, 1);
}

bool trace_watchfully(scavenger *self) { return !is_late(self->workers) && trace_rest(self); }

static bool trace_all(scavenger *self) {
    if (!trace_rest(self)) return false;
    self->workers->watchful = true;
    bool complete = trace_weakly_held(self);
    self->workers->watchful = self->sparing = false;
    return complete;
}

static void *scavenge_root(void *context, void *object, const void *holder) {
    object = scavenge_alone(context, object, holder);
    keep_stack_shallow(context);
    return object;
}

static void trace_young(scavenger *self) {
    uint64_t started = os_nanoseconds();
    roots_scan_precise(self->world, (visitor){scavenge_root, ignore_ambiguous, scavenge_weak},
                       self->workers);
    self->seen.roots_ns += os_nanoseconds() - started;
    if (self->orders.deadline != NO_DEADLINE)
        self->orders.deadline += self->seen.roots_ns + self->space->written_ns;
    if (trace_all(self)) return;
    self->seen.gave_up = true;
    self->orders.deadline = NO_DEADLINE;
    keep_all_young(self);
    trace_rest(self);
}

static void gather_workers(scavenger *self) {
    space *objects = self->space;
    size_t total = 0, led = self->workers[0].work;
    objects->remembered_slots = objects->carded_bytes = 0;
    objects->closing_all = true;
    for (scavenge_worker *worker = self->workers; worker < self->workers + self->team.size;
         worker++) {
        close_destinations(worker);
        objects->remembered_slots += worker->remembered;
        total += worker->work;
        worker->work = worker->remembered = 0;
    }
    objects->closing_all = false;
    self->seen.scanned = total;
    self->seen.helpers_share = total ? (double)(total - led) / (double)total : 0;
}

void scavenge(scavenger *self, scavenge_orders orders) {
    space *objects = self->space;
    uint64_t started = os_nanoseconds();
    self->orders = orders;
    self->to_space_room = orders.survivor_size / 4;
    self->seen = (survival){.work = objects->remembered_slots + objects->carded_bytes / 64,
                            .cut_short = orders.cut_short};
    self->late = self->roots_are_weak = false;

    condemn_young(self);
    pin_young(self);
    self->remembered.first = objects->remembered.first;
    objects->remembered.first = NULL;
    trace_young(self);
    gather_workers(self);
    settle_young(self);
    finish_young(self);
    self->seen.scavenge_ns = os_nanoseconds() - started;
    self->seen.roots_ns =
        min_size(self->seen.roots_ns + objects->written_ns + objects->types.long_callbacks_ns,
                 self->seen.scavenge_ns);
}
