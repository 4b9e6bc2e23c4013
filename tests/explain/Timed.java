import java.util.ArrayList;
import java.util.List;

// Methods for -Xbench.
public class Timed {
    int size = 1000;
    static final List<Integer> history = new ArrayList<>();

    private int[] array() {
        return new int[size];
    }

    static int constant() {
        return Integer.bitCount(6 * 7) + "abc".length();
    }

    static long growing() {
        long sum = 0;
        for (int i = 0; i < 20; i++) history.add(i);
        for (int value : history) sum += value;
        return sum;
    }

    static void failing() {
        throw new IllegalStateException("</td><script>");
    }

    static int takesOne(int argument) {
        return argument;
    }

    record Unmakeable(int value) {}
}
