#include "cycle/full.h"

#include "collect/clear.h"
#include "collect/compact.h"
#include "cycle/chores.h"
#include "cycle/marking.h"
#include "inspect/verify.h"
#include "policy/soft.h"

static void pack(pause_state *now) {
    tn_heap *heap = now->heap;
    uint64_t started = os_nanoseconds();
    chore_sweep(heap, SIZE_MAX);
    side_trim(&heap->space.notes.side);
    now->event.compacted = true;
    now->event.compacted_bytes += compact_fully(&heap->world, &heap->crew);
    bool requested = now->request.kind == COLLECT_PACK && now->request.cause == CAUSE_REQUEST;
    if (requested) hollow_out_sparse_blocks(&heap->space, OS_PAGE);
    pool_trim(&heap->space.pool, requested ? 0 : heap->space.pool.limit);
    heap->swept_room = pool_room(&heap->space.pool);
    now->event.phase_ns[TN_PHASE_COMPACT] += os_nanoseconds() - started;
}

/* Marks from scratch, so that nothing survives for having been alive earlier. */
static void mark_afresh(pause_state *now) {
    tn_heap *heap = now->heap;
    chore_sweep(heap, SIZE_MAX);
    marking_start(now, false);
    marking_try_to_close(now, NO_DEADLINE);
    while (world_is_clearing(&heap->world)) clear_some(&heap->world);
}

static bool serve(pause_state *now) {
    tn_heap *heap = now->heap;
    const allocation *wanted = now->request.wanted;
    if (!wanted) return false;
    chore_sweep(heap, SIZE_MAX);
    budget_renew(heap);
    if (heap->options.verify) verify_heap(&heap->world, "after a collection");
    if (heap->tight_streak >= THRASHING_STREAK || !budget_grant(heap, wanted, GRANT_LAST_RESORT))
        return false;
    if (wanted->bin) wanted->thread->held = lease_take_object(wanted);
    now->outcome = PAUSE_SERVED;
    return true;
}

bool adopt_limit(tn_heap *heap, size_t limit) {
    pool *blocks = &heap->space.pool;
    if (pool_in_use(blocks) > limit) return false;
    STORE(blocks->limit, limit);
    heap->limit_given = true;
    heap->tight_streak = 0;
    pool_trim(blocks, limit);
    return true;
}

/* Marks, and packs if that is not enough. Returns whether the request has been met. */
static bool collect_and_meet(pause_state *now, bool must_pack) {
    const pause_request *request = &now->request;
    mark_afresh(now);
    if (!must_pack && (!request->wanted || serve(now))) return true;
    pack(now);
    return request->new_limit ? adopt_limit(now->heap, request->new_limit)
                              : !request->wanted || serve(now);
}

/* How much each holds is not known, so they go in steps, the least recently used first. */
static bool give_up_soft_references(pause_state *now) {
    static const double shares[] = {0.25, 0.33, 0.5, 0.5, 1};
    for (size_t i = 0; i < COUNT_OF(shares) && soft_any_kept(&now->heap->space.references); i++) {
        now->soft_share = shares[i];
        if (collect_and_meet(now, now->request.new_limit != 0)) return true;
    }
    return false;
}

void collect_fully(pause_state *now) {
    tn_heap *heap = now->heap;
    const pause_request *request = &now->request;
    if (is_last_resort(request->cause))
        heap->young.trust = 0; /* the streaks may be what led here */
    chore_sweep(heap, SIZE_MAX);
    /* Fragmentation that a cycle's few candidates cannot keep up with is what leads here. */
    bool fragmented = heap->space.hole_bytes > heap->space.pool.limit / 16 && request->wanted;
    bool must_pack = fragmented || request->kind == COLLECT_PACK ||
                     heap->options.compaction == TN_COMPACT_ALWAYS;
    now->event.promoted_bytes += heap->space.young_bytes;
    marking_hand_over(now);
    if (heap_is_marking(heap)) {
        marking_try_to_close(now, NO_DEADLINE);
        if (request->cause == CAUSE_OUTRUN && must_pack) pack(now);
        if (request->cause == CAUSE_OUTRUN && serve(now)) return;
    }
    if (request->clears_soft) now->soft_share = 1;
    if (collect_and_meet(now, must_pack) || give_up_soft_references(now)) return;
    if (request->wanted) {
        if (heap->tight_streak < THRASHING_STREAK && hollow_out_sparse_blocks(&heap->space, 0) &&
            serve(now))
            return;
        heap->tight_streak = 0;
        now->event.exhausted = true;
    }
    now->outcome = PAUSE_FAILED;
}
