/* Operations that involve other threads and processes. What passes between threads is lists, which
 * can be checked with no shadow, and whose nodes are counted in and out. */
#include "model.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

long checked_length(const Node *list) {
    long length = list ? list->value + 1 : 0;
    check_list(list, length);
    return length;
}

static void trade(size_t slot, long length) {
    tn_scope scope = tn_scope_open(self);
    tn_handle *made = tn_handle_new(self, NULL);
    build_list(&made->object, length);
    Node *taken = tn_exchange(self, &this_round.board[BOARD_LISTS + slot], made->object);
    COUNT(this_round.nodes_on_board, length - checked_length(taken));
    tn_scope_close(self, scope);
}

void trade_list(model *state) {
    size_t slot = below(state, BOARD_FIBERS - BOARD_LISTS);
    trade(slot, (long)below(state, slot || below(state, 4) ? 40 : state->round->plan.longest_list));
}

/* A lock-free stack, in which each node has its depth. */
void push_or_pop(model *state) {
    Node *pushed = below(state, 2) ? new_node(0) : NULL;
    void **top = &state->round->board[BOARD_STACK];
    for (Node *seen = tn_load(top); pushed || seen;) {
        if (pushed) pushed->value = seen ? seen->value + 1 : 0;
        if (pushed) tn_store(self, &pushed->left, seen);
        if (!tn_compare_exchange(self, top, &seen, pushed ? pushed : seen->left)) continue;
        COUNT(state->round->nodes_on_board, pushed ? 1 : -1);
        return;
    }
}

void clear_lists(void) {
    for (size_t slot = 0; slot < BOARD_FIBERS - BOARD_LISTS; slot++) trade(slot, 0);
    Node *stack = tn_exchange(self, &this_round.board[BOARD_STACK], NULL);
    assert_int_equal(COUNT(this_round.nodes_on_board, -checked_length(stack)), 0);
}

typedef struct visit {
    bool precise, detaches, collects, finished;
    tn_alarm leaving;
    tn_global *gift;
    void *list;
} visit;

static void *pay_visit(void *argument) {
    visit *plan = argument;
    tn_thread *(*attach)(tn_heap *) = plan->precise ? tn_attach_precise : tn_attach;
    self = attach(heap);
    assert_ptr_equal(attach(heap), self);
    tn_detach(self);
    assert_ptr_equal(tn_current(heap), self);
    assert_non_null(TN_ADD_THREAD_ROOT(self, plan->list));
    build_list(&plan->list, 100);
    trade(1, 20);
    if (plan->collects) tn_collect_young(self);
    plan->gift = tn_global_new(self, plan->list);
    __atomic_store_n(&plan->finished, true, __ATOMIC_RELEASE);
    tn_alarm_raise(&plan->leaving);
    if (plan->detaches) tn_detach(self);
    return NULL;
}

static visit plan_visit(model *state) {
    size_t bits = below(state, 8);
    return (visit){.precise = bits & 1, .detaches = bits & 2, .collects = bits & 4};
}

static void end_visit(pthread_t visitor, visit *plan) {
    assert_true(tn_alarm_wait(self, &plan->leaving, TN_FOREVER));
    check_list(tn_global_get(self, plan->gift), 100);
    tn_global_free(self, plan->gift);
    join_thread(visitor);
    assert_true(tn_alarm_clear(&plan->leaving));
}

void host_visitor(model *state) {
    visit plan = plan_visit(state);
    pthread_t visitor = start_thread(pay_visit, &plan);
    change_graph(state, 100);
    end_visit(visitor, &plan);
}

/* With no safepoint until a visitor has collected, so only the signal can end it. Meanwhile, two
 * lists that only this frame knows change places. */
void spin(model *state) {
    if (state->round->options.preempt_signal == TN_NONE || THREADS_SANITIZED) return;
    visit plan = plan_visit(state);
    plan.collects = true;
    tn_scope scope = tn_scope_open(self);
    tn_handle *made = tn_handle_new(self, NULL);
    build_list(&made->object, 10);
    Node *holder = new_node(0), *held = ((Node *)made->object)->left;
    tn_init(&holder->left, made->object);
    tn_scope_close(self, scope);

    uint64_t preemptions = stats().preemptions;
    pthread_t visitor = start_thread(pay_visit, &plan);
    for (unsigned turns = 1; !__atomic_load_n(&plan.finished, __ATOMIC_ACQUIRE); turns++) {
        Node *taken = holder->left;
        tn_store(self, &holder->left, held);
        held = taken;
        if (turns % 4096 == 0) sched_yield();
    }
    assert_int_equal(checked_length(held) + checked_length(holder->left), 19);
    if (state->alone && !state->round->options.advisory_requests)
        assert_true(stats().preemptions > preemptions);
    end_visit(visitor, &plan);
}

/* The other threads are gone in the child, so it keeps to its own graph. */
void fork_and_go_on(model *state) {
    if (SANITIZED || is_emulated()) return; /* another thread may hold one of their own locks */
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (int turn = 0; turn < 3; turn++) {
            check_graph(state);
            change_graph(state, state->round->plan.steps / 20);
        }
        _exit(0);
    }
    int status = -1;
    TN_BLOCKING(self, waitpid(child, &status, 0));
    if (status) fail_msg("a child of fork ended with status %#x", (unsigned)status);
}
