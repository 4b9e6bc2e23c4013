// What JDK 25 asks of the VM: an instance main, scoped values, stack walks, thread dumps and shared arenas.
// release: 25
import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.management.HotSpotDiagnosticMXBean.ThreadDumpFormat;
import java.lang.StackWalker.Option;
import java.lang.foreign.*;
import java.lang.management.ManagementFactory;

static final ScopedValue<String> USER = ScopedValue.newInstance();

String walk(int depth, Option... options) {
    if (depth > 0) return walk(depth - 1, options);
    return StackWalker.getInstance(Set.of(options)).walk(frames -> frames.map(frame -> {
        try { return frame.getMethodName() + frame.getDescriptor() + frame.getLineNumber(); }
        catch (UnsupportedOperationException e) { return frame.getClassName(); }
    }).collect(Collectors.groupingBy(text -> text, TreeMap::new, Collectors.counting())).toString());
}

Class<?> caller() { return StackWalker.getInstance(Option.RETAIN_CLASS_REFERENCE).getCallerClass(); }

void main() throws Exception {
    ScopedValue.where(USER, "outer").run(() -> {
        IO.println(USER.get() + ScopedValue.where(USER, " inner ").call(USER::get) + USER.get());
        IO.println(CompletableFuture.supplyAsync(USER::isBound, Thread::startVirtualThread).join());
    });
    IO.println(USER.isBound());
    IO.println(walk(50, Option.RETAIN_CLASS_REFERENCE));
    IO.println(walk(3, Option.DROP_METHOD_INFO));
    IO.println(((Supplier<Class<?>>) this::caller).get());

    Path dump = Path.of("threads.txt").toAbsolutePath();
    ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpThreads(dump.toString(), ThreadDumpFormat.TEXT_PLAIN);
    IO.println(Files.readString(dump).contains("\"main\" RUNNABLE") && Files.readString(dump).contains("Scopes.main("));

    MemorySegment segment;
    try (Arena arena = Arena.ofShared()) {
        segment = arena.allocateFrom(ValueLayout.JAVA_INT, 3, 4, 5);
        IO.println(segment.getAtIndex(ValueLayout.JAVA_INT, 2));
    }
    try { segment.get(ValueLayout.JAVA_INT, 0); } catch (IllegalStateException e) { IO.println(e.getMessage()); }
}
