/* Policy for marking a bare heap: beside the program or not, and with helpers or alone. */
#ifndef TENURE_BARE_H
#define TENURE_BARE_H

#include "base/base.h"

typedef struct lead_plan {
    double lead;        /* the share of a period that is left when marking starts */
    double ns_per_byte; /* of scanned objects, in the last collection that stopped the program
                           throughout */
    unsigned losses;    /* recent cycles that cost the program more than that would have */
    unsigned rest;      /* collections to go before the next try */
    bool fits; /* one helper could mark it all within a period, and it is worth the calls */
} lead_plan;

/* A first write to a watched page. */
enum { NS_PER_WRITTEN_PAGE = 1500 };

/* What is timed must come to less than this share of a whole pause, since the program also loses
 * huge pages, and cache lines to the helper, and collections come more often. */
#define WORTH_IT 0.65

static inline bool lead_pays(lead_plan plan) { return plan.fits && !plan.rest; }

/* `busy_ns` is the marking's time, summed over its workers. `holes` is the share of the free memory
 * that lies between objects, which have to be scanned again when it is filled. */
static inline lead_plan lead_after_pause(lead_plan plan, size_t scanned_bytes, uint64_t pause_ns,
                                         uint64_t busy_ns, uint64_t program_ns, double holes) {
    double share = (double)busy_ns / (double)(program_ns + 1);
    plan.ns_per_byte = (double)pause_ns / (double)(scanned_bytes + 1);
    plan.fits =
        pause_ns > TN_MICROSECONDS(1000) && pause_ns > program_ns / 8 && share * (1 + holes) < 0.55;
    plan.lead = share < 0.05 ? 0.05 : share;
    plan.rest -= plan.rest != 0;
    return plan;
}

/* `used` is the share of the period that went by before the helpers ran dry; zero if they did not.
 */
static inline lead_plan lead_after_cycle(lead_plan plan, size_t scanned_bytes, uint64_t paused_ns,
                                         size_t written_pages, double used) {
    double lead = used > 0 ? (plan.lead + 1.2 * used) / 2 : 1.3 * plan.lead;
    plan.lead = lead > 0.8 ? 0.8 : lead < 0.05 ? 0.05 : lead;
    bool lost = (double)(paused_ns + written_pages * NS_PER_WRITTEN_PAGE) >
                WORTH_IT * plan.ns_per_byte * (double)scanned_bytes;
    plan.losses = lost ? (unsigned)min_size(plan.losses + 1, 7) : (unsigned)excess(plan.losses, 1);
    plan.rest = lost && plan.losses > 1 ? 8U << plan.losses : 0;
    return plan;
}

/* Helpers slow a pause down if the heap is one long chain, or lines are slow to pass between CPUs.
 * So both ways are timed, and the slower is tried again now and then. */
typedef struct team_plan {
    double ns_per_work[2]; /* with helpers, and alone */
    unsigned pauses;
} team_plan;

static inline bool team_marks_alone(team_plan plan) {
    return (plan.ns_per_work[1] < plan.ns_per_work[0]) != (plan.pauses % 16 == 15);
}

static inline team_plan team_after_pause(team_plan plan, bool alone, size_t work,
                                         uint64_t nanoseconds) {
    double *rate = &plan.ns_per_work[alone], measured = (double)nanoseconds / (double)(work + 1);
    *rate = *rate > 0 && plan.pauses % 16 != 15 ? (*rate + measured) / 2 : measured;
    plan.pauses++;
    return plan;
}

#endif
