/** See c/passes.c. */
final class Passes {
    static final int PROGRAMS = 8, PASSES = 6, MOST_FUNCTIONS = 12_000, DEPTH = 10;
    static final Bench bench = new Bench(6);

    record Tree(Tree left, Tree right, int value) {}

    record Binding(Binding outer, byte[] name, int variable) {}

    record Function(Function next, Tree body, byte[] notes) {}

    static Tree parse(int depth) {
        int dice = bench.randomBelow(1 << 16);
        if (depth == 0 || depth < DEPTH - 2 && dice % 3 == 0) return new Tree(null, null, dice);
        return new Tree(parse(depth - 1), parse(depth - 1), dice);
    }

    static Tree rewrite(Tree tree, Binding scope) {
        if (tree.left != null) {
            Binding inner = new Binding(scope, Bench.filledBytes(8, tree.value), tree.value);
            Tree right = rewrite(tree.left, inner), left = rewrite(tree.right, inner);
            return new Tree(left, right, left.value + right.value);
        }
        while (scope.outer != null && ((scope.variable ^ tree.value) & 3) != 0) scope = scope.outer;
        return new Tree(null, null, Bench.mix(tree.value, Bench.digestBytes(scope.name)));
    }

    static Function newFunction(Tree body, Function next) {
        bench.step();
        return new Function(next, body, Bench.filledBytes(64 + (body.value & 255), body.value));
    }

    static int compile(int functions) {
        Function program = null;
        while (functions-- > 0) program = newFunction(parse(DEPTH), program);
        for (int pass = 0; pass < PASSES; pass++) {
            Function rewritten = null;
            for (; program != null; program = program.next)
                rewritten = newFunction(rewrite(program.body, null), rewritten);
            program = rewritten;
        }
        int checksum = 0;
        for (; program != null; program = program.next)
            checksum = Bench.mix(checksum, Bench.digestBytes(program.notes));
        return checksum;
    }

    public static void main(String[] args) {
        int checksum = 0;
        for (int i = 0; i < PROGRAMS; i++) checksum = Bench.mix(checksum, compile(MOST_FUNCTIONS >> i % 4));
        bench.end("passes", checksum);
    }
}
