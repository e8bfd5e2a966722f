import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Writes class files that javac will not. Code is words between spaces: a mnemonic, `LABEL:`, or an
 * operand. An operand is a byte (`7`), two bytes (`#300`), a jump's distance in two or four (`>LABEL`,
 * `>>LABEL`), or a constant's index: `class=NAME`, `string=TEXT`, `long=NUMBER`, or `field=`,
 * `method=` or `interface=` with `OWNER.NAME:DESCRIPTOR`.
 */
final class Assembler {
    static final int PUBLIC = 1, PRIVATE = 2, PROTECTED = 4, STATIC = 8, FINAL = 0x10, SUPER = 0x20,
        NATIVE = 0x100, INTERFACE = 0x200, ABSTRACT = 0x400;
    static final String OBJECT = "java/lang/Object";

    private static final List<String> MNEMONICS = Arrays.asList(("nop aconst_null iconst_m1 iconst_0 "
        + "iconst_1 iconst_2 iconst_3 iconst_4 iconst_5 lconst_0 lconst_1 fconst_0 fconst_1 fconst_2 "
        + "dconst_0 dconst_1 bipush sipush ldc ldc_w ldc2_w iload lload fload dload aload iload_0 iload_1 "
        + "iload_2 iload_3 lload_0 lload_1 lload_2 lload_3 fload_0 fload_1 fload_2 fload_3 dload_0 dload_1 "
        + "dload_2 dload_3 aload_0 aload_1 aload_2 aload_3 iaload laload faload daload aaload baload caload "
        + "saload istore lstore fstore dstore astore istore_0 istore_1 istore_2 istore_3 lstore_0 lstore_1 "
        + "lstore_2 lstore_3 fstore_0 fstore_1 fstore_2 fstore_3 dstore_0 dstore_1 dstore_2 dstore_3 "
        + "astore_0 astore_1 astore_2 astore_3 iastore lastore fastore dastore aastore bastore castore "
        + "sastore pop pop2 dup dup_x1 dup_x2 dup2 dup2_x1 dup2_x2 swap iadd ladd fadd dadd isub lsub fsub "
        + "dsub imul lmul fmul dmul idiv ldiv fdiv ddiv irem lrem frem drem ineg lneg fneg dneg ishl lshl "
        + "ishr lshr iushr lushr iand land ior lor ixor lxor iinc i2l i2f i2d l2i l2f l2d f2i f2l f2d d2i "
        + "d2l d2f i2b i2c i2s lcmp fcmpl fcmpg dcmpl dcmpg ifeq ifne iflt ifge ifgt ifle if_icmpeq "
        + "if_icmpne if_icmplt if_icmpge if_icmpgt if_icmple if_acmpeq if_acmpne goto jsr ret tableswitch "
        + "lookupswitch ireturn lreturn freturn dreturn areturn return getstatic putstatic getfield "
        + "putfield invokevirtual invokespecial invokestatic invokeinterface invokedynamic new newarray "
        + "anewarray arraylength athrow checkcast instanceof monitorenter monitorexit wide multianewarray "
        + "ifnull ifnonnull goto_w jsr_w").split(" "));
    private static final Map<String, Integer> OPCODES = new HashMap<>();
    static {
        for (String each : MNEMONICS) OPCODES.put(each, OPCODES.size());
    }

    private static final class Bytes extends ByteArrayOutputStream {
        int count;
        Bytes u1(int value) { write(value); return this; }
        Bytes u2(int value) { return u1(value >> 8).u1(value); }
        Bytes u4(int value) { return u2(value >> 16).u2(value); }
        Bytes add(Bytes other) { writeBytes(other.toByteArray()); return this; }
        Bytes list(Bytes other) { return u2(other.count).add(other); }
        Bytes entry() { count++; return this; }
    }

    final String name;
    private final Bytes pool = new Bytes().entry(), header = new Bytes(), fields = new Bytes(),
        methods = new Bytes(), bootstraps = new Bytes();
    private final Map<String, Integer> indexes = new HashMap<>();
    private final String parent;
    private int version = 49; // the last that needs no stack maps
    private int locals = 4, stack = 16, handlers = 0;

    Assembler(String name) { this(PUBLIC | SUPER, name, OBJECT); }

    Assembler(int flags, String name, String parent, String... interfaces) {
        this.name = name;
        this.parent = parent;
        header.u2(flags).u2(type(name)).u2(type(parent)).u2(interfaces.length);
        for (String each : interfaces) header.u2(type(each));
    }

    Assembler version(int major) { version = major; return this; }
    Assembler locals(int count) { locals = count; return this; }
    Assembler stack(int depth) { stack = depth; return this; }

