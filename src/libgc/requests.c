/* Entry points that ask for a collection, or forbid one. */
#include "libgc/layer.h"

typedef enum { ASKED_TO_COLLECT, ASKED_TO_UNMAP, ASKED_IF_DUE } asked;

static int collect_on_request(asked what, GC_stop_func stop) {
    ensure_active();
    os_signal_mask signals;
    gc_lock_unsignalled(&signals);
    bool complete = (what != ASKED_IF_DUE || TN_LOAD_(gc.wanted) || period_is_earned()) &&
                    collect_all(CAUSE_REQUEST, stop);
    if (complete && what == ASKED_TO_UNMAP) shrink_if_idle(true);
    gc_unlock_unsignalled(&signals);
    if (complete) notify_or_run_finalizers();
    return complete;
}

EXPORT void GC_gcollect(void) { collect_on_request(ASKED_TO_COLLECT, gc.settings.stop_func); }
EXPORT void GC_gcollect_and_unmap(void) { collect_on_request(ASKED_TO_UNMAP, NULL); }
EXPORT int GC_try_to_collect(GC_stop_func stop) {
    return collect_on_request(ASKED_TO_COLLECT, stop);
}

EXPORT int GC_collect_a_little(void) {
    collect_on_request(ASKED_IF_DUE, gc.settings.stop_func);
    return 0;
}

/* The lock waits out a collection that has begun. */
static void add_to_disabled(int step) {
    if (!LOAD(gc.heap)) {
        GC_dont_gc += step;
        return;
    }
    gc_lock();
    GC_dont_gc += step;
    gc_unlock();
}

EXPORT void GC_disable(void) { add_to_disabled(1); }
EXPORT void GC_enable(void) { add_to_disabled(-1); }
EXPORT int GC_is_disabled(void) { return GC_dont_gc != 0; }

EXPORT void *GC_clear_stack(void *result) {
    wipe_stack();
    return result;
}
