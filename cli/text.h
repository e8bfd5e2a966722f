/* What the command says: failures, quantities, and names that came from a file and so cannot be
 * trusted. Also allocation, whose failure is only one more message. */
#ifndef TENURE_CLI_TEXT_H
#define TENURE_CLI_TEXT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))

enum { EXIT_USAGE = 2 };

/* Prints "tenure: MESSAGE", escaped as by put_terminal, and exits with 1. */
_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1);

/* The same, but points to the help of `command`, which may be NULL, and exits with EXIT_USAGE. */
_Noreturn void fail_usage(const char *command, const char *format, ...) PRINTF_LIKE(2);

/* For when getopt_long, with options that start with ':', has returned ':' or '?'. */
_Noreturn void fail_option(int result, char **argv);

/* None of these returns NULL. `allocate` zeroes. `reserve` makes room for `count` elements, and at
 * least doubles `*capacity` when it must grow. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
void *reserve(void *array, size_t *capacity, size_t count, size_t size);

/* Returned by value, so that `format_size(n).text` can be an argument of printf. */
typedef struct quantity {
    char text[32];
} quantity;

quantity format_size(double bytes);       /* 512 B, 1.50 KiB, -23.4 MiB */
quantity format_time(double nanoseconds); /* 80 ns, 95.1 us, 1.20 s */
quantity format_count(int64_t count);     /* 1,234,567 */

/* These write any bytes as text. What is not UTF-8 becomes U+FFFD. Characters that control a
 * terminal or the direction of writing are spelled out, as in \u001b. */
void put_terminal(FILE *out, const char *text, size_t length);
void put_html(FILE *out, const char *text, size_t length); /* also fit for a quoted attribute */
void put_json(FILE *out, const char *text, size_t length); /* with quotes; also fit for <script> */

/* One line on standard error. */
void put_message(const char *message);

#endif
