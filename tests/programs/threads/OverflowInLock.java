// flags: -Xbatch
// A stack overflow never leaves a lock half taken, whether or not the lock's methods are inlined.
import java.util.concurrent.locks.*;

public class OverflowInLock {
    static final ReentrantReadWriteLock[] SHARED = new ReentrantReadWriteLock[20_000];
    static final ReentrantLock[] EXCLUSIVE = new ReentrantLock[SHARED.length];
    static int next, sound;

    static void read() { SHARED[next++].readLock().lock(); read(); }

    static void own() { EXCLUSIVE[next++].lock(); own(); }

    /** Each depth meets the stack's end at another place in the lock's code. */
    static void from(int depth, Runnable descend) {
        if (depth > 0) from(depth - 1, descend);
        else try { next = 0; descend.run(); } catch (StackOverflowError expected) { }
    }

    static void overflow(Runnable descend, int depth) throws InterruptedException {
        for (int i = 0; i < SHARED.length; i++) {
            // A second reader's count goes to a thread-local, several calls deep.
            (SHARED[i] = new ReentrantReadWriteLock()).readLock().lock();
            EXCLUSIVE[i] = new ReentrantLock();
        }
        Thread second = new Thread(null, () -> {
            from(depth, descend);
            for (int i = next - 3; i < next; i++) {
                if (SHARED[i].getReadLockCount() == 1 + SHARED[i].getReadHoldCount() && EXCLUSIVE[i].isLocked() == EXCLUSIVE[i].isHeldByCurrentThread()) sound++;
            }
        }, "second", 150 << 10);
        second.start();
        second.join();
    }

    public static void main(String[] args) throws Exception {
        for (int depth = 0; depth < 5; depth++) {
            overflow(OverflowInLock::read, depth);
            overflow(OverflowInLock::own, depth);
        }
        System.out.println("sound " + sound);
    }
}
