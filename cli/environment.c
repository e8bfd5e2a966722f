#include "environment.h"

#include "paths.h"
#include "phrases.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define BLANKS " \t\r\n"
#define QUOTES "\"'"
#define SEPARATORS BLANKS ",;"

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

/* An empty part gets no separator: in a search path, that would mean the current directory. */
static void set_joined(const char *name, const char *first, const char *separator,
                       const char *second) {
    char *value = compose("%s%s%s", first, *first && *second ? separator : "", second);
    if (setenv(name, value, 1) != 0) fail("cannot set %s: %s", name, strerror(errno));
    free(value);
}

static char *find_our_libgc(void) {
    static const char *const places[] = {"../tenure" /* in the build tree */,
                                         TENURE_LIBGC_FROM_BIN};
    char *command = realpath("/proc/self/exe", NULL), *folder = NULL;
    if (!command) fail("cannot tell where this command is: /proc/self/exe: %s", strerror(errno));
    const char *bin = dirname(command);
    for (size_t i = 0; !folder && i < sizeof places / sizeof *places; i++) {
        char *library = compose("%s/%s/libgc.so.1", bin, places[i]);
        if (access(library, R_OK) == 0) folder = realpath(dirname(library), NULL);
        free(library);
    }
    if (!folder) fail("cannot find Tenure's libgc.so.1 in %s/%s", bin, TENURE_LIBGC_FROM_BIN);
    free(command);
    return folder;
}

void use_our_libgc(void) {
    char *folder = find_our_libgc();
    if (strpbrk(folder, ":;")) fail("LD_LIBRARY_PATH cannot hold %s: it has a ':' or ';'", folder);
    set_joined("LD_LIBRARY_PATH", folder, ":", variable("LD_LIBRARY_PATH"));
    free(folder);
}

void add_setting(const char *setting) {
    set_joined("TENURE_OPTIONS", variable("TENURE_OPTIONS"), ",", setting);
}

void add_value(const char *name, const char *value) {
    char *setting = compose("%s=%s", name, value);
    add_setting(setting);
    free(setting);
}

void add_file(const char *name, const char *pattern) {
    char *anchored = pattern_anchored(pattern);
    char quote = strchr(anchored, '"') ? '\'' : '"';
    if (strchr(anchored, quote)) fail("a file name cannot have both kinds of quote: %s", anchored);
    char *quoted = compose("%c%s%c", quote, anchored, quote);
    add_value(name, quoted);
    free(quoted);
    free(anchored);
}

static bool is_word(const char *start, size_t length, const char *word) {
    return length == strlen(word) && strncasecmp(start, word, length) == 0;
}

/* Moves past the value at `*cursor`, and returns a copy without its quotes; or NULL for `off`. */
static char *take_value(const char **cursor) {
    const char *start = *cursor + strspn(*cursor, BLANKS);
    bool quoted = *start && strchr(QUOTES, *start);
    const char *end = quoted ? strchrnul(start + 1, *start) : start + strcspn(start, SEPARATORS);
    *cursor = end + (quoted && *end);
    start += quoted;
    if (end == start || (!quoted && is_word(start, (size_t)(end - start), "off"))) return NULL;
    return compose("%.*s", (int)(end - start), start);
}

char *trace_setting(void) {
    char *found = NULL;
    for (const char *at = variable("TENURE_OPTIONS"); *(at += strspn(at, SEPARATORS QUOTES "-"));) {
        size_t length = strcspn(at, SEPARATORS "=");
        bool is_trace = is_word(at, length, "trace");
        at += length + strspn(at + length, BLANKS);
        if (*at != '=') continue;
        at++;
        char *value = take_value(&at);
        free(is_trace ? found : value);
        if (is_trace) found = value;
    }
    return found;
}
