// Gives concurrent cycles one kind of work, named by the first argument. tests/suite/cycles.rs judges the effects.
import java.lang.management.*;
import java.lang.ref.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;

public class Cycles {
    record Link(Link next, long value) { }

    public static class Plugin { }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] file) { return defineClass(null, file, 0, file.length); }
    }

    static final CountDownLatch FINALIZED = new CountDownLatch(1);
    static volatile Object held, sink;

    static final class Mortal {
        final Link chain = chain(1000);

        @Override @SuppressWarnings({ "deprecation", "removal" })
        protected void finalize() {
            held = this;
            FINALIZED.countDown();
        }
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "turnover" -> turnover();
            case "primitives" -> temporaries(() -> new long[5 << 20]);
            case "references" -> temporaries(() -> new Object[10 << 20]);
            case "strengths" -> strengths();
            case "scatter" -> scatter();
            case "leak" -> { while (true) held = new Object[] { held, chain(1000) }; }
            case "idle" -> { }
            default -> throw new IllegalArgumentException(args[0]);
        }
        printResident("end");
        for (var bean : ManagementFactory.getGarbageCollectorMXBeans()) System.out.println(bean.getName() + " " + bean.getCollectionCount());
    }

    static void printResident(String label) throws Exception {
        for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
            if (line.startsWith("VmRSS")) System.out.println(label + " " + line.replaceAll("\\D", ""));
            if (line.startsWith("VmHWM")) System.out.println("peak " + line.replaceAll("\\D", ""));
        }
    }

    static Link chain(int length) {
        Link head = null;
        for (int i = 0; i < length; i++) head = new Link(head, i);
        return head;
    }

    /** 48 MB stay alive, and are replaced eight times. */
    static void turnover() {
        Link[] chains = new Link[2000];
        for (int i = 0; i < 9 * chains.length; i++) chains[i % chains.length] = chain(1000);
        for (Link link : chains) if (link.next.value != 998) throw new AssertionError();
    }

    static void temporaries(java.util.function.Supplier<Object> large) {
        held = chain(2_000_000);
        for (int i = 0; i < 30; i++) {
            sink = large.get();
            sink = null;
        }
    }

    static void strengths() throws Exception {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        byte[] plugin;
        try (var in = Cycles.class.getResourceAsStream("Cycles$Plugin.class")) { plugin = in.readAllBytes(); }
        Object[] doomed = { new Mortal(), new Loader().define(plugin), ("un" + "wanted".repeat(2)).intern() };
        Reference<Object> phantom = new PhantomReference<>(doomed[0], queue), soft = new SoftReference<>(new Object());
        List<Reference<Object>> weak = new ArrayList<>();
        for (Object object : doomed) weak.add(new WeakReference<>(object));
        for (int i = 0; i < 10_000; i++) weak.add(new WeakReference<>(doomed));
        System.gc();
        System.out.println("held: " + weak.stream().filter(it -> it.get() != null).count());
        Reference.reachabilityFence(doomed);
        doomed = null;
        System.gc();
        FINALIZED.await();
        System.out.println("dropped: " + weak.stream().filter(it -> it.get() != null).count());
        System.gc();
        System.out.println("resurrected: " + ((Mortal) held).chain.value + " " + phantom.refersTo(held));
        held = null;
        while (queue.remove(10) == null) System.gc();
        System.out.println("gone: " + phantom.refersTo(null) + ", soft kept: " + (soft.get() != null));
    }

    /** Leaves one object in twenty, so that no region becomes free by itself. Waits until the log shows them gathered. */
    static void scatter() throws Exception {
        long[][] all = new long[1_000_000][];
        Arrays.setAll(all, i -> new long[] { i, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21 });
        System.gc();
        printResident("full");
        for (int i = 0; i < all.length; i++) if (i % 20 != 0) all[i] = null;
        System.gc();
        while (!Files.readString(Path.of("gc.log")).matches("(?s).*\\(Fragmentation\\) \\d+M.*")) Thread.sleep(10);
        for (int i = 0; i < all.length; i += 20) if (all[i][0] != i) throw new AssertionError();
    }
}
