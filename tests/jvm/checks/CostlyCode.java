/** Calls a method whose translation costs the square of its length or more, in time or in memory. */
public class CostlyCode {
    /** Each store makes another map. */
    static String stores(int count) {
        StringBuilder code = new StringBuilder();
        for (int i = 0; i < count; i++) code.append("aconst_null wide astore #").append(i).append(' ');
        return code.toString();
    }

    /** Each pass finds one more of these to be reachable. */
    static String backwardJumps(int count) {
        return "goto_w >>LAST return nop nop " + "goto #-3 ".repeat(count) + "LAST: goto #-3";
    }

    public static void main(String[] args) throws Throwable {
        Assembler source = new Assembler("Costly");
        String code = switch (args[0]) {
            case "maps" -> { source.locals(65000); yield stores(13000) + "return"; }
            case "targets" -> { source.locals(65000); yield "goto #3 ".repeat(21000) + "return"; }
            case "passes" -> backwardJumps(21000);
            case "handlers" -> { source.handlers(65000); yield "nop ".repeat(65000) + "return athrow"; }
            case "depth" -> { source.stack(30000); yield "iconst_0 ".repeat(30000) + backwardJumps(11000); }
            default -> { source.locals(13000); yield stores(13000) + "return"; } // the most that javac could write
        };
        Loader.call(new Loader().define(source.function("run", "()V", code)), "run");
        System.out.println("it returned");
    }
}
