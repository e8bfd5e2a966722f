#include "summary.h"

#include "advice.h"
#include "phrases.h"
#include "report.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A build may start thousands of programs. */
enum { MOST_SUMMARIES = 5 };

#define SHOW(...) ((void)fprintf(stderr, __VA_ARGS__))

static void print_pauses(const trace *run, const figures *sums) {
    if (!sums->all.count) {
        SHOW("  pauses   none\n");
        return;
    }
    const char *separator = " (";
    SHOW("  pauses   %s", format_count((int64_t)sums->all.count).text);
    for (int kind = 0; kind < PAUSE_KINDS; kind++) {
        size_t count = sums->by_kind[kind].count;
        if (!count) continue;
        SHOW("%s%s %s", separator, format_count((int64_t)count).text, pause_kind_names[kind]);
        separator = ", ";
    }
    SHOW("), %s in all, %s of the run\n", format_time(sums->paused).text,
         format_share(share_of(sums->paused, run->duration)).text);
    SHOW("  lengths  median %s, 99%% within %s, longest %s", format_time(sums->median).text,
         format_time(sums->p99).text, format_time(sums->all.longest).text);
    if (run->goal > 0)
        SHOW("; %s over the goal of %s", format_count((int64_t)sums->over_goal).text,
             format_time(run->goal).text);
    SHOW("\n");
}

static void print_summary(const trace *run, const figures *sums) {
    remark("%s (process %.0f, %s) ran for %s%s", run->program, run->process,
           run->is_libgc ? "libgc interface" : "native API", format_time(run->duration).text,
           run->ended ? "" : " before its trace was cut short");
    print_pauses(run, sums);
    SHOW("  memory   %s allocated, peak %s of %s", format_size(run->allocated).text,
         format_size(sums->peak_committed).text, format_size(run->max_heap).text);
    if (sums->by_kind[PAUSE_FULL].count) SHOW(", up to %s live", format_size(sums->peak_live).text);
    SHOW("\n");

    advice list[MOST_ADVICE];
    size_t count = advise(run, sums, list);
    for (size_t i = 0; i < count; i++) SHOW("  advice   %s\n", list[i].title);
}

void summarise_one(const char *path, const summary_options *options) {
    trace run = trace_read(path);
    figures sums = figures_of(&run);
    print_summary(&run, &sums);
    if (options->keeps_traces) {
        SHOW("  trace    ");
        put_terminal(stderr, path, strlen(path));
        SHOW("\n");
    }
    if (options->report) {
        if (is_same_file(path, options->report)) fail("the report would overwrite the trace");
        report_write(options->report, &run, &sums);
        SHOW("  report   ");
        put_terminal(stderr, options->report, strlen(options->report));
        SHOW("\n");
    }
    trace_free(&run);
}

/* A process of its own may fail or be interrupted, and the command still tidies up and ends as the
 * program did. */
static void summarise_apart(const char *path, const summary_options *options) {
    pid_t child = fork();
    if (child < 0) remark("cannot start a process to read %s: %s", path, strerror(errno));
    if (child > 0) waitpid(child, NULL, 0);
    if (child != 0) return;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    summarise_one(path, options);
    _exit(EXIT_SUCCESS);
}

void summarise(const listing *traces, const summary_options *options) {
    summary_options remaining = *options;
    for (size_t i = 0; i < traces->count && i < MOST_SUMMARIES; i++) {
        summarise_apart(traces->files[i].path, &remaining);
        remaining.report = NULL;
    }
    if (traces->count > MOST_SUMMARIES)
        remark("and %s with shorter traces",
               format_counted(traces->count - MOST_SUMMARIES, "more heap").text);
}
