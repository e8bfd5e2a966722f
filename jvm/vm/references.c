/* java.lang.ref, on Tenure's references and finalizers.
 *
 * A Reference's `referent` field holds a tn_ref, whose value is the Reference. Those that the
 * collector clears come to one queue, from which the JDK's Reference Handler takes them. A
 * FinalReference has no tn_ref: its object has one of Tenure's finalizers, which puts the object in
 * the field and the reference on a list for the same thread. The JDK's Finalizer thread then calls
 * `finalize`. */
#include "classes/class.h"

#include <poll.h>
#include <sys/eventfd.h>

static Class *soft_class, *phantom_class, *final_class;
static Method *register_method;
static int cleared_descriptor, finalized_descriptor;

void references_start(Thread *t) {
    soft_class = load_class(t, vm.boot_loader, "java/lang/ref/SoftReference");
    phantom_class = load_class(t, vm.boot_loader, "java/lang/ref/PhantomReference");
    final_class = load_class(t, vm.boot_loader, "java/lang/ref/FinalReference");
    register_method = declared_method(load_class(t, vm.boot_loader, "java/lang/ref/Finalizer"),
                                      "register", "(Ljava/lang/Object;)V");
    vm.roots.cleared = allocated(t, tn_queue_new(t->gc));
    cleared_descriptor = tn_queue_descriptor(t->gc, vm.roots.cleared);
    finalized_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (cleared_descriptor < 0 || finalized_descriptor < 0) die("too many files are open");
}

static void **referent_slot(Object *reference) { return &FIELD(void *, reference, "referent"); }
static bool is_final(const Object *reference) { return is_subtype(reference->class, final_class); }

static void push_pending(tn_thread *self, Object *reference) {
    void *first = NULL;
    do {
        tn_store(self, &FIELD(void *, reference, "discovered"), first);
    } while (!tn_compare_exchange(self, &vm.roots.pending, &first, reference));
}

static void hand_to_finalizer(tn_thread *self, void *object, void *global) {
    Object *reference = tn_global_get(self, global);
    tn_store(self, referent_slot(reference), object);
    push_pending(self, reference);
    tn_global_free(self, global);
    eventfd_write(finalized_descriptor, 1);
}

Object *get_referent(Thread *t, Object *reference) {
    void *held = *referent_slot(reference);
    return held && !is_final(reference) ? tn_ref_get(t->gc, held) : held;
}

void set_referent(Thread *t, const Value *reference, const Value *referent) {
    const Class *class = reference->object->class;
    tn_ref *made = NULL;
    if (referent->object && is_final(reference->object)) {
        tn_global *global = allocated(t, tn_global_new(t->gc, reference->object));
        if (!tn_set_finalizer(t->gc, referent->object, hand_to_finalizer, global)) {
            tn_global_free(t->gc, global);
            allocated(t, NULL);
        }
    } else if (referent->object) {
        tn_strength strength = is_subtype(class, soft_class)      ? TN_SOFT
                               : is_subtype(class, phantom_class) ? TN_PHANTOM
                                                                  : TN_WEAK;
        made = allocated(t, tn_ref_new(t->gc, strength, referent->object, vm.roots.cleared));
        tn_ref_set_value(t->gc, made, reference->object);
    }
    tn_store(t->gc, referent_slot(reference->object), made);
}

Object *register_finalizer(Thread *t, Object *object) {
    Scope scope = scope_open(t);
    const Value *kept = keep(t, object);
    initialized(t, register_method->owner);
    call_method(t, register_method, WITH(kept));
    object = kept->object;
    scope_close(t, scope);
    return object;
}

NATIVE(Reference, refersTo0) {
    void *held = *referent_slot(args[0].object);
    return of_integer(held && !is_final(args[0].object)
                          ? tn_ref_refers_to(t->gc, held, args[1].object)
                          : held == args[1].object);
}
BIND_NATIVE(PhantomReference, refersTo0, Reference_refersTo0)

NATIVE(Reference, clear0) {
    void *held = tn_exchange(t->gc, referent_slot(args[0].object), NULL);
    if (held && !is_final(args[0].object)) tn_ref_clear(t->gc, held);
    return NOTHING;
}

/* ---- The Reference Handler's side ---- */

static bool any_pending(int milliseconds) {
    struct pollfd sources[] = {{cleared_descriptor, POLLIN, 0}, {finalized_descriptor, POLLIN, 0}};
    return poll(sources, COUNT_OF(sources), milliseconds) > 0;
}

NATIVE(Reference, hasReferencePendingList) { return of_integer(any_pending(0)); }

NATIVE(Reference, waitForReferencePendingList) {
    TN_BLOCKING(t->gc, any_pending(-1));
    return NOTHING;
}

NATIVE(Reference, getAndClearReferencePendingList) {
    enum { MOST_AT_ONCE = 1024 };
    eventfd_read(finalized_descriptor, &(eventfd_t){0});
    tn_ref *cleared;
    for (int i = 0; i < MOST_AT_ONCE && (cleared = tn_queue_poll(t->gc, vm.roots.cleared)); i++) {
        Object *reference = tn_ref_value(t->gc, cleared);
        if (tn_exchange(t->gc, referent_slot(reference), NULL)) push_pending(t->gc, reference);
    }
    return of_object(tn_exchange(t->gc, &vm.roots.pending, NULL));
}

NATIVE(Runtime, gc) {
    collect_on_request(t);
    tn_run_finalizers(t->gc, TN_ANY_ORDER, SIZE_MAX);
    return NOTHING;
}
