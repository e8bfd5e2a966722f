/* The java.lang.Class of each class, and the module that it is in. */
#include "classes/class.h"

/* Those that lack a mirror or a module, while the VM starts. They are pinned meanwhile. */
static Class *early_classes;

static bool lists_package_of(Thread *t, const Array *packages, const Class *class) {
    const char *end = strrchr(class->name, '/');
    const char *package = replaced(
        t, scratch_text(t, "%.*s", end ? (int)(end - class->name) : 0, class->name), '/', '.');
    for (int64_t i = 0; i < packages->length; i++) {
        if (same_text(name_in(t, ELEMENTS(Object *, packages)[i]), package)) return true;
    }
    return false;
}

/* The only named modules besides java.base are those that Proxy makes. A loader has a list of them,
 * and each link is an array of the module, its packages and the next link. */
static Object *module_of(Thread *t, const Class *class) {
    if (class->element) return module_of(t, class->element);
    Object *loader = loader_object_of(class);
    if (!loader) return vm.roots.base_module;
    for (Array *link = FIELD(Array *, loader, "vm modules"); link;
         link = ELEMENTS(Array *, link)[2]) {
        if (lists_package_of(t, ELEMENTS(Array *, link)[1], class))
            return ELEMENTS(Object *, link)[0];
    }
    return FIELD(Object *, loader, "unnamedModule");
}

static void complete_mirror(Thread *t, Class *class) {
    if (!mirror_of(class))
        tn_store(t->gc, &class->kit.object,
                 IN_METHOD_AREA(t, tn_instance_new(t->gc, &vm.class->kit)));
    SET_FIELD(t, mirror_of(class), "vm class", class);
    SET_FIELD(t, mirror_of(class), "classLoader", loader_object_of(class));
    SET_FIELD(t, mirror_of(class), "componentType", mirror_of(class->element));
    SET_FIELD(t, mirror_of(class), "module", module_of(t, class));
}

void give_mirror(Thread *t, Class *class) {
    if (vm.class) complete_mirror(t, class);
    if (tn_load(&vm.roots.base_module)) return;
    tn_pin(t->gc, class);
    class->next_early = __atomic_exchange_n(&early_classes, class, __ATOMIC_ACQ_REL);
}

void complete_early_mirrors(Thread *t) {
    for (Class *each = ACQUIRE(early_classes), *next; each; each = next) {
        complete_mirror(t, each);
        next = each->next_early;
        if (vm.roots.base_module) tn_unpin(t->gc, each);
    }
}

NATIVE(Module, defineModule0) {
    if (!FIELD(Object *, args[0].object, "loader")) {
        if (vm.roots.base_module) return NOTHING;
        RELEASE(vm.roots.base_module, args[0].object);
        complete_early_mirrors(t);
        return NOTHING;
    }
    Array *link = new_array(t, vm.object_array, 3);
    void **first = &FIELD(void *, FIELD(Object *, args[0].object, "loader"), "vm modules"),
         *next = NULL;
    SET_ELEMENT(t, link, 0, args[0].object);
    SET_ELEMENT(t, link, 1, args[4].object);
    do {
        SET_ELEMENT(t, link, 2, next);
    } while (!tn_compare_exchange(t->gc, first, &next, link));
    return NOTHING;
}

/* The VM does not check access, so it need not know what reads or exports what. */
EMPTY_NATIVE(Module, addReads0)
EMPTY_NATIVE(Module, addExports0)
EMPTY_NATIVE(Module, addExportsToAll0)
EMPTY_NATIVE(Module, addExportsToAllUnnamed0)
EMPTY_NATIVE(BootLoader, setBootLoaderUnnamedModule0)
