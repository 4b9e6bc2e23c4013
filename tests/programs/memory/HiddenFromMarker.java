// flags: -Xmx160m -Xmn2m
// Does what would lose an object to a marker that runs beside the program, or to a collector that moves old objects a few
// at a time. Everything is read again at the end.
import java.lang.ref.WeakReference;
import java.util.*;
import java.util.concurrent.*;

public class HiddenFromMarker {
    static final class Node {
        Node next;
        final long[] payload;

        Node(Node next, long value) {
            this.next = next;
            payload = new long[] { value, ~value };
        }

        long value() {
            if (payload[0] != ~payload[1]) throw new AssertionError("a node has been overwritten");
            return payload[0];
        }
    }

    static final int ROUNDS = 40;
    static volatile Object sink;

    static Node chain(int length) {
        Node head = null;
        for (int i = 0; i < length; i++) head = new Node(head, i);
        return head;
    }

    static void churn() {
        for (int i = 0; i < 40; i++) sink = new byte[4096];
    }

    /** Objects go from the part of an array that is yet to be scanned to the part that has been, and back. */
    static long swaps() {
        Node[] all = new Node[30_000];
        Arrays.setAll(all, i -> new Node(null, i));
        Random random = new Random(1);
        for (int round = 0; round < ROUNDS; round++) {
            for (int i = 0; i < 2000; i++) Collections.swap(Arrays.asList(all), i, all.length - 1 - random.nextInt(9000));
            Node last = all[all.length - 1];
            System.arraycopy(all, 0, all, 1, all.length - 1);
            all[0] = last;
            all[random.nextInt(all.length)] = new Node(null, round);
            churn();
        }
        return Arrays.stream(all).mapToLong(Node::value).reduce(0, (sum, value) -> sum * 31 + value);
    }

    /** Only a local variable holds the rest of the list, and each link is cut behind it. */
    static long reversals() {
        Node head = chain(20_000);
        for (int round = 0; round < ROUNDS; round++) {
            Node reversed = null;
            for (int steps = 0; head != null; steps++) {
                Node rest = head.next;
                head.next = reversed;
                reversed = head;
                head = rest;
                if (steps % 10_000 == 0) churn();
            }
            head = reversed;
        }
        long sum = 0;
        for (; head != null; head = head.next) sum = sum * 31 + head.value();
        return sum;
    }

    /** Two weak references to one object are cleared together or not at all, and one to a held object never is. */
    static long resurrections() {
        List<List<WeakReference<Node>>> twins = new ArrayList<>(List.of(new ArrayList<>(), new ArrayList<>()));
        Node[] held = new Node[6000];
        for (int i = 0; i < held.length; i++) {
            held[i] = new Node(null, i);
            for (var references : twins) references.add(new WeakReference<>(held[i]));
        }
        for (int round = 0; round < ROUNDS * 4; round++) {
            for (int i = round % 7; i < held.length; i += 7) {
                Node found = twins.get(round % 2).get(i).get();
                if (found != null && (found.value() != i || twins.get(1 - round % 2).get(i).get() != found)) return -1;
                if (found == null && held[i] != null) return -2;
                if (found == null) {
                    found = new Node(null, i);
                    for (var references : twins) references.set(i, new WeakReference<>(found));
                }
                held[i] = (i + round) % 3 == 0 ? found : null;
            }
            churn();
        }
        return held.length;
    }

    static long internings() {
        String[] held = new String[3000];
        for (int round = 0; round < ROUNDS; round++) {
            for (int i = 0; i < held.length; i++) {
                String interned = ("name" + i).intern();
                if (held[i] != null && held[i] != interned || !interned.equals("name" + i)) return -1;
                held[i] = (i + round) % 9 < 4 ? interned : null;
            }
            churn();
        }
        return held.length;
    }

    /** A young collection frees a large array that it does not meet, so it has to meet these. */
    static long largeArrays() {
        Object[][] holders = new Object[5][3];
        long sum = 0;
        for (int round = 0; round < ROUNDS; round++) {
            int[] large = new int[300_000];
            Arrays.fill(large, round);
            sink = new int[300_000];
            holders[round % 5][round % 3] = round % 2 == 0 ? large : List.of(large);
            churn();
            for (Object[] holder : holders) {
                for (Object it : holder) {
                    if ((it instanceof List<?> list ? list.get(0) : it) instanceof int[] array) sum += array[round] + array[299_999];
                }
            }
        }
        return sum;
    }

    /** Only the frames of a sleeping thread hold these. */
    static long sleeper(int depth, CountDownLatch end) throws InterruptedException {
        Node own = chain(20);
        if (depth == 0) end.await();
        return (depth == 0 ? 0 : sleeper(depth - 1, end)) + own.next.value();
    }

    public static void main(String[] args) throws Exception {
        ExecutorService threads = Executors.newCachedThreadPool();
        CountDownLatch end = new CountDownLatch(1);
        List<Future<Long>> sleepers = new ArrayList<>();
        for (int i = 0; i < 8; i++) sleepers.add(threads.submit(() -> sleeper(50, end)));
        List<Callable<Long>> jobs = List.of(HiddenFromMarker::swaps, HiddenFromMarker::reversals,
                HiddenFromMarker::resurrections, HiddenFromMarker::internings, HiddenFromMarker::largeArrays);
        for (Future<Long> result : threads.invokeAll(jobs)) System.out.println(result.get());
        end.countDown();
        for (Future<Long> result : sleepers) System.out.println(result.get());
        threads.shutdown();
    }
}
