// flags: -Xmx32m
// Finalizers run once and may revive their object: after weak references are cleared, and before phantom ones.
import java.lang.ref.*;
import java.util.concurrent.atomic.*;
import java.util.function.*;

@SuppressWarnings({"deprecation", "removal"})
public class Finalizers {
    static final AtomicInteger finalized = new AtomicInteger();
    static volatile Phoenix revived;

    static class Phoenix implements Cloneable {
        final int[] cargo = {1, 2, 3};
        @Override protected void finalize() { revived = this; finalized.incrementAndGet(); }
        Object copy() throws CloneNotSupportedException { return clone(); }
    }

    static class Heavy {
        final byte[] ballast = new byte[20_000];
        @Override protected void finalize() { finalized.incrementAndGet(); }
    }

    static WeakReference<Object> weak;
    static PhantomReference<Object> phantom;

    static void abandonPhoenix() {
        Phoenix phoenix = new Phoenix();
        weak = new WeakReference<>(phoenix);
        phantom = new PhantomReference<>(phoenix, new ReferenceQueue<>());
    }

    static void abandonTwins() throws Exception { new Phoenix().copy(); }

    static WeakReference<String> abandonInterned() { return new WeakReference<>(("interned " + System.nanoTime()).intern()); }

    static WeakReference<Object> abandonMonitor() throws InterruptedException {
        Object lock = new Object();
        synchronized (lock) { lock.wait(1); }
        return new WeakReference<>(lock);
    }

    public static void main(String[] args) throws Exception {
        abandonPhoenix();
        System.out.println("finalized " + collectUntil(() -> finalized.get() == 1));
        System.out.println("weak cleared " + weak.refersTo(null) + ", phantom cleared " + phantom.refersTo(null) + ", cargo " + revived.cargo[2]);
        revived = null;
        System.out.println("phantom cleared " + collectUntil(() -> phantom.refersTo(null)) + ", runs " + finalized);

        abandonTwins();
        System.out.println("clone finalized " + collectUntil(() -> finalized.get() == 3));

        for (int i = 1; i <= 5_000; i++) {
            new Heavy();
            if (i % 250 == 0) Thread.sleep(5);
        }
        System.out.println("all finalized " + collectUntil(() -> finalized.get() == 5_003));

        WeakReference<?> interned = abandonInterned(), monitor = abandonMonitor();
        System.out.println("interned string reclaimed " + collectUntil(() -> interned.refersTo(null)));
        System.out.println("idle monitor reclaimed " + collectUntil(() -> monitor.refersTo(null)));
    }

    static boolean collectUntil(BooleanSupplier condition) throws InterruptedException {
        for (int attempt = 0; attempt < 300 && !condition.getAsBoolean(); attempt++) {
            System.gc();
            Thread.sleep(10);
        }
        return condition.getAsBoolean();
    }
}
