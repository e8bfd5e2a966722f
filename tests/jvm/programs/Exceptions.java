// stress=1999
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;

/** Throwing and catching, stack traces, and the messages of the exceptions that the VM makes. */
public class Exceptions {
    static int zero;
    static Exceptions none;
    int field;

    static class Custom extends RuntimeException {
        Custom(String message, Throwable cause) { super(message, cause); }
    }

    static class Traceless extends RuntimeException {
        Traceless() { super("no trace", null, false, false); }
    }

    record Resource(String name) implements AutoCloseable {
        public void close() { throw new IllegalStateException(name); }
    }

    static void trace(Check.Action action) {
        try {
            action.run();
        } catch (Throwable thrown) {
            StringWriter text = new StringWriter();
            thrown.printStackTrace(new PrintWriter(text));
            System.out.print(text);
        }
    }

    static void fromTheVm() {
        Object text = "text", own = new Exceptions();
        int[] ints = new int[2], noInts = null;
        Check.ask("idiv", () -> 1 / zero);
        Check.ask("irem", () -> 1 % zero);
        Check.ask("ldiv", () -> 1L / zero);
        Check.ask("lrem by a constant", () -> (long) zero % 0);
        Check.ask("load", () -> ints[2]);
        Check.ask("store", () -> ints[-1] = 1);
        Check.ask("far index", () -> new long[0][Integer.MIN_VALUE]);
        Check.ask("negative size", () -> new Object[zero - 3]);
        Check.ask("negative inner size", () -> new int[0][zero - 4]);
        Check.ask("array store", () -> ((Object[]) new Integer[1])[0] = text);
        Check.ask("array of arrays store", () -> ((Object[]) new int[1][])[0] = new long[0]);
        Check.ask("cast in java.base", () -> (Integer) text);
        Check.ask("cast across modules", () -> (String) own);
        Check.ask("cast to an interface", () -> (Check.Action) own);
        Check.ask("cast of an array", () -> (Exceptions[]) (Object) ints);
        Check.ask("cast of null", () -> (String) (Object) null);
        Check.ask("clone", () -> new Exceptions().clone());
        Check.attempt("notify", () -> own.notify());
        Check.attempt("wait", () -> own.wait());
        Check.attempt("null getfield", () -> zero = none.field);
        Check.attempt("null putfield", () -> none.field = 1);
        Check.attempt("null virtual call", () -> none.toString());
        Check.attempt("null private call", () -> none.locked());
        Check.attempt("null interface call", () -> ((Runnable) null).run());
        Check.attempt("null length", () -> zero = noInts.length);
        Check.attempt("null element", () -> noInts[0]++);
        Check.attempt("null throw", () -> { throw null; });
        Check.attempt("null monitor", () -> { synchronized (none) { zero = 0; } });
    }

    static void copy(Object from, int start, Object to, int at, int count) {
        Check.ask("arraycopy", () -> { System.arraycopy(from, start, to, at, count); return to; });
    }

    static void arraycopy() {
        int[] ints = {1, 2, 3, 4};
        copy(ints, 0, ints, 1, 3);
        copy(ints, 2, ints, 0, 2);
        copy(ints, 4, ints, 4, 0);
        copy(ints, -1, ints, 0, 1);
        copy(ints, 0, ints, -1, 1);
        copy(ints, 0, ints, 0, -1);
        copy(ints, 2, ints, 0, 3);
        copy(ints, 1, ints, 0, Integer.MAX_VALUE);
        copy(new String[3], 0, new Object[2], 0, 3);
        copy(ints, 0, new long[4], 0, 1);
        copy(ints, 0, new Object[4], 0, 1);
        copy(new Object[4], 0, ints, 0, 1);
        copy("text", 0, ints, 0, 1);
        copy(ints, 0, "text", 0, 1);
        copy(new Integer[] {1}, 0, new String[1], 0, 1);
        String[] partly = new String[3];
        copy(new Object[] {"a", 2, "c"}, 0, partly, 0, 3);
        Check.show("copied before the fault", (Object) partly);
    }

    private synchronized void locked() { throw new Custom("under a lock", null); }

    @SuppressWarnings("finally")
    static int overridden() {
        try { throw new Error(); } finally { return 2; }
    }

    static String nested(int which) {
        StringBuilder path = new StringBuilder();
        long kept = 1L << 40;
        try {
            try {
                kept++;
                if (which == 0) throw new IllegalStateException();
                if (which == 1) throw new Custom("", null);
                kept += 1 / (which - 2);
                return path.append("returned").toString();
            } catch (IllegalStateException | ArithmeticException e) {
                path.append("inner ");
                if (which == 2) throw new Error(e);
            } finally {
                path.append("finally ");
            }
        } catch (RuntimeException e) {
            path.append("outer ");
        } catch (Throwable e) {
            path.append("outermost ");
        }
        return path.append(kept).toString();
    }

    static int recurse(int depth) { return depth == 0 ? new Throwable().getStackTrace().length : recurse(depth - 1); }

    Exceptions() {}
    Exceptions(int divisor) { field = 1 / divisor; }

    public static void main(String[] args) {
        fromTheVm();
        arraycopy();
        Check.show("handlers", nested(0), nested(1), nested(2), nested(3), overridden());
        Exceptions lock = new Exceptions();
        trace(lock::locked);
        trace(() -> { synchronized (lock) { new Exceptions(0); } });
        Check.show("still locked", Thread.holdsLock(lock));
        trace(() -> { throw new Custom("outer", new Custom("inner", new Traceless())); });
        trace(() -> { try (Resource a = new Resource("a"); Resource b = new Resource("b")) { throw new Error("body"); } });
        trace(() -> { throw new Error("refilled").fillInStackTrace(); });
        trace(() -> List.of(1).forEach(each -> Integer.parseInt("x")));
        trace(() -> System.arraycopy(args, 0, args, 0, 1));
        trace(() -> Exceptions.class.getDeclaredMethod("locked").invoke(lock));
        Check.show("depth of traces", recurse(100), recurse(2000));
        Check.show("own stack", (Object) Thread.currentThread().getStackTrace());
        throw new Custom("out of main, so the status is 1", null);
    }
}
