// The first null, index, division, cast, store or size failure in warmed-up code leaves exactly the earlier side effects.
// expect-jit: deopt FirstFailure.*
import java.util.*;

public class FirstFailure {
    static class Cell { int value = 2; }
    static int stage;
    static long total;
    static final int[] marks = new int[7];

    static int work(Cell cell, int[] array, int index, int divisor, Object text, Object[] sink, int size) {
        int local = 0;
        try {
            stage = 1; marks[0]++; local += cell.value; total += local;
            stage = 2; marks[1]++; array[index] += ++local; total += local;
            stage = 3; marks[2]++; local += 100 / divisor; total += local;
            stage = 4; marks[3]++; local += ((String) text).length(); total += local;
            stage = 5; marks[4]++; sink[0] = cell; total += ++local;
            stage = 6; marks[5]++; local += new byte[size].length; total += local;
            stage = 7; marks[6]++;
        } catch (RuntimeException e) {
            print(e.getClass().getSimpleName(), "stage", stage, "local", local, "total", total, Arrays.toString(marks), Arrays.toString(array));
        }
        return local;
    }
    static void warm() {
        Cell cell = new Cell();
        int[] array = new int[4];
        Object[] sink = new Object[1];
        for (int i = 0; i < 250_000; i++) work(cell, array, i & 3, i | 1, "abc", sink, i & 7);
    }
    static void fill(int[] out, int count, Cell invariant, long divisor) {
        for (int i = 0; i < count; i++) {
            out[i] = -1;
            stage = i;
            if (i >= 5) out[i] = invariant.value + (int) (1000 / divisor);
        }
    }
    static void tryFill(String label, int length, int count, Cell cell, long divisor) {
        int[] out = new int[64];
        for (int i = 0; i < 20_000; i++) fill(out, 64, new Cell(), i + 1);
        out = new int[length];
        try { fill(out, count, cell, divisor); } catch (RuntimeException e) { label += " " + e.getClass().getSimpleName(); }
        print(label, stage, Arrays.toString(out));
    }

    public static void main(String[] args) {
        for (int fault = 0; fault < 9; fault++) {
            warm();
            work(fault == 0 ? null : new Cell(), fault == 1 ? null : new int[2], fault == 2 ? 2 : fault == 3 ? -1 : 1, fault == 4 ? 0 : 3,
                    fault == 5 ? 1 : fault == 6 ? null : "x", fault == 7 ? new String[1] : new Cell[1], fault == 8 ? -1 : 1);
        }
        tryFill("too short to reach the null", 8, 5, null, 0);
        tryFill("invariant null", 8, 8, null, 1);
        tryFill("invariant zero", 8, 8, new Cell(), 0);
        tryFill("overrun", 8, 12, new Cell(), 10);
    }

    static void print(Object... parts) {
        StringBuilder line = new StringBuilder();
        for (Object part : parts) line.append(line.length() == 0 ? "" : " ").append(part);
        System.out.println(line);
    }
}
