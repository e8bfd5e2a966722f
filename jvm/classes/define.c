/* Makes classes: from class files, for arrays, and for primitives.
 *
 * The kit must be told a class's layout before the class has any memory. So a file is read twice:
 * into scratch memory, to check it and load what it extends, and then into its class. */
#include "classes/class.h"

typedef struct Layout {
    tn_class_layout kit;
    size_t static_values;
} Layout;

/* The largest fields come first, so the only gap is before them, and smaller ones fill that. */
static Layout lay_out(Thread *t, const ClassFile *file, Class *super) {
    size_t *references = scratch(t, file->field_count, sizeof *references);
    size_t gap = super ? super->kit.instance_size : sizeof(Object), gap_end = (gap + 7) / 8 * 8;
    Layout layout = {.kit = {.super = (tn_class *)super,
                             .record_size = sizeof(Class),
                             .instance_size = gap,
                             .references = references,
                             .constant_count = file->object_constants}};
    size_t *end = &layout.kit.instance_size;
    for (size_t size = 8; size; size /= 2) {
        for (Field *each = file->fields; each < file->fields + file->field_count; each++) {
            if (size_of_type(*each->descriptor) != size) continue;
            bool is_reference = is_reference_type(*each->descriptor);
            if (each->flags & ACC_STATIC) {
                each->offset = sizeof(Value) *
                               (is_reference ? layout.kit.static_count++ : layout.static_values++);
                continue;
            }
            bool in_gap = *end > gap_end && (gap + size - 1) / size * size + size <= gap_end;
            size_t *next = in_gap ? &gap : end;
            each->offset = (*next + size - 1) / size * size;
            *next = each->offset + size;
            if (*end <= gap_end) gap = *end;
            if (is_reference) references[layout.kit.reference_count++] = each->offset;
        }
    }
    return layout;
}

static Class *new_class(Thread *t, tn_loader *owner, tn_loader *loader,
                        const tn_class_layout *layout, char type) {
    Class *class = IN_METHOD_AREA(t, tn_class_new(t->gc, owner, layout));
    keep(t, class);
    class->name = class->file.name = class->kit.name->text;
    class->file.fields = class_memory(t, class, 0, sizeof(Field));
    class->file.methods = class_memory(t, class, 0, sizeof(Method));
    class->loader = loader;
    class->type = type;
    return class;
}

/* ---- From a file ---- */

static void check_name(Thread *t, const Definition *what, const char *found) {
    if (what->name && !what->hidden && !same_text(what->name, found))
        throw_new(t, "NoClassDefFoundError", "%s (wrong name: %s)", what->name, found);
    if (what->loader != vm.boot_loader && starts_with(found, "java/"))
        throw_new(t, "SecurityException", "Prohibited package name: %.*s",
                  (int)(strrchr(found, '/') - found), replaced(t, found, '/', '.'));
    for (const Definition *each = t->defining; each; each = each->outer) {
        if (each->loader == what->loader && same_text(each->name, found))
            throw_new(t, "ClassCircularityError", "%s", found);
    }
}

static void check_permitted(Thread *t, const Definition *what, const Class *parent) {
    Reader in = find_attribute(t, &parent->file, parent->file.attributes, "PermittedSubclasses");
    if (!in.next) return;
    for (unsigned count = parent->loader == what->loader ? read_u2(&in) : 0; count; count--) {
        if (same_text(class_name_at(t, &parent->file, read_u2(&in)), what->name)) return;
    }
    throw_new(t, "IncompatibleClassChangeError", "class %s cannot %s %s",
              replaced(t, what->name, '/', '.'),
              is_interface(parent) ? "implement sealed interface" : "inherit from sealed class",
              java_name(t, parent));
}

static Class *load_super(Thread *t, const Definition *what, const ClassFile *file) {
    Class *super = file->super_index
                       ? load_class(t, what->loader, class_name_at(t, file, file->super_index))
                       : NULL;
    if (super && (super->file.flags & (ACC_INTERFACE | ACC_FINAL)))
        throw_new(t, "IncompatibleClassChangeError",
                  is_interface(super) ? "class %s has interface %s as super class"
                                      : "class %s cannot inherit from final class %s",
                  replaced(t, file->name, '/', '.'), java_name(t, super));
    if ((file->flags & ACC_INTERFACE) && super != vm.object)
        throw_bad_format(t, file->name, "Interfaces must have java.lang.Object as superclass");
    if (super) check_permitted(t, what, super);
    return super;
}

static Class **load_interfaces(Thread *t, const Definition *what, const ClassFile *file) {
    Class **interfaces = scratch(t, file->interface_count, sizeof(Class *));
    for (size_t i = 0; i < file->interface_count; i++) {
        interfaces[i] =
            load_class(t, what->loader, class_name_at(t, file, u2_at(file->interfaces + 2 * i)));
        if (!is_interface(interfaces[i]))
            throw_new(t, "IncompatibleClassChangeError",
                      "class %s can not implement %s, because it is not an interface",
                      replaced(t, file->name, '/', '.'), java_name(t, interfaces[i]));
        check_permitted(t, what, interfaces[i]);
    }
    return interfaces;
}

