/* Operations that leave a function other than by returning: fibers and jumps. */
#include "model.h"

/* ---- Fibers. They wait on the board, and any thread that is attached in the same way runs them.
 * ---- */

#if defined(__GLIBC__) && !SANITIZED
#include <ucontext.h>

enum { STACK_BYTES = 256 << 10, TURNS = 6 };

typedef struct task {
    ucontext_t context, *scheduler;
    tn_fiber *fiber;
    bool precise, owned, finished;
    char stack[STACK_BYTES];
} task;

static _Thread_local task *starting;

static void release_task(void *dead) {
    free(dead);
    COUNT(this_round.fibers, -1);
}

/* It may wake on another thread, so it keeps clear of the thread-local `self`. On a scanned thread,
 * only its stack keeps its list. */
static void task_main(void) {
    task *mine = starting;
    tn_thread *thread = tn_fiber_resume(heap, mine->fiber);
    void *local = NULL, **list = mine->precise ? &tn_handle_new(thread, NULL)->object : &local;
    for (long length = 0; length < 10 * TURNS; length++) {
        Node *node = tn_new(thread, node_type);
        *node = (Node){*list, NULL, length};
        *list = node;
        if (length % 10) continue;
        TN_SWITCH(thread, swapcontext(&mine->context, mine->scheduler));
        check_list(*list, length + 1);
    }
    mine->finished = true;
    tn_fiber_exit(thread);
    setcontext(mine->scheduler);
}

static NOINLINE void prepare_context(task *made) {
    getcontext(&made->context);
    made->context.uc_stack = (stack_t){.ss_sp = made->stack, .ss_size = STACK_BYTES};
    made->context.uc_link = NULL;
    makecontext(&made->context, task_main, 0);
}

/* Gives a node with the task, and its fiber on the left. */
static Node *new_task(bool precise, bool owned) {
    task *made = malloc(sizeof *made);
    made->precise = precise;
    made->owned = owned;
    made->finished = false;
    prepare_context(made);
    COUNT(this_round.fibers, 1);
    tn_scope scope = tn_scope_open(self);
    tn_handle *held = tn_handle_new(self, new_node((long)made));
    made->fiber = owned ? tn_fiber_new_owned(self, made->stack, STACK_BYTES, release_task, made)
                        : tn_fiber_new(self, made->stack, STACK_BYTES);
    assert_non_null(made->fiber);
    Node *node = held->object;
    tn_store(self, &node->left, (Node *)made->fiber);
    tn_scope_close(self, scope);
    return node;
}

static NOINLINE void resume(task *chosen) {
    ucontext_t scheduler;
    chosen->scheduler = &scheduler;
    starting = chosen;
    TN_SWITCH(self, swapcontext(&scheduler, &chosen->context));
    chosen->scheduler = NULL;
}

/* An owned fiber that is displaced from the board, or finished, is left to the collector. */
void run_fiber(model *state) {
    size_t slot = BOARD_FIBERS + 2 * below(state, 4) + state->precise;
    tn_scope scope = tn_scope_open(self);
    tn_handle *held = tn_handle_new(self, tn_exchange(self, &state->round->board[slot], NULL));
    if (!held->object || !below(state, 16))
        held->object = new_task(state->precise, below(state, 4));
    task *chosen = (task *)((Node *)held->object)->value;
    for (resume(chosen); !chosen->owned && !chosen->finished && below(state, 8); resume(chosen))
        change_graph(state, 20);
    if (!chosen->owned || !below(state, 16)) {
        tn_fiber_drop(self, chosen->fiber);
        release_task(chosen);
    } else if (!chosen->finished) {
        tn_exchange(self, &state->round->board[slot], held->object);
    }
    tn_scope_close(self, scope);
}
#else
/* Only glibc has makecontext, and the sanitizers do not follow it. */
void run_fiber(model *state) { (void)state; }
#endif

/* ---- Jumps ---- */

static bool leave_walk(tn_thread *thread, void *object, void *catcher) {
    (void)thread, (void)object;
    longjmp(*(jmp_buf *)catcher, 1);
}

static NOINLINE void throw_from_somewhere(model *state, size_t place, jmp_buf *catcher) {
    for (size_t handles = below(state, 700); handles; handles--) tn_handle_new(self, wander(state));
    change_graph(state, 20);
    if (place == 0) tn_walk(self, leave_walk, catcher);
    if (place % 3 == 1) tn_begin_update(self);
    if (place % 3 == 2) tn_enter_safe_region(self);
    longjmp(*catcher, 1);
}

static NOINLINE void throw_and_catch(model *state, size_t place) {
    tn_state saved;
    jmp_buf catcher;
    tn_save_state(self, &saved);
    if (!setjmp(catcher)) throw_from_somewhere(state, place, &catcher);
    tn_restore_state(self, &saved);
}

/* If the walk were not left, the next would fail. */
void jump(model *state) {
    size_t place = below(state, 9);
    if (place == 0 && pthread_rwlock_trywrlock(&state->round->walking)) return;
    tn_scope before = tn_scope_open(self);
    throw_and_catch(state, place);
    assert_ptr_equal(tn_scope_open(self).top, before.top);
    assert_int_equal(self->updating, 0);
    if (place == 0) pthread_rwlock_unlock(&state->round->walking);
}
