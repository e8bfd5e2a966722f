/* What a class inherits: subtyping, finding members, and choosing the method that a call runs. */
#include "classes/class.h"

#define FOR_EACH_IMPLEMENTED(each, class)                   \
    for (const Implementation *each = (class)->implemented; \
         each != (class)->implemented + (class)->implemented_count; each++)

static const Implementation *implementation_of(const Class *class, const Class *interface) {
    FOR_EACH_IMPLEMENTED (each, class) {
        if (each->interface == interface) return each;
    }
    return NULL;
}

bool is_subtype_slowly(const Class *class, const Class *of) {
    if (is_interface(of)) return implementation_of(class, of);
    return class->element && of->element && is_subtype(class->element, of->element);
}

bool extends_named(const Class *class, const char *name) {
    while (class && !same_text(class->name, name)) class = super_of(class);
    return class;
}

/* ---- Finding members ---- */

static bool is_named(const Method *method, const char *name, const char *descriptor) {
    return *method->name == *name && same_text(method->name, name) &&
           (method->polymorphism || same_text(method->descriptor, descriptor));
}

Method *declared_method(const Class *class, const char *name, const char *descriptor) {
    FOR_EACH_METHOD (each, class) {
        if (is_named(each, name, descriptor)) return each;
    }
    return NULL;
}

static Method *inheritable(const Class *class, const char *name, const char *descriptor) {
    Method *method = declared_method(class, name, descriptor);
    return method && !(method->flags & (ACC_PRIVATE | ACC_STATIC)) ? method : NULL;
}

static bool is_overridden_in_another_interface(const Class *class, const Method *method) {
    FOR_EACH_IMPLEMENTED (each, class) {
        if (implementation_of(each->interface, method->owner) &&
            inheritable(each->interface, method->name, method->descriptor))
            return true;
    }
    return false;
}

/* One of the most specific, with a body if any has. `*rival` is another with a body. */
static Method *find_in_interfaces(const Class *class, const char *name, const char *descriptor,
                                  Method **rival) {
    Method *best = NULL;
    FOR_EACH_IMPLEMENTED (each, class) {
        Method *method = inheritable(each->interface, name, descriptor);
        if (!method || is_overridden_in_another_interface(class, method)) continue;
        if (!best || (best->flags & ACC_ABSTRACT)) {
            best = method;
        } else if (!(method->flags & ACC_ABSTRACT)) {
            *rival = method;
        }
    }
    return best;
}

Method *find_method(const Class *class, const char *name, const char *descriptor) {
    if (*name == '<') return declared_method(class, name, descriptor);
    for (uint32_t above = 0; above <= class->depth; above++) {
        const Class *each = class->ancestors[class->depth - above];
        Method *method = declared_method(each, name, descriptor);
        if (method && (each == class || !is_interface(class) || (method->flags & ACC_PUBLIC)))
            return method;
    }
    return find_in_interfaces(class, name, descriptor, &(Method *){NULL});
}

static Field *declared_field(const Class *class, const char *name, const char *descriptor) {
    FOR_EACH_FIELD (each, class) {
        if (same_text(each->name, name) && (!descriptor || same_text(each->descriptor, descriptor)))
            return each;
    }
    return NULL;
}

Field *find_field(const Class *class, const char *name, const char *descriptor) {
    Field *field = NULL;
    for (; class && !(field = declared_field(class, name, descriptor)); class = super_of(class)) {
        FOR_EACH_IMPLEMENTED (each, class) {
            if (super_of(class) && implementation_of(super_of(class), each->interface)) continue;
            if ((field = declared_field(each->interface, name, descriptor))) return field;
        }
    }
    return field;
}

/* ---- Selection ---- */

bool is_bound_statically(const Method *method) {
    return (method->flags & (ACC_STATIC | ACC_PRIVATE | ACC_FINAL)) ||
           (method->owner->file.flags & ACC_FINAL) || *method->name == '<';
}

Method *selected_so_far(const Class *receiver, Method *method) {
    if (is_bound_statically(method)) return method;
    if (!is_interface(method->owner)) return receiver->vtable[method->index];
    const Implementation *found = implementation_of(receiver, method->owner);
    return found && found->methods ? ACQUIRE(found->methods[method->index]) : NULL;
}

