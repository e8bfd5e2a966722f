/* heap_tangle FILE: writes a snapshot of a random graph with sharing, cycles, arrays and weak
 * fields, under several kinds of root. */
#include <stdlib.h>
#include <tenure.h>

enum { OBJECTS = 20000, NEIGHBOURS = 40 };

typedef struct Knot {
    struct Knot *left, *right, *watched;
    struct Knot **others;
} Knot;

static Knot *knots[OBJECTS], *first;

static size_t pick(size_t bound) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % bound;
}

/* Mostly near, so that the dominator tree is deep. */
static Knot *pick_near(size_t index) {
    return knots[(index + OBJECTS - NEIGHBOURS / 4 + pick(NEIGHBOURS)) % OBJECTS];
}

static void tie(tn_thread *self, size_t index, tn_type array_type) {
    Knot *knot = knots[index];
    tn_store(self, &knot->left, pick_near(index));
    if (pick(2)) tn_store(self, &knot->right, pick_near(index));
    tn_store(self, &knot->watched, knots[pick(OBJECTS)]);
    if (pick(8)) return;
    size_t length = 1 + pick(6);
    tn_store(self, &knot->others, tn_new_array(self, array_type, length));
    for (size_t i = 0; i < length; i++) tn_store(self, &knot->others[i], pick_near(index));
}

int main(int argc, char **argv) {
    tn_heap *heap = tn_heap_create(NULL);
    if (argc != 2 || !heap) return EXIT_FAILURE;
    tn_thread *self = tn_attach(heap);
    tn_type knot_type = TN_DEFINE_FIELDS(heap, Knot, TN_REF(Knot, left), TN_REF(Knot, right),
                                         TN_WEAK_REF(Knot, watched), TN_REF(Knot, others));
    tn_root *scaffold = TN_ADD_ROOT(heap, knots);
    for (size_t i = 0; i < OBJECTS; i++) knots[i] = tn_new(self, knot_type);
    for (size_t i = 0; i < OBJECTS; i++)
        tie(self, i, tn_define_array(heap, tn_reference_type(heap)));

    TN_ADD_ROOT(heap, first);
    first = knots[0];
    for (size_t i = 0; i < 8; i++) {
        tn_pin(self, knots[pick(OBJECTS)]);
        tn_handle_new(self, knots[pick(OBJECTS)]);
    }
    tn_remove_root(heap, scaffold);
    return tn_write_snapshot(self, argv[1]) ? EXIT_SUCCESS : EXIT_FAILURE;
}
