#include "figures.h"

#include "text.h"

#include <math.h>
#include <stdlib.h>

void tally_add(tally *sum, double length) {
    sum->count++;
    sum->total += length;
    sum->longest = fmax(sum->longest, length);
}

static int by_value(const void *left, const void *right) {
    return compare_numbers(*(const double *)left, *(const double *)right);
}

static void find_percentiles(figures *sums, const trace *run) {
    size_t count = run->pause_count;
    if (!count) return;
    double *lengths = allocate(count, sizeof *lengths);
    for (size_t i = 0; i < count; i++) lengths[i] = run->pauses[i].length;
    qsort(lengths, count, sizeof *lengths, by_value);
    sums->median = lengths[(count - 1) / 2];
    sums->p99 = lengths[(count * 99 - 1) / 100];
    free(lengths);
}

figures figures_of(const trace *run) {
    figures sums = {0};
    for (size_t i = 0; i < run->pause_count; i++) {
        const trace_pause *pause = &run->pauses[i];
        tally_add(&sums.all, pause->length);
        tally_add(&sums.by_kind[pause->kind], pause->length);
        if (is_collection(pause)) tally_add(&sums.by_cause[pause->cause], pause->length);
        sums.over_goal += run->goal > 0 && pause->length > run->goal;
        sums.promoted += pause->promoted;
        sums.peak_live = fmax(sums.peak_live, pause->live);
        sums.peak_committed = fmax(sums.peak_committed, pause->committed);
    }
    for (size_t i = 0; i < run->sample_count; i++) {
        sums.peak_committed = fmax(sums.peak_committed, sample_committed(&run->samples[i]));
    }
    find_percentiles(&sums, run);

    timeline line = timeline_of(run, true);
    sums.paused = line.paused;
    timeline_free(&line);
    return sums;
}

timeline timeline_of(const trace *run, bool with_assists) {
    timeline line = {.stalls = allocate(run->pause_count + 1, sizeof *line.stalls),
                     .duration = run->duration};
    struct stall *last = NULL;
    for (size_t i = 0; i < run->pause_count; i++) {
        const trace_pause *pause = &run->pauses[i];
        if (!with_assists && !is_collection(pause)) continue;
        if (!last || pause->start > last->end) {
            last = &line.stalls[line.count++];
            *last = (struct stall){pause->start, pause->start, line.paused};
        }
        line.paused += fmax(pause_end(pause) - last->end, 0);
        last->end = fmax(last->end, pause_end(pause));
    }
    return line;
}

void timeline_free(timeline *line) { free(line->stalls); }

/* The time paused before a moment. `cursor` only advances, so moments must not go back. */
static double paused_until(const timeline *line, size_t *cursor, double moment) {
    while (*cursor < line->count && line->stalls[*cursor].end <= moment) ++*cursor;
    if (*cursor == line->count) return line->paused;
    const struct stall *next = &line->stalls[*cursor];
    return next->paused_before + fmax(moment - next->start, 0);
}

/* A window loses no paused time by sliding until it opens with a stall or closes with the run, so
 * only those are tried. */
double timeline_utilisation(const timeline *line, double window) {
    window = fmin(window, line->duration);
    double worst = 0;
    size_t opening = 0, closing = 0;
    for (size_t i = 0; i < line->count; i++) {
        double start = fmin(line->stalls[i].start, line->duration - window);
        worst = fmax(worst, paused_until(line, &closing, start + window) -
                                paused_until(line, &opening, start));
    }
    return fmax(1 - share_of(worst, window), 0);
}
