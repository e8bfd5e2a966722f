#include "threads/mutator.h"

#include "heap/remembered.h"
#include "threads/barrier.h"
#include "threads/preempt.h"
#include "threads/roots.h"
#include "threads/safepoint.h"

#define MUTATOR_ADDRESSES (sizeof(mutator) + TN_MAX_BUFFERS * sizeof(uint32_t))

/* What a thread with a few hundred types touches of that. */
#define MUTATOR_CHARGE (4 * (size_t)OS_PAGE)

static OS_THREAD_LOCAL mutator *attached;
static OS_THREAD_LOCAL thread_role own_role;

void take_role(thread_role role) { own_role = role; }

mutator *mutators_of_this_thread(void) { return attached; }

mutator *mutator_current(const world *threads) {
    mutator *each = attached;
    while (each && each->world != threads) each = each->sibling;
    return each;
}

void mutator_refuse(const mutator *self, const char *action) {
    if (!self->owner) FATAL("%s with a tn_thread that has been detached", action);
    /* The library's own threads run the program's code only as callbacks. */
    bool is_callback = self->parked && !attached && preemption_is_deferred();
    if (self->owner != os_thread_mark() && !is_callback)
        FATAL("%s with another thread's tn_thread; each thread needs its own, from tn_attach",
              action);
    FATAL("%s inside a %s", action,
          self->safe_frame ? "safe region" : "trace, root or collection callback");
}

static void detach_at_exit(void *unused) {
    (void)unused;
    while (attached) {
        attached->precise = true; /* it may have exited from a fiber */
        mutator_detach(attached);
    }
}

/* The thread joins as a stopped one, so it cannot hold up a pause that begins right after. */
static void join_world(void *argument) {
    mutator *self = argument;
    world *threads = self->world;
    self->parked = true;
    FETCH_ADD(threads->parked, 1);
    self->stack_pointer = __builtin_frame_address(0);
    self->sibling = attached;
    attached = self;

    os_lock(&threads->lock);
    self->visible.watched_states = watched_states(threads);
    self->next = threads->mutators;
    self->link = &threads->mutators;
    if (self->next) self->next->link = &self->next;
    threads->mutators = self;
    pthread_mutex_unlock(&threads->lock);
}

bool mutator_grow_handles(mutator *self) {
    handle_stack handles = handles_of(self);
    bool grown = handles_grow(&handles, &mutator_space(self)->pool);
    self->handle_chunks = handles.chunks;
    self->visible.handles.top = handles.top;
    return grown;
}

mutator *mutator_attach(world *threads, bool precise, uint32_t status) {
    os_stack stack;
    if (!os_current_stack(&stack) || !os_at_thread_exit(detach_at_exit)) return NULL;
    mutator *self = EXCHANGE(threads->spare, NULL);
    if (!self && !(self = os_reserve(MUTATOR_ADDRESSES, OS_PAGE))) return NULL;

    pool *blocks = &threads->space->pool;
    ledger_charge(&blocks->ledger, MUTATOR_CHARGE);
    self->world = threads;
    self->owner = os_thread_mark();
    self->attachments = 1;
    self->precise = precise;
    self->role = own_role;
    /* With no chunk to start in, an outermost scope would leave the inline path each time. */
    mutator_grow_handles(self);
    self->stack = self->own_stack = stack;
    self->deferrals = preemption_deferrals();
    self->thread_id = os_thread_id();
    self->leases = (lease_set){.buffers = self->visible.buffers, .listed = (uint32_t *)(self + 1)};
    self->visible.status = status | STATUS_STOPPED;
    run_stopped(join_world, self);
    return self;
}

/* Under the world's lock. */
static void remove_mutator(mutator *self) {
    world *threads = self->world;
    space_lock(threads->space);
    mutator_flush(self);
    while (self->own_roots) root_remove(threads, self->own_roots);
    space_unlock(threads->space);
    if (threads->on_detach) threads->on_detach(self);

    pool *blocks = &threads->space->pool;
    handles_free(&self->handle_chunks, &blocks->ledger);
    saved_free(&self->saved, threads->space);
    fiber_finish(&self->home, threads->space);
    if (self->fiber) fiber_finish(self->fiber, threads->space);
    ledger_refund(&blocks->ledger, MUTATOR_CHARGE);
    if (self->parked) FETCH_SUB(threads->parked, 1);
    *self->link = self->next;
    if (self->next) self->next->link = self->link;
}

static void empty_roots_in(const world *threads, os_stack stack) {
    for (tn_root *root = threads->roots; root; root = root->next) {
        if (root->source.start >= stack.low && root->source.start < stack.high)
            root->source = (root_source){.name = root->source.name, .kind = ROOT_REFERENCES};
    }
}

/* The sweep can free a run only if all of it is committed. */
static void commit_held_run(const mutator *lost) {
    space *objects = mutator_space(lost);
    block *head = cell_around(&objects->pool.map, lost->held).block;
    for (size_t i = 0; head && !head->type && i < block_span(head); i += POOL_STEP) {
        if (!head[i].head) space_extend_run(objects, head, i);
    }
}

static void tidy_up_after(mutator *lost) {
    world *threads = lost->world;
    threads->stores_lost |= threads->forking && lost->leashed_for == threads->forking;
    empty_roots_in(threads, lost->own_stack);
    commit_held_run(lost);
    if (lost->finalizing) mutator_end_batch(lost);
}

