// A stack is walked only as far as it is read, also while other walks are open; and many monitors may be held.
import java.util.*;
import java.util.function.Supplier;

public class DeepWalks {
    static final StackWalker WALKER = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

    static <T> T even(int depth, Supplier<T> body) { return depth == 0 ? body.get() : odd(depth - 1, body); }

    static <T> T odd(int depth, Supplier<T> body) { return depth % 3 == 0 ? even(depth, body) : even(depth - 1, body); }

    static int hash(Iterator<StackWalker.StackFrame> frames, int most) {
        int hash = 0;
        for (; most > 0 && frames.hasNext(); most--) {
            StackWalker.StackFrame frame = frames.next();
            if (frame.getDeclaringClass() == DeepWalks.class) hash = hash * 31 + frame.getMethodName().hashCode() + frame.getLineNumber();
        }
        return hash;
    }

    /** The outer walk is read on from inside the inner one. */
    static int nested(int first) {
        return WALKER.walk(outer -> {
            var frames = outer.iterator();
            return hash(frames, first) + even(5, () -> WALKER.walk(inner -> hash(frames, 1000) * 7 + hash(inner.iterator(), 1000)));
        });
    }

    static int hold(Object[] locks, int count) {
        if (count < locks.length / 2) synchronized (locks[2 * count]) { return hold(locks, count + 1); }
        int held = 0;
        for (int round = 0; round < 12; round++) {
            if (round % 4 == 3) System.gc();
            for (Object lock : locks) {
                if (Thread.holdsLock(lock)) held++;
                synchronized (lock) { lock.notifyAll(); }
            }
        }
        return held;
    }

    public static void main(String[] args) {
        long sum = 0;
        for (int depth = 0; depth < 220; depth += depth < 60 ? 1 : 13) {
            int first = depth % 20;
            sum = sum * 31 + even(depth, () -> nested(first)) + even(depth, () -> WALKER.walk(frames -> frames.skip(first).count()));
        }
        System.out.println(sum + " " + even(300, () -> WALKER.getCallerClass()));

        Object[] locks = new Object[200];
        Arrays.setAll(locks, i -> new Object());
        for (int turn = 0; turn < 3; turn++) {
            System.out.println("held " + hold(locks, 0));
            Collections.rotate(Arrays.asList(locks), 1);
        }
        try { locks[0].notify(); } catch (IllegalMonitorStateException refused) { System.out.println(refused.getMessage()); }
    }
}
