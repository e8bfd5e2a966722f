/* Starts the JDK, runs the program's main method, and ends the process. */
#include "classes/class.h"

#include <stdio.h>
#include <unistd.h>

#define STRING "Ljava/lang/String;"
#define MODULE "Ljava/lang/Module;"
#define DESCRIPTOR "Ljava/lang/module/ModuleDescriptor;"

Machine vm;

static void set_static(Thread *t, const char *class, const char *name, Value value) {
    const Field *field = find_field(boot_class(t, class), name, NULL);
    store_value(t, *field->descriptor, (void *)field->offset, value);
}

static void load_first_classes(Thread *t) {
    static const struct {
        const char *name;
        char type;
    } primitives[] = {{"boolean", 'Z'}, {"byte", 'B'},   {"char", 'C'},
                      {"short", 'S'},   {"int", 'I'},    {"long", 'J'},
                      {"float", 'F'},   {"double", 'D'}, {"void", 'V'}};
    vm.roots.area = allocated(t, tn_area_new(t->gc, vm.settings.max_method_area));
    vm.roots.strings = allocated(t, tn_interner_new(t->gc));
    vm.boot_loader = allocated(t, tn_loader_new(t->gc, vm.roots.area, NULL, true));
    vm.object = load_class(t, vm.boot_loader, "java/lang/Object");
    if (vm.object->file.version != 61) die("%s is not a JDK 17", vm.settings.java_home);
    vm.class = load_class(t, vm.boot_loader, "java/lang/Class");
    complete_early_mirrors(t);
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        vm.primitives[(int)primitives[i].type] =
            define_primitive(t, primitives[i].name, primitives[i].type);
    vm.string = load_class(t, vm.boot_loader, "java/lang/String");
    vm.throwable = load_class(t, vm.boot_loader, "java/lang/Throwable");
    vm.reference = load_class(t, vm.boot_loader, "java/lang/ref/Reference");
    vm.object_array = array_of(t, vm.object);
    vm.byte_array = array_of(t, vm.primitives['B']);
    array_of(t, vm.primitives['J']); /* for stack traces, when there is no room to load anything */
}

/* A Thread's constructor asks for the current thread, so this one is made current first. */
static void become_java_thread(Thread *t, const Value *group, const char *name) {
    Class *class = boot_class(t, "java/lang/Thread");
    const Value *object = keep(t, new_object(t, class));
    FIELD(int32_t, object->object, "priority") = 5;
    adopt_thread_object(t, object->object);
    call_method(t, declared_method(class, "<init>", "(Ljava/lang/ThreadGroup;" STRING ")V"),
                WITH(object, group, keep(t, new_string(t, name))));
}

/* With no constructor run, it has no stack trace, and cannot be given a cause or suppress another.
 */
static Object *shared_error(Thread *t, const char *class, const char *message) {
    const Value *error = keep(t, new_object(t, boot_class(t, class)));
    if (message) SET_FIELD(t, error->object, "detailMessage", new_string(t, message));
    return error->object;
}

#define OBJECT "Ljava/lang/Object;"
#define MAP "Ljava/util/Map;"
#define SET "Ljava/util/Set;"
#define REFERENCE "Ljava/lang/module/ModuleReference;"
#define CONFIGURATION "Ljava/lang/module/Configuration;"
#define FUNCTION "Ljava/util/function/Function;"
#define FINDERS "jdk/internal/module/SystemModuleFinders"

static const Value *kept_result(Thread *t, const char *class, const char *name,
                                const char *descriptor, const Value *const *arguments) {
    return keep(t, call_static(t, class, name, descriptor, arguments).object);
}

