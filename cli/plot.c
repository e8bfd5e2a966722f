#include "plot.h"

#include "page.h"
#include "phrases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Margins, and the grain to which dots and lines are thinned, in pixels. */
enum { LEFT = 72, RIGHT = 24, TOP = 14, BOTTOM = 24 };
enum { DOT_GRAIN = 4, LINE_GRAIN = 2 };

/* ---- Axes ----------------------------------------------------------------------------------- */

/* 1, 2 or 5 times a power of ten, in the unit that the labels will have. */
static double round_step(unit measure, double rough) {
    double scale = 1;
    while ((measure == UNIT_SIZE || measure == UNIT_RATE) && rough / scale > 200) scale *= 1024;
    double power = scale * pow(10, floor(log10(rough / scale)));
    double step = power * (rough <= power       ? 1
                           : rough <= 2 * power ? 2
                           : rough <= 5 * power ? 5
                                                : 10);
    return measure == UNIT_SHARE ? step : fmax(step, 1);
}

axis axis_exactly(unit measure, double most) {
    most = fmax(most, 1);
    return (axis){measure, false, 0, most, round_step(measure, most / 10)};
}

axis axis_covering(unit measure, double most) {
    most = fmax(most, 1);
    double step = round_step(measure, most / 5);
    return (axis){measure, false, 0, step * ceil(most / step), step};
}

axis axis_of_decades(unit measure, double least, double most) {
    double first = floor(log10(fmax(least, 1))), last = fmax(ceil(log10(fmax(most, 1))), first + 1);
    return (axis){measure, true, pow(10, first), pow(10, last), last - first > 7 ? 1000 : 10};
}

/* From 0 to 1. */
static double along(const axis *scale, double value) {
    value = fmin(fmax(value, scale->least), scale->most);
    if (scale->logarithmic) return log(value / scale->least) / log(scale->most / scale->least);
    return value / scale->most;
}

static double across(const plot *chart, double x) {
    return LEFT + along(&chart->x, x) * (chart->width - LEFT - RIGHT);
}

static double down(const plot *chart, double y) {
    return TOP + (1 - along(&chart->y, y)) * (chart->height - TOP - BOTTOM);
}

/* Turns "2.50 ms" into "2.5 ms", and "2.00 ms" into "2 ms". */
static quantity without_zeros(quantity label) {
    char *rest = strchr(label.text, ' '), *end = rest;
    if (!rest || !strchr(label.text, '.')) return label;
    while (end[-1] == '0') end--;
    if (end[-1] == '.') end--;
    memmove(end, rest, strlen(rest) + 1);
    return label;
}

static quantity label_of(const axis *scale, double value) {
    if (value == 0) return (quantity){"0"};
    switch (scale->unit) {
    case UNIT_TIME: return without_zeros(format_time(value));
    case UNIT_SIZE: return without_zeros(format_size(value));
    case UNIT_RATE: return without_zeros(format_rate(value));
    case UNIT_SHARE: return format_share(value);
    default: return format_count(llround(value));
    }
}

/* Finds the value of the nth label, if there is one. */
static bool find_tick(const axis *scale, int n, double *value) {
    *value = scale->logarithmic ? scale->least * pow(scale->step, n) : scale->step * n;
    return *value <= scale->most * (1 + 1e-9);
}

void plot_begin(const plot *chart, const char *description) {
    put(chart->out, "<svg viewBox='0 0 %d %d' role='img' aria-label='%s'>\n", chart->width,
        chart->height, description);
    double value;
    for (int n = 0; find_tick(&chart->y, n, &value); n++) {
        double y = down(chart, value);
        put(chart->out, "<path class='grid' d='M%d %.1fH%d'/>", LEFT, y, chart->width - RIGHT);
        put(chart->out, "<text x='%d' y='%.1f' text-anchor='end'>%s</text>\n", LEFT - 8, y + 4,
            label_of(&chart->y, value).text);
    }
    for (int n = 0; find_tick(&chart->x, n, &value); n++) {
        double x = across(chart, value);
        put(chart->out, "<path class='grid' d='M%.1f %dv5'/>", x, chart->height - BOTTOM);
        put(chart->out, "<text x='%.1f' y='%d' text-anchor='middle'>%s</text>\n", x,
            chart->height - 5, label_of(&chart->x, value).text);
    }
}

