// -Xmx16m -XX:MaxMetaspaceSize=14m -Xss256k stress=99991
import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.List;

/** A program runs out of heap, method area and stack, more than once, and goes on. */
public class Exhaustion {
    static Object held;

    static void fill(String label, int size) {
        try {
            while (true) held = new Object[] {held, new byte[size]};
        } catch (OutOfMemoryError e) {
            held = null;
            Check.show(label, e, new byte[4 << 20].length);
        }
    }

    static int exhausted;

    static void fillOwn() {
        synchronized (Exhaustion.class) {} // until all have started, which takes memory
        try {
            for (Object own = null;;) own = new Object[] {own, new byte[50000]};
        } catch (OutOfMemoryError e) {
            synchronized (Exhaustion.class) { exhausted++; }
        }
    }

    static class NeverUsedBefore { static String text() { return "loaded after it"; } }

    static void heap() throws InterruptedException {
        fill("large objects", 1 << 18);
        fill("small objects", 2000);
        Check.show("a class", NeverUsedBefore.text());
        Check.start(() -> fill("on another thread", 30000)).join();
        Thread[] rivals = new Thread[3];
        for (int i = 0; i < rivals.length; i++) rivals[i] = new Thread(Exhaustion::fillOwn);
        synchronized (Exhaustion.class) { for (Thread each : rivals) each.start(); }
        for (Thread each : rivals) each.join();
        Check.show("on three at once", exhausted);
        Check.ask("one huge array", () -> new long[1 << 28]);
        Check.ask("an array the size of -Xmx", () -> new byte[16 << 20].length);
        Check.ask("the largest length", () -> new byte[Integer.MAX_VALUE]);
        Check.ask("many dimensions", () -> new int[100][100][10000]);
        Object lock = new Object();
        try {
            synchronized (lock) { for (List<long[]> local = new ArrayList<>();;) local.add(new long[10000]); }
        } catch (OutOfMemoryError e) {
            Check.show("unwound", Thread.holdsLock(lock));
        }
    }

    static void methodArea() {
        Assembler source = new Assembler("Bulky");
        String code = "nop ".repeat(2000).concat("return");
        for (int i = 0; i < 10; i++) source.function("method".concat(Integer.toString(i)), "()V", code);
        byte[] bytes = source.bytes();
        for (int round = 0; round < 2; round++) {
            try {
                while (true) held = new Object[] {held, new Loader().define(null, bytes)};
            } catch (OutOfMemoryError e) {
                held = null;
                System.gc();
                Check.show("the method area", e, new Loader().define(null, bytes));
            }
        }
    }

    static int depth, unwound;

    static void plain() { plain(); }
    static long wide(long a, double b, Object c) { return wide(a + 1, b, new int[1]) + a; }
    static synchronized void locked() { depth++; try { locked(); } finally { unwound++; } }

    public static void reflective() throws Throwable {
        try {
            Exhaustion.class.getMethod("reflective").invoke(null);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    /** Each handler runs with a little more room than the last, so the call overflows at each of its steps. */
    static String atTheBrink() {
        try {
            return atTheBrink();
        } catch (StackOverflowError e) {
            return new StringBuilder("recovered ").append(new ArrayList<>(List.of(1, 2))).toString();
        }
    }

    static class Endless { @Override public String toString() { return String.valueOf(this); } }

    static void stack() throws InterruptedException {
        Check.attempt("plain", Exhaustion::plain);
        Check.ask("with operands", () -> wide(0, 0, null));
        Check.attempt("locked", Exhaustion::locked);
        Check.show("unwound", depth == unwound, depth > 500, Thread.holdsLock(Exhaustion.class));
        Check.kindOf("through reflection", Exhaustion::reflective);
        Check.ask("through java.base", () -> new Endless().toString());
        new StringBuilder().append(new ArrayList<>(List.of(1, 2))); // no class may be first initialised at the brink
        Check.show("at the brink", atTheBrink());
        Check.start(() -> Check.attempt("on another thread", Exhaustion::plain)).join();
        try {
            plain();
        } catch (StackOverflowError e) {
            Check.show("its trace", e.getStackTrace().length, e.getStackTrace()[5]);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        heap();
        methodArea();
        stack();
    }
}
