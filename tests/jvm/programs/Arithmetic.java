// stress=4999
/** Every arithmetic, comparison and conversion bytecode, on the values at their edges. */
public class Arithmetic {
    static final int[] INTS = {0, 1, -1, 7, -7, 31, 32, 33, 64, 128, -129, 65535, 32768, 16777217,
        Integer.MAX_VALUE, Integer.MIN_VALUE};
    static final long[] LONGS = {0, 1, -1, -7, 63, 64, 1L << 31, 1L << 32, (1L << 53) + 1,
        (1L << 60) + (1L << 36) + 1, Long.MAX_VALUE, Long.MIN_VALUE};
    static final double[] REALS = {0.0, -0.0, 1, -2.5, 0.1, 3e9, -3e9, 2147483647.5, 1e19, -1e19,
        0x1p63, Float.MIN_VALUE, Float.MAX_VALUE, Double.MIN_VALUE, Double.MAX_VALUE,
        Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.NaN};

    static long digest;

    static void mix(long... values) { for (long each : values) digest = (digest ^ each) * 0x100000001b3L + (digest >>> 29); }
    static void mix(double... values) { for (double each : values) mix(Double.doubleToLongBits(each)); }
    static void mix(boolean... values) { for (boolean each : values) mix(each ? 1L : 0L); }

    static void ints(int a) {
        for (int b : INTS) {
            mix(a + b, a - b, a * b, a & b, a | b, a ^ b, a << b, a >> b, a >>> b);
            if (b != 0) mix(a / b, a % b);
            mix(a < b, a <= b, a == b, a != b, a >= b, a > b);
        }
        mix(a + 5, a - Integer.MIN_VALUE, a * -3, a / -1, a % -1, a / 8, a % 8, a & 0xff00, a | -256,
            a ^ -1, a << 33, a >> -1, a >>> 32, a >>> 1, 5 - a, 1 << a);
        mix(a < 0, a <= 0, a == 0, a != 0, a >= 0, a > 0, a < 32, a >= Integer.MIN_VALUE, 7 > a);
        Check.show("int", a, -a, (byte) a, (int) (char) a, (short) a, (long) a, (float) a, (double) a, digest);
    }

    static void longs(long a) {
        for (long b : LONGS) {
            mix(a + b, a - b, a * b, a & b, a | b, a ^ b, a << b, a >> b, a >>> b);
            if (b != 0) mix(a / b, a % b);
            mix(a < b, a <= b, a == b, a != b, a >= b, a > b);
        }
        mix(a + (1L << 40), a - Long.MIN_VALUE, a * -3, a / -1, a % -1, a / (1L << 32), a & 0xffffffffL,
            a << 65, a >> -1, a >>> 64, a >>> 1);
        mix(a < 0, a == 1L << 32, a > Integer.MAX_VALUE);
        Check.show("long", a, -a, (int) a, (float) a, (double) a, digest);
    }

    static void reals(double a) {
        float f = (float) a;
        for (double b : REALS) {
            float g = (float) b;
            mix(a + b, a - b, a * b, a / b, a % b, f + g, f - g, f * g, f / g, f % g, a * b + a);
            mix(a < b, a <= b, a == b, a != b, a >= b, a > b, !(a < b), !(a > b));
            mix(f < g, f <= g, f == g, f != g, f >= g, f > g, !(f < g), !(f > g));
        }
        Check.show("real", -a, -f, (int) a, (long) a, (int) f, (long) f, (byte) a, (int) (char) f, digest);
    }

    static int dense(int key) {
        return switch (key) { case -1 -> 1; case 0, 1 -> 2; case 3 -> 3; case 2 -> 5; default -> 4; };
    }

    static int sparse(int key) {
        return switch (key) {
            case Integer.MIN_VALUE -> 1; case -129 -> 2; case 33 -> 3; case Integer.MAX_VALUE -> 4; default -> 5;
        };
    }

    static int atTheTop(int key) {
        int sum = 0;
        switch (key) {
            case Integer.MAX_VALUE - 2: sum++;
            case Integer.MAX_VALUE - 1: sum++;
            case Integer.MAX_VALUE: sum++;
        }
        switch (key) { default: sum += 10; }
        return sum;
    }

    /** An operand that was read from a local must not change with it. */
    static void operandsAreCopies(int i, long j) {
        Check.show("copies", i + (i = 5) + i, i++ + i++ * i, i - (i += 1000), j + (j = 2) * j--, i, j);
        int[] cells = {0, 0, 0};
        i = 0;
        cells[i++] = i++;
        cells[i] = i = 1;
        int k = i + (i > 0 ? i++ : i--) + i, m = k = k + 1;
        i += 40000;
        i -= 129;
        Check.show("order", cells, i, k, m);
    }

    static byte staticByte;
    static char staticChar;
    static short staticShort;
    static boolean staticFlag;
    static float staticFloat;
    static volatile long staticVolatile;
    byte b; char c; short s; int i; long j; float f; double d; boolean z;
    volatile byte vb; volatile char vc; volatile float vf; volatile double vd;

    static void fieldsAndArrays(int n) {
        Arithmetic o = new Arithmetic();
        Check.show("fields", o.b += n, (int) (o.c += n), o.s += n, o.i -= n, o.j++, o.f -= n, o.d += n, o.z ^= true);
        Check.show("read back", o.b, (int) o.c, o.s, o.i, o.j, o.f, o.d, o.z);
        o.vb += n; o.vc += n; o.vf -= n; o.vd += n;
        staticByte += n; staticChar += n; staticShort += n; staticFlag ^= true; staticFloat -= n; staticVolatile -= n;
        Check.show("volatile", o.vb, (int) o.vc, o.vf, o.vd, staticVolatile);
        Check.show("static", staticByte, (int) staticChar, staticShort, staticFlag, staticFloat);
        byte[] b = {1, 2}; char[] c = {1, 2}; short[] s = {1, 2}; long[] j = {1, 2};
        float[] f = {1, 2}; double[] d = {1, 2}; boolean[] z = {false, true};
        b[0] += n; c[0] += n; s[0] += n; j[1] = j[0]++; f[0] -= n; d[1] = d[0] -= n; z[0] ^= z[1];
        Check.show("arrays", b, (int) c[0], (int) c[1], s, j, f, d, z);
    }

    public static void main(String[] args) {
        for (int a : INTS) ints(a);
        for (long a : LONGS) longs(a);
        for (double a : REALS) reals(a);
        for (int key : INTS) Check.show("switch", dense(key), sparse(key), atTheTop(key));
        for (String key : new String[] {"Aa", "BB", "C"})
            Check.show(key, switch (key) { case "Aa" -> 1; case "BB" -> 2; default -> 3; });
        operandsAreCopies(3, 9);
        fieldsAndArrays(0x1fffe);
        Check.show("dimensions", new int[2][3], new long[2][0][5], new String[2][1][], new byte[0][3], new double[1][1][1][2]);
        Check.show("array types", new int[0][] instanceof Object[], (Object) new int[0] instanceof long[],
            (Object) new String[0][] instanceof Comparable[][], (Object) new int[0][] instanceof Cloneable[],
            (Object) new Runnable[0] instanceof Object[], (Object) new Object[0] instanceof String[]);
        Check.show("exact maths", Math.sqrt(2), Math.floorMod(-7, 3), Math.round(-2.5), Math.rint(2.5),
            Math.fma(0.1, 10, -1), Math.IEEEremainder(7, 2), StrictMath.pow(2, 0.5), StrictMath.exp(1), Math.log(1));
    }
}
