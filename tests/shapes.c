#include "shapes.h"

#include "cycle/heap.h"

enum { PLAIN_SLOTS = 3, POINTER_TAG = 3, INTERIOR_OFFSET = 4, PAIR_TAG = 0x100 };
#define BOX (UINT64_C(0xfffc) << 48)

static tn_type shape_types[SHAPES];
static outside_slots *all_outside;

static void trace_outside(tn_visitor *visitor, void *traced) {
    const Object *object = traced;
    outside_slots *outside = (outside_slots *)object->words[0];
    for (size_t i = 0; outside && i < object->length; i++) {
        void **slot = &outside->slots[i];
        if (object->shape == SHAPE_TRACED) tn_visit(visitor, slot);
        if (object->shape == SHAPE_WEAK_TRACED) tn_visit_weak(visitor, slot);
        if (object->shape == SHAPE_TABLE && i % 2) tn_visit_ephemeron(visitor, slot - 1, slot);
    }
}

static tn_type with_tail(const char *name, size_t size, tn_field field) {
    tn_type element = tn_define(
        heap, &(tn_layout){.name = name, .size = size, .fields = &field, .field_count = 1});
    return tn_define(
        heap, &(tn_layout){
                  .name = name, .size = sizeof(Object), .tail_name = "words", .element = element});
}

void define_shapes(void) {
    const size_t word = sizeof(void *), head = sizeof(Object);
    tn_field plain = tn_plain_field("words", head, PLAIN_SLOTS * word, TN_FIELD_REFERENCE);
    tn_type *types = shape_types;
    types[SHAPE_PLAIN] = tn_define(
        heap, &(tn_layout){
                  .name = "Plain", .size = head + plain.size, .fields = &plain, .field_count = 1});
    types[SHAPE_ARRAY] = TN_DEFINE_TAIL(heap, Object, words, tn_reference_type(heap));
    types[SHAPE_TAGGED] =
        with_tail("Tagged", word, tn_tagged_field("", 0, word, 2, TN_TAG(POINTER_TAG)));
    types[SHAPE_NAN_BOXED] =
        with_tail("Boxed", word, tn_nan_boxed_field("", 0, word, 48, BOX >> 48, BOX >> 48));
    types[SHAPE_PAIRS] = with_tail(
        "Pairs", 2 * word, tn_pair_field("", 0, word, word, word, UINT64_MAX, PAIR_TAG, PAIR_TAG));
    types[SHAPE_INTERIOR] =
        with_tail("Interior", word, tn_plain_field("", 0, word, TN_FIELD_INTERIOR));
    types[SHAPE_AMBIGUOUS] = TN_DEFINE_TAIL(heap, Object, words, tn_ambiguous_type(heap));
    types[SHAPE_TRACED] = tn_define(
        heap, &(tn_layout){.name = "Traced", .size = head + word, .trace = trace_outside});
    types[SHAPE_WEAK_TRACED] = types[SHAPE_TABLE] = types[SHAPE_TRACED];
    types[SHAPE_WEAK_FIELDS] = TN_DEFINE_TAIL(heap, Object, words, tn_weak_type(heap));
    for (shape kind = SHAPE_SOFT_REF; kind < SHAPES; kind++) types[kind] = types[SHAPE_PLAIN];
    types[SHAPE_DATA] = tn_define(heap, &(tn_layout){.name = "Data",
                                                     .size = head,
                                                     .alignment = 32,
                                                     .element = TN_DEFINE(heap, uintptr_t),
                                                     .uninitialized = true});
}

void free_outside_slots(void) {
    while (all_outside) {
        outside_slots *dead = all_outside;
        all_outside = dead->next;
        free(dead);
    }
}

Object *object_new(shape kind, uint32_t id, size_t length) {
    bool traced = shape_types[kind] == shape_types[SHAPE_TRACED];
    bool fixed = traced || shape_types[kind] == shape_types[SHAPE_PLAIN];
    Object *object =
        fixed ? tn_new(self, shape_types[kind]) : tn_new_array(self, shape_types[kind], length);
    assert_non_null(object);
    object->id = id;
    object->shape = kind & 31U;
    object->length = (kind == SHAPE_PLAIN ? PLAIN_SLOTS
                      : traced            ? length % 32 * 2
                                          : length) &
                     0x7ffffffU;
    if (traced) {
        outside_slots *outside = calloc(1, sizeof *outside + object->length * sizeof(void *));
        outside->next = __atomic_exchange_n(&all_outside, outside, __ATOMIC_RELAXED);
        object->words[0] = (uintptr_t)outside;
    }
    for (size_t i = 0; kind == SHAPE_DATA && i < length; i++) object->words[i] = id + i;
    return object;
}

