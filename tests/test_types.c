/* Every kind of layout keeps its referents alive, and follows them when they move. */
#include "support.h"

/* Stores a new node through `store` into the object in roots[0], first while that object is young
 * and again when it is old, and reads it back through `load` after each kind of collection. */
static void check_slot(void (*store)(void *object, Node *node), Node *(*load)(void *object)) {
    for (long round = 1; round <= 2; round++) {
        Node *node = new_node(round);
        store(roots[0], node);
        shake();
        assert_ptr_equal(tn_type_of(self, load(roots[0])), node_type);
        assert_int_equal(load(roots[0])->value, round);
        assert_true(tn_is_old(self, roots[0]));
    }
}

#define CHECK_SLOT(name, T, place)                       \
    static void store_##name(void *object, Node *node) { \
        tn_store(self, &((T *)object)->place, node);     \
    }                                                    \
    static Node *load_##name(void *object) { return ((T *)object)->place; }

typedef struct {
    int weight;
    Node *target;
} Edge;

typedef struct {
    long before;
    Edge first;
    Node *children[3];
    Edge others[4];
} Vertex;

CHECK_SLOT(first, Vertex, first.target)
CHECK_SLOT(child, Vertex, children[2])
CHECK_SLOT(other, Vertex, others[3].target)

TEST(members_are_named_through_inner_structs_and_arrays) {
    OPEN_HEAP(PRECISE, 0);
    roots[0] = tn_new(self, TN_DEFINE(heap, Vertex, first.target, children));
    check_slot(store_first, load_first);
    check_slot(store_child, load_child);
}

TEST(nested_types_repeat_over_an_inline_array) {
    OPEN_HEAP(PRECISE, 0);
    tn_type edge = TN_DEFINE(heap, Edge, target);
    tn_type vertex = TN_DEFINE_FIELDS(heap, Vertex, TN_NESTED(Vertex, first, edge),
                                      TN_NESTED(Vertex, others, edge));
    roots[0] = tn_new(self, vertex);
    check_slot(store_first, load_first);
    check_slot(store_other, load_other);
}

typedef struct {
    Node *owner;
    Vertex vertices[];
} Mesh;

static size_t mesh_length;
CHECK_SLOT(owner, Mesh, owner)
CHECK_SLOT(last, Mesh, vertices[mesh_length - 1].children[1])

TEST(a_tail_of_structs_is_traced_at_every_size) {
    static const size_t lengths[] = {1, 4, 70, 500, 5000};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        OPEN_HEAP(PRECISE, 0);
        tn_type mesh = TN_DEFINE_TAIL(heap, Mesh, vertices, TN_DEFINE(heap, Vertex, children),
                                      TN_REF(Mesh, owner));
        mesh_length = lengths[i];
        roots[0] = tn_new_array(self, mesh, mesh_length);
        check_slot(store_owner, load_owner);
        check_slot(store_last, load_last);
    }
}

TEST(plain_data_keeps_nothing_alive_and_is_never_rewritten) {
    OPEN_HEAP(PRECISE, 0);
    roots[0] = tn_new_array(self, bytes_type, sizeof(void *));
    Node *node = new_node(1);
    memcpy(roots[0], &node, sizeof(void *));
    tn_collect(self);
    assert_memory_equal(roots[0], &node, sizeof(void *));
    assert_int_equal(stats().live_bytes, 16);
}

TEST(a_slot_may_point_outside_the_heap) {
    static Node outside;
    OPEN_HEAP(PRECISE, 0);
    roots[0] = new_node(0);
    shake();
    tn_store(self, &((Node *)roots[0])->left, &outside);
    roots[1] = new_node(1);
    tn_store(self, &outside.left, (Node *)roots[1]);
    Node *stale = outside.left;
    shake();
    assert_ptr_equal(((Node *)roots[0])->left, &outside);
    assert_ptr_equal(outside.left, stale);
}

typedef struct {
    uintptr_t word;
    uint8_t tag;
} Value;

enum { LOW_TAG = 5, LUA_TABLE = 0x45, LUA_NUMBER = 0x03, LUA_COLLECTABLE = 0x40 };
#define NAN_TAG UINT64_C(0xfffc)

static uintptr_t added;

static void store_value(void *object, Node *node) {
    Value *value = object;
    value->tag = LUA_TABLE;
    tn_store_word(self, &value->word, (uintptr_t)node + added);
}

static Node *load_value(void *object) { return (Node *)(((Value *)object)->word - added); }

/* `disguise` is added to an address to make a word that the field must take for a number. */
static void check_encoding(tn_field field, uintptr_t encoding, uintptr_t disguise) {
    OPEN_HEAP(PRECISE, .gear = TN_GEAR_COPY);
    roots[0] = tn_new(self, TN_DEFINE_FIELDS(heap, Value, field));
    added = encoding;
    check_slot(store_value, load_value);

    uintptr_t number = (uintptr_t)new_node(3) + disguise;
    Value *value = roots[0];
    value->tag = LUA_NUMBER;
    tn_store_word(self, &value->word, number);
    tn_collect(self);
    assert_int_equal(((Value *)roots[0])->word, number);
    assert_int_equal(stats().live_bytes, sizeof(Value));
}

