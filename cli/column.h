/* A growing array of whole numbers, each stored in as few bytes as the largest needs. Most of a
 * snapshot's numbers, such as sizes, kinds and names, fit in one or two. All zeros is empty. */
#ifndef TENURE_CLI_COLUMN_H
#define TENURE_CLI_COLUMN_H

#include <stddef.h>
#include <stdint.h>

typedef struct column {
    void *values;
    size_t count, capacity;
    size_t width;   /* 1, 2, 4 or 8, once there are values */
    uint64_t limit; /* the largest value of that width */
} column;

static inline uint64_t column_get(const column *numbers, size_t index) {
    switch (numbers->width) {
    case 1: return ((const uint8_t *)numbers->values)[index];
    case 2: return ((const uint16_t *)numbers->values)[index];
    case 4: return ((const uint32_t *)numbers->values)[index];
    default: return ((const uint64_t *)numbers->values)[index];
    }
}

/* The value must be within the limit. */
static inline void column_set(column *numbers, size_t index, uint64_t value) {
    switch (numbers->width) {
    case 1: ((uint8_t *)numbers->values)[index] = (uint8_t)value; break;
    case 2: ((uint16_t *)numbers->values)[index] = (uint16_t)value; break;
    case 4: ((uint32_t *)numbers->values)[index] = (uint32_t)value; break;
    default: ((uint64_t *)numbers->values)[index] = value;
    }
}

void column_make_room(column *numbers, uint64_t value);

static inline void column_push(column *numbers, uint64_t value) {
    if (numbers->count == numbers->capacity || value > numbers->limit)
        column_make_room(numbers, value);
    column_set(numbers, numbers->count++, value);
}

void column_free(column *numbers);

#endif
