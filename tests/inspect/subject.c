/* Programs for check.py to inspect: `subject SCENE`. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenure.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

typedef struct Node {
    struct Node *next;
    void *payload;
    struct Node *rival;
} Node;

typedef struct Table {
    void *slot;
} Table;

static tn_heap *heap;
static tn_thread *self;
static tn_type node_type, bytes_type;
static Node *kept;
static void *others[2], *reported;

static void add_nodes(int count) {
    for (Node *node; count-- && (node = tn_new(self, node_type)); kept = node) node->next = kept;
}

static void trace_table(tn_visitor *visitor, void *table) {
    tn_visit_as(visitor, "entry");
    tn_visit(visitor, &((Table *)table)->slot);
}

static void report_root(tn_visitor *visitor, void *root) { tn_visit(visitor, root); }
static void finalize(tn_thread *thread, void *object, void *data) {
    (void)thread, (void)object, (void)data;
}

static void *new_named(const char *name) {
    return tn_new(self, tn_define(heap, &(tn_layout){.name = name, .size = 16}));
}

/* One of each kind of root and edge, and some garbage. */
static void graph(void) {
    add_nodes(3);
    tn_store(self, &kept->payload, tn_new_array(self, bytes_type, 32));
    memcpy(kept->payload, "secret\xff\"", 8);
    tn_store(self, &kept->rival, kept->next->next);
    tn_store(self, &kept->next->rival, (Node *)tn_new(self, node_type));
    others[0] = tn_new_array(self, tn_define_array(heap, tn_reference_type(heap)), 5000);
    tn_store(self, (void **)others[0] + 4321, new_named("<b>\"odd\"\n\xc3\xa9\xff"));
    others[1] = tn_new(self, TN_DEFINE_TRACED(heap, Table, trace_table));
    tn_store(self, &((Table *)others[1])->slot, new_named("Entry"));
    tn_add_root_callback(heap, "plugins", report_root, &reported);
    reported = new_named("Plugin");
    tn_handle_new(self, new_named("Held"));
    tn_pin(self, new_named("Pinned"));
    tn_set_finalizer(self, new_named("Doomed"), finalize, NULL);
    new_named("Garbage");
}

static const char *name_object(const void *object, tn_type type, void *data) {
    return type == node_type && object == kept ? data : NULL;
}

static const char *name_field(const void *object, tn_type type, size_t offset, void *data) {
    (void)object, (void)data;
    return type == node_type && !offset ? "successor" : NULL;
}

static void named(void) {
    static char first[] = "First";
    add_nodes(2);
    tn_set_names(heap, &(tn_names){name_object, name_field, NULL, first});
}

static void exhausted(void) {
    for (int round = 0; round < 2; round++) {
        add_nodes(1 << 30);
        kept = NULL;
    }
}

static void requested(void) {
    for (int i = 0; i < 2; i++) {
        add_nodes(10);
        if (!tn_write_snapshot(self, "asked.heapsnapshot")) exit(3);
    }
    if (tn_write_snapshot(self, "no/such/folder/x") || tn_write_snapshot(self, NULL) ||
        tn_write_profile(self, "p.json"))
        exit(4);
}

static void signalled(void) {
    add_nodes(10);
    (void)raise(SIGUSR2);
    new_named("Trigger");
    _exit(0);
}

/* Both allocate the same type, in turns, and a block holds a whole number of those turns. */
static NOINLINE void make_garbage(void) { tn_keep_alive(tn_new(self, node_type)); }

static NOINLINE void make_leak(void) {
    Node *node = tn_new(self, node_type);
    node->next = kept;
    kept = node;
}

static void profiled(void) {
    node_type = tn_define(heap, &(tn_layout){.name = "Even",
                                             .size = 32,
                                             .fields = (tn_field[]){TN_REF(Node, next)},
                                             .field_count = 1});
    for (int i = 0; i < 2000000; i++) {
        make_leak();
        for (int j = 0; j < 3; j++) make_garbage();
    }
}

static void *allocate_briefly(void *unused) {
    tn_thread *mine = tn_attach(heap);
    for (int i = 0; i < 500; i++) tn_keep_alive(tn_new(mine, node_type));
    tn_detach(mine);
    return unused;
}

static void brief_threads(void) {
    for (int i = 0; i < 3000; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, allocate_briefly, NULL);
        TN_BLOCKING(self, pthread_join(thread, NULL));
    }
}

