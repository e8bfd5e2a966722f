/* Sequences of calls of the API: a round of the random mutator, whose options and operations are
 * read from the input. */
#include "fuzz.h"
#include "mutator/round.h"

enum { MOST_THREADS = 2, MOST_STEPS = 300 };

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer gives its type */
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    prepare_environment();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    dice choices = {.script = data, .left = size};
    round_plan plan = plan_round(&choices, MOST_THREADS, MOST_STEPS);
    plan.options.log = false;
    round_begin(&plan);
    run_wave(&choices);
    round_end();
    return 0;
}