TEST(a_low_tag_says_whether_a_word_is_a_reference) {
    check_encoding(TN_TAGGED(Value, word, 3, TN_TAG(0) | TN_TAG(LOW_TAG)), LOW_TAG, 2);
}

TEST(a_nan_box_says_whether_a_word_is_a_reference) {
    check_encoding(TN_NAN_BOXED(Value, word, 48, NAN_TAG, NAN_TAG + 1), NAN_TAG << 48, 0);
}

TEST(a_separate_tag_says_whether_a_word_is_a_reference) {
    check_encoding(TN_PAIR(Value, word, tag, LUA_COLLECTABLE, LUA_COLLECTABLE, LUA_COLLECTABLE), 0,
                   0);
}

typedef struct {
    char *cursor;
    char inline_text[16];
} Slice;

TEST(an_interior_pointer_keeps_its_offset_when_its_object_moves) {
    OPEN_HEAP(PRECISE | STEADY, .gear = TN_GEAR_COPY);
    tn_type slice = TN_DEFINE_FIELDS(heap, Slice, TN_INTERIOR(Slice, cursor));
    Slice *outer = roots[0] = tn_new(self, slice), *own = roots[1] = tn_new(self, slice);
    char *text = tn_new_array(self, bytes_type, 100);
    text[99] = 'z';
    tn_store(self, &outer->cursor, text + 99);
    tn_store(self, &own->cursor, own->inline_text + 7);
    tn_collect_young(self);
    assert_ptr_not_equal(((Slice *)roots[0])->cursor, text + 99);
    shake();
    assert_int_equal(*((Slice *)roots[0])->cursor, 'z');
    assert_ptr_equal(((Slice *)roots[1])->cursor, ((Slice *)roots[1])->inline_text + 7);
}

TEST(a_conservative_object_pins_what_it_points_into) {
    OPEN_HEAP(PRECISE, .gear = TN_GEAR_COPY);
    roots[0] = tn_new_array(self, tn_define_array(heap, tn_ambiguous_type(heap)), 4);
    for (long round = 0; round < 2; round++) {
        Node *node = roots[1] = new_node(round);
        uintptr_t *words = roots[0];
        tn_store_word(self, &words[1], (uintptr_t)&node->value);
        tn_store_word(self, &words[2], (uintptr_t)node + 20 * KIB);
        tn_collect_young(self);
        assert_ptr_equal(roots[1], node);
        roots[1] = NULL;
        shake();
        assert_int_equal(node->value, round);
        assert_int_equal(((uintptr_t *)roots[0])[1], (uintptr_t)&node->value);
    }
}

TEST(a_dead_conservative_object_keeps_nothing_alive) {
    OPEN_HEAP(PRECISE | STEADY, 0);
    void **words = tn_new_array(self, tn_define_array(heap, tn_ambiguous_type(heap)), 4);
    tn_store(self, &words[0], new_node(1));
    tn_collect_young(self);
    assert_int_equal(stats().object_bytes, 0);
}

typedef struct {
    size_t count;
    Node **items;
} Vector;

static void trace_vector(tn_visitor *visitor, void *object) {
    Vector *vector = object;
    for (size_t i = 0; i < vector->count; i++) tn_visit(visitor, &vector->items[i]);
}

static void store_item(void *object, Node *node) {
    tn_store_in(self, object, &((Vector *)object)->items[2], node);
}

static Node *load_item(void *object) { return ((Vector *)object)->items[2]; }

TEST(a_trace_callback_reaches_into_malloc_memory) {
    OPEN_HEAP(PRECISE, .gear = TN_GEAR_COPY);
    Node **items = calloc(3, sizeof(Node *));
    roots[0] = tn_new(self, TN_DEFINE_TRACED(heap, Vector, trace_vector));
    *(Vector *)roots[0] = (Vector){3, items};
    check_slot(store_item, load_item);
    close_heap();
    free(items);
}

typedef struct {
    _Alignas(64) char line[72];
} Line;

TEST(alignment_holds_across_moves) {
    OPEN_HEAP(PRECISE, .gear = TN_GEAR_COPY);
    tn_type line = TN_DEFINE(heap, Line);
    tn_type text = tn_define(
        heap, &(tn_layout){.name = "text", .alignment = 64, .element = TN_DEFINE(heap, char)});
    roots[0] = tn_new_array(self, refs_type, 300);
    for (size_t i = 0; i < 300; i++) {
        tn_store(self, &((void **)roots[0])[i],
                 i % 3 ? tn_new_array(self, text, i * 31) : tn_new(self, line));
    }
    for (int round = 0; round < 2; round++, shake()) {
        for (size_t i = 0; i < 300; i++) assert_int_equal(((uintptr_t *)roots[0])[i] % 64, 0);
    }
}

