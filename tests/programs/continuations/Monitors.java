// Virtual threads leave their only carrier while they hold monitors, want them or wait on them.
// release: 25
// flags: -Djdk.virtualThreadScheduler.parallelism=1 -Djdk.virtualThreadScheduler.maxPoolSize=1
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

public class Monitors {
    interface Task { void run() throws Exception; }

    static final ScopedValue<String> NAME = ScopedValue.newInstance();
    static final Object lock = new Object();
    static long counter;
    static volatile boolean otherRan;

    static Thread start(Thread.Builder builder, Task task) {
        return builder.start(() -> {
            try {
                task.run();
            } catch (Exception e) {
                throw new AssertionError(e);
            }
        });
    }

    static Thread reach(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) Thread.sleep(1);
        return thread;
    }

    /** Most of these are in registers when the monitor turns out to be taken. */
    static double count(int rounds) {
        long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, j = 9, k = 10;
        double x = 0.5, y = 1.5;
        int[] own = {0};
        for (int i = 0; i < rounds; i++) {
            a += b; b ^= c; c += d; d ^= e; e += f; f ^= g; g += h; h ^= j; j += k; k += i;
            x += 0.25; y += x;
            synchronized (lock) {
                long before = counter;
                if (i % 64 == 0) synchronized (lock) { Thread.yield(); }
                counter = before + 1;
            }
            own[0]++;
        }
        return (a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ j ^ k) % 1000 + x + y + own[0];
    }

    static class Channel {
        final ArrayDeque<Integer> items = new ArrayDeque<>();

        synchronized void put(int item) throws InterruptedException {
            while (items.size() == 2) wait();
            items.add(item);
            notifyAll();
        }

        synchronized int take(int millis) throws InterruptedException {
            while (items.isEmpty()) wait(millis);
            notifyAll();
            return items.remove();
        }
    }

    /** An initialiser is called from the VM, which pins the thread. */
    static class Pinning {
        static final boolean OTHER_RAN;

        static {
            Thread.startVirtualThread(() -> otherRan = true);
            LockSupport.parkNanos(20_000_000);
            OTHER_RAN = otherRan;
        }
    }

    public static void main(String[] args) throws Exception {
        List<Thread> threads = new ArrayList<>();
        double[] results = new double[6];
        for (int i = 0; i < results.length; i++) {
            int place = i;
            threads.add(start(i == 0 ? Thread.ofPlatform() : Thread.ofVirtual(), () -> results[place] = count(30_000)));
        }
        for (Thread thread : threads) thread.join();
        System.out.println(counter + " " + java.util.Arrays.toString(results));

        Channel channel = new Channel();
        long[] sums = new long[4];
        for (int i = 0; i < sums.length; i++) {
            int place = i;
            threads.add(start(i == 1 ? Thread.ofPlatform() : Thread.ofVirtual(), () -> { for (int n = 0; n < 500; n++) channel.put(n); }));
            threads.add(start(i == 2 ? Thread.ofPlatform() : Thread.ofVirtual(), () -> { for (int n = 0; n < 500; n++) sums[place] += channel.take(place % 2); }));
        }
        for (Thread thread : threads) thread.join();
        System.out.println("passed " + java.util.Arrays.stream(sums).sum());

        // Each waits on a monitor of its own, inside another, while both move.
        List<Object> monitors = new ArrayList<>();
        CountDownLatch woken = new CountDownLatch(2000);
        threads.clear();
        for (int i = 0; i < 2000; i++) {
            Object outer = new Object(), monitor = new Object();
            String name = "n" + i;
            monitors.add(monitor);
            threads.add(start(Thread.ofVirtual(), () -> ScopedValue.where(NAME, name).call(() -> {
                synchronized (outer) { synchronized (monitor) { synchronized (monitor) { monitor.wait(); }
                    if (Thread.holdsLock(outer) && Thread.holdsLock(monitor) && NAME.get() == name) woken.countDown();
                } }
                return null;
            })));
        }
        for (Thread thread : threads) reach(thread, Thread.State.WAITING);
        System.gc();
        for (Object monitor : monitors) synchronized (monitor) { monitor.notify(); }
        woken.await();

        // Every other one leaves the middle of the queue.
        threads.clear();
        List<Integer> order = new ArrayList<>();
        for (int i = 0; i < 9; i++) {
            int place = i;
            threads.add(reach(start(Thread.ofVirtual(), () -> {
                synchronized (lock) {
                    try {
                        lock.wait();
                        order.add(place);
                    } catch (InterruptedException e) {
                        order.add(-place);
                    }
                }
            }), Thread.State.WAITING));
        }
        for (int place : new int[] {7, 1, 0, 5, 3, 2, 4, 6, 8}) {
            if (place % 2 == 1) threads.get(place).interrupt();
            else synchronized (lock) { lock.notify(); }
            threads.get(place).join();
        }
        System.out.println(order);

        Thread waiter = start(Thread.ofVirtual(), () -> {
            synchronized (lock) {
                lock.wait(1);
                try {
                    lock.wait();
                } catch (InterruptedException e) {
                    System.out.println(e.getStackTrace()[0].getMethodName() + " " + Thread.holdsLock(lock) + " " + Thread.interrupted());
                }
            }
        });
        System.out.println(reach(waiter, Thread.State.WAITING).getStackTrace()[0].getMethodName());
        synchronized (lock) {
            waiter.interrupt();
            System.out.println(reach(waiter, Thread.State.BLOCKED).getState());
        }
        waiter.join();

        start(Thread.ofVirtual(), () -> System.out.println("another ran while pinned: " + Pinning.OTHER_RAN)).join();
    }
}
