#include "column.h"

#include "text.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

void column_make_room(column *numbers, uint64_t value) {
    column old = *numbers;
    while (numbers->width == 0 || value > numbers->limit) {
        numbers->width = numbers->width ? 2 * numbers->width : 1;
        numbers->limit = UINT64_MAX >> (64 - 8 * numbers->width);
    }
    if (old.count == old.capacity) numbers->capacity = old.count ? 2 * old.count : FIRST_CAPACITY;

    if (numbers->width == old.width) {
        numbers->values = reallocate(old.values, numbers->capacity, numbers->width);
        return;
    }
    numbers->values = allocate(numbers->capacity, numbers->width);
    for (size_t i = 0; i < old.count; i++) column_set(numbers, i, column_get(&old, i));
    free(old.values);
}

void column_free(column *numbers) {
    free(numbers->values);
    *numbers = (column){0};
}
