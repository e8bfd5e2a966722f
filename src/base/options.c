#include "base/options.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define TIB (1024 * GIB)
#define SECOND TN_MILLISECONDS(1000)

/* The usual spelling of each unit comes first, and is the one that messages use. */
static const keyword size_units[] = {
    {"KiB", KIB}, {"MiB", MIB}, {"GiB", GIB}, {"TiB", TIB}, {"B", 1},    {"KB", KIB}, {"MB", MIB},
    {"GB", GIB},  {"TB", TIB},  {"Ki", KIB},  {"Mi", MIB},  {"Gi", GIB}, {"Ti", TIB}, {"K", KIB},
    {"M", MIB},   {"G", GIB},   {"T", TIB},   {"bytes", 1}, {NULL, 0},
};
static const keyword time_units[] = {
    {"ms", 1000000},     {"us", 1000},       {"ns", 1},         {"s", SECOND},
    {"µs", 1000},        {"μs", 1000},       {"usec", 1000},    {"sec", SECOND},
    {"seconds", SECOND}, {"second", SECOND}, {"msec", 1000000}, {NULL, 0},
};
static const keyword switch_values[] = {
    {"on", 1}, {"off", 0}, {"true", 1}, {"false", 0}, {"yes", 1},
    {"no", 0}, {"1", 1},   {"0", 0},    {NULL, 0},
};
static const keyword gear_values[] = {
    {"auto", TN_GEAR_AUTO},
    {"copy", TN_GEAR_COPY},
    {"in_place", TN_GEAR_IN_PLACE},
    {"untraced", TN_GEAR_UNTRACED},
    {NULL, 0},
};
static const keyword compaction_values[] = {
    {"auto", TN_COMPACT_AUTO}, {"always", TN_COMPACT_ALWAYS}, {NULL, 0}};

#define FIELD(name) #name, offsetof(tn_options, name), sizeof(((tn_options *)0)->name)

static const option all_options[] = {
    {FIELD(max_heap), OPTION_SIZE, size_units, MIN_HEAP, MAX_HEAP, 0,
     "3/4 of the machine's or the container's memory",
     "The most memory that the heap may use, side tables included. Setting it also lets the heap "
     "grow to four times the live data before a full collection, rather than about twice."},
    {FIELD(pause_goal), OPTION_TIME, time_units, TN_MICROSECONDS(50), 3600 * SECOND,
     TN_MILLISECONDS(10), NULL,
     "How long the program should be stopped at a time. It sizes eden, the slices of marking and "
     "each cycle's compaction."},
    {FIELD(gc_threads), OPTION_THREADS, NULL, 1, MAX_HELPERS, 0, "one less than the CPUs, up to 7",
     "The most helper threads. They start when there is first enough work for them. With 0 "
     "(`TN_NONE` in the struct), everything runs on the program's threads, and an idle heap is "
     "left as it is."},
    {FIELD(preempt_signal), OPTION_SIGNAL, NULL, 1, 64, 0, "SIGURG",
     "Stops a thread that reaches no safepoint: `SIGURG`, `SIGUSR1`, `SIGUSR2`, `SIGPWR`, "
     "`SIGXCPU`, "
     "`SIGXFSZ`, `SIGWINCH`, `SIGIO`, `SIGVTALRM`, `SIGPROF` or `SIGRTMIN+n`. With `off` "
     "(`TN_NONE` in the struct), every thread must poll."},
    {FIELD(advisory_requests), OPTION_SWITCH, switch_values, 0, 1, 0, NULL,
     "`tn_collect`, `tn_collect_young` and `tn_compact` collect only if that collection is at "
     "least half due."},
    {FIELD(log), OPTION_SWITCH, switch_values, 0, 1, 0, NULL,
     "Prints one line for each collection on standard error."},
    {FIELD(verify), OPTION_SWITCH, switch_values, 0, 1, 0, NULL,
     "Checks the whole heap before and after each collection. A missed barrier or a dangling "
     "reference is named by type and field, and aborts the program. A global that should be a root "
     "is named too."},
    {FIELD(stress), OPTION_COUNT, NULL, 1, 1000000000, 0, "off",
     "Collects at every Nth allocation or poll, and overwrites whatever is freed or moved with "
     "`0xdb` bytes. `stress` alone means 1."},
    {FIELD(eden_size), OPTION_SIZE, size_units, 32 * KIB, MAX_HEAP, 0, "follows survival",
     "Fixes how much is allocated between young collections, as far as there is room."},
    {FIELD(tenuring_age), OPTION_COUNT, NULL, 1, MAX_TENURING_AGE, 2, NULL,
     "An object is promoted by the young collection that it survives for the Nth time."},
    {FIELD(gear), OPTION_CHOICE, gear_values, 0, TN_GEAR_UNTRACED, 0, NULL,
     "Forces how young collections treat survivors. For tests and experiments."},
    {FIELD(compaction), OPTION_CHOICE, compaction_values, 0, TN_COMPACT_ALWAYS, 0, NULL,
     "`always` ends every full collection with a full compaction. For tests and experiments."},
    {FIELD(eager), OPTION_SWITCH, switch_values, 0, 1, 0, NULL,
     "Marks all the time, compacts in every cycle, and uses helpers even where they do not pay. "
     "For tests."},
    {FIELD(manual_finalizers), OPTION_SWITCH, switch_values, 0, 1, 0, NULL,
     "Starts no finalizer thread: finalizers run only in `tn_run_finalizers` and "
     "`tn_finalize_all`."},
    {FIELD(scan_statics), OPTION_SWITCH, switch_values, 0, 1, 0, NULL,
     "Makes the static data of the program, and of the libraries that it has loaded so far, a "
     "conservative root."},
    {FIELD(trace), OPTION_FILE, NULL, 0, 0, 0, "none",
     "Writes a [trace](inspecting.md#traces) of every collection."},
    {FIELD(snapshot), OPTION_FILE, NULL, 0, 0, 0, "none",
     "Writes a [snapshot](inspecting.md#snapshots) of the heap on the first exhaustion, and at "
     "exit."},
    {FIELD(profile), OPTION_FILE, NULL, 0, 0, 0, "none",
     "Samples allocations, and writes their [profile](inspecting.md#profiles) at exit."},
    {FIELD(snapshot_contents), OPTION_SWITCH, switch_values, 0, 1, 0, NULL,
     "Snapshots show the first bytes of objects that have no references."},
    {FIELD(snapshot_signal), OPTION_SIGNAL, NULL, 1, 64, 0, "off",
     "This signal also has a snapshot written, when the program next takes memory from the heap."},
    {FIELD(profile_interval), OPTION_SIZE, size_units, KIB, 64 * GIB, 0,
     "64KiB, or more where that would take over 0.5% of the time",
     "About how much is allocated between samples."},
    {0},
};

