/* Objects of every layout, behind one interface: numbered, with a row of slots. */
#ifndef TEST_SHAPES_H
#define TEST_SHAPES_H

#include "support.h"

typedef enum {
    SHAPE_PLAIN,
    SHAPE_OWNER, /* has a destructor, and external memory */
    SHAPE_ARRAY,
    SHAPE_IMMOVABLE,
    SHAPE_TAGGED,
    SHAPE_NAN_BOXED,
    SHAPE_PAIRS,
    SHAPE_INTERIOR,
    SHAPE_AMBIGUOUS,
    SHAPE_TRACED,
    SHAPE_TRACED_CONCURRENTLY,
    SHAPE_DATA,
    SHAPE_WEAK_FIELDS,
    SHAPE_WEAK_TRACED,
    SHAPE_TABLE, /* traced: each even slot is a key, and the next its value */
    /* Each of these wraps one of the library's objects. The slots of all but the first are set when
     * it is made. */
    SHAPE_WEAK_MAP,
    SHAPE_SOFT_REF,
    SHAPE_WEAK_REF,
    SHAPE_PHANTOM_REF,
    SHAPE_EPHEMERON,
    SHAPES,
} shape;

/* What an owner or a traced object has in malloc memory. The collector may trace dead objects too,
 * so these are kept until all objects are gone. */
typedef struct outside_slots {
    struct outside_slots *next;
    shape kind;
    uint32_t destructions;
    size_t count;
    void *slots[];
} outside_slots;

typedef struct Object {
    uint32_t id;
    uint32_t shape : 5, length : 27;
    uintptr_t words[];
} Object;

void define_shapes(void);
bool is_shape_type(tn_type type);

/* Every owner must have been destroyed. */
void free_outside_slots(void);

/* `length` is a wish: some shapes have a fixed one. */
Object *object_new(shape kind, uint32_t id, size_t length);
Object *object_wrap(shape kind, uint32_t id, Object *first, Object *second, tn_queue *queue);
Object *object_resize(Object *object, size_t length);
size_t object_slots(const Object *object);

/* NULL if it has none. */
outside_slots *object_outside(const Object *object);

/* The type of one slot, for tn_copy; NULL if the slots are not a tail. */
tn_type shape_element(shape kind);
void *object_element(Object *object, size_t slot);

static inline bool shape_has_pairs(shape kind) {
    return kind == SHAPE_TABLE || kind == SHAPE_WEAK_MAP || kind == SHAPE_EPHEMERON;
}
static inline bool shape_is_weak(shape kind) {
    return kind >= SHAPE_WEAK_FIELDS && kind != SHAPE_SOFT_REF;
}

typedef enum {
    WRITE_STORE,
    WRITE_STORE_CURRENT,
    WRITE_EXCHANGE,
    WRITE_COMPARE_EXCHANGE,
    WRITE_INIT, /* the object was made since the last safepoint */
    WRITE_RAW,  /* the caller sees to the barrier */
} writing;

/* A shape that cannot be written in that way gets an ordinary store. */
void object_set(Object *object, size_t slot, Object *target, writing how);

/* Puts an entry in place of that of the pair at `slot`, unless another has the key already. Returns
 * the slot of its key. Safepoint. */
size_t object_put(Object *map, size_t slot, Object *key, Object *value);
Object *object_get(const Object *object, size_t slot);

/* Checks what is not a reference: type, size and plain data. */
void object_check(const Object *object);

#endif
