#include "inspect/stats.h"

static void count_collection(tally *self, const collection_event *event) {
    tn_stats *totals = &self->totals;
    totals->young_collections += event->kind == EVENT_YOUNG;
    totals->full_collections += event->kind == EVENT_FULL;
    totals->last_resorts += is_last_resort(event->cause);
    totals->copying_scavenges += event->gear == TN_GEAR_COPY;
    totals->in_place_scavenges += event->gear == TN_GEAR_IN_PLACE;
    totals->untraced_scavenges += event->gear == TN_GEAR_UNTRACED;
    totals->abandoned_scavenges += event->gave_up;
    totals->parallel_pauses += event->parallel;
    totals->compactions += event->compacted;
    totals->preemptions += event->preempted;
    totals->copied_bytes += event->copied_bytes;
    totals->promoted_bytes += event->promoted_bytes;
    totals->compacted_bytes += event->compacted_bytes;
    histogram_add(&self->time_to_safepoint, event->phase_ns[TN_PHASE_SAFEPOINT]);
}

static void tally_event(listener *base, const collection_event *event) {
    tally *self = (tally *)base;
    pthread_mutex_lock(&self->lock);
    for (int phase = 0; phase < TN_PHASES; phase++)
        self->totals.phase_ns[phase] += event->phase_ns[phase];
    if (event->kind < EVENT_BACKGROUND) {
        histogram_add(&self->pauses, event->ended - event->started);
        utilisation_add(&self->utilisation, event->started, event->ended);
        self->totals.pauses_over_goal += event->ended - event->started > self->pause_goal;
    }
    if (event->kind <= EVENT_FULL) count_collection(self, event);
    pthread_mutex_unlock(&self->lock);
}

void tally_init(tally *self, listener **listeners, uint64_t pause_goal) {
    self->listener.notify = tally_event;
    self->pause_goal = pause_goal;
    pthread_mutex_init(&self->lock, NULL);
    event_subscribe(listeners, &self->listener);
}

void tally_destroy(tally *self) { pthread_mutex_destroy(&self->lock); }

tn_stats tally_read(tally *self, uint64_t born) {
    pthread_mutex_lock(&self->lock);
    tn_stats stats = self->totals;
    stats.pauses = histogram_summary(&self->pauses);
    stats.time_to_safepoint = histogram_summary(&self->time_to_safepoint);
    stats.elapsed_ns = os_nanoseconds() - born;
    stats.program_share = 1 - (double)self->utilisation.paused / (double)(stats.elapsed_ns + 1);
    stats.least_share_1ms = utilisation_least(&self->utilisation, 0);
    stats.least_share_10ms = utilisation_least(&self->utilisation, 1);
    stats.least_share_100ms = utilisation_least(&self->utilisation, 2);
    pthread_mutex_unlock(&self->lock);
    return stats;
}
