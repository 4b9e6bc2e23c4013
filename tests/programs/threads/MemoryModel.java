// Litmus tests. Two threads race, and each test counts the outcomes that the memory model forbids.
import java.lang.invoke.*;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.*;
import java.util.function.*;

public class MemoryModel {
    static final int STEPS = 300_000;
    static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(int[].class);

    static volatile int staticX, staticY;
    volatile int x, y;
    volatile long wideX, wideY;
    volatile Integer boxedX = 0, boxedY = 0;
    int plain, guarded;
    Frozen published = new Frozen(0);

    static final class Frozen {
        final int value;
        final int[] array;
        Frozen(int step) { value = step + 1; array = new int[] { step + 1 }; }
    }

    static void race(IntConsumer first, IntConsumer second) throws Exception {
        CyclicBarrier start = new CyclicBarrier(2);
        Function<IntConsumer, Thread> runner = side -> new Thread(() -> {
            try { start.await(); } catch (Exception e) { throw new AssertionError(e); }
            for (int step = 1; step <= STEPS; step++) side.accept(step);
        });
        Thread[] threads = { runner.apply(first), runner.apply(second) };
        for (Thread thread : threads) thread.start();
        for (Thread thread : threads) thread.join();
    }

    /** Each side stores its step and then loads the other's. Of any two steps, one must see the other. */
    static void storeThenLoad(String name, IntUnaryOperator first, IntUnaryOperator second) throws Exception {
        int[] a = new int[STEPS + 1], b = new int[STEPS + 1];
        race(step -> a[step] = first.applyAsInt(step), step -> b[step] = second.applyAsInt(step));
        int forbidden = 0;
        for (int step = 1; step <= STEPS; step++) if (a[step] < STEPS && b[a[step] + 1] < step) forbidden++;
        System.out.println("store then load, " + name + ": " + forbidden);
    }

    static void observe(String name, IntConsumer writer, BooleanSupplier isForbidden) throws Exception {
        int[] forbidden = { 0 };
        race(writer, step -> { if (isForbidden.getAsBoolean()) forbidden[0]++; });
        System.out.println(name + ": " + forbidden[0]);
    }

    public static void main(String[] args) throws Exception {
        MemoryModel m = new MemoryModel(), n = new MemoryModel();
        int[] cells = new int[64], fenced = new int[64], released = new int[64];
        storeThenLoad("fields", i -> { m.x = i; return m.y; }, i -> { m.y = i; return m.x; });
        storeThenLoad("statics", i -> { staticX = i; return staticY; }, i -> { staticY = i; return staticX; });
        storeThenLoad("longs", i -> { m.wideX = i; return (int) m.wideY; }, i -> { m.wideY = i; return (int) m.wideX; });
        storeThenLoad("references", i -> { m.boxedX = i; return m.boxedY; }, i -> { m.boxedY = i; return m.boxedX; });
        storeThenLoad("handles", i -> { ELEMENT.setVolatile(cells, 0, i); return (int) ELEMENT.getVolatile(cells, 32); },
                i -> { ELEMENT.setVolatile(cells, 32, i); return (int) ELEMENT.getVolatile(cells, 0); });
        storeThenLoad("fences", i -> { fenced[0] = i; VarHandle.fullFence(); return fenced[32]; },
                i -> { fenced[32] = i; VarHandle.fullFence(); return fenced[0]; });

        // The first load of the data must not stand in for the second.
        observe("message through a volatile", i -> { n.plain = i; n.x = i; }, () -> n.plain < 0 || n.x > n.plain);
        observe("message through release", i -> { released[0] = i; ELEMENT.setRelease(released, 32, i); },
                () -> released[0] < 0 || (int) ELEMENT.getAcquire(released, 32) > released[0]);
        observe("halves of a long", i -> n.wideX = -(i & 1), () -> { long seen = n.wideX; return seen != 0 && seen != -1; });
        observe("final fields", i -> n.published = new Frozen(i),
                () -> { Frozen seen = n.published; return seen.value == 0 || seen.array[0] != seen.value; });
        observe("inside a monitor", i -> { synchronized (n) { n.guarded++; n.guarded--; } },
                () -> { synchronized (n) { return n.guarded != 0; } });

        byte[] neighbours = new byte[2];
        race(i -> neighbours[0]++, i -> neighbours[1]++);
        System.out.println("neighbouring bytes: " + neighbours[0] + " " + neighbours[1]);
        AtomicLong sum = new AtomicLong();
        race(sum::addAndGet, i -> sum.updateAndGet(old -> old + i));
        System.out.println("atomic sum: " + sum);
    }
}
