// stress=4999
import java.lang.invoke.*;

/** The bytecodes, and the uses of them, that javac does not emit. */
public class Bytecodes {
    public static void ints(int a, int b, int c, int d, int e, int f) { Check.show("  ints", a, b, c, d, e, f); }
    public static void objects(Object a, Object b, Object c, Object d, Object e, Object f) { Check.show("  objects", a, b, c, d, e, f); }
    public static void around(long a, int b, long c) { Check.show("  long, int, long", a, b, c); }
    public static void inside(Object a, long b, Object c) { Check.show("  object, long, object", a, b, c); }
    public static void longs(long a, long b, long c) { Check.show("  longs", a, b, c); }
    public static Object fresh(int value) { return new StringBuilder().append(value); }

    static void run(String label, String result, String code) {
        Assembler source = new Assembler("Made").locals(code.contains("wide") ? 400 : 4);
        Check.ask(label, () -> Loader.call(new Loader().define(source.function("run", "()".concat(result), code)), "run"));
    }

    /** A collection comes between each shuffle and its use, so a wrong map of the frame shows. */
    static void shuffles() {
        String ints = "iconst_1 iconst_2 iconst_3 iconst_4 ";
        String objects = ints.replace(" ", " invokestatic method=Bytecodes.fresh:(I)Ljava/lang/Object; ");
        String collect = " invokestatic method=java/lang/System.gc:()V ";
        for (String each : new String[] {"dup dup", "dup_x1 dup_x1", "dup_x2 dup_x2", "dup2", "dup2_x1", "dup2_x2",
                 "swap dup2", "pop dup2 dup", "pop2 dup2 dup2", "dup_x2 pop swap nop dup2_x2"}) {
            run(each, "V", ints + each + " invokestatic method=Bytecodes.ints:(IIIIII)V " + objects + each + collect
                + "invokestatic method=Bytecodes.objects:(" + "Ljava/lang/Object;".repeat(6) + ")V return");
        }
        String big = "ldc2_w long=-81985529216486896 ";
        run("dup2_x1 of a long", "V", "iconst_5 " + big + "dup2_x1 invokestatic method=Bytecodes.around:(JIJ)V return");
        run("dup2_x2 of longs", "V", "lconst_1 " + big + "dup2_x2 invokestatic method=Bytecodes.longs:(JJJ)V return");
        run("dup_x2 over a long", "V", big + "iconst_1 invokestatic method=Bytecodes.fresh:(I)Ljava/lang/Object; dup_x2"
            + collect + "invokestatic method=Bytecodes.inside:(Ljava/lang/Object;JLjava/lang/Object;)V return");
        run("swap of locals, stored back", "I", "iconst_1 istore_0 iconst_5 istore_1 iload_0 iload_1 swap istore_1 "
            + "istore_0 iload_0 bipush 10 imul iload_1 iadd ireturn");
        run("dup of a local that changes", "I", "iconst_3 istore_0 iload_0 dup iinc 0 4 iload_0 iadd iadd ireturn");
    }

