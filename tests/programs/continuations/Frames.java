// Parked frames of every kind come back as they were, after collections, invalidations and a change of carrier.
// release: 21
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;

public class Frames {
    static class Step { long apply(long x) { return x + 1; } }
    static class LateStep extends Step { @Override long apply(long x) { return x * 2; } }

    static volatile Step step = new Step();

    /** Runs it on several virtual threads at once, and prints their results. */
    static void check(String name, Callable<Object> task) throws Exception {
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Object> results = new ArrayList<>();
            for (Future<Object> future : executor.invokeAll(List.of(task, task, task))) results.add(future.get());
            System.out.println(name + " " + results);
        }
    }

    static double values(int depth, long wide, float narrow, String text) {
        int[] own = {depth};
        double below = depth == 0 ? 0.5 : values(depth - 1, wide * 31 + depth, narrow + 0.25f, text + depth % 10);
        if (depth % 3 == 0) Thread.yield();
        return below + own[0] + wide % 1000 + narrow + text.length();
    }

    static float many(int a, long b, double c, Object d, int e, long f, float g, String h, int i, long j, double k, Object l,
            int m, long n, double o, int[] p, double q, double r, double s, double t, double u, int v) {
        Thread.yield();
        return (float) (a + b + c + d.hashCode() + e + f + g + h.length() + i + j + k + l.hashCode() + m + n + o + p[0] + q + r
                + s + t + u + v);
    }

    static int unwinding(int depth, List<Integer> seen) {
        if (depth == 0) {
            Thread.yield();
            throw new IllegalStateException("from " + new Throwable().getStackTrace().length / 10 * 10);
        }
        if (depth % 4 != 0) return unwinding(depth - 1, seen) + 1;
        try {
            return unwinding(depth - 1, seen) + 1;
        } finally {
            Thread.yield();
            seen.add(depth);
        }
    }

    static long deep(int depth) {
        if (depth > 0) return deep(depth - 1) + depth;
        for (int i = 0; i < 2000; i++) Thread.yield();
        return 0;
    }

    static int indirect(int number) {
        Thread.yield();
        return number + 1;
    }

    static int forever(int depth) {
        if (depth == 50) Thread.yield();
        return forever(depth + 1) + 1;
    }

    /** Parks in a loop that is compiled by then, and has taken `Step` for a final class. */
    static long speculate(int rounds, CountDownLatch arrived, CountDownLatch gate) throws InterruptedException {
        long[] box = {1};
        double scale = 0.5;
        for (int i = 0; i < rounds; i++) {
            if (i % 1000 == 997) (i == rounds - 3 ? arrived : new CountDownLatch(1)).countDown();
            if (i % 1000 == 997) (i == rounds - 3 ? gate : new CountDownLatch(0)).await();
            box[0] = step.apply(box[0]) % 1_000_003;
            scale += 0.25;
        }
        return box[0] + (long) scale;
    }

    static void waitHere(int depth) {
        if (depth > 0) waitHere(depth - 1);
        while (!Thread.currentThread().isInterrupted()) LockSupport.park();
    }

    static List<String> own(StackTraceElement[] trace) {
        return Arrays.stream(trace).map(it -> it.getClassName() + "." + it.getMethodName()).toList();
    }

    public static void main(String[] args) throws Exception {
        check("values", () -> {
            double sum = 0;
            for (int i = 0; i < 300; i++) {
                sum += values(i % 20, i, i, "t");
                if (i % 150 == 0) System.gc();
            }
            return sum;
        });
        check("arguments", () -> {
            double sum = 0;
            for (int i = 0; i < 3000; i++) sum += many(i, 2, 3, "d", 5, 6, 7, "h" + i, 9, 10, 11, i, 13, 14, 15, new int[] {i}, 1, 2, 3, 4, 5, i);
            return sum;
        });
        check("exceptions", () -> {
            String last = null;
            for (int i = 0; i < 200; i++) {
                List<Integer> seen = new ArrayList<>();
                try {
                    unwinding(20, seen);
                } catch (IllegalStateException e) {
                    last = e.getMessage() + seen;
                }
            }
            return last;
        });
        check("deep", () -> deep(3000));
        MethodHandle handle = MethodHandles.lookup().findStatic(Frames.class, "indirect", MethodType.methodType(int.class, int.class));
        Method method = Frames.class.getDeclaredMethod("indirect", int.class);
        check("handles", () -> {
            int number = 0;
            try {
                for (int i = 0; i < 500; i++) number = (Integer) method.invoke(null, (int) handle.invokeExact(number));
            } catch (Throwable e) {
                throw new AssertionError(e);
            }
            return number;
        });
        check("walk", () -> {
            Thread.yield();
            return StackWalker.getInstance().walk(frames -> frames.map(StackWalker.StackFrame::getMethodName).toList());
        });
        check("overflow", () -> {
            try {
                return forever(0);
            } catch (StackOverflowError e) {
                Thread.yield();
                return "caught";
            }
        });

        CountDownLatch arrived = new CountDownLatch(20), gate = new CountDownLatch(1);
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<Long>> futures = new ArrayList<>();
            for (int i = 0; i < 20; i++) futures.add(executor.submit(() -> speculate(50_000, arrived, gate)));
            arrived.await();
            step = (Step) Class.forName("Frames$LateStep").getDeclaredConstructor().newInstance();
            System.gc();
            System.gc();
            gate.countDown();
            long sum = 0;
            for (Future<Long> future : futures) sum += future.get();
            System.out.println("invalidated " + sum);
        }

        Thread parked = Thread.startVirtualThread(() -> waitHere(2));
        while (parked.getState() != Thread.State.WAITING) Thread.sleep(1);
        System.out.println(own(parked.getStackTrace()));
        parked.interrupt();
        parked.join();
    }
}
