/* Monitors. Objects have no header, so those in use are found by identity hash, in a table of many
 * shards.
 *
 * A shard's lock guards its monitors. It is held only inside an update, so no pause finds one half
 * changed. */
#include "runtime/kit.h"

#include <threads.h>

enum { SHARDS = 64, FIRST_BUCKETS = 4, MOST_SPARES = 8, SPINS = 100 };

/* On the stack of the thread that waits. */
typedef struct monitor_waiter {
    struct monitor_waiter *next, *previous;
    tn_alarm *alarm;
    bool notified;
} monitor_waiter;

typedef struct monitor {
    void *object;
    struct monitor *next;
    tn_thread *owner;
    uint64_t depth;
    monitor_waiter *first, *last;
    uint32_t hash;
    uint32_t users; /* threads that wait for it or in it. With none, and no owner, it is dropped. */
    uint32_t sleepers; /* those of them that sleep on `turn` */
    uint32_t turn;
    bool waking; /* one of those has been woken, and has yet to look */
} monitor;

typedef struct shard {
    _Alignas(64) bool locked;
    uint32_t count, bucket_count, spare_count;
    uint32_t forks; /* when it was last locked */
    monitor **buckets, *spares;
    monitor *first_buckets[FIRST_BUCKETS];
} shard;

struct tn_monitors {
    shard shards[SHARDS];
    tn_heap *heap;
    tn_root *root;
};

/* ---- The table ---- */

/* Their records were on stacks that new threads are given. */
static void forget_lost_threads(shard *part) {
    part->forks = forks_so_far();
    for (uint32_t i = 0; i < part->bucket_count; i++) {
        for (monitor *each = part->buckets[i]; each; each = each->next) {
            each->first = each->last = NULL;
            each->users = each->sleepers = each->waking = 0;
        }
    }
}

static void lock_shard(tn_thread *self, shard *part) {
    tn_begin_update(self);
    for (unsigned turns = 0; __atomic_exchange_n(&part->locked, true, __ATOMIC_ACQUIRE);) {
        while (TN_LOAD_(part->locked)) {
            if (++turns > SPINS) thrd_yield();
        }
    }
    show_acquire(part);
    if (TN_UNLIKELY_(part->forks != forks_so_far())) forget_lost_threads(part);
}

static void unlock_shard(tn_thread *self, shard *part) {
    show_release(part);
    RELEASE(part->locked, false);
    tn_end_update(self);
}

static monitor **bucket_for(const shard *part, uint32_t hash) {
    return &part->buckets[hash / SHARDS & (part->bucket_count - 1)];
}

static void link_monitor(shard *part, monitor *added) {
    monitor **bucket = bucket_for(part, added->hash);
    added->next = *bucket;
    *bucket = added;
}

/* If there is no memory, the chains only grow longer. */
static void resize_shard(shard *part, uint32_t bucket_count) {
    monitor **before = part->buckets, **buckets = bucket_count == FIRST_BUCKETS
                                                      ? part->first_buckets
                                                      : calloc(bucket_count, sizeof(monitor *));
    if (!buckets) return;
    uint32_t count_before = part->bucket_count;
    part->buckets = buckets;
    part->bucket_count = bucket_count;
    for (uint32_t i = 0; i < count_before; i++) {
        for (monitor *each; (each = before[i]); link_monitor(part, each)) before[i] = each->next;
    }
    if (before != part->first_buckets) free(before);
}

static monitor *add_monitor(shard *part, void *object, uint32_t hash) {
    monitor *added = part->spares ? part->spares : malloc(sizeof *added);
    if (!added) return NULL;
    if (part->spares) {
        part->spares = added->next;
        part->spare_count--;
    }
    *added = (monitor){.object = object, .hash = hash};
    if (++part->count > 2 * part->bucket_count) resize_shard(part, 4 * part->bucket_count);
    link_monitor(part, added);
    return added;
}

