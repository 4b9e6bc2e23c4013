// The Vector API gives the results of its own Java code in every shape, also where vectors live across loops, calls,
// collections and deoptimization.
// javac: --add-modules=jdk.incubator.vector
// flags: --add-modules=jdk.incubator.vector
// expect-jit: inline jdk.incubator.vector.* inlined jdk.internal.vm.vector.VectorSupport.binaryOp: it runs in vectors
import static jdk.incubator.vector.VectorOperators.*;

import java.lang.invoke.MethodHandles;
import java.util.*;
import java.util.function.IntBinaryOperator;
import jdk.incubator.vector.*;

public class VectorApi {
    static final int N = 64;
    static final double[] EDGES = {0.0, -0.0, Double.NaN, 1 / 0.0, -1 / 0.0, 0.5, -2.5, 0x1p31, -3e9};
    static final byte[] b0 = new byte[N], b1 = new byte[N];
    static final short[] s0 = new short[N], s1 = new short[N];
    static final int[] i0 = new int[N], i1 = new int[N];
    static final long[] l0 = new long[N], l1 = new long[N];
    static final float[] f0 = new float[N], f1 = new float[N];
    static final double[] d0 = new double[N], d1 = new double[N];
    static final boolean[] flags = new boolean[N];
    static VectorShape shape;
    static Object kept;

    /** Loaded once for each shape, so that its species are constants. */
    static class Forms implements IntBinaryOperator {
        static final VectorSpecies<Byte> B = shape.withLanes(byte.class);
        static final VectorSpecies<Short> S = shape.withLanes(short.class);
        static final VectorSpecies<Integer> I = shape.withLanes(int.class);
        static final VectorSpecies<Long> L = shape.withLanes(long.class);
        static final VectorSpecies<Float> F = shape.withLanes(float.class);
        static final VectorSpecies<Double> D = shape.withLanes(double.class);
        static final IntVector STEPS = IntVector.zero(I).addIndex(3);
        static final VectorShuffle<Short> SCRAMBLE = VectorShuffle.iota(S, 3, 5, true);
        static final int COUNT = 11;

        public int applyAsInt(int form, int k) {
            return switch (form) {
                case 0 -> bytes(k);
                case 1 -> shorts(k);
                case 2 -> longs(k);
                case 3 -> floats(k);
                case 4 -> masks(k);
                case 5 -> reductions();
                case 6 -> conversions();
                case 7 -> tails(k);
                case 8 -> carried(k);
                case 9 -> uncovered(k);
                default -> lanes(k);
            };
        }

        static int bytes(int k) {
            ByteVector a = ByteVector.fromArray(B, b0, 0), b = ByteVector.fromArray(B, b1, 0);
            a.mul(b).add(a.abs().max(b.neg())).sub(b.lanewise(LSHR, (byte) k), a.compare(BELOW, b)).intoArray(b0, 0);
            return 0;
        }

        static int shorts(int k) {
            ShortVector a = ShortVector.fromArray(S, s0, 0), b = ShortVector.fromArray(S, s1, 0);
            a.rearrange(SCRAMBLE).lanewise(ROL, (short) k).lanewise(XOR, b.lanewise(ASHR, 3).min((short) k)).intoArray(s0, 0);
            return 0;
        }

        static int longs(int k) {
            LongVector a = LongVector.fromArray(L, l0, 0), b = LongVector.fromArray(L, l1, 0);
            a.mul(b).blend(a.lanewise(ASHR, k).not(), a.compare(GE, b)).addIndex(2).intoArray(l0, 0);
            return 0;
        }

        static int floats(int k) {
            FloatVector a = FloatVector.fromArray(F, f0, 0), b = FloatVector.fromArray(F, f1, 0);
            a.min(b).intoArray(f0, 0);
            a.fma(b, a.abs().sqrt()).div(k, a.compare(NE, b)).intoArray(f1, 0);
            DoubleVector.fromArray(D, d0, 0).max(DoubleVector.fromArray(D, d1, 0).neg()).intoArray(d0, 0);
            return 0;
        }

        static int masks(int k) {
            VectorMask<Float> low = FloatVector.fromArray(F, f0, 0).compare(LE, k).or(VectorMask.fromArray(F, flags, 0));
            VectorMask<Byte> chosen = ByteVector.fromArray(B, b0, 0).lt((byte) k).andNot(VectorMask.fromArray(B, flags, 0));
            low.not().intoArray(flags, 0);
            return low.trueCount() + 20 * low.firstTrue() + 400 * chosen.lastTrue() + 31 * Long.hashCode(chosen.toLong())
                + (low.anyTrue() ? 1 << 20 : 0) + (low.allTrue() ? 1 << 21 : 0);
        }

