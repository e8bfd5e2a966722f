/* Resolves the entries of a constant pool, each when it is first used. */
#include "classes/class.h"

MemberText member_text(Thread *t, const Class *class, unsigned name_and_type) {
    const Constant *pair = constant_at(t, &class->file, name_and_type, TAG_NAME_AND_TYPE);
    return (MemberText){text_at(t, &class->file, pair->first),
                        text_at(t, &class->file, pair->second)};
}

static void *remember(Constant *constant, void *resolved) {
    RELEASE(constant->resolved, resolved);
    return resolved;
}

/* ---- Failures ---- */

typedef struct Failure {
    unsigned index;
    void **error; /* one of the class's constants */
    struct Failure *next;
} Failure;

typedef struct Resolution {
    Class *from;
    unsigned index;
    Resolver resolver;
    void *result;
} Resolution;

static void run_resolver(Thread *t, void *data) {
    Resolution *wanted = data;
    wanted->result = wanted->resolver(t, wanted->from, wanted->index);
}

static void record_failure(Thread *t, Class *from, unsigned index, const Value *error) {
    Failure *made = class_memory(t, from, 1, sizeof *made);
    *made = (Failure){index, IN_METHOD_AREA(t, tn_class_add_constant(t->gc, &from->kit)), NULL};
    tn_store(t->gc, made->error, error->object);
    while (!__atomic_compare_exchange_n(&from->failures, &made->next, made, true, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE)) {
    }
}

void *resolve_unless_failed(Thread *t, Class *from, unsigned index, Resolver resolver) {
    for (const Failure *each = ACQUIRE(from->failures); each; each = each->next) {
        if (each->index == index) throw_object(t, *each->error);
    }
    Resolution wanted = {from, index, resolver, NULL};
    if (attempt(t, run_resolver, &wanted)) return wanted.result;
    const Value *error = keep(t, take_exception(t));
    if (extends_named(error->object->class, "java/lang/LinkageError"))
        record_failure(t, from, index, error);
    throw_object(t, error->object);
}

/* ---- Classes, members and objects ---- */

static void *load_named(Thread *t, Class *from, unsigned index) {
    const char *name = class_name_at(t, &from->file, index);
    return same_text(name, from->file.name) ? from : load_class(t, from->loader, name);
}

Class *resolve_class(Thread *t, Class *from, unsigned index) {
    Constant *constant = constant_at(t, &from->file, index, TAG_CLASS);
    Class *known = ACQUIRE(constant->resolved);
    return known ? known : remember(constant, resolve_unless_failed(t, from, index, load_named));
}

Field *resolve_field(Thread *t, Class *from, unsigned index) {
    Constant *constant = constant_at(t, &from->file, index, TAG_FIELD);
    Field *field = ACQUIRE(constant->resolved);
    if (field) return field;
    MemberText text = member_text(t, from, constant->second);
    field = find_field(resolve_class(t, from, constant->first), text.name, text.descriptor);
    if (!field) throw_new(t, "NoSuchFieldError", "%s", text.name);
    return remember(constant, field);
}

/* The translator has checked the tag. */
Method *resolve_method(Thread *t, Class *from, unsigned index) {
    Constant *constant = &from->file.constants[index];
    Method *method = ACQUIRE(constant->resolved);
    if (method) return method;
    MemberText text = member_text(t, from, constant->second);
    Class *class = resolve_class(t, from, constant->first);
    if (is_interface(class) != (constant->tag == TAG_INTERFACE_METHOD))
        throw_new(t, "IncompatibleClassChangeError",
                  is_interface(class) ? "Found interface %s, but class was expected"
                                      : "Found class %s, but interface was expected",
                  java_name(t, class));
    method = find_method(class, text.name, text.descriptor);
    if (!method)
        throw_new(t, "NoSuchMethodError", "'%s'",
                  method_in_words(t, class, text.name, text.descriptor));
    return remember(constant, method);
}

static void *make_object(Thread *t, Class *from, unsigned index) {
    const Constant *constant = &from->file.constants[index];
    switch (constant->tag) {
    case TAG_STRING: return interned_text(t, text_at(t, &from->file, constant->first));
    case TAG_METHOD_TYPE: return method_type_for(t, from, text_at(t, &from->file, constant->first));
    case TAG_METHOD_HANDLE: return link_handle_constant(t, from, constant);
    default: return link_dynamic_constant(t, from, index);
    }
}

/* A dynamic constant may be null, so `resolved` tells that the slot has been set. */
void **resolve_object(Thread *t, Class *from, unsigned index) {
    Tag tag = index < from->file.constant_count ? from->file.constants[index].tag : 0;
    if (tag == TAG_CLASS) return &resolve_class(t, from, index)->kit.object;
    bool loadable = tag == TAG_METHOD_TYPE || tag == TAG_METHOD_HANDLE || tag == TAG_DYNAMIC;
    Constant *constant = constant_at(t, &from->file, index, loadable ? tag : TAG_STRING);
    void **slot = &from->kit.constants[constant->slot];
    if (ACQUIRE(constant->resolved)) return slot;
    Scope scope = scope_open(t);
    Object *made = resolve_unless_failed(t, from, index, make_object);
    tn_compare_exchange(t->gc, slot, &(void *){NULL}, made);
    scope_close(t, scope);
    return remember(constant, slot);
}

/* ---- Nests ---- */

static void find_nest_host(Thread *t, void *data) {
    Class *class = data;
    Reader in = find_attribute(t, &class->file, class->file.attributes, "NestHost");
    if (!in.next || class->hidden) return;
    Class *host = resolve_class(t, class, read_u2(&in));
    in = find_attribute(t, &host->file, host->file.attributes, "NestMembers");
    for (unsigned count = in.next && host->loader == class->loader ? read_u2(&in) : 0; count;
         count--) {
        if (same_text(class_name_at(t, &host->file, read_u2(&in)), class->name))
            RELEASE(class->nest_host, host);
    }
}

/* A class whose host cannot be found, or does not list it, is its own. */
Class *nest_host_of(Thread *t, Class *class) {
    if (!ACQUIRE(class->nest_host) && !attempt(t, find_nest_host, class)) take_exception(t);
    Class *host = ACQUIRE(class->nest_host);
    return host ? host : class;
}
