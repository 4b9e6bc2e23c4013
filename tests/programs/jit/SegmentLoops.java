// release: 22
// The checks of a loop over a memory segment move ahead of it, and still fail at the right element.
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;

public class SegmentLoops {
    static void add(MemorySegment from, MemorySegment to, int count) {
        for (int i = 0; i < count; i++) to.setAtIndex(JAVA_INT, i, from.getAtIndex(JAVA_INT, i) + i);
    }

    static long sum(MemorySegment all, long start, long end) {
        long sum = 0;
        for (long at = start; at < end; at += 4) sum += all.get(JAVA_INT, at);
        return sum;
    }

    static long backward(MemorySegment all, long start) {
        long sum = 0;
        for (long i = start; i >= 0; i--) sum = sum * 3 + all.getAtIndex(JAVA_SHORT, i);
        return sum;
    }

    static void attempt(MemorySegment all, Runnable work) {
        try {
            work.run();
        } catch (RuntimeException e) {
            System.out.print(e.getClass().getSimpleName() + " ");
        }
        System.out.println(sum(all, 0, all.byteSize()));
    }

    public static void main(String[] args) {
        for (MemorySegment all : new MemorySegment[] {Arena.global().allocate(1000, 8), MemorySegment.ofArray(new int[250])}) {
            long total = 0;
            for (int round = 0; round < 1_000; round++) {
                add(all.asSlice(round % 13 * 4), all.asSlice(round % 11 * 4), 200);
                total += sum(all, round % 5 * 4, 900) + backward(all, 300);
            }
            System.out.println(total);
            attempt(all, () -> add(all, all.asSlice(400), 200));
            attempt(all, () -> add(all.asSlice(2), all, 200));
            attempt(all, () -> sum(all, 2, 900));
            attempt(all, () -> sum(all, 0, 1001));
            attempt(all, () -> sum(all, 1L << 32, (1L << 32) + 900));
            attempt(all, () -> backward(all, 500));
            attempt(all, () -> backward(all, Long.MIN_VALUE >>> 1));
        }
    }
}