void plot_end(const plot *chart) { put(chart->out, "</svg>\n"); }

/* ---- Marks ---------------------------------------------------------------------------------- */

static void put_vertex(const plot *chart, const point *at) {
    put(chart->out, " %.1f,%.1f", across(chart, at->x), down(chart, at->y));
}

static int column_of(const plot *chart, const point *at) {
    return (int)across(chart, at->x) / LINE_GRAIN;
}

/* Of the points in each column, keeps the first, the lowest, the highest and the last. */
static void put_vertices(const plot *chart, const point *points, size_t count) {
    for (size_t first = 0, next; first < count; first = next) {
        int column = column_of(chart, &points[first]);
        size_t low = first, high = first;
        for (next = first + 1; next < count && column_of(chart, &points[next]) <= column; next++) {
            if (points[next].y < points[low].y) low = next;
            if (points[next].y > points[high].y) high = next;
        }
        for (size_t i = first; i < next; i++) {
            if (i == first || i == low || i == high || i == next - 1) put_vertex(chart, &points[i]);
        }
    }
}

void plot_line(const plot *chart, const char *style, const point *points, size_t count) {
    put(chart->out, "<polyline class='line %s' points='", style);
    put_vertices(chart, points, count);
    put(chart->out, "'/>\n");
}

void plot_area(const plot *chart, const char *style, const point *points, size_t count) {
    if (!count) return;
    put(chart->out, "<polygon class='area %s' points='", style);
    put_vertex(chart, &(point){points[0].x, 0});
    put_vertices(chart, points, count);
    put_vertex(chart, &(point){points[count - 1].x, 0});
    put(chart->out, "'/>\n");
}

/* Draws the first dot that falls in each cell of a grid. */
void plot_dots(const plot *chart, const char *style, const point *points, size_t count) {
    size_t columns = (size_t)chart->width / DOT_GRAIN + 1;
    bool *taken = allocate(columns * ((size_t)chart->height / DOT_GRAIN + 1), sizeof *taken);
    put(chart->out, "<path class='dots %s%s' d='", style, count > 300 ? " many" : "");
    for (size_t i = 0; i < count; i++) {
        double x = across(chart, points[i].x), y = down(chart, points[i].y);
        bool *cell = &taken[(size_t)y / DOT_GRAIN * columns + (size_t)x / DOT_GRAIN];
        if (!*cell) put(chart->out, "M%.0f %.0fh0", x, y);
        *cell = true;
    }
    put(chart->out, "'/>\n");
    free(taken);
}

void plot_bar(const plot *chart, const char *style, double left, double right, double value) {
    double base = down(chart, 0), height = fmax(base - down(chart, value), 3);
    put(chart->out, "<rect class='area %s' x='%.1f' y='%.1f' width='%.1f' height='%.1f'/>\n", style,
        across(chart, left) + 0.5, base - height,
        fmax(across(chart, right) - across(chart, left) - 1, 1), height);
}

void plot_level(const plot *chart, double y, const char *name) {
    put(chart->out, "<path class='rule' d='M%d %.1fH%d'/>", LEFT, down(chart, y),
        chart->width - RIGHT);
    put(chart->out, "<text class='rule' x='%d' y='%.1f'>%s %s</text>\n", LEFT + 4,
        down(chart, y) - 4, name, label_of(&chart->y, y).text);
}

void plot_marker(const plot *chart, double x, const char *name) {
    put(chart->out, "<path class='rule' d='M%.1f %dV%d'/>", across(chart, x), TOP,
        chart->height - BOTTOM);
    put(chart->out, "<text class='rule' x='%.1f' y='%d' text-anchor='middle'>%s</text>\n",
        across(chart, x), TOP - 4, name);
}
