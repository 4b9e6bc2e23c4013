// Loops that are cut into strips give the same results, and a collection need not wait for a long loop to end.
// flags: -Xmx256m
import java.util.function.IntConsumer;

public class LongLoops {
    static volatile boolean started, ended;
    static volatile long sink;

    static long up(int[] a, int from, int to) {
        long h = 0;
        for (int i = from; i < to; i++) h = h * 31 + a[i];
        return h;
    }

    static long down(int[] a, int from, int step) {
        long h = 0;
        for (int i = from; i >= 0; i -= step) h = h * 31 + a[i] + i;
        return h;
    }

    static void shift(int[] a, int by, int count) {
        for (int i = 0; i < count; i++) a[i] += a[i + by];
    }

    static int find(int[] a, int[] order, int wanted) {
        for (int i = 0; i < order.length; i++) if (a[order[i]] == wanted) return i;
        return -1;
    }

    static int walk(int[] a) {
        int i = 0;
        while (a[i] != -1) i++;
        return i;
    }

    static long nearTheTop(int from) {
        long sum = 0;
        for (int i = from; i < Integer.MAX_VALUE; i++) sum += i / 7;
        return sum;
    }

    static void results(int length) {
        int[] a = new int[length], order = new int[length];
        for (int i = 0; i < length; i++) a[order[i] = length - 1 - i] = i * 3;
        shift(a, 5, length - 5);
        a[length - 1] = -1;
        sink = up(a, 3, length) + down(a, length - 1, 1) + down(a, length - 2, 3) + find(a, order, a[1]) + walk(a)
                + nearTheTop(Integer.MAX_VALUE - length);
    }

    /** Each of these takes many seconds with a large count, and is first compiled for a small one. */
    static void collectDuring(String name, IntConsumer loop, int count) throws InterruptedException {
        for (int i = 0; i < 3000; i++) loop.accept(20);
        started = ended = false;
        Thread worker = new Thread(() -> {
            started = true;
            loop.accept(count);
            ended = true;
        });
        worker.setDaemon(true);
        worker.start();
        while (!started) Thread.sleep(1);
        Thread.sleep(20);
        System.gc();
        System.out.println(name + ": collected before the loop ended " + !ended);
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 2000; i++) results(30);
        for (int length : new int[] {31, 16_385, 300_001, 1_000_003, 40, 700_000}) {
            results(length);
            System.out.println(length + " " + sink);
        }
        try {
            up(new int[600_000], 0, 600_001);
        } catch (ArrayIndexOutOfBoundsException e) {
            System.out.println(e.getMessage());
        }
        byte[] items = new byte[60_000_000];
        int[] window = new int[20_000];
        collectDuring("divisions", count -> {
            long h = Long.MAX_VALUE;
            for (int i = 0; i < count; i++) {
                long d = items[i] + 3;
                h = ~(~(~(~(~(~(~(~(h / d) / d) / d) / d) / d) / d) / d) / d) ^ Long.MAX_VALUE;
            }
            sink = h;
        }, items.length);
        collectDuring("copies", count -> {
            for (int i = 0; i < count; i++) System.arraycopy(window, 1 + items[i], window, 0, window.length - 1);
        }, items.length);
    }
}
