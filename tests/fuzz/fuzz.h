/* What libFuzzer calls, and how a target says that a promise was broken. */
#ifndef TENURE_FUZZ_H
#define TENURE_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most); /* libFuzzer's own */

/* Not through `stderr`, which a target may have taken over. */
#define REQUIRE(condition)                                                                   \
    ((condition)                                                                             \
         ? (void)0                                                                           \
         : (dprintf(STDERR_FILENO, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), \
            abort()))

/* Starts a function that takes the calls of `name`, with the linker's --wrap. */
#define WRAP(type, name, ...)        \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)

#endif
