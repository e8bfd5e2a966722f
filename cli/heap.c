/* tenure heap: its arguments. */
#include "heap.h"

#include "commands.h"
#include "text.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>

enum { DEFAULT_ROWS = 15, DEFAULT_PATHS = 3 };

static int show_help(void) {
    printf("Usage: tenure heap [OPTION...] SNAPSHOT\n"
           "       tenure heap [OPTION...] --why TYPE SNAPSHOT\n"
           "       tenure heap [OPTION...] OLD NEW\n\n"
           "Shows the types and objects that retain the most memory, or which types grew from one\n"
           "snapshot to another. An object retains what would be freed with it. The files are\n"
           ".heapsnapshot files from Tenure (TENURE_OPTIONS=snapshot=FILE) or from Node.\n\n"
           "Options:\n"
           "      --why TYPE  Show the shortest path from a root to an object of this type, and\n"
           "                  then the paths that lead to most of the others\n"
           "      --top N     Show N rows of each table (%d), or N paths (%d)\n"
           "      --all       Show everything, even the inner objects of lists and trees\n"
           "      --json      Write JSON, with sizes in bytes\n"
           "  -h, --help      Show this\n",
           DEFAULT_ROWS, DEFAULT_PATHS);
    return EXIT_SUCCESS;
}

static size_t parse_top(const char *text) {
    char *end;
    size_t top = strtoul(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || top == 0)
        fail_usage("heap", "--top needs a number above zero, not '%s'", text);
    return top;
}

int heap_main(int argc, char **argv) {
    static const struct option known[] = {
        {"why", required_argument, NULL, 'w'}, {"top", required_argument, NULL, 't'},
        {"all", no_argument, NULL, 'a'},       {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},      {0}};
    view_options options = {0};
    const char *why = NULL;
    for (int option; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        switch (option) {
        case 'w': why = optarg; break;
        case 't': options.top = parse_top(optarg); break;
        case 'a': options.all = true; break;
        case 'j': options.json = true; break;
        case 'h': return show_help();
        default: fail_option(option, argv);
        }
    }
    if (options.all && options.top) fail_usage("heap", "give --top or --all, not both");
    if (!options.top) options.top = options.all ? SIZE_MAX : why ? DEFAULT_PATHS : DEFAULT_ROWS;

    int files = argc - optind;
    if (why && files != 1) fail_usage("heap", "--why needs a type and one snapshot");
    if (files != 1 && files != 2) fail_usage("heap", "give one snapshot, or two to compare");
    if (why)
        show_why(argv[optind], why, options);
    else if (files == 1)
        show_summary(argv[optind], options);
    else
        show_growth(argv[optind], argv[optind + 1], options);
    return EXIT_SUCCESS;
}
