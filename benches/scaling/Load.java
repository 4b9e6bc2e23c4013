// Load NAME SIZE: one of the loads of `cargo bench -- scaling`. Most are classes that Generate has written.
import java.util.concurrent.CountDownLatch;
import java.util.function.IntSupplier;

public class Load {
    /** Enough for a method to be compiled. */
    static final int HOT_CALLS = 1000;

    public static int[] cells = new int[64];
    static int seed = 1;

    public static int next() { return seed = mix(seed, 1); }

    public static int mix(int value, int more) { return Integer.rotateLeft(value * 0x9e3779b9, 15) + more; }

    record Node(Node left, Node right) {
        static Node tree(int size) { return size == 0 ? null : new Node(tree(size / 2), tree((size - 1) / 2)); }

        int count() { return 1 + (left == null ? 0 : left.count()) + (right == null ? 0 : right.count()); }
    }

    static int objects(int count) {
        Node live = Node.tree(count);
        System.gc();
        return live.count();
    }

    /** All are alive at once, through a collection. */
    static int threads(int count) throws InterruptedException {
        CountDownLatch started = new CountDownLatch(count), released = new CountDownLatch(1);
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) {
            threads[i] = new Thread() {
                @Override public void run() {
                    started.countDown();
                    try {
                        released.await();
                    } catch (InterruptedException e) {
                        throw new AssertionError(e);
                    }
                }
            };
            threads[i].setDaemon(true);
            threads[i].start();
        }
        started.await();
        System.gc();
        released.countDown();
        for (Thread thread : threads) thread.join();
        return count;
    }

    static int parts(int calls) throws ReflectiveOperationException {
        int sum = 0;
        for (int i = 0; ; i++) {
            IntSupplier part;
            try {
                part = (IntSupplier) Class.forName("Part".concat(Integer.toString(i))).getConstructor().newInstance();
            } catch (ClassNotFoundException noMore) {
                return sum;
            }
            for (int call = 0; call < calls; call++) sum += part.getAsInt();
        }
    }

    public static void main(String[] args) throws Exception {
        int size = Integer.parseInt(args[1]);
        System.out.println(switch (args[0]) {
            case "objects" -> objects(size);
            case "threads" -> threads(size);
            case "bytes", "compiled" -> parts(HOT_CALLS);
            default -> parts(1);
        });
    }
}
