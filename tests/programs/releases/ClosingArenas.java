// Threads that are busy with a shared arena's memory get an exception when another closes it, and never hold that up.
// release: 25
import java.lang.foreign.*;

// Large enough that freeing it unmaps it.
static final int SIZE = 64 << 20;

long readForEver(MemorySegment segment, CountDownLatch hot) {
    long sum = 0;
    for (int i = 0; i < 300_000; i++) sum += read(segment, 2);
    hot.countDown();
    return sum + read(segment, Long.MAX_VALUE);
}

long read(MemorySegment segment, long count) {
    long sum = 0;
    for (long i = 0; i < count; i++) sum += segment.get(ValueLayout.JAVA_BYTE, i * 64 & 0xFFFF);
    return sum;
}

void main() throws Exception {
    try (var threads = Executors.newCachedThreadPool()) {
        Arena arena = Arena.ofShared();
        MemorySegment segment = arena.allocate(SIZE);
        var hot = new CountDownLatch(2);
        var readers = Stream.generate(() -> threads.submit(() -> readForEver(segment, hot))).limit(hot.getCount()).toList();
        hot.await();
        Thread.sleep(100);
        arena.close();
        for (var reader : readers) {
            try { reader.get(); } catch (ExecutionException e) { IO.println(e.getCause()); }
        }
    }
}
