/* A spin lock, for the collector's own threads and a few instructions at a time. */
#ifndef TENURE_LOCK_H
#define TENURE_LOCK_H

#include "base/base.h"

typedef struct spin_lock {
    bool held;
} spin_lock;

static inline void spin_acquire(spin_lock *lock) {
    for (unsigned turns = 0; __atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE);) {
        while (LOAD(lock->held)) os_back_off(&turns);
    }
    show_acquire(lock);
}

static inline void spin_release(spin_lock *lock) {
    show_release(lock);
    STORE(lock->held, false);
}

#endif
