// Stack traces and stack walks taken in hot code list every inlined frame with its own line number.
// expect-jit: inline InlinedTraces.* inlined InlinedTraces
import java.util.*;
import java.util.function.*;

public class InlinedTraces {
    static final StackWalker WALKER = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);
    static final Map<String, Integer> seen = new TreeMap<>();
    static void record(String kind, StackTraceElement[] trace) {
        StringBuilder key = new StringBuilder(kind);
        for (StackTraceElement e : trace) key.append(' ').append(e.getMethodName()).append(':').append(e.getLineNumber());
        seen.merge(key.toString(), 1, Integer::sum);
    }
    static final class Probe {
        final int value;
        Probe(int i) { value = leaf(i); }
    }
    static final class Callee { static String caller() { return WALKER.getCallerClass().getName(); } }

    static int leaf(int i) {
        if (i % 1009 == 0) record("captured", new Throwable().getStackTrace());
        if (i % 1013 == 0) throw new IllegalStateException();
        if (i % 50_021 == 0) record("walked from " + Callee.caller(), WALKER.walk(s -> s.map(f -> f.toStackTraceElement()).toArray(StackTraceElement[]::new)));
        return 1000 / (i - 1_999_999);
    }
    static int middle(int i) {
        if ((i & 1) == 0)
            return leaf(i) + 1;
        return new Probe(i).value;
    }
    static int recursive(int i, int depth) {
        return depth == 0
                ? middle(i)
                : recursive(i, depth - 1) + 1;
    }

    public static void main(String[] args) {
        IntUnaryOperator entry = i -> recursive(i, i >> 1 & 1);
        long sum = 0;
        for (int i = 1; i < 2_000_000; i++) {
            try {
                sum += entry.applyAsInt(i);
            } catch (RuntimeException e) {
                record(e.getClass().getSimpleName(), e.getStackTrace());
            }
        }
        seen.forEach((trace, count) -> print(count, trace));
        print(sum);
    }

    static void print(Object... parts) {
        StringBuilder line = new StringBuilder();
        for (Object part : parts) line.append(line.length() == 0 ? "" : " ").append(part);
        System.out.println(line);
    }
}
