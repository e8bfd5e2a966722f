/* Runs rounds of the random mutator for a given time, each with options and threads that follow
 * from the seed and the round's number, and checks that the process does not grow. */
#include "footprint.h"
#include "mutator/round.h"
#include "watchdog.h"

#include <errno.h>
#include <getopt.h>
#include <malloc.h>
#include <stdio.h>
#include <time.h>

static const char USAGE[] =
    "Usage: %s [OPTION...]\n"
    "  --seconds N   start rounds for this long (60)\n"
    "  --seed N      what all choices follow from (the time)\n"
    "  --round N     run only this round, again and again\n"
    "  --steps N     the most steps in a wave (200000)\n"
    "  --patience N  this many seconds with no progress is a hang (120); with 0 there is no\n"
    "                watchdog, and no second process\n";

enum { SECONDS, SEED, ROUND, STEPS, PATIENCE, SETTINGS };
static unsigned long settings[SETTINGS] = {[SECONDS] = 60, [STEPS] = 200000, [PATIENCE] = 120};
static const char *program;

enum { LONG_ROUND_EVERY = 16, LONG_WAVES = 24, WARMING_WAVES = 4 };

/* glibc keeps up to 40 MiB of the stacks of threads that have ended, each as two mappings. On one
 * heap, seven helpers, the keeper and the finalizer thread may start at any time. */
static const footprint OVER_HEAPS = {.resident_kib = 8 << 10, .mapped_mib = 160, .mappings = 48};
static const footprint ON_ONE_HEAP = {
    .resident_kib = 12 << 10, .mapped_mib = 256, .mappings = 64, .threads = 9};

static struct {
    unsigned long rounds, long_rounds, waves, steps;
    uint64_t young, full, compactions, preemptions, exhaustions;
    footprint warm, worn; /* of the long round that grew most */
} totals;

static footprint footprint_when_packed(void) {
    tn_compact(self);
    return measure_footprint();
}

static void run_waves(dice *choices, size_t count) {
    for (; count; count--, totals.waves++) run_wave(choices);
}

static void run_long_round(dice *choices) {
    run_waves(choices, WARMING_WAVES);
    footprint warm = footprint_when_packed();
    size_t used = stats().used_bytes;
    run_waves(choices, LONG_WAVES - WARMING_WAVES);
    tn_compact(self);
    footprint worn = expect_flat("one heap's waves", warm, ON_ONE_HEAP);
    assert_in_range(stats().used_bytes, 0, used + 2 * MIB);
    if (!totals.long_rounds++ || worn.resident_kib + totals.warm.resident_kib >
                                     totals.worn.resident_kib + warm.resident_kib) {
        totals.warm = warm;
        totals.worn = worn;
    }
}

static void run_round(unsigned long number) {
    dice choices = {.state = dice_next(&(dice){.state = settings[SEED]}) ^ number};
    round_plan plan = plan_round(&choices, MOST_MUTATORS, settings[STEPS] >> roll(&choices, 5));
    /* Statics may keep garbage, and tn_compact must not be a hint. */
    bool is_long = number % LONG_ROUND_EVERY == 2 && !plan.options.scan_statics &&
                   !plan.options.advisory_requests;
    size_t waves = is_long ? LONG_WAVES : 1 + roll(&choices, 2);
    leave_note("Seed %lu, round %lu: %zu waves of %u threads, with \"%s\"\n"
               "To repeat its options and operations: %s --seed %lu --round %lu --steps %lu",
               settings[SEED], number, waves, plan.threads, plan.settings, program, settings[SEED],
               number, settings[STEPS]);
    plan.show_life = show_life;
    round_begin(&plan);
    if (is_long) run_long_round(&choices);
    if (!is_long) run_waves(&choices, waves);

    tn_stats found = stats();
    totals.rounds++;
    totals.steps += waves * plan.threads * plan.steps;
    totals.young += found.young_collections;
    totals.full += found.full_collections;
    totals.compactions += found.compactions;
    totals.preemptions += found.preemptions;
    totals.exhaustions += found.exhaustions;
    round_end();
}

static void soak(void) {
    printf("Seed %lu\n", settings[SEED]);
    (void)fflush(stdout);
    footprint first = {0}, last;
    time_t started = time(NULL);
    do {
        run_round(settings[ROUND] ? settings[ROUND] : totals.rounds + 1);
        if (totals.rounds == 1) first = measure_footprint();
        last = expect_flat("the rounds so far", first, OVER_HEAPS);
    } while ((unsigned long)(time(NULL) - started) < settings[SECONDS]);

    printf("%lu rounds (%lu long), %lu waves, %lu steps\n", totals.rounds, totals.long_rounds,
           totals.waves, totals.steps);
    printf(
        "%ju young and %ju full collections, %ju compactions, %ju preemptions, %ju exhaustions\n",
        (uintmax_t)totals.young, (uintmax_t)totals.full, (uintmax_t)totals.compactions,
        (uintmax_t)totals.preemptions, (uintmax_t)totals.exhaustions);
    print_footprint("After the first heap:", first);
    print_footprint("After the last:", last);
    if (!totals.long_rounds) return;
    print_footprint("The long round that grew most:", totals.warm);
    print_footprint("At its end:", totals.worn);
}

static bool parse_arguments(int argc, char **argv) {
    static const struct option known[] = {
        {"seconds", required_argument, NULL, SECONDS},   {"seed", required_argument, NULL, SEED},
        {"round", required_argument, NULL, ROUND},       {"steps", required_argument, NULL, STEPS},
        {"patience", required_argument, NULL, PATIENCE}, {0}};
    for (int which; (which = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (which >= SETTINGS) return false;
        char *end;
        errno = 0;
        settings[which] = strtoul(optarg, &end, 10);
        if (*optarg >= '0' && *optarg <= '9' && !*end && !errno) continue;
        (void)fprintf(stderr, "--%s needs a whole number, not \"%s\"\n", known[which].name, optarg);
        return false;
    }
    return optind == argc;
}

int main(int argc, char **argv) {
    program = argv[0];
    settings[SEED] = (unsigned long)time(NULL);
    if (!parse_arguments(argc, argv)) {
        (void)fprintf(stderr, USAGE, program);
        return 2;
    }
    prepare_environment();
    mallopt(M_ARENA_MAX, 1); /* or each new arena would look like growth */
    return !run_watched(soak, settings[PATIENCE]);
}
