/* java.lang.Class, but for its members. */
#include "classes/class.h"

#define THIS class_in(args[0].object)

NATIVE(Class, isInstance) { return of_integer(is_instance(args[1].object, THIS)); }
NATIVE(Class, isAssignableFrom) {
    return of_integer(is_subtype(class_in(non_null(t, args[1].object)), THIS));
}
NATIVE(Class, isInterface) { return of_integer(is_interface(THIS)); }
NATIVE(Class, isArray) { return of_integer(THIS->element != NULL); }
NATIVE(Class, isPrimitive) { return of_integer(is_primitive(THIS)); }
NATIVE(Class, isHidden) { return of_integer(THIS->hidden); }
NATIVE(Class, getSuperclass) {
    return of_object(is_interface(THIS) ? NULL : mirror_of(super_of(THIS)));
}
NATIVE(Class, getNestHost0) { return of_object(mirror_of(nest_host_of(t, THIS))); }
NATIVE(Class, desiredAssertionStatus0) {
    return of_integer(vm.settings.assertions && !is_boot_class(THIS));
}

/* What the application loader would have given the class, had it read it. It keeps one for each
 * entry, so threads that race get the same. */
static Object *domain_of_entry(Thread *t, const char *entry) {
    const Value *url = keep(t, call_static(t, "jdk/internal/loader/URLClassPath", "toFileURL",
                                           "(Ljava/lang/String;)Ljava/net/URL;",
                                           WITH(keep(t, new_string(t, entry))))
                                   .object);
    const Value *source =
        keep(t, construct(t, "java/security/CodeSource",
                          "(Ljava/net/URL;[Ljava/security/CodeSigner;)V", WITH(url, NULL_OBJECT)));
    return call_virtual(t, "java/security/SecureClassLoader", "getProtectionDomain",
                        "(Ljava/security/CodeSource;)Ljava/security/ProtectionDomain;",
                        WITH(keep(t, vm.roots.system_loader), source))
        .object;
}

NATIVE(Class, getProtectionDomain0) {
    if (THIS->origin && !FIELD(Object *, args[0].object, "vm domain"))
        SET_FIELD(t, args[0].object, "vm domain", domain_of_entry(t, THIS->origin));
    return of_object(FIELD(Object *, args[0].object, "vm domain"));
}
NATIVE(Class, getSigners) { return of_object(FIELD(Object *, args[0].object, "vm signers")); }
NATIVE(Reflection, getClassAccessFlags) { return of_integer(THIS->file.flags); }
NATIVE(Reflection, areNestMates) {
    return of_integer(nest_host_of(t, THIS) == nest_host_of(t, class_in(args[1].object)));
}

NATIVE(Class, setSigners) {
    SET_FIELD(t, args[0].object, "vm signers", args[1].object);
    return NOTHING;
}

NATIVE(Class, initClassName) {
    SET_FIELD(t, args[0].object, "name", interned_text(t, java_name(t, THIS)));
    return of_object(FIELD(Object *, args[0].object, "name"));
}

NATIVE(Class, getPrimitiveClass) {
    const char *name = name_in(t, args[0].object);
    size_t i = 0;
    while (!vm.primitives[i] || !same_text(vm.primitives[i]->name, name)) i++;
    return of_object(mirror_of(vm.primitives[i]));
}

/* ---- Lists of classes ---- */

static Reader attribute_of(Thread *t, const Class *class, const char *name) {
    return find_attribute(t, &class->file, class->file.attributes, name);
}

static Array *mirrors_of(Thread *t, Class *const *classes, size_t count) {
    Array *mirrors = new_array(t, array_of(t, vm.class), (int64_t)count);
    for (size_t i = 0; i < count; i++) SET_ELEMENT(t, mirrors, i, mirror_of(classes[i]));
    return mirrors;
}

Array *listed_mirrors(Thread *t, Class *from, Reader in) {
    size_t count = in.next ? read_u2(&in) : 0;
    Class **classes = scratch(t, count, sizeof(Class *));
    for (size_t i = 0; i < count; i++) classes[i] = resolve_class(t, from, read_u2(&in));
    return mirrors_of(t, classes, count);
}

Array *parameter_mirrors(Thread *t, Class *from, const char *descriptor) {
    Class **classes = scratch(t, strlen(descriptor), sizeof(Class *));
    size_t count = 0;
    FOR_EACH_PARAMETER (each, descriptor) classes[count++] = load_type(t, from->loader, each);
    return mirrors_of(t, classes, count);
}