    /** Each catches everything in a method, and leads to its last byte. */
    Assembler handlers(int count) { handlers = count; return this; }

    Assembler field(int flags, String name, String descriptor) {
        fields.entry().u2(flags).u2(text(name)).u2(text(descriptor)).u2(0);
        return this;
    }

    Assembler constructor() {
        String call = "aload_0 invokespecial method=".concat(parent).concat(".<init>:()V return");
        return method(PUBLIC, "<init>", "()V", call);
    }

    Assembler function(String name, String descriptor, String code) {
        return method(PUBLIC | STATIC, name, descriptor, code);
    }

    /** `code` may be null. */
    Assembler method(int flags, String name, String descriptor, String code) {
        methods.entry().u2(flags).u2(text(name)).u2(text(descriptor)).u2(code == null ? 0 : 1);
        if (code == null) return this;
        Map<String, Integer> labels = new HashMap<>();
        if (code.contains(" >")) assemble(code, labels);
        Bytes body = assemble(code, labels);
        Bytes table = new Bytes();
        while (table.count < handlers) table.entry().u2(0).u2(body.size() - 1).u2(body.size() - 1).u2(0);
        methods.u2(text("Code")).u4(12 + body.size() + table.size()).u2(stack).u2(locals).u4(body.size()).add(body)
            .list(table).u2(0);
        return this;
    }

    /** The operand for a dynamic constant (17) or call site (18) with a static bootstrap method. */
    String dynamic(int tag, String nameAndType, String bootstrap) {
        int handle = constant(new Bytes().u1(15).u1(6).u2(member(10, bootstrap)));
        int index = constant(new Bytes().u1(tag).u2(bootstraps.count).u2(nameAndType(nameAndType)));
        bootstraps.entry().u2(handle).u2(0);
        return "#".concat(Integer.toString(index));
    }

    byte[] bytes() {
        Bytes attributes = new Bytes();
        if (bootstraps.count > 0)
            attributes.entry().u2(text("BootstrapMethods")).u4(2 + bootstraps.size()).list(bootstraps);
        return new Bytes().u4(0xcafebabe).u4(version).list(pool).add(header).list(fields).list(methods)
            .list(attributes).toByteArray();
    }

    private Bytes assemble(String code, Map<String, Integer> labels) {
        Bytes out = new Bytes();
        int start = 0;
        for (String word : code.split(" ")) {
            if (OPCODES.containsKey(word)) {
                start = out.size();
                out.u1(OPCODES.get(word));
            } else if (word.endsWith(":")) labels.put(word.substring(0, word.length() - 1), out.size());
            else if (word.startsWith(">>")) out.u4(labels.getOrDefault(word.substring(2), 0) - start);
            else if (word.startsWith(">")) out.u2(labels.getOrDefault(word.substring(1), 0) - start);
            else if (word.startsWith("#")) out.u2(Integer.parseInt(word.substring(1)));
            else if (word.contains("=")) out.u2(operand(word.split("=")[0], word.split("=")[1]));
            else out.u1(Integer.parseInt(word));
        }
        return out;
    }

    private int operand(String kind, String value) {
        return switch (kind) {
            case "class" -> type(value);
            case "string" -> constant(new Bytes().u1(8).u2(text(value)));
            case "long" -> wideConstant(Long.parseLong(value));
            case "field" -> member(9, value);
            case "method" -> member(10, value);
            case "interface" -> member(11, value);
            default -> throw new IllegalArgumentException(kind);
        };
    }

    private int wideConstant(long value) {
        pool.u1(5).u4((int) (value >> 32)).u4((int) value).entry().entry();
        return pool.count - 2;
    }

    private int member(int tag, String member) {
        int dot = member.indexOf('.');
        return constant(new Bytes().u1(tag).u2(type(member.substring(0, dot)))
            .u2(nameAndType(member.substring(dot + 1))));
    }

    private int nameAndType(String pair) {
        return constant(new Bytes().u1(12).u2(text(pair.split(":")[0])).u2(text(pair.split(":")[1])));
    }

    private int type(String name) { return constant(new Bytes().u1(7).u2(text(name))); }

    private int text(String ascii) {
        Bytes entry = new Bytes().u1(1).u2(ascii.length());
        entry.writeBytes(ascii.getBytes(java.nio.charset.StandardCharsets.ISO_8859_1));
        return constant(entry);
    }

    private int constant(Bytes entry) {
        Integer known = indexes.putIfAbsent(entry.toString(java.nio.charset.StandardCharsets.ISO_8859_1), pool.count);
        return known != null ? known : pool.add(entry).entry().count - 1;
    }
}
