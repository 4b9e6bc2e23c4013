// Collections come while threads run with most of their frames still parked, in arrays that other workers are moving.
// release: 21
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

public class HalfResumed {
    static long below(int depth) {
        if (depth > 0) return below(depth - 1) + depth;
        for (int i = 0; i < 100; i++) Thread.yield();
        return 0;
    }

    public static void main(String[] args) throws Exception {
        long sum = 0;
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int round = 0; round < 600; round++) {
                List<Future<Long>> futures = new ArrayList<>();
                for (int i = 0; i < 3; i++) futures.add(executor.submit(() -> below(3000)));
                for (Future<Long> future : futures) sum += future.get();
            }
        }
        System.out.println(sum);
    }
}
