// stress=4999
import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.*;
import java.nio.ByteOrder;
import java.util.*;

/** Method handles, VarHandles, call sites and hidden classes. */
public class Handles {
    static final MethodHandles.Lookup LOOKUP = MethodHandles.lookup();
    static String shared = "shared";
    static long total;
    private int number = 1;
    volatile Object link;
    byte small;
    double real;

    interface Named { default String name() { return "default"; } }
    static class Sub extends Handles implements Named { @Override public String toString() { return "sub"; } }

    @Override public String toString() { return "base"; }
    private int secret(int by) { return number * by; }
    static double mixed(int a, long b, float c, double d, String e) { return a + b + c + d + e.length(); }
    static int divide(int a, int b) { return a / b; }

    static void direct() throws Throwable {
        Handles sub = new Sub();
        MethodHandle mixed = LOOKUP.findStatic(Handles.class, "mixed", methodType(double.class, int.class, long.class, float.class, double.class, String.class));
        MethodType text = methodType(String.class);
        Check.show("static", (double) mixed.invokeExact(1, 1L << 40, 0.5f, 0.25, "abc"), LOOKUP.revealDirect(mixed));
        Check.show("virtual", (String) LOOKUP.findVirtual(Object.class, "toString", text).invoke(sub));
        Check.show("special", (String) LOOKUP.findSpecial(Handles.class, "toString", text, Handles.class).invokeExact(sub));
        Check.show("interface", (String) LOOKUP.findVirtual(Named.class, "name", text).invoke(sub),
            (String) LOOKUP.findVirtual(Sub.class, "name", text).invoke(sub));
        Check.show("private", (int) LOOKUP.unreflect(Handles.class.getDeclaredMethod("secret", int.class)).invokeExact(sub, 6));
        Check.show("constructor", LOOKUP.findConstructor(StringBuilder.class, methodType(void.class, String.class)).invoke("made"));
        LOOKUP.findSetter(Handles.class, "number", int.class).invokeExact(sub, 9);
        Check.show("fields", sub.number, (String) LOOKUP.findStaticGetter(Handles.class, "shared", String.class).invokeExact());
        Check.ask("wrong type", () -> (int) mixed.invokeExact());
        Check.kindOf("null receiver", () -> LOOKUP.findVirtual(Object.class, "toString", text).invoke((Object) null));
        Check.kindOf("no method", () -> LOOKUP.findVirtual(Handles.class, "absent", text));
        Check.kindOf("no field", () -> LOOKUP.findGetter(Handles.class, "absent", int.class));
        Check.kindOf("not static", () -> LOOKUP.findStatic(Handles.class, "toString", text));
        Check.kindOf("no access", () -> LOOKUP.findGetter(String.class, "value", byte[].class));
    }

    static void combined() throws Throwable {
        MethodHandle divide = LOOKUP.findStatic(Handles.class, "divide", methodType(int.class, int.class, int.class));
        MethodHandle safe = MethodHandles.catchException(divide, ArithmeticException.class,
            MethodHandles.dropArguments(MethodHandles.constant(int.class, -1), 0, ArithmeticException.class));
        Check.show("combinators", (int) safe.invokeExact(1, 0), divide.invokeWithArguments(9, 3),
            (int) MethodHandles.permuteArguments(divide, divide.type(), 1, 0).invokeExact(2, 10));
        MutableCallSite site = new MutableCallSite(MethodHandles.insertArguments(divide, 1, 2));
        MethodHandle invoker = site.dynamicInvoker();
        int sum = 0;
        for (int i = 0; i < 300; i++) { // enough for the JDK to make the handle a class of its own
            if (i == 200) site.setTarget(MethodHandles.identity(int.class));
            sum += (int) invoker.invokeExact(i);
        }
        Check.show("call site", sum);
    }

    static void variables() throws Throwable {
        Handles o = new Handles();
        VarHandle link = LOOKUP.findVarHandle(Handles.class, "link", Object.class),
            small = LOOKUP.findVarHandle(Handles.class, "small", byte.class),
            real = LOOKUP.findVarHandle(Handles.class, "real", double.class),
            total = LOOKUP.findStaticVarHandle(Handles.class, "total", long.class),
            shared = LOOKUP.findStaticVarHandle(Handles.class, "shared", String.class),
            element = MethodHandles.arrayElementVarHandle(String[].class),
            view = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
        Check.show("reference", link.compareAndSet(o, null, new StringBuilder("a")), link.compareAndSet(o, null, "b"),
            (String) shared.getAndSet(new String("young")));
        System.gc();
        Check.show("after a collection", link.getAcquire(o), Handles.shared);
        Check.show("numbers", (byte) small.getAndAdd(o, (byte) -3), o.small, (double) real.getAndAdd(o, 1.5), o.real,
            (long) total.getAndBitwiseOr(1L << 40), Handles.total);
        String[] texts = new String[2];
        byte[] bytes = new byte[6];
        element.setVolatile(texts, 1, "second");
        view.set(bytes, 1, 0x01020304);
        Check.show("arrays", texts, bytes);
        Check.ask("out of bounds", () -> (String) element.get(texts, 2));
    }

    static void hidden() throws Throwable {
        byte[] bytes = new Assembler("Hidden").version(55).function("run", "()Ljava/lang/Object;", "ldc_w class=Hidden areturn").bytes();
        var lookup = LOOKUP.defineHiddenClassWithClassData(bytes, "data", true, MethodHandles.Lookup.ClassOption.NESTMATE);
        Class<?> made = lookup.lookupClass();
        Check.show("hidden", made.isHidden(), made.getName().startsWith("Hidden/0x"), made.getCanonicalName(), made.getNestHost(),
            Loader.call(made, "run") == made, MethodHandles.classData(lookup, "_", String.class), made.arrayType().getComponentType() == made);
        Check.kindOf("by name", () -> Class.forName(made.getName()));
        Check.show("defined by a lookup", LOOKUP.defineClass(bytes) == Class.forName("Hidden"));
    }

    public static void main(String[] args) throws Throwable {
        direct();
        combined();
        variables();
        hidden();
        for (String name : List.of("invoke", "invokeExact"))
            Check.ask("by reflection", () -> MethodHandle.class.getMethod(name, Object[].class).invoke(MethodHandles.zero(int.class), (Object) null));
    }
}
