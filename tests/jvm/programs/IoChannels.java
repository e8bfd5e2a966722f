import static java.nio.file.StandardOpenOption.*;

import java.io.*;
import java.nio.*;
import java.nio.channels.*;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.*;
import java.util.*;
import java.util.stream.*;

/** File channels, direct and mapped buffers, locks, and threads that are blocked in a pipe. */
public class IoChannels extends InFolder {
    static Path root;

    static ByteBuffer bytes(String text) {
        return ByteBuffer.wrap(text.getBytes());
    }

    static String text(ByteBuffer buffer) {
        byte[] bytes = new byte[buffer.flip().remaining()];
        buffer.get(bytes);
        return new String(bytes);
    }

    static FileChannel open(String name) throws IOException {
        return FileChannel.open(root.resolve(name), CREATE, READ, WRITE);
    }

    static void readingAndWriting() throws IOException {
        FileChannel channel = open("a");
        show("write", () -> channel.write(bytes("hello ")));
        show("gather", () -> channel.write(new ByteBuffer[] {bytes("wide "), bytes("world")}));
        show("write at", () -> channel.write(bytes("J"), 0) + " " + channel.position());
        ByteBuffer direct = ByteBuffer.allocateDirect(5), heap = ByteBuffer.allocate(50);
        show("read at", () -> channel.read(direct, 6) + " " + text(direct));
        show("scatter", () -> channel.position(0).read(new ByteBuffer[] {direct.clear(), heap}));
        show("parts", () -> text(direct) + "|" + text(heap));
        show("end", () -> channel.read(heap.clear()));
        show("truncate", () -> channel.truncate(10).size() + " " + channel.position());
        channel.force(true);
        channel.force(false);
        channel.close();
        show("closed", channel::size);
        try (FileOutputStream out = new FileOutputStream(root.resolve("a").toFile(), true)) {
            show("a stream's channel", () -> out.getChannel().position());
        }
    }

    static void transfers() throws IOException {
        try (FileChannel from = open("a"); FileChannel to = open("b");
                FileChannel appending = FileChannel.open(root.resolve("b"), APPEND)) {
            show("to", () -> from.transferTo(6, 100, to));
            show("from", () -> to.transferFrom(from, 4, 5));
            show("to the end", () -> from.transferTo(0, 2, appending));
        }
        show("transferred", () -> Files.readString(root.resolve("b")));
    }

    static void mapping() throws IOException {
        try (FileChannel channel = open("mapped")) {
            MappedByteBuffer shared = channel.map(MapMode.READ_WRITE, 5000, 10_000);
            shared.putLong(8, 0x0102030405060708L);
            shared.force();
            channel.map(MapMode.PRIVATE, 5000, 16).putLong(8, -1);
            MappedByteBuffer seen = channel.map(MapMode.READ_ONLY, 5008, 8);
            show("mapped", () -> channel.size() + " " + Long.toHexString(seen.getLong(0)));
            show("loaded", () -> seen.load().isLoaded());
            show("read-only", () -> seen.put((byte) 1));
        }
        System.gc();
    }

    static void locks() throws IOException {
        try (FileChannel first = open("a"); FileChannel second = open("a")) {
            FileLock lock = first.lock(0, 4, false);
            show("overlapping", second::tryLock);
            show("beside", () -> second.tryLock(4, 4, true).isShared());
            lock.release();
            show("released", () -> lock.isValid() + " " + second.lock(0, 4, false).isValid());
        }
    }

    /** A collection must not wait for the reader, whom `release` then lets go. */
    static void whileBlocked(String label, Pipe pipe, Check.Action release) throws Throwable {
        ByteBuffer buffer = ByteBuffer.allocate(10);
        Thread reader = new Thread(() -> show(label, () -> {
            try {
                return pipe.source().read(buffer) + " " + text(buffer);
            } catch (ClosedChannelException e) {
                return "closed";
            }
        }));
        reader.start();
        Thread.sleep(100);
        System.gc();
        release.run();
        reader.join();
    }

    static void pipes() throws Throwable {
        Pipe pipe = Pipe.open(), other = Pipe.open();
        whileBlocked("woken by data", pipe, () -> pipe.sink().write(bytes("data")));
        whileBlocked("woken by closing", pipe, () -> pipe.source().close());
        show("broken", () -> pipe.sink().write(bytes("lost")));
        other.source().configureBlocking(false);
        show("nothing yet", () -> other.source().read(ByteBuffer.allocate(1)));
        other.sink().close();
        show("no more", () -> other.source().read(ByteBuffer.allocate(1)));
    }

    static void interruption() throws IOException {
        FileChannel channel = open("a");
        Thread.currentThread().interrupt();
        show("interrupted", channel::size);
        show("afterwards", () -> Thread.interrupted() + " " + channel.isOpen());
    }

    static void remove(Path folder) throws IOException {
        try (Stream<Path> all = Files.walk(folder)) {
            for (Path each : all.sorted(Comparator.reverseOrder()).toList()) Files.delete(each);
        }
    }

    public static void main(String[] args) throws Throwable {
        root = Files.createTempDirectory("channels").toRealPath();
        hidden = root.toString();
        try {
            readingAndWriting();
            transfers();
            mapping();
            locks();
            pipes();
            interruption();
        } finally {
            remove(root);
        }
        show("removed", () -> Files.notExists(root));
    }
}
