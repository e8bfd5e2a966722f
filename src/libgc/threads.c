/* Threads. Each is a mutator whose stack the layer reports itself, since clients move its bottom as
 * they switch between fibers, and decide in their hook when it is scanned. */
#include "libgc/layer.h"

#include "threads/safepoint.h"

#include <errno.h>

/* A thread's result is a root until it is joined or detached. */
typedef struct joinable {
    pthread_t id;
    void *result;
    bool ended, detached;
    bool suspended; /* for when it has ended */
    struct joinable *next;
} joinable;

static joinable *joinables;

static client_thread *attach_client(void *stack_bottom) {
    client_thread *client = os_reserve(sizeof *client, OS_PAGE);
    mutator *thread = client ? mutator_attach(&gc.heap->world, true, 0) : NULL;
    if (!thread) {
        os_release(client, sizeof *client);
        return NULL;
    }
    client->mutator = thread;
    client->id = pthread_self();
    client->stack_bottom = stack_bottom ? stack_bottom : thread->stack.high;
    thread->stack = (os_stack){NULL, (char *)UINTPTR_MAX}; /* it may be stopped on any */
    this_client = active_client = client;
    STORE(thread->guest, client);
    return client;
}

static client_thread *try_to_register(void *stack_bottom) {
    os_signal_mask signals;
    os_block_signals(&signals);
    client_thread *client = attach_client(stack_bottom);
    os_restore_signals(&signals);
    os_accept_signal(gc.settings.suspend_signal);
    return client;
}

client_thread *register_this_thread(void *stack_bottom) {
    client_thread *client = try_to_register(stack_bottom);
    if (!client) gc_abort("cannot start on this thread: no memory");
    return client;
}

static void drop_joinable(joinable **link) {
    joinable *dead = *link;
    *link = dead->next;
    free(dead);
}

/* Threads' ids are reused, so this looks for the oldest, which is last. */
static joinable **find_joinable(pthread_t id) {
    joinable **found = NULL;
    for (joinable **link = &joinables; *link; link = &(*link)->next) {
        if (pthread_equal((*link)->id, id) && !(*link)->detached) found = link;
    }
    return found;
}

/* Under the lock, for a thread that leaves, exits, or is lost by a fork. */
void forget_client(mutator *leaving) {
    client_thread *client = leaving->guest;
    if (!client) return;
    free_stocks(client);
    for (joinable **link = &joinables; client->joinable && *link; link = &(*link)->next) {
        if (*link != client->joinable) continue;
        client->joinable->ended = true;
        if (client->joinable->detached) drop_joinable(link);
        break;
    }
    if (client == this_client) {
        this_client = active_client = NULL;
        if (gc.heap->world.mutators == leaving && !leaving->next) stop_markers();
    }
    os_release(client, sizeof *client);
}

/* ---- Stacks ---- */

static char **bottom_of(client_thread *client) {
    return client->primordial ? &GC_stackbottom : &client->stack_bottom;
}

static void push_fake_frame(void *unused, const void *start, const void *end) {
    (void)unused;
    push_eagerly(start, end);
}

void push_thread_stacks(void) {
    for (const mutator *each = gc.heap->world.mutators; each; each = each->next) {
        client_thread *client = each->guest;
        if (!client) continue;
        char *top = each->stack_pointer;
        if (top >= client->signal_stack.low && top < client->signal_stack.high) {
            push_eagerly(top, client->signal_stack.high);
            push_eagerly(client->normal_stack.low, client->normal_stack.high);
        } else {
            push_eagerly(top, *bottom_of(client));
            checker_for_each_fake_frame(each->saved.fake_stack, top, *bottom_of(client),
                                        push_fake_frame, NULL);
        }
    }
}

void push_thread_results(void) {
    for (const joinable *each = joinables; each; each = each->next)
        push_eagerly(&each->result, &each->result + 1);
}

