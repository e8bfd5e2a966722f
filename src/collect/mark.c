#include "collect/mark.h"

#include "heap/grey.h"
#include "heap/remembered.h"
#include "threads/roots.h"

/* Grey objects wait this many turns between their prefetch and their scan. A turn takes about 7 ns,
 * and a miss to memory about 120. */
enum { PREFETCH_DISTANCE = 16 };
_Static_assert(2 * PREFETCH_DISTANCE <= ENTRIES_FOR_SLICES, "each queued entry may leave a slice");

/* A pause marks this much alone before it calls for helpers, which take a while to come. */
enum { WORK_BEFORE_HELP = 16384 };

static size_t mark_worker_bytes(const marker *self) {
    return (1 + self->crew->size + SPARE_WORKERS) * sizeof(mark_worker);
}

bool marker_init(marker *self, world *threads, crew *helpers) {
    *self = (marker){.world = threads, .space = threads->space, .crew = helpers};
    self->trailer = (trailer){.world = threads, .space = threads->space};
    self->workers = os_reserve(mark_worker_bytes(self), OS_PAGE);
    for (unsigned i = 0; self->workers && i < 1 + helpers->size + SPARE_WORKERS; i++) {
        self->workers[i].map = self->space->pool.map;
        self->workers[i].phase = self;
        team_add(&self->team, &self->workers[i].grey);
    }
    if (!self->workers || !self->space->bare) return self->workers != NULL;

    self->sifters = os_reserve(self->team.size * sizeof(sifter), OS_PAGE);
    for (unsigned i = 0; self->sifters && i <= helpers->size; i++) {
        sift_init(self->sifters, i, self->space, &self->team);
        self->workers[i].sifter = &self->sifters[i];
    }
    return self->sifters != NULL;
}

void marker_destroy(marker *self) {
    os_release(self->workers, mark_worker_bytes(self));
    os_release(self->sifters, self->team.size * sizeof(sifter));
}

/* ---- Shading ---- */

static void publish_marks(mark_worker *self, pending_marks *pending) {
    uint64_t bits = pending->settled & ~pending->settled_before;
    if (bits)
        self->marked_bytes +=
            count_ones(bits & ~FETCH_OR(*pending->word, bits)) * pending->cell_size;
}

/* Returns false if the cell turns out to need no marking. */
static NOINLINE bool adopt_word(mark_worker *self, pending_marks *pending, block *head,
                                size_t cell) {
    uint64_t marked = LOAD(head->mark[cell / 64]);
    if (marked & bit_mask(cell)) return false;
    tn_prefetch_to_write(&head->mark[cell / 64]);
    publish_marks(self, pending);
    uint64_t settled = self->in_pause ? marked : marked | ~LOAD(head->live[cell / 64]);
    *pending = (pending_marks){&head->mark[cell / 64], settled, settled, head->cell_size};
    return true;
}

/* Neighbours tend to be marked together, so one atomic operation can serve many. Two workers may
 * then both take an object for white and scan it, which wastes a little and harms nothing. */
ALWAYS_INLINE bool mark_shared(mark_worker *self, block *head, size_t cell, const char *object) {
    pending_marks *pending =
        &self->pending[((uintptr_t)object / 1024 ^ (uintptr_t)object / 65536) % PENDING_WORDS];
    if (UNLIKELY(pending->word != &head->mark[cell / 64]) && !adopt_word(self, pending, head, cell))
        return false;
    if (pending->settled & bit_mask(cell)) return false;
    pending->settled |= bit_mask(cell);
    return true;
}

/* When `shared`, other threads set marks too. Outside a pause the program may even be halfway
 * through writing the slot that the address came from, so the address counts only if it lies in a
 * live cell. A cell in an open lease is not yet live, and is shaded when the lease closes. */
ALWAYS_INLINE void shade_cell(mark_worker *self, block *head, size_t cell, char *object,
                              unsigned state, bool shared) {
    if (shared) {
        if (!mark_shared(self, head, cell, object)) return;
        if (!self->in_pause) object = cell_address(head, cell);
    } else {
        if (bit_test(head->mark, cell)) return;
        bit_set(head->mark, cell);
        self->marked_bytes += head->cell_size;
    }
    if (!(state & STATE_LEAF) && !worklist_push(&self->grey, object)) {
        grey_add(self->phase->space, head, cell / 64, bit_mask(cell));
    }
}

ALWAYS_INLINE void *shade(mark_worker *self, void *object, const void *holder, bool shared) {
    if (!map_contains(&self->map, object)) return object;
    unsigned state = state_at(&self->map, object);
    if (!(state & STATE_OLD)) return object;
    if (UNLIKELY(state & STATE_CANDIDATE))
        candidate_record(&self->phase->world->candidates, &self->map, object, holder);
    block *head = block_at(&self->map, object);
    shade_cell(self, head, cell_index(head, object), object, state, shared);
    return object;
}

