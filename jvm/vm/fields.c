/* Reads and writes values by their types. */
#include "classes/class.h"

size_t size_of_type(char type) {
    switch (type) {
    case 'B':
    case 'Z': return 1;
    case 'C':
    case 'S': return 2;
    case 'I':
    case 'F': return 4;
    default: return 8;
    }
}

Value load_value(char type, const void *place) {
    switch (size_of_type(type)) {
    case 1: return of_integer(__atomic_load_n((const int8_t *)place, __ATOMIC_SEQ_CST));
    case 2: {
        uint16_t bits = __atomic_load_n((const uint16_t *)place, __ATOMIC_SEQ_CST);
        return of_integer(type == 'C' ? bits : (int16_t)bits);
    }
    case 4: return of_integer(__atomic_load_n((const int32_t *)place, __ATOMIC_SEQ_CST));
    default: return of_integer(__atomic_load_n((const int64_t *)place, __ATOMIC_SEQ_CST));
    }
}

void store_value(Thread *t, char type, void *place, Value value) {
    __atomic_thread_fence(__ATOMIC_RELEASE);
    switch (is_reference_type(type) ? 0 : size_of_type(type)) {
    case 1: *(volatile int8_t *)place = (int8_t)value.integer; break;
    case 2: *(volatile int16_t *)place = (int16_t)value.integer; break;
    case 4: *(volatile int32_t *)place = (int32_t)value.integer; break;
    case 8: *(volatile int64_t *)place = value.integer; break;
    default: tn_store(t->gc, (Object **)place, value.object);
    }
}

static void *place_of(const Field *field, const Object *holder) {
    return (void *)((field->flags & ACC_STATIC ? 0 : (uintptr_t)holder) + field->offset);
}

Value get_field(Thread *t, const Field *field, Object *holder) {
    return field->is_referent ? of_object(get_referent(t, holder))
                              : load_value(*field->descriptor, place_of(field, holder));
}

void put_field(Thread *t, const Field *field, const Value *holder, const Value *value) {
    field->is_referent
        ? set_referent(t, holder, value)
        : store_value(t, *field->descriptor, place_of(field, holder->object), *value);
    if (field->flags & ACC_VOLATILE) __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/* The search starts from Object, so a subclass's field of the same name does not matter. */
uint32_t known_field_offset(const Class *class, const char *name) {
    for (uint32_t depth = 0; depth <= class->depth; depth++) {
        const Field *field = find_field(class->ancestors[depth], name, NULL);
        if (field) return (uint32_t)field->offset;
    }
    die("%s has no field %s; is this the java.base of a JDK 17?", class->name, name);
}
