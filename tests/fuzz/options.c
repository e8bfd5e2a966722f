/* Fuzzes TENURE_OPTIONS. What is refused gets one line. What is accepted gets none, is in range,
 * and means the same when it is spelt out and read again. */
#include "base/options.h"
#include "fuzz.h"

#include <string.h>

static unsigned messages;

void __wrap_os_write(int descriptor, const char *line, size_t length);
void __wrap_os_write(int descriptor, const char *line, size_t length) {
    messages++;
    REQUIRE(descriptor == STDERR_FILENO && length > strlen("tenure: \n"));
    REQUIRE(line[length - 1] == '\n');
    for (size_t i = 0; i < length - 1; i++) REQUIRE((unsigned char)line[i] >= ' ');
    /* This would blame the program for what the text did. */
    REQUIRE(strncmp(line, "tenure: tn_options.", strlen("tenure: tn_options.")) != 0);
}

static uint64_t value_of(const option *entry, const tn_options *options) {
    uint64_t value = 0;
    memcpy(&value, (const char *)options + entry->offset, entry->width);
    return value;
}

static void check_spelling(const option *entry, uint64_t value) {
    char settings[100];
    (void)snprintf(settings, sizeof settings, "%s=%s", entry->name,
                   option_spell(entry, value).letters);
    tn_options again = {0};
    REQUIRE(settings_parse(&again, NULL, settings) && value_of(entry, &again) == value);
}

static void check_value(const option *entry, uint64_t value) {
    if (value == 0) {
        REQUIRE(entry->preset == 0);
    } else if (entry->kind == OPTION_FILE) {
        const char *path = (const char *)value;
        REQUIRE(*path == '/' && strlen(path) < LONGEST_PATH);
    } else if (value != TN_NONE || !option_may_be_none(entry)) {
        REQUIRE(value >= entry->least && value <= entry->most);
        REQUIRE(entry->kind != OPTION_SIGNAL || os_signal_is_usable((int)value));
        if (value != entry->preset) check_spelling(entry, value);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *settings = strndup((const char *)data, size);
    tn_options options = {0};
    option_paths paths;
    messages = 0;
    bool accepted = options_resolve(&options, &paths, settings);
    free(settings);
    REQUIRE(messages == !accepted);
    for (const option *entry = option_table(); accepted && entry->name; entry++)
        check_value(entry, value_of(entry, &options));
    return 0;
}
