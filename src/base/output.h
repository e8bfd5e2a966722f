/* Writes a file of JSON through a buffer, with no stdio stream or malloc, so it works in a pause.
 * The first failure is reported, and all that is written after it is dropped. */
#ifndef TENURE_OUTPUT_H
#define TENURE_OUTPUT_H

#include "base/options.h"

#include <string.h>

typedef struct output {
    os_file file;
    const char *what; /* for messages */
    bool open, failed;
    size_t used;
    char path[LONGEST_PATH + 64];
    char buffer[64 * KIB];
} output;

/* In `pattern`, %p is the process id. If the name is taken, or `number` is not zero, one goes
 * before its extension. */
INTERNAL bool output_open(output *to, const char *what, const char *pattern, os_creation how,
                          unsigned number);
INTERNAL void output_flush(output *to);

/* Returns whether all of it was written. */
INTERNAL bool output_close(output *to, bool remove_if_not);

/* Room for up to 1 KiB, to be added to `used`. */
static inline char *output_room(output *to, size_t bytes) {
    if (UNLIKELY(to->used + bytes > sizeof to->buffer)) output_flush(to);
    return to->buffer + to->used;
}

static inline void output_text(output *to, const char *letters) {
    size_t length = strlen(letters);
    memcpy(output_room(to, length), letters, length);
    to->used += length;
}

static inline void output_number(output *to, char before, uint64_t number) {
    size_t digits = 1;
    for (uint64_t power = 10; digits < 20 && number >= power; power *= 10) digits++;
    char *start = output_room(to, 21);
    *start = before;
    for (char *end = start + digits; end > start; number /= 10) *end-- = (char)('0' + number % 10);
    to->used += 1 + digits;
}

INTERNAL void output_format(output *to, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* A JSON string. A byte that is not part of UTF-8 is taken as Latin-1. */
INTERNAL void output_string(output *to, const char *bytes, size_t count);

/* Writes over what has been flushed. */
INTERNAL void output_patch(output *to, size_t offset, const char *letters);

#endif
