// The fixed part of every generated program: the state that cases work on, and the driver that heats them up.
//
// Every variable that a case may name is a static field here, and a case shadows some with locals. So any
// statement compiles in any method, which is what lets the shrinker move and remove them freely.
import java.util.*;

public abstract class World {
    static final int CALLS = 400, TAME_LENGTH = 20;
    static final int[] INTS = {0, 1, -1, 2, 7, 31, 32, 33, 63, 64, 127, 128, -129, 255, 32767, 32768, 65535, 1 << 30,
        Integer.MAX_VALUE, Integer.MAX_VALUE - 1, Integer.MIN_VALUE, Integer.MIN_VALUE + 1};
    static final long[] LONGS = {0, 1, -1, 64, 1L << 31, 1L << 32, -(1L << 32), (1L << 53) + 1, Long.MAX_VALUE, Long.MIN_VALUE};
    static final double[] DOUBLES = {0.0, -0.0, 1, -1, 0.5, -1.5, 0.1, 2147483648.0, -2147483649.0, 1e19, 1e39, Double.MAX_VALUE,
        Double.MIN_VALUE, Float.MIN_VALUE, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY};

    static class Node {
        int i, j; long l; float f; double d; byte b; char c; short s; boolean z; volatile int v;
        final int fixed;
        Node next = this;
        Node(int i) { this.i = i; fixed = i * 3; }
        Node(int i, Node next) { this(i); this.next = next; }
        int get() { return i; }
        synchronized int bump(int by) { return j += by; }
    }
    static final class OddNode extends Node {
        OddNode(int i) { super(i); }
        @Override int get() { return ~j; }
    }
    interface Op { int of(int i0); }
    static final class Failure extends RuntimeException {
        final int code;
        Failure(int code) { super(null, null, false, false); this.code = code; }
    }

    static long h, l0, l1, seed;
    static int i0, i1, i2, i3, phase, hook;
    static float f0, f1;
    static double d0, d1;
    static boolean z0;
    static byte b0; static char c0; static short s0;
    static Node n0, n1, n2;
    static Object o0, escaped;
    static Op op;
    static int[] ia0, ia1, ia2;
    static long[] la; static float[] fa; static double[] da; static byte[] ba; static char[] ca; static short[] sa; static boolean[] za;
    static Node[] na;
    static Object[] shapes;
    static String text;
    static World current;

    /** A call with too many targets to inline. The last loads a subclass while its compiled callers are on the stack. */
    static final Runnable[] HOOKS = {
        new Runnable() { public void run() { } }, new Runnable() { public void run() { i3++; } },
        new Runnable() { public void run() { ia0[ia0.length / 2]++; } }, new Runnable() { public void run() { if (n0 != null) n0.i++; } },
        new Runnable() { public void run() { current.adopt(make(current.getClass().getName().concat("$Late"))); } },
    };

    abstract long run(int i0, int i1, long l0, float f0, double d0, Node n0, Node n1, int[] ia0, int[] ia1);
    abstract Op op(int kind);
    abstract void adopt(Object shape);
    /** How many calls' worth of work one call does, in a loop that can only be compiled by on-stack replacement. */
    int rounds() { return 1; }

    static Object make(String name) {
        try { return Class.forName(name).getDeclaredConstructor().newInstance(); } catch (ReflectiveOperationException e) { throw new AssertionError(e); }
    }

    static int random(int bound) { return (int) ((seed = seed * 6364136223846793005L + 1442695040888963407L) >>> 33) % bound; }
    static int anInt() { return phase == 0 ? 1 + random(9) : random(2) == 0 ? INTS[random(INTS.length)] : random(1 << 30) * 5 >> random(32); }
    static long aLong() { return phase > 0 && random(2) == 0 ? LONGS[random(LONGS.length)] : (long) anInt() * anInt(); }
    static double aDouble() { return phase > 0 && random(3) == 0 ? DOUBLES[random(DOUBLES.length)] : anInt() / 4.0; }
    static int aLength() { return phase == 3 && random(3) == 0 ? 1 + random(TAME_LENGTH) : TAME_LENGTH + random(phase * 5 + 1); }
    static Node aNode() { return phase == 3 && random(6) == 0 ? null : phase >= 2 && random(3) == 0 ? new OddNode(anInt()) : new Node(anInt()); }

