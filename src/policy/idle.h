/* Policy for a heap that the program has left alone: when to look for memory to give back, and when
 * to stop looking. These are pure functions. */
#ifndef TENURE_IDLE_POLICY_H
#define TENURE_IDLE_POLICY_H

#include "base/base.h"

/* A smaller heap is not worth a thread. */
#define IDLE_FLOOR (16 * MIB)

/* How long after the last pause. `releases` is how many have followed it already: the program may
 * drop data without allocating. Those take under a tenth of a CPU, and ever less. */
static inline uint64_t idle_delay(uint64_t marking_ns, unsigned releases) {
    return (TN_MILLISECONDS(2000) + 10 * marking_ns) << min_size(2 * releases, 12);
}

/* Whether a process that has used this much CPU in this long is only waiting. Over a short time,
 * it may just not have been scheduled. */
static inline bool idle_by_cpu(uint64_t cpu_ns, uint64_t elapsed_ns) {
    return elapsed_ns >= TN_MILLISECONDS(100) && cpu_ns < elapsed_ns / 20;
}

/* Whether another cycle is likely to free enough blocks, after one that freed `gain`. Each costs a
 * marking of what is live. */
static inline bool idle_cycle_pays(size_t gain, size_t live) {
    return gain >= max_size(live / 32, 256 * KIB);
}

#endif