static const Value *define_base_module(Thread *t) {
    Bytes info = read_boot_class(t, "module-info");
    const Value *buffer = kept_result(t, "java/nio/ByteBuffer", "wrap", "([B)Ljava/nio/ByteBuffer;",
                                      WITH(keep(t, new_bytes(t, info.start, info.length))));
    const Value *descriptor = kept_result(t, "java/lang/module/ModuleDescriptor", "read",
                                          "(Ljava/nio/ByteBuffer;)" DESCRIPTOR, WITH(buffer));
    call_static(t, "jdk/internal/module/Modules", "defineModule",
                "(Ljava/lang/ClassLoader;" DESCRIPTOR "Ljava/net/URI;)" MODULE,
                WITH(NULL_OBJECT, descriptor, NULL_OBJECT));
    const Value *reference = kept_result(
        t, FINDERS, "toModuleReference",
        "(" DESCRIPTOR
        "Ljdk/internal/module/ModuleTarget;Ljdk/internal/module/ModuleHashes;Ljdk/internal/module/"
        "ModuleHashes$HashSupplier;Ljdk/internal/module/ModuleResolution;)" REFERENCE,
        WITH(descriptor, NULL_OBJECT, NULL_OBJECT, NULL_OBJECT, NULL_OBJECT));
    call_static(t, "jdk/internal/loader/BootLoader", "loadModule", "(" REFERENCE ")V",
                WITH(reference));
    return reference;
}

/* In place of System.initPhase2, which would read every module of the JDK: a boot layer of
 * java.base alone. */
static void define_boot_layer(Thread *t) {
    const Value *base = define_base_module(t), *name = keep(t, new_string(t, "java.base"));
    const Value *finder = keep(
        t, construct(t, FINDERS "$SystemModuleFinder", "(" SET MAP ")V",
                     WITH(kept_result(t, "java/util/Set", "of", "(" OBJECT ")" SET, WITH(base)),
                          kept_result(t, "java/util/Map", "of", "(" OBJECT OBJECT ")" MAP,
                                      WITH(name, base)))));
    const Value *reads =
        kept_result(t, "java/util/Map", "of", "(" OBJECT OBJECT ")" MAP,
                    WITH(name, kept_result(t, "java/util/Set", "of", "()" SET, NULL)));
    const Value *graph =
        keep(t, construct(t, "java/lang/module/Configuration",
                          "(Ljava/lang/module/ModuleFinder;" MAP ")V", WITH(finder, reads)));
    const Value *loaders = kept_result(t, "jdk/internal/module/ModuleLoaderMap", "mappingFunction",
                                       "(" CONFIGURATION ")" FUNCTION, WITH(graph));
    Value layer = call_virtual(
        t, "java/lang/ModuleLayer", "defineModules",
        "(" CONFIGURATION FUNCTION ")Ljava/lang/ModuleLayer;",
        WITH(kept_result(t, "java/lang/ModuleLayer", "empty", "()Ljava/lang/ModuleLayer;", NULL),
             graph, loaders));
    set_static(t, "java/lang/System", "bootLayer", layer);
    call_static(t, "jdk/internal/misc/VM", "initLevel", "(I)V", WITH(INTEGER(2)));
}

static void start_jdk(Thread *t, void *unused) {
    (void)unused;
    load_first_classes(t);
    references_start(t);
    initialized(t, vm.string);
    set_static(t, "jdk/internal/misc/UnsafeConstants", "ADDRESS_SIZE0", of_integer(sizeof(void *)));
    set_static(t, "jdk/internal/misc/UnsafeConstants", "PAGE_SIZE",
               of_integer(sysconf(_SC_PAGESIZE)));
    initialized(t, vm.class);
    boot_class(t, "java/lang/System");
    const Value *system = keep(t, construct(t, "java/lang/ThreadGroup", "()V", NULL));
    const Value *group =
        keep(t, construct(t, "java/lang/ThreadGroup",
                          "(Ljava/lang/Void;Ljava/lang/ThreadGroup;" STRING ")V",
                          WITH(NULL_OBJECT, system, keep(t, new_string(t, "main")))));
    become_java_thread(t, group, "main");
    vm.roots.method_area_error = shared_error(t, "java/lang/OutOfMemoryError", "Metaspace");
    vm.roots.heap_error = shared_error(t, "java/lang/OutOfMemoryError", "Java heap space");
    vm.roots.stack_error = shared_error(t, "java/lang/StackOverflowError", NULL);
    vm.stack_overflow = vm.roots.stack_error->class;
    boot_class(t, "java/lang/reflect/Method");
    boot_class(t, "java/lang/ref/Finalizer");
    signals_start(t, system);
    call_static(t, "java/lang/System", "initPhase1", "()V", NULL);

    define_boot_layer(t);
    vm.roots.system_loader = call_static(t, "jdk/internal/loader/ClassLoaders", "appClassLoader",
                                         "()Ljava/lang/ClassLoader;", NULL)
                                 .object;
    vm.app_loader = loader_in(t, keep(t, vm.roots.system_loader));
    call_static(t, "java/lang/System", "initPhase3", "()V", NULL);
}

