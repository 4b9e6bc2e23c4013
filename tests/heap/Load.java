// Puts one kind of load on the heap, named by the first argument. tests/suite/heap.rs judges the effects.
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntUnaryOperator;
import java.util.zip.Deflater;

public class Load {
    static final List<byte[]> LEAK = new ArrayList<>();
    static final Map<Integer, long[]> CACHE = new HashMap<>();
    static Object held;

    record Link(Link next, Link side) { }

    public static class Plugin implements IntUnaryOperator {
        public int applyAsInt(int rounds) {
            int sum = "plugin".length();
            for (int i = 0; i < rounds; i++) sum = sum * 31 + i;
            return sum;
        }
    }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] file) { return defineClass(null, file, 0, file.length); }
    }

    public static void main(String[] args) throws Exception {
        int count = args.length > 1 ? Integer.parseInt(args[1]) : 0;
        switch (args[0]) {
            case "list" -> { while (true) LEAK.add(new byte[1000]); }
            case "crowd" -> {
                Runnable leak = () -> { while (true) synchronized (LEAK) { held = new Object[] { held, new byte[1000] }; } };
                Thread[] threads = { new Thread(leak), new Thread(leak), new Thread(leak), new Thread(leak) };
                synchronized (LEAK) { for (Thread thread : threads) thread.start(); }
                for (Thread thread : threads) thread.join();
            }
            case "map" -> { while (true) CACHE.put(CACHE.size(), new long[100]); }
            case "local" -> { for (Link chain = null; ; ) chain = new Link(chain, null); }
            case "bush" -> { for (int nodes = 1 << 19; ; nodes = nodes / 4 + 1) held = new Link((Link) held, tree(nodes)); }
            case "turnover" -> measure(Load::turnover);
            case "wide" -> measure(Load::wide);
            case "caught" -> {
                try { while (true) LEAK.add(new byte[1000]); } catch (OutOfMemoryError e) { LEAK.clear(); }
            }
            case "metaspace" -> { for (List<Object> all = new ArrayList<>(); ; ) all.add(new Loader().define(plugin())); }
            case "direct" -> held = ByteBuffer.allocateDirect(8 << 20);
            case "caught-then-direct" -> {
                main(new String[] { "caught" });
                main(new String[] { "direct" });
            }
            case "array" -> held = new byte[Integer.MAX_VALUE];
            case "limits" -> System.out.println("max " + Runtime.getRuntime().maxMemory() + "\ntotal " + Runtime.getRuntime().totalMemory());
            case "age" -> age(count);
            case "peak" -> peak();
            case "classes" -> classes(count);
            case "tables" -> tables(count);
            case "threads" -> threads(count);
            case "loaders" -> loaders(count);
            case "impatient" -> impatient();
            case "last-thread" -> lastThread();
            case "critical" -> critical();
            case "live" -> live(count);
            default -> throw new IllegalArgumentException(args[0]);
        }
    }

    static byte[] plugin() throws Exception {
        try (var in = Load.class.getResourceAsStream("Load$Plugin.class")) { return in.readAllBytes(); }
    }

    static void printResident(String label) throws Exception {
        printStatus("VmRSS:", label);
    }

    static void printStatus(String key, String label) throws Exception {
        for (String line : Files.readAllLines(Path.of("/proc/self/status")))
            if (line.startsWith(key)) System.out.println(label + " " + line.replaceAll("\\D", ""));
    }

    static void measure(Runnable load) throws Exception {
        printResident("before");
        load.run();
        printStatus("VmHWM:", "most");
    }

    /** Keeps 55% of the heap alive, and replaces all of it several times. */
    static void turnover() {
        byte[][] cache = new byte[(int) (Runtime.getRuntime().maxMemory() * 55 / 100 / 1024)][];
        for (int i = 0; i < cache.length * 4; i++) cache[i % cache.length] = new byte[1008];
    }

    /** Fills the heap with the smallest objects, all in one array. */
    static void wide() {
        try {
            Object[] all = new Object[(int) Runtime.getRuntime().maxMemory() / 12];
            for (int i = 0; ; i++) all[i] = new Object();
        } catch (OutOfMemoryError expected) {
            held = null;
        }
    }

    /** Keeps one array of this many kilobytes while garbage fills Eden again and again. */
    static void age(int kilobytes) {
        System.gc();
        LEAK.add(new byte[kilobytes << 10]);
        for (int i = 0; i < 100_000; i++) held = new byte[1000];
    }

    static void peak() throws Exception {
        printResident("before");
        for (int i = 0; i < 200_000; i++) LEAK.add(new byte[1000]);
        printResident("peak");
        LEAK.clear();
        System.gc();
        printResident("after");
    }

    /** Defines, heats and drops classes, in loaders of their own and as hidden classes by turns. */
    static void classes(int count) throws Exception {
        byte[] file = plugin();
        for (int i = 1; i <= count; i++) {
            Class<?> type = i % 2 == 0 ? new Loader().define(file) : MethodHandles.lookup().defineHiddenClass(file, true).lookupClass();
            IntUnaryOperator plugin = (IntUnaryOperator) type.getConstructor().newInstance();
            for (int call = 0; call < (i % 100 < 2 ? 3000 : 3); call++) held = plugin.applyAsInt(20);
            if (i % (count / 10) == 0) printResident("tenth" + i / (count / 10));
        }
    }

    /** Keeps this many loaders of one class each, and says how many bytes that takes and how many are counted. */
    static void loaders(int count) throws Exception {
        var pools = ManagementFactory.getMemoryPoolMXBeans();
        var metaspace = pools.stream().filter(pool -> pool.getName().equals("Metaspace")).findAny().get();
        byte[] file = plugin();
        List<Object> all = new ArrayList<>();
        for (String when : List.of("before", "after")) {
            for (int i = 0; i < count; i++) all.add(Class.forName("Load$Plugin", true, new Loader().define(file).getClassLoader()));
            System.gc();
            long heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
            System.out.println("counted " + (metaspace.getUsage().getUsed() + heap >> 10));
            printResident(when);
        }
        held = all;
    }

    /** Collects without a break until another thread has slept and woken fifty times. */
    static void impatient() {
        Thread other = new Thread(() -> { for (int i = 0; i < 50; i++) LockSupport.parkNanos(500_000); });
        int collections = 0;
        for (other.start(); other.isAlive() && collections < 1000; collections++) System.gc();
        System.out.println("collections " + collections);
    }

    /** Starts ever smaller threads until not even the smallest fits, and then needs memory outside the heap. */
    static void lastThread() throws Exception {
        byte[] file = plugin();
        for (long size = 64 << 20; size >= 64 << 10; ) {
            Thread thread = new Thread(null, () -> { while (true) LockSupport.park(); }, "idle", size);
            thread.setDaemon(true);
            try { thread.start(); } catch (OutOfMemoryError e) { size /= 2; }
        }
        for (int i = 0; i < 1000; i++) held = new Object[] { held, new Loader().define(file) };
    }

    /** Interns strings and waits on them, and keeps none of them. */
    static void tables(int count) throws Exception {
        for (int i = 1; i <= count; i++) {
            String text = Integer.toString(i).intern();
            synchronized (text) {
                if (i % 1000 == 0) text.wait(0, 1); else text.notify();
            }
            if (i % (count / 10) == 0) printResident("tenth" + i / (count / 10));
        }
    }

    /** zlib works on arrays in JNI critical sections, while this thread needs one collection after another. */
    static void critical() throws Exception {
        byte[] input = new byte[200_000];
        new Random(1).nextBytes(input);
        for (int i = 0; i < 3; i++) {
            Thread thread = new Thread(() -> {
                Deflater deflater = new Deflater();
                for (byte[] output = new byte[250_000]; ; deflater.reset()) {
                    deflater.setInput(input);
                    deflater.finish();
                    deflater.deflate(output);
                }
            });
            thread.setDaemon(true);
            thread.start();
        }
        for (int i = 0; i < 60; i++) held = new byte[3 << 20];
    }

    /** Starts this many threads that all wait, or as many as it can, and collects while they do. */
    static void threads(int count) throws Exception {
        CountDownLatch end = new CountDownLatch(1);
        List<Thread> started = new ArrayList<>(count);
        try {
            while (started.size() < count) {
                Thread thread = new Thread(() -> {
                    try { end.await(); } catch (InterruptedException e) { throw new AssertionError(e); }
                });
                thread.start();
                started.add(thread);
            }
            System.gc();
        } finally {
            end.countDown();
            for (Thread thread : started) thread.join();
            System.out.println("joined " + started.size());
        }
    }

    static Link tree(int nodes) {
        return nodes == 0 ? null : new Link(tree(nodes / 2), tree((nodes - 1) / 2));
    }

    /** Collects this many megabytes of 16-byte objects five times, and makes each collection move them all. */
    static void live(int megabytes) {
        Object[] below = new Object[5];
        Arrays.setAll(below, i -> new byte[100]);
        System.gc();
        held = tree(megabytes << 16);
        for (int i = 0; i < below.length; i++) {
            below[i] = null;
            System.gc();
        }
    }
}
