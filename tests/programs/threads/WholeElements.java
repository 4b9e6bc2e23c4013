// A thread that races with a copy or a fill sees each element whole. Also, parkUntil waits for the wall clock.
import java.nio.*;
import java.util.*;
import java.util.concurrent.locks.LockSupport;

public class WholeElements {
    static volatile boolean isDone;

    public static void main(String[] args) throws Exception {
        long[][] patterns = {new long[1200], new long[1200]};
        Arrays.fill(patterns[1], -1);
        long[] array = new long[1200];
        LongBuffer direct = ByteBuffer.allocateDirect(9600).order(ByteOrder.nativeOrder()).asLongBuffer();
        // Swapping the bytes of this value gives another, so a copy that swaps in place shows.
        long lopsided = 0x0102030405060708L;
        long[] lopsideds = new long[1200];
        Arrays.fill(lopsideds, lopsided);
        ByteBuffer bytes = ByteBuffer.allocateDirect(9600);
        LongBuffer swapped = bytes.order(ByteOrder.BIG_ENDIAN).asLongBuffer().put(0, lopsideds);
        Thread writer = new Thread(() -> {
            for (int round = 0; round < 20_000; round++) {
                int length = 1 + round * 7 % 1190;
                System.arraycopy(patterns[round & 1], 0, array, round % 5, length);
                direct.put(round % 5, patterns[round & 1], 0, length);
                swapped.put(round % 5, lopsideds, 0, length);
            }
            isDone = true;
        });
        writer.start();
        int torn = 0;
        for (int i = 0; !isDone; i = (i + 7) % 1200) {
            long a = array[i], b = direct.get(i);
            if (a != 0 && a != -1 || b != 0 && b != -1 || swapped.get(i) != lopsided) torn++;
        }
        System.out.println("torn " + torn);

        LockSupport.parkUntil(0);
        LockSupport.parkUntil(1);
        long deadline = System.currentTimeMillis() + 30;
        int parks = 0;
        for (; System.currentTimeMillis() < deadline; parks++) LockSupport.parkUntil(deadline);
        System.out.println("parked " + (parks < 5));
        Thread forever = new Thread(() -> LockSupport.parkUntil(Long.MAX_VALUE));
        forever.start();
        while (forever.getState() != Thread.State.TIMED_WAITING) Thread.yield();
        LockSupport.unpark(forever);
        forever.join();
    }
}
