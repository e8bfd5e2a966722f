/* Each rule looks for one trouble, and speaks only if the trace shows it. docs/command.md lists the
 * thresholds. */
#include "advice.h"

#include "phrases.h"

#include <math.h>
#include <stdio.h>

#define SAY(field, ...) ((void)snprintf(field, sizeof(field), __VA_ARGS__))

/* A program that is paused for this share of its run has something to gain. */
static const double COSTLY = 0.1;

typedef bool rule(const trace *run, const figures *sums, advice *out);

static bool ran_out(const trace *run, const figures *sums, advice *out) {
    (void)sums;
    for (size_t i = 0; i < run->pause_count; i++) {
        const trace_pause *pause = &run->pauses[i];
        if (!pause->exhausted) continue;
        out->title = "The heap ran out";
        SAY(out->evidence, "An allocation first failed at %s, with %s live and a limit of %s.",
            format_time(pause->start).text, format_size(pause->live).text,
            format_size(pause->max_heap).text);
        SAY(out->remedy, "Raise max_heap. If that much should not be live, run with --snapshot "
                         "and give the file to tenure heap, which shows what keeps it.");
        return true;
    }
    return false;
}

static bool is_tight(const trace *run, const figures *sums, advice *out) {
    double fullness = 0, live = 0, limit = 0;
    for (size_t i = 0; i < run->pause_count; i++) {
        const trace_pause *pause = &run->pauses[i];
        if (share_of(pause->live, pause->max_heap) <= fullness) continue;
        live = pause->live;
        limit = pause->max_heap;
        fullness = live / limit;
    }
    double paused = share_of(sums->paused, run->duration);
    double forced = share_of(
        sums->by_cause[CAUSE_REQUEST].total + sums->by_cause[CAUSE_STRESS].total, run->duration);
    if (fullness < (paused - forced >= COSTLY ? 0.5 : 0.8)) return false;
    out->title = "The heap is tight";
    SAY(out->evidence,
        "Live data reached %s, which is %s of the limit of %s. The program was paused for %s of "
        "its run.",
        format_size(live).text, format_share(fullness).text, format_size(limit).text,
        format_share(paused).text);
    SAY(out->remedy,
        "Collections come less often with more room. If there is memory to spare, try "
        "max_heap=%.0fMiB, three times the live data.",
        ceil(3 * live / MEBIBYTE));
    return true;
}

static bool took_last_resorts(const trace *run, const figures *sums, advice *out) {
    (void)run;
    const tally *outran = &sums->by_cause[CAUSE_OUTRAN_MARKING];
    const tally *no_room = &sums->by_cause[CAUSE_NO_ROOM];
    const tally *thrashing = &sums->by_cause[CAUSE_THRASHING];
    size_t count = outran->count + no_room->count + thrashing->count;
    if (!count) return false;
    bool was_late = 2 * outran->count > count;
    out->title = "The collector fell back on its last resort";
    SAY(out->evidence, "%s stopped the program throughout, for up to %s%s.",
        format_counted(count, "collection").text,
        format_time(fmax(outran->longest, fmax(no_room->longest, thrashing->longest))).text,
        was_late ? ". It tends to fill the heap before marking can finish"
                 : ". Ordinary collections were leaving too little room");
    SAY(out->remedy, "Raise max_heap%s.",
        was_late ? ", or give marking more helpers with gc_threads if there are idle CPUs"
                 : ", or keep less alive");
    return true;
}

/* A leak never levels off, so the second half of the run must show growth too. */
static bool only_grows(const trace *run, const figures *sums, advice *out) {
    const trace_pause *first = NULL, *halfway = NULL, *last = NULL;
    double peak = 0, previous = 0;
    for (size_t i = 0; i < run->pause_count; i++) {
        const trace_pause *pause = &run->pauses[i];
        if (pause->kind != PAUSE_FULL) continue;
        if (pause->live < 0.95 * peak) return false;
        peak = fmax(peak, pause->live);
        if (!first) first = pause;
        if (!halfway || pause->start <= run->duration / 2) halfway = pause;
        previous = last ? last->live : 0;
        last = pause;
    }
    size_t markings = sums->by_kind[PAUSE_FULL].count;
    if (!last || markings < 4 || last->live < 1.5 * first->live ||
        last->live < first->live + 4 * MEBIBYTE || last->live < 1.2 * halfway->live ||
        last->live <= previous)
        return false;
    out->title = "Live data only grows";
    SAY(out->evidence, "Over %s it went from %s to %s, and it was still rising at the last.",
        format_counted(markings, "full collection").text, format_size(first->live).text,
        format_size(last->live).text);
    SAY(out->remedy, "If the program is not meant to keep that much, it has a leak. Run with "
                     "--snapshot and give the file to tenure heap, which shows what keeps it.");
    return true;
}

/* A wait with no thread to name was for the collector's own helpers. */
static bool waited_long(const trace *run, const trace_pause *pause) {
    return pause->slowest_thread != 0 &&
           pause->safepoint >=
               fmax(MILLISECOND, (run->goal > 0 ? run->goal : 10 * MILLISECOND) / 2);
}

