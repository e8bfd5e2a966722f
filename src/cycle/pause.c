#include "cycle/pause.h"

#include "collect/weak.h"
#include "cycle/chores.h"
#include "cycle/full.h"
#include "cycle/marking.h"
#include "heap/grey.h"
#include "heap/remembered.h"
#include "inspect/verify.h"
#include "threads/safepoint.h"

/* A scavenge with this much work could have used helpers. */
enum { WORK_THAT_WANTS_HELP = 32768 };

static size_t largest_eden(const tn_heap *heap) {
    occupancy sizes = budget_occupancy(heap);
    return heap->options.eden_size ? heap->options.eden_size
                                   : excess(old_target(&sizes), sizes.live) / 2;
}

/* A period that ends on its budget of work is as long as the goal allows. */
static bool was_cut_short(const pause_state *now) {
    const tn_heap *heap = now->heap;
    return now->granted < min_size(heap->young.eden, largest_eden(heap)) / 4 * 3 &&
           budget_owed_ns(heap) < heap->budget.most_owed_ns / 4 * 3;
}

static void scavenge_and_learn(pause_state *now) {
    tn_heap *heap = now->heap;
    const tn_options *options = &heap->options;
    scavenger *phase = &heap->scavenger;
    bool work_was_limit = budget_owed_ns(heap) >= heap->budget.most_owed_ns;
    bool bounded = keeps_to_goal(now->request.cause) && options->gear == TN_GEAR_AUTO;
    scavenge(phase,
             (scavenge_orders){
                 .gear = options->gear,
                 .tenuring_age = options->tenuring_age,
                 .survivor_size = young_survivor_size(heap->young, heap->budget.eden),
                 .fault_deadline = bounded ? now->deadline - now->goal / 4 : NO_DEADLINE,
                 .deadline = bounded && (!options->verify || options->eden_size)
                                 ? now->began + young_time_to_trace(budget_owed_ns(heap), now->goal)
                                 : NO_DEADLINE,
                 .least_scan = heap->young.usual_scan + heap->young.usual_scan / 4,
                 .cut_short = was_cut_short(now),
                 .work_before_help = options->eager ? 0 : young_work_before_help(heap->young),
             });
    survival *seen = &phase->seen;
    seen->largest_eden = largest_eden(heap);
    seen->work_was_limit = work_was_limit;
    seen->period_bytes = now->granted;
    seen->born_old_bytes = excess(budget_spent(heap), seen->eden_bytes);
    seen->program_ns = now->event.started - heap->last_pause_ended;
    heap->young = young_after_tracing(heap->young, seen, options->pause_goal);
    STORE(heap->external.least_in_period, LOAD(heap->external.bytes));
    /* Objects that own so much must not be taken for long-lived on the strength of their
     * neighbours. */
    if (now->request.cause == CAUSE_EXTERNAL) heap->young.trust = 0;
    if (seen->work >= WORK_THAT_WANTS_HELP || options->eager) want_helpers(heap);

    bool in_place = options->gear == TN_GEAR_AUTO
                        ? phase->kept_bytes > phase->copied_bytes + BLOCK_SIZE
                        : options->gear == TN_GEAR_IN_PLACE;
    now->event.gave_up = seen->gave_up;
    now->event.gear = in_place ? TN_GEAR_IN_PLACE : TN_GEAR_COPY;
    now->event.copied_bytes = phase->copied_bytes;
    now->event.parallel = seen->parallel;
    now->deadline += seen->roots_ns;
    heap->space.types.long_callbacks_ns = 0;
}

static bool should_hand_over(const pause_state *now) {
    const tn_heap *heap = now->heap;
    if (heap->options.gear != TN_GEAR_AUTO) return heap->options.gear == TN_GEAR_UNTRACED;
    /* Someone who asks for a collection wants garbage found, whatever the odds. */
    collection_cause cause = now->request.cause;
    if (cause != CAUSE_ALLOCATION && cause != CAUSE_IDLE && !is_last_resort(cause)) return false;
    if (heap->budget.untraced) return true;

    /* Stores and large objects can add work past the budget. And if scavenges have been taking most
     * of the time, the program is owed a turn. */
    bool too_much = budget_owed_ns(heap) / 2 > heap->budget.most_owed_ns;
    bool too_often = !heap->options.verify && heap->young.survival_rate > 0.5 &&
                     heap->young.trust > 1 && now->granted <= 2 * MIB && !was_cut_short(now) &&
                     !duty_allows(heap->duty, now->event.started, heap->options.pause_goal);
    return now->request.kind < COLLECT_FULL && (too_much || too_often);
}

