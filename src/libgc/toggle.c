/* Toggle references: objects that the client makes strong or weak before each collection. */
#include "libgc/layer.h"

typedef struct toggle_ref {
    void *object;
    bool strong;
} toggle_ref;

static toggle_ref *toggles;
static size_t toggle_count, toggle_capacity;

EXPORT int GC_toggleref_add(void *object, int strong) {
    gc_lock();
    bool wanted = gc.settings.toggleref_func != NULL;
    bool added = wanted && make_room(&toggles, toggle_count, &toggle_capacity, sizeof *toggles);
    if (added) toggles[toggle_count++] = (toggle_ref){object, strong};
    gc_unlock();
    return wanted && !added ? GC_NO_MEMORY : GC_SUCCESS;
}

void update_toggle_refs(void) {
    GC_toggleref_func judge_ref = TN_LOAD_(gc.settings.toggleref_func);
    for (size_t i = toggle_count; judge_ref && i-- > 0;) {
        GC_ToggleRefStatus status = judge_ref(toggles[i].object);
        toggles[i].strong = status == GC_TOGGLE_REF_STRONG;
        if (status == GC_TOGGLE_REF_DROP) toggles[i] = toggles[--toggle_count];
    }
}

void push_toggle_refs(void) {
    for (size_t i = 0; i < toggle_count; i++) {
        if (toggles[i].strong) push_eagerly(&toggles[i].object, &toggles[i].object + 1);
    }
}

void drop_dead_toggle_refs(void) {
    for (size_t i = toggle_count; i-- > 0;) {
        if (is_unmarked(toggles[i].object)) toggles[i] = toggles[--toggle_count];
    }
}