ALWAYS_INLINE void *shade_alone(void *context, void *object, const void *holder) {
    return shade(context, object, holder, false);
}
ALWAYS_INLINE void *shade_shared(void *context, void *object, const void *holder) {
    return shade(context, object, holder, true);
}

static void shade_ambiguous(void *context, const void *word, const void *holder) {
    (void)holder;
    mark_worker *self = context;
    if (!state_has(&self->map, word, STATE_OLD)) return;
    unsigned state = state_at(&self->map, word);
    if (state & STATE_CANDIDATE) candidate_drop(&self->map, word);
    cell_ref cell = space_find_object(self->phase->space, word);
    if (cell.block) shade_cell(self, cell.block, cell.index, cell_start(cell), state, true);
}

static void shade_weak(void *context, const weak_slot *weak) {
    mark_worker *self = context;
    void *strong = trail_meet_weak(&self->phase->trailer, &self->found, weak, false);
    if (strong) shade_shared(self, (void *)load_slot(strong), weak->holder);
}

#define SHADE_ALONE ((visitor){shade_alone, shade_ambiguous, shade_weak})
#define SHADE_SHARED ((visitor){shade_shared, shade_ambiguous, shade_weak})

/* ---- Scanning ---- */

static NOINLINE void mark_part_alone(void *context, cell_ref cell, size_t from, size_t to) {
    const mark_worker *self = context;
    scan_value(&self->map, cell.block->type, cell_start(cell), from, to, SHADE_ALONE, context);
}

static NOINLINE void mark_part_shared(void *context, cell_ref cell, size_t from, size_t to) {
    const mark_worker *self = context;
    if (!self->in_pause && type_needs_pause(cell.block->type)) {
        grey_add(self->phase->space, cell.block, cell.index / 64, bit_mask(cell.index));
    } else {
        scan_value(&self->map, cell.block->type, cell_start(cell), from, to, SHADE_SHARED, context);
    }
}

/* Does about `budget` work from the stack, and returns how much. */
ALWAYS_INLINE size_t mark_batch(mark_worker *self, size_t budget, visitor visit,
                                part_visitor scan_part) {
    char *queue[PREFETCH_DISTANCE];
    size_t entered = 0, left = 0, done = 0;
    for (;;) {
        while (entered - left < PREFETCH_DISTANCE && done + (entered - left) < budget &&
               !worklist_is_empty(&self->grey)) {
            char *entry = worklist_pop(&self->grey);
            __builtin_prefetch(entry);
            __builtin_prefetch(entry + 3 * WORD); /* a small cell often spans two lines */
            queue[entered++ % PREFETCH_DISTANCE] = entry;
        }
        if (left == entered) return done;
        done += worklist_scan(&self->grey, &self->map, queue[left++ % PREFETCH_DISTANCE], visit,
                              scan_part, self);
    }
}

static NOINLINE size_t mark_batch_alone(mark_worker *self, size_t budget) {
    return mark_batch(self, budget, SHADE_ALONE, mark_part_alone);
}
static NOINLINE size_t mark_batch_shared(mark_worker *self, size_t budget) {
    return mark_batch(self, budget, SHADE_SHARED, mark_part_shared);
}

/* Blocks that were promoted whole arrive dense, and are quickest scanned in order. */
static NOINLINE void mark_in_order(mark_worker *self, const block *head, size_t word,
                                   uint64_t bits) {
    FOR_EACH_BIT (bit, bits) {
        char *object = cell_address(head, word * 64 + bit);
        __builtin_prefetch(object + 1024);
        scan_plain(head->plain_refs, object, SHADE_SHARED, self);
    }
    self->scanned_in_order += count_ones(bits);
}

/* Takes a block's grey objects, for the empty stack. Returns false if the set is empty. */
static bool take_grey(mark_worker *self, block_list *set) {
    block *head = block_list_take(set, LIST_GREY);
    for (size_t word = 0; head && word < cell_words(head); word++) {
        uint64_t bits = take_bits(&head->grey[word]);
        if (head->plain_refs && count_ones(bits) > 48 && worklist_depth(&self->grey) < BATCH) {
            mark_in_order(self, head, word, bits);
            continue;
        }
        FOR_EACH_BIT (bit, bits) {
            if (!worklist_push(&self->grey, cell_address(head, word * 64 + bit)))
                grey_add(self->phase->space, head, word, bit_mask(bit));
        }
    }
    return head != NULL;
}

