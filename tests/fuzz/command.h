/* Runs parts of the tenure command in this process, on a file that holds the fuzzer's input. */
#ifndef TENURE_FUZZ_COMMAND_H
#define TENURE_FUZZ_COMMAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns the file's path. */
const char *set_input(const uint8_t *data, size_t size);

/* Returns what `body` wrote to standard output, which lasts until the next call, or NULL if it
 * failed. It aborts unless these hold:
 *
 * - A failure writes nothing but one line on standard error, which names the file.
 * - A success frees all that it allocated.
 * - Memory is in proportion to the input.
 * - No output can steer a terminal. */
const char *run_command(void (*body)(const char *path), const char *path);

#endif
