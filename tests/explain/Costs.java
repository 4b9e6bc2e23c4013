import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

// Allocates and blocks in known proportions, which the comments give.
public class Costs {
    record Pair(long left, long right) {}

    static final Object LEDGER = new Object();
    static final ReentrantLock GATE = new ReentrantLock();
    static volatile Object kept;

    // The objects are of three very different sizes, and take turns.
    static void allocate(int rounds) {
        for (int round = 0; round < rounds; round++) {
            for (int i = 0; i < 2500; i++) kept = new Pair(i, round); // 60
            for (int i = 0; i < 10; i++) kept = new byte[2984]; // 30
            if (round % 100 == 0) kept = new long[124_998]; // 10
        }
    }

    static long blockOnMonitor() {
        long start = System.nanoTime();
        synchronized (LEDGER) { // monitor
            return System.nanoTime() - start;
        }
    }

    static long blockOnLock() {
        long start = System.nanoTime();
        GATE.lock(); // lock
        GATE.unlock();
        return System.nanoTime() - start;
    }

    // Starts a thread that holds a lock for some time, and returns once it has the lock.
    static void hold(String name, boolean isMonitor, int millis) throws Exception {
        CountDownLatch isHeld = new CountDownLatch(1);
        Runnable stay = () -> {
            isHeld.countDown();
            try { Thread.sleep(millis); } catch (InterruptedException e) { } // sleep
        };
        Thread holder = new Thread(() -> {
            if (isMonitor) {
                synchronized (LEDGER) { stay.run(); }
            } else {
                GATE.lock();
                stay.run();
                GATE.unlock();
            }
        }, name);
        holder.setDaemon(true);
        holder.start();
        isHeld.await();
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "allocate" -> allocate(Integer.parseInt(args[1]));
            case "block" -> {
                long onMonitor = 0, onLock = 0;
                for (int round = 0; round < 4; round++) {
                    hold(args[1], true, 75);
                    onMonitor += blockOnMonitor();
                    hold("porter", false, 25);
                    onLock += blockOnLock();
                }
                allocate(100);
                System.out.println(100.0 * onMonitor / (onMonitor + onLock));
            }
            // The program ends while a thread is still blocked.
            case "stuck" -> {
                hold("miser", true, 100_000);
                Thread beggar = new Thread(Costs::blockOnMonitor, "beggar");
                beggar.setDaemon(true);
                beggar.start();
                while (beggar.getState() != Thread.State.BLOCKED) Thread.sleep(1);
                Thread.sleep(50);
            }
            case "serve" -> {
                hold("miser", true, 100_000);
                new Thread(Costs::blockOnMonitor, "beggar").start();
                allocate(1000);
                System.out.println("serving");
                while (true) allocate(100);
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}
