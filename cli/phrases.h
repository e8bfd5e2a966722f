/* Pieces of the sentences that `run` and `report` write. */
#ifndef TENURE_CLI_PHRASES_H
#define TENURE_CLI_PHRASES_H

#include "text.h"

/* A new string, for the caller to free. */
char *compose(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

/* Prints "tenure: MESSAGE" on standard error, safely, and carries on. */
#define remark(...) remark_and_free(compose(__VA_ARGS__))
void remark_and_free(char *message);

quantity format_share(double share);                     /* 0%, 0.4%, 37%, 99.7%, 100% */
quantity format_counted(size_t count, const char *noun); /* 1 pause, 1,234 pauses */
quantity format_rate(double bytes_per_second);           /* 1.50 GiB/s */

#endif
