/* What each chart of the report shows. */
#include "page.h"
#include "phrases.h"
#include "plot.h"
#include "report.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    FILE *out;
    const trace *run;
    const figures *sums;
    axis time, lengths;
    point *points; /* room for any one series */
} easel;

enum { BARS_PER_DECADE = 4, MOST_BARS = 20 * BARS_PER_DECADE };
enum { WINDOWS = 64, PERIODS = 120 };

/* The order of drawing, in which each kind covers those before it. */
static const pause_kind rarest_last[PAUSE_KINDS] = {PAUSE_ASSIST, PAUSE_YOUNG, PAUSE_FULL};

static void open_card(FILE *out, const char *id, const char *title, int width) {
    put(out, "<section id='%s'%s><header><h2>%s</h2>", id,
        width == PLOT_WIDE ? " class='wide'" : "", title);
}

static void put_key(FILE *out, const char *style, const char *name) {
    put(out, "<span class='key'><i class='%s'></i>%s</span>", style, name);
}

static void put_kind_keys(const easel *on) {
    for (int kind = 0; kind < PAUSE_KINDS; kind++) {
        if (on->sums->by_kind[kind].count)
            put_key(on->out, pause_kind_names[kind], pause_kind_names[kind]);
    }
}

static void open_plot(const plot *chart, const char *description) {
    put(chart->out, "</header>\n");
    plot_begin(chart, description);
}

static void close_card(FILE *out) { put(out, "</section>\n"); }

/* ---- Heap size ------------------------------------------------------------------------------ */

static double sample_old(const trace_sample *sample) { return sample->old; }

static void draw_space(const easel *on, const plot *chart, const char *style,
                       double (*size_of)(const trace_sample *)) {
    const trace *run = on->run;
    for (size_t i = 0; i < run->sample_count; i++)
        on->points[i] = (point){run->samples[i].time, size_of(&run->samples[i])};
    plot_area(chart, style, on->points, run->sample_count);
}

static void draw_live(const easel *on, const plot *chart) {
    size_t count = 0;
    for (size_t i = 0; i < on->run->pause_count; i++) {
        const trace_pause *pause = &on->run->pauses[i];
        if (pause->kind == PAUSE_FULL) on->points[count++] = (point){pause_end(pause), pause->live};
    }
    plot_line(chart, "live", on->points, count);
    if (count <= 100) plot_dots(chart, "live", on->points, count);
}

static void chart_heap(const easel *on) {
    double peak = on->sums->peak_committed, limit = on->run->max_heap;
    bool shows_limit = limit > 0 && limit <= 2 * peak;
    axis sizes = axis_covering(UNIT_SIZE, shows_limit ? fmax(peak, limit) : peak);
    plot chart = {on->out, PLOT_WIDE, 210, on->time, sizes};

    open_card(on->out, "heap", "Heap size", chart.width);
    if (!on->run->is_libgc) put_key(on->out, "young", "young objects");
    put_key(on->out, "old", on->run->is_libgc ? "objects" : "old objects");
    put_key(on->out, "spare", "free, and side tables");
    if (on->sums->by_kind[PAUSE_FULL].count) put_key(on->out, "live", "live when marked");
    open_plot(&chart, "Heap size over time");
    draw_space(on, &chart, "spare", sample_committed);
    draw_space(on, &chart, on->run->is_libgc ? "old" : "young", sample_objects);
    if (!on->run->is_libgc) draw_space(on, &chart, "old", sample_old);
    draw_live(on, &chart);
    if (shows_limit) plot_level(&chart, limit, "limit");
    plot_end(&chart);
    close_card(on->out);
}

/* ---- Pauses --------------------------------------------------------------------------------- */

static axis axis_of_lengths(const trace *run, const figures *sums) {
    double shortest = run->goal > 0 ? run->goal : sums->all.longest;
    for (size_t i = 0; i < run->pause_count; i++) shortest = fmin(shortest, run->pauses[i].length);
    return axis_of_decades(UNIT_TIME, fmax(shortest, 1000),
                           fmax(sums->all.longest, run->goal) * 1.01);
}

