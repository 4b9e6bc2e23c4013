// However often a check fails in compiled code, its exception keeps its message and trace if the flag asks for that.
// flags: -XX:-OmitStackTraceInFastThrow
// expect-jit: compile FrequentFaults.quotient
public class FrequentFaults {
    static int quotient(int[] table, int index) {
        return 1000 / table[index];
    }

    static synchronized int nested(int depth) {
        return depth == 0 ? 0 : nested(depth - 1) + (Thread.holdsLock(FrequentFaults.class) ? 1 : 0);
    }

    public static void main(String[] args) {
        int[] table = {0, 5};
        long sum = 0, described = 0;
        for (int i = 0; i < 90_000; i++) {
            try {
                sum += quotient(table, i % 3) + nested(i % 20);
            } catch (RuntimeException e) {
                described += e.getMessage().length() + (i % 1000 < 3 ? e.getStackTrace().length : 0);
            }
        }
        System.out.println(sum + " " + described + " " + Thread.holdsLock(FrequentFaults.class));
    }
}
