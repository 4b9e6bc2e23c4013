// A subclass is first loaded while compiled callers that assumed it did not exist are still on the stack.
// expect-jit: osr LateSubclass.main
// expect-jit: cache LateSubclass.inner
// expect-jit: inline LateSubclass.inner inlined LateSubclass$Step.next
// expect-jit: deopt LateSubclass.inner

public class LateSubclass {
    static class Step { int next(int x) { return x + 1; } }
    static class LateStep extends Step { @Override int next(int x) { return x * 3 + 7; } }
    interface Rate { long of(long x); }
    static class OnlyRate implements Rate { public long of(long x) { return x ^ 5; } }
    static class LateRate implements Rate { public long of(long x) { return x - 1000; } }
    static class Leaf { }
    static class LateLeaf extends Leaf { }
    static Step step = new Step();
    static Rate rate = new OnlyRate();
    static Object leaf = new Leaf();

    static void arrive(String simpleName) {
        try {
            Object made = Class.forName("LateSubclass$" + simpleName).getDeclaredConstructor().newInstance();
            if (made instanceof Step s) step = s; else if (made instanceof Rate r) rate = r; else leaf = made;
        } catch (ReflectiveOperationException e) { throw new AssertionError(e); }
    }
    /** Reached through a many-target call, so that callers are compiled with a real call here. */
    static final Runnable[] EVENTS = {() -> { }, () -> { }, () -> { }, () -> { }, () -> arrive("LateStep"), () -> arrive("LateRate"), () -> arrive("LateLeaf")};

    static long inner(int x, int event) {
        int before = step.next(x);
        long wide = rate.of((long) x << 20);
        EVENTS[event].run();
        return before + 31L * step.next(before) + rate.of(wide) + (leaf instanceof Leaf l && l.getClass() != Leaf.class ? 1 << 30 : 0);
    }
    static long nested(int depth, int x, int event) {
        double half = x / 2.0;
        long below = depth == 0 ? inner(x, event) : nested(depth - 1, x + 1, event);
        return below * 7 + step.next(depth) + rate.of((long) half);
    }

    public static void main(String[] args) {
        for (int event = 4; event <= 7; event++) {
            long sum = 0;
            for (int i = 0; i < 600_000; i++) {
                boolean now = i == 550_000 && event < 7;
                long r = nested(4, i, now ? event : i & 3);
                if (now) print("at the change", r);
                sum = sum * 33 + r + step.next(i);
            }
            print("round", event, sum);
        }
    }

    static void print(Object... parts) {
        StringBuilder line = new StringBuilder();
        for (Object part : parts) line.append(line.length() == 0 ? "" : " ").append(part);
        System.out.println(line);
    }
}
