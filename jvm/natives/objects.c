/* What any object or array can do: identity, cloning, copying, and java.lang.reflect.Array. */
#include "classes/class.h"

NATIVE(Object, getClass) { return of_object(mirror_of(args[0].object->class)); }

NATIVE(Object, hashCode) {
    return of_integer(args[0].object ? tn_hash(t->gc, args[0].object) & INT32_MAX : 0);
}
BIND_NATIVE(System, identityHashCode, Object_hashCode)

static void *element_at(Array *array, int64_t index) {
    return array->data + (size_t)index * size_of_type(array->class->element->type);
}

/* A long copy stops for collections, so both arrays are found again after each slice. */
static void copy_elements(Thread *t, const Value *to, int64_t to_index, const Value *from,
                          int64_t from_index, int64_t count) {
    enum { SLICE = 16 << 10 };
    char type = to->array->class->element->type;
    bool backwards = to->array == from->array && to_index > from_index;
    for (int64_t done = 0; done < count; done += SLICE) {
        if (done) tn_poll(t->gc);
        int64_t slice = count - done < SLICE ? count - done : SLICE,
                start = backwards ? count - done - slice : done;
        void *target = element_at(to->array, to_index + start),
             *source = element_at(from->array, from_index + start);
        is_reference_type(type)
            ? tn_copy(t->gc, target, released(source), (size_t)slice, tn_reference_type(vm.heap))
            : (void)memmove(target, source, (size_t)slice * size_of_type(type));
    }
}

NATIVE(Object, clone) {
    Class *class = args[0].object->class;
    if (class->element) {
        const Value *copy = keep(t, new_array(t, class, args[0].array->length));
        copy_elements(t, copy, 0, &args[0], 0, copy->array->length);
        return *copy;
    }
    if (!is_subtype(class, boot_class(t, "java/lang/Cloneable")))
        throw_new(t, "CloneNotSupportedException", "%s", java_name(t, class));
    Object *copy = new_object(t, class);
    memcpy(copy, args[0].object, class->kit.instance_size);
    return of_object(class->has_finalizer ? register_finalizer(t, copy) : copy);
}

/* ---- System.arraycopy ---- */

static const char *kind_of_array(const Array *array) {
    return is_primitive(array->class->element) ? array->class->element->name : "object array";
}

static void check_range(Thread *t, const char *which, const Array *array, int64_t index,
                        int64_t count) {
    if (index >= 0 && index + count <= array->length) return;
    throw_new(t, "ArrayIndexOutOfBoundsException",
              "arraycopy: %s%s index %ld out of bounds for %s[%ld]", index < 0 ? "" : "last ",
              which, index < 0 ? index : index + count, kind_of_array(array), array->length);
}

static void copy_checking_types(Thread *t, const Value *args) {
    const Class *source = args[0].array->class->element, *target = args[2].array->class->element;
    for (int64_t i = 0; i < args[4].integer; i++, tn_poll(t->gc)) {
        Object *each = ELEMENTS(Object *, args[0].array)[args[1].integer + i];
        if (each && !is_instance(each, target))
            throw_new(t, "ArrayStoreException",
                      is_subtype(target, source)
                          ? "arraycopy: element type mismatch: can not cast one of the elements of "
                            "%s[] to the type of the destination array, %s"
                          : "arraycopy: type mismatch: can not copy %s[] into %s[]",
                      java_name(t, source), java_name(t, target));
        SET_ELEMENT(t, args[2].array, args[3].integer + i, each);
    }
}

NATIVE(System, arraycopy) {
    const Array *from = non_null(t, args[0].array), *to = non_null(t, args[2].array);
    const Class *source = from->class->element, *target = to->class->element;
    int64_t count = args[4].integer;
    if (!source || !target)
        throw_new(t, "ArrayStoreException", "arraycopy: %s type %s is not an array",
                  source ? "destination" : "source",
                  java_name(t, source ? to->class : from->class));
    if (source != target && (is_primitive(source) || is_primitive(target)))
        throw_new(t, "ArrayStoreException", "arraycopy: type mismatch: can not copy %s[] into %s[]",
                  kind_of_array(from), kind_of_array(to));
    if (count < 0 && args[1].integer >= 0 && args[3].integer >= 0)
        throw_new(t, "ArrayIndexOutOfBoundsException", "arraycopy: length %ld is negative", count);
    if (args[1].integer >= 0 && args[3].integer < 0)
        check_range(t, "destination", to, args[3].integer, count);
    check_range(t, "source", from, args[1].integer, count);
    check_range(t, "destination", to, args[3].integer, count);
    is_subtype(source, target)
        ? copy_elements(t, &args[2], args[3].integer, &args[0], args[1].integer, count)
        : copy_checking_types(t, args);
    return NOTHING;
}

