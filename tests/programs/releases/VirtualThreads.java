// release: 21
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

public class VirtualThreads {
    static final ThreadLocal<Integer> LOCAL = new ThreadLocal<>();

    public static void main(String[] args) throws Exception {
        List<Future<Integer>> results = new ArrayList<>();
        CountDownLatch allRunning = new CountDownLatch(300);
        try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < 300; i++) {
                int number = i;
                results.add(executor.submit(() -> {
                    LOCAL.set(number);
                    allRunning.countDown();
                    allRunning.await();
                    Thread.sleep(Duration.ofMillis(1));
                    Thread.yield();
                    return Thread.currentThread().isVirtual() ? LOCAL.get() : -1;
                }));
            }
        }
        System.out.println(results.stream().mapToInt(Future::resultNow).sum());

        Thread parked = Thread.ofVirtual().name("parked").start(() -> {
            while (!Thread.interrupted()) LockSupport.park();
            System.out.println("interrupted under " + StackWalker.getInstance().walk(frames -> frames.findFirst()).get().getClassName());
        });
        while (parked.getState() != Thread.State.WAITING) Thread.sleep(1);
        System.out.println(parked.isDaemon() + " " + parked.getThreadGroup().getName());
        System.out.println(Arrays.stream(parked.getStackTrace()).anyMatch(frame -> frame.getClassName().equals("VirtualThreads")));
        System.out.println(Thread.getAllStackTraces().containsKey(parked) + " " + ManagementFactory.getThreadMXBean().getThreadInfo(parked.threadId()));
        parked.interrupt();
        parked.join();
        System.out.println(parked.getState() + " " + parked.getStackTrace().length);

        Thread.ofVirtual().uncaughtExceptionHandler((thread, e) -> System.out.println(e)).start(() -> { throw new IllegalStateException("uncaught"); }).join();
        // A virtual thread does not keep the VM alive.
        Thread.startVirtualThread(() -> { while (true) LockSupport.park(); });
    }
}