static void chart_pauses(const easel *on) {
    plot chart = {on->out, PLOT_WIDE, 190, on->time, on->lengths};
    open_card(on->out, "pauses", "Pauses", chart.width);
    put_kind_keys(on);
    open_plot(&chart, "The length of each pause over time");
    if (on->run->goal > 0) plot_level(&chart, on->run->goal, "goal");
    for (int layer = 0; layer < PAUSE_KINDS; layer++) {
        size_t count = 0;
        for (size_t i = 0; i < on->run->pause_count; i++) {
            const trace_pause *pause = &on->run->pauses[i];
            if (pause->kind == rarest_last[layer])
                on->points[count++] = (point){pause->start, pause->length};
        }
        plot_dots(&chart, pause_kind_names[rarest_last[layer]], on->points, count);
    }
    plot_end(&chart);
    if (on->sums->by_kind[PAUSE_ASSIST].count)
        put(on->out, "<p class='note'>A collection stops every thread. An assist holds up only the "
                     "thread that is allocating.</p>");
    close_card(on->out);
}

static double bar_edge(const easel *on, double bar) {
    return on->lengths.least * pow(10, bar / BARS_PER_DECADE);
}

static void chart_distribution(const easel *on) {
    double counts[MOST_BARS][PAUSE_KINDS] = {{0}}, tallest = 0, kinds = 0;
    for (int kind = 0; kind < PAUSE_KINDS; kind++) kinds += on->sums->by_kind[kind].count > 0;
    for (size_t i = 0; i < on->run->pause_count; i++) {
        const trace_pause *pause = &on->run->pauses[i];
        int bar = (int)(log10(fmax(pause->length / on->lengths.least, 1)) * BARS_PER_DECADE);
        tallest = fmax(tallest, ++counts[bar][pause->kind]);
    }
    /* The rare long pauses matter most, and must not vanish beside the common ones. */
    axis heights =
        tallest > 50 ? axis_of_decades(UNIT_COUNT, 1, tallest) : axis_covering(UNIT_COUNT, tallest);
    plot chart = {on->out, PLOT_NARROW, 190, on->lengths, heights};
    open_card(on->out, "distribution", "Pauses by length", chart.width);
    put_kind_keys(on);
    open_plot(&chart, "How many pauses had each length");
    for (int bar = 0; bar < MOST_BARS; bar++) {
        double width = 0.9 / kinds, left = bar + 0.05;
        for (int kind = 0; kind < PAUSE_KINDS; kind++) {
            if (!on->sums->by_kind[kind].count) continue;
            if (counts[bar][kind] > 0)
                plot_bar(&chart, pause_kind_names[kind], bar_edge(on, left),
                         bar_edge(on, left + width), counts[bar][kind]);
            left += width;
        }
    }
    if (on->run->goal > 0) plot_marker(&chart, on->run->goal, "goal");
    plot_end(&chart);
    put(on->out, "<p class='note'>Half took at most %s, and 99%% at most %s.</p>",
        format_time(on->sums->median).text, format_time(on->sums->p99).text);
    close_card(on->out);
}

/* ---- Utilisation ---------------------------------------------------------------------------- */

static void draw_utilisation(const plot *chart, const char *style, const timeline *line) {
    point points[WINDOWS + 1];
    for (int i = 0; i <= WINDOWS; i++) {
        double span = fmax(line->duration / chart->x.least, 1);
        double window = chart->x.least * pow(span, (double)i / WINDOWS);
        points[i] = (point){window, timeline_utilisation(line, window)};
    }
    plot_line(chart, style, points, WINDOWS + 1);
}

static void note_utilisation(FILE *out, const timeline *line) {
    static const char *const names[] = {"1 ms", "10 ms", "100 ms", "1 s"};
    put(out, "<p class='note'>By length of window, the least share left to the program");
    for (int power = 0; power < 4 && MILLISECOND * pow(10, power) <= line->duration; power++) {
        put(out, "%s %s&nbsp;of&nbsp;%s", power ? "," : ":",
            format_share(timeline_utilisation(line, MILLISECOND * pow(10, power))).text,
            names[power]);
    }
    put(out, ".</p>");
}

