// What a monitor inside the process can do: hear of collections and thresholds, run commands and change flags.
import com.sun.management.*;
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import javax.management.*;
import javax.management.openmbean.CompositeData;

public class Monitored {
    static final BlockingQueue<Notification> HEARD = new LinkedBlockingQueue<>();
    static Object kept;

    static CompositeData next(String type) throws Exception {
        while (true) {
            Notification heard = HEARD.take();
            if (heard.getType().equals(type)) return (CompositeData) heard.getUserData();
        }
    }

    static void attempt(Callable<Object> action) {
        try {
            System.out.println(action.call());
        } catch (Exception refusal) {
            System.out.println(refusal.getClass().getName());
        }
    }

    public static void main(String[] args) throws Exception {
        NotificationListener listener = (notification, handback) -> HEARD.add(notification);
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) collector).addNotificationListener(listener, null, null);
        }
        System.gc();
        var collection = GarbageCollectionNotificationInfo.from(next("com.sun.management.gc.notification"));
        while (!collection.getGcCause().equals("System.gc()")) {
            collection = GarbageCollectionNotificationInfo.from(next("com.sun.management.gc.notification"));
        }
        GcInfo info = collection.getGcInfo();
        System.out.println(collection.getGcName() + ", " + collection.getGcAction() + ", " + info.getId() + " " + info.containsKey("GcThreadCount"));
        System.out.println(info.getMemoryUsageBeforeGc().get("Eden Space").getUsed() > info.getMemoryUsageAfterGc().get("Eden Space").getUsed());

        ((NotificationEmitter) ManagementFactory.getMemoryMXBean()).addNotificationListener(listener, null, null);
        MemoryPoolMXBean old = ManagementFactory.getMemoryPoolMXBeans().stream().filter(pool -> pool.getName().equals("Tenured Gen")).findAny().get();
        long threshold = old.getUsage().getUsed() + (10 << 20);
        old.setUsageThreshold(threshold);
        for (int crossing = 0; crossing < 2; crossing++) {
            kept = new byte[16 << 20];
            System.gc();
            var passed = MemoryNotificationInfo.from(next(MemoryNotificationInfo.MEMORY_THRESHOLD_EXCEEDED));
            System.out.println(passed.getPoolName() + " " + passed.getCount() + " " + (passed.getUsage().getUsed() >= threshold));
            kept = null;
            do System.gc();
            while (old.isUsageThresholdExceeded());
        }
        old.setCollectionUsageThreshold(1);
        for (int round = 0; round < 2; round++) {
            System.gc();
            System.out.println(MemoryNotificationInfo.from(next(MemoryNotificationInfo.MEMORY_COLLECTION_THRESHOLD_EXCEEDED)).getCount());
        }

        var diagnostic = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        diagnostic.setVMOption("HeapDumpPath", "somewhere");
        diagnostic.setVMOption("ShowCodeDetailsInExceptionMessages", "false");
        for (String name : List.of("HeapDumpPath", "ShowCodeDetailsInExceptionMessages", "MaxHeapSize", "MaxRAMPercentage", "UsePerfData", "MaxGCPauseMillis")) {
            System.out.println(diagnostic.getVMOption(name));
        }
        try {
            kept.hashCode();
        } catch (NullPointerException unexplained) {
            System.out.println(unexplained.getMessage());
        }
        for (String[] change : new String[][] {{"MaxHeapSize", "1"}, {"HeapDumpGzipLevel", "10"}, {"PrintConcurrentLocks", "perhaps"}}) {
            attempt(() -> { diagnostic.setVMOption(change[0], change[1]); return "changed"; });
        }

        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
        for (String[] call : new String[][] {{"threadPrint", "-l", "Monitored.main"}, {"vmFlags", "-all", "somewhere"},
                {"gcClassHistogram", "", "java.lang.String"}, {"threadPrint", "-nonsense", ""}, {"gcHeapDump", "file", ""}}) {
            Object[] arguments = {new String[] {call[1]}};
            attempt(() -> server.invoke(commands, call[0], arguments, new String[] {String[].class.getName()}).toString().contains(call[2]));
        }
        System.out.println(server.invoke(commands, "vmUptime", new Object[] {null}, new String[] {String[].class.getName()}).toString().matches("[\\d.,]+ s\\s*"));
    }
}