NATIVE(Class, getInterfaces0) {
    Class *class = THIS;
    if (class->element)
        return of_object(mirrors_of(
            t, (Class *[]){class->implemented[0].interface, class->implemented[1].interface}, 2));
    const uint8_t *list = class->file.interfaces;
    return of_object(listed_mirrors(
        t, class,
        list ? (Reader){t, class->name, list - 2, list + (size_t)2 * class->file.interface_count}
             : (Reader){0}));
}

NATIVE(Class, getPermittedSubclasses0) {
    Reader in = attribute_of(t, THIS, "PermittedSubclasses");
    return of_object(in.next ? listed_mirrors(t, THIS, in) : NULL);
}

NATIVE(Class, getNestMembers0) {
    Class *host = nest_host_of(t, THIS);
    const Value *others = keep(t, listed_mirrors(t, host, attribute_of(t, host, "NestMembers")));
    Array *all = new_array(t, others->array->class, 1 + others->array->length);
    SET_ELEMENT(t, all, 0, mirror_of(host));
    for (int64_t i = 1; i < all->length; i++)
        SET_ELEMENT(t, all, i, ELEMENTS(Object *, others->array)[i - 1]);
    return of_object(all);
}

/* ---- Nested classes ---- */

typedef struct InnerClass {
    unsigned inner, outer, name, flags;
} InnerClass;

static InnerClass read_inner_class(Reader *in) {
    const uint8_t *entry = read_bytes(in, 8);
    return (InnerClass){u2_at(entry), u2_at(entry + 2), u2_at(entry + 4), u2_at(entry + 6)};
}

static bool names_itself(Thread *t, const Class *class, unsigned index) {
    return index && same_text(class_name_at(t, &class->file, index), class->name);
}

static InnerClass as_inner_class(Thread *t, const Class *class) {
    Reader in = attribute_of(t, class, "InnerClasses");
    for (unsigned count = in.next ? read_u2(&in) : 0; count; count--) {
        InnerClass each = read_inner_class(&in);
        if (names_itself(t, class, each.inner)) return each;
    }
    return (InnerClass){.flags = class->file.flags};
}

static unsigned modifiers_of(Thread *t, const Class *class) {
    if (class->element)
        return (modifiers_of(t, class->element) & (ACC_PUBLIC | ACC_PRIVATE | ACC_PROTECTED)) |
               ACC_ABSTRACT | ACC_FINAL;
    return as_inner_class(t, class).flags & ~(unsigned)ACC_SUPER;
}

NATIVE(Class, getModifiers) { return of_integer(modifiers_of(t, THIS)); }

NATIVE(Class, getDeclaringClass0) {
    unsigned outer = as_inner_class(t, THIS).outer;
    return of_object(outer ? mirror_of(resolve_class(t, THIS, outer)) : NULL);
}

NATIVE(Class, getSimpleBinaryName0) {
    unsigned name = as_inner_class(t, THIS).name;
    return of_object(name ? interned_text(t, text_at(t, &THIS->file, name)) : NULL);
}

NATIVE(Class, getDeclaredClasses0) {
    Reader in = attribute_of(t, THIS, "InnerClasses");
    size_t most = in.next ? read_u2(&in) : 0, count = 0;
    Class **classes = scratch(t, most, sizeof(Class *));
    for (size_t i = 0; i < most; i++) {
        InnerClass each = read_inner_class(&in);
        if (names_itself(t, THIS, each.outer))
            classes[count++] = resolve_class(t, THIS, each.inner);
    }
    return of_object(mirrors_of(t, classes, count));
}

NATIVE(Class, getEnclosingMethod0) {
    Reader in = attribute_of(t, THIS, "EnclosingMethod");
    if (!in.next) return NOTHING;
    const Value *parts = keep(t, new_array(t, vm.object_array, 3));
    SET_ELEMENT(t, parts->array, 0, mirror_of(resolve_class(t, THIS, read_u2(&in))));
    unsigned method = read_u2(&in);
    if (method)
        SET_ELEMENT(t, parts->array, 1, interned_text(t, member_text(t, THIS, method).name));
    if (method)
        SET_ELEMENT(t, parts->array, 2, new_string(t, member_text(t, THIS, method).descriptor));
    return *parts;
}
