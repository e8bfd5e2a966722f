/* Finds a class by its name and loader. The VM reads the boot and application loaders' classes
 * itself, and asks any other loader. It also asks the application loader for what it cannot find,
 * since a jar's manifest may add to the class path. */
#include "classes/class.h"

Class *add_to_loader(Thread *t, tn_loader *loader, Class *class) {
    return IN_METHOD_AREA(t, tn_loader_add(t->gc, loader, &class->kit));
}

tn_loader *loader_in(Thread *t, const Value *object) {
    if (!object->object) return vm.boot_loader;
    void *known = tn_load(&FIELD(void *, object->object, "vm loader"));
    if (known) return known;
    bool permanent = object->object == vm.roots.system_loader;
    tn_loader *made =
        IN_METHOD_AREA(t, tn_loader_new(t->gc, vm.roots.area, object->object, permanent));
    return tn_compare_exchange(t->gc, &FIELD(void *, object->object, "vm loader"), &known, made)
               ? made
               : known;
}

/* Two threads may both define it, and the second's is dropped. */
static Class *define_from(Thread *t, tn_loader *loader, const char *name, Bytes bytes) {
    return bytes.start
               ? add_to_loader(
                     t, loader,
                     define_class(t, &(Definition){.loader = loader, .name = name, .bytes = bytes}))
               : NULL;
}

Class *find_on_class_path(Thread *t, const char *name) {
    Class *class = (Class *)tn_loader_find(t->gc, vm.app_loader, name);
    if (class || !is_class_name(name)) return class && !class->hidden ? class : NULL;
    return find_class(t, vm.boot_loader, name)
               ?: define_from(t, vm.app_loader, name, read_app_class(t, name));
}

static Class *call_load_class(Thread *t, tn_loader *loader, const char *name) {
    const Value *object = keep(t, tn_loader_object(loader));
    Object *mirror = call_virtual(t, "java/lang/ClassLoader", "loadClass",
                                  "(Ljava/lang/String;)Ljava/lang/Class;",
                                  WITH(object, keep(t, new_string(t, replaced(t, name, '/', '.')))))
                         .object;
    return mirror && same_text(class_in(mirror)->name, name)
               ? add_to_loader(t, loader, (Class *)keep(t, class_in(mirror))->object)
               : NULL;
}

typedef struct Search {
    tn_loader *loader;
    const char *name;
    Class *found;
} Search;

static void ask_unless_known(Thread *t, void *data) {
    Search *wanted = data;
    wanted->found = (Class *)tn_loader_find(t->gc, wanted->loader, wanted->name)
                        ?: call_load_class(t, wanted->loader, wanted->name);
}

/* A loader that is not parallel capable counts on the VM to lock it, or two threads would have it
 * define the same class. */
static Class *ask_loader(Thread *t, tn_loader *loader, const char *name) {
    const Value *object = keep(t, tn_loader_object(loader));
    if (FIELD(Object *, object->object, "parallelLockMap")) return call_load_class(t, loader, name);
    Search wanted = {loader, name, NULL};
    enter_monitor(t, object->object);
    bool returned = attempt(t, ask_unless_known, &wanted);
    tn_monitor_exit(t->gc, vm.monitors, object->object);
    if (!returned) throw_object(t, t->exception);
    return wanted.found;
}

static Class *find_array(Thread *t, tn_loader *loader, const char *name) {
    const char *inner = name + 1;
    Class *element =
        *inner == '[' ? find_class(t, loader, inner)
        : *inner == 'L'
            ? find_class(t, loader, scratch_text(t, "%.*s", (int)strlen(inner) - 2, inner + 1))
            : vm.primitives[(int)*inner];
    return element ? array_of(t, element) : NULL;
}

/* Reflection's generated classes are in loaders that only the VM uses, and that stand for their
 * parents. */
static Class *find_new_class(Thread *t, tn_loader *loader, const char *name) {
    if (*name == '[') return find_array(t, loader, name);
    if (loader == vm.boot_loader) return define_from(t, loader, name, read_boot_class(t, name));
    if (loader == vm.app_loader) return find_on_class_path(t, name) ?: ask_loader(t, loader, name);
    Object *object = tn_loader_object(loader);
    if (!same_text(object->class->name, "jdk/internal/reflect/DelegatingClassLoader"))
        return ask_loader(t, loader, name);
    return find_class(t, loader_in(t, keep(t, FIELD(Object *, object, "parent"))), name);
}

Class *find_class(Thread *t, tn_loader *loader, const char *name) {
    Class *class = (Class *)tn_loader_find(t->gc, loader, name);
    if (class || !is_class_name(name)) return class && !class->hidden ? class : NULL;
    check_c_stack(t);
    Scope scope = scope_open(t);
    class = find_new_class(t, loader, name);
    scope_close(t, scope);
    return class;
}

static void search(Thread *t, void *data) {
    Search *wanted = data;
    wanted->found = find_class(t, wanted->loader, wanted->name);
}

Class *load_class(Thread *t, tn_loader *loader, const char *name) {
    Search wanted = {loader, name, NULL};
    if (!attempt(t, search, &wanted)) {
        const Value *cause = keep(t, take_exception(t));
        if (extends_named(cause->object->class, "java/lang/ClassNotFoundException"))
            throw_caused(t, "NoClassDefFoundError", name, cause->object);
        throw_object(t, cause->object);
    }
    if (wanted.found) return wanted.found;
    if (!vm.roots.system_loader) die("%s is not in the JDK's java.base", name);
    throw_caused(t, "NoClassDefFoundError", name,
                 construct(t, "java/lang/ClassNotFoundException", "(Ljava/lang/String;)V",
                           WITH(keep(t, new_string(t, replaced(t, name, '/', '.'))))));
}

Class *load_type(Thread *t, tn_loader *loader, const char *descriptor) {
    if (*descriptor == '[') return array_of(t, load_type(t, loader, descriptor + 1));
    if (*descriptor != 'L') return vm.primitives[(int)*descriptor];
    return load_class(t, loader,
                      scratch_text(t, "%.*s", (int)strcspn(descriptor + 1, ";"), descriptor + 1));
}

Class *boot_class(Thread *t, const char *name) {
    Class *known = (Class *)tn_loader_find(t->gc, vm.boot_loader, name);
    return initialized(t, known ? known : load_class(t, vm.boot_loader, name));
}
