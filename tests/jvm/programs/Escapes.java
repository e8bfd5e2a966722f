// stress=997
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntSupplier;

/**
 * Objects that leave their frames in ways that an escape analysis might miss, and some that stay.
 * A method is analysed once it has made 64 objects, so each case runs more often than that, and some
 * take their way out only afterwards. What they return is read once their frames have been reused.
 */
public class Escapes {
    static final int ROUNDS = 200, LATE = 150;

    static class Cell implements Cloneable, IntSupplier {
        int value;
        Object link;
        volatile Object shared;
        Cell(int value) { this.value = value; }
        public int getAsInt() { return value; }
        Cell self() { return this; }
        void offer(Cell other) {}
        void visit() {}
        void storeIn(Cell other) { other.link = this; }
        synchronized int locked() { return value; }
        Cell copy() throws CloneNotSupportedException { return (Cell) clone(); }
        class Inner implements IntSupplier { public int getAsInt() { return value; } }
    }

    static class Leaky extends Cell {
        Leaky(int value) { super(value); }
        @Override void offer(Cell other) { sink = other; }
        @Override void visit() { sink = this; }
    }

    static class Published extends Cell { Published(int value) { super(value); sink = this; } }
    static class Carrier extends RuntimeException { Object load; Carrier() { super(null, null, false, false); } }
    interface Leaks { default void leak() { sink = this; } }
    static class ByDefault extends Cell implements Leaks { ByDefault(int value) { super(value); } }
    static class Late { static Object field; static void take(Object taken) { sink = taken; } }

    static Object sink;
    static final Cell PLAIN = new Cell(-1), LEAKY = new Leaky(-2);

    static Object second(Object a, long gap, Object b) { return b; }
    static void leakSecond(Object a, double gap, Object b) { sink = b; }
    static void leakAtDepth(Object o, int depth) { if (depth == 0) sink = o; else leakAtDepth(o, depth - 1); }
    static void rotate(Object a, Object b, Object c, int turns) { if (turns == 0) sink = a; else rotate(b, c, a, turns - 1); }
    static void fail() { throw new Carrier(); }
    static int collectAndRead(Cell cell, int i) { if (i % 50 == 49) System.gc(); return ((Cell) cell.link).value; }

    interface Case { Object run(int i) throws Throwable; }

    static long scribble(int depth) {
        long a = -1, b = -1, c = -1, d = -1;
        return depth == 0 ? 0 : scribble(depth - 1) + a + b + c + d;
    }

    static void run(String label, Case each) throws Throwable {
        sink = null;
        Object[] results = new Object[ROUNDS];
        for (int i = 0; i < ROUNDS; i++) {
            Object result = each.run(i);
            results[i] = result != null ? result : sink;
            scribble(4);
        }
        System.gc();
        long digest = 0;
        for (Object result : results)
            digest = digest * 31 + (result instanceof IntSupplier cell ? cell.getAsInt() : result == null ? 0 : result.hashCode());
        Check.show(label, digest);
    }

    static void byStores() throws Throwable {
        run("returned", i -> new Cell(i));
        run("static", i -> { sink = new Cell(i); return null; });
        run("field", i -> { PLAIN.link = new Cell(i); return PLAIN.link; });
        run("volatile field", i -> { PLAIN.shared = new Cell(i); return PLAIN.shared; });
        run("element", i -> { Object[] array = {new Cell(i)}; return array[0]; });
        run("field of a local object", i -> { Cell outer = new Cell(0); outer.link = new Cell(i); return outer.link; });
        run("its own field", i -> { Cell cell = new Cell(i); cell.link = cell; return cell.link; });
        run("after a cast", i -> { Object o = new Cell(i); sink = (IntSupplier) o; return null; });
        run("either of two", i -> { Cell a = new Cell(i), b = new Cell(-i); return i % 3 == 0 ? a : b; });
        run("chained assignment", i -> { Object a, b; a = b = sink = new Cell(i); return null; });
        run("thrown with an exception", i -> {
            try { Carrier carrier = new Carrier(); carrier.load = new Cell(i); throw carrier; } catch (Carrier e) { return e.load; }
        });
    }