EXPORT void GC_register_altstack(void *stack, GC_word bytes, void *signal_stack,
                                 GC_word signal_bytes) {
    client_thread *client = ensure_registered();
    gc_lock();
    client->normal_stack = (os_stack){stack, (char *)stack + bytes};
    client->signal_stack = (os_stack){signal_stack, (char *)signal_stack + signal_bytes};
    gc_unlock();
}

EXPORT int GC_get_stack_base(struct GC_stack_base *base) {
    os_stack stack;
    if (!os_current_stack(&stack)) return GC_UNIMPLEMENTED;
    base->mem_base = stack.high;
    return GC_SUCCESS;
}

EXPORT void *GC_get_my_stackbottom(struct GC_stack_base *base) {
    client_thread *client = ensure_registered();
    base->mem_base = *bottom_of(client);
    return client;
}

/* The caller holds the lock, or the layer has yet to start. */
EXPORT void GC_set_stackbottom(void *handle, const struct GC_stack_base *base) {
    client_thread *client = handle ? handle : this_client;
    *(client ? bottom_of(client) : &GC_stackbottom) = base->mem_base;
}

EXPORT NOINLINE void *GC_call_with_stack_base(GC_stack_base_func function, void *data) {
    struct GC_stack_base base = {__builtin_dwarf_cfa()};
    void *result = function(&base, data);
    tn_keep_alive(&base);
    return result;
}

/* ---- Registration ---- */

EXPORT void GC_start_mark_threads(void) {
    gc_lock();
    gc.threads_allowed = true;
    start_markers();
    gc_unlock();
}

EXPORT void GC_allow_register_threads(void) { GC_start_mark_threads(); }

EXPORT int GC_register_my_thread(const struct GC_stack_base *base) {
    ensure_started();
    if (this_client && !this_client->implicit) return GC_DUPLICATE;
    (this_client ? this_client : register_this_thread(base->mem_base))->implicit = false;
    return GC_SUCCESS;
}

EXPORT int GC_thread_is_registered(void) { return this_client && !this_client->implicit; }

EXPORT int GC_unregister_my_thread(void) {
    preemption_unblock();
    os_signal_mask signals;
    os_block_signals(&signals);
    if (this_client) mutator_detach(this_client->mutator);
    os_restore_signals(&signals);
    return GC_SUCCESS;
}

/* ---- Blocking ---- */

static void become_blocked(client_thread *client, char *frame) {
    active_client = NULL;
    safe_region_enter(client->mutator, frame);
}

client_thread *become_active(void) {
    client_thread *client = ensure_registered();
    if (client->mutator->safe_frame)
        safe_region_leave(client->mutator, client->mutator->safe_frame);
    return active_client = client;
}

/* The caller has pushed its registers, and stands still until this returns. */
static NOINLINE void *call_blocked(GC_fn_type function, void *data) {
    become_blocked(this_client, __builtin_frame_address(0));
    void *result = function(data);
    if (this_client) become_active();
    return result;
}

EXPORT NOINLINE void *GC_do_blocking(GC_fn_type function, void *data) {
    __builtin_unwind_init();
    preemption_unblock();
    void *result = active_client ? call_blocked(function, data) : function(data);
    tn_keep_alive(data);
    return result;
}

EXPORT NOINLINE void *GC_call_with_gc_active(GC_fn_type function, void *data) {
    client_thread *client = ensure_registered();
    char *blocked_at = client->mutator->safe_frame, *here = __builtin_dwarf_cfa();
    become_active();
    /* A thread may have registered from a deeper frame than this. */
    if (*bottom_of(client) < here) *bottom_of(client) = here;
    void *result = function(data);
    if (blocked_at) become_blocked(client, blocked_at);
    tn_keep_alive(here);
    return result;
}

/* ---- The wrappers of pthread calls ---- */

typedef struct launch {
    void *(*body)(void *);
    void *argument;
    joinable *joinable; /* NULL if it starts detached */
    uint32_t outcome;
} launch;

enum { LAUNCH_PENDING, LAUNCH_STARTED, LAUNCH_FAILED };

static void set_result(void *result) {
    if (this_client && this_client->joinable) STORE(this_client->joinable->result, result);
}

