/* Ways to sleep that let collections go on. */
#include "runtime/kit.h"

enum { UNLOCKED, LOCKED, CONTENDED };

void sleeping_lock_take(tn_thread *self, uint32_t *lock) {
    if (__atomic_compare_exchange_n(lock, &(uint32_t){UNLOCKED}, LOCKED, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_RELAXED))
        return;
    while (__atomic_exchange_n(lock, CONTENDED, __ATOMIC_ACQUIRE) != UNLOCKED)
        tn_wait(self, lock, CONTENDED, TN_FOREVER);
}

void sleeping_lock_give(uint32_t *lock) {
    if (__atomic_exchange_n(lock, UNLOCKED, __ATOMIC_RELEASE) == CONTENDED) tn_wake(lock, 1);
}

/* The rest of an alarm's word counts nudges, so that one cannot slip in before a sleep. */
enum { RAISED = 1, ASLEEP = 2, ONE_NUDGE = 4 };

void tn_alarm_raise(tn_alarm *alarm) {
    if (__atomic_fetch_or(&alarm->word, RAISED, __ATOMIC_SEQ_CST) & ASLEEP)
        tn_wake(&alarm->word, 1);
}

void alarm_nudge(tn_alarm *alarm) {
    if (__atomic_fetch_add(&alarm->word, ONE_NUDGE, __ATOMIC_SEQ_CST) & ASLEEP)
        tn_wake(&alarm->word, 1);
}

bool tn_alarm_clear(tn_alarm *alarm) {
    return __atomic_fetch_and(&alarm->word, ~(uint32_t)RAISED, __ATOMIC_SEQ_CST) & RAISED;
}

bool alarm_wait_or(tn_thread *self, tn_alarm *alarm, const bool *done, uint64_t nanoseconds) {
    for (;;) {
        uint32_t seen = __atomic_or_fetch(&alarm->word, ASLEEP, __ATOMIC_SEQ_CST);
        bool woken = (seen & RAISED) || (done && ACQUIRED(*done));
        if (woken || !nanoseconds) {
            __atomic_fetch_and(&alarm->word, ~(uint32_t)ASLEEP, __ATOMIC_SEQ_CST);
            return woken;
        }
        nanoseconds = tn_wait(self, &alarm->word, seen, nanoseconds);
    }
}

bool tn_alarm_wait(tn_thread *self, tn_alarm *alarm, uint64_t nanoseconds) {
    return alarm_wait_or(self, alarm, NULL, nanoseconds);
}
