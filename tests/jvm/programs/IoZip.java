import java.io.*;
import java.net.*;
import java.nio.*;
import java.nio.file.*;
import java.util.*;
import java.util.jar.*;
import java.util.stream.*;
import java.util.zip.*;

/** Checksums, deflating and inflating, and zip, jar and gzip files. */
public class IoZip extends InFolder {
    static Path root;
    static final byte[] DATA = "The quick brown fox jumps over the lazy dog. ".repeat(1000).getBytes();

    static ByteBuffer buffer(boolean direct, int size) {
        return direct ? ByteBuffer.allocateDirect(size) : ByteBuffer.allocate(size);
    }

    static void checksums() {
        for (Checksum sum : List.of(new CRC32(), new Adler32())) {
            sum.update(200);
            sum.update(DATA, 3, 10);
            sum.update(DATA);
            sum.update(buffer(true, DATA.length).put(DATA).position(7));
            show(sum.getClass().getSimpleName(), sum::getValue);
        }
    }

    static void buffers() throws DataFormatException {
        Deflater deflater = new Deflater();
        Inflater inflater = new Inflater();
        for (int kinds = 0; kinds < 4; kinds++) {
            ByteBuffer plain = buffer(kinds % 2 == 1, DATA.length).put(DATA).flip();
            ByteBuffer packed = buffer(kinds / 2 == 1, 1000);
            deflater.reset();
            deflater.setInput(plain);
            deflater.finish();
            deflater.deflate(packed);
            inflater.reset();
            inflater.setInput(packed.flip());
            inflater.inflate(plain.clear().put(0, new byte[DATA.length]));
            show("round trip", () -> plain.flip().equals(ByteBuffer.wrap(DATA)) + " " + inflater.finished()
                    + " " + inflater.getAdler() + " " + deflater.getAdler() + " " + inflater.getBytesWritten());
        }
        deflater.end();
        inflater.end();
    }

    static void dictionaries() {
        byte[] packed = new byte[200], plain = new byte[100];
        Deflater deflater = new Deflater(9);
        deflater.setDictionary(DATA, 0, 45);
        deflater.setInput(DATA, 0, 90);
        deflater.finish();
        Inflater inflater = new Inflater();
        inflater.setInput(packed, 0, deflater.deflate(packed));
        show("needs one", () -> inflater.inflate(plain) + " " + inflater.needsDictionary());
        attempt("the wrong one", () -> inflater.setDictionary(DATA, 1, 45));
        inflater.setDictionary(buffer(true, 45).put(DATA, 0, 45).flip());
        show("inflated", () -> new String(plain, 0, inflater.inflate(plain)));
    }

    static void damage() {
        Inflater inflater = new Inflater();
        inflater.setInput(DATA);
        show("not deflated", () -> inflater.inflate(new byte[10]));
        show("consumed", inflater::getBytesRead);
        show("no such level", () -> new Deflater(12));
        show("not a zip", () -> new ZipFile(Files.write(root.resolve("bad"), DATA).toFile()));
    }

    static void gzip() throws IOException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed, true)) {
            out.write(DATA, 0, 100);
            out.flush();
            out.write(DATA, 100, DATA.length - 100);
        }
        byte[] bytes = packed.toByteArray();
        show("gzip", () -> Arrays.equals(DATA, new GZIPInputStream(new ByteArrayInputStream(bytes)).readAllBytes()));
        show("cut short", () -> new GZIPInputStream(new ByteArrayInputStream(bytes, 0, 50)).readAllBytes());
    }

    static void jars() throws IOException {
        Path path = root.resolve("made.jar");
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(path), manifest)) {
            for (int level : new int[] {0, 1, 9}) {
                out.setLevel(level);
                out.putNextEntry(new JarEntry("level/" + level));
                out.write(DATA);
            }
        }
        try (JarFile jar = new JarFile(path.toFile())) {
            show("manifest", () -> jar.getManifest().getMainAttributes().entrySet());
            for (JarEntry entry : Collections.list(jar.entries()))
                show(entry.getName(), () -> jar.getInputStream(entry).readAllBytes().length + " "
                        + entry.getCrc() + " " + (entry.getCompressedSize() < entry.getSize()));
        }
        try (URLClassLoader loader = new URLClassLoader(new URL[] {path.toUri().toURL()})) {
            show("resource", () -> Arrays.equals(DATA, loader.getResourceAsStream("level/9").readAllBytes()));
            show("no resource", () -> loader.getResourceAsStream("level/5"));
        }
        try (InputStream in = IoZip.class.getResourceAsStream("IoZip.class")) {
            show("on the class path", () -> Integer.toHexString(new DataInputStream(in).readInt()));
        }
    }

    static void remove(Path folder) throws IOException {
        try (Stream<Path> all = Files.walk(folder)) {
            for (Path each : all.sorted(Comparator.reverseOrder()).toList()) Files.delete(each);
        }
    }

    public static void main(String[] args) throws Exception {
        root = Files.createTempDirectory("zip").toRealPath();
        hidden = root.toString();
        try {
            checksums();
            buffers();
            dictionaries();
            damage();
            gzip();
            jars();
        } finally {
            remove(root);
        }
        show("removed", () -> Files.notExists(root));
    }
}
