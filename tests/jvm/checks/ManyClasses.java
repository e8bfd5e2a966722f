import java.io.BufferedReader;
import java.io.FileReader;

/** Loads and runs COUNT classes, each with a name, a constant and a loader of its own. Prints the peak resident KiB. */
public class ManyClasses {
    public static void main(String[] args) throws Exception {
        byte[] bytes = new Assembler("Class000000").field(Assembler.STATIC, "text", "Ljava/lang/String;")
            .function("<clinit>", "()V", "ldc_w string=Class000000 putstatic field=Class000000.text:Ljava/lang/String; return").bytes();
        int digits = new String(bytes, "ISO-8859-1").indexOf("000000");
        for (int i = Integer.parseInt(args[0]); i > 0; i--) {
            for (int place = 0, rest = i; place < 6; place++, rest /= 10) bytes[digits + place] = (byte) ('0' + rest % 10);
            Class<?> made = new Loader().define(null, bytes);
            Class.forName(made.getName(), true, made.getClassLoader());
        }
        try (BufferedReader status = new BufferedReader(new FileReader("/proc/self/status"))) {
            for (String line; (line = status.readLine()) != null;)
                if (line.startsWith("VmHWM:")) System.out.println(line.substring(6, line.length() - 2).trim());
        }
    }
}
