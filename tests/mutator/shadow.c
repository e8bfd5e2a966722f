#include "shadow.h"

typedef struct judgement {
    shadow *shadows;
    reach level;
    uint32_t *reached; /* all so far, in order */
    size_t count;
} judgement;

static void reach_shadow(judgement *now, uint32_t id) {
    if (!id || now->shadows[id].reach) return;
    now->shadows[id].reach = now->level;
    now->reached[now->count++] = id;
}

static bool slot_holds(const judgement *now, const shadow *holder, size_t slot) {
    if (now->level == REACH_WEAKLY) return holder->kind != SHAPE_PHANTOM_REF;
    if (!shape_has_pairs(holder->kind)) return !shape_is_weak(holder->kind);
    return slot % 2 && now->shadows[holder->targets[slot - 1]].reach;
}

/* Goes over everything until nothing changes. */
static void spread(judgement *now) {
    for (size_t before = SIZE_MAX; before != now->count;) {
        before = now->count;
        for (size_t i = 0; i < now->count; i++) {
            const shadow *holder = &now->shadows[now->reached[i]];
            for (size_t slot = 0; slot < holder->slots; slot++) {
                if (slot_holds(now, holder, slot)) reach_shadow(now, holder->targets[slot]);
            }
        }
    }
    now->level--;
}

void shadows_judge(shadow *shadows, uint32_t last, const uint32_t *root_ids, size_t root_count) {
    judgement now = {shadows, REACH_STRONGLY, malloc((last + 1) * sizeof(uint32_t)), 0};
    for (uint32_t id = 1; id <= last; id++) shadows[id].reach = REACH_NONE;
    for (size_t i = 0; i < root_count; i++) reach_shadow(&now, root_ids[i]);
    spread(&now);
    for (uint32_t id = 1; id <= last; id++) {
        if (shadows[id].finalizable) reach_shadow(&now, id);
    }
    spread(&now);
    spread(&now);
    for (uint32_t id = 1; id <= last; id++) {
        shadows[id].seen_at = NULL;
        if (shadows[id].reach) continue;
        free(shadows[id].targets);
        shadows[id].targets = NULL;
    }
    free(now.reached);
}

bool shadow_slot_is_doomed(const shadow *shadows, const shadow *holder, size_t slot) {
    if (!shape_is_weak(holder->kind)) return false;
    bool pairs = shape_has_pairs(holder->kind);
    reach found = shadows[holder->targets[pairs ? slot - slot % 2 : slot]].reach;
    return found <
           (pairs || holder->kind == SHAPE_PHANTOM_REF ? REACH_FROM_FINALIZER : REACH_STRONGLY);
}

bool shadow_slot_may_be_clear(const shadow *shadows, const shadow *holder, size_t slot) {
    if (shadow_slot_is_doomed(shadows, holder, slot)) return true;
    return shape_is_weak(holder->kind) && !shape_has_pairs(holder->kind) &&
           holder->kind != SHAPE_PHANTOM_REF && shadows[holder->targets[slot]].was_spared;
}
