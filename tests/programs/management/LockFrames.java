// Each monitor is reported with the frame that took it, also in hot code that inlines and removes objects.
// flags: -XX:-EliminateNestedLocks
// expect-jit: inline LockFrames.outer inlined LockFrames.inner
import java.lang.management.*;
import java.util.TreeSet;

public class LockFrames {
    static final class First {}

    static final class Second {}

    static final class Removed {
        int count;
    }

    static final Object CONSTANT = new StringBuilder();
    static int calls;

    interface Action {
        void run();
    }

    /** Several targets, so that the call is made and not guessed away. */
    static final Action[] IDLE = {() -> calls++, () -> calls--, () -> calls += 2, () -> calls -= 2};

    static int outer(First first, Second second, Action action) {
        Removed removed = new Removed();
        synchronized (first) {
            synchronized (removed) {
                removed.count++;
                inner(second, first, action);
            }
        }
        return removed.count;
    }

    static void inner(Second second, First again, Action action) {
        synchronized (second) {
            synchronized (again) {
                innermost(action);
            }
        }
    }

    static synchronized void innermost(Action action) {
        synchronized (CONSTANT) {
            action.run();
        }
    }

    static void report(Thread thread) {
        ThreadInfo info = ManagementFactory.getThreadMXBean().getThreadInfo(new long[] {thread.getId()}, true, false)[0];
        // Within one frame, HotSpot's order depends on the tier.
        TreeSet<String> lines = new TreeSet<>();
        for (MonitorInfo monitor : info.getLockedMonitors()) {
            // Whether the removed object's lock was ever taken is the compiler's business.
            if (!monitor.getClassName().endsWith("Removed")) {
                StackTraceElement frame = monitor.getLockedStackFrame();
                lines.add(monitor.getClassName() + " in " + frame.getMethodName() + ":" + frame.getLineNumber());
            }
        }
        System.out.println(lines);
    }

    public static void main(String[] args) throws Exception {
        First first = new First();
        Second second = new Second();
        Action report = () -> report(Thread.currentThread());
        outer(first, second, report);
        for (int i = 0; i < 200_000; i++) outer(first, second, IDLE[i & 3]);
        outer(first, second, report);

        // One that waits has given its monitor up, and one that is blocked has yet to get it.
        Object awaited = new Object();
        Thread waiter = new Thread(() -> outer(first, second, () -> {
            synchronized (awaited) {
                try {
                    while (true) awaited.wait();
                } catch (InterruptedException expected) {
                }
            }
        }));
        Thread blocked = new Thread(() -> outer(new First(), second, IDLE[0]));
        waiter.start();
        while (waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
        blocked.start();
        while (blocked.getState() != Thread.State.BLOCKED) Thread.sleep(1);
        report(waiter);
        report(blocked);
        waiter.interrupt();
    }
}