        static int reductions() {
            ShortVector shorts = ShortVector.fromArray(S, s0, 0);
            return ByteVector.fromArray(B, b0, 0).or((byte) 1).reduceLanes(MUL) + shorts.reduceLanes(MAX, shorts.lt((short) 0))
                + IntVector.fromArray(I, i0, 0).reduceLanes(ADD) + Long.hashCode(LongVector.fromArray(L, l0, 0).reduceLanes(MIN))
                + Double.hashCode(DoubleVector.fromArray(D, d0, 0).reduceLanes(MAX));
        }

        static int conversions() {
            ((FloatVector) ByteVector.fromArray(B, b1, 0).convertShape(B2F, F, 0)).intoArray(f1, 0);
            ((ByteVector) FloatVector.fromArray(F, f0, 0).convertShape(F2B, B, 0)).intoArray(b0, 0);
            ((IntVector) DoubleVector.fromArray(D, d0, 0).convertShape(D2I, I, 0)).intoArray(i0, 0);
            LongVector.fromArray(L, l0, 0).reinterpretAsShorts().intoArray(s0, 0);
            return 0;
        }

        static int tails(int k) {
            int n = N - (k & 7);
            for (int i = 0; i < n; i += I.length()) {
                VectorMask<Integer> inside = I.indexInRange(i, n);
                IntVector.fromArray(I, i0, i, inside).add(STEPS).intoArray(i1, i, inside);
            }
            return 0;
        }

        static int carried(int k) {
            IntVector sum = STEPS, other = sum;
            for (int i = 0; i < N; i += I.length()) {
                IntVector next = IntVector.fromArray(I, i0, i), before = sum;
                sum = (i0[i] & 1) == 0 ? other.add(next) : sum.mul(next);
                other = before;
                if ((i0[i] & 6) == 0) kept = new int[k & 63];
                if (k == Integer.MIN_VALUE) i1[i] = other.toString().hashCode();
            }
            sum.intoArray(i0, 0);
            return other.reduceLanes(XOR);
        }

        static int uncovered(int k) {
            IntVector sum = IntVector.broadcast(I, k);
            for (int i = 0; i < N; i += I.length()) sum = sum.add(IntVector.fromArray(I, i0, i).div(sum.or(1)));
            return sum.lane(k & I.length() - 1);
        }

        static int lanes(int k) {
            FloatVector changed = FloatVector.fromArray(F, f0, 0).withLane(1, k);
            changed.intoArray(f1, 0);
            return Float.hashCode(changed.lane(F.length() - 1)) + ByteVector.fromArray(B, b0, 0).lane(5);
        }
    }

    /** Later releases shortened its name. */
    static final Comparison BELOW = comparison(Runtime.version().feature() < 24 ? "UNSIGNED_LT" : "ULT");

    static Comparison comparison(String name) {
        try {
            return (Comparison) VectorOperators.class.getField(name).get(null);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static void fill(Random random) {
        for (int i = 0; i < N; i++) {
            b0[i] = (byte) (s0[i] = (short) (i0[i] = (int) (l0[i] = random.nextLong())));
            b1[i] = (byte) (s1[i] = (short) (i1[i] = (int) (l1[i] = i % 5 == 0 ? l0[i] : random.nextLong())));
            f0[i] = (float) (d0[i] = i0[i] % 3 == 0 ? EDGES[random.nextInt(EDGES.length)] : s0[i] / 64.0);
            f1[i] = (float) (d1[i] = i1[i] % 3 == 0 ? EDGES[random.nextInt(EDGES.length)] : s1[i] / 64.0);
            flags[i] = l0[i] < 0;
        }
    }

    public static void main(String[] args) throws Exception {
        Object[] arrays = {b0, b1, s0, s1, i0, i1, l0, l1, f0, f1, d0, d1, flags};
        byte[] bytes = VectorApi.class.getResourceAsStream("VectorApi$Forms.class").readAllBytes();
        Random random = new Random(5);
        for (int bits : new int[] {64, 256, 512}) {
            shape = VectorShape.forBitSize(bits);
            Class<?> copy = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
            IntBinaryOperator forms = (IntBinaryOperator) copy.getDeclaredConstructor().newInstance();
            for (int form = 0; form < Forms.COUNT; form++) {
                int hash = 0;
                for (int round = -650; round < 20; round++) {
                    if (round >= 0 || round % 128 == 0) fill(random);
                    hash = hash * 31 + forms.applyAsInt(form, round == 19 ? Integer.MIN_VALUE : random.nextInt(200) - 70);
                    if (round >= 0) hash = hash * 31 + Arrays.deepHashCode(arrays);
                }
                System.out.println(bits + " " + form + " " + hash);
            }
        }
    }
}