Method *select_method(Thread *t, const Class *receiver, Method *method) {
    Method *chosen = selected_so_far(receiver, method), *rival = NULL;
    if (LIKELY(chosen)) return chosen;
    const Implementation *found = implementation_of(receiver, method->owner);
    if (!found)
        throw_new(t, "IncompatibleClassChangeError",
                  "Class %s does not implement the requested interface %s", java_name(t, receiver),
                  java_name(t, method->owner));
    for (uint32_t depth = receiver->depth + 1; depth-- && !chosen;)
        chosen = inheritable(receiver->ancestors[depth], method->name, method->descriptor);
    if (!chosen) chosen = find_in_interfaces(receiver, method->name, method->descriptor, &rival);
    if (rival)
        throw_new(t, "IncompatibleClassChangeError", "Conflicting default methods: %s.%s %s.%s",
                  chosen->owner->name, chosen->name, rival->owner->name, rival->name);
    if (found->methods) RELEASE(found->methods[method->index], chosen);
    return chosen;
}

/* ---- A new class's tables ---- */

static bool in_same_package(const Class *first, const Class *second) {
    const char *end = strrchr(first->name, '/'), *other_end = strrchr(second->name, '/');
    size_t length = end ? (size_t)(end - first->name) : 0,
           other_length = other_end ? (size_t)(other_end - second->name) : 0;
    return first->loader == second->loader && length == other_length &&
           memcmp(first->name, second->name, length) == 0;
}

static bool overrides(const Method *method, const Method *inherited) {
    return is_named(inherited, method->name, method->descriptor) &&
           ((inherited->flags & (ACC_PUBLIC | ACC_PROTECTED)) ||
            in_same_package(method->owner, inherited->owner));
}

static void build_vtable(Thread *t, Class *class) {
    const Class *super = super_of(class);
    uint32_t inherited = super ? super->vtable_length : 0, length = inherited;
    Method **table = scratch(t, inherited + class->file.method_count, sizeof(Method *));
    if (super) memcpy(table, super->vtable, inherited * sizeof(Method *));
    FOR_EACH_METHOD (each, class) {
        each->index = is_interface(class) ? (uint32_t)(each - class->file.methods) : length;
        if (is_interface(class) || (each->flags & (ACC_STATIC | ACC_PRIVATE)) || *each->name == '<')
            continue;
        for (uint32_t i = 0; i < inherited; i++) {
            if (!overrides(each, table[i])) continue;
            if (table[i]->flags & ACC_FINAL)
                throw_new(t, "IncompatibleClassChangeError",
                          "class %s overrides final method %s.%s%s", java_name(t, class),
                          java_name(t, table[i]->owner), each->name, each->descriptor);
            table[each->index = i] = each;
        }
        if (each->index == length) table[length++] = each;
    }
    class->vtable = class_memory(t, class, length, sizeof(Method *));
    memcpy(class->vtable, table, length * sizeof(Method *));
    class->vtable_length = length;
}

static void add_implemented(Class *class, Class *interface) {
    if (!implementation_of(class, interface))
        class->implemented[class->implemented_count++].interface = interface;
}

/* Each interface comes after those that it extends, which is the order of their initialisation. */
static void list_interfaces(Thread *t, Class *class, Class **direct, size_t count) {
    const Class *super = super_of(class);
    size_t most = super ? super->implemented_count : 0, methods = 0;
    for (size_t i = 0; i < count; i++) most += 1 + direct[i]->implemented_count;
    class->implemented = class_memory(t, class, most, sizeof(Implementation));
    for (size_t i = 0; i < count; i++) {
        FOR_EACH_IMPLEMENTED (each, direct[i]) add_implemented(class, each->interface);
        add_implemented(class, direct[i]);
    }
    for (size_t i = 0; super && i < super->implemented_count; i++)
        add_implemented(class, super->implemented[i].interface);
    if (class->file.flags & (ACC_ABSTRACT | ACC_INTERFACE)) return;

    FOR_EACH_IMPLEMENTED (each, class) methods += each->interface->file.method_count;
    Method **next = class_memory(t, class, methods, sizeof(Method *));
    for (size_t i = 0; i < class->implemented_count; i++) {
        class->implemented[i].methods = next;
        next += class->implemented[i].interface->file.method_count;
    }
}

void inherit(Thread *t, Class *class, Class **interfaces, size_t count) {
    const Class *super = super_of(class);
    class->depth = super ? super->depth + 1 : 0;
    class->ancestors = class_memory(t, class, class->depth + 1, sizeof(Class *));
    if (super) memcpy(class->ancestors, super->ancestors, class->depth * sizeof(Class *));
    class->ancestors[class->depth] = class;
    build_vtable(t, class);
    list_interfaces(t, class, interfaces, count);
}
