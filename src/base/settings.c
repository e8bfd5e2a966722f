/* The parser for TENURE_OPTIONS: `name` or `name=value`, separated by spaces or commas. Spaces may
 * also stand around the `=` and before a unit, so a word after a number is its unit unless it names
 * an option. */
#include "base/options.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n\"'"
#define SEPARATORS BLANKS ",;"
#define DIGITS "0123456789"
#define COMPLAIN(...) (report("TENURE_OPTIONS: " __VA_ARGS__), false)

static text take_word(const char **cursor) {
    *cursor += strspn(*cursor, BLANKS);
    text word = {*cursor, strcspn(*cursor, SEPARATORS "=")};
    *cursor += word.length;
    return word;
}

static bool take_equals(const char **cursor) {
    *cursor += strspn(*cursor, BLANKS);
    if (**cursor != '=') return false;
    ++*cursor;
    return true;
}

static const option *nearest_option(text name) {
    const option *best = option_table();
    for (const option *entry = best; entry->name; entry++) {
        /* Part of a name, such as `eden` or `heap`, is nearer to it than its length suggests. */
        if (text_distance(name, entry->name) == 0) return entry;
        if (name.length >= 4 && memmem(entry->name, strlen(entry->name), name.start, name.length))
            return entry;
        if (text_distance(name, entry->name) < text_distance(name, best->name)) best = entry;
    }
    return best;
}

/* Reads digits with at most one point. Not strtod, whose point depends on the locale. */
static text take_number(text word, double *number) {
    size_t whole = strspn(word.start, DIGITS), length = whole;
    if (word.start[length] == '.') length += 1 + strspn(word.start + length + 1, DIGITS);
    double scale = 1;
    *number = 0;
    for (size_t i = 0; i < length; i++) {
        if (i > whole) scale *= 10;
        if (i != whole) *number = *number * 10 + (word.start[i] - '0');
    }
    *number /= scale;
    return (text){word.start, length == 1 && whole == 0 ? 0 : length};
}

/* A unit that a space parts from its number, or nothing if the next word looks like a setting. */
static text take_detached_unit(const option *entry, const char **cursor) {
    const char *ahead = *cursor;
    text word = take_word(&ahead);
    size_t from_unit = text_distance(word, text_nearest(word, entry->keywords)->name);
    size_t from_option = text_distance(word, nearest_option(word)->name);
    if (take_equals(&ahead) || from_option < from_unit) return (text){*cursor, 0};
    return take_word(cursor);
}

/* The first usual unit that brings a number into range. */
static const keyword *guess_unit(const option *entry, double number) {
    for (const keyword *unit = entry->keywords; unit->name; unit++) {
        if (number * (double)unit->value >= (double)entry->least) return unit;
    }
    return entry->keywords;
}

static bool parse_quantity(const option *entry, text word, const char **cursor, uint64_t *value) {
    double number;
    text digits = take_number(word, &number);
    text unit = {word.start + digits.length, word.length - digits.length};
    bool is_count = entry->kind == OPTION_COUNT || entry->kind == OPTION_THREADS;
    if (!digits.length || (is_count && strspn(word.start, DIGITS) != word.length)) {
        return COMPLAIN("%s=%.*s is not a %s; try %s=%s", entry->name, TEXT_ARGUMENTS(word),
                        is_count ? "whole number" : "number with a unit", entry->name,
                        is_count                     ? "2"
                        : entry->kind == OPTION_SIZE ? "512MiB"
                                                     : "10ms");
    }
    if (!is_count && !unit.length) unit = take_detached_unit(entry, cursor);

    if (unit.length || (entry->kind == OPTION_TIME && number != 0)) {
        const keyword *scale = text_lookup(unit, entry->keywords);
        if (!scale) {
            const keyword *guess =
                unit.length ? text_nearest(unit, entry->keywords) : entry->keywords;
            if (number * (double)guess->value < (double)entry->least)
                guess = guess_unit(entry, number);
            return COMPLAIN("%s=%.*s%.*s has %s unit; did you mean %.*s%s?", entry->name,
                            TEXT_ARGUMENTS(digits), TEXT_ARGUMENTS(unit),
                            unit.length ? "an unknown" : "no", TEXT_ARGUMENTS(digits), guess->name);
        }
        number *= (double)scale->value;
    }
    if (number != 0 && !(number >= (double)entry->least && number <= (double)entry->most)) {
        uint64_t nearest = number < (double)entry->least ? entry->least : entry->most;
        return COMPLAIN("%s=%.*s%.*s is out of range; the nearest allowed is %s", entry->name,
                        TEXT_ARGUMENTS(digits), TEXT_ARGUMENTS(unit),
                        option_spell(entry, nearest).letters);
    }
    *value = (uint64_t)(number + 0.5);
    return true;
}

