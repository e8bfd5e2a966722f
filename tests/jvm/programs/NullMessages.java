import java.util.*;
import java.util.function.*;

/** A NullPointerException says what failed, and where the null came from. */
public class NullMessages {
    static class Node {
        Node next;
        int value;
        long wide;
        int[] numbers;
        Node[][] grid = new Node[2][2];

        Node nothing() { return null; }
        void take(String text, long number, Object[] rest, List<Node> list, StringBuilder other) {}
        int chain() { return next.next.value; }
    }

    static Node shared;
    static String text;
    static Node none(int unused) { return null; }

    static void show(Runnable action) {
        try {
            action.run();
        } catch (NullPointerException e) {
            System.out.println(e.getMessage());
        }
    }

    static int parameters(long first, Node second, double[] third) {
        return first > 0 ? second.value : third.length;
    }

    public static void main(String[] args) {
        Node node = new Node();
        node.grid[1][0] = node;
        show(() -> shared.value++);
        show(() -> shared.wide = 3);
        show(() -> node.next.take(null, 1, null, null, null));
        show(() -> node.nothing().nothing());
        show(() -> none(1).next.value++);
        show(() -> node.grid[1][0].nothing().numbers[2]++);
        show(() -> node.numbers[0] = 1);
        show(() -> node.grid[0][1].value--);
        show(() -> { int i = 1; node.grid[i][i * i].value--; });
        show(() -> node.grid[1][0].grid[1][0].grid[1][0].grid[1][0].next.value++);
        show(() -> node.chain());
        show(() -> parameters(1, null, null));
        show(() -> parameters(0, null, null));
        show(() -> (args.length > 0 ? node : node.next).value++);
        show(() -> ((Node) (Object) shared).nothing());
        show(() -> ((Node) null).nothing());
        show(() -> text.length());
        show(() -> { Object lock = null; synchronized (lock) { node.value++; } });
        show(() -> { RuntimeException none = null; throw none; });
        show(() -> { byte[] bytes = null; node.value = bytes[0]; });
        show(() -> { List<String> list = null; list.size(); });
        show(() -> { Integer boxed = new HashMap<String, Integer>().get(""); node.value = boxed; });
        show(() -> node.value = new HashMap<String, Integer>().get(""));
        show(() -> { Function<String, Integer> length = String::length; length.apply(null); });
        show(() -> { throw new NullPointerException(); });
        show(() -> System.arraycopy(null, 0, null, 0, 0));
        show(() -> "".concat(null));
    }
}
