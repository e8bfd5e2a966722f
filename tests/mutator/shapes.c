#include "shapes.h"

enum { PLAIN_SLOTS = 3, POINTER_TAG = 3, INTERIOR_OFFSET = 4, PAIR_TAG = 0x100 };
enum { OWNED_BYTES = 24 << 10, MOST_ENTRIES = 20 };
#define BOX (UINT64_C(0xfffc) << 48)

static tn_type shape_types[SHAPES], elements[SHAPES];
static outside_slots *all_outside;

static outside_slots *load_outside(const uintptr_t *word) {
    return (outside_slots *)__atomic_load_n(word, __ATOMIC_ACQUIRE);
}

static void trace_outside(tn_visitor *visitor, void *object) {
    outside_slots *outside = load_outside(((Object *)object)->words);
    for (size_t i = 0; outside && i < outside->count; i++) {
        void **slot = &outside->slots[i];
        if (!shape_is_weak(outside->kind)) tn_visit(visitor, slot);
        if (outside->kind == SHAPE_WEAK_TRACED) tn_visit_weak(visitor, slot);
        if (outside->kind == SHAPE_TABLE && i % 2) tn_visit_ephemeron(visitor, slot - 1, slot);
    }
}

static void destroy_owner(tn_heap *its_heap, void *copy) {
    outside_slots *outside = load_outside(&((Object *)copy)->words[PLAIN_SLOTS]);
    if (!outside) return;
    assert_int_equal(__atomic_fetch_add(&outside->destructions, 1, __ATOMIC_RELAXED), 0);
    tn_external_freed(its_heap, OWNED_BYTES);
}

static tn_type with_field(const char *name, size_t size, tn_field field, tn_type element) {
    tn_layout layout = {
        .name = name, .size = size, .fields = &field, .field_count = 1, .element = element};
    return tn_define(heap, &layout);
}

static void define_tails(void) {
    const size_t word = sizeof(void *);
    tn_field tagged = tn_tagged_field("", 0, word, 2, TN_TAG(POINTER_TAG)),
             boxed = tn_nan_boxed_field("", 0, word, 48, BOX >> 48, BOX >> 48),
             pair = tn_pair_field("", 0, word, word, word, UINT64_MAX, PAIR_TAG, PAIR_TAG),
             interior = tn_plain_field("", 0, word, TN_FIELD_INTERIOR);
    elements[SHAPE_ARRAY] = elements[SHAPE_IMMOVABLE] = tn_reference_type(heap);
    elements[SHAPE_TAGGED] = with_field("Tagged", word, tagged, NULL);
    elements[SHAPE_NAN_BOXED] = with_field("Boxed", word, boxed, NULL);
    elements[SHAPE_PAIRS] = with_field("Pairs", 2 * word, pair, NULL);
    elements[SHAPE_INTERIOR] = with_field("Interior", word, interior, NULL);
    elements[SHAPE_AMBIGUOUS] = tn_ambiguous_type(heap);
    elements[SHAPE_WEAK_FIELDS] = tn_weak_type(heap);
    for (shape kind = 0; kind < SHAPES; kind++) {
        if (!elements[kind]) continue;
        shape_types[kind] = tn_define(heap, &(tn_layout){.name = tn_type_name(elements[kind]),
                                                         .size = sizeof(Object),
                                                         .tail_name = "words",
                                                         .element = elements[kind]});
    }
    shape_types[SHAPE_IMMOVABLE] = tn_immovable(heap, shape_types[SHAPE_ARRAY]);
}

void define_shapes(void) {
    const size_t word = sizeof(void *), head = sizeof(Object);
    tn_field plain = tn_plain_field("words", head, PLAIN_SLOTS * word, TN_FIELD_REFERENCE),
             map = tn_plain_field("map", head, word, TN_FIELD_REFERENCE);
    tn_layout traced = {.name = "Traced", .size = head + word, .trace = trace_outside};
    tn_type *types = shape_types, number = TN_DEFINE(heap, uintptr_t);
    define_tails();
    types[SHAPE_PLAIN] = with_field("Plain", head + plain.size, plain, NULL);
    types[SHAPE_OWNER] = tn_with_destructor(
        heap, with_field("Owner", head + plain.size + word, plain, NULL), destroy_owner);
    types[SHAPE_TRACED] = types[SHAPE_WEAK_TRACED] = types[SHAPE_TABLE] = tn_define(heap, &traced);
    /* A preempted thread's next cell is traced, and the sanitizer would see it zeroed again. */
    traced.concurrent_trace = !THREADS_SANITIZED;
    types[SHAPE_TRACED_CONCURRENTLY] = tn_define(heap, &traced);
    /* Its tail has the number of each pair's key. */
    types[SHAPE_WEAK_MAP] = with_field("Map", head + word, map, number);
    for (shape kind = SHAPE_SOFT_REF; kind < SHAPES; kind++) types[kind] = types[SHAPE_PLAIN];
    types[SHAPE_DATA] = tn_define(heap, &(tn_layout){.name = "Data",
                                                     .size = head,
                                                     .alignment = 32,
                                                     .element = number,
                                                     .uninitialized = true});
}

