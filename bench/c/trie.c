/* A persistent map, as a functional language has: each update copies a path of wide nodes, and the
 * last few versions stay in use. Nothing is ever written twice, and an object's lifetime depends on
 * its depth. */
#include "bench.h"

enum {
    LEVELS = 5,
    WIDTH_BITS = 4,
    WIDTH = 1 << WIDTH_BITS,
    KEYS = 1 << (LEVELS * WIDTH_BITS),
    UPDATES = 4000000,
    VERSIONS = 1024,
    STEPS_PER_READING = 100,
};

typedef struct {
    MEM_HEADER
    MemBytes *name;
    uint32_t key, count;
} Leaf;
MEM_TYPE(Leaf, 1);

static uint32_t branch(uint32_t key, int level) {
    return key >> (level * WIDTH_BITS) & (WIDTH - 1);
}

static Leaf *find(MemRefs *node, uint32_t key) {
    for (int level = LEVELS - 1; node && level > 0; level--) node = node->at[branch(key, level)];
    return node ? node->at[branch(key, 0)] : NULL;
}

static MemRefs *with(MemRefs *node, int level, Leaf *leaf) {
    uint32_t place = branch(leaf->key, level);
    void *child = level ? (void *)with(node ? node->at[place] : NULL, level - 1, leaf) : leaf;
    MemRefs *copy = mem_new_refs(WIDTH);
    for (int i = 0; node && i < WIDTH; i++) MEM_INIT(copy, at[i], node->at[i]);
    MEM_INIT(copy, at[place], child);
    return copy;
}

/* A name is shared with the leaf before, but one time in four. */
static MemRefs *count_once_more(MemRefs *map, uint32_t key) {
    const Leaf *before = find(map, key);
    uint32_t count = before ? before->count + 1 : 0;
    MemBytes *name = count % 4 ? before->name : filled_bytes(8 + key % 24, key + count);
    Leaf *leaf = MEM_NEW(Leaf);
    MEM_INIT(leaf, name, name);
    leaf->key = key;
    leaf->count = count;
    return with(map, LEVELS - 1, leaf);
}

int main(int argc, char **argv) {
    bench_begin(argc, argv, STEPS_PER_READING);
    MEM_REGISTER(Leaf);

    MemRefs *versions = mem_new_refs(VERSIONS), *map = NULL;
    uint32_t checksum = 0;
    for (uint32_t i = 0; i < KEYS + UPDATES; i++) {
        uint32_t key = i < KEYS ? i : random_below(1 + random_below(KEYS));
        map = count_once_more(map, key);
        const Leaf *earlier = find(versions->at[i % VERSIONS], key);
        if (earlier) checksum = mix(checksum, earlier->count + digest_bytes(earlier->name));
        MEM_SET(versions, at[i % VERSIONS], map);
        bench_step();
    }
    bench_end("trie", checksum);
}