/* ---- java.lang.reflect.Array ---- */

Array *new_array_of(Thread *t, const char *boot_element, int64_t length) {
    return new_array(t, array_of(t, load_class(t, vm.boot_loader, boot_element)), length);
}

static Class *array_class_for(Thread *t, Object *mirror, int64_t dimensions) {
    Class *class = class_in(non_null(t, mirror));
    if (class->type == 'V' || !dimensions ||
        dimensions + (int64_t)strspn(class->name, "[") > UINT8_MAX)
        throw_new(t, "IllegalArgumentException", NULL);
    while (dimensions--) class = array_of(t, class);
    return class;
}

NATIVE(Array, newArray) {
    return of_object(new_array(t, array_class_for(t, args[0].object, 1), args[1].integer));
}

NATIVE(Array, multiNewArray) {
    int64_t count = ((Array *)non_null(t, args[1].array))->length, lengths[UINT8_MAX];
    Class *class = array_class_for(t, args[0].object, count);
    for (int64_t i = 0; i < count; i++) lengths[i] = ELEMENTS(int32_t, args[1].array)[i];
    return of_object(new_multi_array(t, class, lengths, (size_t)count));
}

static char element_type_of(Thread *t, Array *array) {
    const Class *element = ((Array *)non_null(t, array))->class->element;
    if (!element) throw_new(t, "IllegalArgumentException", "Argument is not an array");
    return element->type;
}

static void *checked_element(Thread *t, const Value *args) {
    if ((uint64_t)args[1].integer >= (uint64_t)args[0].array->length)
        throw_new(t, "ArrayIndexOutOfBoundsException", NULL);
    return element_at(args[0].array, args[1].integer);
}

static void expect_fit(Thread *t, bool fits) {
    if (!fits) throw_new(t, "IllegalArgumentException", "argument type mismatch");
}

NATIVE(Array, getLength) {
    element_type_of(t, args[0].array);
    return of_integer(args[0].array->length);
}

NATIVE(Array, get) {
    char type = element_type_of(t, args[0].array);
    return of_object(box(t, type, load_value(type, checked_element(t, args))));
}

NATIVE(Array, set) {
    char type = element_type_of(t, args[0].array);
    void *place = checked_element(t, args);
    Value value = args[2];
    if (!is_reference_type(type) && !value.object) throw_new(t, "IllegalArgumentException", NULL);
    if (!is_reference_type(type)) expect_fit(t, unbox(args[2].object, type, &value));
    if (is_reference_type(type) && value.object &&
        !is_instance(value.object, args[0].array->class->element))
        throw_new(t, "IllegalArgumentException", "array element type mismatch");
    store_value(t, type, place, value);
    return NOTHING;
}

static Value get_primitive(Thread *t, const Value *args, char wanted) {
    char type = element_type_of(t, args[0].array);
    if (is_reference_type(type))
        throw_new(t, "IllegalArgumentException", "Argument is not an array of primitive type");
    Value value = load_value(type, checked_element(t, args));
    expect_fit(t, widen(type, wanted, &value));
    return value;
}

static Value set_primitive(Thread *t, Value *args, char given) {
    char type = element_type_of(t, args[0].array);
    void *place = checked_element(t, args);
    expect_fit(t, !is_reference_type(type) && widen(given, type, &args[2]));
    store_value(t, type, place, args[2]);
    return NOTHING;
}

#define ARRAY_ACCESSORS(Type, letter)                                   \
    NATIVE(Array, get##Type) { return get_primitive(t, args, letter); } \
    NATIVE(Array, set##Type) { return set_primitive(t, args, letter); }
FOR_EACH_PRIMITIVE(ARRAY_ACCESSORS)
