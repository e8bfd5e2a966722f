import java.io.*;
import java.util.*;

/** java.io's streams, RandomAccessFile and File, with their errors. */
public class IoStreams extends InFolder {
    static File root;

    static File file(String name) {
        return new File(root, name);
    }

    /** Its own field must not be taken for the one that it inherits. */
    static class Shadowing extends FileInputStream {
        final String fd = "not a descriptor";

        Shadowing(File file) throws IOException {
            super(file);
        }
    }

    static void streams() throws IOException {
        try (FileOutputStream out = new FileOutputStream(file("a"))) {
            out.write(0x1ff);
            out.write("-hello-".getBytes(), 1, 5);
            out.getFD().sync();
            attempt("write out of bounds", () -> out.write(new byte[2], 1, 2));
            attempt("write null", () -> out.write(null, 0, 0));
        }
        FileOutputStream out = new FileOutputStream(file("a"), true);
        out.write(" world".getBytes());
        out.close();
        attempt("write closed", () -> out.write(1));
        attempt("write nothing closed", () -> out.write(new byte[0]));
        attempt("sync closed", () -> out.getFD().sync());

        FileInputStream in = new Shadowing(file("a"));
        show("available", in::available);
        show("first", in::read);
        show("skip", () -> in.skip(6));
        show("skip before the start", () -> in.skip(-100));
        show("rest", () -> new String(in.readAllBytes()));
        show("end", () -> in.read() + " " + in.read(new byte[1]) + " " + in.read(new byte[0]));
        show("past the end", () -> in.skip(5) + " " + in.available());
        show("read out of bounds", () -> in.read(new byte[2], 1, Integer.MAX_VALUE));
        in.close();
        in.close();
        show("read closed", in::read);
        show("available closed", in::available);
        show("missing", () -> new FileInputStream(file("missing")));
        show("read a folder", () -> new FileInputStream(root));
        show("write a folder", () -> new FileOutputStream(root));
        show("through a file", () -> new FileOutputStream(file("a/b")));
        try (FileOutputStream full = new FileOutputStream("/dev/full")) {
            attempt("no space", () -> full.write(new byte[10]));
        }
    }

    static void largeTransfers() throws IOException {
        byte[] bytes = new byte[300_000], back = new byte[bytes.length + 10];
        for (int i = 0; i < bytes.length; i += 97) bytes[i] = (byte) i;
        try (OutputStream out = new FileOutputStream(file("large"))) {
            out.write(bytes);
        }
        try (InputStream in = new FileInputStream(file("large"))) {
            show("one read", () -> in.read(back, 3, back.length - 3));
        }
        show("same", () -> Arrays.equals(bytes, Arrays.copyOfRange(back, 3, bytes.length + 3)));
    }

    static void randomAccess() throws IOException {
        try (RandomAccessFile file = new RandomAccessFile(file("random"), "rwd")) {
            file.writeInt(42);
            file.writeUTF("na\u00efve");
            file.seek(100);
            file.writeLong(-7);
            file.seek(0);
            show("values", () -> file.readInt() + " " + file.readUTF().hashCode());
            show("place", () -> file.getFilePointer() + " of " + file.length());
            file.setLength(6);
            show("shortened", () -> file.getFilePointer() + " of " + file.length());
            show("too few", file::readLong);
            attempt("negative seek", () -> file.seek(-1));
            attempt("negative length", () -> file.setLength(-1));
        }
        try (RandomAccessFile file = new RandomAccessFile(file("random"), "r")) {
            attempt("read-only", () -> file.write(1));
        }
        show("missing", () -> new RandomAccessFile(file("missing"), "r"));
    }

    static void files() {
        File made = file("x/y/made"), moved = file("x/moved");
        show("no parent", made::createNewFile);
        show("mkdirs", () -> made.getParentFile().mkdirs() + " " + file("x").mkdir());
        show("create", () -> made.createNewFile() + " " + made.createNewFile());
        show("kind", () -> made.isFile() + " " + made.isDirectory() + " " + file("x").isDirectory());
        show("length", () -> file("a").length() + " " + file("missing").length());
        show("time", () -> made.setLastModified(1234567890123L) + " " + made.lastModified());
        show("no time", () -> moved.setLastModified(1) + " " + moved.lastModified());
        show("execute", () -> made.canExecute() + " " + made.setExecutable(true) + " " + made.canExecute());
        show("permissions", () -> made.setReadOnly() + " " + made.canRead() + " " + moved.setWritable(true));
        show("rename", () -> made.renameTo(moved) + " " + made.exists() + " " + made.renameTo(moved));
        show("list", () -> new TreeSet<>(List.of(file("x").list())) + " " + moved.list());
        show("delete", () -> file("x").delete() + " " + moved.delete() + " " + moved.delete());
        show("space", () -> (root.getTotalSpace() > 0) + " " + moved.getUsableSpace());
        for (String name : List.of("x/./y/..", "x/no/../such/./file", "a/b/../c"))
            show("canonical", () -> file(name).getCanonicalPath());
        show("long name", () -> file("n".repeat(300)).createNewFile());
    }

    static void remove(File file) {
        if (file.isDirectory()) for (File each : file.listFiles()) remove(each);
        file.delete();
    }

    public static void main(String[] args) throws IOException {
        root = File.createTempFile("streams", "").getCanonicalFile();
        hidden = root.toString();
        if (!root.delete() || !root.mkdir()) throw new IOException("no temporary folder");
        try {
            streams();
            largeTransfers();
            randomAccess();
            files();
        } finally {
            remove(root);
        }
        show("removed", () -> !root.exists());
        show("console", System::console);
        show("standard input", FileDescriptor.in::valid);
    }
}
