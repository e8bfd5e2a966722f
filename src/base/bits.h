/* Bitmaps as arrays of words. Ranges are half open. One thread writes a bitmap at a time, unless it
 * uses bit_set_shared; others may read it meanwhile. */
#ifndef TENURE_BITS_H
#define TENURE_BITS_H

#include "base/base.h"

#define WORDS_FOR_BITS(bits) (((bits) + 63) / 64)

/* Runs its body with `index` at each set bit of the word `bits`, lowest first. */
#define FOR_EACH_BIT(index, bits)                                                   \
    for (uint64_t index##_rest = (bits), index;                                     \
         index##_rest && ((index) = (uint64_t)__builtin_ctzll(index##_rest), true); \
         index##_rest &= index##_rest - 1)

static inline uint64_t bit_mask(size_t index) { return UINT64_C(1) << (index % 64); }

static inline bool bit_test(const uint64_t *bits, size_t index) {
    return (LOAD(bits[index / 64]) >> (index % 64)) & 1;
}

static inline void bit_set(uint64_t *bits, size_t index) {
    STORE(bits[index / 64], LOAD(bits[index / 64]) | bit_mask(index));
}

/* Returns whether this call was the one that set it. */
static inline bool bit_set_shared(uint64_t *bits, size_t index) {
    uint64_t mask = bit_mask(index);
    return !bit_test(bits, index) && !(FETCH_OR(bits[index / 64], mask) & mask);
}

/* Spelled out because the builtin is a library call unless the CPU is known to have POPCNT. */
static inline size_t count_ones(uint64_t word) {
    word -= (word >> 1) & UINT64_C(0x5555555555555555);
    word = (word & UINT64_C(0x3333333333333333)) + ((word >> 2) & UINT64_C(0x3333333333333333));
    word = (word + (word >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    return (word * UINT64_C(0x0101010101010101)) >> 56;
}

/* The bits of word number `word` that lie in a range which overlaps it. */
static inline uint64_t range_mask(size_t word, size_t from, size_t end) {
    uint64_t mask = UINT64_MAX;
    if (from > word * 64) mask <<= from % 64;
    if (end < word * 64 + 64) mask &= bit_mask(end) - 1;
    return mask;
}

/* The first bit in the range that equals `value`, or `end`. */
static inline size_t bits_find(const uint64_t *bits, size_t from, size_t end, bool value) {
    uint64_t flip = value ? 0 : UINT64_MAX;
    for (size_t at = from; at < end; at = (at | 63) + 1) {
        uint64_t found = (LOAD(bits[at / 64]) ^ flip) >> (at % 64);
        if (found) return min_size(at + (size_t)__builtin_ctzll(found), end);
    }
    return end;
}

/* One past the last bit in the range that equals `value`, or `from`. */
static inline size_t bits_find_last(const uint64_t *bits, size_t from, size_t end, bool value) {
    uint64_t flip = value ? 0 : UINT64_MAX;
    for (size_t at = end; at > from; at = (at - 1) & ~(size_t)63) {
        uint64_t found = (LOAD(bits[(at - 1) / 64]) ^ flip) << (63 - (at - 1) % 64);
        if (found) return max_size(at - (size_t)__builtin_clzll(found), from);
    }
    return from;
}

static inline size_t bits_count(const uint64_t *bits, size_t from, size_t end) {
    size_t count = 0;
    for (size_t word = from / 64; word * 64 < end; word++) {
        uint64_t ones = LOAD(bits[word]);
        if (ones) count += count_ones(ones & range_mask(word, from, end));
    }
    return count;
}

static inline void bits_assign(uint64_t *bits, size_t from, size_t end, bool value) {
    for (size_t word = from / 64; word * 64 < end; word++) {
        uint64_t mask = range_mask(word, from, end), old = LOAD(bits[word]);
        STORE(bits[word], value ? old | mask : old & ~mask);
    }
}

#endif
