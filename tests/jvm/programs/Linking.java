// stress=2999
/** Loading on first use, user loaders, and the errors of classes that do not fit together. */
public class Linking {
    static final int PUBLIC = Assembler.PUBLIC, CLASS = PUBLIC | Assembler.SUPER, ABSTRACT = PUBLIC | Assembler.ABSTRACT,
        INTERFACE = ABSTRACT | Assembler.INTERFACE;
    static final String OBJECT = Assembler.OBJECT;

    static native int missing(long number, String[] texts);

    static Assembler user(String code) { return new Assembler("User").version(52).function("run", "()I", code); }
    static Assembler plain(String name) { return new Assembler(name).constructor(); }
    static Assembler extending(String name, String parent, String... interfaces) {
        return new Assembler(CLASS, name, parent, interfaces).version(52).constructor();
    }
    static Assembler face(String name, String code, String... parents) {
        return new Assembler(INTERFACE, name, OBJECT, parents).version(52).method(code == null ? ABSTRACT : PUBLIC, "get", "()I", code);
    }
    static String make(String name) { return "new class=" + name + " dup invokespecial method=" + name + ".<init>:()V "; }

    static Object use(Assembler... classes) throws Throwable { return Loader.call(new Loader(classes).loadClass("User"), "run"); }
    static void result(String label, Assembler... classes) { Check.ask(label, () -> use(classes)); }
    static void kind(String label, Assembler... classes) { Check.kindOf(label, () -> use(classes)); }

    static void lazily() throws Throwable {
        Loader loader = new Loader(plain("Used"), plain("Unused"), new Assembler("User")
            .field(Assembler.STATIC, "field", "LUnused;")
            .function("run", "()I", "iconst_1 ifne >USE " + make("Unused") + "pop " + make("Absent") + "pop USE: " + make("Used") + "iconst_1 ireturn"));
        Class<?> user = Class.forName("User", true, loader);
        Check.show("before its use", loader.hasLoaded("Used"));
        Check.show("after", Loader.call(user, "run"), loader.hasLoaded("Used"), loader.hasLoaded("Unused"));

        Loader late = new Loader(user(make("Late") + "iconst_1 ireturn"));
        Check.kindOf("too early", () -> Loader.call(late.loadClass("User"), "run"));
        late.define(plain("Late"));
        Check.kindOf("a failure is for good", () -> Loader.call(late.loadClass("User"), "run"));
    }

    static void members() {
        Assembler holder = plain("A").field(PUBLIC, "own", "I").field(PUBLIC | Assembler.STATIC, "shared", "I")
            .method(PUBLIC, "get", "()I", "iconst_1 ireturn").function("function", "()I", "iconst_2 ireturn");
        result("no class", user(make("p/Absent") + "iconst_0 ireturn"));
        result("no field", user("getstatic field=A.absent:I ireturn"), holder);
        result("no method", user("lconst_0 aconst_null invokestatic method=A.absent:(J[Ljava/lang/String;)I ireturn"), holder);
        result("not a static field", user("getstatic field=A.own:I ireturn"), holder);
        result("a static field", user(make("A") + "getfield field=A.shared:I ireturn"), holder);
        kind("not a static method", user("invokestatic method=A.get:()I ireturn"), holder);
        kind("a static method", user(make("A") + "invokevirtual method=A.function:()I ireturn"), holder);
        result("not an interface", user(make("A") + "invokeinterface interface=A.get:()I 1 0 ireturn"), holder);
        result("not implemented", user(make("A") + "invokeinterface interface=I.get:()I 1 0 ireturn"), holder, face("I", null));
        result("abstract class", user("new class=I iconst_0 ireturn"), face("I", null));
        Check.ask("no native", () -> missing(1, null));
        Check.ask("no native, again", () -> missing(1, null));
        Check.kindOf("no library", () -> System.loadLibrary("absent"));
    }

