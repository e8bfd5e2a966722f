/* The steps of docs/porting.md, side by side: a list whose cells are half ported and half not. */
#include <stdio.h>
#include <string.h>
#include <tenure.h>

static tn_heap *heap;
static tn_type words_type, bytes_type;

static void start_collector(void) {
    heap = tn_heap_create(&(tn_options){.scan_statics = true});
    tn_attach(heap);
    words_type = tn_immovable(heap, tn_define_array(heap, tn_ambiguous_type(heap)));
    bytes_type = tn_immovable(heap, tn_define_array(heap, TN_DEFINE(heap, char)));
}

static void *gc_malloc(size_t size) {
    void *object = tn_new_array(tn_current(heap), words_type, size / 8 + 1);
    if (object) tn_begin_writing(tn_current(heap), object);
    return object;
}

static void *gc_malloc_atomic(size_t size) {
    return tn_new_array(tn_current(heap), bytes_type, size + 1);
}

typedef struct List {
    struct List *next;
    char *name;
} List;

static tn_type list_type;
static List *names;

static char *new_name(int number) {
    char *name = gc_malloc_atomic(12);
    (void)snprintf(name, 12, "%d", number);
    return name;
}

static List *unported_cons(int number, List *rest) {
    List *list = gc_malloc(sizeof *list);
    list->name = new_name(number);
    list->next = rest;
    return list;
}

static List *ported_cons(tn_thread *self, int number, List *rest) {
    List *list = tn_new(self, list_type);
    tn_store(self, &list->name, new_name(number));
    tn_store(self, &list->next, rest);
    return list;
}

int main(void) {
    enum { LENGTH = 2000 };
    start_collector();
    list_type = TN_DEFINE(heap, List, next, name);
    for (int i = 0; i < LENGTH; i++)
        names = i % 2 ? unported_cons(i, names) : ported_cons(tn_current(heap), i, names);
    tn_compact(tn_current(heap));

    int intact = 0;
    for (const List *each = names; each; each = each->next)
        intact += strcmp(each->name, new_name(LENGTH - 1 - intact)) == 0;
    printf("%d\n", intact);
    tn_heap_destroy(heap);
    return 0;
}
