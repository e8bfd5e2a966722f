#include "policy/old.h"

/* What was spared is soon garbage. If it earned as much room as the rest, it would make more of
 * itself in each cycle; with none, a backlog that is never drained would be traced over and over.
 * With no limit to stop it, the same goes for what was promoted during the marking. */
size_t old_target(const occupancy *heap) {
    size_t lasting = excess(heap->live - heap->spared, heap->limit_given ? 0 : heap->floating);
    size_t wanted =
        heap->limit_given ? 4 * lasting + 64 * MIB : 2 * lasting + lasting / 5 + 6 * MIB;
    size_t doubtful = heap->live - lasting;
    return min_size(wanted + doubtful + doubtful / 4, heap->capacity);
}

static size_t headroom(const occupancy *heap) { return excess(old_target(heap), heap->live); }

size_t old_eden_floor(const occupancy *heap) {
    return min_size(heap->eden_wanted, headroom(heap) / (heap->mostly_untraced ? 16
                                                         : heap->crowded       ? 2
                                                                               : 4));
}

static bool eden_is_squeezed(const occupancy *heap) {
    return heap->room < old_eden_floor(heap) / 2;
}

/* A full collection may not cure a shortage of blocks, so the next one must first be earned. */
static bool is_earned(const occupancy *heap) { return heap->allocated >= headroom(heap) / 2; }

size_t old_room_for_eden(const occupancy *heap) {
    if (!is_earned(heap)) return 0;
    return min_size(old_eden_floor(heap), excess(heap->swept_room, old_eden_floor(heap) / 32));
}

static size_t allowance(const occupancy *heap) { return headroom(heap) - old_eden_floor(heap); }

/* What is promoted during marking outlives it, so past a quarter of the allowance a longer runway
 * costs more in extra cycles than it saves in help. A short goal pays that, to keep the help spread
 * out.
 */
static size_t runway(const occupancy *heap) {
    /* Growth can jump at any time. A roomy heap can afford to allow for that. */
    size_t least = excess(allowance(heap), heap->live) / 3;
    return min_size(max_size(heap->runway, least), allowance(heap) / 8 * (heap->hurried ? 7 : 2));
}

/* Holes and partly used blocks can leave eden short while the count of bytes still looks good. */
static bool is_short_of_blocks(const occupancy *heap) {
    if (heap->room == SIZE_MAX) return false;
    if (heap->old > heap->live + allowance(heap) / 4 && heap->room + heap->holes / 2 < runway(heap))
        return true;
    return is_earned(heap) &&
           (heap->room < old_room_for_eden(heap) + 64 * KIB || eden_is_squeezed(heap));
}

/* A program that promotes nothing may still have dropped old objects, with files to close. Marking
 * once for each 256 times their size that it allocates costs it about 1%. */
static bool is_overdue(const occupancy *heap) {
    return heap->allocated / 256 > max_size(heap->old, 4 * MIB);
}

double old_pressure(const occupancy *heap) {
    if (is_short_of_blocks(heap) || is_overdue(heap)) return 1;
    return (double)excess(heap->old, heap->live) /
           (double)max_size(allowance(heap) - runway(heap), 1);
}

size_t old_finish_line(const occupancy *heap) {
    return max_size(heap->live + allowance(heap), heap->old + runway(heap)) +
           old_eden_floor(heap) / 2 + 1;
}

size_t old_eden_allowance(const occupancy *heap) {
    size_t unused = excess(old_target(heap), heap->old + heap->young);
    return min_size(heap->eden_wanted, max_size(unused, max_size(old_eden_floor(heap), 32 * KIB)));
}

bool old_wants_blocks(const occupancy *heap) {
    return heap->holes > headroom(heap) / 4 || heap->swept_room < headroom(heap) / 2;
}

/* Holes that the rest of the cycle will not fill are of the wrong type or size. */
bool old_is_fragmented(const occupancy *heap) {
    return excess(heap->holes, runway(heap)) > headroom(heap) / 4 &&
           heap->room < old_eden_floor(heap);
}

bool old_is_tight(size_t kept_bytes, size_t limit) {
    return excess(limit, kept_bytes) < limit / 50;
}
