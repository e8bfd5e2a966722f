/* What a trace adds up to. Units are the trace's. */
#ifndef TENURE_CLI_FIGURES_H
#define TENURE_CLI_FIGURES_H

#include "trace.h"

typedef struct {
    size_t count;
    double total, longest;
} tally;

typedef struct {
    tally all, by_kind[PAUSE_KINDS];
    tally by_cause[CAUSES]; /* of collections */
    double median, p99;     /* of all pauses, by nearest rank */
    size_t over_goal;
    double paused; /* Time in which some thread was paused: overlaps count once. */
    double promoted, peak_live, peak_committed;
} figures;

void tally_add(tally *sum, double length);
figures figures_of(const trace *run);

/* A part of a whole that may be nothing. */
static inline double share_of(double part, double whole) { return whole > 0 ? part / whole : 0; }

/* The times at which the program was paused, merged so that none overlap. */
typedef struct {
    struct stall {
        double start, end;
        double paused_before; /* the length of all earlier stalls */
    } * stalls;
    size_t count;
    double paused, duration;
} timeline;

timeline timeline_of(const trace *run, bool with_assists);
void timeline_free(timeline *line);

/* Minimum mutator utilisation: the least share of any window of that length that was not paused.
 * A window longer than the run is the run. */
double timeline_utilisation(const timeline *line, double window);

#endif
