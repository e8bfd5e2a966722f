/** A loop that makes about 100 MB of objects, of which none escapes. It marks its start on standard error. */
public class Temporaries {
    record Point(long x, long y) {
        long dot(Point other) { return x * other.x + y * other.y; }
    }

    static long loop(int turns) {
        long sum = 0;
        for (int i = 0; i < turns; i++) sum += new Point(i, 1).dot(new Point(2, i));
        return sum;
    }

    public static void main(String[] args) {
        loop(100);
        System.gc();
        System.err.println("the loop starts");
        Runtime runtime = Runtime.getRuntime();
        long before = runtime.totalMemory() - runtime.freeMemory(), sum = loop(2_000_000);
        long grown = runtime.totalMemory() - runtime.freeMemory() - before;
        System.out.println(sum);
        System.out.println(grown);
    }
}
