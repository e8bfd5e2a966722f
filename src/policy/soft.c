#include "policy/soft.h"

/* Above the first share of the heap, collections come too often to be worth a cache. Clearing aims
 * at the second, supposing that soft references hold all of the live data, in equal parts. */
#define NEAR_THE_LIMIT 0.75
#define COMFORTABLE 0.6

double soft_share_to_clear(size_t live, size_t capacity) {
    if ((double)live <= NEAR_THE_LIMIT * (double)capacity) return 0;
    return 1 - COMFORTABLE * (double)capacity / (double)live;
}

static size_t soft_count(const reference_state *last) {
    size_t count = 0;
    for (size_t i = 0; i < SOFT_AGE_CLASSES; i++) count += last->soft_kept[i];
    return count;
}

bool soft_any_kept(const reference_state *last) { return soft_count(last) != 0; }

uint64_t soft_next_cutoff(const reference_state *last, double share) {
    if (share >= 1) return UINT64_MAX;
    double wanted = share * (double)soft_count(last);
    if (wanted <= 0) return 0;
    size_t age_class = SOFT_AGE_CLASSES;
    for (size_t older = 0; (double)older < wanted;) older += last->soft_kept[--age_class];
    return last->soft_start - soft_class_age(age_class) + 1;
}
