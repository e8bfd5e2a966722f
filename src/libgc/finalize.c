/* Finalizers, with libgc's orders. They use the heap's notes and records, but a ready one gives up
 * its note, and is a root. */
#include "libgc/layer.h"

typedef enum {
    ORDER_TOPOLOGICAL,
    ORDER_IGNORE_SELF,
    ORDER_NONE,
    ORDER_UNREACHABLE
} finalizer_order;

static uint64_t registered_at_last_collection;
static bool last_collection_found_some;
static GC_word notified_in;

/* While find_finalizable works: those that have yet to be queued. */
static finalizer_list unqueued;

static finalizer_set *all_finalizers(void) { return &gc_space()->finalizers; }

static finalizer *record_for(cell_ref cell) {
    const notebook *notes = &gc_space()->notes;
    record_id id = note_get(notes, cell, NOTE_FINALIZER);
    return id ? record_at(&notes->side, id) : NULL;
}

static GC_finalization_proc function_of(const finalizer *record) {
    return (GC_finalization_proc)(void (*)(void))record->function;
}

static finalizer_order order_of(const finalizer *record) {
    return (finalizer_order)record->flavour;
}

void cancel_gc_finalizer(cell_ref cell) {
    finalizer_replace(all_finalizers(), &gc_space()->notes, cell, NULL, NULL);
}

static void register_finalizer(void *object, GC_finalization_proc function, void *data,
                               GC_finalization_proc *old_function, void **old_data,
                               finalizer_order order) {
    if (GC_find_leak) return;
    gc_lock();
    cell_ref cell = cell_around(&gc.map, object);
    const finalizer *before = cell.block ? record_for(cell) : NULL;
    if (old_function) *old_function = before ? function_of(before) : NULL;
    if (old_data) *old_data = before ? before->data : NULL;
    if (cell.block)
        finalizer_replace(all_finalizers(), &gc_space()->notes, cell,
                          (tn_finalizer_fn)(void (*)(void))function, data);
    if (cell.block && function) {
        finalizer *record = record_for(cell);
        record->flavour = order & 3U;
        record->object = object; /* as it was given, which is past any debugging header */
    }
    gc_unlock();
}

#define REGISTER(name, order)                                                      \
    EXPORT void name(void *object, GC_finalization_proc function, void *data,      \
                     GC_finalization_proc *old_function, void **old_data) {        \
        register_finalizer(object, function, data, old_function, old_data, order); \
    }

REGISTER(GC_register_finalizer, ORDER_TOPOLOGICAL)
REGISTER(GC_register_finalizer_ignore_self, ORDER_IGNORE_SELF)
REGISTER(GC_register_finalizer_no_order, ORDER_NONE)
REGISTER(GC_register_finalizer_unreachable, ORDER_UNREACHABLE)
REGISTER(GC_debug_register_finalizer, ORDER_TOPOLOGICAL)
REGISTER(GC_debug_register_finalizer_ignore_self, ORDER_IGNORE_SELF)
REGISTER(GC_debug_register_finalizer_no_order, ORDER_NONE)
REGISTER(GC_debug_register_finalizer_unreachable, ORDER_UNREACHABLE)

/* ---- In a collection ---- */

static void for_each_finalizer(bool unmarked_only,
                               void (*action)(cell_ref cell, finalizer *record)) {
    const notebook *notes = &gc_space()->notes;
    for (const sheet *each = notes->sheets[NOTE_FINALIZER]; each; each = each->next) {
        for (size_t word = 0; each->count && word < cell_words(each->block); word++) {
            FOR_EACH_BIT (bit, each->present[word] &
                                   (unmarked_only ? ~each->block->mark[word] : UINT64_MAX))
                action((cell_ref){each->block, word * 64 + bit},
                       record_at(&notes->side, *sheet_value(notes, each, word * 64 + bit)));
        }
    }
}

static void push_object_of(const finalizer *record) {
    push_eagerly(&record->object, &record->object + 1);
}

static void push_data(cell_ref cell, finalizer *record) {
    (void)cell;
    push_word(record->data);
}

void push_finalizer_roots(void) {
    for_each_finalizer(false, push_data);
    for (const finalizer *each = all_finalizers()->ready.first; each; each = each->next) {
        push_object_of(each);
        push_word(each->data);
    }
}

static void push_if_ordered(cell_ref cell, finalizer *record) {
    if (order_of(record) != ORDER_NONE) push_contents(cell, order_of(record) == ORDER_IGNORE_SELF);
}

static void push_what_must_wait(void) { for_each_finalizer(true, push_if_ordered); }

static void take_finalizer(cell_ref cell, finalizer *record) {
    note_set(&gc_space()->notes, cell, NOTE_FINALIZER, 0);
    finalizers_append(&unqueued, record);
}

static void push_all_but_the_patient(void) {
    for (const finalizer *each = unqueued.first; each; each = each->next) {
        if (order_of(each) != ORDER_UNREACHABLE) push_object_of(each);
    }
}

