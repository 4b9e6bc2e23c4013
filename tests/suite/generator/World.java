// The fixed part of every generated program: the state that cases work on, and the driver that heats them up.
//
// Every variable that a case may name is a static field here, and a case shadows some with locals. So any
// statement compiles in any method, which is what lets the shrinker move and remove them freely.
import java.lang.invoke.*;
import java.math.BigInteger;
import java.nio.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.*;

public abstract class World {
    static final int CALLS = 400, TAME_LENGTH = 20, WIDE_LENGTH = 70;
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
    /** Read as a node, its fields are wild references. */
    static final class Wild { int a = -8, b = -8, c = -8, d = -8, e = -8, f = -8, g = -8, i = -8, j = -8, k = -8, l = -8, m = -8, n = -8, o = -8; }
    /** Its hash is a valid index of TABLE only under a small mask. */
    static class Key { int start, hash = 0x7ffffff5; }
    static final class LongKey extends Key { int more = 1; }
    static final Key[] KEYS = {new LongKey(), new LongKey()};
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
    /** Long enough for several steps of the widest vectors. `iv` and `bv` may be the same arrays as `iw` and `bw`. */
    static int[] iw, iv; static long[] lw; static float[] fw; static double[] dw; static byte[] bw, bv; static char[] cw; static short[] sw; static boolean[] zw;
    /** For loops of thousands of steps, which may run off its end. */
    static final int[] LONG_ROW = new int[4500], TABLE = new int[16];
    static int trips;
    static Object[][] rows;
    static Object[] shapes;
    static String text;
    static World current;

    /** A call with too many targets to inline. The last loads a subclass while its compiled callers are on the stack. */
    static final Runnable[] HOOKS = {
        new Runnable() { public void run() { } }, new Runnable() { public void run() { i3++; } },
        new Runnable() { public void run() { ia0[ia0.length / 2]++; } }, new Runnable() { public void run() { if (n0 != null) n0.i++; } },
        new Runnable() { public void run() { current.adopt(make(current.getClass().getName().concat("$Late"))); } },
    };

    /** Unsafe checks nothing, so each use is behind a test in Java, which must stay in front of it. */
    static final class Raw {
        static final sun.misc.Unsafe U;
        static {
            try {
                java.lang.reflect.Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
                field.setAccessible(true);
                U = (sun.misc.Unsafe) field.get(null);
            } catch (ReflectiveOperationException e) { throw new AssertionError(e); }
        }
        static final long I = offset("i"), J = offset("j"), V = offset("v"), L = offset("l"), D = offset("d"), B = offset("b"), C = offset("c"),
            S = offset("s"), Z = offset("z"), NEXT = offset("next");
        static final long INTS = U.arrayBaseOffset(int[].class), LONGS = U.arrayBaseOffset(long[].class), BYTES = U.arrayBaseOffset(byte[].class);
        static final long MEMORY = U.allocateMemory(32);

        static long offset(String name) {
            try { return U.objectFieldOffset(Node.class.getDeclaredField(name)); } catch (NoSuchFieldException e) { throw new AssertionError(e); }
        }
        static Node sure(Node n) { return Objects.requireNonNull(n); }
        static int peek(int[] a, int at) { return U.getInt(a, INTS + 4L * Objects.checkIndex(at, a.length)); }
        static void poke(int[] a, int at, int value) { U.putInt(a, INTS + 4L * Objects.checkIndex(at, a.length), value); }
        static void pokeByte(int[] a, int at, int value) { U.putByte(a, INTS + Objects.checkIndex(at, 4 * a.length), (byte) value); }
        static long peekPair(int[] a, int at) { return U.getLong(a, INTS + 4L * Objects.checkIndex(at, a.length - 1)); }
    }

