/* Objects of every layout, behind one interface: numbered, with a row of slots. */
#ifndef TEST_SHAPES_H
#define TEST_SHAPES_H

#include "support.h"

typedef enum {
    SHAPE_PLAIN,
    SHAPE_ARRAY,
    SHAPE_TAGGED,
    SHAPE_NAN_BOXED,
    SHAPE_PAIRS,
    SHAPE_INTERIOR,
    SHAPE_AMBIGUOUS,
    SHAPE_TRACED,
    SHAPE_DATA,
    SHAPE_WEAK_FIELDS,
    SHAPE_WEAK_TRACED,
    SHAPE_TABLE, /* traced: each even slot is a key, and the next its value */
    /* Each of these wraps one of the library's objects, and its slots are set when it is made. */
    SHAPE_SOFT_REF,
    SHAPE_WEAK_REF,
    SHAPE_PHANTOM_REF,
    SHAPE_EPHEMERON,
    SHAPES,
} shape;

/* A traced object's slots, in malloc memory. The collector may trace dead objects too, so these are
 * kept until the heap is gone. */
typedef struct outside_slots {
    struct outside_slots *next;
    void *slots[];
} outside_slots;

typedef struct Object {
    uint32_t id;
    uint32_t shape : 5, length : 27;
    uintptr_t words[];
} Object;

void define_shapes(void);
void free_outside_slots(void);

/* `length` is a wish: some shapes have a fixed one. */
Object *object_new(shape kind, uint32_t id, size_t length);
Object *object_wrap(shape kind, uint32_t id, Object *first, Object *second, tn_queue *queue);
Object *object_resize(Object *object, size_t length);
size_t object_slots(const Object *object);

/* With that of what it wraps. */
size_t object_cell_size(const Object *object);

static inline bool shape_has_pairs(shape kind) {
    return kind == SHAPE_TABLE || kind == SHAPE_EPHEMERON;
}
static inline bool shape_is_weak(shape kind) {
    return kind >= SHAPE_WEAK_FIELDS && kind != SHAPE_SOFT_REF;
}

/* `fresh` says that the object was made since the last safepoint, so the barrier may be left out.
 */
void object_set(Object *object, size_t slot, Object *target, bool fresh);
Object *object_get(const Object *object, size_t slot);

/* Checks what is not a reference: type, size and plain data. */
void object_check(const Object *object);

#endif