static bool parse_keyword(const option *entry, text word, uint64_t *value) {
    const keyword *found = text_lookup(word, entry->keywords);
    if (!found) {
        return COMPLAIN("%s=%.*s is not a known value; did you mean %s=%s?", entry->name,
                        TEXT_ARGUMENTS(word), entry->name,
                        text_nearest(word, entry->keywords)->name);
    }
    *value = found->value;
    return true;
}

static bool parse_signal(const option *entry, text word, uint64_t *value) {
    char name[16] = "";
    size_t prefix = word.length > 3 && text_distance((text){word.start, 3}, "sig") == 0 ? 3 : 0;
    if (word.length < sizeof name) memcpy(name, word.start + prefix, word.length - prefix);
    int number = strspn(name, DIGITS) == word.length && word.length < 3
                     ? (int)strtol(name, NULL, 10)
                     : os_signal_named(name);
    *value = (uint64_t)number;
    return os_signal_is_usable(number) ||
           COMPLAIN("%s=%.*s is not a spare signal; try SIGURG, SIGUSR2, SIGRTMIN+3 or off",
                    entry->name, TEXT_ARGUMENTS(word));
}

static bool parse_value(const option *entry, const char **cursor, uint64_t *value) {
    /* A count whose default is off can be switched on, like a switch. */
    bool switchable =
        entry->kind == OPTION_SWITCH || (entry->kind == OPTION_COUNT && !entry->preset);
    if (!take_equals(cursor)) {
        if (strspn(*cursor, DIGITS)) {
            text word = take_word(cursor);
            return COMPLAIN("%s needs \"=\" before its value, as in %s=%.*s", entry->name,
                            entry->name, TEXT_ARGUMENTS(word));
        }
        *value = 1;
        return switchable ||
               COMPLAIN(
                   "%s needs a value, as in %s=%s", entry->name, entry->name,
                   entry->kind == OPTION_SIGNAL
                       ? "SIGUSR2"
                       : option_spell(entry, entry->preset ? entry->preset : entry->least).letters);
    }
    text word = take_word(cursor);
    if (entry->kind == OPTION_SWITCH || entry->kind == OPTION_CHOICE) {
        return parse_keyword(entry, word, value);
    }
    bool is_zero = word.length && strspn(word.start, "0") == word.length;
    if (option_may_be_none(entry) && (is_zero || text_distance(word, "off") == 0)) {
        *value = TN_NONE;
        return true;
    }
    if (entry->kind == OPTION_SIGNAL) return parse_signal(entry, word, value);
    if (switchable && (text_distance(word, "on") == 0 || text_distance(word, "off") == 0)) {
        *value = text_distance(word, "on") == 0;
        return true;
    }
    return parse_quantity(entry, word, cursor, value);
}

/* A name in quotes may have spaces and commas, and `off` is no file. */
static bool parse_file(const option *entry, const char **cursor, tn_options *options,
                       option_paths *paths) {
    bool has_value = take_equals(cursor);
    *cursor += strspn(*cursor, " \t");
    char quote[] = {**cursor, '\0'};
    bool quoted = *quote == '"' || *quote == '\'';
    text name = {*cursor + quoted, strcspn(*cursor + quoted, quoted ? quote : SEPARATORS)};
    *cursor = name.start + name.length;
    if (!has_value || !name.length)
        return COMPLAIN("%s needs a file's name, as in %s=out.json", entry->name, entry->name);
    if (quoted && !**cursor)
        return COMPLAIN("the name of the %s has no closing quote", entry->name);
    if (!quoted && text_distance(name, "off") == 0) name.length = 0;
    return option_name_file(entry, options, paths, name);
}

bool settings_parse(tn_options *options, option_paths *paths, const char *settings) {
    for (const char *cursor = settings; *(cursor += strspn(cursor, SEPARATORS));) {
        cursor += strspn(cursor, "-");
        text name = take_word(&cursor);
        const option *entry = nearest_option(name);
        if (text_distance(name, entry->name) != 0) {
            return COMPLAIN("unknown option \"%.*s\"; did you mean \"%s\"?", TEXT_ARGUMENTS(name),
                            entry->name);
        }
        uint64_t value = 0;
        if (entry->kind == OPTION_FILE) {
            if (!parse_file(entry, &cursor, options, paths)) return false;
            continue;
        }
        if (!parse_value(entry, &cursor, &value)) return false;
        option_assign(entry, options, value);
    }
    return true;
}
