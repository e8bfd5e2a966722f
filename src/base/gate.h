/* A gate: threads pass in and out while it is open, and closing it waits for those inside. */
#ifndef TENURE_GATE_H
#define TENURE_GATE_H

#include "base/base.h"

#define GATE_CLOSED (UINT32_C(1) << 31)

/* A count of the threads inside, and a bit for being closed. */
typedef struct gate {
    uint32_t word;
} gate;

static inline bool gate_is_closed(const gate *door) { return LOAD(door->word) & GATE_CLOSED; }

static inline bool gate_enter(gate *door) {
    uint32_t seen = LOAD(door->word);
    while (!(seen & GATE_CLOSED) &&
           !__atomic_compare_exchange_n(&door->word, &seen, seen + 1, true, __ATOMIC_SEQ_CST,
                                        __ATOMIC_ACQUIRE)) {
    }
    return !(seen & GATE_CLOSED);
}

static inline void gate_leave(gate *door) { FETCH_SUB(door->word, 1); }

/* Shutting keeps newcomers out, and tells those inside to leave. Closing also waits until they
 * have. */
static inline void gate_shut(gate *door) { FETCH_OR(door->word, GATE_CLOSED); }

static inline void gate_close(gate *door) {
    gate_shut(door);
    for (unsigned turns = 0; LOAD(door->word) != GATE_CLOSED;) os_back_off(&turns);
}

static inline void gate_open(gate *door) { FETCH_AND(door->word, ~GATE_CLOSED); }

#endif