static void chart_utilisation(const easel *on) {
    bool has_assists = on->sums->by_kind[PAUSE_ASSIST].count > 0;
    axis windows =
        axis_of_decades(UNIT_TIME, fmin(on->sums->all.longest / 2, MILLISECOND), on->run->duration);
    plot chart = {on->out, PLOT_NARROW, 190, windows, axis_covering(UNIT_SHARE, 1)};
    open_card(on->out, "utilisation", "Minimum mutator utilisation", chart.width);
    if (has_assists) put_key(on->out, "old", "collections");
    if (has_assists) put_key(on->out, "assist", "with assists");
    open_plot(&chart, "Minimum mutator utilisation by length of window");

    timeline all = timeline_of(on->run, true), stops = timeline_of(on->run, false);
    if (has_assists) draw_utilisation(&chart, "assist", &all);
    draw_utilisation(&chart, "old", &stops);
    plot_end(&chart);
    note_utilisation(on->out, &all);
    close_card(on->out);
    timeline_free(&all);
    timeline_free(&stops);
}

/* ---- Rates ---------------------------------------------------------------------------------- */

/* Bytes a second, in equal periods of the run. */
typedef struct {
    double period, per_second[PERIODS];
} rate;

/* The trace tells only how much there was between two collections, so that is spread evenly. */
static void spread(rate *over, double from, double to, double bytes) {
    to = fmax(to, from + 1);
    for (size_t i = (size_t)(from / over->period); i < PERIODS; i++) {
        double overlap =
            fmin(to, (double)(i + 1) * over->period) - fmax(from, (double)i * over->period);
        if (overlap < 0) break;
        over->per_second[i] += bytes * overlap / (to - from) / over->period * SECOND;
    }
}

static void find_rates(const trace *run, rate *allocation, rate *promotion) {
    double since = 0, allocated = 0;
    for (size_t i = 0; i < run->pause_count; i++) {
        const trace_pause *pause = &run->pauses[i];
        if (!is_collection(pause)) continue;
        spread(allocation, since, pause_end(pause), fmax(pause->allocated - allocated, 0));
        spread(promotion, since, pause_end(pause), pause->promoted);
        since = pause_end(pause);
        allocated = fmax(allocated, pause->allocated);
    }
    spread(allocation, since, run->duration, run->allocated - allocated);
}

static void draw_rate(const plot *chart, const char *style, const rate *series) {
    point points[2 * PERIODS];
    for (size_t i = 0; i < PERIODS; i++) {
        points[2 * i] = (point){(double)i * series->period, series->per_second[i]};
        points[2 * i + 1] = (point){(double)(i + 1) * series->period, series->per_second[i]};
    }
    plot_line(chart, style, points, 2 * PERIODS);
}

static void chart_rates(const easel *on) {
    rate allocation = {fmax(on->run->duration, 1) / PERIODS, {0}};
    rate promotion = allocation;
    find_rates(on->run, &allocation, &promotion);
    double peak = 0;
    for (size_t i = 0; i < PERIODS; i++)
        peak = fmax(peak, fmax(allocation.per_second[i], promotion.per_second[i]));

    plot chart = {on->out, PLOT_WIDE, 160, on->time, axis_covering(UNIT_RATE, peak)};
    bool promotes = !on->run->is_libgc;
    open_card(on->out, "rates", promotes ? "Allocation and promotion" : "Allocation", chart.width);
    put_key(on->out, "young", "allocated");
    if (promotes) put_key(on->out, "old", "promoted");
    open_plot(&chart, "Bytes a second over time");
    draw_rate(&chart, "young", &allocation);
    if (promotes) draw_rate(&chart, "old", &promotion);
    plot_end(&chart);
    close_card(on->out);
}

void report_charts(FILE *out, const trace *run, const figures *sums) {
    easel on = {out,
                run,
                sums,
                axis_exactly(UNIT_TIME, run->duration),
                axis_of_lengths(run, sums),
                allocate(run->pause_count + run->sample_count, sizeof(point))};
    chart_heap(&on);
    chart_pauses(&on);
    chart_distribution(&on);
    chart_utilisation(&on);
    chart_rates(&on);
    free(on.points);
}
