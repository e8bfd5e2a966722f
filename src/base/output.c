#include "base/output.h"

#include <stdarg.h>
#include <stdio.h>

static void note_failure(output *to, int error) {
    if (!error || to->failed) return;
    to->failed = true;
    report("cannot write the %s %.800s: %s", to->what, to->path, os_error_text(error));
}

static void name_file(output *to, const char *pattern, unsigned number) {
    const char *slash = strrchr(pattern, '/'), *base = slash ? slash + 1 : pattern,
               *dot = strrchr(base, '.');
    const char *extension = dot && dot != base ? dot : base + strlen(base);
    char *end = to->path, *last = to->path + LONGEST_PATH;
    for (const char *next = pattern;; next++) {
        if (next == extension && number) end += snprintf(end, 16, ".%u", number);
        if (!*next || end >= last) break;
        bool is_id = next[0] == '%' && next[1] == 'p';
        end += is_id ? snprintf(end, 16, "%d", os_process_id()) : snprintf(end, 2, "%c", *next);
        next += is_id || (next[0] == '%' && next[1] == '%');
    }
    *end = '\0';
}

bool output_open(output *to, const char *what, const char *pattern, os_creation how,
                 unsigned number) {
    to->what = what;
    to->failed = false;
    to->used = 0;
    int error;
    do {
        name_file(to, pattern, number++);
    } while (os_error_is_name_taken(error = os_file_create(&to->file, to->path, how)));
    note_failure(to, error);
    return to->open = !error;
}

void output_flush(output *to) {
    if (to->used && !to->failed)
        note_failure(to, os_file_write(&to->file, to->buffer, to->used, -1));
    to->used = 0;
}

void output_patch(output *to, size_t offset, const char *letters) {
    output_flush(to);
    if (!to->failed)
        note_failure(to, os_file_write(&to->file, letters, strlen(letters), (int64_t)offset));
}

bool output_close(output *to, bool remove_if_not) {
    output_flush(to);
    if (to->open) os_file_close(&to->file, to->failed && remove_if_not ? to->path : NULL);
    to->open = false;
    return !to->failed;
}

void output_format(output *to, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *room = output_room(to, KIB);
    to->used += min_size((size_t)vsnprintf(room, KIB, format, arguments), KIB - 1);
    va_end(arguments);
}

/* Zero if no character of several bytes starts here. */
static size_t utf8_length(const uint8_t *bytes, size_t count) {
    size_t length = *bytes >= 0xf0 ? 4 : *bytes >= 0xe0 ? 3 : 2;
    if (*bytes < 0xc2 || length > count) return 0;
    uint32_t letter = *bytes & (0xffU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return 0;
        letter = letter << 6 | (bytes[i] & 0x3fU);
    }
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    return letter >= least[length] && letter <= 0x10ffff && letter >> 11 != 0xd800 >> 11 ? length
                                                                                         : 0;
}

void output_string(output *to, const char *bytes, size_t count) {
    output_text(to, "\"");
    for (size_t i = 0, length; i < count; i += max_size(length, 1)) {
        uint8_t byte = (uint8_t)bytes[i];
        length = byte >= 0x7f ? utf8_length((const uint8_t *)bytes + i, count - i)
                              : byte >= ' ' && byte != '"' && byte != '\\';
        if (!length) output_format(to, "\\u%04x", byte);
        memcpy(output_room(to, length), bytes + i, length);
        to->used += length;
    }
    output_text(to, "\"");
}
