import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

// A virtual thread is blocked on each kind of lock, which another one holds.
public class VirtualCosts {
    static final ReentrantLock GATE = new ReentrantLock();

    static void pause(CountDownLatch isHeld) {
        isHeld.countDown();
        try { Thread.sleep(150); } catch (InterruptedException e) { }
    }

    static void takeGate(Runnable meanwhile) {
        GATE.lock(); // lock
        meanwhile.run();
        GATE.unlock();
    }

    static void takeMonitor(Runnable meanwhile) {
        synchronized (VirtualCosts.class) { // monitor
            meanwhile.run();
        }
    }

    static void contend(java.util.function.Consumer<Runnable> take) throws Exception {
        CountDownLatch isHeld = new CountDownLatch(1);
        Thread.ofVirtual().name("miser").start(() -> take.accept(() -> pause(isHeld)));
        isHeld.await();
        Thread.ofVirtual().start(() -> take.accept(() -> { })).join();
    }

    public static void main(String[] args) throws Exception {
        contend(VirtualCosts::takeGate);
        contend(VirtualCosts::takeMonitor);
    }
}
