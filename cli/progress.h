/* A progress bar on standard error. It appears only at a terminal, once the work has taken long
 * enough to wonder about, and leaves nothing behind. */
#ifndef TENURE_CLI_PROGRESS_H
#define TENURE_CLI_PROGRESS_H

#include <stdint.h>

/* Reads the clock, so call it once in many steps. A `total` of zero is unknown. */
void progress_show(const char *activity, uint64_t done, uint64_t total);

/* Erases the bar. Call it before printing anything. */
void progress_end(void);

#endif