static void *run_thread(void *argument) {
    launch *order = argument;
    client_thread *client = try_to_register(__builtin_dwarf_cfa());
    launch copy = *order;
    if (client && copy.joinable) {
        gc_lock();
        *copy.joinable = (joinable){.id = client->id, .next = joinables};
        client->joinable = joinables = copy.joinable;
        gc_unlock();
    }
    show_release(order);
    STORE(order->outcome, client ? LAUNCH_STARTED : LAUNCH_FAILED);
    os_wake(&order->outcome);
    if (!client) return NULL;
    void *result = copy.body(copy.argument);
    set_result(result);
    return result;
}

/* The argument stays on this stack until the new thread has it on its own. */
EXPORT int GC_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*body)(void *),
                             void *argument) {
    if (!LOAD(gc.threads_allowed)) GC_start_mark_threads();
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes) pthread_attr_getdetachstate(attributes, &state);
    launch order = {body, argument,
                    state == PTHREAD_CREATE_JOINABLE ? malloc(sizeof(joinable)) : NULL,
                    LAUNCH_PENDING};
    int error = state == PTHREAD_CREATE_JOINABLE && !order.joinable
                    ? EAGAIN
                    : pthread_create(id, attributes, run_thread, &order);
    while (!error && !LOAD(order.outcome)) os_wait(&order.outcome, LAUNCH_PENDING, 0);
    show_acquire(&order);
    if (order.outcome == LAUNCH_STARTED) return 0;
    if (!error && order.joinable) os_join_thread(*id);
    free(order.joinable);
    return error ? error : EAGAIN;
}

static void let_go_of(pthread_t id) {
    gc_lock();
    joinable **link = find_joinable(id);
    if (link) (*link)->detached = true;
    if (link && (*link)->ended) drop_joinable(link);
    gc_unlock();
}

EXPORT int GC_pthread_join(pthread_t id, void **result) {
    int error = pthread_join(id, result);
    if (!error) let_go_of(id);
    return error;
}

EXPORT int GC_pthread_detach(pthread_t id) {
    let_go_of(id);
    return pthread_detach(id);
}

EXPORT void GC_pthread_exit(void *result) {
    set_result(result);
    pthread_exit(result);
}

EXPORT int GC_pthread_cancel(pthread_t id) { return pthread_cancel(id); }

EXPORT int GC_pthread_sigmask(int how, const sigset_t *set, sigset_t *before) {
    return os_mask_signals_but(gc.settings.suspend_signal, how, set, before);
}

/* ---- Stopping threads for the client ---- */

EXPORT void GC_stop_world_external(void) {
    client_thread *client = ensure_registered();
    gc_lock();
    world_stop_others(client->mutator);
    tell_of_threads(GC_EVENT_THREAD_SUSPENDED);
}

EXPORT void GC_start_world_external(void) {
    world_resume(&gc.heap->world);
    tell_of_threads(GC_EVENT_THREAD_UNSUSPENDED);
    gc_unlock();
}

static mutator *find_thread(pthread_t id) {
    mutator *each = gc.heap->world.mutators;
    while (each && !(each->guest && pthread_equal(((client_thread *)each->guest)->id, id)))
        each = each->next;
    return each;
}

static void set_suspended(pthread_t id, bool suspended) {
    gc_lock();
    mutator *thread = find_thread(id);
    joinable **ended = find_joinable(id);
    if (thread) mutator_set_suspended(thread, suspended);
    if (ended) (*ended)->suspended = suspended;
    gc_unlock();
    preempt_this_thread(); /* if it was this one */
}

EXPORT void GC_suspend_thread(pthread_t id) { set_suspended(id, true); }
EXPORT void GC_resume_thread(pthread_t id) { set_suspended(id, false); }

EXPORT int GC_is_thread_suspended(pthread_t id) {
    gc_lock();
    const mutator *thread = find_thread(id);
    joinable **ended = thread ? NULL : find_joinable(id);
    bool suspended = thread ? thread->suspended : ended && (*ended)->suspended;
    gc_unlock();
    return suspended;
}