/* ---- The program ---- */

/* By C alone, since Java may not be able to print. */
static _Noreturn void die_of_exception(Thread *t, const char *lead) {
    for (Object *each = take_exception(t), *last = NULL; each && each != last;
         each = FIELD(Object *, last = each, "cause"), lead = "Caused by") {
        Object *message = FIELD(Object *, each, "detailMessage");
        (void)fprintf(stderr, "%s: %s%s%s\n", lead, java_name(t, each->class), message ? ": " : "",
                      message ? text_in(t, message) : "");
    }
    _exit(1);
}

static void find_main(Thread *t, void *found) {
    const char *name = vm.settings.main_class;
    Class *class = find_class(t, vm.app_loader, replaced(t, name, '.', '/'));
    if (!class) throw_new(t, "ClassNotFoundException", "%s", name);
    Method *method = find_method(class, "main", "([" STRING ")V");
    if (!method || (~method->flags & (ACC_PUBLIC | ACC_STATIC)))
        die("%s has no method `public static void main(String[] args)`", name);
    *(Method **)found = method;
}

static void call_main(Thread *t, void *data) {
    Method *method = data;
    const Value *arguments =
        keep(t, new_array(t, array_of(t, vm.string), vm.settings.argument_count));
    for (int i = 0; i < vm.settings.argument_count; i++)
        SET_ELEMENT(t, arguments->array, i, new_string(t, vm.settings.arguments[i]));
    initialized(t, load_class(t, vm.app_loader, replaced(t, vm.settings.main_class, '.', '/')));
    call_method(t, method, WITH(arguments));
}

/* The main thread has ended as far as Java can see, so the shutdown hooks are started by a new one.
 */
static void shut_down(Thread *t, void *group) {
    become_java_thread(t, keep(t, tn_global_get(t->gc, group)), "DestroyJavaVM");
    call_static(t, "java/lang/Shutdown", "shutdown", "()V", NULL);
}

Thread *start_vm(void) {
    open_class_paths();
    memory_start();
    names_start();
    Thread *t = attach_main_thread();
    if (!attempt(t, start_jdk, NULL)) die_of_exception(t, "tenure-jvm: the JDK did not start");
    return t;
}

static void *run_program(void *unused) {
    (void)unused;
    Thread *t = start_vm();
    Method *main_method;
    if (!attempt(t, find_main, (void *)&main_method)) {
        (void)fprintf(stderr, "Error: Could not find or load main class %s\n",
                      vm.settings.main_class);
        die_of_exception(t, "Caused by");
    }
    tn_locals_free(t->stack, NULL);
    tn_global *group =
        tn_global_new(t->gc, FIELD(Object *, tn_global_get(t->gc, t->object), "group"));
    bool returned = attempt(t, call_main, main_method);
    end_java_thread(t);
    wait_for_other_threads(t);
    if (group) attempt(t, shut_down, group);
    exit(!returned);
}

void run_vm(void) { run_main_thread(run_program); }