static bool find_grey(mark_worker *self) {
    space *objects = self->phase->space;
    if (self->sifter && sift_leftovers(self->sifter)) return true;
    return take_grey(self, &objects->grey) ||
           (self->in_pause && take_grey(self, &objects->grey_in_pauses)) ||
           team_steal(&self->phase->team, &self->grey);
}

/* Beside the program, a step does one batch however late it is. On a slow machine a short slice may
 * be over before it starts, and a thread that waits for the marking would wait for ever. */
static bool must_yield(const mark_worker *self, bool has_worked) {
    if (!self->allowance || (!self->in_pause && gate_is_closed(&self->phase->crew->chores)))
        return true;
    if (self->deadline == NO_DEADLINE || (!has_worked && !self->in_pause)) return false;
    return (self->in_pause ? pause_clock(&self->phase->space->types) : os_nanoseconds()) >=
           self->deadline;
}

/* Returns true if it ran out of work, and false if it had to stop. */
static bool mark_until_dry(mark_worker *self, bool shared) {
    uint64_t started = os_nanoseconds();
    size_t total = 0;
    bool dry = false;
    for (bool has_worked = false; !(dry = worklist_is_empty(&self->grey) && !find_grey(self)) &&
                                  !must_yield(self, has_worked);
         has_worked = true) {
        size_t budget = min_size(self->allowance, 2 * BATCH);
        size_t done = self->sifter ? sift_batch(self->sifter, budget)
                      : shared     ? mark_batch_shared(self, budget)
                                   : mark_batch_alone(self, budget);
        done += self->scanned_in_order / 2;
        self->scanned_in_order = 0;
        self->allowance = excess(self->allowance, done);
        total += done;
        /* A sifter's work spreads by post, and a few entries would only move a chain back and
         * forth. */
        if (shared && (!self->sifter || worklist_depth(&self->grey) > 16))
            worklist_share(&self->grey);
    }
    FETCH_ADD(self->phase->work, total);
    FETCH_ADD(self->phase->busy_ns, os_nanoseconds() - started);
    return dry;
}

/* ---- Steps ---- */

/* NULL if another thread has that worker. */
static mark_worker *begin_step(marker *self, unsigned number, bool in_pause, uint64_t deadline,
                               size_t allowance) {
    mark_worker *worker = &self->workers[number];
    if (!worklist_claim(&worker->grey)) return NULL;
    worker->in_pause = in_pause;
    worker->deadline = deadline;
    worker->allowance = allowance;
    if (worker->sifter)
        sift_begin(worker->sifter,
                   in_pause || LOAD(self->crew->started) == 1 ? 1 : 1 + LOAD(self->crew->started),
                   in_pause);
    return worker;
}

static void end_step(mark_worker *worker) {
    if (worker->sifter) sift_end(worker->sifter);
    for (pending_marks *each = worker->pending; each < worker->pending + PENDING_WORDS; each++) {
        publish_marks(worker, each);
        *each = (pending_marks){0};
    }
    trail_take_findings(&worker->phase->trailer, &worker->found);
    FETCH_ADD(worker->phase->space->marked_bytes, worker->marked_bytes);
    worker->marked_bytes = 0;
    worklist_release(&worker->grey);
}

void mark_roots(marker *self) {
    mark_worker *leader = begin_step(self, 0, true, NO_DEADLINE, 0);
    visitor visit = leader->sifter ? ONLY_AMBIGUOUS(sift_word) : SHADE_ALONE;
    void *context = leader->sifter ? (void *)leader->sifter : leader;
    roots_scan_ambiguous(self->world, visit, context);
    roots_scan_precise(self->world, visit, context);
    end_step(leader);
}

void mark_reported(marker *self, tn_trace_fn trace, void *data) {
    mark_worker *leader = begin_step(self, 0, true, NO_DEADLINE, 0);
    trace(&(tn_visitor){&leader->map, ONLY_AMBIGUOUS(sift_word), leader->sifter, NULL, 0, 0}, data);
    end_step(leader);
}

void marker_abandon(marker *self) {
    for (unsigned i = 0; i < self->team.size; i++) worklist_empty(self->team.lists[i]);
    for (block *head; (head = block_list_take(&self->space->grey, LIST_GREY)) ||
                      (head = block_list_take(&self->space->grey_in_pauses, LIST_GREY));)
        memset(head->grey, 0, sizeof head->grey);
}

void mark_from_young(marker *self) {
    mark_worker *leader = begin_step(self, 0, true, NO_DEADLINE, 0);
    young_scan(self->space, SHADE_ALONE, leader);
    end_step(leader);
}

static void mark_part_if_marked(void *context, cell_ref cell, size_t from, size_t to) {
    if (bit_test(cell.block->mark, cell.index)) mark_part_alone(context, cell, from, to);
}

