/* A random mutator, and a shadow of the graph that it builds.
 *
 * Every so often the mutator walks both graphs side by side, and fails the test if they differ. The
 * same seed makes the same operations. Several mutators may share a heap, one on each thread. */
#ifndef TEST_MODEL_H
#define TEST_MODEL_H

#include "support.h"

typedef struct model_run {
    uint64_t seed;
    long steps;
    bool precise;
    bool alone; /* so that a full collection must leave exactly what the shadow can reach. It runs
                   its own finalizers. */

    /* Finalizers leave their objects here. The caller zeroes one for each step, and frees them with
     * the heap. */
    tn_global **finalized;
    size_t finalized_count;
} model_run;

/* Attaches the calling thread to `heap` for the length of the run. A thread's body. */
void *run_model(void *run);

#endif