    static final VarHandle I = handle("i", int.class), J = handle("j", int.class), V = handle("v", int.class), L = handle("l", long.class),
        D = handle("d", double.class), B = handle("b", byte.class), C = handle("c", char.class), S = handle("s", short.class),
        Z = handle("z", boolean.class), NEXT = handle("next", Node.class),
        INT_AT = MethodHandles.arrayElementVarHandle(int[].class), LONG_AT = MethodHandles.arrayElementVarHandle(long[].class),
        BYTE_AT = MethodHandles.arrayElementVarHandle(byte[].class), OBJECT_AT = MethodHandles.arrayElementVarHandle(Object[].class),
        BIG_INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN),
        LITTLE_LONG = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN),
        BIG_SHORT = MethodHandles.byteArrayViewVarHandle(short[].class, ByteOrder.BIG_ENDIAN);

    static VarHandle handle(String name, Class<?> type) {
        try { return MethodHandles.lookup().findVarHandle(Node.class, name, type); } catch (ReflectiveOperationException e) { throw new AssertionError(e); }
    }

    /**
     * The second thread. It works while `BATON.v` is 1, and the first only waits then, so the result is always the same.
     * The first thread waits without a call, so that only the volatile accesses keep the others in their places.
     */
    static final class Partner extends Thread {
        public void run() {
            for (int turn; (turn = BATON.v) >= 0; ) {
                if (turn == 0) { LockSupport.parkNanos(20_000); continue; }
                synchronized (BATON) { BATON.i += 3; }
                i3 = i3 * 3 + i2; l1 += i3; b0++;
                for (Node n : new Node[] {parcel, n0, n1, n2}) if (n != null) { n.j += n.i + i3; n.l ^= n.j; n.s--; }
                if (parcel != null) parcel.next = new Node(parcel.j);
                for (int[] a : new int[][] {ia0, ia1, ia2}) if (a.length > 0) a[0] += a[a.length - 1] + 1;
                BATON.v = 0;
            }
        }
    }
    static final Node BATON = new Node(0);
    static Node parcel;
    static Partner partner;
    static boolean hasTicket;

    /** A hand-over takes as long as thousands of statements, so only some calls may make one. */
    static boolean mayHandOver() {
        if (!hasTicket) return false;
        hasTicket = false;
        if (partner == null) { partner = new Partner(); partner.setDaemon(true); partner.start(); }
        return true;
    }

    static void dismissPartner() throws InterruptedException {
        if (partner == null) return;
        BATON.v = -1;
        partner.join();
        partner = null;
        BATON.v = BATON.i = 0;
    }

    /** The length of a long loop: thousands in the first such loop of some calls, and else a few. */
    static int trips() {
        int given = trips;
        trips &= 15;
        return given;
    }

    static long checksum(Checksum sum, byte[] bytes, int from, int length) { sum.update(bytes, from, length); return sum.getValue(); }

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
    static long digest(Object o) { return o instanceof Node n ? digest(n) : o instanceof int[] a ? Arrays.hashCode(a)
            : o instanceof int[][] grid ? Arrays.deepHashCode(grid) : Objects.hashCode(o); }
    static long digest(RuntimeException e) { return e instanceof Failure f ? f.code : e.getClass().getName().hashCode(); }

    /** Everything that the last calls may have changed. */
    static long state() {
        long sum = h;
        for (Node n : new Node[] {n0, n1, n2, BATON}) if (n != null && Thread.holdsLock(n)) sum++;
        for (long part : new long[] {i0, i1, i2, i3, l0, l1, bits(f0), bits(f1), bits(d0), bits(d1), z0 ? 1 : 0, b0, c0, s0, digest(n0), digest(n1),
                digest(n2), digest(o0), digest(escaped), digest(ia0), digest(ia1), digest(ia2), Arrays.hashCode(la), Arrays.hashCode(fa),
                Arrays.hashCode(da), Arrays.hashCode(ba), Arrays.hashCode(ca), Arrays.hashCode(sa), Arrays.hashCode(za),
                digest(iw), digest(iv), Arrays.hashCode(lw), Arrays.hashCode(fw), Arrays.hashCode(dw), Arrays.hashCode(bw), Arrays.hashCode(bv),
                Arrays.hashCode(cw), Arrays.hashCode(sw), Arrays.hashCode(zw), digest(parcel)}) sum = mix(sum, part);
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
        length = WIDE_LENGTH + random(phase * 6 + 1);
        iw = new int[length]; lw = new long[length]; fw = new float[length]; dw = new double[length];
        bw = new byte[length]; cw = new char[length]; sw = new short[length]; zw = new boolean[length];
        for (int i = 0; i < length; i++) {
            lw[i] = aLong(); iw[i] = (int) (lw[i] >> (i & 1) * 32); fw[i] = (float) -(dw[i] = aDouble());
            sw[i] = (short) (iw[i] - i); cw[i] = (char) ~iw[i]; bw[i] = (byte) (iw[i] * 37); zw[i] = (iw[i] & 2) != 0;
        }
        iv = phase > 0 && random(3) == 0 ? iw : Arrays.copyOf(iw, phase == 3 ? length - random(9) : length);
        bv = phase > 0 && random(3) == 0 ? bw : bw.clone();
        escaped = parcel = null;
        text = phase > 0 && random(2) == 0 ? "a w\u00efde \u20ac string, long enough" : "a plain string, long enough";
        shapes = new Object[] {n0, la, na, new String[] {text}, text, ia0, null, new Object[] {-1},
            new Wild(), new OddNode(anInt()), new Wild[] {new Wild()}, anInt(), n2, ba, new Wild(), new Node(anInt())};
        rows = new Object[][] {new Node[] {new Node(anInt())}, new Wild[] {new Wild()}, new String[] {text}, new Node[] {new OddNode(anInt())}};
    }

    /** Moves on to the next call's inputs. */
    static void step(int call) {
        if (call % 40 == 0) {
            if (call > 0) h = state();
            phase = call / CALLS;
            refill();
        }
        hook = call == CALLS * 5 / 2 ? 4 : call & 3;
        hasTicket = call % 32 == 5;
        trips = call % 100 == 7 ? 1000 + random(1000 + 1000 * phase) : random(24);
        op = current.op(random(phase + 1));
    }

    void drive() throws InterruptedException {
        current = this;
        Arrays.fill(LONG_ROW, 1);
        Raw.U.setMemory(Raw.MEMORY, 32, (byte) 0);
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
        dismissPartner();
        h = mix(h, digest(LONG_ROW) + Raw.U.getLong(Raw.MEMORY) + Raw.U.getLong(Raw.MEMORY + 8) + Raw.U.getLong(Raw.MEMORY + 16));
        System.out.println(new StringBuilder(getClass().getName()).append(' ').append(state()));
    }

    public static void main(String[] args) throws InterruptedException {
        for (int i = 0; i < CASE_COUNT; i++) ((World) make("Case".concat(Integer.toString(i)))).drive();
    }
}