/* A reference carries its wrapper's number, as an address outside the heap. */
Object *object_wrap(shape kind, uint32_t id, Object *first, Object *second, tn_queue *queue) {
    void *wrapped =
        kind == SHAPE_EPHEMERON
            ? (void *)tn_ephemeron_new(self, first, second)
            : (void *)tn_ref_new(self, (tn_strength)(kind - SHAPE_SOFT_REF), first, queue);
    if (kind != SHAPE_EPHEMERON) tn_ref_set_value(self, wrapped, (void *)(uintptr_t)id);
    tn_scope scope = tn_scope_open(self);
    tn_handle *kept = tn_handle_new(self, wrapped);
    Object *object = object_new(kind, id, kind == SHAPE_EPHEMERON ? 2 : 1);
    tn_init(&object->words[0], (uintptr_t)kept->object);
    tn_scope_close(self, scope);
    return object;
}

Object *object_resize(Object *object, size_t length) {
    object = tn_resize(self, object, object->length, length);
    assert_non_null(object);
    object->length = length & 0x7ffffffU;
    return object;
}

size_t object_slots(const Object *object) {
    return object->shape == SHAPE_DATA ? 0 : object->length;
}

/* An empty slot of an encoded shape holds the holder's own address, made to look like a number. */
void object_set(Object *object, size_t slot, Object *target, bool fresh) {
    uintptr_t word = (uintptr_t)target, *place = &object->words[slot];
    switch (object->shape) {
    case SHAPE_TAGGED: word = target ? word + POINTER_TAG : (uintptr_t)object; break;
    case SHAPE_NAN_BOXED: word = target ? word + BOX : (uintptr_t)object; break;
    case SHAPE_INTERIOR:
    case SHAPE_AMBIGUOUS: word = target ? word + INTERIOR_OFFSET : 0; break;
    case SHAPE_PAIRS:
        tn_store_pair(self, &object->words[2 * slot], target ? word : (uintptr_t)object,
                      &object->words[2 * slot + 1], (uintptr_t)(target ? PAIR_TAG : 0));
        return;
    case SHAPE_TRACED:
    case SHAPE_WEAK_TRACED:
    case SHAPE_TABLE:
        tn_store_in(self, object, &((outside_slots *)object->words[0])->slots[slot], target);
        return;
    default: break;
    }
    if (fresh) {
        tn_init(place, word);
    } else {
        tn_store_word(self, place, word);
    }
}

Object *object_get(const Object *object, size_t slot) {
    const uintptr_t *words = object->words;
    switch (object->shape) {
    case SHAPE_TAGGED: return words[slot] & 1 ? (Object *)(words[slot] - POINTER_TAG) : NULL;
    case SHAPE_NAN_BOXED: return words[slot] >= BOX ? (Object *)(words[slot] - BOX) : NULL;
    case SHAPE_INTERIOR:
    case SHAPE_AMBIGUOUS: return words[slot] ? (Object *)(words[slot] - INTERIOR_OFFSET) : NULL;
    case SHAPE_PAIRS: return words[2 * slot + 1] ? (Object *)words[2 * slot] : NULL;
    case SHAPE_TRACED:
    case SHAPE_WEAK_TRACED:
    case SHAPE_TABLE: return ((outside_slots *)words[0])->slots[slot];
    case SHAPE_WEAK_FIELDS: return tn_load_weak(self, &words[slot]);
    case SHAPE_SOFT_REF:
    case SHAPE_WEAK_REF:
    case SHAPE_PHANTOM_REF: return tn_ref_get(self, (tn_ref *)words[0]);
    case SHAPE_EPHEMERON:
        return (slot ? tn_ephemeron_value : tn_ephemeron_key)(self, (tn_ephemeron *)words[0]);
    default: return (Object *)words[slot];
    }
}

void object_check(const Object *object) {
    assert_ptr_equal(tn_type_of(self, object), shape_types[object->shape]);
    if (object->shape != SHAPE_DATA) return;
    assert_int_equal((uintptr_t)object % 32, 0);
    for (size_t i = 0; i < object->length; i++) {
        if (object->words[i] != object->id + i) fail_msg("object %u lost its data", object->id);
    }
}

size_t object_cell_size(const Object *object) {
    const block_map *map = &heap->space.pool.map;
    return block_at(map, object)->cell_size +
           (object->shape >= SHAPE_SOFT_REF ? block_at(map, (void *)object->words[0])->cell_size
                                            : 0);
}
