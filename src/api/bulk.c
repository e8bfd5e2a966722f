/* Entry points for writing many references at once. */
#include "api/bulk.h"

#include "collect/clear.h"
#include "cycle/heap.h"
#include "heap/remembered.h"
#include "heap/words.h"
#include "threads/barrier.h"
#include "threads/safepoint.h"

#include <string.h>

/* Between slices of this size, the thread may be preempted: about a microsecond of copying. */
enum { BULK_SLICE = 8192 };

/* Any word may be taken for a reference: the log's reader checks, and a scavenge goes by the type.
 */
static void barrier_over(mutator *self, const char *start, size_t bytes) {
    const block_map *map = &mutator_space(self)->pool.map;
    if (!bytes || !map_contains(map, start) ||
        (state_at(map, start) & (STATE_OLD | STATE_LEAF)) != STATE_OLD)
        return;
    FOR_EACH_WORD (at, i, start - (uintptr_t)start % WORD,
                   round_up((uintptr_t)start + bytes, WORD)) {
        uintptr_t word = at.words[i];
        if (tn_block_state(&self->visible, word) & self->visible.watched_states)
            barrier_log(self, at.place + i, word);
    }
}

/* A preempted thread's stack pins both sides, so this is no safepoint even for a precise thread. */
static void end_slice(void) {
    preemption_allow();
    if (pause_is_waiting()) preempt_this_thread();
}

void bulk_copy(mutator *self, char *to, const char *from, size_t count, size_t size,
               size_t from_stride) {
    size_t per_slice = divide_up(BULK_SLICE, size);
    bool backwards = from_stride && to > from;
    for (size_t left = count; left;) {
        size_t taken = min_size(left, per_slice), first = backwards ? left - taken : count - left;
        char *slice = to + first * size;
        preemption_defer();
        clear_range(self->world, from + first * from_stride, from_stride ? taken * size : size);
        if (from_stride) memmove(slice, from + first * size, taken * size);
        for (size_t i = 0; !from_stride && i < taken; i++) memmove(slice + i * size, from, size);
        barrier_over(self, slice, taken * size);
        left -= taken;
        end_slice();
        tn_keep_alive(to);
        tn_keep_alive(from);
    }
}

static void check_bounds(const mutator *self, const char *action, const void *start, size_t bytes) {
    cell_ref cell = cell_around(&mutator_space(self)->pool.map, start);
    if (!cell.block ||
        bytes <= excess(cell.block->extent, (size_t)((const char *)start - cell_start(cell))))
        return;
    FATAL("%s of %zu bytes runs past the end of a %s", action, bytes, cell.block->type->name);
}

static void copy_values(tn_thread *self, const char *action, void *to, const void *from,
                        size_t count, tn_type element, bool repeat) {
    mutator *thread = mutator_of(self);
    mutator_expect_running(thread, action);
    const type *of = type_from(element);
    if (!of || type_is_array(of) || of->trace)
        FATAL("%s needs the type of one element, with no trace callback", action);
    size_t size = of->info.size, bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        FATAL("%s of more than fits in memory", action);
    if (!count) return;
    check_bounds(thread, action, to, bytes);
    check_bounds(thread, action, from, repeat ? size : bytes);
    thread->newest_run = NULL; /* or each pause meanwhile would leave all of it to scan again */
    bulk_copy(thread, to, from, count, size, repeat ? 0 : size);
}

void tn_copy(tn_thread *self, void *to, const void *from, size_t count, tn_type element) {
    copy_values(self, "tn_copy", to, from, count, element, false);
}

void tn_fill(tn_thread *self, void *to, const void *value, size_t count, tn_type element) {
    copy_values(self, "tn_fill", to, value, count, element, true);
}

void tn_wrote_range(tn_thread *self, const void *start, size_t bytes) {
    mutator *thread = mutator_of(self);
    mutator_expect_running(thread, "tn_wrote_range");
    if (bytes) check_bounds(thread, "tn_wrote_range", start, bytes);
    preemption_defer();
    barrier_over(thread, start, bytes);
    preemption_allow();
}

void tn_wrote_object(tn_thread *self, const void *object) {
    const type *of = type_from(tn_type_of(self, object));
    if (!of || !of->trace) {
        tn_wrote_range(self, object, tn_size_of(self, object));
        return;
    }
    mutator_expect_running(mutator_of(self), "tn_wrote_object");
    preemption_defer();
    remember_object(mutator_space(mutator_of(self)), object);
    preemption_allow();
}
