// Each form of loop that runs in vectors gives what it gives one element at a time: on edge values, at every length, and
// where its arrays overlap.
import java.util.*;

public class VectorForms {
    static final int N = 300;
    static final int[] EDGE_INTS = {0, 1, -1, 127, 128, -128, 255, 32767, 32768, -32768, 65535, Integer.MAX_VALUE, Integer.MIN_VALUE};
    static final double[] EDGE_REALS = {
        0.0, -0.0, Double.NaN, 1 / 0.0, -1 / 0.0, 0.5, -2.5, 3.5, 0x1p31, -0x1p31, 0x1p31 - 1, 2147483520f, -3e9, 1e300, 1e-42};

    static final byte[] b0 = new byte[N], b1 = new byte[N];
    static final short[] s0 = new short[N], s1 = new short[N];
    static final char[] c0 = new char[N], c1 = new char[N];
    static final int[] i0 = new int[N], i1 = new int[N], i2 = new int[N];
    static final long[] l0 = new long[N], l1 = new long[N];
    static final float[] f0 = new float[N], f1 = new float[N];
    static final double[] d0 = new double[N], d1 = new double[N];
    static final double[][] rows = {d0, d1};

    interface Form { long run(int n, int k); }

    static final Form[] FORMS = {
        // Narrow lanes
        (n, k) -> { for (int i = 0; i < n; i++) b0[i] = (byte) (b0[i] - b1[i] ^ k + i); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) b0[i] = (byte) (b0[i] * b1[i] + (b1[i] >> 2)); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) b0[i] = (byte) Math.min(b0[i] & 255, b1[i] & 255); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) b0[i] = (byte) ((b0[i] & 255) + (b1[i] & 255) + 1 >>> 1); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) b0[i] = (byte) (Math.abs(b0[i]) + Math.max(b0[i], b1[i])); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) b0[i] = b1[i] >= 'a' && b1[i] <= 'z' ? (byte) (b1[i] - 32) : b1[i]; return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) s0[i] = (short) ((s0[i] >> 1) + s1[i] * 3); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) s0[i] = (short) (s1[i] >>> 3 ^ s0[i] << k ^ s0[i] >> 17); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) s0[i] = (short) Math.max(-32768, Math.min(32767, s0[i] + s1[i])); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) s0[i] = (short) (Math.abs(s1[i]) >> 1 ^ (byte) s0[i]); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) c0[i] = (char) (c0[i] < c1[i] ? c0[i] >> 3 : Math.max(c1[i], 300)); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) { int x = b1[i], y = (char) b0[i]; c0[i] = (char) (c0[i] < s1[i] ? x : y); } return 0; },
        // Ints and longs
        (n, k) -> { for (int i = 0; i < n; i++) i0[i] = Math.abs(i1[i]) * i + (i0[i] >> k) - (i0[i] >>> k) + (i1[i] << k); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) i0[i] = i1[i] / 7 + (short) i0[i] + (char) i1[i] + ((i0[i] & 1) == 0 ? 1 : 0); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) l0[i] = (l0[i] ^ l1[i] >>> 29) * l1[i] + i; return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) l0[i] = (l1[i] >> k) + (l0[i] >> 7) - (l1[i] << k) + (l1[i] >>> k); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) l0[i] = Math.min(l0[i], -l1[i]) ^ Math.max(l0[i], k) ^ Math.abs(l1[i]); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) { long x = (long) i0[i] * i1[i], y = b0[i] + c0[i]; l0[i] = l0[i] < l1[i] ? x : y; } return 0; },
        // Floating point
        (n, k) -> { for (int i = 0; i < n; i++) f0[i] = Math.min(f0[i], f1[i]); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) f0[i] = Math.max(f0[i], f1[i]); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) d0[i] = Math.min(d0[i], d1[i]); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) d0[i] = Math.max(d0[i], -d1[i]); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) f0[i] = Math.fma(f0[i], f1[i], k) / (float) Math.sqrt(Math.abs(f1[i])); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) d0[i] = Math.fma(k, d0[i], d1[i]) - d1[i] * Math.sqrt(d0[i]); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) d0[i] = Math.floor(d0[i]) + 3 * Math.ceil(d1[i]) + 5 * Math.rint(d1[i]); return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) f0[i] = f0[i] > 0 ? f0[i] : f0[i] == -0.0f ? 7 : f0[i] * 0.25f; return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) { double x = d0[i], y = d1[i]; b0[i] = (byte) (x <= y ? 3 : x != x ? 5 : 9); } return 0; },
        // Conversions
        (n, k) -> { for (int i = 0; i < n; i++) { i0[i] = (int) f0[i]; f1[i] = i1[i]; } return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) { i0[i] = (int) d0[i]; d1[i] = i1[i]; } return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) { f0[i] = (float) d0[i]; d1[i] = f1[i]; } return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) { d0[i] = l0[i]; i0[i] = (int) l1[i]; s0[i] = (short) l0[i]; } return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) { b0[i] = (byte) (f0[i] * 3); s0[i] = (short) i0[i]; f1[i] = c0[i]; } return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) f0[i] = Float.intBitsToFloat(i0[i] & 0x3fffffff); return 0; },
        // Reductions
        (n, k) -> { int sum = k; for (int i = 0; i < n; i++) sum += b0[i] * b1[i]; return sum; },
        (n, k) -> { long sum = k; int all = -1; for (int i = 0; i < n; i++) { sum -= i0[i]; all &= i1[i] | i; } return sum + all; },
        (n, k) -> { int product = 3; long mix = 5; for (int i = 0; i < n; i++) { product *= i0[i] | 1; mix ^= l0[i]; } return product + mix; },
        (n, k) -> { int count = 0, sum = 0; for (int i = 0; i < n; i++) if (i0[i] > k) { count++; sum += i; } return count * 99991L + sum; },
        (n, k) -> { int low = k; long high = k; for (int i = 0; i < n; i++) { low = Math.min(low, s0[i]); high = Math.max(high, l0[i]); } return low + high; },
        (n, k) -> { float low = 9; for (int i = 0; i < n; i++) low = Math.min(low, Math.abs(s0[i]) * (s1[i] < 0 ? -0f : 1f)); return Float.floatToIntBits(low); },
        (n, k) -> { double high = -9; for (int i = 0; i < n >> 2; i++) high = Math.max(high, d0[i]); return Double.doubleToLongBits(high); },
        (n, k) -> { int sum = 0; for (int i = 0; i < n; i++) { sum += i0[i]; i1[i] = sum; } return sum; },
        // Overlaps
        (n, k) -> { for (int i = 1; i < n - 1; i++) i0[i] = i0[i + 1] + i1[i - 1] + i1[i + 1]; return 0; },
        (n, k) -> { for (int i = 4; i < n; i++) i0[i] = i0[i - 4] * 3; return 0; },
        (n, k) -> { for (int i = 0; i < n - 64; i++) b0[i + (k & 63)] = (byte) (b0[i + 20] + 1); return 0; },
        (n, k) -> { for (int i = 0; i < n - 16; i++) { i0[i + 8] = i1[i]; i2[i] = i0[i + (k & 15)]; } return 0; },
        (n, k) -> { for (int i = 0; i < n; i++) rows[k & 1][i] += rows[k >> 1 & 1][k & 127] * d1[i]; return 0; },
        // More arrays and more constants than there are registers
        (n, k) -> {
            for (int i = 0; i < n; i++) {
                int x = i0[i] * 3 + i1[i] * 5 + b0[i] * 7 + b1[i] * 11 + s0[i] * 13 + s1[i] * 17 + c0[i] * 19 + c1[i] * 23;
                i2[i] = (((((x ^ 29) + 31 ^ 37) + 41 ^ 43) + 47 ^ 53) + 59 ^ 61) + k ^ n;
            }
            return 0;
        },
    };

    static void fill(Random random) {
        for (int i = 0; i < N; i++) {
            for (int side = 0; side < 2; side++) {
                long whole = random.nextInt(3) == 0 ? EDGE_INTS[random.nextInt(EDGE_INTS.length)] : random.nextLong();
                double real = random.nextInt(3) == 0 ? EDGE_REALS[random.nextInt(EDGE_REALS.length)] : (int) whole / 4096.0;
                (side == 0 ? b0 : b1)[i] = (byte) whole;
                (side == 0 ? s0 : s1)[i] = (short) whole;
                (side == 0 ? c0 : c1)[i] = (char) (whole >> 8);
                (side == 0 ? i0 : i1)[i] = (int) whole;
                (side == 0 ? l0 : l1)[i] = i % 16 == 0 ? whole << 32 : whole;
                (side == 0 ? f0 : f1)[i] = (float) real;
                rows[side][i] = real;
            }
        }
    }

    public static void main(String[] args) {
        Object[] arrays = {b0, b1, s0, s1, c0, c1, i0, i1, i2, l0, l1, f0, f1, d0, d1};
        Random random = new Random(11);
        for (int number = 0; number < FORMS.length; number++) {
            long hash = 0;
            for (int round = 0; round < 80; round++) {
                if (round % 20 == 0 || round >= 40) fill(random);
                hash = hash * 31 + FORMS[number].run(round < 40 ? N : N - (round - 40) * (round % 2 == 0 ? 37 : 1) % N, random.nextInt(200) - 70);
                if (round >= 39) hash = hash * 31 + Arrays.deepHashCode(arrays);
            }
            System.out.println(number + " " + hash);
        }
    }
}
