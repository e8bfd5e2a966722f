/* Operations that steer the collector, and the heap's limit. */
#include "model.h"

static uint64_t pauses_so_far(void) { return READ(this_round.pauses_ended); }

void disable_for_a_while(model *state) {
    if (pthread_rwlock_tryrdlock(&state->round->walking)) return;
    tn_disable_collection(self);
    uint64_t pauses = pauses_so_far();
    Node *unrooted = new_node(77);
    change_graph(state, 300);
    tn_compact(self);
    assert_int_equal(unrooted->value, 77);
    if (state->alone) assert_int_equal(pauses_so_far(), pauses);
    tn_enable_collection(self);
    pthread_rwlock_unlock(&state->round->walking);
}

void collect_for_a_while(model *state) {
    uint64_t time = TN_MICROSECONDS(below(state, 2000));
    for (int turns = 0; turns < 3 && tn_collect_for(self, time); turns++) change_graph(state, 10);
}

typedef struct search {
    model *state;
    size_t found[MODEL_ROOTS];
} search;

static bool look_for_roots(tn_thread *thread, void *object, void *data) {
    search *now = data;
    assert_non_null(tn_type_of(thread, object));
    for (size_t root = 0; root < MODEL_ROOTS; root += 4)
        now->found[root] += object == root_get(now->state, root);
    return true;
}

void walk_to_roots(model *state) {
    if (pthread_rwlock_trywrlock(&state->round->walking)) return;
    search now = {.state = state};
    assert_true(tn_walk(self, look_for_roots, &now));
    pthread_rwlock_unlock(&state->round->walking);
    for (size_t root = 0; root < MODEL_ROOTS; root += 4)
        assert_int_equal(now.found[root], state->root_ids[root] != 0);
}

/* A thread that is alone runs them only as it checks, or their objects would be roots. */
void run_some_finalizers(model *state) {
    if (state->alone) return;
    size_t most = below(state, 200);
    assert_in_range(tn_run_finalizers(self, (tn_order)below(state, 2), most), 0, most);
}

/* ---- The limit ---- */

/* What the handler does on a thread that is trying to exhaust the heap. */
static _Thread_local struct {
    bool wanted;
    size_t calls;
    jmp_buf *catcher;
} failure;

/* All other allocations must succeed, so it raises the limit for them. */
bool on_exhaustion(tn_thread *thread, size_t bytes, void *unused) {
    (void)unused;
    failure.calls++;
    if (failure.catcher) longjmp(*failure.catcher, 1);
    if (failure.wanted) return false;
    size_t limit = tn_heap_stats(heap).max_heap;
    assert_true(limit < 1024 * MIB);
    tn_set_max_heap(thread, limit + bytes + MIB);
    return true;
}

/* A heap that is only just large enough would have the round spend all its time collecting. */
void relieve_thrashing(model *state) {
    if (!memory_may_be_short(state->round)) return;
    tn_stats now = stats();
    if (state->last_resorts && now.last_resorts > state->last_resorts + 3)
        tn_set_max_heap(self, now.max_heap + 256 * KIB);
    state->last_resorts = now.last_resorts;
}

static void try_limit(const model *state, size_t limit) {
    size_t before = stats().max_heap;
    bool adopted = tn_set_max_heap(self, limit);
    if (!state->alone) return;
    tn_stats after = stats();
    assert_int_equal(after.max_heap, adopted ? limit : before);
    assert_true(adopted ? after.used_bytes <= limit : limit < before);
}

void change_limit(model *state) {
    if (!memory_may_be_short(state->round)) return;
    size_t limit = MIB + below(state, 64) * 128 * KIB;
    try_limit(state, below(state, 2) ? limit : state->round->options.max_heap);
}

/* Returns whether an allocation failed. Other threads may go on raising the limit. */
static NOINLINE bool hoard(tn_handle *ballast, size_t length, size_t most_bytes) {
    for (size_t bytes = 0; bytes <= most_bytes; bytes += length * sizeof(void *)) {
        void **link = tn_new_array(self, refs_type, length);
        if (!link) return true;
        tn_init(link, ballast->object);
        ballast->object = link;
    }
    return false;
}

static NOINLINE bool hoard_until_a_jump(tn_handle *ballast, size_t length, size_t most_bytes) {
    tn_state saved;
    jmp_buf catcher;
    tn_save_state(self, &saved);
    if (setjmp(catcher)) {
        tn_restore_state(self, &saved);
        failure.catcher = NULL;
        return true;
    }
    failure.catcher = &catcher;
    assert_false(hoard(ballast, length, most_bytes));
    failure.catcher = NULL;
    return false;
}

void exhaust_heap(model *state) {
    static const size_t lengths[] = {500, 1000, 3000, 40000};
    if (!memory_may_be_short(state->round)) return;
    size_t length = PICK(&state->dice, lengths), limit = stats().used_bytes + MIB;
    try_limit(state, limit);
    tn_scope scope = tn_scope_open(self);
    tn_handle *ballast = tn_handle_new(self, NULL);
    failure.wanted = true;
    failure.calls = 0;
    bool failed = (below(state, 2) ? hoard : hoard_until_a_jump)(ballast, length, limit);
    failure.wanted = false;
    assert_int_equal(failure.calls, failed);
    if (state->alone && stats().max_heap == limit) assert_true(failed);
    tn_scope_close(self, scope);
    change_graph(state, 100);
    try_limit(state, state->round->options.max_heap);
}
