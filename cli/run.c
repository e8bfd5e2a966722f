/* `tenure run`: sets the environment up, runs the program, and sums up the traces that it left. */
#include "commands.h"
#include "environment.h"
#include "launch.h"
#include "phrases.h"
#include "summary.h"

#include <errno.h>
#include <ftw.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: tenure run [OPTION...] [--] PROGRAM [ARGUMENT...]\n\n"
    "Runs a program that uses libgc or Tenure on Tenure, and then prints a summary of its\n"
    "pauses and memory on standard error. Signals and the exit status are passed on.\n\n"
    "Options:\n"
    "      --max-heap SIZE    Limit the heap, as in 512MiB\n"
    "      --pause-goal TIME  Aim for pauses no longer than this, as in 2ms\n"
    "      --log              Print a line for each collection\n"
    "      --report FILE      Write a page of charts and advice\n"
    "      --trace FILE       Keep the trace, for 'tenure report' or Perfetto\n"
    "      --snapshot FILE    Write the heap when it runs out and at exit, for 'tenure heap'\n"
    "      --profile FILE     Write sampled allocation stacks, for speedscope\n"
    "  -o, --option NAME[=VALUE]\n"
    "                         Set any option of TENURE_OPTIONS, as in -o gc_threads=2\n"
    "  -h, --help             Show this\n\n"
    "In the name of a trace, snapshot or profile, %p stands for the process id.";

enum { MAX_HEAP = 256, PAUSE_GOAL, LOG, REPORT, FILE_OPTION };

static const struct option options[] = {
    {"max-heap", required_argument, NULL, MAX_HEAP},
    {"pause-goal", required_argument, NULL, PAUSE_GOAL},
    {"log", no_argument, NULL, LOG},
    {"report", required_argument, NULL, REPORT},
    {"trace", required_argument, NULL, FILE_OPTION},
    {"snapshot", required_argument, NULL, FILE_OPTION},
    {"profile", required_argument, NULL, FILE_OPTION},
    {"option", required_argument, NULL, 'o'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

/* A mistake in a name should not cost a whole run. A folder whose name has a % is not judged. */
static const char *writable(const char *path) {
    const char *percent = strchr(path, '%');
    int error = percent && strchr(percent, '/') ? 0 : why_unwritable(path);
    if (error) fail("cannot write %s: %s", path, strerror(error));
    return path;
}

/* Returns false if all that was wanted was help. */
static bool take_options(int argc, char **argv, summary_options *summary) {
    for (int code, index = 0; (code = getopt_long(argc, argv, "+:o:h", options, &index)) != -1;) {
        const char *value = optarg ? optarg : "";
        if (optarg && !*value) fail_usage("run", "an option's value is empty");
        switch (code) {
        case MAX_HEAP: add_value("max_heap", value); break;
        case PAUSE_GOAL: add_value("pause_goal", value); break;
        case LOG: add_setting("log"); break;
        case REPORT: summary->report = writable(value); break;
        case FILE_OPTION: add_file(options[index].name, writable(value)); break;
        case 'o': add_setting(value); break;
        case 'h': return false;
        default: fail_option(code, argv);
        }
    }
    if (summary->report && strcmp(summary->report, "-") == 0)
        fail_usage("run", "--report needs a file, since standard output is the program's");
    if (optind == argc) fail_usage("run", "no program was given");
    return true;
}

/* ---- Traces that are only for the summary --------------------------------------------------- */

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    (void)remove(path);
    return 0;
}

static char *make_scratch(void) {
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent) parent = "/tmp";
    char *scratch = compose("%s/tenure-XXXXXX", parent);
    if (!mkdtemp(scratch)) fail("cannot make a folder in %s: %s", parent, strerror(errno));
    return scratch;
}

static char *traces_in(const char *scratch) {
    char *folder = pattern_for(scratch), *pattern = compose("%s/%%p.json", folder);
    free(folder);
    return pattern;
}

/* ---- The run -------------------------------------------------------------------------------- */

static ending run_and_summarise(char **arguments, const char *pattern,
                                const summary_options *summary) {
    listing earlier = list_files(pattern, NULL);
    ending end = launch(arguments);
    listing traces = list_files(pattern, &earlier);
    if (end.ran && !traces.count)
        remark("%s used no collector: it made no heap with Tenure or a shared libgc%s%s",
               arguments[0],
               summary->keeps_traces ? ", or its trace did not reach an ordinary file" : "",
               summary->report ? ", so there is no report" : "");
    summarise(&traces, summary);
    listing_free(&traces);
    listing_free(&earlier);
    return end;
}

int run_main(int argc, char **argv) {
    summary_options summary = {0};
    if (!take_options(argc, argv, &summary)) return puts(help) < 0;
    use_our_libgc();

    char *pattern = trace_setting();
    summary.keeps_traces = pattern != NULL;
    char *scratch = pattern ? NULL : make_scratch();
    if (scratch) pattern = traces_in(scratch);
    add_file("trace", pattern); /* anchored, wherever it came from */

    ending end = run_and_summarise(argv + optind, pattern, &summary);
    if (scratch) nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(scratch);
    free(pattern);
    return end_likewise(end);
}
