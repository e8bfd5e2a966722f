#include "cycle/full.h"

#include "collect/compact.h"
#include "cycle/chores.h"
#include "cycle/marking.h"
#include "inspect/verify.h"

static void pack(pause_state *now) {
    tn_heap *heap = now->heap;
    uint64_t started = os_nanoseconds();
    chore_sweep(heap, SIZE_MAX);
    now->event.compacted = true;
    now->event.compacted_bytes += compact_fully(&heap->world, &heap->crew);
    if (now->request.kind == COLLECT_PACK && now->request.cause == CAUSE_REQUEST)
        pool_trim(&heap->space.pool, 0);
    heap->swept_room = pool_room(&heap->space.pool);
    now->event.phase_ns[TN_PHASE_COMPACT] += os_nanoseconds() - started;
}

/* Marks from scratch, so that nothing survives for having been alive earlier. */
static void mark_afresh(pause_state *now) {
    tn_heap *heap = now->heap;
    chore_sweep(heap, SIZE_MAX);
    marking_start(now, false);
    marking_try_to_close(now, NO_DEADLINE);
}

static bool serve(pause_state *now) {
    tn_heap *heap = now->heap;
    const allocation *wanted = now->request.wanted;
    if (!wanted) return false;
    chore_sweep(heap, SIZE_MAX);
    budget_renew(heap);
    if (heap->options.verify) verify_heap(&heap->world, "after a collection");
    if (heap->tight_streak >= THRASHING_STREAK || !budget_grant(heap, wanted, true)) return false;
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
    mark_afresh(now);
    if (!must_pack && (!request->wanted || serve(now))) return;
    pack(now);

    if (request->new_limit && !adopt_limit(heap, request->new_limit)) now->outcome = PAUSE_FAILED;
    if (!request->wanted || serve(now)) return;
    if (heap->tight_streak < THRASHING_STREAK && hollow_out_sparse_blocks(&heap->space) &&
        serve(now))
        return;
    heap->tight_streak = 0;
    now->event.exhausted = true;
    now->outcome = PAUSE_FAILED;
}
