/* Chooses a round's options, and its size. */
#include "round.h"

#include "base/options.h"

#include <stdio.h>

typedef struct choice {
    const char *name;
    size_t percent; /* of rounds that set it */
    const char *values[8];
} choice;

static const choice choices_of_option[] = {
    {"max_heap", 50, {"2MiB", "4MiB", "6MiB", "10MiB", "16MiB", "64MiB", "512MiB"}},
    {"pause_goal", 70, {"50us", "100us", "300us", "1ms", "4ms", "20ms", "1s"}},
    {"gc_threads", 80, {"0", "1", "2", "3", "4", "5", "6", "7"}},
    {"preempt_signal", 25, {"off", "SIGPWR", "SIGWINCH", "SIGRTMIN+3"}},
    {"advisory_requests", 20, {"on"}},
    {"log", 5, {"on"}},
    {"verify", 70, {"on"}},
    {"stress", 15, {"7", "29", "200", "1000", "5000"}},
    {"eden_size", 60, {"32KiB", "64KiB", "128KiB", "256KiB", "1MiB", "8MiB"}},
    {"tenuring_age", 50, {"1", "2", "3", "4"}},
    {"gear", 45, {"copy", "in_place", "untraced"}},
    {"compaction", 15, {"always"}},
    {"eager", 50, {"on"}},
    {"manual_finalizers", 50, {"on"}},
    {"scan_statics", 5, {"on"}},
    {"trace", 15, {"trace"}},
    {"snapshot", 15, {"snapshot"}},
    {"profile", 15, {"profile"}},
    {"snapshot_contents", 30, {"on"}},
    {"snapshot_signal", 50, {"SIGRTMIN+5"}},
    {"profile_interval", 50, {"1KiB", "16KiB", "1MiB"}},
};

static const char *choose_value(dice *choices, const char *name) {
    for (size_t i = 0; i < COUNT_OF(choices_of_option); i++) {
        const choice *row = &choices_of_option[i];
        if (strcmp(row->name, name) != 0) continue;
        size_t count = 1;
        while (count < COUNT_OF(row->values) && row->values[count]) count++;
        return 99 - roll(choices, 100) < row->percent ? row->values[roll(choices, count)] : NULL;
    }
    fail_msg("the option %s needs a row in " __FILE__, name);
    return NULL;
}

static void choose_options(round_plan *plan, dice *choices) {
    static option_paths paths;
    size_t length = 0;
    for (const option *entry = option_table(); entry->name; entry++) {
        const char *value = choose_value(choices, entry->name);
        bool is_futile =
            strcmp(entry->name, "snapshot_signal") == 0 && !strstr(plan->settings, "snapshot=");
        if (!value || is_futile) continue;
        length += (size_t)snprintf(plan->settings + length, sizeof plan->settings - length,
                                   "%s%s=%s", length ? " " : "", entry->name, value);
    }
    assert_true(settings_parse(&plan->options, &paths, plan->settings));
}

round_plan plan_round(dice *choices, unsigned most_threads, size_t most_steps) {
    round_plan plan = {.steps = most_steps, .features = USE_ALL};
    choose_options(&plan, choices);
    plan.threads = roll(choices, 3) ? 1 + (unsigned)roll(choices, most_threads) : 1;
    plan.precise = ~(unsigned)roll(choices, 1U << MOST_MUTATORS);
    if (roll(choices, 2)) plan.features = (unsigned)roll(choices, USE_ALL + 1);

    /* Under stress, the whole heap is collected and checked again every few steps. */
    size_t stress = plan.options.stress;
    if (stress) plan.steps = min_size(plan.steps, 100 * stress);
    plan.steps = plan.steps / plan.threads + 1;
    plan.longest_list = 1 + (plan.steps << roll(choices, 6)) / 16;
    return plan;
}
