/* Fork: brings every heap to a state that one thread can go on from.
 *
 *  1. Take each world's lock, so that no pause is under way or can begin.
 *  2. Call the helpers off, and have each other thread stop or take the leash (threads/preempt.h).
 *  3. Take each space's lock, which threads that are not attached may use.
 *  4. Fork. The parent undoes all that. The child also drops the threads that it lacks, and starts
 *     the library's own again when it needs them, so one that only execs pays nothing for those.
 *
 * Between 3 and 4 come libc's locks, and the handlers that a host registered before this library
 * was loaded. They may wait for a thread that is being held. That thread then rescues the fork, by
 * undoing 1 to 3 itself, and the child has to see whether any thread was inside the library after
 * all. */
#include "api/builtin.h"
#include "api/finalizers.h"
#include "api/process.h"
#include "cycle/chores.h"
#include "cycle/inspection.h"
#include "threads/safepoint.h"

/* A fork that is asleep after this long is taken to be stuck. */
#define STUCK TN_MILLISECONDS(50)

/* The fork that is holding the heaps. Whoever swaps `thread` for zero lets go of them. */
static struct {
    int thread, process;
    uint64_t since;
} hold;

/* The id that this thread had when it prepared a fork; zero if it could not. */
static OS_THREAD_LOCAL int prepared_as;
static OS_THREAD_LOCAL bool child_is_ready;

/* ---- Holding and letting go ---- */

/* Counting as parked gives this thread a turn between one pause and the next. */
static void keep_pauses_out(world *threads) {
    FETCH_ADD(threads->parked, 1);
    lock_giving_way(&threads->lock);
    FETCH_SUB(threads->parked, 1);
}

static void quieten(tn_heap *heap, uint32_t fork_number) {
    mutator *self = mutator_current(&heap->world);
    if (self) STORE(self->leashed_for, fork_number);
    STORE(heap->world.forking, fork_number);
    gate_shut(&heap->crew.chores);
    world_clear_the_way(&heap->world);
    gate_close(&heap->crew.chores);
}

static void hold_heaps(void) {
    FOR_EACH_HEAP (heap) keep_pauses_out(&heap->world);
    uint32_t fork_number = leashes_begin();
    FOR_EACH_HEAP (heap) quieten(heap, fork_number);
    FOR_EACH_HEAP (heap) space_lock(&heap->space);
}

/* Its space's lock is free. */
static void resume_after_fork(tn_heap *heap) {
    STORE(heap->world.forking, 0);
    world_resume(&heap->world);
    gate_open(&heap->crew.chores);
    pthread_mutex_unlock(&heap->world.lock);
}

static void let_go_of_heaps(int forker) {
    if (!__atomic_compare_exchange_n(&hold.thread, &forker, 0, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_RELAXED))
        return;
    leashes_end();
    FOR_EACH_HEAP (heap) {
        space_unlock(&heap->space);
        resume_after_fork(heap);
        crew_wake(&heap->crew);
    }
    pthread_mutex_unlock(&process_heaps()->lock);
}

/* ---- The child ---- */

/* After a rescue. If so, takes the world's lock. */
static bool was_left_whole(tn_heap *heap) {
    for (const mutator *each = heap->world.mutators; each; each = each->next) {
        if (each->owner != os_thread_mark() && (*each->deferrals || each->visible.updating))
            return false;
    }
    heap->world.stores_lost = true;
    return !heap->crew.chores.word && pthread_mutex_trylock(&heap->space.lock) == 0 &&
           pthread_mutex_trylock(&heap->world.lock) == 0;
}

/* What the threads that are gone had disabled, they will never enable. */
static unsigned disabled_without_others(const tn_heap *heap, const mutator *self) {
    int theirs = 0;
    for (const mutator *each = heap->world.mutators; each; each = each->next)
        theirs += each == self ? 0 : each->disabling;
    return theirs > 0 ? (unsigned)excess(heap->disabled, (size_t)theirs) : heap->disabled;
}

static void carry_on_alone(tn_heap *heap) {
    mutator *self = mutator_current(&heap->world);
    heap->disabled = disabled_without_others(heap, self);
    heap->destroying = self && self->in_destructor;
    heap->space.lock_waiters = 0;
    space_unlock(&heap->space);
    pthread_mutex_init(&heap->tally.lock, NULL);
    forget_helpers(heap);
    finalizer_thread_forget(heap);
    heap->keeper.state = KEEPER_NONE;
    heap->keeper.dismissed = true; /* as the threads are dropped */
    world_forget_others(&heap->world);
    heap->keeper.dismissed = heap->keeper.watching = false;
    queues_after_fork(heap);
    resume_after_fork(heap);
}

static void heaps_in_child(void) {
    if (child_is_ready) return; /* an earlier handler has used a heap */
    child_is_ready = true;
    bool was_held = prepared_as && hold.thread == prepared_as;
    hold.thread = 0;
    os_after_fork();
    inspection_after_fork();
    crews_hold_back(0);
    leashes_end();
    pthread_mutex_init(&process_heaps()->lock, NULL);
    preemption_defer();
    for (tn_heap **link = &process_heaps()->first, *heap; (heap = *link);) {
        heap->world.stranded = !was_held && !(prepared_as && was_left_whole(heap));
        if (heap->world.stranded) {
            *link = heap->next;
        } else {
            carry_on_alone(heap);
            link = &heap->next;
        }
    }
    preemption_allow();
}

/* ---- The parent ---- */

static void rescue_if_stuck(void) {
    int forker = LOAD(hold.thread);
    if (forker && LOAD(hold.process) != os_process_id()) {
        heaps_in_child();
    } else if (forker &&
               (forker == os_thread_id() ||
                (os_nanoseconds() - LOAD(hold.since) > STUCK && !os_thread_is_working(forker)))) {
        let_go_of_heaps(forker);
    }
}

/* A crash handler may fork anywhere, to exec a debugger. */
static void heaps_before_fork(void) {
    prepared_as = LOAD(process_heaps()->first) && may_wait_for_pauses() ? os_thread_id() : 0;
    child_is_ready = false;
    if (!prepared_as) return;
    lock_giving_way(&process_heaps()->lock);
    crews_hold_back(1);
    hold_heaps();
    STORE(hold.process, os_process_id());
    STORE(hold.since, os_nanoseconds());
    STORE(hold.thread, prepared_as);
}

static void heaps_in_parent(void) {
    if (!prepared_as) return;
    crews_hold_back(-1);
    let_go_of_heaps(prepared_as);
}

bool watch_forks(void) {
    static bool watching;
    os_set_rescue(rescue_if_stuck);
    if (!watching)
        watching = pthread_atfork(heaps_before_fork, heaps_in_parent, heaps_in_child) == 0;
    return watching;
}

/* Handlers that are registered first run nearest to the fork. So the program's own, which may
 * allocate or wait for threads that do, find the heaps working. */
__attribute__((constructor(101))) static void watch_forks_early(void) { watch_forks(); }
