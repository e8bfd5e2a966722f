#include "text.h"

#include "progress.h"

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* ---- Failing -------------------------------------------------------------------------------- */

void put_message(const char *message) {
    progress_end();
    (void)fputs("tenure: ", stderr);
    put_terminal(stderr, message, strlen(message));
    (void)fputc('\n', stderr);
}

__attribute__((format(printf, 1, 0))) static void complain(const char *format, va_list arguments) {
    char message[8192];
    (void)vsnprintf(message, sizeof message, format, arguments);
    put_message(message);
}

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void fail_usage(const char *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "Try 'tenure %s%s--help'.\n", command ? command : "", command ? " " : "");
    exit(EXIT_USAGE);
}

void fail_option(int result, char **argv) {
    const char *word = argv[optind - 1];
    if (result == ':') fail_usage(argv[0], "%s needs a value", word);
    if (strncmp(word, "--", 2) == 0) fail_usage(argv[0], "there is no option '%s'", word);
    fail_usage(argv[0], "there is no option '-%c'", optopt);
}

/* ---- Allocation ----------------------------------------------------------------------------- */

static void *checked(void *memory, size_t count, size_t size) {
    if (!memory)
        fail("out of memory: no room for %s", format_size((double)count * (double)size).text);
    return memory;
}

void *allocate(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size), count, size);
}

void *reallocate(void *array, size_t count, size_t size) {
    return checked(reallocarray(array, count ? count : 1, size), count, size);
}

void *reserve(void *array, size_t *capacity, size_t count, size_t size) {
    if (array && count <= *capacity) return array;
    *capacity = count > 2 * *capacity ? count : 2 * *capacity;
    return reallocate(array, *capacity, size);
}

/* ---- Quantities ----------------------------------------------------------------------------- */

/* Three significant digits, in the first unit that needs no more. */
static quantity format_scaled(double value, double step, const char *const *units) {
    size_t unit = 0;
    for (; fabs(value) >= 999.5 && units[unit + 1]; unit++) value /= step;
    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    quantity result;
    (void)snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    return result;
}

quantity format_size(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL};
    return format_scaled(bytes, 1024, units);
}

quantity format_time(double nanoseconds) {
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    return format_scaled(nanoseconds, 1000, units);
}

quantity format_count(int64_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    quantity result = {{0}};
    char *next = result.text;
    for (int i = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0) *next++ = ',';
        *next++ = digits[i];
    }
    return result;
}

/* ---- Untrusted names ------------------------------------------------------------------------ */

enum { NOT_UTF8 = 0x110000 };

/* The character at `text`, and its length. A byte that starts none is NOT_UTF8. */
static uint32_t decode(const unsigned char *text, size_t available, size_t *length) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *length = 1;
    if (text[0] < 0x80) return text[0];
    size_t needed = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc0 || text[0] >= 0xf8 || needed > available) return NOT_UTF8;
    uint32_t code = text[0] & (0x7fU >> needed);
    for (size_t i = 1; i < needed; i++) {
        if ((text[i] & 0xc0) != 0x80) return NOT_UTF8;
        code = code << 6 | (text[i] & 0x3fU);
    }
    if (code < least[needed] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return NOT_UTF8;
    *length = needed;
    return code;
}

/* C0 and C1 controls, line separators, and marks that reorder the text around them. */
static bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* The ASCII characters in `special` go through `escape`. */
static void put_escaped(FILE *out, const char *text, size_t length, const char *special,
                        void (*escape)(FILE *out, uint32_t code)) {
    for (size_t at = 0, step; at < length; at += step) {
        uint32_t code = decode((const unsigned char *)text + at, length - at, &step);
        if (code == NOT_UTF8)
            (void)fputs("\xef\xbf\xbd", out);
        else if (is_control(code))
            (void)fprintf(out, "\\u%04" PRIx32, code);
        else if (code < 0x80 && strchr(special, (int)code))
            escape(out, code);
        else
            (void)fwrite(text + at, 1, step, out);
    }
}

static void escape_for_html(FILE *out, uint32_t code) {
    (void)fprintf(out, "&#%" PRIu32 ";", code);
}

static void escape_for_json(FILE *out, uint32_t code) {
    (void)fprintf(out, code == '"' || code == '\\' ? "\\%c" : "\\u%04x", (int)code);
}

void put_terminal(FILE *out, const char *text, size_t length) {
    put_escaped(out, text, length, "", escape_for_json);
}

void put_html(FILE *out, const char *text, size_t length) {
    put_escaped(out, text, length, "<>&\"'", escape_for_html);
}

void put_json(FILE *out, const char *text, size_t length) {
    (void)fputc('"', out);
    put_escaped(out, text, length, "\"\\<>&", escape_for_json);
    (void)fputc('"', out);
}
