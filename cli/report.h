/* The page that `tenure report` and `tenure run --report` write. */
#ifndef TENURE_CLI_REPORT_H
#define TENURE_CLI_REPORT_H

#include "figures.h"

#include <stdio.h>

/* "-" is standard output. Failure is fatal. */
void report_write(const char *path, const trace *run, const figures *sums);

/* The page's charts, for a trace that has a pause. */
void report_charts(FILE *out, const trace *run, const figures *sums);

#endif