    static long mix(long sum, long value) { return (sum ^ value) * 0x9e3779b97f4a7c15L + (sum >>> 29); }
    static long bits(double value) { return Double.doubleToLongBits(value); }
    static long digest(Node n) {
        return n == null ? 0 : n.i + 3L * n.j + 5 * n.l + 7 * bits(n.f) + 11 * bits(n.d) + 13 * n.b + 17 * n.c + 19 * n.s + (n.z ? 23 : 0) + 29L * n.v
                + (n.next == null ? 1 : n.next == n ? 2 : n.next.i);
    }
    static long digest(Object o) { return o instanceof Node n ? digest(n) : o instanceof int[] a ? Arrays.hashCode(a) : Objects.hashCode(o); }
    static long digest(RuntimeException e) { return e instanceof Failure f ? f.code : e.getClass().getName().hashCode(); }

    /** Everything that the last calls may have changed. */
    static long state() {
        long sum = h;
        for (long part : new long[] {i0, i1, i2, i3, l0, l1, bits(f0), bits(f1), bits(d0), bits(d1), z0 ? 1 : 0, b0, c0, s0, digest(n0), digest(n1),
                digest(n2), digest(o0), digest(escaped), digest(ia0), digest(ia1), digest(ia2), Arrays.hashCode(la), Arrays.hashCode(fa),
                Arrays.hashCode(da), Arrays.hashCode(ba), Arrays.hashCode(ca), Arrays.hashCode(sa), Arrays.hashCode(za)}) sum = mix(sum, part);
        for (Node n : na) sum = mix(sum, digest(n));
        return sum;
    }

    static int[] someInts() {
        int[] values = new int[aLength()];
        for (int i = 0; i < values.length; i++) values[i] = anInt();
        return values;
    }

    /** Phase 0 is small and regular. Then come edge values and aliases, then more classes, then nulls and short arrays. */
    static void refill() {
        i0 = anInt(); i1 = anInt(); i2 = anInt(); i3 = anInt(); l0 = aLong(); l1 = aLong();
        f0 = (float) aDouble(); f1 = (float) aDouble(); d0 = aDouble(); d1 = aDouble();
        z0 = phase > 0 && random(2) == 0; b0 = (byte) anInt(); c0 = (char) anInt(); s0 = (short) anInt();
        n0 = aNode(); n1 = phase > 0 && random(3) == 0 ? n0 : aNode(); n2 = aNode();
        ia0 = someInts(); ia1 = phase > 0 && random(3) == 0 ? ia0 : someInts(); ia2 = someInts();
        int length = aLength();
        la = new long[length]; fa = new float[length]; da = new double[length]; ba = new byte[length];
        ca = new char[length]; sa = new short[length]; za = new boolean[length]; na = new Node[length];
        for (int i = 0; i < length; i++) {
            la[i] = aLong(); da[i] = aDouble(); fa[i] = (float) -da[i]; na[i] = aNode();
            sa[i] = (short) (ca[i] = (char) anInt()); ba[i] = (byte) sa[i]; za[i] = (ba[i] & 2) != 0;
        }
        o0 = phase < 2 || random(2) == 0 ? aNode() : random(2) == 0 ? ia1 : (Object) anInt();
        escaped = null;
        text = phase > 0 && random(2) == 0 ? "a w\u00efde \u20ac string, long enough" : "a plain string, long enough";
        shapes = new Object[] {n0, la, na, new String[] {text}, text, ia0, null, new Object[] {-1}};
    }

    /** Moves on to the next call's inputs. */
    static void step(int call) {
        if (call % 40 == 0) {
            if (call > 0) h = state();
            phase = call / CALLS;
            refill();
        }
        hook = call == CALLS * 5 / 2 ? 4 : call & 3;
        op = current.op(random(phase + 1));
    }

    void drive() {
        current = this;
        h = seed = 0;
        for (int call = 0; call < 4 * CALLS; call += rounds()) {
            step(call);
            try {
                long result = run(anInt(), anInt(), aLong(), (float) aDouble(), aDouble(), n0, n1, ia0, ia1);
                h = mix(h, result);
            } catch (RuntimeException e) {
                h = mix(h, digest(e));
            }
        }
        System.out.println(new StringBuilder(getClass().getName()).append(' ').append(state()));
    }

    public static void main(String[] args) {
        for (int i = 0; i < CASE_COUNT; i++) ((World) make("Case".concat(Integer.toString(i)))).drive();
    }
}
