/* What libFuzzer calls, and how a target says that a promise was broken. */
#ifndef TENURE_FUZZ_H
#define TENURE_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Not through `stderr`, which a target may have taken over. */
#define REQUIRE(condition)                                                                   \
    ((condition)                                                                             \
         ? (void)0                                                                           \
         : (dprintf(STDERR_FILENO, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), \
            abort()))

#endif
