// Long loops in methods called once keep every kind of live local, pending operand and held monitor.
// expect-jit: osr OnStackReplacement.*
import java.util.*;

public class OnStackReplacement {
    static long locals(long seed, double scale, String label) {
        byte b = -3; char c = 'x'; short s = 300; float f = 0.25f; boolean flag = false;
        long onlyAfter = seed * 0x9E3779B97F4A7C15L;
        double d = -0.0;
        int[] counts = new int[4];
        Object maybe = null;
        for (int i = 0; i < 3_000_000; i++) {
            seed = seed * 6364136223846793005L + 1;
            d += (seed >> 40) * scale;
            f = f * 0.5f + (i & 15);
            b += 3; c += 5; s -= 7; flag = !flag;
            counts[(int) (seed >>> 62)]++;
            if (i == 2_500_000) { maybe = label + i; System.gc(); }
        }
        print(label, b, (int) c, s, Float.toHexString(f), Double.toHexString(d), flag, Arrays.toString(counts), maybe, onlyAfter);
        return seed;
    }
    static synchronized void monitors(Object outer, Object inner) {
        long sum = 0;
        synchronized (outer) {
            try {
                synchronized (inner) {
                    synchronized (outer) {
                        for (int i = 3_000_000; ; i--) {
                            sum += 1_000_000_007L / i;
                            if (i == 100) { inner.notifyAll(); print("inside", Thread.holdsLock(outer), Thread.holdsLock(inner), Thread.holdsLock(OnStackReplacement.class)); }
                        }
                    }
                }
            } catch (ArithmeticException e) { print("unwound", sum, Thread.holdsLock(outer), Thread.holdsLock(inner)); }
        }
    }
    static long pendingOperands(int kind) {
        return 1234567890123L + (long) (2.5 * switch (kind) {
            case 0 -> 0;
            default -> { int h = 0; for (int i = 0; i < 2_000_000; i++) h = h * 31 + i; yield h; }
        });
    }
    static long reusedSlots() {
        long result = 0;
        for (int round = 0; round < 3; round++) {
            { double d = round; for (int i = 0; i < 500_000; i++) d += 0.5; result += (long) d; }
            { String s = "r" + round; int n = 0; for (long i = 0; i < 500_000; i++) n += s.charAt((int) i & 1); result = result * 3 + n; }
        }
        return result;
    }

    public static void main(String[] args) throws Exception {
        print(locals(99, 1e-3, "locals"));
        Object outer = new Object(), inner = new Object();
        monitors(outer, inner);
        Thread other = new Thread(() -> { synchronized (OnStackReplacement.class) { synchronized (outer) { synchronized (inner) { print("all released"); } } } });
        other.start();
        other.join();
        print(pendingOperands(1), reusedSlots());
    }

    static void print(Object... parts) {
        StringBuilder line = new StringBuilder();
        for (Object part : parts) line.append(line.length() == 0 ? "" : " ").append(part);
        System.out.println(line);
    }
}
