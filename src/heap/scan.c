#include "heap/scan.h"

#include "heap/words.h"

void run_trace_callback(const type *of, tn_visitor *phase) {
    if (!of->concurrent_trace) spin_acquire(&of->table->callbacks);
    of->trace(phase, (void *)(uintptr_t)phase->holder);
    if (phase->long_since)
        FETCH_ADD(of->table->long_callbacks_ns, os_nanoseconds() - phase->long_since);
    if (!of->concurrent_trace) spin_release(&of->table->callbacks);
}

NOINLINE void scan_object(const block_map *map, const block *head, char *object, visitor visit,
                          void *context) {
    scan_value(map, head->type, object, 0, head->extent, visit, context);
}

UNSANITIZED void scan_ambiguous_range(const block_map *map, const void *start, const void *end,
                                      const void *holder, visitor visit, void *context) {
    FOR_EACH_WORD (at, i, start, end) {
        uintptr_t word = (uintptr_t)map_unbox(map, at.words[i]);
        if (!map_may_concern(map, word)) continue;
        visit.ambiguous(context, (const void *)word, holder);

        cell_ref before = cell_around(map, (const void *)(word - 1));
        if (!before.block || !before.block->type || !type_is_array(before.block->type)) continue;
        if ((uintptr_t)cell_start(before) + before.block->cell_size == word &&
            before.block->extent == before.block->cell_size) {
            visit.ambiguous(context, cell_start(before), holder);
        }
    }
}