const option *option_table(void) { return all_options; }

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fields are read by their low bytes");

static uint64_t option_value(const option *entry, const tn_options *options) {
    uint64_t value = 0;
    memcpy(&value, (const char *)options + entry->offset, entry->width);
    return value;
}

void option_assign(const option *entry, tn_options *options, uint64_t value) {
    memcpy((char *)options + entry->offset, &value, entry->width);
}

spelling option_spell(const option *entry, uint64_t value) {
    bool has_units = entry->kind == OPTION_SIZE || entry->kind == OPTION_TIME;
    const keyword *best = NULL;
    for (const keyword *word = entry->keywords; word && word->name; word++) {
        bool fits = has_units ? value % word->value == 0 : value == word->value;
        if (fits && (!best || word->value > best->value)) best = word;
    }

    spelling result;
    if (best && !has_units) {
        (void)snprintf(result.letters, sizeof result.letters, "%s", best->name);
    } else {
        (void)snprintf(result.letters, sizeof result.letters, "%" PRIu64 "%s",
                       best ? value / best->value : value, best ? best->name : "");
    }
    return result;
}

/* A percent sign in the folder's name is doubled, so that it stands for itself. */
bool option_name_file(const option *entry, tn_options *options, option_paths *paths, text name) {
    char *path = paths->each[(entry->offset - offsetof(tn_options, trace)) / sizeof(char *)],
         folder[LONGEST_PATH / 4];
    size_t length = 0;
    if (name.length && *name.start != '/' && os_current_folder(folder, sizeof folder)) {
        for (const char *next = folder; *next; path[length++] = *next++) {
            if (*next == '%') path[length++] = '%';
        }
        if (length > 1) path[length++] = '/';
    }
    if (length + name.length >= LONGEST_PATH) {
        report("the name of the %s is over %d bytes long", entry->name, LONGEST_PATH - 1);
        return false;
    }
    memcpy(path + length, name.start, name.length);
    path[length + name.length] = '\0';
    option_assign(entry, options, name.length ? (uintptr_t)path : 0);
    return true;
}

static bool check_together(tn_options *options) {
    if (options->snapshot_signal == TN_NONE) options->snapshot_signal = 0;
    unsigned preempting =
        options->preempt_signal ? options->preempt_signal : (unsigned)os_signal_named(NULL);
    const char *fault = !options->snapshot ? "needs snapshot=FILE"
                        : options->snapshot_signal == preempting
                            ? "must not be the same as preempt_signal"
                            : NULL;
    if (options->snapshot_signal && fault) report("snapshot_signal %s", fault);
    return !options->snapshot_signal || !fault;
}

bool options_resolve(tn_options *options, option_paths *paths, const char *settings) {
    for (const option *entry = all_options; entry->name; entry++) {
        const char *name =
            entry->kind == OPTION_FILE ? (const char *)option_value(entry, options) : NULL;
        if (name && !option_name_file(entry, options, paths, (text){name, strlen(name)}))
            return false;
    }
    if (settings && !settings_parse(options, paths, settings)) return false;

    for (const option *entry = all_options; entry->name; entry++) {
        uint64_t value = option_value(entry, options);
        if (value == 0 || entry->kind == OPTION_FILE) {
            option_assign(entry, options, value | entry->preset);
        } else if (value == TN_NONE && option_may_be_none(entry)) {
            continue;
        } else if (entry->kind == OPTION_SIGNAL && !os_signal_is_usable((int)value)) {
            report("tn_options.%s is %" PRIu64 ", which is not a spare signal; try SIGURG",
                   entry->name, value);
            return false;
        } else if (value < entry->least || value > entry->most) {
            report("tn_options.%s is %s, but must be from %s to %s", entry->name,
                   option_spell(entry, value).letters, option_spell(entry, entry->least).letters,
                   option_spell(entry, entry->most).letters);
            return false;
        }
    }
    return check_together(options);
}