static void *spin(void *ready) {
    tn_thread *mine = tn_attach(heap);
    pthread_setname_np(pthread_self(), "spinner");
    tn_begin_polling(mine);
    for (__atomic_store_n((bool *)ready, true, __ATOMIC_RELEASE);; tn_poll(mine)) usleep(5000);
    return NULL;
}

static void busy(void) {
    static bool ready;
    pthread_create(&(pthread_t){0}, NULL, spin, &ready);
    while (!__atomic_load_n(&ready, __ATOMIC_ACQUIRE)) sched_yield();
    add_nodes(1000000);
    tn_collect(self);
    tn_stats stats = tn_heap_stats(heap);
    printf("%lu %lu\n", stats.young_collections, stats.full_collections);
}

static void crashing(void) {
    add_nodes(1000000);
    (void)raise(SIGKILL);
}

static void closing_descriptors(void) {
    closefrom(3);
    FILE *own = fopen("own.txt", "w");
    add_nodes(1000000);
    if (!own || fputs("mine", own) < 0 || chdir("/")) exit(3);
}

static void printing(void) { (void)!write(STDOUT_FILENO, "hello", 5); }

static void destroying(void) {
    add_nodes(7);
    tn_heap_destroy(heap);
    tn_heap_destroy(tn_heap_create(NULL));
}

/* Snapshots come in the middle of markings, beside a thread that is preempted. */
static void *mutate(void *done) {
    tn_thread *mine = tn_attach(heap);
    for (Node *list = NULL; !__atomic_load_n((bool *)done, __ATOMIC_ACQUIRE); list = NULL) {
        for (long i = 0; i < 20000; i++) {
            Node *node = tn_new(mine, node_type);
            tn_store(mine, &node->next, list);
            node->payload = (void *)i;
            list = node;
        }
        for (long i = 20000; i--; list = list->next) {
            if (list->payload != (void *)i) abort();
        }
    }
    return NULL;
}

static void contended(void) {
    static bool done;
    pthread_t other;
    pthread_create(&other, NULL, mutate, &done);
    for (int i = 0; i < 15; i++) {
        add_nodes(2000);
        (void)raise(SIGUSR2);
        tn_new_array(self, bytes_type, 100000);
    }
    __atomic_store_n(&done, true, __ATOMIC_RELEASE);
    TN_BLOCKING(self, pthread_join(other, NULL));
}

static void *work_while_cancelled(void *unused) {
    tn_thread *mine = tn_attach(heap);
    pthread_cancel(pthread_self());
    tn_write_snapshot(mine, NULL);
    tn_write_profile(mine, NULL);
    tn_detach(mine);
    pthread_testcancel();
    return unused;
}

static void cancelled(void) {
    pthread_t thread;
    void *result = NULL;
    pthread_create(&thread, NULL, work_while_cancelled, NULL);
    TN_BLOCKING(self, pthread_join(thread, &result));
    tn_collect(self);
    if (result != PTHREAD_CANCELED) exit(3);
}

static void *load_plugin(void *unused) { return dlopen("./plugin.so", RTLD_NOW) ? NULL : unused; }

/* The plugin's constructor makes a file and never returns, so the dynamic linker stays locked. */
static void loading(void) {
    add_nodes(100000);
    pthread_create(&(pthread_t){0}, NULL, load_plugin, NULL);
    while (access("loading", F_OK)) usleep(1000);
    _exit(!tn_write_profile(self, NULL));
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"graph", graph},           {"named", named},
                  {"exhausted", exhausted},   {"requested", requested},
                  {"signalled", signalled},   {"profiled", profiled},
                  {"brief", brief_threads},   {"busy", busy},
                  {"crashing", crashing},     {"closing", closing_descriptors},
                  {"destroying", destroying}, {"contended", contended},
                  {"cancelled", cancelled},   {"printing", printing},
                  {"loading", loading}};
    if (argc != 2 || !(heap = tn_heap_create(&(tn_options){.manual_finalizers = true}))) return 2;
    self = tn_attach_precise(heap);
    node_type = TN_DEFINE_FIELDS(heap, Node, TN_REF(Node, next), TN_REF(Node, payload),
                                 TN_WEAK_REF(Node, rival));
    bytes_type = tn_define_array(heap, TN_DEFINE(heap, char));
    TN_ADD_ROOT(heap, kept);
    TN_ADD_ROOT(heap, others);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) scenes[i].run();
    }
    return 0;
}
