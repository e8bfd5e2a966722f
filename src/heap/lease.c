#include "heap/lease.h"

#include "heap/grey.h"

static generation generation_of(const space *objects, const block *head) {
    return state_at(&objects->pool.map, head->start) & STATE_OLD ? OLD : YOUNG;
}

static size_t hole_bytes_in(const block *head, size_t from, size_t end) {
    return (end - from - bits_count(head->live, from, end)) * head->cell_size;
}

static void permit_holes(const block *head, size_t from, size_t end) {
    for (size_t first; (first = bits_find(head->live, from, end, false)) < end;) {
        from = bits_find(head->live, first, end, true);
        checker_permit(cell_address(head, first), (from - first) * head->cell_size);
    }
}

/* Leases from the block's next hole on. Returns zero if it has none left. */
static size_t carve(space *objects, tn_buffer *buffer, block *head, size_t cells) {
    ASSERT(!lease_is_open(buffer) && block_is_swept(objects, head));
    size_t first = bits_find(head->live, head->next_cell, head->cell_count, false);
    size_t end = min_size(first + cells, head->cell_count);
    head->next_cell = (uint16_t)end;
    if (first == end) return 0;

    if (UNLIKELY(objects->poison)) permit_holes(head, first, end);
    buffer->cursor = buffer->limit = cell_address(head, first);
    buffer->state = LEASE_OPEN;
    buffer->cell_size = (uint32_t)head->cell_size;
    buffer->block = (uint32_t)(head - objects->pool.map.blocks);
    buffer->first_cell = (uint16_t)first;
    buffer->end_cell = (uint16_t)end;

    size_t bytes = hole_bytes_in(head, first, end);
    *space_bytes(objects, generation_of(objects, head)) += bytes;
    return bytes;
}

static bool is_all_leased(const block *head) { return head->next_cell == head->cell_count; }

size_t lease_eden(space *objects, tn_buffer *buffer, bin *owner, size_t cells, size_t reserve) {
    if (!owner->eden || is_all_leased(owner->eden)) {
        owner->eden = space_new_block(objects, owner, YOUNG, reserve);
    }
    return owner->eden ? carve(objects, buffer, owner->eden, cells) : 0;
}

size_t lease_holes(space *objects, tn_buffer *buffer, bin *owner, size_t cells) {
    size_t bytes = 0;
    while (!bytes && (owner->holes || owner->sparse)) {
        if (!owner->holes) {
            owner->holes = owner->sparse;
            owner->sparse = owner->holes->next;
            owner->holes->next = NULL;
        }
        bytes = carve(objects, buffer, owner->holes, cells);
        if (is_all_leased(owner->holes)) owner->holes = owner->holes->next;
    }
    space_count_holes(objects, owner, -(ptrdiff_t)(bytes / owner->cell_size));
    return bytes;
}

size_t lease_old(space *objects, tn_buffer *buffer, bin *owner, size_t cells, size_t reserve) {
    size_t bytes = lease_holes(objects, buffer, owner, cells);
    if (bytes) return bytes;
    block *fresh = space_new_block(objects, owner, OLD, reserve);
    if (!fresh) return 0;
    space_offer_holes(objects, fresh, 0);
    return lease_holes(objects, buffer, owner, cells);
}

size_t lease_survivors(space *objects, tn_buffer *buffer, bin *owner, unsigned age) {
    block *fresh = space_new_block(objects, owner, YOUNG, 0);
    if (!fresh) return 0;
    fresh->age = (uint8_t)age;
    return carve(objects, buffer, fresh, fresh->cell_count);
}

/* The next lease may start where this one stopped, unless a later one is still open. */
static void take_back(space *objects, block *head, size_t from, size_t end, size_t bytes) {
    if (head->next_cell != end && !objects->closing_all) return;
    if (generation_of(objects, head) == OLD) {
        if (is_all_leased(head)) {
            head->next = head->bin->holes;
            head->bin->holes = head;
        }
        space_count_holes(objects, head->bin, (ptrdiff_t)(bytes / head->cell_size));
    }
    head->next_cell = (uint16_t)min_size(from, head->next_cell);
}

size_t lease_close(space *objects, tn_buffer *buffer) {
    if (!lease_is_open(buffer)) return 0;
    block *head = lease_block(objects, buffer);
    size_t reached = (size_t)(buffer->cursor - head->start) / head->cell_size;
    bool shaded = objects->shading && generation_of(objects, head) == OLD;
    for (size_t word = buffer->first_cell / 64U; word * 64 < reached; word++) {
        uint64_t before = head->live[word],
                 born = range_mask(word, buffer->first_cell, reached) & ~before;
        STORE(head->live[word], before | born);
        if (shaded) shade_cells(objects, head, word, born);
    }

    size_t unused = hole_bytes_in(head, reached, buffer->end_cell);
    if (unused) take_back(objects, head, reached, buffer->end_cell, unused);
    *space_bytes(objects, generation_of(objects, head)) -= unused;
    buffer->limit = buffer->cursor;
    buffer->state = LEASE_CLOSED;
    return unused;
}
