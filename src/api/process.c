#include "api/process.h"

#include "api/heap.h"
#include "api/keeper.h"
#include "cycle/inspection.h"

static pthread_mutex_t heaps_lock = PTHREAD_MUTEX_INITIALIZER;
static tn_heap *all_heaps;

void lock_giving_way(pthread_mutex_t *lock) {
    for (unsigned turns = 0; pthread_mutex_trylock(lock) != 0; os_back_off(&turns))
        preemption_give_way();
}

/* ---- Fork ---- */

/* A crash handler may fork anywhere, to exec a debugger. */
static bool may_wait_for_pauses(void) {
    const char *here = __builtin_frame_address(0);
    for (const mutator *each = mutators_of_this_thread(); each; each = each->sibling) {
        if (each->visible.updating ||
            (!each->precise && (here < each->stack.low || here > each->stack.high)))
            return false;
    }
    return !preemption_is_deferred();
}

static OS_THREAD_LOCAL bool is_forking_cleanly;

static void heaps_before_fork(void) {
    if (!(is_forking_cleanly = may_wait_for_pauses())) return;
    lock_giving_way(&heaps_lock);
    if (all_heaps) fork_prepare(all_heaps);
}

static void heaps_in_parent(void) {
    if (!is_forking_cleanly) return;
    if (all_heaps) fork_finish(all_heaps, false);
    pthread_mutex_unlock(&heaps_lock);
}

static void heaps_in_child(void) {
    os_after_fork();
    inspection_after_fork();
    if (is_forking_cleanly && all_heaps) {
        fork_finish(all_heaps, true);
    } else {
        for (tn_heap *heap = all_heaps; heap; heap = heap->next) heap->world.stranded = true;
        all_heaps = NULL;
    }
    pthread_mutex_init(&heaps_lock, NULL);
}

static bool watches_forks;

/* Handlers that are registered first run nearest to the fork. So the program's own, which may
 * allocate or wait for threads that do, find the heaps working. */
__attribute__((constructor(101))) static void watch_forks(void) {
    if (!watches_forks)
        watches_forks = pthread_atfork(heaps_before_fork, heaps_in_parent, heaps_in_child) == 0;
}

/* ---- Exit and unloading ---- */

static void leave_process(bool unloading) {
    if (pthread_mutex_trylock(&heaps_lock) != 0) return;
    for (tn_heap *heap = all_heaps; heap; heap = heap->next) {
        if (unloading) {
            report("the library was unloaded before tn_heap_destroy, so a heap's memory is lost");
            heap_dismiss_threads(heap);
            crew_dismiss(&heap->crew);
        } else {
            keeper_stand_down(heap, may_wait_for_pauses());
        }
    }
    pthread_mutex_unlock(&heaps_lock);
}

/* ---- The list ---- */

bool process_add_heap(tn_heap *heap) {
    lock_giving_way(&heaps_lock);
    watch_forks();
    bool added = watches_forks && os_at_end(leave_process);
    if (added) {
        heap->next = all_heaps;
        STORE(all_heaps, heap);
    }
    pthread_mutex_unlock(&heaps_lock);
    return added;
}

void process_remove_heap(tn_heap *heap) {
    lock_giving_way(&heaps_lock);
    tn_heap **link = &all_heaps;
    while (*link && *link != heap) link = &(*link)->next;
    if (*link) *link = heap->next;
    pthread_mutex_unlock(&heaps_lock);
}
