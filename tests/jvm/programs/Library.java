// stress=9973
import java.math.*;
import java.nio.*;
import java.nio.charset.StandardCharsets;
import java.time.*;
import java.util.*;
import java.util.regex.*;
import java.util.stream.*;

/** Collections, streams, text and numbers from java.base. */
public class Library {
    record Collider(int id) implements Comparable<Collider> {
        @Override public int hashCode() { return id % 2; }
        public int compareTo(Collider other) { return id - other.id; }
    }

    static void collections() {
        Random random = new Random(1);
        List<Integer> numbers = new ArrayList<>();
        for (int i = 0; i < 500; i++) numbers.add(random.nextInt(1000));
        for (Collection<Integer> each : List.<Collection<Integer>>of(new LinkedList<>(), new ArrayDeque<>(), new HashSet<>(),
                 new TreeSet<>(), new LinkedHashSet<>(), new PriorityQueue<>(), new Vector<>())) {
            each.addAll(numbers);
            each.removeIf(n -> n % 3 == 0);
            Check.show(each.getClass().getName(), each.size(), Arrays.hashCode(each.toArray()));
        }
        numbers.sort(Comparator.<Integer>comparingInt(n -> n % 10).thenComparing(Comparator.reverseOrder()));
        Check.show("sorted", numbers.subList(0, 5), new TreeSet<>(numbers).headSet(20));
        Map<Collider, Integer> trees = new HashMap<>();
        for (int i = 0; i < 100; i++) trees.merge(new Collider(i % 40), i, Integer::sum);
        Check.show("colliding keys", trees.size(), trees.get(new Collider(7)));
        Map<Object, Integer> identities = new IdentityHashMap<>();
        Object[] keys = new Object[200];
        for (int i = 0; i < keys.length; i++) identities.put(keys[i] = new Object(), i);
        System.gc();
        Check.show("identity hashes outlast a move", Arrays.stream(keys).mapToInt(identities::get).sum());
        Check.attempt("changed meanwhile", () -> { for (Integer each : numbers) numbers.remove(each); });
        Check.attempt("immutable", () -> List.of(1).add(2));
        String[] large = new String[40000];
        large[0] = "first";
        large[39998] = "last";
        System.arraycopy(large, 0, large, 1, large.length - 1);
        Check.show("a long copy", large.clone()[1], large[2], large[39998], large[39999]);
    }

    static void streams() {
        List<String> words = List.of("the quick brown fox jumps over the lazy dog".split(" "));
        Check.show("grouped", words.stream().collect(Collectors.groupingBy(String::length, TreeMap::new, Collectors.joining("+"))));
        Check.show("flattened", words.stream().flatMapToInt(String::chars).distinct().sorted().skip(20).toArray());
        Check.show("statistics", Stream.iterate(1L, n -> n * 3).limit(20).mapToLong(n -> n).summaryStatistics().getSum(),
            DoubleStream.of(0.1, 0.2, 0.3).sum(), words.stream().filter(String::isEmpty).findFirst());
        Check.show("parallel", IntStream.range(0, 2000).parallel().mapToObj(Integer::toString).toList().hashCode());
    }

    static void text() {
        Check.show("format", String.format(Locale.ROOT, "%5d|%-6s|%08.3f|%x|%,d|%e|%b|%c|%%|%2$S", 42, "ab", Math.PI, -1L, 1234567, 1e-10, null, 'z'));
        Check.show("in the default locale", String.format("%d %.2f %s", 7, 0.125, List.of()));
        Check.ask("bad format", () -> String.format("%d", "text"));
        Check.show("regex", Pattern.compile("(\\w+)@(?<host>\\w+)").matcher("a@b, cc@dd").replaceAll("${host}:$1"));
        String wide = "Stra\u00dfe \u0391\ud83d\ude00";
        Check.show("Unicode", wide.toUpperCase(Locale.ROOT).codePoints().toArray(), wide.getBytes(StandardCharsets.UTF_8),
            new String(wide.getBytes(StandardCharsets.UTF_16), StandardCharsets.UTF_16).equals(wide));
        Check.show("Base64", Base64.getEncoder().encodeToString("tenure".getBytes()));
    }

    static void numbers() {
        Check.show("big", BigInteger.TWO.pow(200).mod(BigInteger.TEN.pow(30)), BigDecimal.ONE.divide(new BigDecimal(7), MathContext.DECIMAL128));
        Check.show("parsed", Double.parseDouble("1.7976931348623157e308"), Float.parseFloat("0x1p-149"), Long.toUnsignedString(-1, 36));
        Check.show("dates", LocalDate.of(2024, 2, 28).plusDays(2), Duration.ofSeconds(100000), Instant.ofEpochSecond(1L << 31));
        ByteBuffer direct = ByteBuffer.allocateDirect(32).putLong(1L << 40).putDouble(0.5).putChar('x').flip();
        int[] swapped = new int[4];
        direct.asIntBuffer().get(swapped);
        Check.show("direct buffer", swapped, direct.getLong(), direct.order(ByteOrder.LITTLE_ENDIAN).getLong());
    }

    public static void main(String[] args) {
        collections();
        streams();
        text();
        numbers();
    }
}
