/** See c/tables.c. */
final class Tables {
    static final int QUERIES = 900, COLUMNS_PER_QUERY = 12, BYTES_PER_ROW = 64;
    static final int KEPT_COLUMNS = 96, KEPT_RESULTS = 32;
    static final Bench bench = new Bench(1000);

    static final class Group {
        Group chain;
        int key, sum;
    }

    private Group[] buckets = new Group[16];
    private int count;

    static void link(Group[] buckets, Group group) {
        int place = group.key & buckets.length - 1;
        group.chain = buckets[place];
        buckets[place] = group;
    }

    void grow() {
        Group[] larger = new Group[2 * buckets.length];
        for (Group group : buckets) {
            for (Group next; group != null; group = next) {
                next = group.chain;
                link(larger, group);
            }
            bench.step();
        }
        buckets = larger;
    }

    void add(int key, int amount) {
        Group group = buckets[key & buckets.length - 1];
        while (group != null && group.key != key) group = group.chain;
        if (group == null) {
            if (count++ == buckets.length) grow();
            group = new Group();
            group.key = key;
            link(buckets, group);
        }
        group.sum += amount;
    }

    static Tables runQuery(byte[][] columns) {
        Tables table = new Tables();
        int keys = 1024 << bench.randomBelow(10);
        for (int i = 0; i < COLUMNS_PER_QUERY; i++) {
            int scale = 16384 << bench.randomBelow(6), place = bench.randomBelow(4 * KEPT_COLUMNS);
            byte[] column = Bench.filledBytes(scale + bench.randomBelow(scale), place);
            for (int at = 0; at < column.length; at += BYTES_PER_ROW) {
                table.add(bench.randomBelow(keys), column[at] & 255);
                bench.step();
            }
            if (place < KEPT_COLUMNS) columns[place] = column;
        }
        return table;
    }

    int digest() {
        int sum = count;
        for (Group group : buckets) {
            for (; group != null; group = group.chain) sum += group.key ^ group.sum;
            bench.step();
        }
        return sum;
    }

    public static void main(String[] args) {
        byte[][] columns = new byte[KEPT_COLUMNS][];
        Tables[] results = new Tables[KEPT_RESULTS];
        int checksum = 0;
        for (int i = 0; i < QUERIES; i++) {
            Tables table = runQuery(columns);
            if (i >= KEPT_RESULTS) checksum = Bench.mix(checksum, results[i % KEPT_RESULTS].digest());
            results[i % KEPT_RESULTS] = table;
        }
        bench.end("tables", checksum);
    }
}
