#include "inspect/times.h"

static unsigned bucket_shift(uint64_t nanoseconds) {
    return (unsigned)(58 - __builtin_clzll(nanoseconds | 32));
}

void histogram_add(histogram *times, uint64_t nanoseconds) {
    unsigned shift = bucket_shift(nanoseconds);
    times->buckets[min_size(32 * (size_t)shift + (nanoseconds >> shift), TIME_BUCKETS - 1)]++;
    times->count++;
    times->total += nanoseconds;
    times->max = max_size(times->max, nanoseconds);
}

static uint64_t percentile(const histogram *times, uint64_t thousandths) {
    uint64_t rank = divide_up(times->count * thousandths, 1000), seen = 0;
    size_t bucket = 0;
    while ((seen += times->buckets[bucket]) < rank) bucket++;
    size_t shift = excess(bucket / 32, 1);
    return min_size(((bucket - 32 * shift + 1) << shift) - 1, times->max);
}

tn_times histogram_summary(const histogram *times) {
    return (tn_times){times->count,
                      times->total,
                      percentile(times, 500),
                      percentile(times, 900),
                      percentile(times, 990),
                      percentile(times, 999),
                      times->max};
}

static const uint64_t window_ns[WINDOWS] = {TN_MILLISECONDS(1), TN_MILLISECONDS(10),
                                            TN_MILLISECONDS(100)};

/* The time paused from `moment` on. `*oldest` moves up to the last pause that started by then. */
static uint64_t paused_since(const utilisation *self, uint64_t *oldest, uint64_t moment) {
    bool overflowed = *oldest + RECENT_PAUSES < self->count;
    if (overflowed) *oldest = self->count - RECENT_PAUSES;
    while (*oldest + 1 < self->count &&
           self->recent[(*oldest + 1) % RECENT_PAUSES].started <= moment)
        ++*oldest;

    struct recent_pause first = self->recent[*oldest % RECENT_PAUSES];
    uint64_t after = *oldest + 1 < self->count
                         ? self->recent[(*oldest + 1) % RECENT_PAUSES].paused_before
                         : self->paused;
    uint64_t unknown = overflowed ? excess(first.started, moment) : 0;
    return self->paused - min_size(first.paused_before + excess(moment, first.started), after) +
           unknown;
}

/* A thread's wait is told when it ends, after any pauses that came inside it. */
static void absorb_since(utilisation *self, uint64_t moment) {
    for (unsigned i = 0; i < RECENT_PAUSES / 2 && self->count; i++) {
        struct recent_pause last = self->recent[(self->count - 1) % RECENT_PAUSES];
        self->last_ended = last.started + self->paused - last.paused_before;
        if (last.started < moment) return;
        self->paused = last.paused_before;
        self->last_ended = last.started;
        self->count--;
    }
    if (!self->count) self->last_ended = 0;
}

/* The worst window can always be slid to end where a pause does, so only those are looked at. */
void utilisation_add(utilisation *self, uint64_t started, uint64_t ended) {
    if (ended >= self->last_ended) absorb_since(self, started);
    started = max_size(started, self->last_ended);
    if (ended <= started) return;
    self->recent[self->count++ % RECENT_PAUSES] = (struct recent_pause){started, self->paused};
    self->paused += ended - started;
    self->last_ended = ended;
    for (unsigned i = 0; i < WINDOWS; i++) {
        self->oldest[i] = min_size(self->oldest[i], self->count - 1);
        uint64_t paused = paused_since(self, &self->oldest[i], excess(ended, window_ns[i]));
        self->most_paused[i] = max_size(self->most_paused[i], paused);
    }
}

double utilisation_least(const utilisation *self, unsigned window) {
    return 1 - (double)self->most_paused[window] / (double)window_ns[window];
}
