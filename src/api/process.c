#include "api/process.h"

#include "api/keeper.h"
#include "threads/safepoint.h"

heap_list *process_heaps(void) {
    static heap_list heaps = {PTHREAD_MUTEX_INITIALIZER, NULL};
    return &heaps;
}

void lock_giving_way(pthread_mutex_t *lock) {
    for (unsigned turns = 0; pthread_mutex_trylock(lock) != 0; os_back_off(&turns)) {
        preemption_give_way();
        if (turns % 1024 == 1023) os_call_for_rescue();
    }
}

bool may_wait_for_pauses(void) {
    const char *here = __builtin_frame_address(0);
    for (const mutator *each = mutators_of_this_thread(); each; each = each->sibling) {
        if (each->visible.updating ||
            (!each->precise && (here < each->stack.low || here > each->stack.high)))
            return false;
    }
    return !preemption_is_deferred();
}

/* The program's callbacks cease to be safe, so the keeper must go. Valgrind reports any thread that
 * is left. */
static void leave_process(bool unloading) {
    if (pthread_mutex_trylock(&process_heaps()->lock) != 0) return;
    FOR_EACH_HEAP (heap) {
        STORE(heap->keeper.dismissed, true);
        if (may_wait_for_pauses())
            run_stopped(unloading || checker_is_valgrind() ? keeper_dismiss_all : keeper_dismiss,
                        heap);
    }
    pthread_mutex_unlock(&process_heaps()->lock);
}

bool process_add_heap(tn_heap *heap) {
    heap_list *heaps = process_heaps();
    lock_giving_way(&heaps->lock);
    bool added = watch_forks() && os_at_end(leave_process);
    if (added) {
        heap->next = heaps->first;
        STORE(heaps->first, heap);
    }
    pthread_mutex_unlock(&heaps->lock);
    return added;
}

void process_remove_heap(tn_heap *heap) {
    heap_list *heaps = process_heaps();
    lock_giving_way(&heaps->lock);
    tn_heap **link = &heaps->first;
    while (*link && *link != heap) link = &(*link)->next;
    if (*link) STORE(*link, heap->next);
    pthread_mutex_unlock(&heaps->lock);
}
