/* Memory for the collector's own records. It comes from malloc, so it is never taken in a pause,
 * and it is counted, so that it takes its share of the heap's limit. */
#ifndef TENURE_LEDGER_H
#define TENURE_LEDGER_H

#include "base/base.h"

#include <stdlib.h>

typedef struct ledger {
    size_t bytes;
} ledger;

static inline void ledger_charge(ledger *account, size_t bytes) {
    FETCH_ADD(account->bytes, bytes);
}

static inline void ledger_refund(ledger *account, size_t bytes) {
    FETCH_SUB(account->bytes, bytes);
}

/* Zeroed; NULL on failure. */
static inline void *ledger_allocate(ledger *account, size_t bytes) {
    void *memory = calloc(1, bytes);
    if (memory) ledger_charge(account, bytes);
    return memory;
}

static inline void ledger_free(ledger *account, void *memory, size_t bytes) {
    if (memory) ledger_refund(account, bytes);
    free(memory);
}

#endif
