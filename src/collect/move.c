#include "collect/move.h"

/* A lease on no more cells than are left to move holds no hole that another worker may need. */
static void next_hole(space *objects, spin_lock *lock, tn_buffer *to, bin *owner, size_t left) {
    while (!lease_advance(objects, to, owner->cell_count)) {
        spin_acquire(lock);
        lease_close(objects, to);
        if (!lease_old(objects, to, owner, left, EVEN_OVER_THE_LIMIT))
            FATAL("compaction ran out of addresses");
        spin_release(lock);
    }
}

size_t evacuate(space *objects, spin_lock *lock, block *from, const uint64_t *cells) {
    tn_buffer to = {0};
    size_t count = bits_count(cells, 0, from->cell_count);
    for (size_t cell = 0, left = count; left; cell++, left--) {
        if (to.cursor == to.limit) next_hole(objects, lock, &to, from->bin, left);
        cell = bits_find(cells, cell, from->cell_count, true);
        char *object = cell_address(from, cell);
        memcpy(to.cursor, object, from->cell_size);
        *(tn_word *)object = (uintptr_t)to.cursor;
        to.cursor += from->cell_size;
    }
    if (from->noted) {
        notes_lock(&objects->notes);
        notes_follow(&objects->notes, &objects->pool.map, from, cells);
        notes_unlock(&objects->notes);
    }
    spin_acquire(lock);
    lease_close(objects, &to);
    objects->old_bytes -= count * from->cell_size;
    spin_release(lock);
    return count * from->cell_size;
}
