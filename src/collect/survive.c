#include "collect/survive.h"

static bool claim_to_space(scavenger *phase, size_t bytes) {
    phase->seen.to_space_filled |= !phase->to_space_room;
    if (!phase->to_space_room) return false;
    phase->to_space_room = excess(phase->to_space_room, bytes);
    return true;
}

static bool may_take_block(const scavenger *phase) {
    return pool_has_idle_block(&phase->space->pool) ||
           os_nanoseconds() < phase->orders.fault_deadline;
}

static bool lease_destination(scavenger *phase, tn_buffer *buffer, bin *owner, unsigned age) {
    space *objects = phase->space;
    lease_close(objects, buffer);
    if (age)
        return claim_to_space(phase, BLOCK_SIZE) && may_take_block(phase) &&
               lease_survivors(objects, buffer, owner, age);
    return lease_holes(objects, buffer, owner, owner->cell_count) ||
           (may_take_block(phase) && lease_old(objects, buffer, owner, owner->cell_count, 0));
}

static bool extend_buffer(scavenge_worker *self, tn_buffer *buffer, bin *owner, unsigned age) {
    scavenger *phase = self->phase;
    if (buffer->cursor != buffer->limit || lease_advance(phase->space, buffer, owner->cell_count))
        return true;
    lease_set_list(&self->leases, buffer);
    spin_acquire(&phase->lock);
    bool leased = lease_destination(phase, buffer, owner, age);
    spin_release(&phase->lock);
    return leased && lease_advance(phase->space, buffer, owner->cell_count);
}

NOINLINE tn_buffer *find_room(scavenge_worker *self, block *from) {
    for (uint32_t destination = LOAD(from->destination);;) {
        tn_buffer *buffer = &self->leases.buffers[destination];
        unsigned age = destination % MAX_TENURING_AGE;
        if (extend_buffer(self, buffer, from->bin, age)) return buffer;
        if (!age) return NULL;
        destination = destination_for(from->bin, 0);
        STORE(from->destination, destination);
    }
}

void close_destinations(scavenge_worker *self) {
    spin_acquire(&self->phase->lock);
    for (tn_buffer *buffer; (buffer = lease_set_pop(&self->leases));)
        lease_close(self->phase->space, buffer);
    spin_release(&self->phase->lock);
}

void start_keeping(const block_map *map, block *from, const uint64_t *cells) {
    for (size_t word = 0; word < cell_words(from); word++) {
        from->grey[word] = from->live[word];
        STORE(from->live[word], cells ? cells[word] : 0);
    }
    block_change_state(map, from, STATE_PINNED, STATE_KEEPS);
}

/* A block that holds only a few pinned objects takes up next to none of the to-space. */
NOINLINE void settle(scavenger *phase, const block *kept) {
    const block_map *map = &phase->space->pool.map;
    spin_acquire(&phase->lock);
    unsigned state = state_at(map, kept->start);
    if (!(state & (STATE_YOUNG | STATE_OLD))) {
        bool young =
            age_after(phase, kept) &&
            (!(state & STATE_KEEPS) || claim_to_space(phase, kept->cell_count * kept->cell_size));
        block_change_state(map, kept, 0, young ? STATE_YOUNG : STATE_OLD);
    }
    spin_release(&phase->lock);
}

NOINLINE void keep_for_want_of_room(scavenge_worker *self, block *from, size_t cell) {
    scavenger *phase = self->phase;
    spin_acquire(&phase->lock);
    if (!(state_at(&self->map, from->start) & STATE_KEEPS)) start_keeping(&self->map, from, NULL);
    bit_set(from->live, cell);
    spin_release(&phase->lock);
    settle(phase, from);
    push_survivor(self, cell_address(from, cell), state_at(&self->map, from->start));
}

/* A card finds its objects through `live`, which a copy gets when its lease closes. */
NOINLINE void make_room_on_stack(scavenge_worker *self) {
    close_destinations(self);
    for (size_t count = worklist_depth(&self->grey) / 2; count; count--) {
        const char *entry = worklist_pop(&self->grey);
        const block *head = block_at(&self->map, entry)->head;
        bool rest_of_run = !head->bin && entry != head->start;
        if (rest_of_run) {
            cards_add(self->phase->space, entry, (size_t)(head->start + head->extent - entry));
        } else {
            cards_add_object(self->phase->space, entry);
        }
    }
}

NOINLINE char *await_claim(const scavenge_worker *self, const block *from, size_t cell) {
    const scavenger *phase = self->phase;
    char *object = cell_address(from, cell);
    for (unsigned i = 0, turns = 0; i < phase->team.size; i++) {
        while (LOAD(phase->workers[i].claiming) == object) os_back_off(&turns);
    }
    bool stayed = (state_at(&self->map, object) & STATE_KEEPS) && bit_test(from->live, cell);
    return stayed ? object : (char *)load_slot(object);
}
