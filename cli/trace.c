/* An event's fields may come in any order, so they are gathered, and taken in when the event
 * closes. One that a crash cut short never does. Unknown events and fields are passed over. */
#include "trace.h"

#include "json.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT = 1 };
enum { EVENT_DEPTH = 1, FIELD_DEPTH, ARGUMENT_DEPTH };

const char *const pause_kind_names[PAUSE_KINDS] = {"young", "full", "assist"};
const char *const pause_cause_names[CAUSES] = {
    "allocation",
    "request",
    "stress",
    "new limit",
    "idle",
    "external memory",
    "last resort: allocation outran marking",
    "last resort: no room",
    "last resort: thrashing",
    "other",
};

typedef char word[TRACE_NAME_SIZE];

typedef struct {
    word name, category, given_name, interface, cause;
    double microseconds, lasted_microseconds, process, thread;
    double format, goal, objects;
    trace_pause pause;
    trace_sample sample;
} event;

typedef struct {
    size_t depth;
    const char *key;
    enum { NUMBER, WORD, FLAG } type;
    size_t offset;
} field;

static const field fields[] = {
    {FIELD_DEPTH, "name", WORD, offsetof(event, name)},
    {FIELD_DEPTH, "cat", WORD, offsetof(event, category)},
    {FIELD_DEPTH, "ts", NUMBER, offsetof(event, microseconds)},
    {FIELD_DEPTH, "dur", NUMBER, offsetof(event, lasted_microseconds)},
    {FIELD_DEPTH, "pid", NUMBER, offsetof(event, process)},
    {FIELD_DEPTH, "tid", NUMBER, offsetof(event, thread)},
    {ARGUMENT_DEPTH, "name", WORD, offsetof(event, given_name)},
    {ARGUMENT_DEPTH, "interface", WORD, offsetof(event, interface)},
    {ARGUMENT_DEPTH, "format", NUMBER, offsetof(event, format)},
    {ARGUMENT_DEPTH, "pause_goal_ns", NUMBER, offsetof(event, goal)},
    {ARGUMENT_DEPTH, "objects", NUMBER, offsetof(event, objects)},
    {ARGUMENT_DEPTH, "cause", WORD, offsetof(event, cause)},
    {ARGUMENT_DEPTH, "exhausted", FLAG, offsetof(event, pause.exhausted)},
    {ARGUMENT_DEPTH, "safepoint_ns", NUMBER, offsetof(event, pause.safepoint)},
    {ARGUMENT_DEPTH, "slowest_thread", NUMBER, offsetof(event, pause.slowest_thread)},
    {ARGUMENT_DEPTH, "before", NUMBER, offsetof(event, pause.before)},
    {ARGUMENT_DEPTH, "after", NUMBER, offsetof(event, pause.after)},
    {ARGUMENT_DEPTH, "promoted", NUMBER, offsetof(event, pause.promoted)},
    {ARGUMENT_DEPTH, "allocated", NUMBER, offsetof(event, pause.allocated)},
    {ARGUMENT_DEPTH, "live", NUMBER, offsetof(event, pause.live)},
    {ARGUMENT_DEPTH, "committed", NUMBER, offsetof(event, pause.committed)},
    {ARGUMENT_DEPTH, "max_heap", NUMBER, offsetof(event, pause.max_heap)},
    {ARGUMENT_DEPTH, "eden", NUMBER, offsetof(event, sample.eden)},
    {ARGUMENT_DEPTH, "survivors", NUMBER, offsetof(event, sample.survivors)},
    {ARGUMENT_DEPTH, "old", NUMBER, offsetof(event, sample.old)},
    {ARGUMENT_DEPTH, "free", NUMBER, offsetof(event, sample.free)},
    {ARGUMENT_DEPTH, "tables", NUMBER, offsetof(event, sample.tables)},
};

typedef struct {
    const char *path;
    trace run;
    size_t pause_capacity, sample_capacity, thread_capacity;
    bool has_heap;
    double final_objects, final_committed;

    size_t event_number;
    event event;
    bool in_arguments;
    const field *field; /* that the next value belongs to, if any */
    const field *bad;   /* that had an impossible value in this event, if any */
} reader;

