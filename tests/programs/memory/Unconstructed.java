// An object is finalizable once Object's constructor has run on it, and not before (JLS 12.6.1).
import java.io.*;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;

@SuppressWarnings({"deprecation", "removal"})
public class Unconstructed {
    static final Map<String, Integer> FINALIZED = new ConcurrentHashMap<>();
    static volatile Object kept;

    static void count(Object dead) { FINALIZED.merge(dead.getClass().getSimpleName(), 1, Integer::sum); }

    static class Base {
        Base(int size) { if (size < 0) throw new IllegalArgumentException(); }
    }
    static class Resource extends Base {
        Resource(int size) { super(size); }
        @Override protected void finalize() { count(this); }
    }
    static final class Built extends Resource { Built() { super(1); } }
    static class Abandoned extends Resource { Abandoned() { super(-1); } }
    static class Refused extends Resource { Refused() { super(fail()); } }
    static class Argument extends Resource { Argument(int size) { super(size); } }
    static class Allocated extends Resource { Allocated() { super(1); } }
    static final class Restored implements Serializable {
        @Override protected void finalize() { count(this); }
    }

    static int fail() { throw new IllegalArgumentException(); }

    /** Loads its classes only once Base's constructor is compiled. */
    static class Maker {
        static void make() throws Exception {
            for (int i = 0; i < 2_000; i++) {
                new Built();
                try { new Abandoned(); } catch (IllegalArgumentException expected) { }
                try { new Refused(); } catch (IllegalArgumentException expected) { }
                try { new Argument(fail()); } catch (IllegalArgumentException expected) { }
            }
            var unsafe = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
            unsafe.setAccessible(true);
            ((sun.misc.Unsafe) unsafe.get(null)).allocateInstance(Allocated.class);
            var bytes = new ByteArrayOutputStream();
            try (var out = new ObjectOutputStream(bytes)) { out.writeObject(new Restored()); }
            new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
        }
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 30_000; i++) kept = new Base(i);
        Maker.make();
        for (int round = 0; round < 3 || round < 300 && FINALIZED.values().stream().mapToInt(n -> n).sum() < 4_002; round++) {
            System.gc();
            System.runFinalization();
        }
        System.out.println(new TreeMap<>(FINALIZED));
    }
}