static void place_statics(Thread *t, Class *class, const Layout *layout) {
    void *values = class_memory(t, class, layout->static_values, sizeof(Value));
    FOR_EACH_FIELD (each, class) {
        if (each->flags & ACC_STATIC)
            each->offset +=
                (uintptr_t)(is_reference_type(*each->descriptor) ? (void *)class->kit.statics
                                                                 : values);
    }
}

static bool finalizes(const Class *class) {
    const Method *own = declared_method(class, "finalize", "()V");
    if (own && !(own->flags & (ACC_STATIC | ACC_PRIVATE))) return own->bytecode_length != 1;
    return super_of(class) && super_of(class)->has_finalizer;
}

/* A hidden class can be unloaded before its loader, so it gets one of the kit's to itself. */
static tn_loader *owner_for(Thread *t, const Definition *what) {
    if (!what->hidden || what->kept_by_loader) return what->loader;
    return (tn_loader *)keep(
               t, IN_METHOD_AREA(t, tn_loader_new(t->gc, vm.roots.area,
                                                  tn_loader_object(what->loader), false)))
        ->object;
}

Class *define_class(Thread *t, Definition *what) {
    static uint64_t hidden_classes;
    bool boot = what->loader == vm.boot_loader;
    const char *given = what->name ? what->name : "<Unknown>";
    ClassFile draft = parse_class(t, given, what->bytes.start, what->bytes.length, NULL, boot);
    check_name(t, what, draft.name);

    what->name = draft.name;
    what->outer = t->defining;
    t->defining = what;
    Class *super = load_super(t, what, &draft), **interfaces = load_interfaces(t, what, &draft);
    t->defining = what->outer;

    Layout layout = lay_out(t, &draft, super);
    layout.kit.name = what->hidden
                          ? scratch_text(t, "%s.0x%016lx", draft.name,
                                         __atomic_add_fetch(&hidden_classes, 1, __ATOMIC_RELAXED))
                          : draft.name;
    Class *class = new_class(t, owner_for(t, what), what->loader, &layout.kit, 'L');
    class->hidden = what->hidden;
    class->origin = what->bytes.origin;
    class->file = parse_class(t, given, what->bytes.start, what->bytes.length, class, boot);
    class->file.constants[class->file.this_index].resolved = class;
    for (size_t i = 0; i < draft.field_count; i++)
        class->file.fields[i].offset = draft.fields[i].offset;
    place_statics(t, class, &layout);
    inherit(t, class, interfaces, draft.interface_count);
    class->has_finalizer = finalizes(class);
    give_mirror(t, class);
    return class;
}

/* ---- Arrays and primitives ---- */

static tn_type element_type(char type) {
    if (is_reference_type(type)) return tn_reference_type(vm.heap);
    return tn_define(vm.heap, &(tn_layout){.name = "primitive", .size = size_of_type(type)});
}

static Class *define_array(Thread *t, Class *element) {
    const char *name = scratch_text(t, "[%s", descriptor_of(t, element));
    if (strspn(name, "[") > UINT8_MAX)
        throw_new(t, "IllegalArgumentException", "an array may have 255 dimensions at most");
    Class *interfaces[] = {load_class(t, vm.boot_loader, "java/lang/Cloneable"),
                           load_class(t, vm.boot_loader, "java/io/Serializable")};
    tn_class_layout layout = {.name = name,
                              .super = &vm.object->kit,
                              .record_size = sizeof(Class),
                              .instance_size = sizeof(Array),
                              .element =
                                  allocated(t, (void *)(uintptr_t)element_type(element->type))};
    Class *class = new_class(t, element->kit.loader, element->loader, &layout, '[');
    class->element = element;
    class->file.flags = (element->file.flags & ACC_PUBLIC) | ACC_FINAL | ACC_ABSTRACT;
    class->state = INITIALIZED;
    inherit(t, class, interfaces, COUNT_OF(interfaces));
    give_mirror(t, class);
    return add_to_loader(t, element->kit.loader, class);
}

Class *array_of(Thread *t, Class *element) {
    Class *array = ACQUIRE(element->array);
    if (array) return array;
    Scope scope = scope_open(t);
    keep(t, element);
    RELEASE(element->array, array = define_array(t, element));
    scope_close(t, scope);
    return array;
}

/* It is pinned rather than added to the loader, where its name could be a class's. */
Class *define_primitive(Thread *t, const char *name, char type) {
    tn_class_layout layout = {
        .name = name, .record_size = sizeof(Class), .instance_size = sizeof(Object)};
    Class *class = new_class(t, vm.boot_loader, vm.boot_loader, &layout, type);
    tn_pin(t->gc, class);
    class->file.flags = ACC_PUBLIC | ACC_FINAL | ACC_ABSTRACT;
    class->state = INITIALIZED;
    inherit(t, class, NULL, 0);
    give_mirror(t, class);
    return class;
}
