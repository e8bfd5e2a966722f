/* jdk.internal.misc.Unsafe. The first argument is the Unsafe itself. */
#include "classes/class.h"

/* A static field's base is its class's mirror, which keeps it alive. Its offset is its address,
 * with this added. */
#define STATIC_OFFSET (INT64_C(1) << 62)

int64_t unsafe_offset(const Field *field) {
    return (int64_t)field->offset + (field->flags & ACC_STATIC ? STATIC_OFFSET : 0);
}

/* The slots are a base, which is null for memory outside the heap, and an offset. */
static void *address_in(const Value *slots) {
    return (void *)(uintptr_t)(slots[1].integer + (slots[1].integer >= STATIC_OFFSET
                                                       ? -STATIC_OFFSET
                                                       : slots[0].integer));
}

#define PLACE address_in(&args[1])

static Value put(Thread *t, const Value *args, char type, bool is_volatile) {
    store_value(t, type, PLACE, args[4]);
    if (is_volatile) __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return NOTHING;
}

#define ACCESSORS(Type, letter)                                       \
    NATIVE(Unsafe, get##Type) { return load_value(letter, PLACE); }   \
    BIND_NATIVE(Unsafe, get##Type##Volatile, Unsafe_get##Type)        \
    NATIVE(Unsafe, put##Type) { return put(t, args, letter, false); } \
    NATIVE(Unsafe, put##Type##Volatile) { return put(t, args, letter, true); }
FOR_EACH_PRIMITIVE(ACCESSORS)
ACCESSORS(Reference, 'L')

#define EXCHANGES(Type, type, second)                                                           \
    NATIVE(Unsafe, compareAndExchange##Type) {                                                  \
        type found = (type)args[4].integer;                                                     \
        __atomic_compare_exchange_n((type *)PLACE, &found, (type)args[second].integer, false,   \
                                    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);                        \
        return of_integer(found);                                                               \
    }                                                                                           \
    NATIVE(Unsafe, compareAndSet##Type) {                                                       \
        return of_integer(Unsafe_compareAndExchange##Type(t, args).integer == args[4].integer); \
    }
EXCHANGES(Int, int32_t, 5)
EXCHANGES(Long, int64_t, 6)

NATIVE(Unsafe, compareAndExchangeReference) {
    Value found = args[4];
    tn_compare_exchange(t->gc, PLACE, &found, args[5].object);
    return found;
}

NATIVE(Unsafe, compareAndSetReference) {
    return of_integer(Unsafe_compareAndExchangeReference(t, args).object == args[4].object);
}
NATIVE(AtomicLong, VMSupportsCS8) { return of_integer(true); }

NATIVE(Unsafe, fullFence) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return NOTHING;
}
BIND_NATIVE(Unsafe, loadFence, Unsafe_fullFence)
BIND_NATIVE(Unsafe, storeFence, Unsafe_fullFence)

/* ---- Memory ---- */

NATIVE(Unsafe, allocateMemory0) { return of_object(malloc((size_t)args[1].integer)); }
NATIVE(Unsafe, reallocateMemory0) {
    return of_object(realloc(args[1].object, (size_t)args[3].integer));
}

NATIVE(Unsafe, freeMemory0) {
    free(args[1].object);
    return NOTHING;
}

NATIVE(Unsafe, setMemory0) {
    memset(PLACE, (int)args[6].integer, (size_t)args[4].integer);
    return NOTHING;
}

NATIVE(Unsafe, copyMemory0) {
    memmove(address_in(&args[4]), PLACE, (size_t)args[7].integer);
    return NOTHING;
}

NATIVE(Unsafe, copySwapMemory0) {
    size_t bytes = (size_t)args[7].integer, size = (size_t)args[9].integer;
    char *to = memmove(address_in(&args[4]), PLACE, bytes);
    for (size_t i = 0; i < bytes; i++) {
        size_t mirrored = i ^ (size - 1);
        char byte = to[i];
        if (mirrored < i) continue;
        to[i] = to[mirrored];
        to[mirrored] = byte;
    }
    return NOTHING;
}

/* ---- Layout and classes ---- */

NATIVE(Unsafe, objectFieldOffset0) { return of_integer(unsafe_offset(field_in(args[1].object))); }
BIND_NATIVE(Unsafe, staticFieldOffset0, Unsafe_objectFieldOffset0)
NATIVE(Unsafe, staticFieldBase0) { return of_object(mirror_of(field_in(args[1].object)->owner)); }
NATIVE(Unsafe, arrayBaseOffset0) { return of_integer(sizeof(Array)); }
NATIVE(Unsafe, arrayIndexScale0) {
    return of_integer((int64_t)size_of_type(class_in(args[1].object)->element->type));
}
NATIVE(Unsafe, shouldBeInitialized0) {
    return of_integer(!is_initialized(class_in(args[1].object)));
}
NATIVE(Unsafe, allocateInstance) {
    return of_object(instantiate(t, class_in(non_null(t, args[1].object))));
}
NATIVE(Unsafe, throwException) { throw_object(t, non_null(t, args[1].object)); }

NATIVE(Unsafe, objectFieldOffset1) {
    const char *name = name_in(t, args[2].object);
    const Field *field = find_field(class_in(args[1].object), name, NULL);
    if (!field) throw_new(t, "InternalError", "%s", name);
    return of_integer(unsafe_offset(field));
}

NATIVE(Unsafe, ensureClassInitialized0) {
    initialized(t, class_in(args[1].object));
    return NOTHING;
}
