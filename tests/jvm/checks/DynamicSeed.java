import java.io.FileOutputStream;
import java.io.IOException;

/** Writes a seed for the fuzzer with dynamic constants, which javac does not use. */
public class DynamicSeed {
    public static void main(String[] args) throws IOException {
        Assembler source = new Assembler("Dynamic").version(55);
        String bootstrap = "Dynamic.make:(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)J";
        source.function("run", "()J", String.join(" ", "ldc_w", source.dynamic(17, "text:Ljava/lang/String;", bootstrap),
            "ldc2_w", source.dynamic(17, "number:J", bootstrap), "lreturn"));
        try (FileOutputStream out = new FileOutputStream(args[0])) {
            out.write(source.bytes());
        }
    }
}
