import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.*;

import java.io.*;
import java.nio.file.*;
import java.nio.file.attribute.*;
import java.security.SecureRandom;
import java.time.Instant;
import java.util.*;
import java.util.stream.*;

/** java.nio.file.Files, with its errors, and the random numbers that temporary names need. */
public class IoFiles extends InFolder {
    static Path root;

    static Path at(String name) {
        return root.resolve(name);
    }

    static List<String> names(Stream<Path> paths) {
        try (paths) {
            return paths.map(each -> root.relativize(each).toString()).sorted().toList();
        }
    }

    static void contents() throws IOException {
        Files.writeString(at("text"), "one\ntwo\n");
        Files.write(at("text"), List.of("three"), StandardOpenOption.APPEND);
        show("string", () -> Files.readString(at("text")).replace('\n', '|'));
        show("size", () -> Files.size(at("text")) + " " + Files.readAllBytes(at("text")).length);
        try (Stream<String> lines = Files.lines(at("text"));
                BufferedReader reader = Files.newBufferedReader(at("text"))) {
            show("lines", () -> lines.toList() + " " + reader.readLine());
        }
        show("missing", () -> Files.readString(at("missing")));
        show("a folder", () -> Files.readAllBytes(root));
        show("exists", () -> Files.createFile(at("text")));
        show("through a file", () -> Files.createFile(at("text/below")));
    }

    static void folders() throws IOException {
        Files.createDirectories(at("a/b/c"));
        Files.write(at("a/large"), new byte[300_000]);
        show("copy", () -> Files.size(Files.copy(at("a/large"), at("a/b/copy"))));
        show("copy onto", () -> Files.copy(at("text"), at("a/b/copy")));
        show("replace", () -> Files.copy(at("text"), at("a/b/copy"), REPLACE_EXISTING));
        show("mismatch", () -> Files.mismatch(at("text"), at("a/b/copy")));
        show("move", () -> Files.move(at("a/b"), at("moved"), ATOMIC_MOVE));
        show("move into itself", () -> Files.move(at("moved"), at("moved/c/d")));
        show("list", () -> names(Files.list(root)));
        show("walk", () -> names(Files.walk(root)));
        show("list a file", () -> Files.list(at("text")));
        attempt("not empty", () -> Files.delete(at("a")));
        show("delete", () -> Files.deleteIfExists(at("a/large")) + " " + Files.deleteIfExists(at("a/large")));
        try (var folder = (SecureDirectoryStream<Path>) Files.newDirectoryStream(at("moved"))) {
            folder.move(Path.of("copy"), folder, Path.of("again"));
            var view = folder.getFileAttributeView(Path.of("again"), BasicFileAttributeView.class);
            show("relative to a folder", () -> view.readAttributes().size());
            folder.newByteChannel(Path.of("again"), Set.of()).close();
            folder.deleteFile(Path.of("again"));
        }
    }

    static void links() throws IOException {
        Path link = Files.createSymbolicLink(at("link"), Path.of("text"));
        Files.createLink(at("hard"), at("text"));
        Files.createSymbolicLink(at("loop"), Path.of("loop"));
        show("target", () -> Files.readSymbolicLink(link) + " " + link.toRealPath());
        show("canonical", () -> link.toFile().getCanonicalPath());
        show("kind", () -> Files.isRegularFile(link) + " " + Files.isRegularFile(link, NOFOLLOW_LINKS));
        show("same", () -> Files.isSameFile(link, at("hard")) + " " + Files.isSameFile(link, root));
        show("count", () -> Files.getAttribute(link, "unix:nlink"));
        show("copy a link", () -> Files.isSymbolicLink(Files.copy(link, at("other"), NOFOLLOW_LINKS)));
        show("not a link", () -> Files.readSymbolicLink(at("text")));
        show("loop", () -> Files.size(at("loop")));
    }

    static void attributes() throws IOException {
        Path file = at("text");
        Files.setLastModifiedTime(file, FileTime.from(Instant.ofEpochSecond(1_000_000_000, 123_456_000)));
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r-----"));
        var copied = Files.readAttributes(Files.copy(file, at("kept"), COPY_ATTRIBUTES), PosixFileAttributes.class);
        show("copied", () -> copied.lastModifiedTime() + " " + PosixFilePermissions.toString(copied.permissions()));
        show("access", () -> Files.isReadable(file) + " " + Files.isExecutable(file));
        Files.setAttribute(at("link"), "lastModifiedTime", FileTime.fromMillis(5000), NOFOLLOW_LINKS);
        show("a link's time", () -> Files.getLastModifiedTime(at("link"), NOFOLLOW_LINKS));
        var accounts = root.getFileSystem().getUserPrincipalLookupService();
        show("owner", () -> accounts.lookupPrincipalByName(copied.owner().getName()).equals(copied.owner()));
        show("group", () -> accounts.lookupPrincipalByGroupName(copied.group().getName()).equals(copied.group()));
        show("no such user", () -> accounts.lookupPrincipalByName("no-such-user"));
        attempt("set the owner", () -> Files.setOwner(file, copied.owner()));
        show("store", () -> Files.getFileStore(root).getTotalSpace() == root.toFile().getTotalSpace());
    }

    static void randomness() throws IOException {
        Path first = Files.createTempFile(root, "t", ".tmp"), second = Files.createTempFile(root, "t", ".tmp");
        show("temporary", () -> first.equals(second) + " " + Files.size(first));
        show("uuid", () -> UUID.randomUUID().version() + " " + UUID.randomUUID().equals(UUID.randomUUID()));
        show("generator", () -> new SecureRandom().getAlgorithm());
    }

    static void remove(Path folder) throws IOException {
        try (Stream<Path> all = Files.walk(folder)) {
            for (Path each : all.sorted(Comparator.reverseOrder()).toList()) Files.delete(each);
        }
    }

    public static void main(String[] args) throws Exception {
        root = Files.createTempDirectory("files").toRealPath();
        hidden = root.toString();
        try {
            contents();
            folders();
            links();
            attributes();
            randomness();
        } finally {
            remove(root);
        }
        show("removed", () -> Files.notExists(root));
    }
}
