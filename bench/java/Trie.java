/** See c/trie.c. */
final class Trie {
    static final int LEVELS = 5, WIDTH_BITS = 4, WIDTH = 1 << WIDTH_BITS, KEYS = 1 << LEVELS * WIDTH_BITS;
    static final int UPDATES = 4_000_000, VERSIONS = 1024;
    static final Bench bench = new Bench(100);

    record Leaf(byte[] name, int key, int count) {}

    static int branch(int key, int level) {
        return key >> level * WIDTH_BITS & WIDTH - 1;
    }

    static Leaf find(Object[] node, int key) {
        for (int level = LEVELS - 1; node != null && level > 0; level--)
            node = (Object[]) node[branch(key, level)];
        return node == null ? null : (Leaf) node[branch(key, 0)];
    }

    static Object[] with(Object[] node, int level, Leaf leaf) {
        int place = branch(leaf.key, level);
        Object child = level == 0 ? leaf : with(node == null ? null : (Object[]) node[place], level - 1, leaf);
        Object[] copy = node == null ? new Object[WIDTH] : node.clone();
        copy[place] = child;
        return copy;
    }

    static Object[] countOnceMore(Object[] map, int key) {
        Leaf before = find(map, key);
        int count = before == null ? 0 : before.count + 1;
        byte[] name = count % 4 != 0 ? before.name : Bench.filledBytes(8 + key % 24, key + count);
        return with(map, LEVELS - 1, new Leaf(name, key, count));
    }

    public static void main(String[] args) {
        Object[][] versions = new Object[VERSIONS][];
        Object[] map = null;
        int checksum = 0;
        for (int i = 0; i < KEYS + UPDATES; i++) {
            int key = i < KEYS ? i : bench.randomBelow(1 + bench.randomBelow(KEYS));
            map = countOnceMore(map, key);
            Leaf earlier = find(versions[i % VERSIONS], key);
            if (earlier != null) checksum = Bench.mix(checksum, earlier.count + Bench.digestBytes(earlier.name));
            versions[i % VERSIONS] = map;
            bench.step();
        }
        bench.end("trie", checksum);
    }
}
