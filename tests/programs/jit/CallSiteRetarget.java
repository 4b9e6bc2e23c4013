// Retargeting a mutable call site or invalidating a switch point takes effect at once inside compiled loops.
// expect-jit: invalidate *
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.concurrent.*;

public class CallSiteRetarget {
    static final MethodType TYPE = MethodType.methodType(long.class, long.class);
    static final MutableCallSite SITE = new MutableCallSite(find("increment"));
    static final VolatileCallSite SHARED = new VolatileCallSite(find("increment"));
    static final SwitchPoint POINT = new SwitchPoint();
    static final MethodHandle CALL = SITE.dynamicInvoker(), CALL_SHARED = SHARED.dynamicInvoker();
    static final MethodHandle GUARDED = POINT.guardWithTest(find("increment"), find("scramble"));

    static MethodHandle find(String name) {
        try { return MethodHandles.lookup().findStatic(CallSiteRetarget.class, name, TYPE); } catch (ReflectiveOperationException e) { throw new AssertionError(e); }
    }
    static long increment(long x) { return x + 1; }
    static long scramble(long x) { return x * 31 ^ x >>> 7; }
    static long zero(long x) { return 0; }
    static long once(long x) { SITE.setTarget(find("increment")); return -x; }
    static long refuse(long x) { throw new IllegalStateException("at " + x); }
    static long twice(long x) throws Throwable { return (long) CALL.invokeExact((long) CALL.invokeExact(x)); }

    public static void main(String[] args) throws Throwable {
        MethodHandle[] targets = {find("scramble"), find("once"), MethodHandles.filterReturnValue(find("scramble"), find("increment")), find("refuse")};
        long x = 0;
        try {
            for (int i = 1; ; i++) {
                if (i % 150_000 == 0) { print(i, x); SITE.setTarget(targets[i / 150_000 - 1]); }
                x = twice(x);
            }
        } catch (IllegalStateException e) { print(e.getMessage()); }
        for (int i = 0; i < 400_000; i++) {
            if (i == 399_990) SwitchPoint.invalidateAll(new SwitchPoint[] {POINT});
            x = (long) GUARDED.invokeExact(x);
        }
        print(x, POINT.hasBeenInvalidated());
        show("wrong type", () -> { SITE.setTarget(MethodHandles.identity(int.class)); return "ok"; });
        CountDownLatch hot = new CountDownLatch(1);
        Thread spinner = new Thread(() -> show("spinner saw the new target", () -> {
            for (long n = 0; (long) CALL_SHARED.invokeExact(n) != 0; n++) if (n == 400_000) hot.countDown();
            return true;
        }));
        spinner.start();
        hot.await();
        Thread.sleep(50);
        SHARED.setTarget(find("zero"));
        spinner.join();
    }

    static void print(Object... parts) {
        StringBuilder line = new StringBuilder();
        for (Object part : parts) line.append(line.length() == 0 ? "" : " ").append(part);
        System.out.println(line);
    }

    interface Action { Object run() throws Throwable; }

    /** Prints the action's result, or the class of what it threw. */
    static void show(String label, Action action) {
        String result;
        try {
            result = String.valueOf(action.run());
        } catch (Throwable t) {
            while (t instanceof InvocationTargetException) t = t.getCause();
            result = "threw " + t.getClass().getName();
        }
        System.out.println(label + ": " + result);
    }
}