/* ---- Events --------------------------------------------------------------------------------- */

static bool is(const char *text, const char *expected) { return strcmp(text, expected) == 0; }

/* The name's place in the list, or `count`. */
static size_t place_of(const char *name, const char *const *names, size_t count) {
    size_t place = 0;
    while (place < count && !is(name, names[place])) place++;
    return place;
}

static double nanoseconds(double microseconds) { return fmin(round(microseconds * 1000), 0x1p62); }

static void take_heap(reader *in, const event *heap) {
    if (in->has_heap) fail("%s holds the traces of several heaps, and not of one", in->path);
    if (heap->format != FORMAT)
        fail("%s is a trace in format %g, and this version of tenure reads format %d", in->path,
             heap->format, FORMAT);
    in->has_heap = true;
    in->run.process = heap->process;
    in->run.is_libgc = is(heap->interface, "libgc");
    in->run.goal = in->run.is_libgc ? 0 : heap->goal;
    in->run.max_heap = heap->pause.max_heap;
}

static void take_pause(reader *in, const event *seen) {
    trace *run = &in->run;
    trace_pause pause = seen->pause;
    pause.kind = (pause_kind)place_of(seen->name, pause_kind_names, PAUSE_KINDS);
    if (pause.kind == PAUSE_KINDS) return;
    pause.cause = (pause_cause)place_of(seen->cause, pause_cause_names, CAUSE_OTHER);
    pause.start = nanoseconds(seen->microseconds);
    pause.length = nanoseconds(seen->lasted_microseconds);
    run->pauses = reserve(run->pauses, &in->pause_capacity, run->pause_count + 1, sizeof pause);
    run->pauses[run->pause_count++] = pause;
}

static void add_sample(reader *in, double time, trace_sample sample) {
    trace *run = &in->run;
    sample.time = time;
    run->samples =
        reserve(run->samples, &in->sample_capacity, run->sample_count + 1, sizeof sample);
    run->samples[run->sample_count++] = sample;
}

static void take_thread(reader *in, const event *seen) {
    trace *run = &in->run;
    trace_thread thread = {.id = seen->thread};
    memcpy(thread.name, seen->given_name, sizeof thread.name);
    run->threads =
        reserve(run->threads, &in->thread_capacity, run->thread_count + 1, sizeof thread);
    run->threads[run->thread_count++] = thread;
}

static void take_event(reader *in, const event *seen) {
    trace *run = &in->run;
    if (is(seen->name, "process_name")) memcpy(run->program, seen->given_name, sizeof run->program);
    if (is(seen->name, "thread_name")) take_thread(in, seen);

    bool is_pause = is(seen->category, "pause");
    if (!is_pause && !is(seen->category, "tenure")) return;
    if (is(seen->name, "heap")) take_heap(in, seen);
    if (in->bad && in->has_heap)
        fail("%s is damaged: event %zu has an impossible \"%s\"", in->path, in->event_number,
             in->bad->key);
    if (is_pause) take_pause(in, seen);
    if (is(seen->name, "spaces")) add_sample(in, nanoseconds(seen->microseconds), seen->sample);
    if (is(seen->name, "end")) {
        run->ended = true;
        in->final_objects = seen->objects;
        in->final_committed = seen->pause.committed;
    }
    run->allocated = fmax(run->allocated, seen->pause.allocated);
    run->duration = fmax(run->duration,
                         nanoseconds(seen->microseconds) + nanoseconds(seen->lasted_microseconds));
}

/* ---- Tokens --------------------------------------------------------------------------------- */

static const field *find_field(const json_token *key) {
    for (const field *entry = fields; entry < fields + sizeof fields / sizeof *fields; entry++) {
        if (entry->depth == key->depth && key->length && *entry->key == *key->text &&
            json_is(key, entry->key))
            return entry;
    }
    return NULL;
}

