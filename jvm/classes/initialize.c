/* Initialises a class, by the steps of JVMS 5.5. Its lock is the monitor of its record, which no
 * Java code can reach. */
#include "classes/class.h"

static void set_constant_value(Thread *t, Class *class, const Field *field) {
    Reader in = find_attribute(t, &class->file, field->attributes, "ConstantValue");
    if (!in.next || !(field->flags & ACC_STATIC)) return;
    unsigned index = read_u2(&in);
    char type = *field->descriptor;
    Tag tag = type == 'J'               ? TAG_LONG
              : type == 'D'             ? TAG_DOUBLE
              : type == 'F'             ? TAG_FLOAT
              : is_reference_type(type) ? TAG_STRING
                                        : TAG_INTEGER;
    const Constant *constant = constant_at(t, &class->file, index, tag);
    if (tag == TAG_STRING && !same_text(field->descriptor, "Ljava/lang/String;"))
        throw_bad_format(t, class->name, "Bad string initial value");
    store_value(t, type, (void *)field->offset,
                tag == TAG_STRING ? of_object(*resolve_object(t, class, index))
                                  : of_integer(constant->number));
}

static bool has_default_methods(const Class *interface) {
    FOR_EACH_METHOD (each, interface) {
        if (!(each->flags & (ACC_STATIC | ACC_ABSTRACT))) return true;
    }
    return false;
}

static void prepare(Thread *t, void *data) {
    Class *class = data;
    FOR_EACH_FIELD (each, class) set_constant_value(t, class, each);
    if (is_interface(class) || !super_of(class)) return;
    initialized(t, super_of(class));
    for (size_t i = 0; i < class->implemented_count; i++) {
        if (has_default_methods(class->implemented[i].interface))
            initialized(t, class->implemented[i].interface);
    }
}

/* Returns the state that the class was in. If that was LOADED, it is now this thread's to
 * initialise. */
static ClassState claim(Thread *t, Class *class) {
    allocated(t, tn_monitor_enter(t->gc, vm.monitors, class) ? class : NULL);
    while (class->state == INITIALIZING && class->initializer != t)
        tn_monitor_wait(t->gc, vm.monitors, class, TN_FOREVER, NULL);
    ClassState found = class->state;
    if (found == LOADED) {
        class->initializer = t;
        RELEASE(class->state, INITIALIZING);
    }
    tn_monitor_exit(t->gc, vm.monitors, class);
    return found;
}

/* If there is no memory for its monitor, no thread is waiting in it. */
static void finish(Thread *t, Class *class, ClassState outcome) {
    tn_monitor_enter(t->gc, vm.monitors, class);
    RELEASE(class->state, (uint8_t)outcome);
    tn_monitor_notify(t->gc, vm.monitors, class, true);
    tn_monitor_exit(t->gc, vm.monitors, class);
}

void initialize_slowly(Thread *t, Class *class) {
    if (ACQUIRE(class->state) == INITIALIZING && class->initializer == t) return;
    ClassState found = claim(t, class);
    if (found == FAILED)
        throw_new(t, "NoClassDefFoundError", "Could not initialize class %s", java_name(t, class));
    if (found != LOADED) return;

    Method *initializer = declared_method(class, "<clinit>", "()V");
    bool done = attempt(t, prepare, class) &&
                (!initializer || try_method(t, initializer, NULL, &(Value){0}));
    finish(t, class, done ? INITIALIZED : FAILED);
    if (done) return;
    Object *thrown = take_exception(t);
    throw_object(t, extends_named(thrown->class, "java/lang/Error")
                        ? thrown
                        : construct(t, "java/lang/ExceptionInInitializerError",
                                    "(Ljava/lang/Throwable;)V", WITH(keep(t, thrown))));
}
