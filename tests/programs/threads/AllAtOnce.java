// flags: -Xmx16m -Xss256k
// Threads unload classes, invalidate code, contend, interrupt and exhaust heap and stack together. An argument
// multiplies the work, for a long run. With `virtual` after that, they are virtual threads.
import java.lang.invoke.*;
import java.lang.ref.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;

public class AllAtOnce {
    public abstract static class Shape { public int weigh(int x) { return x; } }
    public static class Loaded extends Shape {
        static final int[] BALLAST = new int[2000];
        @Override public int weigh(int x) { return x + BALLAST.length - 2000; }
    }
    static final class Loader extends ClassLoader {
        Class<?> define(byte[] file) { return defineClass(null, file, 0, file.length); }
    }
    interface Job { void run(int round) throws Throwable; }
    record Link(Link next, long[] payload) { }

    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle CURRENT = SITE.dynamicInvoker();
    static final Object[] MONITORS = { new Object(), new int[0], AllAtOnce.class };
    static final long[][] PAIRS = new long[MONITORS.length][2];
    static final ReentrantLock LOCK = new ReentrantLock();
    static final AtomicInteger BUSY = new AtomicInteger();
    static final List<Thread> THREADS = new CopyOnWriteArrayList<>();
    static final Throwable[] FAILURES = new Throwable[16];
    static volatile Shape shape = new Shape() { };
    static volatile int promised;
    static volatile boolean started;
    static int rounds;
    static boolean isVirtual;
    static ThreadFactory factory = Thread::new;

    static void check(boolean holds, String what) { if (!holds) throw new AssertionError(what); }

    /** Any thread may be interrupted, or find the heap full, even while it links or initialises a class of the JDK's. */
    static boolean isExpected(Throwable e) {
        return e instanceof InterruptedException || e instanceof OutOfMemoryError || e instanceof NoClassDefFoundError
                || e.getCause() != null && isExpected(e.getCause());
    }

    static void add(String name, Job job) throws Throwable {
        // Links and initialises most of it while there is room.
        job.run(0);
        check(!isExpected(new AssertionError()), "a failure counts");
        BUSY.incrementAndGet();
        int index = THREADS.size();
        THREADS.add(factory.newThread(() -> {
            // Any other way to wait allocates, and the heap may be full before this thread first runs.
            while (!started) Thread.yield();
            for (int round = 1; round <= rounds || BUSY.get() > 0; round++) {
                try {
                    job.run(round);
                    // The scheduler may run a thread that only yields again and again, and never the others.
                    if (isVirtual) Thread.sleep(0, 1000);
                    if (round > rounds) LockSupport.parkNanos(1_000_000);
                } catch (Throwable e) {
                    if (!isExpected(e)) FAILURES[index] = e;
                }
                if (round == rounds) BUSY.decrementAndGet();
            }
        }));
        THREADS.get(index).setName(name);
    }

    static int descend(Object monitor, int depth) {
        synchronized (monitor) { return descend(depth % 50 == 0 ? new Object() : monitor, depth + 1) + shape.weigh(1); }
    }

    static void contend(int round) throws InterruptedException {
        for (int i = 0; i < 300; i++) {
            Object monitor = MONITORS[i % MONITORS.length];
            int hash = monitor.hashCode();
            synchronized (monitor) {
                long[] pair = PAIRS[i % MONITORS.length];
                check(pair[0]++ == pair[1] && monitor.hashCode() == hash, "exclusion");
                if (i % 100 == 0) Thread.yield();
                pair[1]++;
                if (i == round % 300) monitor.wait(1); else monitor.notify();
            }
        }
        LOCK.lockInterruptibly();
        LOCK.unlock();
    }

    /** Parks at several depths, in code that the other threads invalidate meanwhile. */
    static long wander(int depth, long[] trail) throws Throwable {
        if (depth % 40 == 0) LockSupport.parkNanos(1000);
        int least = promised;
        long below = depth == 0 ? 0 : wander(depth - 1, new long[] { depth });
        check((int) CURRENT.invokeExact() >= least, "stale parked code");
        return below + shape.weigh(1) + trail.length;
    }

    public static void main(String[] args) throws Throwable {
        rounds = 40 * (args.length > 0 ? Integer.parseInt(args[0]) : 1);
        isVirtual = args.length > 1 && args[1].equals("virtual");
        if (isVirtual) {
            // So that the threads which nothing can wake are garbage.
            System.setProperty("jdk.trackAllThreads", "false");
            Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
            factory = (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
            add("wanders", round -> check(wander(round % 200, new long[1]) == round % 200 * 2 + 2, "frames"));
            add("abandons", round -> factory.newThread(LockSupport::park).start());
        }
        byte[] file = AllAtOnce.class.getResourceAsStream("AllAtOnce$Loaded.class").readAllBytes();
        add("loads", round -> shape = (Shape) new Loader().define(file).getConstructor().newInstance());
        add("retargets", round -> {
            SITE.setTarget(MethodHandles.constant(int.class, round));
            MutableCallSite.syncAll(new MutableCallSite[] { SITE });
            promised = round;
        });
        add("calls", round -> {
            for (int i = 0; i < 3000; i++) {
                int least = promised;
                check(shape.weigh(i) == i && (int) CURRENT.invokeExact() >= least, "stale code");
            }
        });
        for (int i = 0; i < 3; i++) add("contends " + i, AllAtOnce::contend);
        add("overflows", round -> {
            Object monitor = new Object();
            try { if (round % 10 == 0) descend(monitor, 1); } catch (StackOverflowError expected) { }
            check(!Thread.holdsLock(monitor), "unwound");
        });
        add("fills", round -> {
            Link chain = null;
            // The JDK's scheduler loses threads when the heap is full.
            for (int i = 0; i < 200 || round % 16 == 15 && (!isVirtual || i < 1200); i++) chain = new Link(chain, new long[500]);
            Reference<Link> weak = round % 2 == 0 ? new WeakReference<>(chain) : new SoftReference<>(chain);
            if (round % 25 == 0) System.gc();
            check(weak.get() == chain, "strongly reachable");
        });
        add("inspects", round -> {
            Thread other = THREADS.get(round % THREADS.size());
            if (round > 0) other.interrupt(); else other = Thread.currentThread();
            Arrays.toString(other.getStackTrace());
            Thread brief = factory.newThread(() -> { });
            brief.start();
            brief.join();
        });
        THREADS.forEach(Thread::start);
        started = true;
        for (int i = 0; i < THREADS.size(); i++) THREADS.get(i).join();
        for (Throwable failure : FAILURES) if (failure != null) throw failure;
        System.out.println("no failures");
    }
}
