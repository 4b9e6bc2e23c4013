// Loading, linking and resolving while threads race, while the stack is nearly full, and while the heap is.
// flags: -Xmx32m -Xss256k
import java.util.*;
import java.util.concurrent.*;
import java.util.function.*;

public class UnderPressure {
    static final String PREFIX = "UnderPressure$Work";

    public interface WorkStep { default int step(int n) { return n + 1; } }
    public static class WorkBase implements WorkStep { int twice(int n) { return 2 * step(n); } }
    public static class WorkHeir extends WorkBase { @Override public int step(int n) { return super.step(n) + 2; } }
    public record WorkPair(int left, String right) {}

    /** No class here has an initialiser, which a single overflow would spoil for good. */
    public static class Work implements IntSupplier {
        public int getAsInt() {
            WorkBase[][] bases = {{new WorkBase(), new WorkHeir()}};
            IntUnaryOperator both = n -> bases[0][0].twice(n) + bases[0][1].twice(n);
            return both.applyAsInt(5) + WorkPair.class.getRecordComponents().length + WorkHeir.class.getDeclaredMethods().length;
        }
    }

    static class Fresh extends ClassLoader {
        static { registerAsParallelCapable(); }
        static final Map<String, byte[]> FILES = new HashMap<>();

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.startsWith(PREFIX)) return super.loadClass(name, resolve);
            synchronized (getClassLoadingLock(name)) {
                Class<?> loaded = findLoadedClass(name);
                return loaded != null ? loaded : defineClass(name, FILES.get(name), 0, FILES.get(name).length);
            }
        }

        int work() throws ReflectiveOperationException { return ((IntSupplier) loadClass(PREFIX).getConstructor().newInstance()).getAsInt(); }
    }

    /** Whether the error is, or was caused by, a lack of stack or heap. */
    static boolean isShortage(Throwable thrown) {
        return thrown != null && (thrown instanceof StackOverflowError || thrown instanceof OutOfMemoryError || isShortage(thrown.getCause()));
    }

    static Throwable unexpected;

    /** The library of some releases wraps an overflow in a LinkageError, which is final for that call site. */
    static Fresh unspoilt;

    /** Tries at every depth on the way back from an overflow, until there is room enough. */
    static int atEveryDepth() {
        int result;
        try {
            result = atEveryDepth();
        } catch (StackOverflowError e) {
            result = 0;
        }
        try {
            if (unspoilt == null) unspoilt = new Fresh();
            return result != 0 ? result : unspoilt.work();
        } catch (ReflectiveOperationException | Error e) {
            if (e instanceof BootstrapMethodError) unspoilt = null;
            if (!isShortage(e)) unexpected = e;
            return 0;
        }
    }

    /** Tries again after freeing each small piece of a full heap. */
    static int asHeapEmpties(Fresh loader) {
        Object[] ballast = null;
        for (int size = 1 << 18; size >= 1 << 10; size /= 16) {
            try {
                while (true) ballast = new Object[] {ballast, new byte[size]};
            } catch (OutOfMemoryError e) {
                // Smaller pieces may still fit.
            }
        }
        while (true) {
            try {
                return loader.work();
            } catch (ReflectiveOperationException | Error e) {
                if (!isShortage(e)) unexpected = e;
                ballast = (Object[]) ballast[0];
            }
        }
    }

    public static void main(String[] args) throws Exception {
        for (String suffix : List.of("", "Step", "Base", "Heir", "Pair")) {
            Fresh.FILES.put(PREFIX + suffix, UnderPressure.class.getResourceAsStream(PREFIX + suffix + ".class").readAllBytes());
        }
        ExecutorService pool = Executors.newFixedThreadPool(4);
        Set<Integer> results = new TreeSet<>();
        for (int round = 0; round < 100; round++) {
            Callable<Integer> work = new Fresh()::work;
            for (Future<Integer> result : pool.invokeAll(Collections.nCopies(4, work))) results.add(result.get());
        }
        pool.shutdown();
        isShortage(new java.lang.reflect.InvocationTargetException(new BootstrapMethodError(new StackOverflowError())));
        unspoilt = new Fresh();
        int atEdge = atEveryDepth(), whenFull = asHeapEmpties(new Fresh());
        System.out.println(results + " " + atEdge + " " + whenFull + " " + unexpected);
    }
}
