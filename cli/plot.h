/* Draws a chart as static SVG. Colours come from the page's style sheet, by class. However many
 * points a chart is given, what it writes is bounded by its size in pixels. */
#ifndef TENURE_CLI_PLOT_H
#define TENURE_CLI_PLOT_H

#include "text.h"

#include <stdbool.h>

typedef enum { UNIT_TIME, UNIT_SIZE, UNIT_RATE, UNIT_SHARE, UNIT_COUNT } unit;

typedef struct {
    unit unit;
    bool logarithmic;
    double least, most;
    double step; /* between labels: a difference, or if logarithmic a factor */
} axis;

/* From 0 to `most`, or to the next label above it. */
axis axis_exactly(unit measure, double most);
axis axis_covering(unit measure, double most);

/* Over whole powers of ten. */
axis axis_of_decades(unit measure, double least, double most);

enum { PLOT_WIDE = 1040, PLOT_NARROW = 500 };

typedef struct {
    FILE *out;
    int width, height;
    axis x, y;
} plot;

typedef struct {
    double x, y;
} point;

void plot_begin(const plot *chart, const char *description);
void plot_end(const plot *chart);

/* The points of a line or an area are in order of x. */
void plot_line(const plot *chart, const char *style, const point *points, size_t count);
void plot_area(const plot *chart, const char *style, const point *points, size_t count);
void plot_dots(const plot *chart, const char *style, const point *points, size_t count);

/* A bar is drawn tall enough to see, however small its value. */
void plot_bar(const plot *chart, const char *style, double left, double right, double value);

/* A labelled line right across the chart, and one from top to bottom. */
void plot_level(const plot *chart, double y, const char *name);
void plot_marker(const plot *chart, double x, const char *name);

#endif
