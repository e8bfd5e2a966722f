#include "base/base.h"

#include <stdarg.h>
#include <stdio.h>

void report(const char *format, ...) {
    static const char prefix[] = "tenure: ";
    char line[1024];
    size_t length = (size_t)snprintf(line, sizeof line, "%s", prefix);

    va_list arguments;
    va_start(arguments, format);
    length += (size_t)vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    length = min_size(length, sizeof line - 1);

    /* Names and options come from users, and must not steer a terminal or forge a line. */
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)line[i] < ' ' || line[i] == '\x7f') line[i] = '?';
    }
    line[length] = '\n';
    os_write(OS_STANDARD_ERROR, line, length + 1);
}
