/* The frame of a self-contained HTML page: its head and its style sheet. */
#ifndef TENURE_CLI_PAGE_H
#define TENURE_CLI_PAGE_H

#include "text.h"

/* Writes markup. Errors are left for the stream to remember. */
#define put(...) ((void)fprintf(__VA_ARGS__))

/* Writes a string that may have come from a file. */
void put_text(FILE *out, const char *text);

void page_begin(FILE *out, const char *title);
void page_end(FILE *out);

#endif
