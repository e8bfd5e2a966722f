/* The members of a class as reflection shows them, their annotations, and reflective calls. */
#include "classes/class.h"

#define THIS class_in(args[0].object)
#define CLASS "Ljava/lang/Class;"
#define STRING "Ljava/lang/String;"

/* Method and Constructor each declare these fields for themselves. */
Method *method_in(Object *mirror) {
    const Field *class = find_field(mirror->class, "clazz", NULL),
                *slot = find_field(mirror->class, "slot", NULL);
    return &class_in(load_value('L', (char *)mirror + class->offset).object)
                ->file.methods[load_value('I', (char *)mirror + slot->offset).integer];
}

Field *field_in(Object *mirror) {
    return &class_in(FIELD(Object *, mirror, "clazz"))->file.fields[FIELD(int32_t, mirror, "slot")];
}

/* ---- Attributes ---- */

static Object *signature_in(Thread *t, const Class *class, Attributes attributes) {
    Reader in = find_attribute(t, &class->file, attributes, "Signature");
    return in.next ? new_string(t, text_at(t, &class->file, read_u2(&in))) : NULL;
}

static Value *keep_attribute(Thread *t, const Class *class, Attributes attributes,
                             const char *name) {
    Reader in = find_attribute(t, &class->file, attributes, name);
    return keep(t, in.next ? new_bytes(t, in.next, (size_t)(in.end - in.next)) : NULL);
}

#define ANNOTATIONS "RuntimeVisibleAnnotations"
#define TYPE_ANNOTATIONS "RuntimeVisibleTypeAnnotations"

NATIVE(Class, getGenericSignature0) {
    return of_object(signature_in(t, THIS, THIS->file.attributes));
}
NATIVE(Class, getRawAnnotations) {
    return *keep_attribute(t, THIS, THIS->file.attributes, ANNOTATIONS);
}
NATIVE(Class, getRawTypeAnnotations) {
    return *keep_attribute(t, THIS, THIS->file.attributes, TYPE_ANNOTATIONS);
}
NATIVE(Field, getTypeAnnotationBytes0) {
    return *keep_attribute(t, field_in(args[0].object)->owner, field_in(args[0].object)->attributes,
                           TYPE_ANNOTATIONS);
}
NATIVE(Executable, getTypeAnnotationBytes0) {
    return *keep_attribute(t, method_in(args[0].object)->owner,
                           method_in(args[0].object)->attributes, TYPE_ANNOTATIONS);
}
NATIVE(ObjectStreamClass, hasStaticInitializer) {
    return of_integer(declared_method(THIS, "<clinit>", "()V") != NULL);
}

NATIVE(Class, getConstantPool) {
    Object *pool = new_object(t, boot_class(t, "jdk/internal/reflect/ConstantPool"));
    SET_FIELD(t, pool, "constantPoolOop", args[0].object);
    return of_object(pool);
}

static const Constant *pooled(Thread *t, const Value *args, Tag tag) {
    return constant_at(t, &class_in(args[1].object)->file, (unsigned)args[2].integer, tag);
}

NATIVE(ConstantPool, getUTF8At0) {
    return of_object(new_string(t, pooled(t, args, TAG_UTF8)->text));
}
NATIVE(ConstantPool, getIntAt0) { return of_integer(pooled(t, args, TAG_INTEGER)->number); }
NATIVE(ConstantPool, getLongAt0) { return of_integer(pooled(t, args, TAG_LONG)->number); }
NATIVE(ConstantPool, getFloatAt0) { return of_integer(pooled(t, args, TAG_FLOAT)->number); }
NATIVE(ConstantPool, getDoubleAt0) { return of_integer(pooled(t, args, TAG_DOUBLE)->number); }

/* ---- Members ---- */

static bool is_record(const Class *class) {
    return class->depth == 2 && same_text(class->ancestors[1]->name, "java/lang/Record") &&
           (class->file.flags & ACC_FINAL);
}

NATIVE(Class, isRecord0) { return of_integer(is_record(THIS)); }

bool is_trusted_final(const Field *field) {
    return (field->flags & ACC_FINAL) &&
           ((field->flags & ACC_STATIC) || field->owner->hidden || is_record(field->owner));
}

static Value *keep_type(Thread *t, const Class *from, const char *descriptor) {
    return keep(t, mirror_of(load_type(t, from->loader, descriptor)));
}

