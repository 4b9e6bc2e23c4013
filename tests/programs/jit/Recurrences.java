// Values that one iteration stores and the next loads stay right beside aliases, calls, exceptions and early exits.
// flags: -XX:-OmitStackTraceInFastThrow
public class Recurrences {
    static final class State {
        long seed = 1;
        byte small;
        State next = this;
    }

    static int calls;

    static void disturb(State state) {
        for (int i = 0; i < 3; i++) state.seed += ++calls;
    }

    static long fields(State state, State other, int count, int rarely) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            state.seed = state.seed * 6364136223846793005L + 1;
            if ((state.seed >>> 60) > 7) state.small += i;
            if (i == rarely) other.seed ^= 0x55;
            if (i == rarely + 2) disturb(other);
            state.next = state.next.next;
            sum += state.small;
        }
        return sum;
    }

    static void sums(int[] a, int[] b, int from, int to) {
        for (int i = from; i < to; i++) a[i] = a[i - 1] * 3 + b[i];
    }

    static void backwards(short[] a, int base, int count) {
        for (int i = count - 2; i >= 0; i--) a[base + i] += a[base + i + 1] * 1000;
    }

    static void everyOther(double[] a, double[] b) {
        for (int i = 2; i < a.length; i += 2) {
            a[i] = a[i - 2] * 0.5 + a[i - 1];
            if (i % 64 == 0) b[i] = -1;
        }
    }

    static int common(byte[] x, byte[] y) {
        int[] above = new int[y.length + 1], row = new int[y.length + 1];
        for (byte letter : x) {
            for (int j = 1; j <= y.length; j++) {
                if (letter == y[j - 1]) row[j] = above[j - 1] + 1;
                else row[j] = Math.max(row[j - 1], above[j]);
            }
            int[] old = above;
            above = row;
            row = old;
        }
        return above[y.length];
    }

    public static void main(String[] args) {
        State state = new State(), other = new State();
        (state.next = other).next = state;
        int[] a = new int[100], b = new int[100];
        short[] shorts = new short[100];
        double[] reals = new double[130], spare = new double[130];
        byte[] x = "the quick brown fox".getBytes(), y = "jumps over the lazy dog, and back".getBytes();
        long sum = 0;
        for (int round = 0; round < 4000; round++) {
            boolean late = round > 3000;
            b[round % 100] = shorts[round % 100] = y[round % y.length] = (byte) ('a' + round % 23);
            reals[round % 130] = round;
            sum = sum * 31 + fields(state, round % 2 == 0 ? state : other, 60, round % 70) + common(x, y);
            try {
                sums(a, late ? a : b, late ? round % 3 : 1, late ? 99 + round % 4 : 100);
            } catch (ArrayIndexOutOfBoundsException e) {
                sum += e.getMessage().hashCode();
            }
            backwards(shorts, round % 20, 80);
            everyOther(reals, round % 3 == 0 ? reals : spare);
            sum += a[99] + shorts[25] + Double.doubleToLongBits(reals[128]) + state.seed + state.next.small;
            if (round % 500 == 0) System.out.println(sum);
        }
    }
}
