import java.util.Arrays;

/** See c/documents.c. */
final class Documents {
    static final int DOCUMENTS = 700_000, DEPTH = 3, RECENT = 500, ARCHIVE = 16_000;
    static final Bench bench = new Bench(12);

    static final class Value {
        Value[] items;
        byte[] text;
        int number;

        void append(Value item) {
            if (number == items.length) items = Arrays.copyOf(items, 2 * number);
            items[number++] = item;
        }

        int digest() {
            int sum = text != null ? Bench.digestBytes(text) : number;
            for (int i = 0; items != null && i < number; i++) sum = Bench.mix(sum, items[i].digest());
            return sum;
        }
    }

    static Value parse(int depth) {
        int dice = depth == DEPTH ? 0 : bench.randomBelow(1 << 16), kind = dice % 8;
        Value value = new Value();
        if (depth > 0 && kind < 3) {
            value.items = new Value[2];
            for (int left = 1 + bench.randomBelow(12); left > 0; left--) value.append(parse(depth - 1));
        } else if (kind < 6) {
            value.text = Bench.filledBytes(8 + (dice / 8 % 16 != 0 ? dice / 128 % 24 : dice / 128), dice);
        } else {
            value.number = dice;
        }
        return value;
    }

    static Value swapInto(Value[] pool, Value document) {
        int place = bench.randomBelow(pool.length);
        Value evicted = pool[place];
        pool[place] = document;
        return evicted;
    }

    public static void main(String[] args) {
        Value[] recent = new Value[RECENT], archive = new Value[ARCHIVE];
        int checksum = 0;
        for (int i = 0; i < DOCUMENTS; i++) {
            Value leaving = parse(DEPTH);
            if (i % 3 == 0) leaving = swapInto(recent, leaving);
            if (i % 9 == 0 && leaving != null) leaving = swapInto(archive, leaving);
            if (leaving != null) checksum = Bench.mix(checksum, leaving.digest());
            bench.step();
        }
        bench.end("documents", checksum);
    }
}
