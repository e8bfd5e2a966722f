/* Counted objects. The count decides when one is closed, and tracing when its memory is freed, so
 * a reference to a closed object is never dangling. */
#include "runtime/kit.h"

/* Set by whoever is to close it. The members of a dead cycle go on releasing each other after that.
 */
#define CLOSED (UINT64_C(1) << 63)

/* Objects whose turn will come when the `close` that released them returns. They are pinned, since
 * their links are not traced. */
typedef struct closing {
    tn_thread *thread;
    tn_counted *waiting;
    struct closing *outer; /* in another heap */
} closing;

static _Thread_local closing *innermost;

static void close_in_turn(tn_thread *self, tn_counted *object) {
    closing *found = innermost;
    while (found && found->thread != self) found = found->outer;
    if (found) {
        tn_pin(self, object);
        object->next = found->waiting;
        found->waiting = object;
        return;
    }
    closing now = {self, NULL, innermost};
    innermost = &now;
    object->close(self, object);
    while ((object = now.waiting)) {
        now.waiting = object->next;
        tn_unpin(self, object);
        object->close(self, object);
    }
    innermost = now.outer;
}

static bool claim(tn_counted *object) {
    return !(__atomic_fetch_or(&object->count, CLOSED, __ATOMIC_ACQ_REL) & CLOSED);
}

static void close_unreachable(tn_thread *self, void *object, void *unused) {
    (void)unused;
    if (claim(object)) close_in_turn(self, object);
}

void *tn_counted_new(tn_thread *self, tn_type type, tn_close_fn close) {
    if (!type || !close || type->size < sizeof(tn_counted)) {
        KIT_COMPLAIN("%s needs a function, and a type that starts with a tn_counted", __func__);
        return NULL;
    }
    tn_counted *object = tn_new(self, type);
    if (!object) return NULL;
    *object = (tn_counted){1, close, NULL};
    return tn_set_finalizer(self, object, close_unreachable, NULL) ? object : NULL;
}

void *tn_retain(void *object) {
    if (!object) return NULL;
    uint64_t *count = &((tn_counted *)object)->count, seen = ACQUIRED(*count);
    do {
        if (!seen || (seen & CLOSED)) return NULL;
    } while (!__atomic_compare_exchange_n(count, &seen, seen + 1, true, __ATOMIC_ACQ_REL,
                                          __ATOMIC_ACQUIRE));
    return object;
}

void tn_release(tn_thread *self, void *object) {
    if (!object) return;
    tn_counted *counted = object;
    show_release(&counted->count);
    uint64_t before = __atomic_fetch_sub(&counted->count, 1, __ATOMIC_ACQ_REL);
    if (!(before & ~CLOSED))
        MISUSE("a %s was released more often than it was retained",
               tn_type_name(tn_type_of(self, object)));
    if (before != 1 || !claim(counted)) return;
    show_acquire(&counted->count);
    tn_cancel_finalizer(self, object);
    close_in_turn(self, counted);
}
