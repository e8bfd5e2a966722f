/* The report's order, and the parts of it that are words and tables. */
#include "advice.h"
#include "page.h"
#include "phrases.h"
#include "report.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

enum { LONGEST_LISTED = 5 };

static void put_heading(FILE *out, const trace *run) {
    put(out, "<header><h1>");
    put_text(out, run->program);
    put(out, "</h1><p>Process %.0f ran for %s on Tenure's %s, with a heap limit of %s",
        run->process, format_time(run->duration).text,
        run->is_libgc ? "replacement for libgc" : "native API", format_size(run->max_heap).text);
    if (run->goal > 0) put(out, " and a pause goal of %s", format_time(run->goal).text);
    put(out, ".</p></header>\n");
}

/* The detail follows, and then END_TILE. */
static void open_tile(FILE *out, const char *name, quantity value) {
    put(out, "<div><dt>%s</dt><dd>%s</dd><dd>", name, value.text);
}
#define END_TILE "</dd></div>\n"

static void put_tiles(FILE *out, const trace *run, const figures *sums) {
    put(out, "<dl id='figures'>\n");
    open_tile(out, "Time paused", format_share(share_of(sums->paused, run->duration)));
    put(out, "%s in %s" END_TILE, format_time(sums->paused).text,
        format_counted(sums->all.count, "pause").text);
    if (sums->all.count) {
        open_tile(out, "Longest pause", format_time(sums->all.longest));
        put(out, "median %s" END_TILE, format_time(sums->median).text);
    }
    if (sums->all.count && run->goal > 0) {
        double within = (double)(sums->all.count - sums->over_goal);
        open_tile(out, "Within the goal", format_share(within / (double)sums->all.count));
        put(out, "%s over" END_TILE, format_counted(sums->over_goal, "pause").text);
    }
    open_tile(out, "Peak memory", format_size(sums->peak_committed));
    if (sums->by_kind[PAUSE_FULL].count)
        put(out, "up to %s live", format_size(sums->peak_live).text);
    put(out, END_TILE);
    open_tile(out, "Allocated", format_size(run->allocated));
    put(out, "%s", format_rate(share_of(run->allocated, run->duration) * SECOND).text);
    if (!run->is_libgc)
        put(out, ", %s promoted", format_share(share_of(sums->promoted, run->allocated)).text);
    put(out, END_TILE "</dl>\n");
}

static void put_advice(FILE *out, const trace *run, const figures *sums) {
    advice list[MOST_ADVICE];
    size_t count = advise(run, sums, list);
    if (!count) return;
    put(out, "<section id='advice' class='wide' aria-label='Advice'>\n");
    for (size_t i = 0; i < count; i++) {
        put(out, "<h3>%s</h3><p>", list[i].title);
        put_text(out, list[i].evidence);
        put(out, " %s</p>\n", list[i].remedy);
    }
    put(out, "</section>\n");
}

static void put_tally(FILE *out, const char *name, const tally *sum) {
    if (!sum->count) return;
    put(out, "<tr><td>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>\n", name,
        format_count((int64_t)sum->count).text, format_time(sum->total).text,
        format_time(sum->longest).text);
}

static void open_tallies(FILE *out, const char *heading) {
    put(out, "<tr><th>%s</th><th>Count</th><th>Total</th><th>Longest</th></tr>\n", heading);
}

static void put_totals(FILE *out, const figures *sums) {
    put(out, "<section id='totals'><h2>Pauses by kind and cause</h2><table>\n");
    open_tallies(out, "Kind");
    for (int kind = 0; kind < PAUSE_KINDS; kind++)
        put_tally(out, pause_kind_names[kind], &sums->by_kind[kind]);
    open_tallies(out, "Cause of collection");
    for (int cause = 0; cause < CAUSES; cause++)
        put_tally(out, pause_cause_names[cause], &sums->by_cause[cause]);
    put(out, "</table></section>\n");
}

/* The next pause in order of length, and among equals of time; or NULL. */
static const trace_pause *next_longest(const trace *run, const trace_pause *previous) {
    const trace_pause *best = NULL;
    for (size_t i = 0; i < run->pause_count; i++) {
        const trace_pause *pause = &run->pauses[i];
        bool listed = previous && (pause->length > previous->length ||
                                   (pause->length == previous->length && pause <= previous));
        if (!listed && (!best || pause->length > best->length)) best = pause;
    }
    return best;
}

static void put_longest(FILE *out, const trace *run) {
    put(out, "<section id='longest'><h2>The longest pauses</h2><table>\n<tr><th>Kind and cause</th>"
             "<th>At</th><th>Length</th><th>To stop</th><th>Freed</th></tr>\n");
    const trace_pause *pause = NULL;
    for (int row = 0; row < LONGEST_LISTED && (pause = next_longest(run, pause)); row++) {
        bool collected = is_collection(pause);
        double freed = pause->before > pause->after ? pause->before - pause->after : 0;
        put(out, "<tr><td>%s%s%s</td><td>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>\n",
            pause_kind_names[pause->kind], collected ? ", " : "",
            collected ? pause_cause_names[pause->cause] : "", format_time(pause->start).text,
            format_time(pause->length).text, collected ? format_time(pause->safepoint).text : "",
            collected ? format_size(freed).text : "");
    }
    put(out, "</table></section>\n");
}

static void put_page(FILE *out, const trace *run, const figures *sums) {
    page_begin(out, run->program);
    put_heading(out, run);
    put(out, "<main>\n");
    if (!run->ended)
        put(out, "<section id='cut-short' class='wide'><h2>This trace was cut short</h2><p>The "
                 "program crashed, was killed, or is still running. The page shows what had been "
                 "written.</p></section>\n");
    put_tiles(out, run, sums);
    put_advice(out, run, sums);
    if (run->pause_count) {
        report_charts(out, run, sums);
        put_totals(out, sums);
        put_longest(out, run);
    } else {
        put(out, "<section class='wide'><p>The trace has no collections.</p></section>\n");
    }
    put(out, "</main>\n");
    page_end(out);
}

void report_write(const char *path, const trace *run, const figures *sums) {
    if (strcmp(path, "-") == 0) {
        put_page(stdout, run, sums);
        return;
    }
    (void)signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is reported like a full disk */
    FILE *out = fopen(path, "we");
    if (!out) fail("cannot write %s: %s", path, strerror(errno));
    put_page(out, run, sums);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed) fail("cannot write %s: %s", path, strerror(errno));
}
