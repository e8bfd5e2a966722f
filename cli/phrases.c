#include "phrases.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

char *compose(const char *format, ...) {
    char *result;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&result, format, arguments);
    va_end(arguments);
    if (length < 0) fail("out of memory");
    return result;
}

void remark_and_free(char *message) {
    put_message(message);
    free(message);
}

/* Only none is 0%, and only all is 100%. */
quantity format_share(double share) {
    double percent = 100 * share;
    if (share > 0 && percent < 0.1) return (quantity){"under 0.1%"};
    if (share < 1) percent = fmin(percent, 99.9);
    int decimals = (share > 0 && percent < 9.95) || (share < 1 && percent > 99);
    quantity result;
    (void)snprintf(result.text, sizeof result.text, "%.*f%%", decimals, percent);
    return result;
}

quantity format_counted(size_t count, const char *noun) {
    quantity result = format_count((int64_t)count);
    size_t length = strlen(result.text);
    (void)snprintf(result.text + length, sizeof result.text - length, " %s%s", noun,
                   count == 1 ? "" : "s");
    return result;
}

quantity format_rate(double bytes_per_second) {
    quantity result;
    (void)snprintf(result.text, sizeof result.text, "%.28s/s", format_size(bytes_per_second).text);
    return result;
}
