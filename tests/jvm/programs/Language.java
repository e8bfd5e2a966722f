// stress=9973
import java.io.Serializable;
import java.util.*;
import java.util.function.*;

/** Lambdas, string concatenation, records, enums, sealed and nested classes. */
public class Language {
    sealed interface Shape permits Circle, Box {}
    record Circle(double radius) implements Shape {
        Circle { if (radius < 0) throw new IllegalArgumentException("radius"); }
    }
    record Box<T>(T content, long size, char mark, boolean open) implements Shape {}

    enum Operator implements IntBinaryOperator {
        PLUS { public int applyAsInt(int a, int b) { return a + b; } },
        TIMES { public int applyAsInt(int a, int b) { return a * b; } };
    }

    interface Greeter {
        private String secret() { return "private"; }
        default String greet() { return secret(); }
        static String make() { return "static"; }
    }
    interface Loud extends Greeter { default String greet() { return Greeter.super.greet().toUpperCase(); } }
    static class Animal implements Cloneable {
        String name = "animal";
        Object self() { return name; }
        @Override public Animal clone() throws CloneNotSupportedException { return (Animal) super.clone(); }
    }
    static class Dog extends Animal implements Loud {
        String name = "dog";
        @Override String self() { Supplier<Object> inherited = super::self; return name + inherited.get(); }
    }

    private int hidden = 7;
    class Inner { int peek() { return hidden++; } }

    static void lambdas(long big, double real, String text) {
        Supplier<String> capturing = () -> text + big + real;
        Function<Integer, Function<Integer, Integer>> curried = a -> b -> a - b;
        IntFunction<int[]> array = int[]::new;
        Function<String, StringBuilder> constructor = StringBuilder::new;
        ToLongFunction<String> widened = String::length;
        BiFunction<String, String, List<String>> varargs = Arrays::asList;
        Runnable marked = (Runnable & Serializable & Cloneable) () -> {};
        Check.show("lambdas", capturing.get(), curried.apply(5).apply(3), array.apply(2), constructor.apply("made"),
            widened.applyAsLong(text), varargs.apply("a", "b"), marked instanceof Serializable, marked instanceof Cloneable,
            marked.getClass().isHidden(), marked.getClass().getNestHost());
    }

    public static void main(String[] args) throws Exception {
        lambdas(1L << 40, 0.5, "text");
        byte b = -1; short s = -2; char c = '\u20ac'; float f = 1.5f; long j = Long.MIN_VALUE; Object none = null;
        Check.show("concatenation", "b" + b + s + f + j + none + true, ("\1" + c + "\2\0\ud83d\ude00").chars().boxed().toList());
        Check.show("constants", "a" + "b" == "ab", "\0\u00e9\u20ac\ud83d\ude00".hashCode(), """
            text\tblock""");

        Shape shape = new Box<>(new Circle(2), 3, 'x', true);
        Check.show("records", shape, shape.equals(new Box<>(new Circle(2), 3, 'x', true)), shape.hashCode(),
            new Circle(Double.NaN).equals(new Circle(Double.NaN)), shape instanceof Box<?> box && box.size() == 3);
        Check.ask("compact constructor", () -> new Circle(-1));
        Check.show("components", Box.class.isRecord(), Box.class.getRecordComponents(), Box.class.getRecordComponents()[0].getGenericType());
        Check.show("sealed", Shape.class.isSealed(), Shape.class.getPermittedSubclasses(), Circle.class.isSealed());

        for (Operator each : Operator.values())
            Check.show(each.name(), each.applyAsInt(3, 4), switch (each) { case PLUS -> '+'; case TIMES -> '*'; }, each.getDeclaringClass());
        Check.show("enum collections", EnumSet.complementOf(EnumSet.of(Operator.PLUS)), new EnumMap<>(Map.of(Operator.valueOf("TIMES"), 1)));
        Check.ask("no such constant", () -> Operator.valueOf("MINUS"));

        Animal dog = new Dog(), twin = dog.clone();
        Check.show("dispatch", dog.self(), dog.name, ((Greeter) dog).greet(), Greeter.make(), twin != dog, twin.self());
        Language outer = new Language();
        class Local { int twice() { return outer.new Inner().peek() * 2 + b; } }
        Check.show("nested", new Local().twice(), new Object() { int get() { return outer.hidden; } }.get());
        Check.attempt("assertions are off", () -> { assert false; });
    }
}
