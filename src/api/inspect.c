/* Entry points for snapshots and profiles. */
#include "cycle/inspection.h"
#include "inspect/census.h"

/* The collection drops the entries of weak tables whose keys have died. */
bool tn_write_snapshot(tn_thread *self, const char *file) {
    tn_collect(self);
    return write_snapshot(tn_heap_of(self), file);
}

bool tn_write_profile(tn_thread *self, const char *file) {
    mutator_expect_free_to_collect(mutator_of(self), "tn_write_profile");
    return write_profile(tn_heap_of(self), file);
}

void tn_set_names(tn_heap *heap, const tn_names *names) {
    heap_lock(heap);
    heap->inspection.names = names ? *names : (tn_names){0};
    heap_unlock(heap);
}

void tn_visit_as(tn_visitor *phase, const char *name) { walker_label(phase, name); }
