// stress=997
import java.lang.invoke.MethodHandles;
import java.util.concurrent.CountDownLatch;

/** When classes are initialised, in what order, and what follows if that fails. */
public class Initialization {
    static int say(String text) { System.out.println("  ".concat(text)); return 1; }
    static { say("the main class, before main"); }

    interface Plain { int X = say("Plain"); }
    interface WithDefault { int X = say("WithDefault"); default void run() {} }
    interface Derived extends WithDefault { int Y = say("Derived"); default void other() {} }
    interface Marker extends Plain { int Z = say("Marker"); }
    static class Base { static int inherited = say("Base"); int a = say("Base's field"); Base() { say("Base()"); } }
    static class Child extends Base implements Plain, Derived {
        static { say("Child"); }
        int b = say("Child's field");
        Child(int argument) { say("Child()"); }
    }

    static class Parent { static int value = say("Parent"); static void call() {} }
    static class Bystander extends Parent { static final String CONSTANT = "constant"; static { say("Bystander"); } }
    static class Written { static int value = say("Written"); }
    static class Named { static { say("Named"); } }
    static class Reflected { static int value = say("Reflected"); }
    static class Handled { static int value = say("Handled"); }
    static class Hen { static int value = Egg.value + 1; }
    static class Egg { static int value = Hen.value + 10; }
    static class Early { static Early first = new Early(); static int limit = 5; int seen = limit; }

    static class Throws { static int value = 1 / (say("Throws") - 1); }
    static class Errs { static int value; static { if (value == 0) throw new AssertionError("as it is"); } }
    static class BadParent { static { if (say("BadParent") == 1) throw new IllegalStateException("parent"); } }
    static class Orphan extends BadParent { static { say("Orphan"); } }

    /** Its own code has run, and been linked, by the time that it fails. */
    static class HalfDone {
        static int value = read();
        static { if (value == 0) throw new IllegalStateException("late"); }
        static int read() { return readHalfDone(); }
    }

    static int readHalfDone() { return HalfDone.value; }

    static final CountDownLatch begun = new CountDownLatch(1), mayFinish = new CountDownLatch(1);

    static class Slow {
        static int value = 1;
        static {
            readSlow();
            begun.countDown();
            Check.await(Initialization::mayFinish);
            value = 2;
        }
    }

    static boolean mayFinish() { return mayFinish.getCount() == 0; }
    static int readSlow() { return Slow.value; }

    static void othersWait() throws InterruptedException {
        int[] seen = new int[3];
        Thread first = Check.start(() -> seen[0] = readSlow());
        begun.await();
        Thread second = Check.start(() -> seen[1] = readSlow()), third = Check.start(() -> seen[2] = readSlow());
        second.interrupt();
        second.join(20);
        mayFinish.countDown();
        for (Thread each : new Thread[] {first, second, third}) each.join();
        Check.show("seen by three threads", seen);
    }

    /** Whether the second error has a cause depends on the JDK's update. */
    static void failsTwice(String label, Check.Query use) {
        Check.ask(label, use);
        try {
            use.get();
        } catch (Throwable again) {
            Check.show("  again", again);
        }
    }

    public static void main(String[] args) throws Throwable {
        Check.attempt("new", () -> new Child(say("argument")));
        Check.ask("an interface's field", () -> Marker.Z);
        Check.show("no use", Bystander.CONSTANT, Bystander.class, new Bystander[1][1], (Object) args instanceof Bystander);
        Check.ask("an inherited field", () -> Bystander.value);
        Check.attempt("an inherited method", () -> Bystander.call());
        Check.ask("a store", () -> Written.value = say("the value") + 1);
        Check.ask("forName, without", () -> Class.forName("Initialization$Named", false, Named.class.getClassLoader()));
        Check.ask("forName of an array", () -> Class.forName("[LInitialization$Named;"));
        Check.ask("forName", () -> Class.forName("Initialization$Named"));
        var field = Reflected.class.getDeclaredField("value");
        var getter = MethodHandles.lookup().findStaticGetter(Handled.class, "value", int.class);
        say("looked up");
        Check.show("reflection and handles", field.get(null), (int) getter.invokeExact());
        Check.show("cycles", Hen.value, Egg.value, Early.first.seen, new Early().seen);
        failsTwice("an exception", () -> Throws.value);
        failsTwice("an error", () -> Errs.value);
        failsTwice("a superclass", () -> new Orphan());
        failsTwice("after its own use", () -> readHalfDone());
        othersWait();
    }
}
