// -Xmx64m stress=997
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.ref.*;
import java.util.concurrent.CountDownLatch;

/** Each kind of root keeps its object for as long as it refers to it, and no longer. */
public class Roots {
    static WeakReference<Object> watched;
    static Object global;

    static <T> T watched(T object) { watched = Check.watch(object); return object; }
    static Object fresh() { return watched(new StringBuilder("intact")); }
    static boolean alive() { return Check.survives(watched); }

    static void locals() {
        Object local = fresh();
        Check.show("in a local", alive(), local);
    }

    static void operands() {
        both(fresh(), 1L << 40, alive());
        try {
            both(fresh(), 0, fail());
        } catch (IllegalStateException e) {
            Check.show("an operand that a throw dropped", alive());
        }
    }

    static boolean fail() { throw new IllegalStateException(); }
    static void both(Object operand, long number, boolean alive) { Check.show("as an operand", alive, operand, number); }

    static void slotReuse() {
        { Object first = fresh(); }
        int second = 1;
        Check.show("a slot reused for an int", alive());
        { int padding = second; Object first = fresh(); }
        long wide = -1;
        Check.show("for half of a long", alive(), wide);
        Object cleared = fresh();
        cleared = null;
        Check.show("set to null", alive());
    }

    static void parameter(Object given) {
        given = null;
        Check.show("a parameter set to null", alive());
    }

    static int deep(int depth) {
        int[] own = {depth};
        if (depth % 500 == 0) System.gc();
        return depth == 0 ? 0 : deep(depth - 1) + own[0];
    }

    static void cycles() {
        Object[] first = watched(new Object[1]), second = {first};
        first[0] = second;
        first = null;
        Check.show("a cycle with a way in", alive(), second.length);
        second = null;
        Check.show("a dead cycle", alive());
    }

    static String constant() { return "a constant that only this method has"; }

    static void inFlight() {
        try {
            try {
                throw watched(new IllegalStateException("in flight"));
            } finally {
                Check.show("an exception on its way", alive());
            }
        } catch (IllegalStateException e) {
            Check.show("  caught", e);
        }
    }

    public static Object called(Object argument) {
        Check.show("an argument of a call from native code", alive());
        return argument;
    }

    public static class Constructed {
        final String text = "constructed";
        public Constructed() { Check.show("under construction", Check.survives(Check.watch(this))); }
    }

    static class Initializing {
        static Object early = fresh();
        static { Check.show("in an initialiser", alive(), early); }
        static void touch(Object waiting) { Check.show("  the operand that waited", waiting); }
    }

    static void nativeHandles() throws Throwable {
        Check.show("  returned", Roots.class.getMethod("called", Object.class).invoke(null, fresh()));
        Check.show("  returned", MethodHandles.lookup().findStatic(Roots.class, "called", MethodType.genericMethodType(1)).invokeExact(fresh()));
        Check.show("  made", Constructed.class.getConstructor().newInstance().text);
        Initializing.touch(new StringBuilder("intact"));
    }

    public static Object lock() { return watched.refersTo(null) ? fresh() : watched.get(); }
    public static void whileLocked() { Check.show("a held monitor", alive(), Thread.holdsLock(watched.get())); }

    static void monitors() throws Throwable {
        synchronized (fresh()) { whileLocked(); }
        Check.show("released", alive());
        // javac keeps the object in a local too. Here nothing else refers to it.
        String lock = "invokestatic method=Roots.lock:()Ljava/lang/Object; ";
        Loader.call(new Loader().define(new Assembler("Locker").function("run", "()V",
            lock + "monitorenter invokestatic method=Roots.whileLocked:()V " + lock + "monitorexit return")), "run");
        Check.show("released", alive());
    }

    static void otherThreads() throws InterruptedException {
        CountDownLatch made = new CountDownLatch(1), checked = new CountDownLatch(1);
        ThreadLocal<Object> local = new ThreadLocal<>();
        Thread thread = Check.start(() -> {
            Object own = fresh();
            local.set(own);
            made.countDown();
            checked.await();
            Check.show("  there", own);
        });
        made.await();
        Check.show("on another thread's stack", alive());
        checked.countDown();
        thread.join();
        WeakReference<Thread> ended = Check.watch(thread);
        thread = null;
        Check.collectUntil(() -> watched.refersTo(null) && ended.refersTo(null));
        Check.show("gone with its thread");
    }

    static void theVmsOwn() {
        Check.show("a primitive class", Check.survives(Check.watch(new short[0].getClass().getComponentType())), short.class);
        Thread.currentThread().setContextClassLoader(null);
        Check.show("the system loader", Check.survives(Check.watch(ClassLoader.getSystemClassLoader())));
        for (int i = 0; i < 2; i++) {
            System.gc();
            Check.attempt("a preallocated error", () -> global = new long[Integer.MAX_VALUE - 8]);
        }
    }

    static void callbacks() throws InterruptedException {
        CountDownLatch cleaned = new CountDownLatch(1);
        global = new Object();
        Cleaner.create().register(global, Roots.<Runnable>watched(cleaned::countDown));
        Check.show("a Cleaner's action", alive(), cleaned.getCount());
        global = null;
        Check.collectUntil(() -> cleaned.getCount() == 0);
        Object kept = fresh();
        Runtime.getRuntime().addShutdownHook(hookFor(kept));
        kept = null;
        Check.show("a shutdown hook", alive());
    }

    static Thread hookFor(Object kept) { return new Thread(() -> Check.show("  at the end", kept)); }

    public static void main(String[] args) throws Throwable {
        locals();
        Check.show("after the return", alive());
        operands();
        slotReuse();
        parameter(fresh());
        Check.show("deep frames", deep(1500));
        global = fresh();
        Check.show("in a static", alive(), global);
        global = null;
        Check.show("no longer", alive());
        watched(constant());
        Check.show("a constant", alive(), watched.get() == constant());
        cycles();
        inFlight();
        nativeHandles();
        monitors();
        otherThreads();
        theVmsOwn();
        callbacks();
    }
}
