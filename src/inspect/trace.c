#include "inspect/trace.h"

#include <inttypes.h>

static void put_time(tracer *self, const char *key, uint64_t nanoseconds) {
    output_format(&self->out, ",\"%s\":%" PRIu64 ".%03u", key, nanoseconds / 1000,
                  (unsigned)(nanoseconds % 1000));
}

static void put_name(tracer *self, const char *lead, const char *of, int thread, const char *name) {
    output_format(
        &self->out,
        "%s\n{\"name\":\"%s_name\",\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"args\":{\"name\":", lead,
        of, self->process, thread);
    output_string(&self->out, name, strlen(name));
    output_text(&self->out, "}}");
}

/* The calling thread's id. Its first event names it. */
static int traced_thread(tracer *self) {
    static OS_THREAD_LOCAL struct {
        uint64_t named_in;
        int id;
    } mine;
    if (mine.named_in == self->serial) return mine.id;
    mine.named_in = self->serial;
    mine.id = os_thread_id();
    put_name(self, ",", "thread", mine.id, os_thread_name().letters);
    return mine.id;
}

/* Leaves the event open, for its arguments. A slice is one with a length. */
static void open_event(tracer *self, const char *name, const char *category, char phase,
                       uint64_t start, uint64_t length) {
    int thread = traced_thread(self);
    output_room(&self->out, 4 * KIB); /* so that no flush comes in the middle of it */
    output_format(&self->out, ",\n{\"name\":\"%s\",\"cat\":\"%s\",\"ph\":\"%c\"%s", name, category,
                  phase, phase == 'i' ? ",\"s\":\"p\"" : "");
    put_time(self, "ts", start);
    if (phase == 'X') put_time(self, "dur", length);
    output_format(&self->out, ",\"pid\":%d,\"tid\":%d", self->process, thread);
}

static void put_slice(tracer *self, const char *name, const char *category, uint64_t start,
                      uint64_t length) {
    open_event(self, name, category, 'X', start, length);
    output_text(&self->out, "}");
}

static void put_spaces(tracer *self, uint64_t time, space_sizes sizes) {
    open_event(self, "spaces", "tenure", 'C', time, 0);
    output_format(
        &self->out,
        ",\"args\":{\"eden\":%zu,\"survivors\":%zu,\"old\":%zu,\"free\":%zu,\"tables\":%zu}}",
        sizes.eden, sizes.survivors, sizes.old, sizes.free, sizes.tables);
}

static const char *truth(bool value) { return value ? "true" : "false"; }

static void put_collection(tracer *self, const collection_event *event) {
    put_spaces(self, event->started, event->spaces_before);
    open_event(self, event->kind == EVENT_FULL ? "full" : "young", "pause", 'X', event->started,
               event->ended - event->started);
    output_format(
        &self->out,
        ",\"args\":{\"cause\":\"%s\",\"last_resort\":%s,\"exhausted\":%s,\"gear\":\"%s\","
        "\"safepoint_ns\":%" PRIu64
        ",\"slowest_thread\":%d,\"preempted\":%u,\"before\":%zu,\"after\":%zu,\"promoted\":%zu,"
        "\"allocated\":%zu,\"live\":%zu,\"committed\":%zu,\"max_heap\":%zu}}",
        cause_name(event->cause), truth(is_last_resort(event->cause)), truth(event->exhausted),
        gear_name(event->gear), event->phase_ns[TN_PHASE_SAFEPOINT], event->slowest_thread,
        event->preempted, event->bytes_before, event->bytes_after,
        event->promoted_bytes + event->born_old_bytes, event->allocated_bytes, event->live_bytes,
        event->committed_bytes, event->max_heap);
    uint64_t start = event->started;
    for (tn_phase phase = 0; phase <= TN_PHASE_COMPACT; phase++) {
        uint64_t length = min_size(event->phase_ns[phase], event->ended - start);
        if (length) put_slice(self, phase_name(phase), "phase", start, length);
        start += length;
    }
    put_spaces(self, event->ended, event->spaces_after);
    output_flush(&self->out);
}

static void open_trace(tracer *self, os_creation how, unsigned number) {
    static uint64_t traces;
    pthread_mutex_init(&self->lock, NULL);
    self->serial = FETCH_ADD(traces, 1) + 1;
    STORE(self->process, os_process_id());
    if (!output_open(&self->out, "trace", self->options->trace, how, number)) return;
    put_name(self, "[", "process", self->process, os_program_name());
    open_event(self, "heap", "tenure", 'i', 0, 0);
    output_format(
        &self->out,
        ",\"args\":{\"format\":1,\"interface\":\"%s\",\"max_heap\":%zu,\"pause_goal_ns\":%" PRIu64
        ",\"gc_threads\":%u}}",
        self->bare ? "libgc" : "native", self->max_heap, self->options->pause_goal, self->helpers);
    output_flush(&self->out);
}

/* A child of fork gets a file of its own, once it has a collection to tell of. */
static void put_event(tracer *self, const collection_event *event) {
    if (LOAD(self->process) != os_process_id()) {
        if (event->kind > EVENT_FULL) return;
        self->out.used = 0;
        output_close(&self->out, false);
        open_trace(self, OS_NEW, 0);
    }
    pthread_mutex_lock(&self->lock);
    uint64_t length = event->ended - event->started;
    switch (self->out.open && !self->out.failed ? event->kind : EVENT_START) {
    case EVENT_YOUNG:
    case EVENT_FULL: put_collection(self, event); break;
    case EVENT_ASSIST: put_slice(self, "assist", "pause", event->started, length); break;
    case EVENT_BACKGROUND:
        put_slice(self, event->marking ? "mark" : "sweep and tidy", "background", event->started,
                  length);
        break;
    case EVENT_SHARE:
        put_slice(self, phase_name(event->share_of), "phase", event->started, length);
        break;
    case EVENT_START: break;
    }
    pthread_mutex_unlock(&self->lock);
}

static void trace_event(listener *base, const collection_event *event) {
    if (event->kind == EVENT_START) return;
    int cancellation = cancellation_defer();
    put_event((tracer *)base, event);
    cancellation_restore(cancellation);
}

void trace_begin(tracer *self, listener **listeners, unsigned number) {
    int cancellation = cancellation_defer();
    open_trace(self, OS_REPLACING, number);
    cancellation_restore(cancellation);
    self->listener.notify = trace_event;
    event_subscribe(listeners, &self->listener);
}

void trace_end(tracer *self, const collection_event *last) {
    if (LOAD(self->process) != os_process_id()) return;
    int cancellation = cancellation_defer();
    pthread_mutex_lock(&self->lock);
    if (self->out.open) {
        open_event(self, "end", "tenure", 'i', last->ended, 0);
        output_format(&self->out,
                      ",\"args\":{\"allocated\":%zu,\"objects\":%zu,\"committed\":%zu}}\n]\n",
                      last->allocated_bytes, last->bytes_after, last->committed_bytes);
        output_close(&self->out, false);
    }
    pthread_mutex_unlock(&self->lock);
    cancellation_restore(cancellation);
}