static void drop_monitor(shard *part, monitor *dropped) {
    monitor **link = bucket_for(part, dropped->hash);
    while (*link != dropped) link = &(*link)->next;
    *link = dropped->next;
    if (--part->count < part->bucket_count / 8 && part->bucket_count > FIRST_BUCKETS)
        resize_shard(part, part->bucket_count / 4);
    if (part->spare_count == MOST_SPARES) {
        free(dropped);
    } else {
        dropped->next = part->spares;
        part->spares = dropped;
        part->spare_count++;
    }
}

typedef struct lookup {
    shard *part;    /* locked */
    monitor *found; /* or NULL */
    uint32_t hash;
} lookup;

static inline lookup look_up(tn_thread *self, tn_monitors *monitors, const void *object) {
    if (!object) MISUSE("%s has no monitor", "NULL");
    uint32_t hash = tn_hash(self, object);
    shard *part = &monitors->shards[hash % SHARDS];
    lock_shard(self, part);
    monitor *found = *bucket_for(part, hash);
    while (found && found->object != object) found = found->next;
    return (lookup){part, found, hash};
}

static void trace_monitors(tn_visitor *visitor, void *data) {
    tn_monitors *monitors = data;
    for (shard *part = monitors->shards; part < monitors->shards + SHARDS; part++) {
        for (uint32_t i = 0; part->count && i < part->bucket_count; i++) {
            for (monitor *each = part->buckets[i]; each; each = each->next)
                tn_visit(visitor, &each->object);
        }
    }
}

tn_monitors *tn_monitors_new(tn_heap *heap) {
    tn_monitors *monitors = aligned_alloc(_Alignof(tn_monitors), sizeof *monitors);
    if (!monitors) return NULL;
    for (shard *part = monitors->shards; part < monitors->shards + SHARDS; part++)
        *part = (shard){.bucket_count = FIRST_BUCKETS, .buckets = part->first_buckets};
    monitors->heap = heap;
    monitors->root = tn_add_root_callback(heap, "monitors", trace_monitors, monitors);
    if (monitors->root) return monitors;
    free(monitors);
    return NULL;
}

static void free_chain(monitor *first) {
    for (monitor *each; (each = first); free(each)) first = each->next;
}

void tn_monitors_free(tn_monitors *monitors) {
    if (!monitors) return;
    tn_remove_root(monitors->heap, monitors->root);
    for (shard *part = monitors->shards; part < monitors->shards + SHARDS; part++) {
        for (uint32_t i = 0; i < part->bucket_count; i++) free_chain(part->buckets[i]);
        free_chain(part->spares);
        if (part->buckets != part->first_buckets) free(part->buckets);
    }
    free(monitors);
}

/* ---- Locking ---- */

/* The thread is one of its users, and has the shard's lock before and after. */
static void wait_to_own(tn_thread *self, shard *part, monitor *wanted, uint64_t depth) {
    for (bool spun = false; wanted->owner; spun = !spun) {
        uint32_t seen = wanted->turn;
        wanted->sleepers += spun;
        unlock_shard(self, part);
        for (unsigned turns = 0; !spun && turns < 10 * SPINS && TN_LOAD_(wanted->turn) == seen;)
            turns++;
        if (spun) tn_wait(self, &wanted->turn, seen, TN_FOREVER);
        lock_shard(self, part);
        wanted->sleepers -= spun;
        wanted->waking &= !spun;
    }
    wanted->users--;
    wanted->owner = self;
    wanted->depth = depth;
}

static bool enter_monitor(tn_thread *self, tn_monitors *monitors, void *object, bool may_wait) {
    lookup at = look_up(self, monitors, object);
    monitor *wanted = at.found ? at.found : add_monitor(at.part, object, at.hash);
    bool again = wanted && wanted->owner && wanted->owner == self,
         entered = again || (wanted && (may_wait || !wanted->owner));
    if (again) {
        wanted->depth++;
    } else if (entered) {
        wanted->users++;
        wait_to_own(self, at.part, wanted, 1);
    }
    unlock_shard(self, at.part);
    return entered;
}

bool tn_monitor_enter(tn_thread *self, tn_monitors *monitors, void *object) {
    return enter_monitor(self, monitors, object, true);
}
bool tn_monitor_try_enter(tn_thread *self, tn_monitors *monitors, void *object) {
    return enter_monitor(self, monitors, object, false);
}

