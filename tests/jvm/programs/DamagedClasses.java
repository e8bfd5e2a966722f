// stress=49999
import java.io.IOException;
import java.lang.annotation.*;
import java.util.*;
import java.util.function.Function;

/** A damaged class file is refused with a LinkageError, and never crashes the VM. */
public class DamagedClasses {
    static final int PUBLIC = Assembler.PUBLIC, STATIC = Assembler.STATIC, FINAL = Assembler.FINAL, ABSTRACT = Assembler.ABSTRACT;

    static Assembler small() {
        return new Assembler(PUBLIC | Assembler.SUPER, "Small", Assembler.OBJECT, "java/io/Serializable").constructor()
            .field(PUBLIC | STATIC, "text", "Ljava/lang/String;").field(0, "numbers", "[J")
            .function("run", "()J", "ldc_w string=hello putstatic field=Small.text:Ljava/lang/String; ldc2_w long=5 lreturn");
    }

    static void load(byte[] bytes) { new Loader().define(null, bytes); }
    static void refused(String label, Assembler source) { Check.kindOf(label, () -> load(source.bytes())); }

    /** Whether it is a VerifyError or a ClassFormatError is up to the VM. */
    static void unverifiable(String label, String code) throws Throwable {
        try {
            Check.show(label, Loader.call(new Loader().define(new Assembler("Bad").function("run", "()I", code)), "run"));
        } catch (VerifyError | ClassFormatError e) {
            Check.show(label, "refused");
        }
    }

    static byte[] changed(byte[] bytes, int at, int to) {
        byte[] copy = bytes.clone();
        copy[at] = (byte) to;
        return copy;
    }

    static void truncations(byte[] whole) {
        Set<String> errors = new TreeSet<>();
        for (int length = 0; length < whole.length; length++) {
            try {
                load(Arrays.copyOf(whole, length));
                errors.add("none");
            } catch (LinkageError e) {
                errors.add(e.getClass().getName());
            }
        }
        Check.show("every truncation", errors);
    }

    /** Some changes are harmless, and the VMs differ on which. Anything but these outcomes ends the program. */
    static void seededChanges(byte[] whole) {
        Random random = new Random(6);
        int refused = 0, changes = 2000;
        for (int i = 0; i < changes; i++) {
            int at = random.nextInt(whole.length);
            try {
                Class<?> loaded = new Loader().define(null, changed(whole, at,
                    i % 2 == 0 ? random.nextInt(256) : whole[at] ^ 1 << random.nextInt(8)));
                loaded.getInterfaces();
                loaded.getModifiers();
                if (i % 8 == 0) loaded.getDeclaredFields();
                if (i % 8 == 1) loaded.getDeclaredMethods();
            } catch (LinkageError | SecurityException e) { // the second if its name is now in java.*
                refused++;
            }
        }
        Check.show("over half of the changes are refused", refused > changes / 2);
    }

    @Retention(RetentionPolicy.RUNTIME) @interface Mark { int[] value(); }

    /** As javac writes it, with attributes that are read only when reflection asks. */
    @Mark(1) record Rich<T>(@Mark({2, 3}) T item) {
        static final String NAME = "rich";
        Runnable task(@Mark(4) int count) throws Exception { return new Runnable() { public void run() {} }; }
    }

    static final List<Function<Class<?>, Object>> QUESTIONS = List.of(Class::getModifiers, Class::getSimpleName,
        Class::getDeclaringClass, Class::getDeclaredClasses, Class::getEnclosingMethod, Class::getNestHost,
        Class::getNestMembers, Class::getRecordComponents, Class::getTypeParameters, Class::getAnnotations,
        Class::getDeclaredFields, Class::getDeclaredMethods, type -> type.getDeclaredConstructors()[0].getParameters());

