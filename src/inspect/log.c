#include "inspect/stats.h"

static double mebibytes(size_t bytes) { return (double)bytes / (double)MIB; }

static void log_event(listener *self, const collection_event *event) {
    (void)self;
    if (event->kind > EVENT_FULL) return;
    report("%.3fs %s (%s, %s%s%s%s%s%s%s) %.1f -> %.1f MiB, promoted %.1f, committed %.1f, pause "
           "%.3f ms",
           (double)event->started / 1e9, event->kind == EVENT_YOUNG ? "young" : "full",
           cause_name(event->cause),
           event->begun_in_background ? "marked in the background" : gear_name(event->gear),
           event->gave_up ? ", gave up" : "", event->marking ? ", marking" : "",
           event->parallel ? ", parallel" : "", event->preempted ? ", preempted" : "",
           event->compacted ? ", compacted" : "", event->exhausted ? ", exhausted" : "",
           mebibytes(event->bytes_before), mebibytes(event->bytes_after),
           mebibytes(event->promoted_bytes), mebibytes(event->committed_bytes),
           (double)(event->ended - event->started) / 1e6);
}

void log_init(listener *self, listener **listeners) {
    self->notify = log_event;
    event_subscribe(listeners, self);
}