bool is_shape_type(tn_type type) {
    shape kind = 0;
    while (kind < SHAPES && shape_types[kind] != type) kind++;
    return kind < SHAPES;
}

static bool is_traced(shape kind) {
    return kind == SHAPE_TRACED_CONCURRENTLY || shape_types[kind] == shape_types[SHAPE_TRACED];
}

void free_outside_slots(void) {
    while (all_outside) {
        outside_slots *dead = all_outside;
        assert_int_equal(dead->destructions, dead->kind == SHAPE_OWNER);
        all_outside = dead->next;
        free(dead);
    }
}

static uintptr_t new_outside(shape kind, size_t count) {
    outside_slots *outside = calloc(1, sizeof *outside + count * sizeof(void *));
    outside->kind = kind;
    outside->count = count;
    outside->next = __atomic_exchange_n(&all_outside, outside, __ATOMIC_RELAXED);
    return (uintptr_t)outside;
}

outside_slots *object_outside(const Object *object) {
    if (object->shape == SHAPE_OWNER) return load_outside(&object->words[PLAIN_SLOTS]);
    return is_traced(object->shape) ? load_outside(object->words) : NULL;
}

Object *object_new(shape kind, uint32_t id, size_t length) {
    bool has_tail = elements[kind] || kind == SHAPE_DATA || kind == SHAPE_WEAK_MAP;
    if (kind <= SHAPE_OWNER) length = PLAIN_SLOTS;
    if (is_traced(kind)) length = length % 32 * 2;
    if (kind == SHAPE_OWNER) tn_external_allocated(self, OWNED_BYTES);
    Object *object =
        has_tail ? tn_new_array(self, shape_types[kind], length) : tn_new(self, shape_types[kind]);
    assert_non_null(object);
    object->id = id;
    object->shape = kind & 31U;
    object->length = length & 0x7ffffffU;
    if (kind == SHAPE_OWNER) object->words[PLAIN_SLOTS] = new_outside(kind, 0);
    if (is_traced(kind))
        __atomic_store_n(object->words, new_outside(kind, length), __ATOMIC_RELEASE);
    for (size_t i = 0; kind == SHAPE_DATA && i < length; i++) object->words[i] = id + i;
    return object;
}

static void *new_wrapped(shape kind, Object *first, Object *second, tn_queue *queue) {
    if (kind == SHAPE_WEAK_MAP) return tn_weak_map_new(self);
    if (kind == SHAPE_EPHEMERON) return tn_ephemeron_new(self, first, second);
    return tn_ref_new(self, (tn_strength)(kind - SHAPE_SOFT_REF), first, queue);
}

