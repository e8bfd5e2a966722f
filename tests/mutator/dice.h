/* Where the mutator's choices come from: a seed, or a fuzzer's bytes. */
#ifndef TEST_DICE_H
#define TEST_DICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct dice {
    uint64_t state;
    const uint8_t *script; /* if not NULL, the choices, for as long as they last */
    size_t left;
} dice;

/* SplitMix64, so neighbouring seeds give unrelated numbers. */
static inline uint64_t dice_next(dice *from) {
    uint64_t bits = from->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* A number below `bound`. It takes as few bytes of a script as can give any such number. */
static inline size_t roll(dice *from, size_t bound) {
    if (!from->script || !from->left) return (size_t)(dice_next(from) % bound);
    size_t number = 0;
    for (size_t most = bound - 1; most && from->left; most >>= 8, from->left--)
        number = number << 8 | *from->script++;
    return number % bound;
}

#define PICK(from, array) (array)[roll(from, sizeof(array) / sizeof *(array))]

/* Dice for one of `users` that have yet to get theirs. */
static inline dice dice_share(dice *from, size_t users) {
    dice share = {dice_next(from), from->script, from->left / users};
    if (from->script) from->script += share.left;
    from->left -= share.left;
    return share;
}

static inline bool dice_ran_out(const dice *from) { return from->script && !from->left; }

#endif