static Object *reflect_field(Thread *t, const void *member) {
    const Field *field = member;
    const Class *class = field->owner;
    return construct(t, "java/lang/reflect/Field", "(" CLASS STRING CLASS "IZI" STRING "[B)V",
                     WITH(keep(t, mirror_of(class)), keep(t, interned_text(t, field->name)),
                          keep_type(t, class, field->descriptor), INTEGER(field->flags),
                          INTEGER(is_trusted_final(field)), INTEGER(field - class->file.fields),
                          keep(t, signature_in(t, class, field->attributes)),
                          keep_attribute(t, class, field->attributes, ANNOTATIONS)));
}

static Object *reflect_method(Thread *t, const void *member) {
    const Method *method = member;
    Class *class = method->owner;
    const Value *owner = keep(t, mirror_of(class)),
                *parameters = keep(t, parameter_mirrors(t, class, method->descriptor)),
                *thrown = keep(t, listed_mirrors(t, class,
                                                 find_attribute(t, &class->file, method->attributes,
                                                                "Exceptions"))),
                *flags = INTEGER(method->flags), *slot = INTEGER(method - class->file.methods),
                *signature = keep(t, signature_in(t, class, method->attributes)),
                *annotations = keep_attribute(t, class, method->attributes, ANNOTATIONS),
                *on_parameters = keep_attribute(t, class, method->attributes,
                                                "RuntimeVisibleParameterAnnotations");
    if (*method->name == '<')
        return construct(
            t, "java/lang/reflect/Constructor", "(" CLASS "[" CLASS "[" CLASS "II" STRING "[B[B)V",
            WITH(owner, parameters, thrown, flags, slot, signature, annotations, on_parameters));
    return construct(t, "java/lang/reflect/Method",
                     "(" CLASS STRING "[" CLASS CLASS "[" CLASS "II" STRING "[B[B[B)V",
                     WITH(owner, keep(t, interned_text(t, method->name)), parameters,
                          keep_type(t, class, return_type_of(method->descriptor)), thrown, flags,
                          slot, signature, annotations, on_parameters,
                          keep_attribute(t, class, method->attributes, "AnnotationDefault")));
}

static Value reflect_all(Thread *t, const char *class, Object *(*reflect)(Thread *, const void *),
                         const void **members, int64_t count) {
    const Value *all = keep(t, new_array_of(t, class, count));
    for (int64_t i = 0; i < count; i++) {
        Scope scope = scope_open(t);
        SET_ELEMENT(t, all->array, i, reflect(t, members[i]));
        scope_close(t, scope);
    }
    return *all;
}

static bool is_wanted(const Value *args, unsigned flags) {
    return !args[1].integer || (flags & ACC_PUBLIC);
}

NATIVE(Class, getDeclaredFields0) {
    const Class *class = THIS;
    const void **fields = scratch(t, class->file.field_count, sizeof(void *));
    int64_t count = 0;
    FOR_EACH_FIELD (each, class) {
        if (each->attributes && is_wanted(args, each->flags)) fields[count++] = each;
    }
    return reflect_all(t, "java/lang/reflect/Field", reflect_field, fields, count);
}

static Value declared_methods(Thread *t, const Value *args, bool constructors) {
    const Class *class = THIS;
    const void **methods = scratch(t, class->file.method_count, sizeof(void *));
    int64_t count = 0;
    FOR_EACH_METHOD (each, class) {
        if ((constructors ? same_text(each->name, "<init>") : *each->name != '<') &&
            is_wanted(args, each->flags))
            methods[count++] = each;
    }
    return reflect_all(t,
                       constructors ? "java/lang/reflect/Constructor" : "java/lang/reflect/Method",
                       reflect_method, methods, count);
}

NATIVE(Class, getDeclaredMethods0) { return declared_methods(t, args, false); }
NATIVE(Class, getDeclaredConstructors0) { return declared_methods(t, args, true); }

static Object *reflect_component(Thread *t, Class *class, Reader *in) {
    const char *name = text_at(t, &class->file, read_u2(in)),
               *descriptor = text_at(t, &class->file, read_u2(in));
    Attributes attributes = read_attributes(&class->file, in);
    const Method *accessor = declared_method(class, name, scratch_text(t, "()%s", descriptor));
    if (!accessor) throw_bad_format(t, class->name, "A record component with no accessor");
    const Value *made = keep(t, new_object(t, boot_class(t, "java/lang/reflect/RecordComponent")));
    SET_FIELD(t, made->object, "clazz", mirror_of(class));
    SET_FIELD(t, made->object, "name", interned_text(t, name));
    SET_FIELD(t, made->object, "type", keep_type(t, class, descriptor)->object);
    SET_FIELD(t, made->object, "accessor", reflect_method(t, accessor));
    SET_FIELD(t, made->object, "signature", signature_in(t, class, attributes));
    SET_FIELD(t, made->object, "annotations",
              keep_attribute(t, class, attributes, ANNOTATIONS)->object);
    SET_FIELD(t, made->object, "typeAnnotations",
              keep_attribute(t, class, attributes, TYPE_ANNOTATIONS)->object);
    return made->object;
}