    static void wideAndJumps() {
        run("wide int", "I", "iconst_5 wide istore #300 wide iinc #300 #-30000 wide iload #300 ireturn");
        run("wide long", "J", "ldc2_w long=1234567890123 wide lstore #398 wide lload #398 lreturn");
        run("wide float", "F", "fconst_2 wide fstore #256 wide fload #256 freturn");
        run("wide double", "D", "dconst_1 wide dstore #255 wide dload #255 dreturn");
        run("wide object", "Ljava/lang/Object;", "iconst_4 invokestatic method=Bytecodes.fresh:(I)Ljava/lang/Object; "
            + "wide astore #399 invokestatic method=java/lang/System.gc:()V wide aload #399 areturn");
        run("goto_w", "I", "iconst_0 istore_0 goto_w >>TEST BODY: iinc 0 3 TEST: iload_0 bipush 10 if_icmpgt >END "
            + "goto_w >>BODY END: iload_0 ireturn");
        run("a loop with operands across it", "I", "iconst_1 iconst_5 TOP: swap iconst_2 imul swap iconst_1 isub dup "
            + "ifne >TOP pop ireturn");
        run("code reached only from below", "I", "goto >LAST FIRST: iconst_2 iadd ireturn LAST: iconst_5 goto >FIRST");
        run("dead code with operands", "I", "goto >END sipush #-21846 bipush 170 pop2 END: iconst_1 ireturn");
        run("lcmp as a value", "I", "lconst_0 lconst_1 lcmp dup ifeq >END iconst_5 imul END: ireturn");
        run("fcmpg of NaN", "I", "fconst_0 fconst_0 fdiv dup fconst_1 fcmpg swap fconst_1 fcmpl isub ireturn");
        run("a switch that goes backwards", "I", "iconst_0 istore_0 TOP: iinc 0 1 iload_0 tableswitch 0 >>END #0 #1 #0 #2 "
            + ">>TOP >>TOP END: iload_0 ireturn");
        run("an object or an int, by the path", "I", "iconst_1 ifeq >INT aconst_null astore_0 goto >JOIN INT: iconst_1 "
            + "istore_0 JOIN: invokestatic method=java/lang/System.gc:()V iconst_2 ireturn");
    }

    static void narrowing() {
        run("a byte result", "B", "sipush #384 ireturn");
        run("bastore to bytes", "I", "iconst_1 newarray 8 dup iconst_0 sipush #511 bastore iconst_0 baload ireturn");
        run("a monitor by way of the stack", "Ljava/lang/String;", "ldc_w string=lock dup monitorenter dup monitorexit areturn");
    }

    static int bootstrapped;

    public static Object constant(MethodHandles.Lookup lookup, String name, Class<?> type) {
        bootstrapped++;
        if (name.equals("fails")) throw new IllegalStateException("in a bootstrap");
        return type == long.class ? (Object) (1L << 40) : type == float.class ? (Object) 1.5f : name.equals("nothing") ? null : name;
    }

    public static CallSite site(MethodHandles.Lookup lookup, String name, MethodType type) {
        bootstrapped++;
        if (name.equals("fails")) throw new IllegalStateException("in a bootstrap");
        return new ConstantCallSite(MethodHandles.constant(String.class, name).asType(type));
    }

    static void dynamic(int tag, String nameAndType, String code) {
        String start = "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;";
        Assembler source = new Assembler("Dynamic").version(55);
        String operand = source.dynamic(tag, nameAndType, tag == 17
            ? "Bytecodes.constant:" + start + "Ljava/lang/Class;)Ljava/lang/Object;"
            : "Bytecodes.site:" + start + "Ljava/lang/invoke/MethodType;)Ljava/lang/invoke/CallSite;");
        String result = nameAndType.split(":")[1].replace("()", "");
        Class<?> made = new Loader().define(source.function("run", "()" + result, code.replace("@", operand)));
        bootstrapped = 0;
        for (int i = 0; i < 2; i++) {
            if (nameAndType.startsWith("fails")) Check.kindOf(nameAndType, () -> Loader.call(made, "run"));
            else Check.ask(nameAndType, () -> Loader.call(made, "run"));
        }
        Check.show("  bootstraps", bootstrapped);
    }

    public static void main(String[] args) {
        shuffles();
        wideAndJumps();
        narrowing();
        dynamic(17, "text:Ljava/lang/String;", "ldc_w @ areturn");
        dynamic(17, "nothing:Ljava/lang/String;", "ldc_w @ areturn");
        dynamic(17, "big:J", "ldc2_w @ lreturn");
        dynamic(17, "real:F", "ldc_w @ freturn");
        dynamic(17, "fails:Ljava/lang/String;", "ldc_w @ areturn");
        dynamic(18, "site:()Ljava/lang/Object;", "invokedynamic @ #0 areturn");
        dynamic(18, "fails:()Ljava/lang/Object;", "invokedynamic @ #0 areturn");
    }
}
