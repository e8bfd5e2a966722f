#include "api/globals.h"

#include "api/builtin.h"

/* A handle in use holds its object. A free one holds the next free one, with this bit set. */
enum { FREE_TAG = 1, GLOBALS_PER_PAGE = 2047 };

struct tn_global {
    uintptr_t word;
};

typedef struct handle_page {
    struct handle_page *next;
    tn_global handles[GLOBALS_PER_PAGE];
} handle_page;

_Static_assert(sizeof(handle_page) > MAX_CELL, "a page must be a run, which never moves");

bool globals_init(tn_heap *heap) {
    heap->types.handle_page = TN_DEFINE_FIELDS(heap, handle_page, TN_REF(handle_page, next),
                                               TN_TAGGED(handle_page, handles, 1, TN_TAG(0)));
    return heap->types.handle_page &&
           tn_add_roots(heap, "global handles", &heap->handle_pages, 1, heap->types.reference);
}

static void push_free_handle(tn_heap *heap, tn_global *global) {
    STORE(global->word, (uintptr_t)heap->free_handle | FREE_TAG);
    heap->free_handle = global;
}

static tn_global *pop_free_handle(tn_heap *heap) {
    heap_lock(heap);
    tn_global *global = heap->free_handle;
    if (global) heap->free_handle = (void *)(global->word & ~(uintptr_t)FREE_TAG);
    heap_unlock(heap);
    return global;
}

/* `*object` is kept up to date across the allocation. */
static bool add_handle_page(tn_thread *self, void **object) {
    tn_heap *heap = tn_heap_of(self);
    handle_page *page = new_keeping(self, heap->types.handle_page, object, &(void *){NULL});
    if (!page) return false;

    heap_lock(heap);
    tn_init(&page->next, heap->handle_pages);
    heap->handle_pages = page;
    for (size_t i = GLOBALS_PER_PAGE; i-- > 0;) push_free_handle(heap, &page->handles[i]);
    heap_unlock(heap);
    return true;
}

static uintptr_t word_in_use(const tn_global *global, const char *action) {
    uintptr_t word = LOAD(global->word);
    if (word & FREE_TAG) FATAL("%s of a handle that has been freed", action);
    return word;
}

static void store_global(tn_thread *self, tn_global *global, void *object) {
    if ((uintptr_t)object & FREE_TAG)
        FATAL("a global handle cannot hold the odd address %p", object);
    tn_store_word(self, &global->word, (uintptr_t)object);
}

tn_global *tn_global_new(tn_thread *self, void *object) {
    mutator_expect_running(mutator_of(self), "tn_global_new");
    tn_global *global;
    while (!(global = pop_free_handle(tn_heap_of(self)))) {
        if (!add_handle_page(self, &object)) return NULL;
    }
    store_global(self, global, object);
    return global;
}

void *tn_global_get(tn_thread *self, const tn_global *global) {
    mutator_expect_running(mutator_of(self), "tn_global_get");
    return (void *)word_in_use(global, "tn_global_get");
}

void tn_global_set(tn_thread *self, tn_global *global, void *object) {
    mutator_expect_running(mutator_of(self), "tn_global_set");
    word_in_use(global, "tn_global_set");
    store_global(self, global, object);
}

void tn_global_free(tn_thread *self, tn_global *global) {
    if (!global) return;
    mutator_expect_running(mutator_of(self), "tn_global_free");
    word_in_use(global, "tn_global_free");
    tn_heap *heap = tn_heap_of(self);
    heap_lock(heap);
    push_free_handle(heap, global);
    heap_unlock(heap);
}