/* These two also unlock the shard. The monitor may be gone by the time of the wake, which then does
 * no harm. */
static void offer_to_users(tn_thread *self, shard *part, monitor *held) {
    uint32_t *turn = &held->turn;
    bool wakes = held->sleepers && !held->waking;
    held->owner = NULL;
    held->waking |= wakes;
    TN_SET_(*turn, *turn + 1);
    unlock_shard(self, part);
    if (wakes) tn_wake(turn, 1);
}

static void disown(tn_thread *self, shard *part, monitor *held) {
    if (held->users) {
        offer_to_users(self, part, held);
    } else {
        drop_monitor(part, held);
        unlock_shard(self, part);
    }
}

/* Unlocks the shard if not. */
static bool is_owned(tn_thread *self, lookup at) {
    bool owned = at.found && at.found->owner == self;
    if (!owned) unlock_shard(self, at.part);
    return owned;
}

bool tn_monitor_exit(tn_thread *self, tn_monitors *monitors, void *object) {
    lookup at = look_up(self, monitors, object);
    if (!is_owned(self, at)) return false;
    --at.found->depth ? unlock_shard(self, at.part) : disown(self, at.part, at.found);
    return true;
}

bool tn_monitor_is_held(tn_thread *self, tn_monitors *monitors, void *object) {
    lookup at = look_up(self, monitors, object);
    if (!is_owned(self, at)) return false;
    unlock_shard(self, at.part);
    return true;
}

/* From bucket `*position` on. */
static monitor *find_owned(tn_thread *self, const shard *part, uint32_t *position) {
    for (; *position < part->bucket_count; ++*position) {
        for (monitor *each = part->buckets[*position]; each; each = each->next) {
            if (each->owner == self) return each;
        }
    }
    return NULL;
}

size_t tn_monitor_exit_all(tn_thread *self, tn_monitors *monitors) {
    size_t count = 0;
    for (shard *part = monitors->shards; part < monitors->shards + SHARDS; part++) {
        for (uint32_t position = 0, bucket_count = 0;; count++) {
            lock_shard(self, part);
            if (bucket_count != part->bucket_count) position = 0;
            bucket_count = part->bucket_count;
            monitor *held = find_owned(self, part, &position);
            if (!held) break;
            disown(self, part, held);
        }
        unlock_shard(self, part);
    }
    return count;
}

/* ---- Waiting ---- */

static void remove_waiter(monitor *from, const monitor_waiter *leaving) {
    *(leaving->previous ? &leaving->previous->next : &from->first) = leaving->next;
    *(leaving->next ? &leaving->next->previous : &from->last) = leaving->previous;
}

/* A waiter takes the shard's lock before it returns, so its record outlasts the nudge. */
bool tn_monitor_notify(tn_thread *self, tn_monitors *monitors, void *object, bool all) {
    lookup at = look_up(self, monitors, object);
    if (!is_owned(self, at)) return false;
    for (monitor_waiter *each; (each = at.found->first);) {
        remove_waiter(at.found, each);
        RELEASE(each->notified, true);
        alarm_nudge(each->alarm);
        if (!all) break;
    }
    unlock_shard(self, at.part);
    return true;
}

tn_waking tn_monitor_wait(tn_thread *self, tn_monitors *monitors, void *object,
                          uint64_t nanoseconds, tn_alarm *alarm) {
    lookup at = look_up(self, monitors, object);
    if (!is_owned(self, at)) return TN_NOT_HELD;
    monitor *held = at.found;
    uint64_t depth = held->depth;
    tn_alarm own = {0};
    monitor_waiter record = {.previous = held->last, .alarm = alarm ? alarm : &own};
    *(held->last ? &held->last->next : &held->first) = &record;
    held->last = &record;
    held->users++;
    offer_to_users(self, at.part, held);

    bool woken = alarm_wait_or(self, record.alarm, &record.notified, nanoseconds);
    lock_shard(self, at.part);
    if (!record.notified) remove_waiter(held, &record);
    wait_to_own(self, at.part, held, depth);
    unlock_shard(self, at.part);
    return record.notified ? TN_NOTIFIED : woken ? TN_ALARMED : TN_TIMED_OUT;
}
