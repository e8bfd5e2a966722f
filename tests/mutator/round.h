/* The random mutator, as its users see it.
 *
 * A round is the life of one heap. In each of its waves, some new threads each build a graph and a
 * shadow of it, use the rest of the API on the way, and abort the process at the first thing that
 * is not as it should be. After a wave, all that it made must die.
 *
 * The same dice give the same options, and the same kinds of operation in the same order. What an
 * operation finds behind a weak reference, or from another thread, depends on timing. */
#ifndef TEST_ROUND_H
#define TEST_ROUND_H

#include "dice.h"
#include "support.h"

enum { MOST_MUTATORS = 8, LONGEST_SETTINGS = 512 };

/* The groups of operations, beside those on a thread's own graph. */
typedef enum {
    USE_THREADS = 1,
    USE_CONTROL = 2,
    USE_STEERING = 4,
    USE_KIT = 8,
    USE_FILES = 16,
    USE_FORK = 32,
    USE_ALL = 63,
} feature;

typedef struct round_plan {
    tn_options options;              /* its files go in a temporary folder, whatever their names */
    char settings[LONGEST_SETTINGS]; /* the same as text, if plan_round chose them */
    unsigned features;
    unsigned threads;
    unsigned precise; /* a bit for each thread */
    size_t steps;     /* of each thread in each wave */
    size_t longest_list;
    void (*show_life)(void); /* if not NULL, each thread calls it every few steps */
} round_plan;

/* Random options and all the rest, with fewer steps where each is slow. */
round_plan plan_round(dice *choices, unsigned most_threads, size_t most_steps);

/* These make and destroy `heap`, and attach the caller. */
void round_begin(const round_plan *plan);
void round_end(void);

void run_wave(dice *choices);

#endif
