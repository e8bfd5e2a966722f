#include "api/keeper.h"

#include "api/finalizers.h"
#include "cycle/chores.h"
#include "cycle/idle.h"
#include "policy/idle.h"
#include "threads/safepoint.h"

/* A thread that takes longer than this to stop is asleep where the signal cannot reach it. */
#define TRIAL_STOP TN_MILLISECONDS(50)

/* Threads that come and go do not have the helpers started anew for each. */
#define LINGERING TN_MILLISECONDS(500)

/* What the keeper sees at one look. */
typedef struct outlook {
    uint64_t time, cpu_ns;
    uint64_t pauses, last_pause_ended, marking_ns;
    bool is_large;
    unsigned attached, running; /* of the program's threads; the second outside safe regions */
} outlook;

static bool has_memory_to_release(const tn_heap *heap, size_t committed) {
    return committed > IDLE_FLOOR && heap->options.gc_threads != TN_NONE;
}

/* Under the world's lock. */
static outlook look_at(tn_heap *heap) {
    outlook seen = {.time = os_nanoseconds(),
                    .cpu_ns = os_cpu_nanoseconds(),
                    .pauses = heap->pauses,
                    .last_pause_ended = heap->last_pause_ended};
    for (const mutator *each = heap->world.mutators; each; each = each->next) {
        if (each->role != ROLE_PROGRAM) continue;
        seen.attached++;
        seen.running += !(LOAD(each->visible.status) & STATUS_STOPPED);
    }
    heap_lock(heap);
    seen.marking_ns = pacer_marking_ns(&heap->history, heap->space.old_bytes);
    seen.is_large = has_memory_to_release(heap, heap->space.pool.committed);
    heap_unlock(heap);
    return seen;
}

static outlook take_a_look(tn_heap *heap) {
    pthread_mutex_lock(&heap->world.lock);
    outlook seen = look_at(heap);
    pthread_mutex_unlock(&heap->world.lock);
    return seen;
}

/* Nobody is waiting for this collection, so it must not make threads wait for each other, or wake
 * them if that can be helped. */
static bool threads_can_be_stopped(tn_heap *heap) {
    pthread_mutex_lock(&heap->world.lock);
    for (mutator *each = heap->world.mutators; each; each = each->next) {
        if (!(LOAD(each->visible.status) & STATUS_STOPPED))
            each->asleep_in = os_resumable_call(each->thread_id);
    }
    bool stopped = world_stop_by(&heap->world, os_nanoseconds() + TRIAL_STOP);
    world_resume(&heap->world);
    pthread_mutex_unlock(&heap->world.lock);
    return stopped;
}

static void release_memory(tn_heap *heap) {
    tn_thread *self = threads_can_be_stopped(heap) ? tn_attach_precise(heap) : NULL;
    if (!self) return;
    tn_begin_polling(self);
    release_idle_memory(mutator_of(self), &heap->keeper.dismissed);
    tn_detach(self);
}

/* Under the world's lock. */
static void send_helpers_away(tn_heap *heap) {
    crew_dismiss(&heap->crew);
    heap_lock(heap);
    forget_helpers(heap);
    heap_unlock(heap);
}

/* Returns false if a thread of the program has come meanwhile, or finalizers are still to run. */
static bool retire(tn_heap *heap, const outlook *before) {
    heap_lock(heap);
    bool tidying = LOAD(heap->crew.started) && heap->sweeper.unfinished;
    heap_unlock(heap);
    if (tidying || (LOAD(heap->finalizer_thread.started) && LOAD(heap->space.finalizers.backlog)))
        return false;
    finalizer_thread_dismiss(heap);

    pthread_mutex_lock(&heap->world.lock);
    finalizer_thread_forget(heap);
    bool deserted = !heap->world.mutators && heap->pauses == before->pauses;
    if (deserted) {
        send_helpers_away(heap);
        heap->keeper.state = KEEPER_RETIRED;
    } else if (LOAD(heap->finalizer_thread.wanted)) {
        finalizer_thread_start(heap);
    }
    pthread_mutex_unlock(&heap->world.lock);
    return deserted;
}

static bool program_is_quiet(const outlook *before, const outlook *now) {
    return !now->running || idle_by_cpu(now->cpu_ns - before->cpu_ns, now->time - before->time);
}

