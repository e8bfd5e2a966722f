#include "threads/mutator.h"

#include "heap/remembered.h"
#include "threads/handles.h"
#include "threads/roots.h"
#include "threads/safepoint.h"

#define MUTATOR_ADDRESSES (sizeof(mutator) + TN_MAX_BUFFERS * sizeof(uint32_t))

/* What a thread with a few hundred types touches of that. */
#define MUTATOR_CHARGE (4 * (size_t)OS_PAGE)

static _Thread_local mutator *attached;

mutator *mutators_of_this_thread(void) { return attached; }

mutator *mutator_current(const world *threads) {
    mutator *each = attached;
    while (each && each->world != threads) each = each->sibling;
    return each;
}

static void detach_at_exit(void *unused) {
    (void)unused;
    while (attached) mutator_detach(attached);
}

/* The thread joins as a stopped one, so it cannot hold up a pause that begins right after. */
static void join_world(void *argument) {
    mutator *self = argument;
    world *threads = self->world;
    self->parked = true;
    self->stack_pointer = __builtin_frame_address(0);
    self->sibling = attached;
    attached = self;

    pthread_mutex_lock(&threads->lock);
    self->next = threads->mutators;
    self->link = &threads->mutators;
    if (self->next) self->next->link = &self->next;
    threads->mutators = self;
    pthread_mutex_unlock(&threads->lock);
}

mutator *mutator_attach(world *threads, bool precise, uint32_t status) {
    os_stack stack;
    if (!os_current_stack(&stack) || !os_at_thread_exit(detach_at_exit)) return NULL;
    mutator *self = os_reserve(MUTATOR_ADDRESSES, OS_PAGE);
    if (!self) return NULL;

    pool *blocks = &threads->space->pool;
    ledger_charge(&blocks->ledger, MUTATOR_CHARGE);
    self->world = threads;
    self->attachments = 1;
    self->precise = precise;
    self->stack = stack;
    self->leases = (lease_set){.buffers = self->visible.buffers, .listed = (uint32_t *)(self + 1)};
    self->visible.block_states = blocks->map.states;
    self->visible.block_mask = blocks->map.state_mask;
    self->visible.watched_states = STATE_YOUNG;
    self->visible.status = status | STATUS_STOPPED;
    run_stopped(join_world, self);
    return self;
}

static void leave_world(void *argument) {
    mutator *self = argument;
    world *threads = self->world;
    pthread_mutex_lock(&threads->lock);
    pthread_mutex_lock(&threads->space->lock);
    mutator_flush(self);
    while (self->own_roots) root_remove(threads, self->own_roots);
    pthread_mutex_unlock(&threads->space->lock);

    handles_destroy(self);
    ledger_free(&threads->space->pool.ledger, self->saved, self->saved_capacity * WORD);
    ledger_refund(&threads->space->pool.ledger, MUTATOR_CHARGE);
    *self->link = self->next;
    if (self->next) self->next->link = self->link;
    pthread_mutex_unlock(&threads->lock);

    mutator **link = &attached;
    while (*link != self) link = &(*link)->sibling;
    *link = self->sibling;
}

void mutator_detach(mutator *self) {
    run_stopped(leave_world, self);
    os_release(self, MUTATOR_ADDRESSES);
}

void mutator_flush_stores(mutator *self) {
    space *objects = mutator_space(self);
    for (size_t i = 0; i < self->logged; i++) {
        const void *slot = self->store_log[i];
        if (map_contains(&objects->pool.map, slot)) remember_slot(objects, slot);
    }
    self->logged = 0;
}

void mutator_close_lease(mutator *self, tn_buffer *buffer) {
    if (!lease_is_open(buffer)) return;
    space *objects = mutator_space(self);
    const char *first = cell_address(lease_block(objects, buffer), buffer->first_cell);
    if ((state_at(&objects->pool.map, first) & (STATE_OLD | STATE_LEAF)) == STATE_OLD) {
        cards_add(objects, first, (size_t)(buffer->cursor - first));
    }
    size_t unused = lease_close(objects, buffer);
    self->world->allocated_bytes -= unused;
    if (unused) buffer->next_grant /= 2;
}

void mutator_flush(mutator *self) {
    mutator_flush_stores(self);
    for (tn_buffer *buffer; (buffer = lease_set_pop(&self->leases));)
        mutator_close_lease(self, buffer);
}

void world_flush(world *threads) {
    threads->space->closing_all = true;
    for (mutator *each = threads->mutators; each; each = each->next) mutator_flush(each);
    threads->space->closing_all = false;
}