TEST(an_object_answers_for_its_type_and_size) {
    OPEN_HEAP(PRECISE, 0);
    Node *node = new_node(0);
    assert_ptr_equal(tn_type_of(self, node), node_type);
    assert_string_equal(tn_type_name(node_type), "Node");
    assert_int_equal(tn_size_of(self, node), sizeof(Node));
    assert_null(tn_type_of(self, &node));
    assert_int_equal(tn_size_of(self, NULL), 0);

    for (size_t length = 0; length < 9000; length++) {
        void *array = tn_new_array(self, bytes_type, length);
        assert_ptr_equal(tn_type_of(self, array), bytes_type);
        assert_in_range(tn_capacity_of(self, array), length, length + length / 8 + 16);
    }
}

TEST(new_objects_are_zero_in_reused_memory) {
    OPEN_HEAP(PRECISE, .max_heap = 4 * MIB);
    for (size_t i = 0; i < 600; i++) {
        size_t length = (size_t)1 << (i % 20) | i;
        unsigned char *bytes = tn_new_array(self, bytes_type, length);
        assert_true(bytes[0] == 0 && memcmp(bytes, bytes + 1, length - 1) == 0);
        memset(bytes, 0xff, length);
    }
}

TEST(resizing_keeps_the_elements_and_clears_the_rest) {
    OPEN_HEAP(PRECISE, 0);
    enum { LENGTH = 40000 };
    size_t moves = 0;
    roots[0] = tn_new_array(self, refs_type, 0);
    for (size_t length = 0; length < LENGTH; length++) {
        moves += tn_capacity_of(self, roots[0]) == length;
        roots[0] = tn_resize(self, roots[0], length, length + 1);
        assert_null(((void **)roots[0])[length]);
        if (length % 100 == 0) tn_store(self, &((Node **)roots[0])[length], new_node((long)length));
    }
    assert_in_range(moves, 10, 120);
    shake();
    for (long i = 0; i < LENGTH; i += 100) assert_int_equal(((Node **)roots[0])[i]->value, i);

    roots[0] = tn_resize(self, roots[0], LENGTH, LENGTH - 100);
    tn_collect(self);
    assert_int_equal(stats().live_bytes,
                     tn_size_of(self, roots[0]) + (LENGTH / 100 - 1) * sizeof(Node));
    roots[0] = tn_resize(self, roots[0], LENGTH - 100, 2);
    tn_collect(self);
    assert_int_equal(stats().live_bytes, 2 * sizeof(void *) + sizeof(Node));
}

TEST(the_same_description_gives_the_same_type) {
    OPEN_HEAP(PRECISE, 0);
    assert_ptr_equal(TN_DEFINE(heap, Node, left, right), node_type);
    assert_ptr_not_equal(TN_DEFINE(heap, Node, left), node_type);
    assert_ptr_equal(tn_define_array(heap, tn_reference_type(heap)), refs_type);
}

static void assert_refused(tn_layout layout, tn_field field, const char *message) {
    layout.name = "Bad";
    layout.fields = &field;
    layout.field_count = field.name != NULL;
    begin_capture();
    tn_type type = tn_define(heap, &layout);
    assert_contains(end_capture(), message);
    assert_null(type);
}

TEST(a_bad_description_is_refused_by_name) {
    OPEN_HEAP(PRECISE, 0);
    const tn_layout two = {.size = 16};
    const tn_field none = {0};
    assert_refused(two, tn_plain_field("x", 16, 8, TN_FIELD_REFERENCE),
                   "Bad: field x lies outside");
    assert_refused(two, tn_plain_field("x", 4, 8, TN_FIELD_REFERENCE), "field x is not aligned");
    assert_refused(two, tn_plain_field("x", 0, 4, TN_FIELD_REFERENCE), "field x is not a word");
    assert_refused(two, tn_tagged_field("x", 0, 8, 2, TN_TAG(4)), "tags that fit its bits");
    assert_refused(two, tn_nan_boxed_field("x", 0, 8, 48, 0, UINT64_MAX), "not shifted down");
    assert_refused(two, tn_pair_field("x", 0, 8, 16, 1, 1, 1, 1), "its tag outside");
    assert_refused(two, tn_nested_field("x", 0, 16, NULL), "has no type");
    assert_refused(two, tn_nested_field("x", 0, 16, node_type), "not the size of its type");
    assert_refused(two, tn_nested_field("x", 0, 16, refs_type), "variable size");
    assert_refused((tn_layout){0}, none, "has no size");
    assert_refused((tn_layout){.size = 8, .alignment = 128}, none, "up to 64");
    assert_refused((tn_layout){.size = 8, .element_size = 8}, none, "has no type");
    assert_refused((tn_layout){.size = 4, .element = node_type}, none, "not aligned");
    assert_refused((tn_layout){.element = node_type, .uninitialized = true}, none, "uninitialized");
}
