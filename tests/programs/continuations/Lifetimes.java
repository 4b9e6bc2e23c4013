// Parked threads take no OS threads, keep their objects and classes alive, and die with them once nothing can wake them.
// release: 21
// flags: -Xmx96m -Djdk.trackAllThreads=false
import java.lang.invoke.MethodHandles;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

public class Lifetimes {
    /** Defined again as a hidden class, which only its frames keep loaded. */
    static class Guest implements Runnable {
        @Override public void run() {
            for (int i = 0; i < 3000; i++) Thread.yield();
            LockSupport.park();
        }
    }

    static boolean dies(Reference<?> reference) throws InterruptedException {
        for (int i = 0; i < 20 && reference.get() != null; i++) {
            System.gc();
            Thread.sleep(i);
        }
        return reference.get() == null;
    }

    static Thread parked(Runnable task) throws InterruptedException {
        Thread thread = Thread.startVirtualThread(task);
        while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        return thread;
    }

    public static void main(String[] args) throws Exception {
        int count = 20_000;
        ThreadLocal<Integer> own = new ThreadLocal<>();
        CountDownLatch arrived = new CountDownLatch(count), gate = new CountDownLatch(1);
        AtomicInteger right = new AtomicInteger();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int number = i;
            threads.add(Thread.startVirtualThread(() -> {
                Thread self = Thread.currentThread();
                own.set(number);
                arrived.countDown();
                try {
                    gate.await();
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
                if (own.get() == number && self == Thread.currentThread()) right.incrementAndGet();
            }));
        }
        arrived.await();
        System.out.println("few OS threads " + (new java.io.File("/proc/self/task").list().length < 1000));
        gate.countDown();
        for (Thread thread : threads) thread.join();
        threads.clear();
        System.out.println("as they were " + right);

        Class<?> guest;
        try (var bytes = Lifetimes.class.getResourceAsStream("Lifetimes$Guest.class")) {
            guest = MethodHandles.lookup().defineHiddenClass(bytes.readAllBytes(), true).lookupClass();
        }
        Reference<Class<?>> guestClass = new WeakReference<>(guest);
        Thread host = parked((Runnable) guest.getDeclaredConstructor().newInstance());
        guest = null;
        System.gc();
        System.out.println("class kept " + (guestClass.get() != null) + " " + host.getState());
        Reference<Thread> thread = new WeakReference<>(host);
        host = null;
        System.out.println("thread freed " + dies(thread) + ", class freed " + dies(guestClass));

        // Together these hold many times the heap.
        for (int i = 0; i < 300; i++) {
            parked(() -> {
                byte[] ballast = new byte[1 << 20];
                LockSupport.park();
                Reference.reachabilityFence(ballast);
            });
        }
        System.out.println("abandoned");
    }
}
