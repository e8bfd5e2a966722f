/* Fuzzes the reader of snapshots, and the three views of `tenure heap`. A file that one view takes,
 * all do; what they write as JSON is JSON; and sizes add up. */
#include "command.h"
#include "fuzz.h"
#include "heap.h"

#include <string.h>
#include <yajl/yajl_parse.h>

static view_options options;
static char type_name[64]; /* of one that can be asked for, or empty */

static void check_census(const char *path) {
    snapshot heap = snapshot_load(path);
    census counts = take_census(&heap);
    REQUIRE(counts.retained[ROOT_VERTEX] == counts.reachable.size && counts.unreachable.size >= 0);
    *type_name = '\0';
    for (size_t type = ROOTS_TYPE + 1; type < names_count(&heap.type_names); type++) {
        tally total = counts.types[type];
        REQUIRE(total.size <= total.retained && total.retained <= counts.reachable.size);
        name text = names_get(&heap.type_names, type);
        if (text.length < sizeof type_name && !memchr(text.text, '\0', text.length))
            (void)snprintf(type_name, sizeof type_name, "%.*s", (int)text.length, text.text);
    }
    census_free(&counts);
    snapshot_free(&heap);
}

static void summary(const char *path) { show_summary(path, options); }
static void why(const char *path) { show_why(path, type_name, options); }
static void why_misspelt(const char *path) { show_why(path, "cel", options); }
static void growth(const char *path) { show_growth(EARLIER_SNAPSHOT, path, options); }

static void check_view(void (*view)(const char *path), const char *path) {
    const char *output = run_command(view, path);
    REQUIRE(output && *output);
    if (!options.json) return;
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    REQUIRE(yajl_parse(parser, (const unsigned char *)output, strlen(output)) == yajl_status_ok);
    REQUIRE(yajl_complete_parse(parser) == yajl_status_ok);
    yajl_free(parser);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = set_input(data, size);
    if (!run_command(check_census, path)) return 0;
    bool all = size / 2 % 2;
    options = (view_options){.json = size % 2, .all = all, .top = all ? SIZE_MAX : 2};
    check_view(summary, path);
    check_view(growth, path);
    if (*type_name) check_view(why, path);
    run_command(why_misspelt, path);
    return 0;
}
