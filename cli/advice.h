/* What a trace suggests doing, in plain words. A healthy run gets no advice. */
#ifndef TENURE_CLI_ADVICE_H
#define TENURE_CLI_ADVICE_H

#include "figures.h"

enum { MOST_ADVICE = 10 };

typedef struct {
    const char *title;
    char evidence[320]; /* It may quote a name from the trace. */
    char remedy[320];
} advice;

/* Fills in the list, gravest first, and returns its length. */
size_t advise(const trace *run, const figures *sums, advice list[MOST_ADVICE]);

#endif
