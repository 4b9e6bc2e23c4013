// Code that gets hot while a class is being initialised: finals are not folded early, and other threads still wait.
// expect-jit: compile HotInitialization$Finals.read
import java.util.*;
import java.util.concurrent.*;
import java.util.function.*;

public class HotInitialization {
    static final int CALLS = 200_000;

    static long heat(LongSupplier body) {
        long sum = 0;
        for (int i = 0; i < CALLS; i++) sum += body.getAsLong();
        return sum;
    }

    static class Finals {
        static final long BEFORE = heat(Finals::read);
        static final int NUMBER = Integer.parseInt("7");
        static final long BETWEEN = heat(Finals::read);
        static final int[] TABLE = {100};
        static final long IN_A_LOOP;
        static {
            long sum = 0;
            for (int i = 0; i < CALLS; i++) sum += read() + late();
            IN_A_LOOP = sum;
        }
        static long read() { return NUMBER + (TABLE == null ? 0 : TABLE[0]); }
        static long late() { return IN_A_LOOP; }
    }

    /** Each way of touching Slow, compiled by the initialising thread, for which the class is already usable. */
    static class Uses {
        static long call() { return Slow.one(); }
        static long read() { return Slow.field; }
        static long write() { Slow.written = 1; return 1; }
        static long create() { return new Slow() != null ? 1 : 0; }
        static long discard() { new Slow(); return 1; }
        static final List<LongSupplier> ALL = List.of(Uses::call, Uses::read, Uses::write, Uses::create, Uses::discard);
    }

    static final CountDownLatch heated = new CountDownLatch(1), started = new CountDownLatch(Uses.ALL.size());
    static volatile boolean finished;

    static class Slow {
        static int field = 1, written;
        static int one() { return 1; }
        static {
            for (LongSupplier use : Uses.ALL) heat(use);
            heated.countDown();
            await(started);
            // Long enough for a thread that wrongly goes ahead to be seen.
            try { Thread.sleep(300); } catch (InterruptedException e) { throw new AssertionError(e); }
            finished = true;
        }
    }

    static void await(CountDownLatch latch) {
        try { latch.await(); } catch (InterruptedException e) { throw new AssertionError(e); }
    }

    static final StringBuilder order = new StringBuilder();
    static class RareField { static int value = 5; static { order.append(" field"); } }
    static class RareCall { static int value() { return 6; } static { order.append(" call"); } }
    static class RareNew { static { order.append(" new"); } }
    static class Never { static { order.append(" never"); } }

    /** The first use of each class comes late, in compiled code, and must not be hoisted, dropped or reordered. */
    static long rareUses(int i, Object object) {
        long sum = object instanceof Never ? 1 : new Never[1].length;
        if (i >= CALLS - 3) { order.append(" a"); new RareNew(); }
        if (i >= CALLS - 2) { order.append(" b"); int unused = RareField.value; }
        if (i >= CALLS - 1) { order.append(" c"); sum += RareCall.value(); }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        System.out.println(Finals.BEFORE + " " + Finals.BETWEEN + " " + Finals.IN_A_LOOP + " " + heat(Finals::read) + " " + heat(Finals::late));

        List<FutureTask<Boolean>> waiters = new ArrayList<>();
        for (LongSupplier use : Uses.ALL) {
            FutureTask<Boolean> waiter = new FutureTask<>(() -> {
                await(heated);
                started.countDown();
                use.getAsLong();
                return finished;
            });
            waiters.add(waiter);
            new Thread(waiter).start();
        }
        Slow.one();
        for (FutureTask<Boolean> waiter : waiters) System.out.println("waited " + waiter.get());

        long sum = 0;
        for (int i = 0; i < CALLS; i++) sum += rareUses(i, order);
        System.out.println(sum + order.toString());
    }
}