static void *keeper_main(void *argument) {
    tn_heap *heap = argument;
    keeper *self = &heap->keeper;
    take_role(ROLE_KEEPER);
    outlook before = take_a_look(heap);
    uint64_t last_release = 0;
    for (unsigned releases = 0;;) {
        uint32_t seen = LOAD(self->signal);
        if (LOAD(self->dismissed)) return NULL;
        STORE(self->dozing, true);
        outlook now = take_a_look(heap);
        if (now.pauses != before.pauses) releases = 0;
        uint64_t due =
            max_size(now.last_pause_ended, last_release) + idle_delay(now.marking_ns, releases);
        bool is_done = !now.attached && (releases || !now.is_large);
        if (is_done && !before.attached && now.time - before.time >= LINGERING &&
            retire(heap, &now))
            return NULL;
        if (now.is_large && now.time >= due && program_is_quiet(&before, &now)) {
            release_memory(heap);
            releases++;
            before = take_a_look(heap);
            last_release = before.time;
            continue;
        }
        before = now;
        STORE(self->dozing, releases || !now.is_large);
        uint64_t wait = is_done ? 0 : excess(due, now.time);
        os_wait(&self->signal, seen, is_done || now.is_large ? max_size(wait, LINGERING) : 0);
    }
}

static void wake_keeper(keeper *self) {
    FETCH_ADD(self->signal, 1);
    os_wake(&self->signal);
}

/* Under the world's lock, as are the rest. */
static void join_if_retired(keeper *self) {
    if (self->state != KEEPER_RETIRED) return;
    os_join_thread(self->thread);
    self->state = KEEPER_NONE;
}

static void call_keeper(tn_heap *heap) {
    keeper *self = &heap->keeper;
    if (LOAD(self->dismissed)) return;
    join_if_retired(self);
    if (self->state == KEEPER_RUNNING) {
        wake_keeper(self);
    } else if (os_start_thread(&self->thread, "tenure keeper", keeper_main, heap)) {
        self->state = KEEPER_RUNNING;
    }
}

static void call_after_pause(listener *base, const collection_event *event) {
    tn_heap *heap = HEAP_AROUND(base, keeper.waker);
    if (event->kind <= EVENT_FULL && has_memory_to_release(heap, event->committed_bytes) &&
        (heap->keeper.state != KEEPER_RUNNING || LOAD(heap->keeper.dozing)))
        call_keeper(heap);
}

static void call_if_last(mutator *leaving) {
    tn_heap *heap = heap_of(leaving);
    for (const mutator *each = heap->world.mutators; each; each = each->next) {
        if (each != leaving && each->role == ROLE_PROGRAM) return;
    }
    if (leaving->role == ROLE_PROGRAM &&
        (heap->keeper.state == KEEPER_RUNNING || LOAD(heap->crew.started) ||
         LOAD(heap->finalizer_thread.started)))
        call_keeper(heap);
}

void keeper_init(tn_heap *heap) {
    heap->keeper.waker.notify = call_after_pause;
    event_subscribe(&heap->listeners, &heap->keeper.waker);
    heap->world.on_detach = call_if_last;
}

void keeper_dismiss(tn_heap *heap) {
    keeper *self = &heap->keeper;
    STORE(self->dismissed, true);
    pthread_mutex_lock(&heap->world.lock);
    bool exists = self->state != KEEPER_NONE;
    pthread_mutex_unlock(&heap->world.lock);
    wake_keeper(self);
    if (exists) os_join_thread(self->thread);
    self->state = KEEPER_NONE;
}

static void send_all_away(void *argument) {
    tn_heap *heap = argument;
    keeper_dismiss(heap);
    /* Finalizers get a moment, since one may be waiting for what will now never happen. */
    for (unsigned i = 0; i < 100 && LOAD(heap->space.finalizers.backlog); i++)
        os_wait(&(uint32_t){0}, 0, TN_MILLISECONDS(10));
    if (!LOAD(heap->space.finalizers.backlog)) {
        finalizer_thread_dismiss(heap);
        finalizer_thread_forget(heap);
    }
    pthread_mutex_lock(&heap->world.lock);
    if (look_at(heap).attached <= 1) send_helpers_away(heap);
    pthread_mutex_unlock(&heap->world.lock);
}

void keeper_stand_down(tn_heap *heap, bool may_wait) {
    STORE(heap->keeper.dismissed, true);
    if (may_wait && checker_is_valgrind()) run_stopped(send_all_away, heap);
    if (pthread_mutex_trylock(&heap->world.lock) != 0) return;
    join_if_retired(&heap->keeper);
    pthread_mutex_unlock(&heap->world.lock);
}
