#include "policy/old.h"

size_t old_target(const occupancy *heap) {
    size_t wanted =
        heap->limit_given ? 4 * heap->live + 64 * MIB : 2 * heap->live + heap->live / 5 + 6 * MIB;
    return min_size(wanted, heap->capacity);
}

static size_t headroom(const occupancy *heap) { return excess(old_target(heap), heap->live); }

/* Eden takes whatever the old generation has not, down to this. */
static size_t eden_floor(const occupancy *heap) {
    return min_size(heap->eden_wanted, headroom(heap) / (heap->mostly_untraced ? 16 : 2));
}

static bool eden_is_squeezed(const occupancy *heap) { return heap->room < eden_floor(heap) / 2; }

/* A full collection may not cure a shortage of blocks, so the next one must first be earned. */
static bool is_earned(const occupancy *heap) { return heap->allocated >= headroom(heap) / 2; }

size_t old_room_for_eden(const occupancy *heap) {
    if (!is_earned(heap)) return 0;
    return min_size(eden_floor(heap), excess(heap->swept_room, eden_floor(heap) / 32));
}

/* Holes and partly used blocks can leave eden short while the count of bytes still looks good. */
static bool is_short_of_blocks(const occupancy *heap) {
    return is_earned(heap) &&
           (heap->room < old_room_for_eden(heap) + 64 * KIB || eden_is_squeezed(heap));
}

double old_pressure(const occupancy *heap) {
    if (is_short_of_blocks(heap)) return 1;
    size_t allowance = headroom(heap) - eden_floor(heap);
    return (double)excess(heap->old, heap->live) / (double)max_size(allowance, 1);
}

size_t old_eden_allowance(const occupancy *heap) {
    size_t unused = excess(old_target(heap), heap->old + heap->young);
    return min_size(heap->eden_wanted, max_size(unused, max_size(eden_floor(heap), 32 * KIB)));
}

/* Holes that a whole cycle's promotions did not fill are of the wrong type or size. */
bool old_is_fragmented(const occupancy *heap) {
    return heap->holes > headroom(heap) / 4 || eden_is_squeezed(heap);
}

bool old_is_tight(size_t kept_bytes, size_t limit) {
    return excess(limit, kept_bytes) < limit / 50;
}
