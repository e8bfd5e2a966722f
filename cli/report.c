/* The command line of `tenure report`. */
#include "report.h"

#include "commands.h"
#include "paths.h"
#include "phrases.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: tenure report TRACE [-o FILE]\n\n"
    "Turns a trace into one self-contained HTML page: heap size, pauses, minimum mutator\n"
    "utilisation, allocation and promotion rates, and advice. A trace comes from\n"
    "'tenure run --trace TRACE', or from trace=TRACE in TENURE_OPTIONS.\n\n"
    "Options:\n"
    "  -o, --output FILE  Where to write the page: report.html by default, or - for\n"
    "                     standard output\n"
    "  -h, --help         Show this";

int report_main(int argc, char **argv) {
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *output = "report.html";
    for (int letter; (letter = getopt_long(argc, argv, ":o:h", options, NULL)) != -1;) {
        if (letter == 'h') return puts(help) < 0;
        if (letter != 'o') fail_option(letter, argv);
        output = optarg;
    }
    if (optind == argc) fail_usage("report", "no trace was given");
    if (optind + 1 < argc) fail_usage("report", "a report is of one trace, not %d", argc - optind);
    if (is_same_file(argv[optind], output))
        fail("the report would overwrite the trace, %s", output);

    trace run = trace_read(argv[optind]);
    figures sums = figures_of(&run);
    report_write(output, &run, &sums);
    if (strcmp(output, "-") != 0) remark("wrote %s", output);
    trace_free(&run);
    return EXIT_SUCCESS;
}
