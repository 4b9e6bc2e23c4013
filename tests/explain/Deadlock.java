import java.util.concurrent.Phaser;

// Deadlocks two threads, asks for a thread dump, and then to be terminated.
public class Deadlock {
    static final Phaser BOTH_HOLD_ONE = new Phaser(2);
    static volatile int past;

    static void lockBoth(Object first, Object second) {
        synchronized (first) {
            BOTH_HOLD_ONE.arriveAndAwaitAdvance();
            synchronized (second) {
                past++;
            }
        }
    }

    public static void main(String[] args) throws Exception {
        Object a = new Object(), b = new Object();
        Thread left = new Thread(() -> lockBoth(a, b), "left"), right = new Thread(() -> lockBoth(b, a), "right");
        left.start();
        right.start();
        while (BOTH_HOLD_ONE.getPhase() == 0 || left.getState() != Thread.State.BLOCKED || right.getState() != Thread.State.BLOCKED) Thread.sleep(1);
        long self = ProcessHandle.current().pid();
        new ProcessBuilder("sh", "-c", "kill -QUIT " + self + "; kill -TERM " + self).start();
    }
}