    /** No code of a changed class is run: tenure-jvm does not check the classes of operands. */
    static void changedAttributes(int changes) throws IOException {
        byte[] whole = Rich.class.getResourceAsStream("DamagedClasses$Rich.class").readAllBytes();
        Random random = new Random(17);
        int answers = 0;
        for (int i = 0; i < changes; i++) {
            int at = whole.length - 1 - random.nextInt(i % 2 == 0 ? 150 : whole.length);
            Class<?> loaded;
            try {
                loaded = new Loader().define(null, changed(whole, at, whole[at] ^ 1 << random.nextInt(8)));
            } catch (LinkageError e) {
                continue;
            }
            for (var question : QUESTIONS) {
                try {
                    question.apply(loaded);
                    answers++;
                } catch (LinkageError | AnnotationFormatError | RuntimeException | InternalError e) {
                    // java.base parses some attributes itself, and has its own ways to complain
                }
            }
        }
        Check.show("reflection outlives changed attributes", answers > 0);
    }

    static class Plain {}

    /** The file ends with its SourceFile, NestHost and InnerClasses, and all but the last two bytes are indexes or lengths. */
    static void lastAttributes() throws IOException {
        byte[] whole = Plain.class.getResourceAsStream("DamagedClasses$Plain.class").readAllBytes();
        for (int back = 3; back <= 32; back++) {
            byte[] damaged = changed(whole, whole.length - back, 0x7f);
            Check.kindOf("an attribute's byte", () -> load(damaged));
        }
    }

    public static void main(String[] args) throws Throwable {
        byte[] whole = small().bytes();
        Check.ask("whole", () -> Loader.call(new Loader().define(null, whole), "run"));
        truncations(whole);
        seededChanges(whole);
        lastAttributes();
        changedAttributes(Integer.getInteger("changes", 300));
        Check.attempt("extra bytes", () -> new Loader().define("Small", Arrays.copyOf(whole, whole.length + 1)));
        Check.attempt("magic", () -> new Loader().define("Small", changed(whole, 0, 0)));
        Check.kindOf("constant tag", () -> load(changed(whole, 10, 2)));
        Check.kindOf("a zero in text", () -> load(changed(whole, 13, 0)));
        Check.kindOf("no constants", () -> load(changed(whole, 9, 0)));
        refused("too new", small().version(62));
        refused("too old", small().version(44));
        refused("class name", new Assembler("a;b"));
        refused("array as superclass", new Assembler(PUBLIC, "A", "[I"));
        refused("final and abstract", new Assembler(FINAL | ABSTRACT, "A", Assembler.OBJECT));
        refused("an interface twice", new Assembler(PUBLIC, "A", Assembler.OBJECT, "java/lang/Cloneable", "java/lang/Cloneable"));
        refused("field name", small().field(0, "a.b", "I"));
        refused("void field", small().field(0, "a", "V"));
        refused("public and private", small().field(3, "a", "I"));
        refused("a field twice", small().field(0, "numbers", "[J"));
        refused("a method twice", small().constructor());
        refused("descriptor", small().function("a", "(L;)V", "return"));
        refused("no code", small().function("a", "()V", null));
        refused("native with code", small().method(Assembler.NATIVE, "a", "()V", "return"));
        refused("static constructor", small().function("<init>", "(I)V", "return"));
        refused("too few locals", small().function("a", "(JJJ)V", "return"));
        unverifiable("unknown opcode", "203 iconst_0 ireturn");
        unverifiable("off the end", "iconst_0");
        unverifiable("cut instruction", "iconst_0 sipush 1");
        unverifiable("underflow", "iadd ireturn");
        unverifiable("overflow", "iconst_0 ".repeat(17).concat("ireturn"));
        unverifiable("no such local", "iload 9 ireturn");
        unverifiable("jump outside", "goto #100");
        unverifiable("jump into an instruction", "goto #4 sipush #0 ireturn");
        unverifiable("int as an object", "iconst_1 arraylength ireturn");
        unverifiable("object as an int", "aconst_null ireturn");
        unverifiable("object in a local as an int", "aconst_null astore_0 iload_0 ireturn");
        unverifiable("object in a local as half a long", "lconst_0 lstore_0 aconst_null astore_1 lload_0 l2i ireturn");
        unverifiable("object as half a long", "iconst_0 aconst_null l2i ireturn");
        unverifiable("stacks that differ", "iconst_0 iconst_0 ifeq >JOIN iconst_0 JOIN: ireturn");
        unverifiable("wrong kind of constant", "getstatic class=Bad ireturn");
    }
}
