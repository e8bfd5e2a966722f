import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.function.BooleanSupplier;

/** What the programs share. They assert nothing: they print, and `java` says what is right. */
final class Check {
    interface Action { void run() throws Throwable; }
    interface Query { Object get() throws Throwable; }

    static void show(String label, Object... values) {
        System.out.println(label.concat(": ").concat(Arrays.deepToString(values)));
    }

    /** Prints the result, or else what was thrown and its causes. */
    static void ask(String label, Query query) {
        try {
            show(label, new Object[] {query.get()});
        } catch (Throwable thrown) {
            for (; thrown != null; thrown = thrown.getCause(), label = "  cause") show(label, thrown);
        }
    }

    static void attempt(String label, Action action) {
        ask(label, () -> { action.run(); return "done"; });
    }

    /** For errors whose wording is each VM's own. */
    static void kindOf(String label, Action action) {
        try {
            action.run();
            show(label, "done");
        } catch (Throwable thrown) {
            show(label, thrown.getClass().getName());
        }
    }

    static <T> WeakReference<T> watch(T object) { return new WeakReference<>(object); }

    /** A class may take one collection to lose its instances and another to go. */
    static boolean survives(Reference<?> reference) {
        for (int i = 0; i < 3 && !reference.refersTo(null); i++) System.gc();
        return !reference.refersTo(null);
    }

    /** For what must happen in the end. The test's time limit stops it otherwise. */
    static void await(BooleanSupplier condition) {
        try {
            while (!condition.getAsBoolean()) Thread.sleep(1);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    static void collectUntil(BooleanSupplier condition) {
        await(() -> { System.gc(); return condition.getAsBoolean(); });
    }

    static Thread start(Action action) {
        Thread thread = new Thread(() -> {
            try {
                action.run();
            } catch (Throwable thrown) {
                show("a thread failed", thrown);
            }
        });
        thread.start();
        return thread;
    }
}