/* Returns whether the value suits the field. */
static bool store(event *into, const field *entry, const json_token *value) {
    char *place = (char *)into + entry->offset;
    if (entry->type == FLAG) {
        *(bool *)place = value->kind == JSON_TRUE;
        return value->kind == JSON_TRUE || value->kind == JSON_FALSE;
    }
    if (entry->type == WORD) {
        size_t length = value->length < sizeof(word) ? value->length : sizeof(word) - 1;
        memcpy(place, value->text, length);
        place[length] = '\0';
        return value->kind == JSON_STRING;
    }
    uint64_t whole;
    double number = json_unsigned(value, &whole) ? (double)whole : json_double(value);
    if (!(number >= 0 && number <= 0x1p63)) return false;
    if (entry->depth == ARGUMENT_DEPTH && number < 1) number = 0; /* or a ratio could be infinite */
    memcpy(place, &number, sizeof number);
    return true;
}

/* A trace is an array. An object's first key tells which of Tenure's other files it may be. */
static void check_outermost(const reader *in, const json_token *token) {
    if (token->kind == JSON_KEY && json_is(token, "snapshot"))
        fail("%s is a heap snapshot, not a trace: give it to 'tenure heap'", in->path);
    if (token->kind == JSON_KEY && json_is(token, "$schema"))
        fail("%s looks like a profile, not a trace: open it in speedscope", in->path);
    if (token->kind != JSON_ARRAY && token->kind != JSON_END_ARRAY && token->kind != JSON_OBJECT)
        fail("%s is JSON, but not a trace that Tenure wrote: it is no array of events", in->path);
}

static void accept_token(void *state, const json_token *token) {
    reader *in = state;
    const field *expected = in->field;
    in->field = NULL;
    if (token->depth < EVENT_DEPTH || (token->depth == EVENT_DEPTH && token->kind == JSON_KEY)) {
        check_outermost(in, token);
    } else if (token->depth == EVENT_DEPTH) {
        if (token->kind == JSON_END_OBJECT) take_event(in, &in->event);
        in->event_number += token->kind == JSON_OBJECT;
        in->event = (event){0};
        in->bad = NULL;
    } else if (token->kind == JSON_KEY) {
        if (token->depth == FIELD_DEPTH) in->in_arguments = json_is(token, "args");
        if (token->depth == FIELD_DEPTH || in->in_arguments) in->field = find_field(token);
    } else if (expected && !store(&in->event, expected, token)) {
        in->bad = expected;
    }
}

/* ---- The whole ------------------------------------------------------------------------------ */

static int by_start(const void *left, const void *right) {
    return compare_numbers(((const trace_pause *)left)->start, ((const trace_pause *)right)->start);
}

static int by_time(const void *left, const void *right) {
    return compare_numbers(((const trace_sample *)left)->time, ((const trace_sample *)right)->time);
}

/* Spaces are sampled only around collections. The heap began empty, and the `end` event has its
 * last totals, whose growth is taken to be eden's. */
static void complete_samples(reader *in) {
    trace *run = &in->run;
    add_sample(in, 0, (trace_sample){0});
    qsort(run->samples, run->sample_count, sizeof *run->samples, by_time);
    if (!run->ended) return;
    double old = fmin(run->samples[run->sample_count - 1].old, in->final_objects);
    add_sample(in, run->duration,
               (trace_sample){.eden = in->final_objects - old,
                              .old = old,
                              .free = fmax(in->final_committed - in->final_objects, 0)});
}

trace trace_read(const char *path) {
    reader in = {.path = path};
    bool whole = json_read(path, JSON_MAY_BE_TRUNCATED, accept_token, &in);
    if (!in.has_heap && !whole) fail("%s is truncated: it breaks off before its heap event", path);
    if (!in.has_heap)
        fail("%s is JSON, but not a trace that Tenure wrote: it has no heap event", path);

    complete_samples(&in);
    trace run = in.run;
    if (run.pauses) qsort(run.pauses, run.pause_count, sizeof *run.pauses, by_start);
    for (size_t i = 0; i < run.pause_count; i++) {
        if (run.pauses[i].max_heap > 0) run.max_heap = run.pauses[i].max_heap;
    }
    if (!*run.program) memcpy(run.program, "program", sizeof "program");
    return run;
}

void trace_free(trace *run) {
    free(run->pauses);
    free(run->samples);
    free(run->threads);
}

const char *trace_thread_name(const trace *run, double id) {
    for (size_t i = run->thread_count; i-- > 0;) {
        if (run->threads[i].id == id) return run->threads[i].name;
    }
    return "";
}