static void collect_young(pause_state *now) {
    tn_heap *heap = now->heap;
    uint64_t started = os_nanoseconds();
    size_t old_before = heap->space.old_bytes;
    if (should_hand_over(now)) {
        marking_hand_over(now);
        now->event.gear = TN_GEAR_UNTRACED;
    } else {
        scavenge_and_learn(now);
    }
    now->event.promoted_bytes = heap->space.old_bytes - old_before;
    now->event.born_old_bytes = excess(old_before, heap->budget.start_old);
    now->event.phase_ns[TN_PHASE_SCAVENGE] = os_nanoseconds() - started;
    heap->history =
        pacer_after_period(heap->history, excess(heap->space.old_bytes, heap->budget.start_old),
                           now->event.started - heap->last_pause_ended);
}

/* A heap that keeps ending its cycles nearly full gets a complete one, to see whether it is
 * thrashing. */
static void escalate_if_thrashing(pause_state *now) {
    const tn_heap *heap = now->heap;
    if (!now->request.wanted || now->request.kind >= COLLECT_FULL ||
        heap->tight_streak < THRASHING_STREAK - 1)
        return;
    if (!marking_is_due(heap, 0) && !now->request.starved) return;
    now->request.kind = COLLECT_FULL;
    now->request.cause = now->event.cause = CAUSE_THRASHING;
}

static void run_phases(pause_state *now) {
    tn_heap *heap = now->heap;
    space *objects = &heap->space;
    uint64_t goal = now->goal;
    now->granted = budget_spent(heap);
    heap->budgeted_since_full += now->request.starved ? objects->pool.limit / 16 : now->granted;
    world_flush(&heap->world);
    if (heap->world.stores_lost) remember_everything(objects);
    heap->world.stores_lost = false;
    grey_add_unbarriered(objects);
    if (heap->options.verify) verify_heap(&heap->world, "before a collection");
    strays_keep_the_living(&now->strays);

    /* A thread that was slow to stop, or the verifier, must not leave the pause no time to work. */
    now->began = max_size(now->event.started, os_nanoseconds() - goal / 4);
    now->deadline = now->began + goal - goal / 4;
    now->event.bytes_before = objects->young_bytes + objects->old_bytes;
    now->event.spaces_before = heap_spaces(heap, heap->survivor_bytes);
    now->outcome = PAUSE_DONE;
    objects->types.long_callbacks_ns = 0;
    collect_young(now);
    escalate_if_thrashing(now);
    if (now->request.kind >= COLLECT_FULL) {
        collect_fully(now);
    } else {
        marking_in_pause(now);
    }
    world_remember_unfinished(&heap->world);
    if (now->outcome != PAUSE_SERVED) budget_renew(heap);
    if (heap->options.verify && now->outcome != PAUSE_SERVED)
        verify_heap(&heap->world, "after a collection");
    strays_keep_the_lost(&now->strays);

    now->event.marking = heap_is_marking(heap);
    heap->survivor_bytes = objects->young_bytes;
    heap_describe(heap, &now->event);
}

unsigned heap_stop(tn_heap *heap) {
    gate_shut(&heap->crew.chores);
    unsigned preempted = world_stop(&heap->world);
    gate_close(&heap->crew.chores);
    heap_lock(heap);
    return preempted;
}

void heap_resume(tn_heap *heap) {
    bool chores_wait = chores_are_waiting(heap);
    heap_unlock(heap);
    world_resume(&heap->world);
    gate_open(&heap->crew.chores);
    if (chores_wait) crew_wake(&heap->crew);
}

