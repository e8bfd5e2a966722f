/* What `tenure run` prints on standard error when the program has ended. */
#ifndef TENURE_CLI_SUMMARY_H
#define TENURE_CLI_SUMMARY_H

#include "paths.h"

typedef struct {
    const char *report; /* where to write a page about the first trace, or NULL */
    bool keeps_traces;
} summary_options;

/* A trace that cannot be read is fatal. */
void summarise_one(const char *path, const summary_options *options);

/* Never fails: a trace that cannot be read is only named. */
void summarise(const listing *traces, const summary_options *options);

#endif