NATIVE(Class, getRecordComponents0) {
    Reader in = find_attribute(t, &THIS->file, THIS->file.attributes, "Record");
    if (!in.next) return NOTHING;
    const Value *all = keep(t, new_array_of(t, "java/lang/reflect/RecordComponent", read_u2(&in)));
    for (int64_t i = 0; i < all->array->length; i++)
        SET_ELEMENT(t, all->array, i, reflect_component(t, THIS, &in));
    return *all;
}

NATIVE(Executable, getParameters0) {
    const Method *method = method_in(args[0].object);
    Reader in = find_attribute(t, &method->owner->file, method->attributes, "MethodParameters");
    if (!in.next) return NOTHING;
    const Value *all = keep(t, new_array_of(t, "java/lang/reflect/Parameter", read_u1(&in)));
    for (int64_t i = 0; i < all->array->length; i++) {
        unsigned name = read_u2(&in), flags = read_u2(&in);
        SET_ELEMENT(
            t, all->array, i,
            construct(
                t, "java/lang/reflect/Parameter", "(" STRING "ILjava/lang/reflect/Executable;I)V",
                WITH(keep(t, name ? new_string(t, text_at(t, &method->owner->file, name)) : NULL),
                     INTEGER(flags), &args[0], INTEGER(i))));
    }
    return *all;
}

/* ---- Calls ---- */

static Value call_reflectively(Thread *t, Method *method, const Value *receiver,
                               const Value *boxed) {
    const Value **arguments = scratch(t, 1 + method->argument_slots, sizeof(Value *)),
                **next = arguments;
    Value *numbers = scratch(t, method->argument_slots, sizeof(Value)), result;
    int64_t given = boxed->array ? boxed->array->length : 0, count = 0;
    FOR_EACH_PARAMETER (each, method->descriptor) count++;
    if (count != given) throw_new(t, "IllegalArgumentException", "wrong number of arguments");
    if (receiver) *next++ = receiver;
    count = 0;
    FOR_EACH_PARAMETER (each, method->descriptor) {
        const Class *type = load_type(t, method->owner->loader, each);
        Object *object = ELEMENTS(Object *, boxed->array)[count];
        if (is_primitive(type) && !object) throw_new(t, "IllegalArgumentException", NULL);
        if (is_primitive(type) ? !unbox(object, *each, &numbers[count])
                               : object && !is_instance(object, type))
            throw_new(t, "IllegalArgumentException", "argument type mismatch");
        *next++ = is_primitive(type) ? &numbers[count] : keep(t, object);
        count++;
    }
    if (try_method(t, method, arguments, &result)) return result;
    throw_object(t, construct(t, "java/lang/reflect/InvocationTargetException",
                              "(Ljava/lang/Throwable;)V", WITH(keep(t, take_exception(t)))));
}

NATIVE(NativeMethodAccessorImpl, invoke0) {
    Method *method = method_in(args[0].object);
    bool is_static = method->flags & ACC_STATIC;
    initialized(t, method->owner);
    if (!is_static && !is_instance(non_null(t, args[1].object), method->owner))
        throw_new(t, "IllegalArgumentException", "object is not an instance of declaring class");
    if (!is_static) method = select_method(t, args[1].object->class, method);
    return of_object(box(t, *return_type_of(method->descriptor),
                         call_reflectively(t, method, is_static ? NULL : &args[1], &args[2])));
}

Object *instantiate(Thread *t, Class *class) {
    if (class->file.flags & (ACC_ABSTRACT | ACC_INTERFACE))
        throw_new(t, "InstantiationException", "%s", java_name(t, class));
    return new_object(t, initialized(t, class));
}

NATIVE(NativeConstructorAccessorImpl, newInstance0) {
    Method *constructor = method_in(args[0].object);
    const Value *made = keep(t, instantiate(t, constructor->owner));
    call_reflectively(t, constructor, made, &args[1]);
    return *made;
}
