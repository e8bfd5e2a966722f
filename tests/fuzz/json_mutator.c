/* Most changes of bytes make a file that is not JSON, and so get no further than its parser. These
 * keep it JSON: they change one number or one string, or repeat a line. */
#include "fuzz.h"

#include <ctype.h>
#include <string.h>

typedef struct span {
    size_t start, end;
} span;

static int is_not_newline(int letter) { return letter != '\n'; }
static int is_not_syntax(int letter) { return !strchr("\"[]{},:\n", letter); }

/* The first run of such letters that ends after a random place. It may be empty. */
static span pick(const uint8_t *data, size_t size, unsigned *seed, int (*belongs)(int letter)) {
    size_t start = (size_t)rand_r(seed) % size;
    while (start < size && !belongs(data[start])) start++;
    size_t end = start;
    while (start > 0 && belongs(data[start - 1])) start--;
    while (end < size && belongs(data[end])) end++;
    return (span){start, end};
}

static int write_number(char *text, size_t room, unsigned *seed) {
    unsigned long long power = 1ULL << rand_r(seed) % 64;
    switch (rand_r(seed) % 5) {
    case 0: return snprintf(text, room, "%d", rand_r(seed) % 16);
    case 1: return snprintf(text, room, "%d", rand_r(seed) % 256);
    case 2: return snprintf(text, room, "%llu", power - (unsigned)rand_r(seed) % 2);
    case 3: return snprintf(text, room, "%de%d", rand_r(seed) % 10, rand_r(seed) % 19);
    default: return snprintf(text, room, "1e-%d", rand_r(seed) % 2 ? 3 : 300 + rand_r(seed) % 30);
    }
}

static size_t replace(uint8_t *data, size_t size, size_t most, span old, const void *text,
                      size_t length) {
    size_t changed = size - (old.end - old.start) + length;
    if (changed > most) return size;
    memmove(data + old.start + length, data + old.end, size - old.end);
    memmove(data + old.start, text, length);
    return changed;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    char text[200];
    int choice = rand_r(&seed) % 8;
    if (size == 0 || choice == 0) return LLVMFuzzerMutate(data, size, most);
    if (choice == 1) {
        span line = pick(data, size, &seed, is_not_newline);
        return replace(data, size, most, (span){line.end, line.end}, data + line.start,
                       line.end - line.start);
    }
    if (choice < 5) {
        span number = pick(data, size, &seed, isdigit);
        return replace(data, size, most, number, text,
                       (size_t)write_number(text, sizeof text, &seed));
    }
    span word = pick(data, size, &seed, is_not_syntax);
    size_t length =
        rand_r(&seed) % 4 && word.end - word.start < sizeof text ? word.end - word.start : 0;
    memcpy(text, data + word.start, length);
    return replace(data, size, most, word, text,
                   LLVMFuzzerMutate((uint8_t *)text, length, sizeof text));
}
