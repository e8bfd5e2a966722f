/* A random mutator, and a shadow of the graph that it builds.
 *
 * The shadow lives in malloc memory and names objects by number, so it knows nothing of addresses.
 * Every so often the mutator walks both graphs side by side, and fails the test if they differ. The
 * same seed makes the same operations. Several mutators may share a heap, one on each thread. */
#ifndef TEST_MODEL_H
#define TEST_MODEL_H

#include "support.h"

typedef struct model_run {
    uint64_t seed;
    long steps;
    bool precise;
    bool alone; /* so that a full collection must leave exactly what the shadow can reach */
} model_run;

/* Attaches the calling thread to `heap` for the length of the run. A thread's body. */
void *run_model(void *run);

#endif