void world_forget_others(world *threads) {
    mutator *self = mutator_current(threads);
    for (mutator *each = threads->mutators, *next; each; each = next) {
        next = each->next;
        if (each == self) continue;
        if (!threads->space->bare) tidy_up_after(each);
        each->preempted = false;
        remove_mutator(each);
        os_release(each, MUTATOR_ADDRESSES);
    }
    threads->parked = 0;
    if (self) self->thread_id = os_thread_id();
}

void world_release_spare(world *threads) {
    os_release(EXCHANGE(threads->spare, NULL), MUTATOR_ADDRESSES);
}

/* All zeros, but for what sends each inline path to the library. */
static void make_spare(world *threads, mutator *gone) {
    os_discard(gone, MUTATOR_ADDRESSES);
    mutator_bar_stores(gone, true);
    gone->visible.watched_states = STATE_YOUNG;
    gone->visible.status = STATUS_STOPPED;
    world_release_spare(threads);
    STORE(threads->spare, gone);
}

static void leave_world(void *argument) {
    mutator *self = argument, **link = &attached;
    world *threads = self->world;
    os_lock(&threads->lock);
    remove_mutator(self);
    while (*link != self) link = &(*link)->sibling;
    *link = self->sibling;
    make_spare(threads, self);
    pthread_mutex_unlock(&threads->lock);
}

void mutator_end_batch(mutator *self) {
    space *objects = mutator_space(self);
    preemption_defer();
    notes_lock(&objects->notes);
    finalizers_end_batch(&objects->finalizers, &objects->notes, &objects->pool.map, &self->batch);
    notes_unlock(&objects->notes);
    self->finalizing = NULL;
    preemption_allow();
    finalizers_announce(&objects->finalizers);
}

void mutator_detach(mutator *self) {
    if (self->finalizing && self->safe_frame) safe_region_leave(self, self->safe_frame);
    if (self->finalizing) mutator_end_batch(self);
    run_stopped(leave_world, self);
}

void mutator_close_lease(mutator *self, tn_buffer *buffer) {
    space *objects = mutator_space(self);
    if (buffer->state == LEASE_SPARE) {
        remember_object(objects, spare_cell(buffer));
        buffer->cursor = buffer->limit;
        buffer->state = LEASE_CLOSED;
    }
    if (!lease_is_open(buffer)) return;
    const char *first = cell_address(lease_block(objects, buffer), buffer->first_cell);
    if ((state_at(&objects->pool.map, first) & (STATE_OLD | STATE_LEAF)) == STATE_OLD) {
        cards_add(objects, first, (size_t)(buffer->cursor - first));
    }
    size_t unused = lease_close(objects, buffer);
    self->world->allocated_bytes -= unused;
    self->bytes_to_sample += (int64_t)unused;
    if (unused) buffer->next_grant /= 2;
}

/* The thread may have read the cursor and not yet moved it. So the cursor stays, and the cell that
 * it points at becomes a live object, pinned until the thread next reaches a safepoint. */
static void close_behind_its_back(mutator *self, tn_buffer *buffer) {
    if (buffer->state == LEASE_SPARE) remember_object(mutator_space(self), spare_cell(buffer));
    if (!lease_is_open(buffer)) return;
    char *cursor = buffer->cursor;
    bool spare = cursor != buffer->limit;
    if (spare) {
        buffer->cursor += buffer->cell_size;
        tn_zero_ends(cursor, buffer->cursor);
    }
    mutator_close_lease(self, buffer);
    buffer->cursor = cursor;
    if (spare) buffer->state = LEASE_SPARE;
}

/* The thread may have stored, and not yet run the barrier. It has the slot in a register. */
static void remember_if_slot(void *context, const void *word, const void *holder) {
    (void)holder;
    space *objects = context;
    cell_ref cell = space_find_object(objects, word);
    if (!cell.block || (state_at(&objects->pool.map, word) & (STATE_OLD | STATE_LEAF)) != STATE_OLD)
        return;
    remember_slot(objects, (const char *)word - (uintptr_t)word % WORD);
}

static void scan_preempted_stack(mutator *self, void (*take)(void *, const void *, const void *)) {
    space *objects = mutator_space(self);
    scan_ambiguous_range(&objects->pool.map, self->stack_pointer, self->stack.high, NULL,
                         ONLY_AMBIGUOUS(take), objects);
}

void mutator_flush(mutator *self) {
    barrier_flush(self);
    if (self->preempted) {
        lease_set *leases = &self->leases;
        for (size_t i = 0; i < leases->listed_count; i++)
            close_behind_its_back(self, &leases->buffers[leases->listed[i]]);
        scan_preempted_stack(self, remember_if_slot);
        return;
    }
    for (tn_buffer *buffer; (buffer = lease_set_pop(&self->leases));)
        mutator_close_lease(self, buffer);
    self->newest_run = NULL;
}

void world_flush(world *threads) {
    threads->space->closing_all = true;
    threads->allocating = 0;
    for (mutator *each = threads->mutators; each; each = each->next) {
        threads->allocating += each->leases.listed_count != 0;
        mutator_flush(each);
    }
    threads->space->closing_all = false;
    remember_written(threads->space);
}

/* Which small object is the thread's newest is not known, only that its stack pins it. */
static void remember_if_small(void *context, const void *word, const void *holder) {
    (void)holder;
    cell_ref cell = space_find_object(context, word);
    if (cell.block && cell.block->bin) remember_object(context, cell_start(cell));
}

void world_remember_unfinished(world *threads) {
    for (mutator *each = threads->mutators; each; each = each->next) {
        if (!each->preempted) continue;
        scan_preempted_stack(each, remember_if_small);
        if (each->newest_run) remember_object(threads->space, each->newest_run);
    }
}
