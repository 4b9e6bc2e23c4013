// What never changes in a loop must stay behind its check, also where that check has come to name other values.
// expect-jit: compile HiddenChecks.widened
// expect-jit: compile HiddenChecks.element
// expect-jit: compile HiddenChecks.cancelled
// expect-jit: compile HiddenChecks.pair
// expect-jit: compile HiddenChecks.masked
public class HiddenChecks {
    static class Link { Link next; int number = 5; }
    static class Bits { int all = -8, more = -8; }

    static long widened(int[] a, long total, int n) { long s = 0; for (int x : a) if (x == 0 && n != 0) s += total / n; return s; }
    static long difference(int[] a, int total, int p, int q) { long s = 0; for (int x : a) if (x == 0 && p != q) s += total / (p - q); return s; }
    static long toggled(int[] a, long total, long p, long q) { long s = 0; for (int x : a) if (x == 0 && p != q) s += total % (p ^ q); return s; }
    static long remainder(int[] a, int total, int p) { long s = 0; for (int x : a) if (x == 0 && p % 4 != 0) s += total % (p % 4); return s; }

    // The test comes to name the counter, which cancels out of the divisor.
    static int stored;
    static long cancelled(int[] a, int total, int n) {
        long s = 0;
        for (int i = 0; i < a.length; i++) { stored = n + i; int d = stored - i; if (d != 0) s += total / d; }
        return s;
    }

    // The library tests the index of a pair's second half, and then reads the first.
    static long pair(int[] a, String text, int end) {
        long s = text.isEmpty() ? 1 : 0;
        for (int x : a) if (x == 0 && end > 0 && end <= text.length()) s += text.codePointBefore(end);
        return s;
    }

    // The inner loop leaves a check on the mask alone, and only the outer one can move the index.
    static class Key { int start, hash = 0x7ffffff5; }
    static class LongKey extends Key { int more = 1; }
    static final int[] TABLE = new int[16];
    static long masked(int[] a, Key key, int mask) {
        long s = key.start;
        for (int x : a) if (x < 2 && mask < 16) for (int y : a) { if (y < 2) s += ((LongKey) key).more; s += TABLE[key.hash & mask]; }
        return s;
    }

    // Only the array's class says what its element is.
    static long element(int[] a, Object[] things) {
        long s = things[0].getClass() == String.class ? 1 : 0;
        for (int x : a) if (things instanceof Link[] links) s += x + links[0].next.number;
        return s;
    }

    public static void main(String[] args) {
        int[] a = new int[64];
        for (int i = 0; i < a.length; i++) a[i] = i & 7;
        Object[][] things = {new Link[] {new Link()}, {new Bits()}};
        ((Link) things[0][0]).next = new Link();
        int[] ends = {3, -2_000_000_000, 3, 2_000_000_000};
        long[] sums = new long[8];
        for (int i = 0; i < 20_000; i++) {
            sums[0] += widened(a, 1000, i & 3);
            sums[1] += difference(a, 1000, i & 3, 1);
            sums[2] += toggled(a, 1000, i & 3, 1);
            sums[3] += remainder(a, 1000, i);
            sums[4] += element(a, things[i & 1]);
            sums[5] += cancelled(a, 1000, i & 3);
            sums[6] += pair(a, "a\ud83d\ude00", ends[i & 3]);
            if (i < 2000) sums[7] += masked(a, new LongKey(), i % 2 == 0 ? 15 : Integer.MAX_VALUE);
        }
        System.out.println(java.util.Arrays.toString(sums));
    }
}
