// -Xmx32m stress=997
import java.lang.ref.*;
import java.util.*;
import java.util.concurrent.atomic.AtomicInteger;

/** Each strength of reference, queues, WeakHashMap, Cleaner, finalizers and interned strings. */
@SuppressWarnings("deprecation")
public class References {
    static Object held;

    static void weak() throws InterruptedException {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        held = new StringBuilder("held");
        Reference<Object> first = new WeakReference<>(held, queue), second = new WeakReference<>(held),
            cleared = new WeakReference<>(held, queue), byHand = new WeakReference<>(held, queue);
        new WeakReference<>(held, queue); // is itself dead, so it is never queued
        cleared.clear();
        Check.show("by hand", byHand.enqueue(), byHand.enqueue(), byHand.get(), queue.poll() == byHand);
        Check.show("weak, and held", Check.survives(first), first.get(), first.refersTo(held), cleared.get(), queue.poll());
        held = null;
        Check.show("dropped", Check.survives(first), second.get(), queue.remove() == first, queue.remove(10));
        Check.show("to null", new WeakReference<>(null).get(), new PhantomReference<>(null, null).refersTo(null));
    }

    static void soft() throws InterruptedException {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        SoftReference<Object> soft = new SoftReference<>(new byte[1000], queue);
        WeakReference<Object> weak = Check.watch(soft.get());
        Check.show("soft, with room", Check.survives(soft), weak.get() != null);
        List<SoftReference<byte[]>> cache = new ArrayList<>();
        for (int i = 0; i < 100; i++) cache.add(new SoftReference<>(new byte[1 << 20]));
        Check.show("more than fits", cache.stream().anyMatch(each -> each.refersTo(null)));
        Check.kindOf("with no room", () -> { for (Object[] chain = null;;) chain = new Object[] {chain, new byte[1 << 20]}; });
        Check.show("cleared first", soft.get(), weak.get(), queue.remove() == soft);
    }

    static void phantom() throws InterruptedException {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        Reference<Object> phantom = new PhantomReference<>(held = new Object(), queue);
        Check.show("phantom, and held", Check.survives(phantom), phantom.get(), queue.poll());
        held = null;
        Check.show("dropped", Check.survives(phantom), queue.remove() == phantom);
        List<Reference<Object>> many = new ArrayList<>();
        for (int i = 0; i < 3000; i++) many.add(new PhantomReference<>(new Object(), queue));
        System.gc();
        for (int i = 0; i < many.size(); i++) queue.remove();
        Check.show("each of many is queued once", many.size(), queue.poll());
    }

    static void weakMap() {
        Map<Object, Object> map = new WeakHashMap<>();
        Object[] keys = new Object[100];
        for (int i = 0; i < keys.length; i++) map.put(keys[i] = new Object(), i);
        map.put(keys[1], new Object[] {keys[1]}); // a value that keeps its own key
        Arrays.fill(keys, 1, 91, null);
        Check.collectUntil(() -> map.size() <= 11);
        Check.show("WeakHashMap", map.size(), map.get(keys[0]), map.get(keys[99]));
    }

    static void cleaner() {
        Cleaner cleaner = Cleaner.create();
        AtomicInteger runs = new AtomicInteger();
        Cleaner.Cleanable early = cleaner.register(cleaner, runs::incrementAndGet);
        early.clean();
        early.clean();
        for (int i = 0; i < 50; i++) cleaner.register(new Object(), runs::incrementAndGet);
        Check.collectUntil(() -> runs.get() >= 51);
        Check.show("cleaned", runs);
    }

    static final AtomicInteger finalized = new AtomicInteger();
    static volatile Phoenix risen;

    static class Phoenix {
        final StringBuilder part = new StringBuilder("whole");
        @Override protected void finalize() { finalized.incrementAndGet(); risen = this; }
    }

    static class Counted implements Cloneable {
        Counted(boolean fails) { if (fails) throw new IllegalStateException(); }
        Object copy() throws CloneNotSupportedException { return clone(); }
        @Override protected void finalize() { finalized.incrementAndGet(); throw new Error("ignored"); }
    }

    static class Heir extends Counted { Heir() { super(false); } }
    static class Silenced extends Heir { @Override protected void finalize() {} }

    static void resurrection() throws InterruptedException {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        held = new Phoenix();
        Reference<Object> weak = Check.watch(held), part = Check.watch(((Phoenix) held).part), phantom = new PhantomReference<>(held, queue);
        held = null;
        Check.collectUntil(() -> risen != null);
        Check.show("resurrected", risen.part, weak.get(), part.get(), Check.survives(phantom), queue.poll());
        risen = null;
        Check.collectUntil(() -> phantom.refersTo(null));
        Check.show("finalized only once", queue.remove() == phantom, finalized.getAndSet(0), risen);
    }

    static class Unborn {
        static volatile boolean finalized;
        static int refuse() { throw new IllegalStateException(); }
        Unborn() { this(refuse()); }
        Unborn(int unused) {}
        @Override protected void finalize() { finalized = true; }
    }

    static void finalizers() throws Exception {
        Check.kindOf("an argument that fails", () -> new Unborn(Unborn.refuse()));
        Check.kindOf("a failure before Object's constructor", () -> new Unborn());
        Check.kindOf("the same by reflection", () -> Unborn.class.getDeclaredConstructor().newInstance());
        for (int i = 0; i < 100; i++) new Heir();
        new Silenced();
        new Counted(false).copy();
        Heir.class.getDeclaredConstructor().newInstance();
        Check.kindOf("a constructor that fails", () -> new Counted(true));
        Check.collectUntil(() -> { System.runFinalization(); return finalized.get() >= 104; });
        Check.show("finalized", finalized, Unborn.finalized);
    }

    static String built(String start) { return new StringBuilder(start).append("-built").toString(); }

    static void interning() {
        Check.show("a literal first", "literal-built" == built("literal").intern(), "literal-built" == built("literal"));
        held = built("late").intern();
        System.gc();
        Check.show("a literal later", held == "late-built");
        held = built("\u20ac").intern();
        WeakReference<Object> interned = Check.watch(held);
        Check.show("interned, and held", Check.survives(interned), held == built("\u20ac").intern());
        held = null;
        Check.show("dropped", Check.survives(interned));
        held = built("\u20ac");
        Check.show("so another takes its place", held == ((String) held).intern());
    }

    static void figures() {
        Runtime runtime = Runtime.getRuntime();
        System.gc();
        long before = runtime.totalMemory() - runtime.freeMemory();
        held = new byte[8 << 20];
        System.gc();
        long during = runtime.totalMemory() - runtime.freeMemory();
        held = null;
        System.gc();
        long after = runtime.totalMemory() - runtime.freeMemory();
        Check.show("memory in use", during - before > 6 << 20, during - after > 6 << 20, runtime.totalMemory() <= runtime.maxMemory());
    }

    public static void main(String[] args) throws Exception {
        weak();
        soft();
        phantom();
        weakMap();
        cleaner();
        resurrection();
        finalizers();
        interning();
        figures();
    }
}
