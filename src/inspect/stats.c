#include "inspect/stats.h"

static void tally_event(listener *base, const collection_event *event) {
    tally *self = (tally *)base;
    tn_stats *totals = &self->totals;
    uint64_t pause = event->ended - event->started;

    pthread_mutex_lock(&self->lock);
    totals->young_collections += event->kind == COLLECT_YOUNG;
    totals->full_collections += event->kind != COLLECT_YOUNG;
    totals->copying_scavenges += event->gear == TN_GEAR_COPY;
    totals->in_place_scavenges += event->gear == TN_GEAR_IN_PLACE;
    totals->untraced_scavenges += event->gear == TN_GEAR_UNTRACED;
    totals->compactions += event->compacted;
    totals->exhaustions += event->exhausted;
    totals->copied_bytes += event->copied_bytes;
    totals->promoted_bytes += event->promoted_bytes;
    totals->compacted_bytes += event->compacted_bytes;
    totals->paused_ns += pause;
    if (pause > totals->max_pause_ns) totals->max_pause_ns = pause;
    pthread_mutex_unlock(&self->lock);
}

void tally_init(tally *self, listener **listeners) {
    *self = (tally){.listener.notify = tally_event};
    pthread_mutex_init(&self->lock, NULL);
    event_subscribe(listeners, &self->listener);
}

void tally_destroy(tally *self) { pthread_mutex_destroy(&self->lock); }

tn_stats tally_read(tally *self) {
    pthread_mutex_lock(&self->lock);
    tn_stats totals = self->totals;
    pthread_mutex_unlock(&self->lock);
    return totals;
}
