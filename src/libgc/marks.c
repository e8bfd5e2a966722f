/* Marks, as the client sees and sets them. The caller holds the lock. */
#include "libgc/layer.h"

/* Marks that the client changed between collections: see GC_is_marked. */
static bool marks_are_stale;

void clear_marks(void) {
    FOR_EACH_HEAD (head, &gc_space()->pool) memset(head->mark, 0, sizeof head->mark);
    marks_are_stale = false;
}

void clear_stale_marks(void) {
    if (marks_are_stale) clear_marks();
}

void excuse_from_verifying(cell_ref first, uint64_t cells) {
    if (gc.heap->options.verify)
        sheet_add_flags(sheet_for(&gc_space()->notes, first.block, NOTE_SPARED), first.index / 64,
                        cells << first.index % 64);
}

/* Between collections, what the last one kept is what is live, and a mark reverses that. */
static bool shows_as_marked(cell_ref cell) {
    if (!gc.collecting) abandon_background();
    return bit_test(cell.block->mark, cell.index) !=
           (!gc.collecting && bit_test(cell.block->live, cell.index));
}

static void show_as(const void *object, bool marked) {
    cell_ref cell = cell_around(&gc.map, object);
    if (!cell.block || shows_as_marked(cell) == marked ||
        (gc.collecting && !bit_test(cell.block->live, cell.index)))
        return;
    marks_are_stale |= !gc.collecting;
    __atomic_fetch_xor(&cell.block->mark[cell.index / 64], bit_mask(cell.index), __ATOMIC_RELAXED);
    if (gc.collecting && marked) excuse_from_verifying(cell, 1); /* it is kept and not scanned */
}

EXPORT int GC_is_marked(const void *object) {
    cell_ref cell = cell_around(&gc.map, object);
    return cell.block && shows_as_marked(cell);
}

EXPORT void GC_set_mark_bit(const void *object) { show_as(object, true); }
EXPORT void GC_clear_mark_bit(const void *object) { show_as(object, false); }

EXPORT void GC_enumerate_reachable_objects_inner(GC_reachable_object_proc visit, void *data) {
    if (!gc.heap) return;
    FOR_EACH_HEAD (head, &gc_space()->pool) {
        for (cell_ref cell = {head, 0}; cell.index < head->cell_count; cell.index++) {
            if (shows_as_marked(cell)) visit(cell_start(cell), head->cell_size, data);
        }
    }
}
