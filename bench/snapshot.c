/* snapshot OBJECTS FILE: builds a graph, and prints the seconds that its snapshot takes to write.
 * The graph is a binary tree in which each node also refers to a random other, as in snapshot.js.
 */
#include <stdio.h>
#include <stdlib.h>
#include <tenure.h>

typedef struct Vertex {
    struct Vertex *left, *right, *other;
} Vertex;

static Vertex *root, **vertices;

static void *checked(void *made) {
    if (!made) exit(EXIT_FAILURE);
    return made;
}

static void build(tn_thread *self, size_t count) {
    tn_heap *heap = tn_heap_of(self);
    tn_type vertex_type = TN_DEFINE(heap, Vertex, left, right, other);
    vertices = checked(tn_new_array(self, tn_define_array(heap, tn_reference_type(heap)), count));
    for (size_t i = 0; i < count; i++)
        tn_store(self, &vertices[i], checked(tn_new(self, vertex_type)));
    uint64_t random = 1;
    for (size_t i = 0; i < count; i++) {
        random = random * 48271 % 2147483647;
        if (2 * i + 1 < count) tn_store(self, &vertices[i]->left, vertices[2 * i + 1]);
        if (2 * i + 2 < count) tn_store(self, &vertices[i]->right, vertices[2 * i + 2]);
        tn_store(self, &vertices[i]->other, vertices[random % count]);
    }
    root = vertices[0];
    vertices = NULL;
}

int main(int argc, char **argv) {
    size_t count = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
    if (count == 0) {
        (void)fputs("Usage: snapshot OBJECTS FILE\n", stderr);
        return EXIT_FAILURE;
    }
    /* Precise, so that no stale word on the stack keeps the array of vertices. */
    tn_heap *heap = checked(tn_heap_create(NULL));
    tn_thread *self = checked(tn_attach_precise(heap));
    TN_ADD_ROOT(heap, root);
    TN_ADD_ROOT(heap, vertices);
    tn_begin_polling(self);
    build(self, count);
    tn_end_polling(self);

    uint64_t start = tn_heap_stats(heap).elapsed_ns;
    if (!tn_write_snapshot(self, argv[2])) return EXIT_FAILURE;
    printf("%.3f\n", (double)(tn_heap_stats(heap).elapsed_ns - start) / 1e9);
    return EXIT_SUCCESS;
}
