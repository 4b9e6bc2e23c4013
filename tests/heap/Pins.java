// Keeps arrays of every age and size in JNI critical sections while collections of both kinds go round them.
import java.util.*;

public class Pins {
    static { System.loadLibrary("Pins"); }
    static volatile Object garbage;

    static native long pin(byte[] array);
    static native void fill(long elements, int length, byte value);
    static native void release(byte[] array, long elements);
    /** Sets element 0, and stays in the critical section for a while. */
    static native void linger(byte[] array);

    static class Holder {
        byte[] array;
        long elements;
        byte value;
        int hash;

        void check() {
            for (int i = 0; i < array.length; i += i < 64 ? 1 : 61) if (array[i] != value) throw new AssertionError("lost a write");
            if (hash != System.identityHashCode(array)) throw new AssertionError("lost a hash");
        }

        void unpin() {
            if (elements != 0) release(array, elements);
            elements = 0;
        }

        void renew(int length) {
            unpin();
            array = new byte[length];
            Arrays.fill(array, value);
            hash = System.identityHashCode(array);
        }
    }

    static void shuffle(int seed, int steps) {
        Random random = new Random(seed);
        Holder[] holders = new Holder[200];
        Arrays.setAll(holders, i -> new Holder());
        for (Holder holder : holders) holder.renew(0);
        for (int step = 0; step < steps; step++) {
            Holder holder = holders[random.nextInt(holders.length)];
            holder.check();
            if (holder.elements != 0) fill(holder.elements, holder.array.length, holder.value = (byte) step);
            holder.check();
            int choice = random.nextInt(8);
            if (choice < 3) holder.renew(random.nextInt(1 << random.nextInt(random.nextInt(50) == 0 ? 20 : 13)));
            if (choice % 3 == 0 && holder.elements == 0) holder.elements = pin(holder.array);
            if (choice == 7) holder.unpin();
            garbage = new Object[random.nextInt(1000)];
            if (random.nextInt(2000) == 0) System.gc();
        }
        for (Holder holder : holders) holder.unpin();
    }

    /** The heap has room for the last array only once the one in its middle has been released. */
    static void obstacle() throws Exception {
        int quarter = (int) Runtime.getRuntime().maxMemory() / 4;
        garbage = new byte[quarter * 3 / 2];
        System.gc();
        byte[] middle = new byte[100];
        System.gc();
        new Thread(() -> linger(middle)).start();
        while (middle[0] == 0) Thread.sleep(1);
        garbage = null;
        garbage = new byte[quarter * 3];
    }

    public static void main(String[] args) throws Exception {
        int steps = Integer.parseInt(args[0]);
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            System.exit(1);
        });
        Thread other = new Thread(() -> shuffle(1, steps));
        other.start();
        shuffle(2, steps);
        other.join();
        obstacle();
    }
}