/* A reference carries its wrapper's number, as an address outside the heap. */
Object *object_wrap(shape kind, uint32_t id, Object *first, Object *second, tn_queue *queue) {
    void *wrapped = new_wrapped(kind, first, second, queue);
    assert_non_null(wrapped);
    if (!shape_has_pairs(kind)) tn_ref_set_value(self, wrapped, (void *)(uintptr_t)id);
    size_t pairs = kind == SHAPE_WEAK_MAP ? 1 + id % MOST_ENTRIES : 1;
    tn_scope scope = tn_scope_open(self);
    tn_handle *kept = tn_handle_new(self, wrapped);
    Object *object = object_new(kind, id, shape_has_pairs(kind) ? 2 * pairs : 1);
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

tn_type shape_element(shape kind) { return elements[kind]; }

void *object_element(Object *object, size_t slot) {
    return &object->words[object->shape == SHAPE_PAIRS ? 2 * slot : slot];
}

static void write_word(uintptr_t *place, uintptr_t word, writing how) {
    void *before = tn_load(place), *expected = place;
    switch (how) {
    case WRITE_STORE: tn_store_word(self, place, word); break;
    case WRITE_STORE_CURRENT: tn_store_current(place, (void *)word); break;
    case WRITE_EXCHANGE: assert_ptr_equal(tn_exchange(self, place, (void *)word), before); break;
    case WRITE_COMPARE_EXCHANGE:
        assert_false(tn_compare_exchange(self, place, &expected, NULL));
        assert_true(tn_compare_exchange(self, place, &expected, (void *)word));
        break;
    case WRITE_INIT: tn_init(place, word); break;
    case WRITE_RAW: __atomic_store_n(place, word, __ATOMIC_RELAXED); break;
    }
}

/* An empty slot of an encoded shape holds the holder's own address, made to look like a number. */
void object_set(Object *object, size_t slot, Object *target, writing how) {
    uintptr_t word = (uintptr_t)target;
    if (is_traced(object->shape)) {
        void **place = &object_outside(object)->slots[slot];
        if (how == WRITE_RAW) __atomic_store_n(place, target, __ATOMIC_RELAXED);
        if (how != WRITE_RAW) tn_store_in(self, object, place, target);
        return;
    }
    uintptr_t *place = object_element(object, slot);
    switch (object->shape) {
    case SHAPE_TAGGED: word = target ? word + POINTER_TAG : (uintptr_t)object; break;
    case SHAPE_NAN_BOXED: word = target ? word + BOX : (uintptr_t)object; break;
    case SHAPE_INTERIOR:
    case SHAPE_AMBIGUOUS: word = target ? word + INTERIOR_OFFSET : 0; break;
    case SHAPE_PAIRS:
        tn_store_pair(self, place, target ? word : (uintptr_t)object, place + 1,
                      (uintptr_t)(target ? PAIR_TAG : 0));
        return;
    default: break;
    }
    bool is_plain = object->shape <= SHAPE_IMMOVABLE;
    write_word(place, word, is_plain || how >= WRITE_INIT ? how : WRITE_STORE);
}

/* The slot of the key with this number, or the map's length. */
static size_t slot_of_key(const Object *map, uint32_t id) {
    size_t slot = 0;
    while (slot < map->length && map->words[1 + slot] != id) slot += 2;
    return slot;
}

static Object *map_get(const Object *map, size_t slot) {
    const tn_weak_map *entries = (tn_weak_map *)map->words[0];
    void *key, *value;
    for (uint64_t position = 0; tn_weak_map_next(self, entries, &position, &key, &value);) {
        size_t found = slot_of_key(map, ((Object *)key)->id);
        if (found == map->length) fail_msg("map %u has a key that was removed", map->id);
        if (found / 2 != slot / 2) continue;
        assert_ptr_equal(tn_weak_map_get(self, entries, key), value);
        return slot % 2 ? value : key;
    }
    return NULL;
}

size_t object_put(Object *map, size_t slot, Object *key, Object *value) {
    tn_weak_map *entries = (tn_weak_map *)map->words[0];
    size_t known = key ? slot_of_key(map, key->id) : map->length;
    slot = known < map->length ? known : slot - slot % 2;
    Object *replaced = known < map->length ? NULL : map_get(map, slot);
    assert_int_equal(tn_weak_map_remove(self, entries, replaced), replaced != NULL);
    assert_in_range(tn_weak_map_count(self, entries), 0, map->length / 2);
    map->words[1 + slot] = key ? key->id : 0;
    if (key) assert_true(tn_weak_map_put(self, entries, key, value));
    return slot;
}

Object *object_get(const Object *object, size_t slot) {
    const uintptr_t *words = object->words;
    if (is_traced(object->shape)) return object_outside(object)->slots[slot];
    switch (object->shape) {
    case SHAPE_TAGGED: return words[slot] & 1 ? (Object *)(words[slot] - POINTER_TAG) : NULL;
    case SHAPE_NAN_BOXED: return words[slot] >= BOX ? (Object *)(words[slot] - BOX) : NULL;
    case SHAPE_INTERIOR:
    case SHAPE_AMBIGUOUS: return words[slot] ? (Object *)(words[slot] - INTERIOR_OFFSET) : NULL;
    case SHAPE_PAIRS: return words[2 * slot + 1] ? (Object *)words[2 * slot] : NULL;
    case SHAPE_WEAK_FIELDS: return tn_load_weak(self, &words[slot]);
    case SHAPE_WEAK_MAP: return map_get(object, slot);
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
    if (elements[object->shape]) assert_true(tn_capacity_of(self, object) >= object->length);
    if (object->shape != SHAPE_DATA) return;
    assert_int_equal((uintptr_t)object % 32, 0);
    for (size_t i = 0; i < object->length; i++) {
        if (object->words[i] != object->id + i) fail_msg("object %u lost its data", object->id);
    }
}
