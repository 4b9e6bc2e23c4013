// However often a check fails in compiled code, its exception has its message and its stack trace.
// flags: -XX:-OmitStackTraceInFastThrow
// expect-jit: compile FrequentFaults.ignoring
import java.util.*;

public class FrequentFaults {
    static int quotient(int[] table, int index) {
        return 1000 / table[index];
    }

    static int others(Object value, Object[] strings) {
        int hash = value.hashCode() + ((Comparable<?>) value).hashCode();
        strings[0] = value;
        return hash;
    }

    static synchronized int nested(int depth) {
        return depth == 0 ? 0 : nested(depth - 1) + (Thread.holdsLock(FrequentFaults.class) ? 1 : 0);
    }

    static RuntimeException last;

    /** The first handler needs no exception, and the second does. */
    static int ignoring(int[] table, int index) {
        try {
            return quotient(table, index);
        } catch (ArithmeticException e) {
            return -1;
        } catch (ArrayIndexOutOfBoundsException e) {
            last = e;
            return -2;
        }
    }

    static String describe(RuntimeException e) {
        return e + " " + Arrays.toString(e.getStackTrace()) + " " + e.getCause() + " " + e.getSuppressed().length;
    }

    public static void main(String[] args) {
        int[] table = {0, 5};
        Object[] values = {null, table, 7, "text"}, strings = new String[1];
        Map<String, Integer> seen = new TreeMap<>();
        long sum = 0;
        for (int i = 0; i < 30_000; i++) {
            try {
                sum += ignoring(table, i % 3) + nested(i % 20) + others(values[i % 4], strings);
            } catch (RuntimeException e) {
                e.addSuppressed(e.initCause(null) == last ? null : new Error());
                if (i % 101 == 0) seen.merge(describe(e) + "\n" + (last == null ? "" : describe(last)), 1, Integer::sum);
            }
        }
        seen.forEach((text, count) -> System.out.println(count + " " + text));
        System.out.println(sum + " " + Thread.holdsLock(FrequentFaults.class));
    }
}