static void stop_and_collect(pause_state *now) {
    tn_heap *heap = now->heap;
    collection_event *event = &now->event;
    heap_publish(heap, (collection_event){.kind = EVENT_START,
                                          .cause = event->cause,
                                          .started = heap->born,
                                          .ended = heap->born});
    event->started = os_nanoseconds();
    event->preempted = heap_stop(heap);
    event->phase_ns[TN_PHASE_SAFEPOINT] = os_nanoseconds() - event->started;

    STORE(heap->pauses, heap->pauses + 1);
    run_phases(now);
    event->ended = os_nanoseconds();
    STORE(heap->last_pause_ended, event->ended);
    heap->duty =
        duty_after_pause(heap->duty, event->started, event->ended, heap->options.pause_goal);
    if (now->request.then_disable) FETCH_ADD(heap->disabled, 1);
    STORE(heap->pausing, false);
    heap_resume(heap);
    weak_announce(&heap->space);
    event->ended = os_nanoseconds();
    heap_publish(heap, *event);
}

static void run_pause(void *argument) {
    pause_state *now = argument;
    tn_heap *heap = now->heap;
    os_lock(&heap->world.lock);
    (void)EXCHANGE(heap->pausing, true);
    bool overtaken = now->request.wanted && heap->pauses != now->pauses_before;
    if (!overtaken && !__atomic_load_n(&heap->disabled, __ATOMIC_SEQ_CST)) stop_and_collect(now);
    STORE(heap->pausing, false);
    pthread_mutex_unlock(&heap->world.lock);
}

pause_outcome pause_run(mutator *self, pause_request request) {
    tn_heap *heap = heap_of(self);
    if (LOAD(heap->disabled)) return PAUSE_OVERTAKEN;
    if (request.kind >= COLLECT_FULL) {
        heap_lock(heap);
        if (heap->space.old_bytes + heap->space.young_bytes > 8 * MIB) want_helpers(heap);
        heap_unlock(heap);
        start_helpers_if_wanted(heap);
    }
    pause_state now = {
        .heap = heap,
        .request = request,
        .goal = min_size(request.goal ? request.goal : NO_DEADLINE, heap->options.pause_goal),
        .pauses_before = LOAD(heap->pauses),
        .strays = {.space = &heap->space, .history = &heap->strays},
        .event.cause = request.cause,
        .outcome = PAUSE_OVERTAKEN};
    uint64_t patience =
        request.wanted || keeps_to_goal(request.cause) ? heap->world.patience : TN_MILLISECONDS(2);
    preemption_defer();
    if (heap->options.verify) strays_gather(&now.strays, os_nanoseconds() - heap->born);
    world_let_others_run(&heap->world, LOAD(heap->last_pause_ended) + patience);
    run_stopped(run_pause, &now);
    if (heap->options.verify) strays_report(&now.strays);
    preemption_allow();
    start_helpers_if_wanted(heap);
    return now.outcome;
}

bool collection_is_half_due(tn_heap *heap, collection_kind kind) {
    heap_lock(heap);
    occupancy now = budget_occupancy(heap);
    bool due = kind == COLLECT_YOUNG ? 2 * budget_spent(heap) >= heap->budget.eden
                                     : old_pressure(&now) >= 0.5;
    heap_unlock(heap);
    return due;
}

void record_assist(tn_heap *heap, uint64_t started) {
    collection_event event = {.kind = EVENT_ASSIST, .started = started, .ended = os_nanoseconds()};
    event.phase_ns[TN_PHASE_ASSIST] = event.ended - started;
    heap_lock(heap);
    heap->duty = duty_after_pause(heap->duty, started, event.ended, heap->options.pause_goal);
    heap_unlock(heap);
    heap_publish(heap, event);
}

void pause_under_stress(mutator *self) {
    /* Sixteen collections make a round: a marking cycle, a full collection, another cycle, and a
     * full compaction, which also ends the quarantine. */
    static const collection_kind round[16] = {
        [0] = COLLECT_PACK, [2] = COLLECT_MARKING, [8] = COLLECT_FULL, [10] = COLLECT_MARKING};
    tn_heap *heap = heap_of(self);
    uint64_t chance = FETCH_ADD(heap->stress_chances, 1) + 1;
    if (chance % heap->options.stress) return;
    pause_run(self, (pause_request){.kind = round[chance / heap->options.stress % COUNT_OF(round)],
                                    .cause = CAUSE_STRESS});
}
