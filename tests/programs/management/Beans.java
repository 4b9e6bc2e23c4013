// The runtime, memory, class loading and compilation beans. HotSpot's serial collector has the same pools.
// flags: -XX:+UseSerialGC -Xmx64m -Dmarker=given
import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.lang.management.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import javax.management.ObjectName;

public class Beans {
    static Object kept;
    static class LoadedLate { }

    static void say(String what, Object value) { System.out.println(what + ": " + value); }

    public static void main(String[] args) throws Exception {
        runtime();
        memory();
        ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
        long before = classes.getTotalLoadedClassCount();
        Class.forName("Beans$LoadedLate");
        long after = classes.getTotalLoadedClassCount();
        say("classes are counted", before > 300 && after > before && classes.getLoadedClassCount() > 300);
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        say("a compiler unless -Xint", (compiler == null) == System.getProperty("java.vm.info").contains("interpreted"));
        say("it is timed", compiler == null || compiler.getTotalCompilationTime() >= 0);
        diagnostics();
        ObjectName name = new ObjectName("java.lang:type=MemoryPool,name=Tenured Gen");
        say("through JMX", ManagementFactory.getPlatformMBeanServer().getAttribute(name, "Type"));
    }

    static void runtime() throws InterruptedException {
        RuntimeMXBean runtime = ManagementFactory.getRuntimeMXBean();
        say("arguments", runtime.getInputArguments().containsAll(List.of("-Xmx64m", "-Dmarker=given")));
        say("process", runtime.getPid() == ProcessHandle.current().pid());
        long before = runtime.getUptime();
        Thread.sleep(20);
        say("uptime grows", runtime.getUptime() >= before + 19);
        say("started earlier", runtime.getStartTime() <= System.currentTimeMillis() && runtime.getStartTime() > 1e12);
        int processors = ManagementFactory.getOperatingSystemMXBean().getAvailableProcessors();
        say("processors", processors == Runtime.getRuntime().availableProcessors());
    }

    static void memory() {
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        List<GarbageCollectorMXBean> collectors = ManagementFactory.getGarbageCollectorMXBeans();
        long young = collectors.get(0).getCollectionCount(), full = collectors.get(1).getCollectionCount();
        for (int i = 0; i < 100_000; i++) kept = new byte[1000];
        memory.gc();
        long empty = memory.getHeapMemoryUsage().getUsed();
        kept = new byte[20 << 20];
        memory.gc();
        say("megabytes kept", Math.round((memory.getHeapMemoryUsage().getUsed() - empty) / (4.0 * (1 << 20))) * 4);
        say("limit", memory.getHeapMemoryUsage().getMax() == Runtime.getRuntime().maxMemory());
        say("metadata", memory.getNonHeapMemoryUsage().getUsed() > 0);
        say("collections", collectors.get(0).getCollectionCount() > young && collectors.get(1).getCollectionCount() >= full + 2);
        for (GarbageCollectorMXBean collector : collectors) {
            var last = ((com.sun.management.GarbageCollectorMXBean) collector).getLastGcInfo();
            say(collector.getName(), Arrays.toString(collector.getMemoryPoolNames()) + (last.getEndTime() >= last.getStartTime()));
        }
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getType() != MemoryType.HEAP) continue;
            boolean holdsIt = pool.getCollectionUsage().getUsed() >= 20 << 20;
            boolean ordered = pool.getUsage().getUsed() <= pool.getPeakUsage().getUsed();
            say(pool.getName(), new TreeSet<>(List.of(pool.getMemoryManagerNames())) + " " + holdsIt + " " + ordered);
        }
        kept = null;
        memory.setVerbose(true);
        boolean was = memory.isVerbose();
        memory.setVerbose(false);
        memory.gc();
        say("verbose", was + " then " + memory.isVerbose());
    }

    static void diagnostics() throws IOException {
        HotSpotDiagnosticMXBean diagnostic = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        for (String flag : List.of("MaxHeapSize", "UseCompressedOops", "ObjectAlignmentInBytes")) say(flag, diagnostic.getVMOption(flag).getValue());
        try { diagnostic.getVMOption("Absent"); } catch (IllegalArgumentException e) { say("unknown flag", e.getMessage()); }
        kept = new StringBuilder("pmud eht ni").reverse().toString();
        diagnostic.dumpHeap("heap.hprof", true);
        String dump = new String(Files.readAllBytes(Path.of("heap.hprof")), StandardCharsets.ISO_8859_1);
        say(dump.substring(0, 18), dump.contains((String) kept));
        try { diagnostic.dumpHeap("heap.hprof", true); } catch (IOException e) { say("a second dump", "refused"); }
    }
}
