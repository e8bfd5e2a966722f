#include "api/keeper.h"

#include "api/finalizers.h"
#include "cycle/chores.h"
#include "cycle/idle.h"
#include "policy/idle.h"
#include "threads/safepoint.h"

/* Threads that come and go do not have the helpers started anew for each. */
#define LINGERING TN_MILLISECONDS(500)

/* What the keeper sees at one look. */
typedef struct outlook {
    uint64_t time, cpu_ns;
    uint64_t pauses, last_pause_ended, marking_ns;
    size_t allocated;
    bool is_large;
    unsigned attached, running; /* of the program's threads; the second outside safe regions */
} outlook;

static bool has_memory_to_release(const tn_heap *heap) {
    return racy_size(&heap->space.pool.committed) > IDLE_FLOOR &&
           heap->options.gc_threads != TN_NONE;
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
    seen.allocated = heap->world.allocated_bytes;
    seen.is_large = has_memory_to_release(heap);
    heap_unlock(heap);
    return seen;
}

static outlook take_a_look(tn_heap *heap) {
    pthread_mutex_lock(&heap->world.lock);
    outlook seen = look_at(heap);
    pthread_mutex_unlock(&heap->world.lock);
    return seen;
}

static void release_memory(tn_heap *heap) {
    tn_thread *self = tn_attach_precise(heap);
    if (!self) return;
    tn_begin_polling(self);
    release_idle_memory(mutator_of(self), &heap->keeper.dismissed);
    tn_detach(self);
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
        crew_dismiss(&heap->crew);
        heap_lock(heap);
        forget_helpers(heap);
        heap_unlock(heap);
        heap->keeper.state = KEEPER_RETIRED;
        STORE(heap->keeper.watching, false);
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
    uint64_t last_busy = 0; /* the keeper, or the program between pauses */
    for (unsigned releases = 0;;) {
        uint32_t seen = LOAD(self->signal);
        if (LOAD(self->dismissed)) return NULL;
        STORE(self->watching, false);
        outlook now = take_a_look(heap);
        if (now.pauses == before.pauses && now.allocated > before.allocated + MIB)
            last_busy = now.time;
        if (now.pauses != before.pauses || last_busy == now.time) releases = 0;
        uint64_t due =
            max_size(now.last_pause_ended, last_busy) + idle_delay(now.marking_ns, releases);
        bool is_done = !now.attached && (releases || !now.is_large);
        if (is_done && !before.attached && now.time - before.time >= LINGERING &&
            retire(heap, &now))
            return NULL;
        if (now.is_large && now.time >= due && program_is_quiet(&before, &now)) {
            release_memory(heap);
            releases++;
            before = take_a_look(heap);
            last_busy = before.time;
            continue;
        }
        before = now;
        if (!releases && now.is_large) STORE(self->watching, true);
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
    STORE(self->watching, true); /* even if it cannot start: each allocation must not try */
    if (LOAD(self->dismissed)) return;
    join_if_retired(self);
    if (self->state == KEEPER_RUNNING) {
        wake_keeper(self);
    } else if (os_start_thread(&self->thread, "tenure keeper", keeper_main, heap)) {
        self->state = KEEPER_RUNNING;
    }
}

static bool is_wanted(const tn_heap *heap) {
    return has_memory_to_release(heap) && !LOAD(heap->keeper.watching);
}

static void call_after_pause(listener *base, const collection_event *event) {
    tn_heap *heap = HEAP_AROUND(base, keeper.waker);
    if (event->kind <= EVENT_FULL &&
        (is_wanted(heap) || (has_memory_to_release(heap) && heap->keeper.state == KEEPER_NONE)))
        call_keeper(heap);
}

/* With no lock. Whoever has the world's is a pause, which calls it too, or is soon done. */
static void call_after_allocation(tn_heap *heap) {
    if (LIKELY(!is_wanted(heap))) return;
    for (unsigned turns = 0; turns < 400 && !pause_is_waiting(); os_back_off(&turns)) {
        if (pthread_mutex_trylock(&heap->world.lock) != 0) continue;
        call_keeper(heap);
        pthread_mutex_unlock(&heap->world.lock);
        return;
    }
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
    heap->keeper.after_allocation = call_after_allocation;
    heap->world.on_detach = call_if_last;
}

void keeper_dismiss(void *heap) {
    keeper *self = &((tn_heap *)heap)->keeper;
    pthread_mutex_t *lock = &((tn_heap *)heap)->world.lock;
    STORE(self->dismissed, true);
    os_lock(lock);
    bool exists = self->state != KEEPER_NONE;
    pthread_mutex_unlock(lock);
    wake_keeper(self);
    if (exists) os_join_thread(self->thread);
    os_lock(lock);
    self->state = KEEPER_NONE;
    pthread_mutex_unlock(lock);
}

/* Finalizers get a second, since one may be waiting for what will now never happen. */
void keeper_dismiss_all(void *argument) {
    tn_heap *heap = argument;
    keeper_dismiss(heap);
    const size_t *backlog = &heap->space.finalizers.backlog;
    for (unsigned i = 0; i < 100 && LOAD(heap->finalizer_thread.started) && LOAD(*backlog); i++)
        os_wait(&(uint32_t){0}, 0, TN_MILLISECONDS(10));
    if (!LOAD(*backlog)) {
        finalizer_thread_dismiss(heap);
        finalizer_thread_forget(heap);
    }
    os_lock(&heap->world.lock);
    crew_dismiss(&heap->crew);
    gate_open(&heap->crew.chores);
    pthread_mutex_unlock(&heap->world.lock);
}
