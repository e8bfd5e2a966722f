// stress=2999
import java.lang.annotation.*;
import java.lang.reflect.*;
import java.util.*;

/** Classes and members by reflection, annotations, and proxies. */
public class Reflection {
    @Retention(RetentionPolicy.RUNTIME) @Inherited
    @interface Note {
        String value() default "plain";
        long[] numbers() default {1, 1L << 40};
        double real() default 0.5;
        Class<?> type() default void.class;
        ElementType kind() default ElementType.FIELD;
    }
    @Retention(RetentionPolicy.RUNTIME) @Target(ElementType.TYPE_USE) @interface Typed { int value(); }

    @Note(value = "on a class", type = int[].class)
    protected abstract static class Base<T extends Comparable<T>> implements Cloneable, Iterable<T> {
        @Note(real = 2) protected transient volatile @Typed(3) List<? super T> items;
        abstract <E extends Exception> T[] pick(@Note("parameter") int first, String... rest) throws E, Error;
    }
    abstract static class Derived extends Base<String> {}

    public static class Sample {
        public static final Object CONSTANT = "constant";
        private static char letter = 'a';
        private final long fixed;
        short small = -2;
        public Sample(long fixed) { if (fixed < 0) throw new IllegalStateException("negative"); this.fixed = fixed; }
        public double sum(byte a, long b, float c, Integer d) { return a + b + c + d + fixed; }
    }

    public interface Service { long twice(int value); default String name() { return "default"; } void fail(); }
    interface Private { int get(); }

    static List<String> sorted(Object[] members) {
        List<String> names = new ArrayList<>();
        for (Object each : members) names.add(each.toString());
        Collections.sort(names);
        return names;
    }

    static void classes() {
        class Local {}
        for (Class<?> each : new Class<?>[] {int.class, void.class, int[][].class, Base[].class, Object.class, Base.class,
                 Note.class, Local.class, new Object() {}.getClass(), Map.Entry.class, ElementType.class}) {
            Check.show(each.toGenericString(), each.getSimpleName(), each.getCanonicalName(), each.getModifiers(), each.getSuperclass(),
                each.getInterfaces(), each.getComponentType(), each.getDeclaringClass(), each.getEnclosingMethod(), each.getNestHost(),
                Object.class.isAssignableFrom(each), each.descriptorString());
        }
        Check.show("packages", String.class.getPackage(), Reflection.class.getPackage(), int.class.getPackage());
        Check.show("nested", sorted(Reflection.class.getDeclaredClasses()));
        Check.show("members", sorted(Sample.class.getDeclaredFields()), sorted(Sample.class.getMethods()), sorted(Sample.class.getConstructors()));
    }

    static void annotations() throws Exception {
        Method pick = Base.class.getDeclaredMethod("pick", int.class, String[].class);
        Field items = Base.class.getDeclaredField("items");
        Note note = Derived.class.getAnnotation(Note.class);
        Check.show("generic", pick.toGenericString(), items.toGenericString(), Derived.class.getGenericSuperclass(), pick.getParameters());
        Check.show("annotations", note.value(), note.numbers(), note.type(), note.kind(), items.getAnnotation(Note.class).real(),
            ((Note) pick.getParameterAnnotations()[0][0]).value(), items.getAnnotatedType().getAnnotations(),
            note.equals(Base.class.getAnnotation(Note.class)));
    }

    static void calls() throws Exception {
        Constructor<Sample> constructor = Sample.class.getConstructor(long.class);
        Sample sample = constructor.newInstance(5);
        Method sum = Sample.class.getMethod("sum", byte.class, long.class, float.class, Integer.class);
        Check.ask("widened", () -> sum.invoke(sample, (byte) 1, 'a', 2L, 3));
        Check.ask("narrowed", () -> sum.invoke(sample, 1, 1, 1, 1));
        Check.ask("too few", () -> sum.invoke(sample));
        Check.ask("wrong receiver", () -> sum.invoke("text", (byte) 1, 1, 1, 1));
        Check.kindOf("null receiver", () -> sum.invoke(null, (byte) 1, 1, 1, 1));
        Check.kindOf("null number", () -> sum.invoke(sample, null, 1, 1, 1));
        Check.ask("throws", () -> constructor.newInstance(-1));
        Check.ask("abstract", () -> Derived.class.getDeclaredConstructor().newInstance());
        Check.ask("overridden", () -> CharSequence.class.getMethod("length").invoke("four"));
        Check.ask("absent", () -> Sample.class.getMethod("absent", int.class));
        double total = 0;
        for (int i = 0; i < 40; i++) total += (Double) sum.invoke(constructor.newInstance(i), (byte) i, i, i, i);
        Check.show("through generated accessors", total);

        Field fixed = Sample.class.getDeclaredField("fixed"), letter = Sample.class.getDeclaredField("letter");
        Check.kindOf("final", () -> fixed.set(sample, 1));
        fixed.setAccessible(true);
        fixed.setInt(sample, 8);
        letter.set(null, 'z');
        Check.show("fields", fixed.get(sample), letter.getInt(null), Sample.class.getDeclaredField("small").getDouble(sample));
        Check.kindOf("static final", () -> Sample.class.getField("CONSTANT").set(null, ""));
        Check.kindOf("closed module", () -> String.class.getDeclaredField("value").setAccessible(true));
    }

    static void arrays() {
        Object longs = Array.newInstance(long.class, 2);
        Array.setChar(longs, 0, 'a');
        Array.set(longs, 1, (byte) -1);
        Check.show("arrays", longs, Array.getDouble(longs, 1), Array.getLength(longs), Array.newInstance(int[].class, 1, 2));
        Check.ask("narrowed", () -> Array.getInt(longs, 0));
        Check.ask("not numbers", () -> Array.getInt(new Object[1], 0));
        Check.attempt("null number", () -> Array.set(longs, 0, null));
        Check.ask("outside", () -> Array.get(longs, 2));
        Check.ask("not an array", () -> Array.getLength("text"));
        Check.ask("of void", () -> Array.newInstance(void.class, 1));
        Check.ask("negative", () -> Array.newInstance(int.class, -1));
        Check.attempt("wrong element", () -> Array.set(new String[1], 0, 1));
    }

    static void proxies() {
        ClassLoader loader = Reflection.class.getClassLoader();
        Service service = (Service) Proxy.newProxyInstance(loader, new Class<?>[] {Service.class}, (proxy, method, arguments) ->
            switch (method.getName()) {
                case "twice" -> 2L * (Integer) arguments[0];
                case "name" -> InvocationHandler.invokeDefault(proxy, method);
                case "toString" -> "a proxy";
                default -> throw new Exception("checked");
            });
        Private other = (Private) Proxy.newProxyInstance(loader, new Class<?>[] {Private.class}, (proxy, method, arguments) -> 4);
        Check.show("proxies", service.twice(21), service.name(), service, Proxy.isProxyClass(service.getClass()),
            service.getClass().getModule().isNamed(), other.get());
        Check.attempt("undeclared", service::fail);
    }

    public static void main(String[] args) throws Exception {
        classes();
        annotations();
        calls();
        arrays();
        proxies();
        var domain = Reflection.class.getProtectionDomain();
        Check.show("code source", domain.getCodeSource(), domain == Check.class.getProtectionDomain(), String.class.getProtectionDomain().getCodeSource());
    }
}
