/* Class loaders: finding and defining classes for Java code. */
#include "classes/class.h"

/* The flags of Lookup.defineHiddenClass. */
enum { NESTMATE = 1, HIDDEN = 2, STRONG = 4 };

/* NULL if it cannot be a class's. */
static const char *internal_name(Thread *t, Object *name) {
    const char *given = name_in(t, name);
    return strchr(given, '/') ? NULL : replaced(t, given, '.', '/');
}

NATIVE(Class, forName0) {
    const char *name = internal_name(t, args[0].object);
    Class *class = name ? find_class(t, loader_in(t, &args[2]), name) : NULL;
    if (!class)
        throw_new(t, "ClassNotFoundException", "%s",
                  !name || args[2].object == vm.roots.system_loader ? name_in(t, args[0].object)
                                                                    : name);
    return of_object(mirror_of(args[1].integer ? initialized(t, class) : class));
}

NATIVE(ClassLoader, findBootstrapClass) {
    const char *name = internal_name(t, args[0].object);
    return of_object(name && *name != '[' ? mirror_of(find_class(t, vm.boot_loader, name)) : NULL);
}

/* To the application loader, whatever the VM can find for it has been loaded. */
NATIVE(ClassLoader, findLoadedClass0) {
    const char *name = args[1].object ? internal_name(t, args[1].object) : NULL;
    if (!name || *name == '[') return NOTHING;
    tn_loader *loader = loader_in(t, &args[0]);
    return of_object(mirror_of(loader == vm.app_loader
                                   ? find_on_class_path(t, name)
                                   : (Class *)tn_loader_find(t->gc, loader, name)));
}

static Bytes copy_of(Thread *t, const void *start, int64_t length) {
    return (Bytes){memcpy(scratch(t, (size_t)length, 1), start, (size_t)length), (size_t)length,
                   NULL};
}

/* The slots are an array, an offset and a length. */
static Bytes bytes_in(Thread *t, const Value *slots) {
    const Array *array = non_null(t, slots[0].array);
    if (slots[1].integer < 0 || slots[2].integer < 0 ||
        slots[1].integer + slots[2].integer > array->length)
        throw_new(t, "ArrayIndexOutOfBoundsException", NULL);
    return copy_of(t, array->data + slots[1].integer, slots[2].integer);
}

static Class *define_for(Thread *t, const Value *loader, const Value *name, Bytes bytes,
                         const Value *domain, int64_t flags) {
    Definition what = {.loader = loader_in(t, loader),
                       .bytes = bytes,
                       .hidden = flags & HIDDEN,
                       .kept_by_loader = flags & STRONG};
    what.name = name->object ? replaced(t, name_in(t, name->object), '.', '/') : NULL;
    Class *class = define_class(t, &what);
    SET_FIELD(t, mirror_of(class), "vm domain", domain->object);
    if (add_to_loader(t, class->kit.loader, class) != class)
        throw_new(t, "LinkageError", "loader %s attempted duplicate class definition for %s.",
                  loader->object ? name_in(t, FIELD(Object *, loader->object, "nameAndId"))
                                 : "'bootstrap'",
                  java_name(t, class));
    return class;
}

NATIVE(ClassLoader, defineClass1) {
    return of_object(
        mirror_of(define_for(t, &args[0], &args[1], bytes_in(t, &args[2]), &args[5], 0)));
}
NATIVE(Unsafe, defineClass0) {
    return of_object(
        mirror_of(define_for(t, &args[5], &args[1], bytes_in(t, &args[2]), &args[6], 0)));
}

NATIVE(ClassLoader, defineClass2) {
    Bytes bytes = copy_of(t, FIELD(const char *, args[2].object, "address") + args[3].integer,
                          args[4].integer);
    return of_object(mirror_of(define_for(t, &args[0], &args[1], bytes, &args[5], 0)));
}

NATIVE(ClassLoader, defineClass0) {
    Class *class =
        define_for(t, &args[0], &args[2], bytes_in(t, &args[3]), &args[6], args[8].integer);
    if (args[8].integer & NESTMATE) class->nest_host = nest_host_of(t, class_in(args[1].object));
    SET_FIELD(t, mirror_of(class), "classData", args[9].object);
    return of_object(mirror_of(args[7].integer ? initialized(t, class) : class));
}

NATIVE(ClassLoader, retrieveDirectives) {
    const Value *made =
        keep(t, new_object(t, boot_class(t, "java/lang/AssertionStatusDirectives")));
    SET_FIELD(t, made->object, "classes", new_array(t, array_of(t, vm.string), 0));
    SET_FIELD(t, made->object, "packages", FIELD(Object *, made->object, "classes"));
    FIELD(bool, made->object, "deflt") = vm.settings.assertions;
    return *made;
}

NATIVE(VM, latestUserDefinedLoader0) {
    const Method *caller;
    for (unsigned depth = 0; (caller = caller_at(t, depth)) && is_boot_class(caller->owner);)
        depth++;
    return of_object(caller ? loader_object_of(caller->owner) : NULL);
}

NATIVE(BootLoader, getSystemPackageNames) {
    return of_object(new_array(t, array_of(t, vm.string), 0));
}

NATIVE(BootLoader, getSystemPackageLocation) {
    const Value *name = keep(t, new_string(t, replaced(t, name_in(t, args[0].object), '/', '.')));
    const Value *packages =
        keep(t, call_virtual(t, "java/lang/Module", "getPackages", "()Ljava/util/Set;",
                             WITH(keep(t, vm.roots.base_module)))
                    .object);
    bool found =
        call_virtual(t, "java/util/Set", "contains", "(Ljava/lang/Object;)Z", WITH(packages, name))
            .integer;
    return of_object(found ? new_string(t, "jrt:/java.base") : NULL);
}

/* ---- Native libraries: java.base's count as built in, and no other can be loaded ---- */

NATIVE(System, mapLibraryName) {
    return of_object(new_string(t, scratch_text(t, "lib%s.so", name_in(t, args[0].object))));
}

NATIVE(NativeLibraries, findBuiltinLib) {
    const char *name = name_in(t, args[0].object);
    return same_text(name, "libnio.so") || same_text(name, "libnet.so") ||
                   same_text(name, "libzip.so") || same_text(name, "libjimage.so")
               ? args[0]
               : NOTHING;
}

NATIVE(NativeLibraries, load) {
    if (!args[2].integer)
        throw_new(t, "UnsatisfiedLinkError", "cannot load %s: this VM has no JNI",
                  name_in(t, args[1].object));
    return of_integer(true);
}

/* The JDK then maps its image for itself, to read java.base's resources. */
EMPTY_NATIVE(NativeImageBuffer, getNativeMap)