    static void byCalls() throws Throwable {
        run("its constructor", i -> { new Published(i); return null; });
        run("returned by a callee", i -> new Cell(i).self().self());
        run("after a wide argument", i -> second(new Cell(0), 1, new Cell(i)));
        run("stored by a callee", i -> { leakSecond(new Cell(0), 1, new Cell(i)); return null; });
        run("into an argument", i -> { Cell holder = new Cell(0); new Cell(i).storeIn(holder); return holder.link; });
        run("recursion", i -> { leakAtDepth(new Cell(i), 12); return null; });
        run("rotated arguments", i -> { rotate(new Cell(i), new Cell(-i), new Cell(2 * i), i % 3); return null; });
        run("an override", i -> { Cell cell = new Leaky(i); cell.visit(); return null; });
        run("a default method", i -> { new ByDefault(i).leak(); return null; });
        run("captured", i -> { Cell cell = new Cell(i); return (IntSupplier) () -> cell.value; });
        run("an inner object", i -> new Cell(i).new Inner());
        run("a collection", i -> { List<Cell> list = new ArrayList<>(); list.add(new Cell(i)); return list.get(0); });
        run("a VarHandle", i -> { AtomicReference<Cell> atomic = new AtomicReference<>(); atomic.compareAndSet(null, new Cell(i)); return atomic.get(); });
        run("a reference", i -> { Cell cell = new Cell(i); Object got = new WeakReference<>(cell).get(); return cell.value == i ? got : null; });
        run("cloned", i -> new Cell(i).copy());
    }

    static void onlyLater() throws Throwable {
        run("a late store", i -> { Cell cell = new Cell(i); if (i > LATE) Late.field = cell; return i > LATE ? Late.field : null; });
        run("a late call", i -> { Cell cell = new Cell(i); if (i > LATE) Late.take(cell); return null; });
        run("a late cast", i -> { Object cell = new Cell(i); return i > LATE ? (Cloneable) cell : null; });
        run("a late receiver", i -> { (i > LATE ? LEAKY : PLAIN).offer(new Cell(i)); return null; });
        run("a late site", i -> { (i > LATE ? new Leaky(i) : new Cell(i)).visit(); return null; });
        run("a late site's argument", i -> { (i > LATE ? new Leaky(0) : new Cell(0)).offer(new Cell(i)); return null; });
        run("a late handler", i -> { Cell cell = new Cell(i); try { if (i > LATE) fail(); } catch (Carrier e) { return cell; } return null; });
        run("a late finally", i -> {
            Cell cell = null;
            try { cell = new Cell(i); if (i > LATE) fail(); cell = null; } catch (Carrier e) { i++; } finally { sink = cell; }
            return null;
        });
        run("a late case", i -> { Cell cell = new Cell(i); switch (i) { case 1: break; case 170: return cell; case 9000: break; } return null; });
    }

    static int recursive(int depth) {
        Cell cell = new Cell(depth);
        return depth == 0 ? 0 : recursive(depth - 1) * 3 + cell.value;
    }

    static void staying() throws Throwable {
        run("the last turn's object", i -> {
            Cell previous = new Cell(0);
            int sum = 0;
            for (int n = 0; n < 4; n++) { Cell next = new Cell(i + n); sum = sum * 7 + previous.value; previous = next; }
            return sum;
        });
        run("the first turn's object", i -> {
            Cell first = null;
            for (int n = 0; n < 3; n++) { Cell each = new Cell(i + n); if (first == null) first = each.self(); }
            return first.value;
        });
        run("fields start as zero", i -> {
            int fresh = 0;
            for (int n = 0; n < 3; n++) { Cell cell = new Cell(n); if (cell.link == null) fresh++; cell.link = PLAIN; }
            return fresh;
        });
        run("it alone holds a heap object", i -> { Cell cell = new Cell(0); cell.link = new Cell(i); return collectAndRead(cell, i); });
        run("and lets go when it is dead", i -> {
            Cell cell = new Cell(0);
            WeakReference<Object> weak = Check.watch(cell.link = new Object());
            cell = null;
            return i == ROUNDS - 1 && Check.survives(weak);
        });
        run("identity", i -> { Cell a = new Cell(i), b = new Cell(i); return a != b && a == a.self() && !a.equals(b) && a.getClass() == Cell.class; });
        run("a hash", i -> { Cell cell = new Cell(i); return cell.hashCode() == System.identityHashCode(cell); });
        run("locked", i -> { Cell cell = new Cell(i); synchronized (cell) { return new Cell(i).locked() + cell.value; } });
        run("a failed cast", i -> { try { return ((Leaky) new Cell(i)).value; } catch (ClassCastException e) { return i; } });
        run("one for each frame", i -> recursive(i % 9));
    }

    public static void main(String[] args) throws Throwable {
        byStores();
        byCalls();
        onlyLater();
        staying();
    }
}
