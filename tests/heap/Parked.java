// Virtual threads at the limits. The argument names what to do.
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.util.concurrent.locks.LockSupport;

public class Parked {
    static void waitForNothing() {
        while (true) LockSupport.park();
    }

    static int descend(int depth) {
        if (depth % 100 == 0) Thread.yield();
        return descend(depth + 1) + 1;
    }

    static Thread parked() {
        Thread thread = Thread.startVirtualThread(Parked::waitForNothing);
        while (thread.getState() != Thread.State.WAITING) Thread.yield();
        return thread;
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "fill" -> {
                // The scheduler does not survive a full heap, so the main thread comes to the end of it alone.
                Runtime runtime = Runtime.getRuntime();
                for (int i = 0; i < 10_000; i++) parked();
                System.out.println(new byte[(int) runtime.maxMemory() / 10 * 9].length);
            }
            case "flood" -> {
                while (true) Thread.startVirtualThread(Parked::waitForNothing);
            }
            case "dump" -> {
                parked();
                ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(args[1], true);
            }
            default -> Thread.startVirtualThread(() -> descend(0)).join();
        }
    }
}