static void push_the_patient(void) {
    for (const finalizer *each = unqueued.first; each; each = each->next) {
        if (order_of(each) == ORDER_UNREACHABLE) push_object_of(each);
    }
}

/* One that is to wait until it is wholly unreachable may have been reached from an unordered one.
 */
static void put_back_the_patient(void) {
    finalizer_list all = unqueued;
    unqueued = (finalizer_list){0};
    for (finalizer *each; (each = finalizers_pop(&all));) {
        if (order_of(each) == ORDER_UNREACHABLE && !is_unmarked(each->object)) {
            note_set(&gc_space()->notes, cell_around(&gc.map, each->object), NOTE_FINALIZER,
                     id_of_record(&gc_space()->notes.side, each));
        } else {
            finalizers_append(&unqueued, each);
        }
    }
}

static void queue_found(void) {
    finalizer_set *set = all_finalizers();
    GC_await_finalize_proc tell_client = TN_LOAD_(gc.settings.await_finalize_proc);
    for (finalizer *each; (each = finalizers_pop(&unqueued));) {
        if (tell_client) tell_client(each->object);
        finalizers_append(&set->ready, each);
        STORE(set->backlog, set->backlog + 1);
    }
}

/* Whatever an ordered finalizer's object leads to is marked, and so waits for a later collection.
 * That includes the object itself if it is in a cycle. */
void find_finalizable(void) {
    registered_at_last_collection = all_finalizers()->registered;
    last_collection_found_some = false;
    if (!gc_space()->notes.sheets[NOTE_FINALIZER]) return;
    mark_more(push_what_must_wait);
    for_each_finalizer(true, take_finalizer);
    last_collection_found_some = unqueued.first != NULL;
    if (!unqueued.first) return;
    mark_more(push_all_but_the_patient);
    put_back_the_patient();
    mark_more(push_the_patient);
    queue_found();
}

/* Objects with finalizers take two collections to free, so many of them call for one rather than
 * for growth, as long as that gets some finalized. */
bool finalizers_call_for_collection(void) {
    uint64_t count = all_finalizers()->registered - registered_at_last_collection;
    return last_collection_found_some && count > 500 &&
           bytes_since_collection() / count < gc.settings.allocd_bytes_per_finalizer &&
           bytes_since_collection() > gc.scanned_bytes / 8;
}

/* ---- Running them ---- */

EXPORT int GC_should_invoke_finalizers(void) { return gc.heap && LOAD(all_finalizers()->backlog); }

EXPORT int GC_invoke_finalizers(void) {
    int count = 0;
    for (; GC_should_invoke_finalizers(); count++) {
        ensure_registered();
        gc_lock();
        finalizer_set *set = all_finalizers();
        finalizer *taken = finalizers_pop(&set->ready), copy = taken ? *taken : (finalizer){0};
        if (taken) {
            slab_give(&gc_space()->notes.side, &set->records, taken, sizeof *taken);
            STORE(set->backlog, set->backlog - 1);
        }
        gc_unlock();
        if (!taken) break;
        function_of (&copy)(copy.object, copy.data);
    }
    return count;
}

/* A finalizer that allocates starts others only now and then, and half as often at each depth. If
 * it was left by a jump instead, the stack is no deeper now than it was then. */
NOINLINE void notify_or_run_finalizers(void) {
    if (LIKELY(!GC_should_invoke_finalizers())) return;
    if (GC_finalize_on_demand) {
        GC_finalizer_notifier_proc notify = TN_LOAD_(GC_finalizer_notifier);
        GC_word latest = TN_LOAD_(GC_gc_no);
        if (notify && EXCHANGE(notified_in, latest) != latest) notify();
        return;
    }
    char *frame = __builtin_frame_address(0);
    client_thread *client = this_client;
    bool nested = frame < client->finalizing_frame;
    unsigned depth = nested ? client->finalizing_depth : 0;
    if (nested && ++client->skipped_finalizing < UINT64_C(16) << min_size(depth, 27)) return;
    char *outer = nested ? client->finalizing_frame : NULL;
    client->finalizing_frame = frame;
    client->finalizing_depth = depth + 1;
    client->skipped_finalizing = 0;
    GC_invoke_finalizers();
    if (!this_client) return;
    this_client->finalizing_frame = outer;
    this_client->finalizing_depth = depth;
}

EXPORT void GC_finalize_all(void) {
    for (bool any = true; any; GC_invoke_finalizers()) {
        gc_lock();
        for_each_finalizer(false, take_finalizer);
        any = unqueued.first != NULL;
        queue_found();
        gc_unlock();
    }
}

static void print_finalizer(cell_ref cell, finalizer *record) {
    (void)cell;
    GC_printf("finalizable object %p\n", record->object);
}

void print_finalizers(void) { for_each_finalizer(false, print_finalizer); }
