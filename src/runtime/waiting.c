/* Ways to sleep that let collections go on. */
#include "runtime/kit.h"

#include <pthread.h>

static uint32_t fork_depth;

static void count_fork(void) { fork_depth++; }

__attribute__((constructor(101))) static void count_forks(void) {
    pthread_atfork(NULL, NULL, count_fork);
}

uint32_t forks_so_far(void) { return fork_depth; }

/* The rest of a lock's word tells in which process it was taken. */
enum { UNLOCKED, LOCKED, CONTENDED, ONE_FORK = 4 };

void sleeping_lock_take(tn_thread *self, uint32_t *lock) {
    uint32_t here = fork_depth * ONE_FORK, seen = UNLOCKED;
    if (__atomic_compare_exchange_n(lock, &seen, here + LOCKED, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_RELAXED))
        return;
    while ((seen = __atomic_exchange_n(lock, here + CONTENDED, __ATOMIC_ACQUIRE)) > here)
        tn_wait(self, lock, here + CONTENDED, TN_FOREVER);
}

void sleeping_lock_give(uint32_t *lock) {
    if (__atomic_exchange_n(lock, UNLOCKED, __ATOMIC_RELEASE) & CONTENDED) tn_wake(lock, 1);
}

/* The rest of an alarm's word counts nudges, so that one cannot slip in before a sleep. */
enum { RAISED = 1, ASLEEP = 2, ONE_NUDGE = 4 };

void tn_alarm_raise(tn_alarm *alarm) {
    show_release(alarm);
    if (__atomic_fetch_or(&alarm->word, RAISED, __ATOMIC_SEQ_CST) & ASLEEP)
        tn_wake(&alarm->word, 1);
}

void alarm_nudge(tn_alarm *alarm) {
    if (__atomic_fetch_add(&alarm->word, ONE_NUDGE, __ATOMIC_SEQ_CST) & ASLEEP)
        tn_wake(&alarm->word, 1);
}

bool tn_alarm_clear(tn_alarm *alarm) {
    bool raised = __atomic_fetch_and(&alarm->word, ~(uint32_t)RAISED, __ATOMIC_SEQ_CST) & RAISED;
    show_acquire(alarm);
    return raised;
}

bool alarm_wait_or(tn_thread *self, tn_alarm *alarm, const bool *done, uint64_t nanoseconds) {
    for (;;) {
        uint32_t seen = __atomic_or_fetch(&alarm->word, ASLEEP, __ATOMIC_SEQ_CST);
        bool woken = (seen & RAISED) || (done && ACQUIRED(*done));
        if (woken || !nanoseconds) {
            __atomic_fetch_and(&alarm->word, ~(uint32_t)ASLEEP, __ATOMIC_SEQ_CST);
            show_acquire(alarm);
            return woken;
        }
        nanoseconds = tn_wait(self, &alarm->word, seen, nanoseconds);
    }
}

bool tn_alarm_wait(tn_thread *self, tn_alarm *alarm, uint64_t nanoseconds) {
    return alarm_wait_or(self, alarm, NULL, nanoseconds);
}
