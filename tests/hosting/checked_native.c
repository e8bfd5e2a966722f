/* A program on the native interface, for checkers to watch. It never destroys its heap. */
#include "checked.h"

#include <tenure/runtime.h>
#include <ucontext.h>

static tn_heap *heap;
static tn_type node_type, bytes_type;
static _Thread_local tn_thread *self;

static void enter(void) { self = tn_attach(heap); }

static Node *new_node(Node *next, long value) {
    Node *node = tn_new(self, node_type);
    *node = (Node){next, value, NULL};
    return node;
}

static char *new_bytes(size_t count) { return tn_new_array(self, bytes_type, count); }
static void collect(void) { tn_compact(self); }

static pthread_t start(void *(*body)(void *)) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, body, NULL) == 0);
    return thread;
}

static NOINLINE void join(pthread_t thread) {
    Node *lists[2];
    fill(lists, 2);
    TN_BLOCKING(self, pthread_join(thread, NULL));
    check(lists, 2);
}

/* ---- Threads that meet only through the library ---- */

static tn_monitors *monitors;
static tn_interner *interner;
static Node *shared;

typedef struct Counted {
    tn_counted counted;
    long parts[2];
} Counted;

static Counted *counted;

static void close_counted(tn_thread *thread, void *object) {
    (void)thread;
    EXPECT(((Counted *)object)->parts[0] && ((Counted *)object)->parts[1]);
}

static bool same_value(const void *one, const void *other) {
    return ((const Node *)one)->value == ((const Node *)other)->value;
}

static void free_text(tn_thread *thread, void *object, void *unused) {
    (void)thread, (void)unused;
    EXPECT(strcmp(((Node *)object)->text, "text") == 0);
    free(((Node *)object)->text);
}

static void *share(void *is_main) {
    enter();
    for (long i = 0; i < 200 * ROUNDS; i++) {
        tn_monitor_enter(self, monitors, shared);
        shared->value++;
        tn_monitor_exit(self, monitors, shared);
    }
    for (long i = 0; i < 200 * ROUNDS; i++) {
        const Node *first = tn_intern(self, interner, new_node(NULL, i), (uint32_t)i, same_value);
        EXPECT(first->value == i);
    }
    counted->parts[is_main != NULL] = 1;
    tn_release(self, counted);
    for (long i = 0; i < 20 * ROUNDS; i++) {
        Node *node = new_node(NULL, i);
        node->text = strdup("text");
        tn_set_finalizer(self, node, free_text, NULL);
    }
    return NULL;
}

static void run_sharing_threads(void) {
    monitors = tn_monitors_new(heap);
    interner = tn_interner_new(self);
    counted = tn_counted_new(self, TN_DEFINE(heap, Counted), close_counted);
    tn_retain(counted);
    pthread_t other = start(share);
    share(&other);
    join(other);
    EXPECT(shared->value == 400 * ROUNDS);
}

/* ---- Words that were never written ---- */

static NOINLINE void copy_what_was_never_written(void) {
    tn_type word = tn_ambiguous_type(heap);
    void **words = tn_new_array(self, tn_define_array(heap, word), 8), *unwritten = malloc(64);
    collect();
    tn_copy(self, words, unwritten, 8, word);
    free(unwritten);
    collect();
    tn_keep_alive(words);
}

/* ---- A fiber. AddressSanitizer warns of swapcontext, and not of these two. ---- */

static ucontext_t home, away;
static tn_fiber *fiber;

static NOINLINE void switch_context(ucontext_t *from, const ucontext_t *to) {
    volatile bool is_back = false;
    getcontext(from);
    if (is_back) return;
    is_back = true;
    setcontext(to);
}

static void yield(void) { TN_SWITCH(self, switch_context(&away, &home)); }

static void fiber_main(void) {
    self = tn_fiber_resume(heap, fiber);
    keep_lists_through(collect);
    keep_lists_through(yield);
    tn_fiber_exit(self);
    setcontext(&home);
}

static void resume(void) { TN_SWITCH(self, switch_context(&home, &away)); }

static void run_fiber(void) {
    enum { STACK = 4 << 20 };
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = malloc(STACK), .ss_size = STACK};
    makecontext(&away, fiber_main, 0);
    fiber = tn_fiber_new(self, away.uc_stack.ss_sp, STACK);
    keep_lists_through(resume);
    collect();
    resume();
    tn_fiber_drop(self, fiber);
    free(away.uc_stack.ss_sp);
}

int main(int argc, char **argv) {
    heap = tn_heap_create(NULL);
    enter();
    node_type = TN_DEFINE(heap, Node, next);
    bytes_type = tn_define_array(heap, TN_DEFINE(heap, char));
    TN_ADD_ROOT(heap, shared);
    TN_ADD_ROOT(heap, interner);
    TN_ADD_ROOT(heap, counted);
    if (argc > 1) {
        make_mistake(argv[1]);
        return 0;
    }
    shared = new_node(NULL, 0);
    shared->text = strdup("only the heap refers to this");
    run_threads();
    run_sharing_threads();
    copy_what_was_never_written();
    run_fiber();
    if (getenv("TENURE_OPTIONS")) tn_detach(self); /* which starts the keeper */
    puts("finished");
}