void mark_from_remembered(marker *self) {
    mark_worker *leader = begin_step(self, 0, true, NO_DEADLINE, 0);
    remembered_visit_all(self->space, NULL, mark_part_if_marked, leader);
    end_step(leader);
}

static bool markers_are_drained(const marker *self) {
    for (unsigned i = 0; i < self->team.size; i++) {
        if (LOAD(self->team.lists[i]->owned)) return false;
    }
    return !LOAD(self->space->grey.first) && !team_has_spare_work(&self->team);
}

static bool mark_with_others(void *worker) { return mark_until_dry(worker, true); }

static bool grey_set_has_more(void *worker) {
    const mark_worker *self = worker;
    const space *objects = self->phase->space;
    if (self->sifter && sift_has_post(self->sifter)) return true;
    return LOAD(objects->grey.first) || LOAD(objects->grey_in_pauses.first);
}

static void mark_job(void *context, unsigned number) {
    marker *self = context;
    mark_worker *worker = begin_step(self, number, true, self->job_deadline, SIZE_MAX);
    if (worker->sifter) sift_begin(worker->sifter, 1 + LOAD(self->crew->started), true);
    team_work(&self->team, mark_with_others, grey_set_has_more, worker);
    end_step(worker);
}

bool mark_in_pause(marker *self, uint64_t deadline) {
    self->ran_in_parallel = false;
    size_t alone = !LOAD(self->crew->started) || self->alone ? SIZE_MAX
                   : self->crew->patient                     ? 1
                                                             : WORK_BEFORE_HELP;
    for (bool wide = false; !wide;) {
        mark_worker *leader = begin_step(self, 0, true, deadline, alone);
        bool dry = mark_until_dry(leader, false);
        /* A single chain gives helpers nothing to steal. */
        wide = worklist_depth(&leader->grey) > 2 || grey_set_has_more(leader);
        bool late = leader->allowance != 0;
        end_step(leader);
        if (dry || late) return dry;
    }
    if (self->sifters) sift_deal(self->sifters, 1 + LOAD(self->crew->started));
    self->job_deadline = deadline;
    self->ran_in_parallel = true;
    crew_run(self->crew, TN_PHASE_MARK, mark_job, self);
    return markers_are_drained(self) && !self->space->grey_in_pauses.first;
}

/* The second round looks at every waiting key, but must be able to end if it finds nothing. */
static bool trail_in_pause(trailer *self, uint64_t deadline, bool second_round) {
    while (trail_step(self, true, 2 * BATCH)) {
        if ((!second_round || !pile_is_empty(&self->grey) || !pile_is_empty(&self->pairs)) &&
            pause_clock(&self->space->types) >= deadline)
            return false;
    }
    return true;
}

bool mark_to_completion(marker *self, uint64_t deadline) {
    trailer *last = &self->trailer;
    if (!mark_in_pause(self, deadline)) return false;
    if (!trail_has_begun(last) && !trail_has_work(last)) return true;
    if (!trail_in_pause(last, deadline, false)) return false;
    trail_look_again(last);
    return trail_in_pause(last, deadline, true);
}

static size_t trail_concurrently(marker *self, uint64_t deadline, size_t most) {
    uint64_t started = os_nanoseconds();
    size_t total = 0;
    for (size_t done = 1; done && total < most && trail_has_work(&self->trailer); total += done) {
        if (gate_is_closed(&self->crew->chores) || (total && os_nanoseconds() >= deadline)) break;
        done = trail_step(&self->trailer, false, min_size(most - total, BATCH));
    }
    FETCH_ADD(self->work, total);
    FETCH_ADD(self->busy_ns, os_nanoseconds() - started);
    return total;
}

size_t mark_concurrently(marker *self, unsigned worker, uint64_t deadline, size_t most) {
    mark_worker *mine = begin_step(self, worker, false, deadline, most);
    for (unsigned spare = 1 + self->crew->size; !mine && spare < self->team.size; spare++) {
        mine = begin_step(self, spare, false, deadline, most);
    }
    if (!mine) return 0;
    bool dry = mark_until_dry(mine, true);
    size_t done = most - mine->allowance;
    end_step(mine);
    if (dry && self->space->shading &&
        (trail_has_begun(&self->trailer) || markers_are_drained(self)))
        done += trail_concurrently(self, deadline, most - done);
    if (marker_is_drained(self)) STORE(self->ran_dry, true);
    return done;
}

bool marker_has_spare_work(const marker *self) {
    if (LOAD(self->space->grey.first) || team_has_spare_work(&self->team)) return true;
    const trailer *last = &self->trailer;
    return trail_has_work(last) && !LOAD(last->owned) && markers_are_drained(self);
}

bool marker_is_drained(const marker *self) {
    return markers_are_drained(self) && !trail_has_work(&self->trailer);
}
