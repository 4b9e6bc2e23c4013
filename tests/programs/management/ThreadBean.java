// Threads as the management bean sees them: counts, processor time, allocation, locks and deadlocks.
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.*;
import java.util.function.Consumer;

public class ThreadBean {
    static final com.sun.management.ThreadMXBean BEAN = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    static Object kept;

    static void say(String what, Object value) { System.out.println(what + ": " + value); }

    /** Starts two threads that each take one lock, and then want the other's. */
    static void deadlock(String name, Consumer<Runnable> one, Consumer<Runnable> other) {
        CountDownLatch bothHold = new CountDownLatch(2);
        for (int i = 0; i < 2; i++) {
            Consumer<Runnable> first = i == 0 ? one : other, second = i == 0 ? other : one;
            Thread thread = new Thread(() -> first.accept(() -> {
                bothHold.countDown();
                while (bothHold.getCount() > 0) Thread.yield();
                second.accept(() -> { });
            }), name + i);
            thread.setDaemon(true);
            thread.start();
        }
    }

    static Consumer<Runnable> monitor(Object lock) { return body -> { synchronized (lock) { body.run(); } }; }
    static Consumer<Runnable> lock(Lock lock) { return body -> { lock.lock(); body.run(); }; }

    public static void main(String[] args) throws Exception {
        long id = Thread.currentThread().getId(), start = BEAN.getCurrentThreadCpuTime(), wall = System.nanoTime();
        while (BEAN.getThreadCpuTime(id) < start + 20_000_000) Thread.onSpinWait();
        say("working takes time", System.nanoTime() - wall >= 10_000_000 && BEAN.getThreadUserTime(id) <= BEAN.getThreadCpuTime(id));
        say("no such thread", BEAN.getThreadCpuTime(1 << 30) + " " + BEAN.getThreadInfo(1 << 30));

        long allocated = BEAN.getThreadAllocatedBytes(id);
        for (int i = 0; i < 1000; i++) kept = new byte[10_000];
        kept = new byte[10_000_000];
        say("megabytes allocated", (BEAN.getThreadAllocatedBytes(id) - allocated) / 1_000_000);

        say("no deadlock yet", BEAN.findDeadlockedThreads());
        BEAN.setThreadContentionMonitoringEnabled(true);
        long started = BEAN.getTotalStartedThreadCount();
        deadlock("monitor", monitor(new StringBuilder()), monitor(new ArrayList<>()));
        deadlock("lock", lock(new ReentrantLock()), lock(new ReentrantLock(true)));
        say("counted", BEAN.getTotalStartedThreadCount() >= started + 4 && BEAN.getDaemonThreadCount() >= 4 && BEAN.getPeakThreadCount() >= 5);
        long[] stuck;
        while ((stuck = BEAN.findDeadlockedThreads()) == null || stuck.length < 4) Thread.sleep(5);
        say("on monitors alone", BEAN.findMonitorDeadlockedThreads().length);
        Arrays.sort(stuck);
        for (ThreadInfo info : BEAN.getThreadInfo(stuck, true, true)) {
            say(info.getThreadName(), info.getThreadState() + " on " + info.getLockInfo().getClassName() + " of " + info.getLockOwnerName());
            for (LockInfo held : info.getLockedMonitors()) say("  monitor", held.getClassName());
            for (LockInfo held : info.getLockedSynchronizers()) say("  synchronizer", held.getClassName());
            say("  waits", info.getBlockedCount() + info.getWaitedCount() > 0 && info.getBlockedTime() >= 0);
            say("  in", Arrays.stream(info.getStackTrace()).anyMatch(frame -> frame.getClassName().equals("ThreadBean")));
        }
        for (long each : stuck) {
            ThreadInfo info = BEAN.getThreadInfo(each);
            say("without a stack", info.getThreadState() + " of " + info.getLockOwnerName() + " " + info.getStackTrace().length);
        }
        long[] mixed = {stuck[1], 1 << 30, id, stuck[1]};
        say("in order", Arrays.stream(BEAN.getThreadInfo(mixed)).map(info -> info == null ? null : info.getThreadName()).toList());
        say("times in order", Arrays.stream(BEAN.getThreadCpuTime(mixed)).mapToObj(time -> time >= 0).toList());
        say("depth", BEAN.getThreadInfo(stuck[0], 1).getStackTrace().length);
        say("all", Arrays.stream(BEAN.dumpAllThreads(false, false)).anyMatch(info -> info.getThreadId() == id));
    }
}
