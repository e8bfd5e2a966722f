#include "policy/soft.h"

/* Above the first share of the heap, collections come too often to be worth a cache. Clearing aims
 * at the second, supposing that soft references hold all of the live data, in equal parts. */
#define NEAR_THE_LIMIT 0.75
#define COMFORTABLE 0.6

static size_t soft_count(const reference_state *last) {
    size_t count = 0;
    for (size_t i = 0; i < SOFT_AGE_CLASSES; i++) count += last->soft_kept[i];
    return count;
}

bool soft_any_kept(const reference_state *last) { return soft_count(last) != 0; }

/* A cache can fill the rest of the heap in one cycle, so this goes by what will be found alive: the
 * lesser of two guesses, from how much of the growth lasted before, and from the new references. */
double soft_share_to_clear(soft_history *past, const reference_state *last, size_t live, size_t old,
                           size_t capacity) {
    if (!last->soft_cutoff && past->old_before > past->live_before)
        past->lasting_share = (double)excess(live, past->live_before) /
                              (double)(past->old_before - past->live_before);
    past->live_before = live;
    past->old_before = old;

    double by_growth =
        (past->lasting_share < 1 ? past->lasting_share : 1) * (double)excess(old, live);
    double by_count =
        (double)live * (double)last->soft_made / (double)max_size(soft_count(last), 1);
    double expected = (double)live + (by_growth < by_count ? by_growth : by_count);
    if (expected <= NEAR_THE_LIMIT * (double)capacity) return 0;
    double share = (expected - COMFORTABLE * (double)capacity) / (double)live;
    return share < 0.75 ? share : 0.75;
}

uint64_t soft_next_cutoff(const reference_state *last, double share) {
    if (share >= 1) return UINT64_MAX;
    double wanted = share * (double)soft_count(last);
    if (wanted <= 0) return 0;
    size_t age_class = SOFT_AGE_CLASSES;
    for (size_t older = 0; (double)older < wanted;) older += last->soft_kept[--age_class];
    return last->soft_start - soft_class_age(age_class) + 1;
}