static bool is_slow_to_stop(const trace *run, const figures *sums, advice *out) {
    (void)sums;
    const trace_pause *worst = NULL;
    size_t count = 0;
    for (size_t i = 0; i < run->pause_count; i++) {
        const trace_pause *pause = &run->pauses[i];
        if (!waited_long(run, pause)) continue;
        count++;
        if (!worst || pause->safepoint > worst->safepoint) worst = pause;
    }
    if (!worst) return false;
    const char *name = trace_thread_name(run, worst->slowest_thread);
    out->title = "A thread was slow to stop";
    SAY(out->evidence,
        "%s had a long wait for a thread. The longest was %s, at %s, for thread "
        "%.0f%s%s%s.",
        format_counted(count, "collection").text, format_time(worst->safepoint).text,
        format_time(worst->start).text, worst->slowest_thread, *name ? " (" : "", name,
        *name ? ")" : "");
    SAY(out->remedy, "%s A thread is also late when there are more busy threads than CPUs.",
        run->is_libgc ? "See that it does not block the suspend signal."
                      : "Call tn_poll in its long loops, put its waits in TN_BLOCKING, and see "
                        "that it does not block the preemption signal.");
    return true;
}

static bool requests_often(const trace *run, const figures *sums, advice *out) {
    const tally *requests = &sums->by_cause[CAUSE_REQUEST];
    if (requests->count < 10 || requests->total < sums->all.total / 4 ||
        requests->total < run->duration / 50)
        return false;
    out->title = "The program asks for many collections";
    SAY(out->evidence, "It asked for %s, which took %s, or %s of its run.",
        format_count((int64_t)requests->count).text, format_time(requests->total).text,
        format_share(share_of(requests->total, run->duration)).text);
    SAY(out->remedy, "%s",
        run->is_libgc ? "Remove the calls of GC_gcollect that it can do without."
                      : "Remove the calls of tn_collect, tn_collect_young and tn_compact that it "
                        "can do without, or set advisory_requests to skip those that are not due.");
    return true;
}

/* Leaves out the pauses that other rules explain. */
static bool misses_goal(const trace *run, const figures *sums, advice *out) {
    if (!sums->over_goal) return false;
    tally missed = {0};
    for (size_t i = 0; i < run->pause_count; i++) {
        const trace_pause *pause = &run->pauses[i];
        bool ordinary = !is_collection(pause) || pause->cause == CAUSE_ALLOCATION;
        if (ordinary && pause->length > run->goal && !waited_long(run, pause))
            tally_add(&missed, pause->length);
    }
    if (missed.count < 3 || missed.count * 20 < sums->all.count) return false;
    out->title = "Pauses often miss the goal";
    SAY(out->evidence, "%s of %s pauses passed the goal of %s in ordinary work, and took up to %s.",
        format_count((int64_t)missed.count).text, format_count((int64_t)sums->all.count).text,
        format_time(run->goal).text, format_time(missed.longest).text);
    SAY(out->remedy, "Look for a busy machine, a fixed eden_size, or very many roots, which are "
                     "scanned in each pause. Otherwise raise pause_goal.");
    return true;
}

static bool promotes_garbage(const trace *run, const figures *sums, advice *out) {
    if (run->is_libgc || sums->by_kind[PAUSE_FULL].count < 3 ||
        sums->promoted < run->allocated / 2 || sums->promoted < 4 * sums->peak_live ||
        share_of(sums->paused, run->duration) < COSTLY)
        return false;
    out->title = "Objects die soon after they are promoted";
    SAY(out->evidence, "%s of the %s allocated became old, though at most %s was live.",
        format_size(sums->promoted).text, format_size(run->allocated).text,
        format_size(sums->peak_live).text);
    SAY(out->remedy, "Old objects cost more to free. A longer pause_goal and a larger max_heap "
                     "let eden grow, which gives them more time to die young.");
    return true;
}

static bool stops_for_long(const trace *run, const figures *sums, advice *out) {
    double longest = sums->by_cause[CAUSE_ALLOCATION].longest;
    if (!run->is_libgc || longest < 100 * MILLISECOND) return false;
    out->title = "Long pauses come with libgc's interface";
    SAY(out->evidence, "A collection took %s. With no write barrier, each marks all live data.",
        format_time(longest).text);
    SAY(out->remedy, "If such pauses matter, move to Tenure's native API, which has a young "
                     "generation and a pause goal.");
    return true;
}

static bool is_stressed(const trace *run, const figures *sums, advice *out) {
    (void)run;
    size_t count = sums->by_cause[CAUSE_STRESS].count;
    if (!count) return false;
    out->title = "The stress option is on";
    SAY(out->evidence, "It caused %s.", format_counted(count, "collection").text);
    SAY(out->remedy, "Turn it off before judging pauses or speed.");
    return true;
}

size_t advise(const trace *run, const figures *sums, advice list[MOST_ADVICE]) {
    static rule *const rules[] = {
        ran_out,         is_stressed,    is_tight,    took_last_resorts, only_grows,
        is_slow_to_stop, requests_often, misses_goal, promotes_garbage,  stops_for_long};
    _Static_assert(sizeof rules / sizeof *rules == MOST_ADVICE, "every rule may speak");
    size_t count = 0;
    for (size_t i = 0; i < MOST_ADVICE; i++) count += rules[i](run, sums, &list[count]);
    return count;
}