    static void selection() {
        Assembler call = user(make("C") + "invokeinterface interface=I.get:()I 1 0 ireturn");
        Assembler virtual = user(make("C") + "invokevirtual method=C.get:()I ireturn");
        Assembler one = face("I", "iconst_1 ireturn"), two = face("J", "iconst_2 ireturn");
        kind("no body", call, face("I", null), extending("C", OBJECT, "I"));
        result("the more specific default", call, one, face("J", "iconst_2 ireturn", "I"), extending("C", OBJECT, "I", "J"));
        kind("abstract again", call, one, face("J", null, "I"), extending("C", OBJECT, "J"));
        kind("two defaults", virtual, one, two, extending("C", OBJECT, "I", "J"));
        result("a default and an abstract", virtual, face("I", null), two, extending("C", OBJECT, "I", "J"));
        result("a class before a default", call, one, plain("B").method(PUBLIC, "get", "()I", "iconst_3 ireturn"), extending("C", "B", "I"));
        result("super passes over a static method", virtual, plain("A").method(PUBLIC, "get", "()I", "iconst_1 ireturn"),
            extending("B", "A").function("get", "()I", "iconst_2 ireturn"),
            extending("C", "B").method(PUBLIC, "get", "()I", "aload_0 invokespecial method=A.get:()I ireturn"));
        Assembler hidden = plain("p/A").method(0, "get", "()I", "iconst_1 ireturn")
            .method(PUBLIC, "call", "()I", "aload_0 invokevirtual method=p/A.get:()I ireturn");
        Assembler caller = user(make("q/C") + "invokevirtual method=p/A.call:()I ireturn");
        result("another package does not override", caller, hidden, extending("q/C", "p/A").method(PUBLIC, "get", "()I", "iconst_3 ireturn"));
        result("but by way of a public method", caller, hidden, extending("p/B", "p/A").method(PUBLIC, "get", "()I", "iconst_2 ireturn"),
            extending("q/C", "p/B").method(PUBLIC, "get", "()I", "iconst_3 ireturn"));
    }

    static void hierarchies() {
        Assembler user = user(make("C") + "iconst_0 ireturn");
        result("no superclass", user, extending("C", "Absent"));
        result("a cycle", user, extending("C", "B"), extending("B", "C"));
        result("extends an interface", user, extending("C", "I"), face("I", null));
        kind("implements a class", user, extending("C", OBJECT, "B"), plain("B"));
        kind("extends a final class", user, extending("C", "java/lang/String"));
        kind("overrides a final method", user, extending("C", OBJECT).method(PUBLIC, "notify", "()V", "return"));
        kind("extends a sealed class", user, extending("C", OBJECT, "java/lang/constant/ConstantDesc"));
    }

    static void loaders() throws Throwable {
        Assembler counter = plain("p/Counter").field(PUBLIC | Assembler.STATIC, "count", "I")
            .function("next", "()I", "getstatic field=p/Counter.count:I iconst_1 iadd dup putstatic field=p/Counter.count:I ireturn");
        Loader first = new Loader(counter), second = new Loader(counter), child = new Loader(first, counter);
        Class<?> a = first.loadClass("p.Counter"), b = Class.forName("p.Counter", true, second);
        Check.show("one name, two classes", a == b, a == child.loadClass("p.Counter"), a.isAssignableFrom(b),
            Loader.call(a, "next"), Loader.call(a, "next"), Loader.call(b, "next"));
        Check.show("their loaders", a.getClassLoader() == first, a.arrayType().getClassLoader() == first, a.getPackage(),
            a.getModule() == first.getUnnamedModule(), Class.forName("[[Lp.Counter;", false, child) == a.arrayType().arrayType());
        Check.kindOf("twice", () -> first.define(counter));
        Check.kindOf("wrong name", () -> first.define("Other", counter.bytes()));
        Check.kindOf("in java.lang", () -> first.define(plain("java/lang/Mine")));
        for (String name : new String[] {"p.Absent", "p/Counter", "", "int", "[I", "[V", "[Lp.Absent;", "java.util.Map$Entry"}) {
            Check.kindOf("forName " + name, () -> Class.forName(name, false, first));
        }
        Check.ask("from the system loader", () -> Class.forName("p.Absent"));
        Check.ask("from the boot loader", () -> Class.forName("Linking", false, null));
        Check.ask("a loader that throws", () -> Loader.call(new Loader(user(make("A") + "iconst_0 ireturn")) {
            @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
                if (name.equals("A")) throw new IllegalStateException(name);
                return super.findClass(name);
            }
        }.loadClass("User"), "run"));
        ClassLoader system = ClassLoader.getSystemClassLoader();
        Check.show("built in", system == Linking.class.getClassLoader(), system.getName(), system.getParent().getName(),
            String.class.getClassLoader(), String.class.getModule(), Thread.currentThread().getContextClassLoader() == system);
    }

    /** It overrides loadClass with no lock, as a child-first loader often does. */
    static void racingOnOneLoader() throws InterruptedException {
        Loader loader = new Loader(plain("Wanted")) {
            @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                if (!name.equals("Wanted")) return super.loadClass(name, resolve);
                Check.show("asked, with its lock held", Thread.holdsLock(this));
                java.util.concurrent.locks.LockSupport.parkNanos(50_000_000);
                return findClass(name);
            }
        };
        Thread[] rivals = new Thread[3];
        for (int i = 0; i < rivals.length; i++) rivals[i] = Check.start(() -> Class.forName("Wanted", true, loader));
        for (Thread each : rivals) each.join();
        Check.kindOf("a class that it lacks", () -> Class.forName("Absent", true, loader));
        Check.show("still locked", Thread.holdsLock(loader));
    }

    public static void main(String[] args) throws Throwable {
        lazily();
        members();
        selection();
        hierarchies();
        loaders();
        racingOnOneLoader();
    }
}
